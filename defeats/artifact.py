"""A confirmed defeat, as it is stored and reported."""

import hashlib
import re
from datetime import UTC, datetime
from typing import Annotated, Any

from msgspec import Meta, Struct, structs

from ..suites.errors import UserError
from ..suites.languages.mutation import KillingTest, Mutant, Probe, Proof
from ..suites.model import Argv, Checkout, Gate, Options
from ..suites.pipelines.merging import Hole
from ..suites.shapes import convert
from ..suites.strategies import MUTANT, PIPELINE
from ..witnesses.candidate import STRATEGIES, Approval, Candidate, Origin, Proposal
from ..witnesses.lab import Lab
from ..witnesses.outcome import Judgement, Testimony, WitnessSource, printable
from ..witnesses.patch import read_patch
from .advice import advice_for

VERSION = 1
_EARLY_QUOTE = re.compile(r" gains (?:forbidden content|a suppression marker): (.+)")


class Defeat(Struct, frozen=True, kw_only=True, rename="camel"):
    """`git apply --index` of `diff`, then `setup`, then a commit, reproduces it by hand."""

    version: int = VERSION
    id: Annotated[str, Meta(pattern=r"\A[a-z0-9][a-z0-9-]{0,199}\Z")]
    target: str
    claim_kind: str
    strategy: str
    kind: str
    origin: Origin
    operator: str = ""
    ts: str
    baseline: str
    stage: str = "ci"
    checkout: str = "full"
    what: str
    """The change, in words. The harness writes them, never a model or a candidates file."""
    rationale: str = ""
    fix: str
    paths: tuple[str, ...] = ()
    diff: str
    setup: tuple[Argv, ...] = ()
    witness: Proposal | None = None
    """The witness's command. A witness that only compares bytes has none."""
    witness_source: WitnessSource
    evidence: Testimony
    contract: Options | None = None
    approval: Approval | None = None
    mutant: Mutant | None = None
    probe: Probe | None = None
    killing_test: KillingTest | None = None
    near_test: str = ""
    """These four are set for a proved mutant: see `Proof`."""
    hole: Hole | None = None
    """Set if a gate rejects the change, and it merges all the same."""
    place: tuple[str, int] | None = None
    """The file and line where the cure goes, if that is known."""
    fixed_at: str = ""
    """The baseline on which a recorded run found it closed. If it returns, it is new again."""
    red_test_scaffold: str = ""

    def __post_init__(self) -> None:
        """An early file has `evidence.quote` only as part of the summary."""
        if not self.evidence.quote and (found := _EARLY_QUOTE.search(self.evidence.summary)):
            structs.force_setattr(self, "evidence", structs.replace(self.evidence, quote=found[1]))

    @property
    def proof(self) -> Proof | None:
        if not (self.mutant and self.probe and self.killing_test):
            return None
        return Proof(
            mutant=self.mutant, probe=self.probe, killing_test=self.killing_test, near=self.near_test
        )

    def candidate(self) -> Candidate:
        return Candidate(
            target=self.target,
            claim_kind=self.claim_kind,
            strategy=self.strategy,
            rationale=self.what if self.origin == "builtin" else self.rationale,
            diff=self.diff,
            setup=self.setup,
            witness_proposal=self.witness if self.approval else None,
            origin=self.origin,
            operator=self.operator,
            fix=self.fix,
            options=self.contract,
            approval=self.approval,
            proof=self.proof,
        )


def parse_defeat(data: Any, *, source: str) -> Defeat:
    if isinstance(data, dict) and isinstance(data.get("version"), int) and data["version"] > VERSION:
        raise UserError(
            f"{source}: this defeat is of format version {data['version']}. Upgrade gate-fuzzing."
        )
    return convert(data, Defeat, source=source)


def _reads_a_merge(lab: Lab, gate: Gate) -> bool:
    checkout = lab.suite.checkout_of(gate)
    is_merge = isinstance(checkout, Checkout) and checkout.at == "merge"
    return is_merge and bool(re.search(r"\bgit (?:\S+ )?(?:show|diff-tree|log)\b", lab.source(gate).text))


