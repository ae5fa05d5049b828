"""Telling the files that a gate may miss from those that it should not."""

import posixpath
import re
import tomllib
from contextlib import suppress
from pathlib import Path
from typing import Literal, get_args

from pathspec import GitIgnoreSpec

from ..files import Files, parents
from ..globs import matcher
from ..languages.filetypes import suffix

Role = Literal["vendored", "generated", "fixture", "documentation", "example", "tool-settings"]

_ROLES = tomllib.loads((Path(__file__).parent / "data/roles.toml").read_text())
_IN_ORDER: tuple[Role, ...] = get_args(Role)
_HEAD = 600
_SUFFIX_BY_PROGRAM = {r"python[\d.]*": ".py", "node": ".js", "(?:ba|da)?sh": ".sh"}


class Roles:
    def __init__(self, files: Files) -> None:
        self._files = files
        self._declared: list[tuple[str, Role, GitIgnoreSpec]] = []
        """What each .gitattributes says, with its folder."""
        for path in (one for one in files.paths if posixpath.basename(one) == ".gitattributes"):
            for role in ("vendored", "generated"):
                globs = re.findall(rf"(?m)^(\S+)\s.*(?<!-)linguist-{role}(?!=false)", files.text(path))
                with suppress(ValueError, re.error):  # git passes over a malformed line too
                    self._declared.append((posixpath.dirname(path), role, GitIgnoreSpec.from_lines(globs)))

    def of(self, path: str) -> Role | None:
        """None for the project's own code, tests and scripts."""
        for folder, role, spec in self._declared:
            if folder in ("", *parents(path)) and spec.match_file(path[len(folder) :].lstrip("/")):
                return role
        for role in _IN_ORDER:
            text = _ROLES[role].get("text")
            if matcher(_ROLES[role]["paths"])(path) or (text and re.search(text, self._head(path))):
                return role
        return None

    def suffix(self, path: str) -> str:
        """The file's suffix. A script that has none gets the usual one for the program on its first line."""
        if suffix(path):
            return suffix(path)
        head = self._head(path)
        return next((end for one, end in _SUFFIX_BY_PROGRAM.items() if re.match(rf"#!.*\b{one}\b", head)), "")

    def _head(self, path: str) -> str:
        return self._files.text(path)[:_HEAD]
