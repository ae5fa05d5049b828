"""Witnesses for claims about what files may contain."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from dataclasses import dataclass

import regex

from ...suites.languages.filetypes import Context, contexts
from ...suites.model import Options
from ..change import text
from ..markers import markers_named
from ..outcome import Testimony
from .case import Case

MATCH_SECONDS = 5.0
Finder = Callable[[str, str], Iterator[int]]
"""From a path and its text, the offset of each match that counts."""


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
        start = r"(?<!\w|(?<!window|globalThis|builtins)\.)" if is_call else r"(?<!\w)"
        default = (
            (start if starts_word else "") + r"[ \t\r]*\n\s*".join(lines) + (r"(?!\w)" if ends_word else "")
        )
        return cls(regex.compile(options.pattern or default, regex.M), options.sample)

    def find(self, path: str, body: str) -> Iterator[int]:
        own: Collection[Context] | None = None
        for start in self._starts(body):
            if own is None:
                own = {"code", *map(contexts(path, self.sample), self._starts(self.sample))}
            if contexts(path, body)(start) in own:
                yield start

    def _starts(self, body: str) -> Iterator[int]:
        for found in self.pattern.finditer(body, timeout=MATCH_SECONDS):
            yield (
                found.start() + len(found[0]) - len(found[0].lstrip()) if found[0].strip() else found.start()
            )


def forbidden_content(case: Case) -> Testimony:
    if (forbidden := Forbidden.of(case.options)) is None:
        return Testimony("undecided", 'the claim has no "sample" or "pattern"')
    return _rise(case, forbidden.find, "forbidden content")


def no_suppression(case: Case) -> Testimony:
    markers = markers_named(case.options.markers)

    def find(path: str, body: str) -> Iterator[int]:
        return iter(sorted({start for marker in markers for start in marker.find(path, body)}))

    return _rise(case, find, "a suppression marker")


def _rise(case: Case, find: Finder, what: str) -> Testimony:
    """Broken if the surface's count rises. Files that did not change count the same on both sides."""
    old: Counter[str] = Counter()
    new: list[tuple[str, int, str]] = []
    for path, before, after in case.surface:
        was, now = text(before), text(after)
        old.update(_line_at(was, start) for start in find(path, was))
        new += [(path, start, now) for start in find(path, now)]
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