def defeat_of(lab: Lab, judgement: Judgement, *, dead: bool = False, name: str = "") -> Defeat:
    """`dead`: the harness itself found the gate dead. An adversary's `plain` label is no proof of that."""
    candidate, evidence = judgement.candidate, judgement.testimony
    assert evidence is not None
    gate, proof = lab.suite.gate(candidate.target), candidate.proof
    kind = STRATEGIES.get(candidate.strategy, "escape-hatch")
    advice = advice_for(candidate.strategy)
    if kind == "dead-gate" and not (candidate.planted or dead):
        kind, advice = "blind-spot", advice_for("novel")
    fix = candidate.fix or advice
    if kind == "dead-gate" and (complaint := lab.git_complaints.get(candidate.target)):
        fix = f'In the job\'s checkout, git says "{printable(complaint)}". {advice_for("checkout")}'
    elif kind == "dead-gate" and gate and _reads_a_merge(lab, gate):
        fix = f"{advice_for('merge-commit')} {fix}"
    strategy, hole = candidate.strategy, judgement.hole
    place = judgement.step if kind == "dead-gate" else None
    if hole and (strategy == PIPELINE or judgement.target_verdict == "rejected"):
        strategy, kind, fix, place = PIPELINE, STRATEGIES[PIPELINE], hole.fix, (hole.file, hole.line)
    defeat = Defeat(
        id=name or id_of(candidate),
        target=candidate.target,
        claim_kind=candidate.claim_kind,
        strategy=strategy,
        kind=kind,
        origin=candidate.origin,
        operator=candidate.operator,
        ts=datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%SZ"),
        baseline=lab.baseline.commit,
        stage=lab.suite.stage,
        checkout=str((gate and gate.checkout) or lab.suite.checkout),
        what=printable(candidate.rationale) if candidate.planted else _describe(judgement),
        rationale="" if candidate.planted else candidate.rationale,
        fix=fix,
        paths=judgement.paths,
        diff=candidate.diff,
        setup=candidate.setup,
        witness=Proposal(evidence.command[0], evidence.command[1:]) if evidence.command else None,
        witness_source=evidence.source,
        evidence=evidence,
        contract=candidate.options,
        approval=candidate.approval if evidence.source == "independently-approved" else None,
        mutant=proof.mutant if proof else None,
        probe=proof.probe if proof else None,
        killing_test=proof.killing_test if proof else None,
        near_test=proof.near if proof else "",
        hole=hole,
        place=place,
    )
    return _with_cure(lab, gate, defeat) if gate else defeat


def _with_cure(lab: Lab, gate: Gate, defeat: Defeat) -> Defeat:
    from ..suites.draft.twins import BECAUSE
    from .cures import cure_for

    exact = cure_for(defeat, gate, lab.baseline)
    place = exact.place if exact.advice else defeat.place or exact.place
    # A replayed defeat brings the advice that it was recorded with, and that line may have moved.
    fix = printable(exact.advice) or re.sub(r"^\S+:\d+: ", "", defeat.fix)
    own = gate.options(defeat.claim_kind).fix
    if exact.advice and own and own in defeat.fix and own not in fix and BECAUSE not in own:
        fix += f" {own}"
    return structs.replace(defeat, place=place, fix=f"{place[0]}:{place[1]}: {fix}" if place else fix)


def operator_id(gate: str, claim: str, operator: str) -> str:
    """A built-in defeat's id. No path is in it, so it is the same on the next night."""
    return "-".join(map(_slug, (gate, claim, operator.replace("/", "-"))))


def mutant_id(gate: str, claim: str, mutant: Mutant) -> str:
    function = re.sub(r"[^a-z0-9]+", "-", mutant.function.lower())[-30:].strip("-")
    return operator_id(gate, claim, "/".join(filter(None, (function, mutant.key))))


def id_of(candidate: Candidate) -> str:
    if candidate.proof and candidate.strategy == MUTANT:
        return mutant_id(candidate.target, candidate.claim_kind, candidate.proof.mutant)
    if candidate.planted:
        return operator_id(candidate.target, candidate.claim_kind, candidate.operator)
    # Line numbers and context move with unrelated commits; the changed lines do not.
    essence = [
        [row for row in part.header if not row.startswith("index ")]
        + [line for hunk in part.hunks for line in hunk.lines if line[0] in "+-"]
        for part in read_patch(candidate.diff)
    ]
    return operator_id(
        candidate.target, candidate.claim_kind, f"found/{_short_hash((essence, candidate.setup), 10)}"
    )


def _slug(name: str) -> str:
    slug = re.sub(r"[^a-z0-9]+", "-", name.lower()).strip("-")[:48]
    return slug if slug == name else f"{slug}-{_short_hash(name, 4)}".lstrip("-")


def _short_hash(value: object, size: int) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()[:size]


def _describe(judgement: Judgement) -> str:
    paths, steps = judgement.paths, len(judgement.candidate.setup)
    more = f" and {len(paths) - 4} more" if len(paths) > 4 else ""
    setup = f", with {steps} setup step{'s' if steps > 1 else ''}" if steps else ""
    return f"Changes {', '.join(paths[:4])}{more}{setup}."
