"""The repository's folders against its gates, for the HTML report, and the same in a few words."""

import posixpath
from collections import Counter
from dataclasses import dataclass, field
from typing import NamedTuple

from ...suites.claims import TEST_REACH
from ...witnesses.outcome import printable
from ..results.reach import MARKS, Column, Entry, Mark, Reach
from .words import count

MEANINGS: dict[Mark, str] = {
    "checked": "the gate goes red when it is wrong",
    "covered": "only another gate does",
    "missed": "no gate does",
    "excused": "no gate was meant to",
    "unmeasured": "it could not be told",
}
SIGNS: dict[Mark, str] = {"checked": "✓", "covered": "◐", "missed": "✕", "excused": "○", "unmeasured": "?"}
_FILES_PER_FOLDER = 40
_MOST_ROWS = 3000
"""Past this, only what is missed or unmeasured gets a row."""
_SMALL = 60
"""A map of up to this many files starts with every folder open."""
_DEEPEST = 30
_NARROWEST_BAR = 6


class Bar(NamedTuple):
    mark: Mark
    start: float
    width: float
    """Both in percent."""


@dataclass
class Row:
    """A folder or a file."""

    name: str
    tallies: list[Counter[Mark]]
    """One for each column."""
    children: dict[str, "Row"] = field(default_factory=dict)
    notes: dict[str, list[str]] = field(default_factory=dict)
    """For a file: each note, with the tests that it is about."""
    files: int = 0
    is_open: bool = False
    hidden: int = 0
    """Its files that get no row."""

    @property
    def is_alarming(self) -> bool:
        return any(tally["missed"] or tally["unmeasured"] for tally in self.tallies)

    @property
    def remarks(self) -> list[str]:
        return [f"{note}: {_some(tests)}" if tests else note for note, tests in self.notes.items()]


def tree(reach: Reach) -> Row:
    """A saved result has only its gaps, so those are all that its map shows."""
    root = _row("", reach)
    for number, column in enumerate(reach.columns):
        for entry in reach.entries.get(column.key) or _saved_entries(reach, column):
            row, parts = root, printable(entry.path).split("/", _DEEPEST)
            row.tallies[number][entry.mark] += 1
            for name in (*(f"{part}/" for part in parts[:-1]), parts[-1]):
                row = row.children.get(name) or row.children.setdefault(name, _row(name, reach))
                row.tallies[number][entry.mark] += 1
            if entry.note:
                row.notes.setdefault(printable(entry.note), []).extend(filter(None, [printable(entry.test)]))
    _arrange(root, is_small=_count_files(root) <= _SMALL, room=[_MOST_ROWS])
    return root


def bars(tally: Counter[Mark]) -> list[Bar]:
    """One missed file among thousands must still be seen."""
    shares = {mark: max(100 * tally[mark] / tally.total(), _NARROWEST_BAR) for mark in MARKS if tally[mark]}
    found, start, scale = [], 0.0, 100 / sum(shares.values())
    for mark, share in shares.items():
        found.append(Bar(mark, round(start, 1), round(share * scale, 1)))
        start += share * scale
    return found


def worst(tally: Counter[Mark]) -> Mark:
    return next(mark for mark in MARKS if tally[mark])


def in_words(counts: Counter[Mark] | dict[Mark, int]) -> str:
    return ", ".join(f"{counts[mark]:,} {mark}" for mark in MEANINGS if counts.get(mark))


def title(column: Column) -> str:
    return column.gate if column.gate == column.tool else f"{column.gate} ({column.tool})"


def summary(column: Column) -> str:
    """Such as `12 files: 9 checked, 1 missed, 2 excused (2 vendored)`."""
    total = count(sum(column.counts.values()), "test" if column.claim == TEST_REACH else "file")
    excuses = "; ".join(f"{why}: {number:,}" for why, number in column.excuses.items())
    return f"{total}: {in_words(column.counts) or 'none measured'}" + (f" ({excuses})" if excuses else "")


def _saved_entries(reach: Reach, column: Column) -> list[Entry]:
    gaps = (gap for gap in reach.gaps if (gap.gate, gap.claim, gap.tool) == column.key)
    return [
        Entry(path, "missed", gap.cause, test)
        for gap in gaps
        for path, _, test in (item.partition("::") for item in gap.tests or gap.files)
    ]


def _row(name: str, reach: Reach) -> Row:
    return Row(name, [Counter() for _ in reach.columns])


def _count_files(row: Row) -> int:
    row.files = sum(map(_count_files, row.children.values())) if row.children else 1
    return row.files


def _arrange(folder: Row, *, is_small: bool, room: list[int]) -> None:
    """Choose and order a folder's rows. `room` holds the number that the page can still take."""
    while (
        folder.name and len(folder.children) == 1 and (only := next(iter(folder.children.values()))).children
    ):
        folder.name, folder.children = posixpath.join(folder.name, only.name), only.children
    rows = sorted(folder.children.values(), key=lambda row: (not row.is_alarming, not row.notes, row.name))
    files = [row for row in rows if not row.children][:_FILES_PER_FOLDER]
    kept = [row for row in (*(row for row in rows if row.children), *files) if room[0] > 0 or row.is_alarming]
    room[0] -= len(kept)
    # Among many rows that are in order, those that are not come first.
    is_long = len(kept) > 15
    kept.sort(key=lambda row: (is_long and not row.is_alarming, not row.children, row.name))
    folder.children = {row.name: row for row in kept}
    folder.hidden = folder.files - sum(row.files for row in kept)
    for row in sorted((row for row in kept if row.children), key=lambda row: not row.is_alarming):
        is_all_alike = all(len(tally) <= 1 for tally in row.tallies) and row.files > 10
        row.is_open = is_small or (row.is_alarming and not is_all_alike)
        _arrange(row, is_small=is_small, room=room)


def _some(tests: list[str]) -> str:
    return ", ".join(tests[:5]) + (f" and {len(tests) - 5:,} more" if len(tests) > 5 else "")
