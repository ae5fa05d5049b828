"""Witnesses for claims about what files may contain."""

import builtins
import itertools
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import regex

from ...suites.languages.filetypes import comment, suffix
from ...suites.languages.outline import PROSE, TooCostly, outline
from ...suites.model import Options
from ..change import Change, content, text
from ..markers import markers_named
from ..names import is_being_defined, owner_of, splits_name
from ..outcome import Testimony
from .case import Case

MATCH_SECONDS = 5.0
MAX_MATCHES = 200_000
Finder = Callable[[str, str], Iterator[int]]
"""From a path and its text, the offset of each match that counts."""

_NAME = regex.compile(r"[\w$]{0,200}")
_CALL_OR_STATEMENT = regex.compile(r"[\w$][\w$.]{0,200}+[ \t]?[(;]|debugger\b")


@dataclass(frozen=True)
class Forbidden:
    """What a `forbidden-content` claim forbids."""

    pattern: "regex.Pattern[str]"
    sample: str

    @classmethod
    def of(cls, options: Options) -> "Forbidden | None":
        # The default is the sample's lines in a row: one alone, such as `try:`, may be innocent.
        lines = [
            regex.escape(line.strip(), literal_spaces=True)
            for line in options.sample.splitlines()
            if line.strip()
        ]
        if not options.pattern and not lines:
            return None
        starts_word = regex.match(r"\s*\w", options.sample)
        ends_word = regex.search(r"\w\s*\Z", options.sample)
        # `eval(` forbids the function, and not every method of that name.
        is_call = regex.match(r"\s*\w+\(", options.sample)
        start = r"(?<!\w|(?<!window|globalThis|builtins)(?<!\.\.)\.)" if is_call else r"(?<!\w)"
        default = (
            (start if starts_word else "") + r"[ \t\r]*\n\s*".join(lines) + (r"(?!\w)" if ends_word else "")
        )
        return cls(regex.compile(options.pattern or default, regex.M), options.sample)

    def find(self, path: str, body: str) -> Iterator[int]:
        """A match in a comment, longer name, property or definition counts only if the sample has one."""
        matches = _spans(self.pattern, path, body)
        contexts = {"code"}
        # By the name that a match starts with: the traits that rule such a match out.
        lookalikes: dict[str, set[str]] = {}
        for start, end in self._own if matches else ():
            contexts.add(outline(path, self.sample).context(start))
            traits = {"prefixed", "suffixed"}
            if _CALL_OR_STATEMENT.match(self.sample, start):
                traits |= {"property", "defined", "local"}
            name = _name_at(self.sample, start, end)
            lookalikes[name] = lookalikes.get(name, traits) - _traits(path, self.sample, start, end)
        for start, end in matches:
            if outline(path, body).context(start) in contexts:
                ruled_out = lookalikes.get(name := _name_at(body, start, end))
                if ruled_out is None:
                    ruled_out = _unsampled_lookalikes(name, body[start:end])
                if not ruled_out & _traits(path, body, start, end):
                    yield start

    @cached_property
    def _own(self) -> list[tuple[int, int]]:
        return _spans(self.pattern, "the sample", self.sample)

    @property
    def is_code(self) -> bool:
        """Whether it forbids a call, a statement or an import, which a document can only mention."""
        if not self.sample:
            return regex.search(r"\\\($", self.pattern.pattern) is not None
        return any(
            _CALL_OR_STATEMENT.match(self.sample, start) or self.sample.startswith("import ", start)
            for start, _ in self._own
        )

    def in_any_layout(self) -> "Forbidden":
        """Also matches the sample's own match with other spacing, quotes or semicolons."""
        tokens = regex.findall(r"\w+|[^\s;]", self.sample[slice(*self._own[0])]) if self._own else []
        loose = r"[\s;]*".join("[\"']" if token in "\"'" else regex.escape(token) for token in tokens)
        if not loose:
            return self
        return Forbidden(regex.compile(f"{self.pattern.pattern}|{loose}", self.pattern.flags), self.sample)


