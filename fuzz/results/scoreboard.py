"""Counting judgements: by outcome, and for each claim by strategy."""

from collections.abc import Sequence

from ...suites.model import Gate
from ...witnesses.claims import why_untestable
from ...witnesses.outcome import Judgement, Outcome
from .result import CELLS, Cell, ClaimResult, GateResult, Result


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
        key = f"{judgement.candidate.target}: {judgement.reason[:300]}"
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

    def close(self) -> None:
        """Settle each claim's status, and give a reason for whatever stands in the way of `clean`."""
        result = self._result
        for reason, count in self._unresolved.items():
            result.doubt(f"{count} candidate{'s' if count > 1 else ''} for {reason}")
        if not self._claims and result.mode == "search":
            result.doubt(
                'no gate makes a claim, so nothing was attacked. Add "claims" and a "surface" to the suite'
            )
        for (gate, claim), row in self._claims.items():
            if row.attacked or (gate, claim) in self._dead:
                row.reason = ""
                row.status = "defeated" if row.status == "defeated" else "held"
            elif result.mode == "search":
                row.reason = row.reason or "its gate has rejected no real violation of it"
                result.doubt(row.doubt(gate))


def _mark(row: ClaimResult, strategy: str, cell: Cell) -> None:
    row.strategies[strategy] = max(cell, row.strategies.get(strategy, "untested"), key=CELLS.index)
