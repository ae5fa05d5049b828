"""One search's shared state. Every adversary hands its candidates to `judge`, then `settle`."""

import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from typing import NoReturn

import msgspec
import trio
from msgspec.structs import replace

from ...defeats.artifact import Defeat, defeat_of
from ...defeats.shrink import shrink
from ...suites.claims import COMPANION_CHANGE
from ...suites.codeowners import owners_of
from ...suites.globs import matcher
from ...suites.model import Gate
from ...witnesses.candidate import Candidate
from ...witnesses.judge import CONFIRM, SEARCH, SHRINK, Rigour
from ...witnesses.lab import Lab
from ...witnesses.memo import Memo
from ...witnesses.outcome import Judgement, Outcome, reconcile
from ..nights.agenda import Agenda
from ..nights.cache import Cache
from ..nights.judgements import Judgements
from ..results.entries import is_usual_hatch
from ..results.result import Finding, Result
from ..results.scoreboard import Scoreboard
from ..results.verdict import accepts
from .journal import Journal
from .judges import URGENT, Judges, LocalJudges, Turns
from .settings import Settings

_CONFIRMING, _SHRINKING = -2.0, -1.0  # ranks that go before any search


class OutOfTime(Exception):
    """`--time-budget` has run out."""


@dataclass
class Campaign:
    lab: Lab
    settings: Settings
    targets: Sequence[Gate]
    result: Result = field(default_factory=Result)
    journal: Journal = field(default_factory=Journal)
    remote: Judges | None = None
    deadline: float = math.inf
    known: frozenset[str] = frozenset()
    """The ids that were recorded, and open, before this run."""
    on_defeat: Callable[[Defeat], None] = lambda _defeat: None
    say: Callable[[str], None] = lambda _message: None
    """Tells the user something while the run goes on."""
    phase: Callable[[str], None] = lambda _name: None
    cache: Cache = field(default_factory=Cache)
    agenda: Agenda = field(default_factory=Agenda)

    def __post_init__(self) -> None:
        self.scoreboard = Scoreboard(self.result, self.lab.suite.gates, self.targets)
        self.memo = Memo()
        self.expected = 0
        """A guess at how many candidates the run will have judged by its end."""
        self._unfinished, self._one_finished = 0, trio.Event()
        self._earlier = Judgements(self.cache, self.journal.run)
        self._local = LocalJudges(self.lab)
        self.turns = Turns(lambda: self.capacity)

    @property
    def capacity(self) -> int:
        """How many candidates can be judged at once. On a cluster it follows the workers."""
        return max(1, (self.remote or self._local).capacity)

    async def judge(self, candidate: Candidate, rigour: Rigour = SEARCH, *, rank: float = 0) -> Judgement:
        """Judge without counting; lower ranks go first. Raises OutOfTime, but never for a confirmation."""
        # A model's review needs provider keys, which never leave this machine.
        judges = self._local if rigour.lens or not self.remote else self.remote
        if earlier := self._earlier.get(candidate, rigour, judges.machines):
            return earlier
        with trio.move_on_at(math.inf if rigour.confirm else self.deadline), self._finishing(rigour.confirm):
            await self.cache.before_work()
            async with self.turns.take(_CONFIRMING if rigour.confirm else rank):
                judgement = await judges.judge(candidate, rigour)
            self._earlier.put(candidate, rigour, judges.machines, judgement)
            if judgement.unresolved and rank != _SHRINKING:
                self.scoreboard.unresolved(judgement)
            return judgement
        if rank == _SHRINKING:
            raise OutOfTime
        await self.run_out_of_time()

    async def run_out_of_time(self) -> NoReturn:
        """Raising cancels the other tasks, so first let every defeat that is under way be confirmed."""
        while self._unfinished:
            await self._one_finished.wait()
        raise OutOfTime

    @contextmanager
    def _finishing(self, is_defeat: bool = True) -> Iterator[None]:
        self._unfinished += is_defeat
        try:
            yield
        finally:
            self._unfinished -= is_defeat
            self._one_finished.set()
            self._one_finished = trio.Event()

    async def settle(self, judgement: Judgement, *, dead: bool = False) -> Judgement:
        """Count a judgement. A defeat is first shrunk and confirmed, and then reported."""
        if judgement.outcome is Outcome.DEFEAT:
            smallest = first = judgement
            with self.turns.as_stage(URGENT):
                with suppress(OutOfTime), self._finishing():
                    smallest = await shrink(first, partial(self.judge, rigour=SHRINK, rank=_SHRINKING))
                judgement = await self.judge(smallest.candidate, CONFIRM)
                if judgement.outcome is not Outcome.DEFEAT and smallest is not first:
                    judgement = await self.judge(first.candidate, CONFIRM)
            if judgement.outcome is Outcome.DEFEAT:
                self.report(defeat_of(self.lab, judgement, dead=dead))
            elif not judgement.unresolved:
                judgement = replace(reconcile(first, judgement), unresolved=True)
                self.scoreboard.unresolved(judgement)
        self.scoreboard.count(judgement)
        return judgement

    def has_found(self, name: str) -> bool:
        return any(finding.id == name for finding in self.result.defeats)

    def report(self, defeat: Defeat) -> None:
        """Add a confirmed defeat to the result, once for each id."""
        self.scoreboard.defeated(defeat.target, defeat.claim_kind, defeat.strategy)
        if self.has_found(defeat.id):
            return
        fields = msgspec.structs.asdict(replace(defeat, red_test_scaffold=""))
        finding = Finding(**fields, status="still-open" if defeat.id in self.known else "new")
        reason = next((entry.reason for entry in self.lab.suite.accept if accepts(entry, finding)), "")
        carried_over, owners = self._earlier.confirmed_at(defeat), self._owners(finding)
        self.result.defeats.append(
            replace(finding, accepted=reason, carried_over=carried_over, owners=owners)
        )
        self.on_defeat(defeat)

    def _owners(self, finding: Finding) -> dict[str, tuple[str, ...]]:
        """A hatch is opened in the files off the gate's surface. If there are none, it is in the code."""
        if not is_usual_hatch(finding):
            return {}
        suite, gate = self.lab.suite, self.lab.suite.gate(finding.target)
        is_companion = matcher(g for one in suite.gates for g in one.options(COMPANION_CHANGE).requires)
        paths = [path for path in finding.paths if not is_companion(path)]
        paths = [path for path in paths if not (gate and gate.guards(path))] or paths
        return {path: owners_of(path, self.lab.baseline) for path in paths}
