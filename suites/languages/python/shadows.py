"""Where a new file would be loaded in place of a module that a gate uses."""

import posixpath
import re
from collections.abc import Mapping

_BUILT_IN = ("sys", "os", "__future__")


def shadowable_modules(
    command: str, scripts: Mapping[str, str], folder: str, most: int | None = None
) -> list[str]:
    """Paths without their suffix: for `python -m`, and for the first `most` imports of each script."""
    places = [(folder, name) for name in re.findall(r"python[\d.]* +(?:-\w+ +)*-m +(\w+)", command)]
    imports = [
        (posixpath.dirname(path), re.findall(r"^(?:import|from) (\w+)", body, re.M))
        for path, body in scripts.items()
        if path.endswith(".py")
    ]
    if re.search(r"python[\d.]* +-(c\b| )", command):
        imports.append((folder, re.findall(r"\b(?:import|from) (\w+)", command)))
    for place, names in imports:
        places += [(place, name) for name in names if name not in _BUILT_IN][:most]
    return [posixpath.normpath(posixpath.join(place, name)) for place, name in places]
