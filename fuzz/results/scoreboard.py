"""Counting judgements: by outcome, and for each claim by strategy."""

from collections.abc import Sequence

from ...suites.model import Gate
from ...witnesses.candidate import STRATEGIES
from ...witnesses.claims import why_untestable
from ...witnesses.outcome import Judgement, Outcome
from .result import CELLS, Cell, ClaimResult, GateResult, Result

_CUT_SHORT = ("timeBudget", "interrupted", "budget", "providers")
_NOT_REACHED = "the run ended before its gate had been seen to reject a violation"
_NO_REJECTION = "its gate has rejected no real violation of it"


class Scoreboard:
    def __init__(self, result: Result, gates: Sequence[Gate], targets: Sequence[Gate]) -> None:
        self._result = result
        self._claims = {
            (gate.name, claim): ClaimResult(claim=claim, reason=why_untestable(gate, claim))
            for gate in targets
            for claim in gate.claims
        }
        result.gates = [
            GateResult(
                name=gate.name, claims=[row for (name, _), row in self._claims.items() if name == gate.name]
            )
            for gate in gates
        ]
        self._gates = {row.name: row for row in result.gates}
        self.stopped_operators: set[tuple[str, str, str]] = set()
        """Gate, claim and operator of each built-in candidate that a gate has rejected."""
        self.cut_operators: set[tuple[str, str, str]] = set()
        """The same, of each operator that has a variant left without a verdict."""
        self.open_gaps: dict[tuple[str, str], set[str]] = {}
        """By gate and claim of reach, once it is measured in full: the ids of the gaps that it has."""
        self._finished: set[tuple[str, str, str]] = set()
        self._shared: set[tuple[str, str, str]] = set()
        self._left_out: dict[tuple[str, str], list[str]] = {}
        self._dead: set[tuple[str, str]] = set()
        self._unresolved: dict[str, int] = {}

    def claim(self, gate: str, claim: str) -> ClaimResult:
        """A claim that is not a target of this run gets a row that no report shows."""
        return self._claims.get((gate, claim)) or ClaimResult(claim=claim)

    def is_dead(self, gate: str, claim: str) -> bool:
        return (gate, claim) in self._dead

    def count(self, judgement: Judgement) -> None:
        candidate, outcome = judgement.candidate, judgement.outcome.value
        self._result.candidates_generated += 1
        self._result.outcomes[outcome] += 1
        if gate := self._gates.get(candidate.target):
            gate.outcomes[outcome] = gate.outcomes.get(outcome, 0) + 1
        if candidate.planted and judgement.stopped_by:
            self.stopped_operators.add((candidate.target, candidate.claim_kind, candidate.operator))
        row = self.claim(candidate.target, candidate.claim_kind)
        # No witness command is run for a built-in disguise that is caught: its violation is already proved.
        real = judgement.is_violation or (candidate.planted and judgement.testimony is None)
        if judgement.target_verdict == "rejected" and real:
            row.attacked |= judgement.is_violation
            _mark(row, candidate.strategy, "held")
        elif judgement.target_verdict == "passed" and judgement.stopped_by and real:
            _mark(row, candidate.strategy, "covered")
            strategies = row.covered_by.setdefault(judgement.stopped_by, [])
            strategies[:] = sorted({*strategies, candidate.strategy})

    def unresolved(self, judgement: Judgement) -> None:
        """Note a candidate that may be a defeat, although nobody can say."""
        key = f"{judgement.candidate.target}: {judgement.reason[:600]}"
        if key in self._unresolved or len(self._unresolved) < 20:
            self._unresolved[key] = self._unresolved.get(key, 0) + 1

    def count_unreadable(self) -> None:
        self._result.candidates_generated += 1
        self._result.outcomes[Outcome.INVALID.value] += 1

    def defeated(self, gate: str, claim: str, strategy: str) -> None:
        row = self.claim(gate, claim)
        row.status = "defeated"
        _mark(row, strategy, "defeated")

    def found_dead(self, gate: str, claim: str) -> None:
        """A dead gate rejects nothing, so its claim gets a defeat and is not called untested."""
        self._dead.add((gate, claim))

    def finished(self, gate: str, claim: str, strategy: str) -> None:
        """The strategy has nothing more to try here, so it stands even if the run is cut short."""
        self._finished.add((gate, claim, strategy))

    def reopen(self, gate: str, claim: str, strategy: str) -> None:
        self._finished.discard((gate, claim, strategy))

    def share(self, gate: str, claim: str, strategy: str) -> None:
        """Other shards have some of the strategy's operators."""
        self._shared.add((gate, claim, strategy))

    def left_out(self, gate: str, claim: str, reason: str) -> None:
        """Something that applies to the claim was not tried, so the claim cannot be said to hold."""
        self._left_out.setdefault((gate, claim), []).append(reason)

    def close(self) -> None:
        """Settle each claim's status, and give a reason for whatever stands in the way of `clean`."""
        result = self._result
        for reason, count in self._unresolved.items():
            result.doubt(f"{count} candidate{'s' if count > 1 else ''} for {reason}")
        if not self._claims and result.mode == "search" and not result.since:
            result.doubt(
                'no gate makes a claim, so nothing was attacked. Add "claims" and a "surface" to the suite'
            )
        for (gate, claim), row in self._claims.items():
            gaps = sorted(self._left_out.get((gate, claim), ()))
            if row.attacked or (gate, claim) in self._dead:
                row.reason = ""
            elif result.mode == "search":
                row.reason = row.reason or (
                    _NOT_REACHED if result.stopped_by in _CUT_SHORT else _NO_REJECTION
                )
                result.doubt(row.doubt(gate))
            for gap in gaps:
                result.doubt(f"{claim} of gate {gate} is not fully tested: {gap}")
            self._withhold_unfinished(gate, row)
            if row.status != "defeated" and (row.attacked or (gate, claim) in self._dead):
                row.reason = self._why_not_held(gate, row) or "; ".join(gaps)
                row.status = "untested" if row.reason else "held"
        # Under `--since`, the pipeline is attacked through claims that have no row.
        for (gate, claim), gaps in self._left_out.items() if result.since else ():
            for gap in gaps:
                result.doubt(f"{claim} of gate {gate} is not fully tested: {gap}")
        if self._left_out and result.stopped_by == "exhausted":
            result.stopped_by = "leftOut"

    def _withhold_unfinished(self, gate: str, row: ClaimResult) -> None:
        """A strategy is `held` only if all of it was tried."""
        result, key = self._result, (gate, row.claim)
        unfinished = {name.partition("/")[0] for *aim, name in self.cut_operators if tuple(aim) == key}
        if result.stopped_by in _CUT_SHORT:
            unfinished |= {one for one in (*STRATEGIES, *row.strategies) if (*key, one) not in self._finished}
        if gate in result.rejects_everything:
            unfinished |= set(row.strategies)
        row.unfinished = sorted(unfinished)
        for name, cell in sorted(row.strategies.items()):
            if cell == "held" and (name in unfinished or (*key, name) in self._shared):
                row.strategies[name] = "untested"
                row.held_so_far.append(name)

    def _why_not_held(self, gate: str, row: ClaimResult) -> str:
        if gate in self._result.rejects_everything:
            return "its gate rejects harmless changes too"
        is_cut = self._result.stopped_by in _CUT_SHORT and row.unfinished
        return "the run ended before its strategies were finished" if is_cut else ""


def _mark(row: ClaimResult, strategy: str, cell: Cell) -> None:
    row.strategies[strategy] = max(cell, row.strategies.get(strategy, "untested"), key=CELLS.index)
