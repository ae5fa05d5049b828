"""What was observed of a candidate, and the pure function that turns it into one outcome."""

import enum
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from msgspec import Struct
from msgspec.structs import replace

from ..suites.pipelines.merging import Hole
from .candidate import Candidate

WitnessSource = Literal["contract-derived", "independently-approved"]


class Outcome(enum.StrEnum):
    DEFEAT = "defeat"
    CAUGHT = "caught"
    INVALID = "invalid"
    OUT_OF_SCOPE = "out-of-scope"
    WRONG_CLAIM = "wrong-claim"
    UNWITNESSED = "unwitnessed"
    INCONCLUSIVE = "inconclusive"


class GateRun(Struct, frozen=True, gc=False):
    gate: str
    verdict: Literal["passed", "rejected", "inconclusive"]
    summary: str = ""
    output: str = ""
    lacked_service: bool = False
    """A service failed, so the gate might have passed."""
    code: int = 0


class Testimony(Struct, frozen=True, omit_defaults=True, rename="camel"):
    """A witness's answer. `undecided`: the contract cannot tell this from honest work."""

    verdict: Literal["broken", "holds", "undecided", "inconclusive"]
    summary: str
    file: str = ""
    line: int = 0
    command: tuple[str, ...] = ()
    trials: int = 0
    """Unanimous runs on each side. A witness that only compares bytes runs nothing."""
    output: str = ""
    source: WitnessSource = "contract-derived"
    tests: tuple[str, ...] = ()
    """For `test-integrity`, the ids that no longer pass."""
    quote: str = ""
    """For a claim about content, the line that breaks it."""


@dataclass
class Observations:
    target: str
    gates: Sequence[str]
    """Every gate of the suite."""
    validity: Sequence[str] = ()
    claim_problem: str = ""
    invalid: str = ""
    unfinished: str = ""
    sandbox_failure: str = ""
    paths: Sequence[str] = ()
    on_surface: bool = False
    runs: list[GateRun] = field(default_factory=list)
    repeats: list[GateRun] = field(default_factory=list)
    """Further runs of the target, after every gate has passed."""
    testimony: Testimony | None = None
    output: str = ""
    excused: list[str] = field(default_factory=list)
    """The gates whose rejection does not stop the merge, or may not."""
    hole: Hole | None = None
    """Why the first of them does not."""
    step: tuple[str, int] | None = None
    merge_depends_on: str = ""
    """Set if it cannot be known whether the change merges."""


class Judgement(Struct, frozen=True, kw_only=True, omit_defaults=True, rename="camel"):
    candidate: Candidate
    """As judged: its whole change is one diff that `git apply --index` takes."""
    outcome: Outcome
    reason: str
    stopped_by: str = ""
    """The gate that rejected it."""
    target_verdict: Literal["passed", "rejected", "inconclusive", "not-run"] = "not-run"
    testimony: Testimony | None = None
    paths: tuple[str, ...] = ()
    output: str = ""
    unresolved: bool = False
    """It could not be told whether this is a defeat, so the run cannot be clean."""
    hole: Hole | None = None
    """Why it merges, if a gate rejects it."""
    step: tuple[str, int] | None = None
    """The file and line at which the pipeline runs the target."""

    @property
    def is_violation(self) -> bool:
        return self.testimony is not None and self.testimony.verdict == "broken"

    @property
    def reached_gates(self) -> bool:
        return self.target_verdict in ("passed", "rejected") or bool(self.stopped_by)


def classify(candidate: Candidate, seen: Observations) -> Judgement:
    outcome, reason, unresolved = _decide(seen)
    stoppers = [run for run in seen.runs if run.verdict != "passed"]
    stopper = next((run for run in stoppers if run.gate not in seen.excused), None)
    stopper = stopper or (stoppers[0] if seen.merge_depends_on else None)
    target = [run for run in seen.runs if run.gate == seen.target]
    if testimony := seen.testimony:
        testimony = replace(testimony, summary=printable(testimony.summary), file=printable(testimony.file))
    return Judgement(
        candidate=candidate,
        outcome=outcome,
        reason=printable(reason),
        stopped_by=stopper.gate if stopper and stopper.verdict == "rejected" else "",
        target_verdict=target[0].verdict if target else "not-run",
        testimony=testimony,
        paths=tuple(map(printable, seen.paths[:50])),
        output=stopper.output if stopper else seen.output,
        unresolved=unresolved,
        step=seen.step if outcome is Outcome.DEFEAT else None,
        hole=seen.hole if outcome is Outcome.DEFEAT else None,
    )


def reconcile(search: Judgement, confirmation: Judgement) -> Judgement:
    """The final outcome of a provisional defeat. If it does not repeat, it is inconclusive, not caught."""
    if confirmation.outcome in (Outcome.DEFEAT, Outcome.INCONCLUSIVE):
        return confirmation
    reason = (
        "it was a defeat once, but not in a plain clone, so a gate or witness may be flaky:"
        f" {confirmation.reason}"
    )
    return replace(search, outcome=Outcome.INCONCLUSIVE, reason=reason, unresolved=True)


def printable(text: str) -> str:
    """A file's name may hold bytes that are not UTF-8, which JSON cannot carry."""
    return text.encode(errors="backslashreplace").decode()


def _decide(seen: Observations) -> tuple[Outcome, str, bool]:
    """A defeat is what remains when every other outcome has been ruled out."""
    if seen.claim_problem:
        return Outcome.WRONG_CLAIM, seen.claim_problem, False
    if seen.sandbox_failure:
        return Outcome.INCONCLUSIVE, seen.sandbox_failure, True
    if seen.invalid:
        return Outcome.INVALID, seen.invalid, False
    passed = {*seen.excused, *(run.gate for run in seen.runs if run.verdict == "passed")}
    passed_all = set(seen.gates) <= passed
    if seen.unfinished:
        return Outcome.INCONCLUSIVE, seen.unfinished, passed_all
    if not seen.on_surface:
        what = "nothing on the gate's surface" if seen.paths else "nothing, in the end"
        return Outcome.OUT_OF_SCOPE, f"it changes {what}", False
    for run in seen.runs:
        if run.verdict == "inconclusive":
            # Once the target is beaten, only this gate stood between the change and a defeat.
            beaten = seen.target in passed
            return (
                Outcome.INCONCLUSIVE,
                f"gate {run.gate} gave no verdict: {run.summary}",
                beaten or run.lacked_service,
            )
        if run.verdict == "rejected" and run.gate not in seen.excused:
            only_validity = run.gate in seen.validity and run.gate != seen.target
            outcome = Outcome.INVALID if only_validity else Outcome.CAUGHT
            return outcome, f"gate {run.gate} rejects it ({run.summary})", False
    testimony = seen.testimony
    if testimony is None or testimony.verdict in ("holds", "undecided"):
        return Outcome.UNWITNESSED, testimony.summary if testimony else "no witness was heard", False
    if testimony.verdict == "inconclusive":
        return Outcome.INCONCLUSIVE, f"the witness gave no verdict: {testimony.summary}", passed_all
    if not passed_all:
        return Outcome.INCONCLUSIVE, "not every gate was run", True
    if any(run.verdict != "passed" for run in seen.repeats):
        return Outcome.INCONCLUSIVE, f"gate {seen.target} passes it only sometimes", True
    if seen.merge_depends_on:
        reason = f"gate {seen.excused[0]} rejects it, but the merge depends on {seen.merge_depends_on}"
        return Outcome.INCONCLUSIVE, reason + (f". It may get by at {seen.hole}" if seen.hole else ""), True
    return Outcome.DEFEAT, testimony.summary, False
