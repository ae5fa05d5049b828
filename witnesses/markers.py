"""Suppression markers, in every spelling that their tools honour."""

import re
import tomllib
from collections.abc import Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec

from ..suites.languages import suffixes_of
from ..suites.languages.filetypes import contexts, suffix

# Files in which a marker counts, beyond those of `suffixes_of`.
_MORE_SUFFIXES = {"python": (".pyi",), "js": (".vue",), "java": (".java", ".kt"), "ruby": (".rb",)}


class Marker(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pattern: str
    spellings: tuple[str, ...]
    """The usual spelling first, then others that the tool also honours."""
    language: str = ""
    lies_in: Literal["comment", "code", "either"] = "comment"
    named_by: str = ""
    """For a narrow form of a marker: a pattern for the names that mean this form alone."""

    def applies_to(self, path: str) -> bool:
        suffixes = (*suffixes_of(self.language), *_MORE_SUFFIXES.get(self.language, ()))
        return not self.language or suffix(path) in suffixes

    def find(self, path: str, text: str) -> Iterator[int]:
        if self.applies_to(path):
            for found in re.finditer(self.pattern, text, re.M):
                context = contexts(path, text)(found.start())
                if context == self.lies_in or (self.lies_in == "either" and context != "string"):
                    yield found.start()


@cache
def _table(name: str) -> tuple[Marker, ...]:
    rows = tomllib.loads((Path(__file__).parent / "data/markers.toml").read_text())
    return msgspec.convert(rows[name], tuple[Marker, ...])


def known_markers() -> tuple[Marker, ...]:
    return _table("marker")


def markers_named(names: Sequence[str]) -> list[Marker]:
    """The markers that a suite's `markers` list means: all known ones, if it is empty."""
    if not names:
        return list(known_markers())
    found = []
    for name in names:
        squeezed = _squeeze(name)
        known = [m for m in known_markers() if any(_is_spelling(squeezed, text) for text in m.spellings)]
        narrow = [m for m in _table("narrow") if re.search(m.named_by, name, re.I)]
        pattern = r"[ \t]*".join(map(re.escape, name.split()))
        found += narrow or known or [Marker(pattern, (name,), lies_in="either")]
    return list(dict.fromkeys(found))


def _is_spelling(squeezed: str, spelling: str) -> bool:
    """`noqa`, `# noqa` and `#NOQA` all name one marker. So do `.only` and `it.only(`."""
    whole = _squeeze(spelling)
    return len(squeezed) > 2 and re.search(rf"(?:^|[.(]){re.escape(squeezed)}(?![a-z])", whole) is not None


def _squeeze(text: str) -> str:
    return re.sub(r"\s+", "", text).lower().strip("#/*@.(")
