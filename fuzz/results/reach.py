"""Which files and tests each gate covers."""

from functools import cached_property
from typing import Literal, NamedTuple

from msgspec import Struct, field

LISTED_PER_GAP = 1000

Mark = Literal["missed", "unmeasured", "covered", "checked", "excused"]
"""`covered`: only another gate goes red. `excused`: no gate was meant to, as in a vendored file."""
MARKS: tuple[Mark, ...] = ("missed", "unmeasured", "covered", "checked", "excused")


class Entry(NamedTuple):
    """One file, or one test in it."""

    path: str
    mark: Mark
    note: str = ""
    test: str = ""


class Column(Struct, kw_only=True, rename="camel"):
    """One tool of one gate. It counts tests for `test-reach`, and otherwise files."""

    gate: str
    claim: str
    tool: str
    runs: int = 0
    """Of gates and their tools, to measure it."""
    counts: dict[Mark, int] = field(default_factory=dict)
    excuses: dict[str, int] = field(default_factory=dict)

    @property
    def key(self) -> tuple[str, str, str]:
        return self.gate, self.claim, self.tool


class Gap(Struct, frozen=True, kw_only=True, rename="camel"):
    """Everything that is missed for one cause."""

    defeat: str
    gate: str
    claim: str
    tool: str
    cause: str
    count: int
    files: tuple[str, ...]
    tests: tuple[str, ...] = ()
    """Both lists stop at LISTED_PER_GAP."""


class Reach(Struct, kw_only=True, rename="camel", dict=True):
    columns: list[Column] = field(default_factory=list)
    gaps: list[Gap] = field(default_factory=list)

    @cached_property
    def entries(self) -> dict[tuple[str, str, str], list[Entry]]:
        """The whole map, by column. It is not saved, since it grows with the repository."""
        return {}

    def add(self, shard: "Reach") -> None:
        """Every shard measures everything, and confirms its share of the gaps."""
        known = {column.key for column in self.columns}
        self.columns += [column for column in shard.columns if column.key not in known]
        self.gaps = sorted({*self.gaps, *shard.gaps}, key=lambda gap: gap.defeat)
