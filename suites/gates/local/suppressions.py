"""`noNewSuppressions`: the markers in data/markers.toml must not multiply or widen."""

import re
from collections import defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from ...errors import UserError
from ..rules import Rule, nearest
from ..texts import readings
from .change import Change, Edit, Finding
from .counts import Hit, located, novel, outside
from .snapshot import Entry

# Recorded defeats quote markers, and no tool obeys one there.
_RECORDS = re.compile(r"\.adlc/.*\.jsonl?")
_PROSE = (".md", ".markdown", ".rst", ".txt", ".adoc")


class Marker(NamedTuple):
    name: str
    word: str
    pattern: str
    anywhere: bool

    @property
    def regex(self) -> re.Pattern[str]:
        return _regex(self.pattern)


def tools() -> list[str]:
    """The names that `noNewSuppressions` takes, besides `all`."""
    return sorted({tool for row in _table()["marker"] for tool in row["tools"]})


@cache
def markers_for(names: tuple[str, ...]) -> list[Marker]:
    if not names:
        return []
    for name in names:
        if name != "all" and name not in tools():
            hint = nearest(name, tools()) or f" It takes all, {', '.join(tools())}."
            raise UserError(f"`noNewSuppressions` does not know {name!r}.{hint}")
    return [
        Marker(row["name"], row["word"], row["pattern"], row.get("anywhere", False))
        for row in _table()["marker"]
        if "all" in names or set(names) & set(row["tools"])
    ]


def check(rule: Rule, change: Change) -> Iterator[Finding]:
    markers = markers_for(rule.no_new_suppressions)
    edits = list(change.under(rule, rule.applies_to))
    # The second pass leaves strings out, so that deleting a quoted marker cannot offset a real one.
    for skip_strings in (False, True):
        groups: dict[tuple[Marker, bool], tuple[list[Hit], list[Hit]]] = defaultdict(lambda: ([], []))
        for edit in edits:
            for side, entry in enumerate((edit.after, edit.before)):
                for marker, hits in _find(change, edit, entry, markers, skip_strings).items():
                    groups[marker, bool(entry and entry.regular)][side].extend(hits)
        gained = {
            (hit.path, hit.line): marker
            for (marker, _), (new, old) in groups.items()
            for hit in _not_replacements(marker, novel(new, old), novel(old, new))
        }
        for (path, line), marker in sorted(gained.items()):
            yield Finding(rule.name, "noNewSuppressions", path, f"gains a suppression: {marker.name}", line)
        if gained or not any(new for new, _ in groups.values()):
            return


@cache
def _table() -> dict[str, Any]:
    import tomllib

    return tomllib.loads((Path(__file__).parent / "data/markers.toml").read_text("utf-8"))


@cache
def _regex(pattern: str) -> re.Pattern[str]:
    # A space in the table stands for any white space short of a line end, or none.
    return re.compile(pattern.replace(" ", r"[^\S\n]*+"), re.I | re.M)


def _find(
    change: Change, edit: Edit, entry: Entry | None, markers: list[Marker], skip_strings: bool
) -> dict[Marker, list[Hit]]:
    if edit.path.lower().endswith(_PROSE) or _RECORDS.fullmatch(edit.path):
        markers = [marker for marker in markers if marker.anywhere]
    found: dict[Marker, list[Hit]] = {}
    for text in readings(change.read(edit.path, entry)) if markers else ():
        if text.count("GATE_FUZZING_SANDBOX") == 1:
            text = re.sub(_table()["red_test_skip"], r"\1", text, flags=re.M)
        folded, strings = text.casefold(), None
        for marker in (marker for marker in markers if marker.word in folded):
            spans = list(_byte_spans(text, marker.regex))
            if spans and skip_strings:
                strings = change.engine.scan(edit.path, text).strings if strings is None else strings
                spans = outside(spans, strings)
            if len(spans) > len(found.get(marker, ())):
                # Add the marker's text to the context, which may be cut off before a long marker ends.
                hits = located(edit.path, text, spans)
                found[marker] = [hit._replace(context=hit.context + hit.text.encode()) for hit in hits]
    return found


def _byte_spans(text: str, regex: re.Pattern[str]) -> Iterator[tuple[int, int]]:
    offset = done = 0
    for match in regex.finditer(text):
        offset += len(text[done : match.start()].encode())
        done = match.start()
        yield offset, offset + len(match[0].encode())


def _not_replacements(marker: Marker, new: list[Hit], gone: list[Hit]) -> Iterator[Hit]:
    """The new markers that do not replace a removed one that turned off the same checks or more."""
    spare = sorted((_codes(marker, hit) for hit in gone), key=lambda codes: len(codes) or float("inf"))
    for hit in new:
        codes = _codes(marker, hit)
        wider = next((old for old in spare if not old or (codes and codes <= old)), None)
        if wider is None:
            yield hit
        else:
            spare.remove(wider)


def _codes(marker: Marker, hit: Hit) -> frozenset[str]:
    """The checks that a marker turns off; none named means all of them."""
    match = marker.regex.search(hit.text)
    listed = match.groupdict().get("codes") if match else None
    return frozenset(re.findall(r"[\w@/.*-]+", (listed or "").partition("--")[0]))
