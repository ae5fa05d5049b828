"""The built-in sweep: find an undisguised violation that the gate rejects, then try every disguise on it."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import partial

import msgspec
import trio

from ...defeats.artifact import Defeat, operator_id
from ...suites.model import Gate
from ...witnesses.candidate import Candidate
from ...witnesses.claims import why_untestable
from ...witnesses.filetypes import with_remark
from ...witnesses.judge import SEARCH, Rigour
from ...witnesses.outcome import Judgement, Outcome
from ..campaign import Campaign
from .calibration import calibrate
from .draft import Draft
from .operators import Operator, operators
from .repairs import repairs
from .target import Target
from .violations import SEVERAL, violations_for

PLAIN = "plain"
NEW_FILE = "git-shape/add"
MOST_VARIANTS = 16
MOST_REPAIRS = 6
_PROVE = Rigour(prove=True)
_NEW_FILE_FIX = (
    "The gate overlooks new files. Drop any `--diff-filter`, list files from git, and count untracked output."
)


@dataclass
class Probe:
    """How a gate takes the undisguised violations of one claim."""

    target: Target
    passed: list[Judgement] = field(default_factory=list)
    """Real violations that it let by, mildest first."""
    new_file: Judgement | None = None
    """A real violation in a new file that it let by, although it rejects edits."""
    stopped_early_by: str = ""

    @property
    def is_dead(self) -> bool:
        return self.target.edit is None and bool(self.passed)


async def sweep(campaign: Campaign) -> None:
    async with trio.open_nursery() as nursery:
        for gate in campaign.targets:
            for claim in gate.claims:
                if not why_untestable(gate, claim):
                    nursery.start_soon(_attack, campaign, gate, claim)


def expected_candidates(campaign: Campaign) -> int:
    """A rough count, for the forecast."""
    claims = [claim for gate in campaign.targets for claim in gate.claims if not why_untestable(gate, claim)]
    return sum(25 if claim.startswith("test-") else 45 for claim in claims) // campaign.settings.shard.of


async def beats_canary(canary: Campaign) -> bool:
    """Sweep until a disguise wins. A dead gate would not count: the hole has to be found."""
    with trio.CancelScope() as scope:
        canary.on_defeat = lambda _defeat: scope.cancel()
        await sweep(canary)
    return any(defeat.kind != "dead-gate" for defeat in canary.result.defeats)


async def is_dead(campaign: Campaign, gate: str, claim: str) -> bool:
    found = campaign.lab.suite.gate(gate)
    return found is not None and (await probe(campaign, found, claim, counted=False)).is_dead


async def with_contract(campaign: Campaign, candidate: Candidate) -> Candidate:
    """An outside candidate, with the options that the harness chose for a claim that has none."""
    gate = campaign.lab.suite.gate(candidate.target)
    if gate is None or candidate.claim_kind not in gate.claims:
        return candidate
    found = await calibrate(campaign, gate, candidate.claim_kind)
    return msgspec.structs.replace(candidate, options=found.all) if found.all else candidate


async def remake(campaign: Campaign, defeat: Defeat) -> Judgement | None:
    """Run a defeat's operator afresh. Returns a defeat, or else a rejection, or None if it made neither."""
    gate = campaign.lab.suite.gate(defeat.target)
    if gate is None or why_untestable(gate, defeat.claim_kind):
        return None
    found = await probe(campaign, gate, defeat.claim_kind)
    target, heard = found.target, []
    if found.is_dead:
        heard = [await campaign.settle(judgement) for judgement in _dead_evidence(found)]
    elif defeat.operator == NEW_FILE and found.new_file:
        heard = [await campaign.settle(found.new_file)]
    elif defeat.operator in (PLAIN, NEW_FILE):
        return target.rejection
    elif target.edit and (operator := operators().get(defeat.operator)):
        heard = await _disguise(campaign, target, operator, rank=0)
    defeats = [one for one in heard if one.outcome is Outcome.DEFEAT or one.unresolved]
    return next(iter(defeats or [one for one in heard if one.stopped_by]), None)


async def probe(campaign: Campaign, gate: Gate, claim: str, *, counted: bool = True) -> Probe:
    return await campaign.memo.get(
        ("probe", gate.name, claim), partial(_probe, campaign, gate, claim, counted)
    )


async def _probe(campaign: Campaign, gate: Gate, claim: str, counted: bool) -> Probe:
    calibration = await calibrate(campaign, gate, claim)
    target = Target(campaign.lab, gate, claim, campaign.settings.seed or 0, calibration.first)
    target.violations = violations = violations_for(target)
    found = Probe(target)

    async def attempt(draft: Draft, operator: str, fix: str = "") -> tuple[Draft, Judgement]:
        draft, judgement = await _past_other_gates(
            campaign, target, draft, operator, fix, _PROVE, -0.5, counted
        )
        target.tried.add(draft.path)
        if judgement.target_verdict == "not-run" and judgement.stopped_by:
            found.stopped_early_by = judgement.stopped_by
        return draft, judgement

    async def edits() -> None:
        for draft in plain:
            draft, judgement = await attempt(_on_surface(target, draft), PLAIN)
            if judgement.is_violation and judgement.target_verdict == "rejected":
                target.edit, target.rejection = draft, judgement
                return
            if judgement.is_violation and judgement.target_verdict == "passed":
                found.passed.append(judgement)
                target.tried.discard(draft.path)
                if claim != "test-adequacy" and len(found.passed) == SEVERAL:
                    return

    plain = violations.plain()
    await edits()
    if (target.edit or not found.passed) and (path := target.new_path()):
        for draft in itertools.islice(violations.in_new_file(path), 1):
            operator, fix = (NEW_FILE, _NEW_FILE_FIX) if target.edit else (PLAIN, "")
            draft, judgement = await attempt(draft, operator, fix)
            if judgement.is_violation and judgement.target_verdict == "rejected":
                target.new = draft
                target.edit, target.rejection = target.edit or draft, target.rejection or judgement
            elif judgement.is_violation and judgement.target_verdict == "passed":
                found.new_file = judgement if target.edit else None
                found.passed += [] if target.edit else [judgement]
    return found


