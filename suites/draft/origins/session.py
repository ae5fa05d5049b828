"""What nox's sessions, and the environments of tox and Hatch, have in common."""

import re
import sys
from dataclasses import dataclass, field
from typing import Any

from ...files import Files, as_list, as_table, as_text
from ...shell.programs import is_a

MOST_COMMANDS = 200
"""Tasks that call each other can multiply. One with more commands is not written out."""
THIS_PYTHON = f"{sys.version_info.major}.{sys.version_info.minor}"
_OTHER_PYTHON = re.compile(r"(?:^|-)(?:pypy|graalpy|(?:py)?3\.?\d+t(?![a-z]))")


@dataclass
class Session:
    """Commands that run in turn, in a Python environment of their own."""

    name: str
    commands: list[str] = field(default_factory=list)
    installs: list[str] = field(default_factory=list)
    env: dict[str, str] = field(default_factory=dict)
    folder: str = "."
    obstacle: str = ""
    advisory: bool = False


def interpreter_obstacle(name: str) -> str:
    """For a name such as `pypy3.11` or `py314t`, why an ordinary Python cannot stand in."""
    return f"it needs another kind of Python ({name})" if _OTHER_PYTHON.search(name) else ""


def changes_the_shell(command: str) -> bool:
    """Whether later commands would feel it, if they shared its shell."""
    return any(word in ("cd", "popd") or is_a("affects-later-lines", word) for word in command.split()[:1])


def requirements_in_groups(files: Files, folder: str, names: list[str]) -> list[str]:
    """The requirements of some `[dependency-groups]`. Only recent versions of pip read those."""

    def normal(name: Any) -> str:
        return re.sub(r"[-_.]+", "-", as_text(name)).lower()

    listed = as_table(files.setting(folder, "pyproject.toml dependency-groups"))
    groups = {normal(name): as_list(items) for name, items in listed.items()}
    found, pending = [], list(map(normal, names))
    while pending:
        for item in groups.pop(pending.pop(0), []):
            found += [item] if isinstance(item, str) else []
            pending += [normal(item.get("include-group"))] if isinstance(item, dict) else []
    return list(dict.fromkeys(found))