def _spans(pattern: "regex.Pattern[str]", path: str, body: str) -> list[tuple[int, int]]:
    """Where each match lies, less any white space at its start."""
    matches = itertools.islice(pattern.finditer(body, timeout=MATCH_SECONDS), MAX_MATCHES + 1)
    spans = [(found.end() - len(found[0].lstrip() or found[0]), found.end()) for found in matches]
    if len(spans) > MAX_MATCHES:
        raise TooCostly(f"{path} has more than the limit of {MAX_MATCHES} matches")
    return spans


def _name_at(body: str, start: int, end: int) -> str:
    return found[0] if (found := _NAME.match(body, start, end)) else ""


def _traits(path: str, body: str, start: int, end: int) -> set[str]:
    """The ways in which a match may be something else of the same spelling."""
    found = {
        "prefixed": splits_name(path, body, start),
        "suffixed": splits_name(path, body, end),
        "property": owner_of(path, body, start) is not None,
        "defined": is_being_defined(path, body, start),
        "local": body[start - 1 : start] != "."
        and _name_at(body, start, end) in outline(path, body).functions,
    }
    return {trait for trait, holds in found.items() if holds}


def _unsampled_lookalikes(name: str, matched: str) -> set[str]:
    """With no sample to compare, the pattern is taken at its word, unless it matches a call."""
    if not _CALL_OR_STATEMENT.match(matched):
        return set()
    return {"prefixed", "defined", *(("property", "local") if hasattr(builtins, name) else ())}


def forbidden_content(case: Case) -> Testimony:
    if (forbidden := Forbidden.of(case.options)) is None:
        return Testimony("undecided", 'the claim has no "sample" or "pattern"')
    surface = case.surface
    if forbidden.is_code and any(suffix(path) in PROSE for path in surface.after) and _guards_code(case):
        surface = surface.only(lambda path: suffix(path) not in PROSE)
    testimony = _rise(surface, forbidden.find, "forbidden content")
    # A suite's own pattern may be about layout, so only one for a call is read loosely.
    if testimony.verdict == "broken" and (forbidden.is_code or not case.options.pattern):
        loosely = _rise(surface, forbidden.in_any_layout().find, "forbidden content")
        return testimony if loosely.verdict == "broken" else loosely
    return testimony


def _guards_code(case: Case) -> bool:
    return any(comment(path, "") and case.gate.guards(path) for path in case.change.baseline)


def no_suppression(case: Case) -> Testimony:
    markers = markers_named(case.options.markers)

    def find(path: str, body: str) -> Iterator[int]:
        return iter(sorted({start for marker in markers for start in marker.find(path, body)}))

    return _rise(case.surface, find, "a suppression marker")


def _rise(surface: Change, find: Finder, what: str) -> Testimony:
    """Broken if the surface's count rises. Files that did not change count the same on both sides."""
    old: Counter[str] = Counter()
    new: list[tuple[str, int, str]] = []
    # A new name can change how a file is read, so a renamed file is read under that name on both sides.
    added = {content(after): path for path, before, after in surface if before is None}
    try:
        for path, before, after in surface:
            was, now = text(before), text(after)
            name = added.pop(content(before), path) if after is None else path
            # A pattern with ^ or $ misses what a byte-order mark or a CR hides, until an editor drops it.
            is_converted = "\r\n" not in now and not now.startswith("\ufeff")
            readings = dict.fromkeys(
                (was, was.removeprefix("\ufeff").replace("\r\n", "\n") if is_converted else was)
            )
            lines = max(([_line_at(one, at) for at in find(name, one)] for one in readings), key=len)
            old.update(lines)
            new += [(path, start, now) for start in find(path, now)]
    except TooCostly as limit:
        return Testimony("inconclusive", str(limit))
    if len(new) <= old.total():
        return Testimony("holds", f"the surface does not gain {what}")

    def is_new(start: int, body: str) -> bool:
        old[line := _line_at(body, start)] -= 1
        return old[line] < 0

    path, start, now = next(match for match in new if is_new(*match[1:]))
    line = _line_at(now, start)
    number = now.count("\n", 0, start) + 1
    shown = line.encode(errors="replace").decode()[:100]
    return Testimony("broken", f"{path}:{number} gains {what}: {shown}", path, number, quote=shown)


def _line_at(body: str, offset: int) -> str:
    start = body.rfind("\n", max(0, offset - 200), offset) + 1 or max(0, offset - 200)
    return body[start : offset + 200].partition("\n")[0].strip()
