"""Decision records, which back a deviation or an `adr:` pointer."""

import os
import re

from .project import Project, read
from .violation import Refused

_FOLDERS = ("runward/adr", "docs/adr", "doc/adr", "adr")
_NOT_IN_FORCE = "rejected superseded withdrawn obsolete proposed hypothesis draft pending".split()
# `**Status**: x`, `_Status:_ x`, `status: x`, or a heading with the word below it; else a table's row.
_WORD = r"(?:~~[^~\n]*+~~|[\W_])*+([^\W_]+)"
_STATUS = re.compile(rf"(?:(?:\*\*|__)status[*_ \t]*:|^[-*_#> \t]*status[*_ \t]*[:\n]){_WORD}", re.I | re.M)
_STATUS_ROW = re.compile(rf"^\|[*_ \t]*status[*_: \t]*\|{_WORD}", re.I | re.M)
_HEADING_OR_METADATA = re.compile(r"^(?:#|\W{0,8}(?:status|date|deciders?)\W{0,4}:).*", re.I | re.M)
_MIN_CHARACTERS = 40
_MIN_WORDS = 3


def verify(project: Project, number: str) -> None:
    """Raise unless ADR-<number> is one decision that is written out and in force."""
    if int(number) == 0:
        raise Refused("number zero is the template. Cite a decision")
    named = re.compile(rf"(?:adr-)?{number}(?![0-9])", re.I).match
    for folder in (project.root / name for name in _FOLDERS):
        try:
            names = sorted(filter(named, os.listdir(folder))) if os.path.isdir(folder) else []
        except OSError as error:
            raise Refused(f"{folder.relative_to(project.root)} cannot be listed: {error.strerror}") from None
        if len(names) > 1:
            raise Refused(f"{' and '.join(names)} share the number. Renumber one")
        if names:
            return _verify_text(read(project.contain(folder / names[0])))
    raise Refused(f"no file starts with ADR-{number} in {', '.join(_FOLDERS)}", "unresolved-pointer")


def _verify_text(text: str) -> None:
    status = _STATUS.search(text) or _STATUS_ROW.search(text)
    if status and (word := status[1].lower()) in _NOT_IN_FORCE:
        raise Refused(f"its status is {word}. Cite a decision that is in force")
    if (
        len(text.strip()) < _MIN_CHARACTERS
        or len(re.findall(r"\w+", _HEADING_OR_METADATA.sub("", text))) < _MIN_WORDS
    ):
        raise Refused("it is a stub. Write down what was decided, and why")
