"""The question that a pipeline is asked, "would this change merge?", and its three answers."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple, TypeVar, get_args

from msgspec import Struct

from ..model import Place

T = TypeVar("T")
Changes = Mapping[str, Literal["added", "modified", "deleted"]]
HoleKind = Literal["summary", "not-required", "cannot-fail", "path-filter", "condition", "trigger"]
"""In order of how near a failure came to stopping the merge."""
MAX_WORLDS = 128


class Hole(Struct, frozen=True):
    """Why a check's failure does not stop the merge, and the line to change."""

    kind: HoleKind
    file: str
    line: int
    what: str
    fix: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}: {self.what}"


class Decision(NamedTuple):
    merges: bool | None
    hole: Hole | None = None
    """Also set if it only may merge."""
    unknown: str = ""
    """What it depends on, if `merges` is None."""
    ran_on_change: bool = False
    """A script had to run on the change to tell."""


class Script(NamedTuple):
    """A step that steers the pipeline, such as a summary job's test. Only running it tells what it does."""

    argv: tuple[str, ...]
    folder: str
    env: tuple[tuple[str, str], ...]
    reads_change: bool


class Ran(NamedTuple):
    passed: bool | None
    outputs: tuple[tuple[str, str], ...] = ()


class NotRunYet(Exception):
    """Run the script, add it to `Situation.ran`, and ask again."""

    def __init__(self, script: Script) -> None:
        self.script = script


@dataclass
class Situation:
    """One change, and the steps that reject it. Every other step is taken to pass."""

    changes: Changes
    fails: Callable[[Place], bool | None]
    """None for a step that is no gate, but may run the same check."""
    jobs: frozenset[tuple[str, str]]
    """The file and key of each job in which a step fails, or may."""
    exit_codes: frozenset[int]
    ran: Mapping[Script, Ran]
    asked: list[tuple[Callable[[Changes], Any], Any]] = field(default_factory=list)
    """What was asked about `changes`. Another change with the same answers gets the same decision."""

    def ask(self, question: Callable[[Changes], T]) -> T:
        self.asked.append((question, answer := question(self.changes)))
        return answer

    def run(self, script: Script) -> Ran:
        if script.reads_change:
            self.ask(dict)
        if script not in self.ran:
            raise NotRunYet(script)
        return self.ran[script]


class World:
    """One way in which the things that cannot be known may turn out."""

    def __init__(self, given: dict[str, bool]) -> None:
        self.supposed = dict(given)
        self.places: dict[str, str] = {}

    def suppose(self, question: str, place: tuple[str, int]) -> bool:
        self.places.setdefault(question, f"{place[0]}:{place[1]}")
        return self.supposed.setdefault(question, False)


def in_every_world(simulate: Callable[[World], Decision]) -> Decision:
    """The decision, if it is the same however the unknowns turn out."""
    pending: list[dict[str, bool]] = [{}]
    seen: list[Decision] = []
    while pending:
        world = World(given := pending.pop())
        seen.append(simulate(world))
        if seen[-1].merges != seen[0].merges or len(seen) > MAX_WORLDS:
            question = next(reversed(given))
            unknown = f"{question} ({world.places[question]})"
            return Decision(None, nearest(one.hole for one in seen), unknown)
        for question in [one for one in world.supposed if one not in given]:
            pending.append({**given, question: True})
            given = {**given, question: False}
    return Decision(seen[0].merges, nearest(one.hole for one in seen))


def together(decisions: Iterator[Decision]) -> Decision:
    """For parts of a pipeline that must all let the change through."""
    seen = []
    for decision in decisions:
        if decision.merges is False:
            return Decision(False)
        seen.append(decision)
    unknown = next((one.unknown for one in seen if one.merges is None), "")
    return Decision(None if unknown else True, nearest(one.hole for one in seen), unknown)


def nearest(holes: Iterable[Hole | None]) -> Hole | None:
    return min(filter(None, holes), key=lambda hole: get_args(HoleKind).index(hole.kind), default=None)
