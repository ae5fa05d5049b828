"""Suppression markers, in every spelling that their tools honour."""

import difflib
import re
import tomllib
import unicodedata
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec

from ..suites.languages import suffixes_of
from ..suites.languages.filetypes import suffix
from ..suites.languages.outline import outline
from ..suites.model import Suite
from .names import is_being_defined, owner_of, splits_name

# Files in which a marker counts, beyond those of `suffixes_of`.
_MORE_SUFFIXES = {"python": (".pyi",), "js": (".vue",), "java": (".java", ".kt"), "ruby": (".rb",)}
_NEAR = 200  # characters around a marker that are read for its place, however long the line
_SENTENCE_GOES_ON = re.compile(r",?[ \t]+[a-z]+[ \t]+[a-z]")
_ONLY_COMMENTS = re.compile(r"\ufeff?(?:#!.*)?(?>\s+|//.*|/\*[\s\S]*?\*/)*+")
_COMMENT_SIGNS = "#/*-;!<% \t"


class Marker(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    pattern: str
    spellings: tuple[str, ...]
    """The usual spelling first, then others that the tool also honours."""
    language: str = ""
    lies_in: Literal["comment", "code", "either"] = "comment"
    named_by: str = ""
    """For a narrow form of a marker: a pattern for the names that mean this form alone."""
    opens_comment: bool = False
    """The tool looks for it only at the start of a comment."""
    for_its_line: bool = False
    """It silences the line that it is on, so in a sentence on a line of its own it silences nothing."""
    alone: str = ""
    """A pattern for the forms that work only in a comment with no code before it."""
    heads_file: bool = False
    """It works only among the comments that come before the file's first code."""

    def applies_to(self, path: str) -> bool:
        suffixes = (*suffixes_of(self.language), *_MORE_SUFFIXES.get(self.language, ()))
        return not self.language or suffix(path) in suffixes

    def find(self, path: str, text: str) -> Iterator[int]:
        if self.applies_to(path):
            for found in re.finditer(self.pattern, text, re.M):
                context = outline(path, text).context(found.start())
                if context != "string" and self.lies_in in (context, "either"):
                    is_honoured = self._is_directive if context == "comment" else self._is_used
                    if is_honoured(path, text, found) and not self._is_in_longer_name(path, text, found):
                        yield found.start()

    def _is_in_longer_name(self, path: str, text: str, found: re.Match[str]) -> bool:
        # A known marker's pattern says how it may end.
        ends = found.span() if self.lies_in == "either" else (found.start(),)
        return any(splits_name(path, text, offset) for offset in ends)

    def _is_directive(self, path: str, text: str, found: re.Match[str]) -> bool:
        start = found.start()
        opening = outline(path, text).start(start)
        before = text[max(opening, start - _NEAR) : start]
        if before.endswith(("`", '"', "'")) or (self.opens_comment and before):
            return False
        if self.heads_file and not _ONLY_COMMENTS.fullmatch(text, 0, opening):
            return False
        # An unknown tool is taken to want its marker straight after a comment sign.
        if (
            self.lies_in == "either"
            and found[0][0].isalnum()
            and before.rstrip()[-1:] not in _COMMENT_SIGNS + "@[\n"
        ):
            return False
        follows_code = bool(text[max(0, opening - _NEAR) : opening].rpartition("\n")[2].strip("\ufeff \t"))
        if self.alone and re.search(self.alone, found[0]):
            return not follows_code
        if self.for_its_line and not follows_code:
            line = before.rpartition("\n")[2]
            return not line.strip(_COMMENT_SIGNS + "@[") and not _SENTENCE_GOES_ON.match(text, found.end())
        return True

    def _is_used(self, path: str, text: str, found: re.Match[str]) -> bool:
        start, end = found.span()
        if is_being_defined(path, text, start):
            return False
        if self.lies_in == "code":
            return owner_of(path, text, start) not in ("self", "this")
        # A bare word in code is a variable, unless it is called or is an annotation.
        is_word = re.fullmatch(r"[\w-]+", found[0])
        is_call = text[end : end + 1] == "(" and found[0] not in outline(path, text).functions
        return not is_word or is_call or text.endswith(("@", "#["), 0, start)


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
        found += narrow or known or [Marker(pattern, (name,), lies_in="either", for_its_line=True)]
    return list(dict.fromkeys(found))


def marker_warnings(suite: Suite, paths: Collection[str]) -> list[str]:
    """The names in `markers` that can never be found, given the baseline's `paths`."""
    warnings = []
    for number, gate in enumerate(suite.gates):
        names = [name for options in gate.contract.values() for name in options.markers]
        kinds = {suffix(path): path for path in paths if gate.guards(path)}.values() if names else ()
        for name in names:
            place, markers = f"gates[{number}] ({gate.name}): the marker {name!r}", markers_named([name])
            if markers[0].lies_in == "either" and (nearest := _nearest_spelling(name)):
                warnings.append(
                    f"{place} is no known one, so it is matched as written. Did you mean {nearest!r}?"
                )
            elif kinds and not any(marker.applies_to(path) for marker in markers for path in kinds):
                warnings.append(
                    f"{place} works in {markers[0].language} files, and the surface has none. "
                    "Remove it, or widen the surface."
                )
    return warnings


def _nearest_spelling(name: str) -> str | None:
    """The known marker of which `name` seems a slip. One that adds to a known one, such as a code, is not."""
    squeezed = _squeeze(name[:_NEAR])
    known = {
        _squeeze(re.split(r"[=(\[]", text.strip("#["))[0]): text
        for marker in known_markers()
        for text in reversed(marker.spellings)
    }
    if any(re.match(rf"{re.escape(key)}\b", squeezed) for key in known):
        return None
    for key in difflib.get_close_matches(squeezed, known, cutoff=0.75):
        # Tools name their markers alike, so only one wrong letter, or the wrong order, is taken for a slip.
        if max((Counter(squeezed) - Counter(key)).total(), (Counter(key) - Counter(squeezed)).total()) < 2:
            return known[key]
    return None


def _is_spelling(squeezed: str, spelling: str) -> bool:
    """`noqa`, `# noqa` and `#NOQA` all name one marker. So do `.only` and `it.only(`."""
    whole = _squeeze(spelling)
    return len(squeezed) > 2 and re.search(rf"(?:^|[.(]){re.escape(squeezed)}(?![a-z])", whole) is not None


def _squeeze(text: str) -> str:
    return re.sub(r"\s+", "", unicodedata.normalize("NFKC", text)).lower().strip("#/*@.(")