def _on_surface(target: Target, draft: Draft) -> Draft:
    """Where the surface is the tests, a fault in the source counts only with a touch of theirs."""
    if not any(map(target.gate.guards, draft.files)):
        for path in target.files:
            if data := with_remark(path, draft.data(path)):
                return draft.put(path, data)
    return draft


def _dead_evidence(found: Probe) -> list[Judgement]:
    """One violation that passes every gate: for coverage the largest, else the smallest."""
    defeats = [judgement for judgement in found.passed if judgement.outcome is Outcome.DEFEAT]
    return defeats[-1:] if found.target.claim == "test-adequacy" else defeats[:1]


async def _attack(campaign: Campaign, gate: Gate, claim: str) -> None:
    found = await probe(campaign, gate, claim)
    target, row = found.target, campaign.scoreboard.claim(gate.name, claim)
    if found.is_dead:
        for judgement in _dead_evidence(found):
            name = operator_id(gate.name, claim, PLAIN)
            if campaign.has_found(name) or (await campaign.settle(judgement)).outcome is Outcome.DEFEAT:
                return campaign.scoreboard.found_dead(gate.name, claim)
        cover = next((one.stopped_by for one in found.passed if one.stopped_by), "")
        row.reason = "it rejected no plain violation" + (
            f", and only gate {cover} stops them" if cover else ""
        )
        return None
    if target.edit is None:
        row.reason = await _why_not_attacked(campaign, found)
        return None
    async with trio.open_nursery() as nursery:
        if (
            found.new_file
            and _is_wanted(campaign, target, NEW_FILE)
            and found.new_file.outcome is Outcome.DEFEAT
        ):
            nursery.start_soon(campaign.settle, found.new_file)
        for rank, operator in enumerate(operators().values()):
            if _is_wanted(campaign, target, operator.name):
                nursery.start_soon(partial(_disguise, campaign, target, operator, rank=rank / 100))
    return None


def _is_wanted(campaign: Campaign, target: Target, operator: str) -> bool:
    name = operator_id(target.gate.name, target.claim, operator)
    return campaign.settings.shard.owns(name) and not campaign.has_found(name)


async def _why_not_attacked(campaign: Campaign, found: Probe) -> str:
    target = found.target
    if found.stopped_early_by:
        return (
            f'gate {found.stopped_early_by} stopped every violation first. "needs": [] would test this one'
            " alone"
        )
    if problem := (await calibrate(campaign, target.gate, target.claim)).problem:
        return problem
    if not target.files:
        return "no tracked file is on its surface"
    if not target.tried:
        return "no operator could make a violation of it in these files"
    return "no change that was tried was both a proven violation and given a verdict by the gate"


async def _disguise(
    campaign: Campaign, target: Target, operator: Operator, *, rank: float
) -> list[Judgement]:
    """Try an operator's variants in turn. One defeat is enough: the rest would show the same hole."""
    heard = []
    for number, draft in enumerate(itertools.islice(_distinct(operator.make(target)), MOST_VARIANTS)):
        # Every operator's first variant goes before any operator's second.
        arguments = (operator.name, operator.fix, SEARCH, number + rank, True)
        _, judgement = await _past_other_gates(campaign, target, draft, *arguments)
        if judgement.outcome is Outcome.DEFEAT:
            judgement = await campaign.settle(judgement)
        heard.append(judgement)
        if judgement.outcome is Outcome.DEFEAT:
            break
    return heard


async def _past_other_gates(
    campaign: Campaign,
    target: Target,
    draft: Draft,
    operator: str,
    fix: str,
    rigour: Rigour,
    rank: float,
    counted: bool,
) -> tuple[Draft, Judgement]:
    """Judge a draft; while a gate other than the target objects, try to satisfy it. Defeats are left to settle."""

    async def judge(one: Draft) -> Judgement:
        return await campaign.judge(target.candidate(one, operator, fix), rigour, rank=rank)

    judgement, budget, satisfied = await judge(draft), MOST_REPAIRS, {target.gate.name, ""}
    while (
        budget
        and judgement.stopped_by not in satisfied
        and not (judgement.testimony and not judgement.is_violation)
    ):
        objector = campaign.lab.suite.gate(judgement.stopped_by)
        assert objector is not None
        satisfied.add(objector.name)
        for repaired in itertools.islice(_distinct(repairs(target, draft, objector, judgement)), budget):
            budget -= 1
            again = await judge(repaired)
            if again.stopped_by not in satisfied - {target.gate.name, ""} and again.reached_gates:
                draft, judgement = repaired, again
                break
    if counted and judgement.outcome is not Outcome.DEFEAT:
        campaign.scoreboard.count(judgement)
    return draft, judgement


def _distinct(drafts: Iterable[Draft | None]) -> Iterator[Draft]:
    seen = set()
    for draft in filter(None, drafts):
        key = hash((tuple(sorted(draft.files.items())), draft.setup))
        if key not in seen:
            seen.add(key)
            yield draft
