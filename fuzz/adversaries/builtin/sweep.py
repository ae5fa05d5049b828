"""The built-in sweep: find an undisguised violation that the gate rejects, then try every disguise on it."""

import msgspec
import trio

from ....defeats.artifact import Defeat, operator_id
from ....suites.claims import claim_named
from ....suites.model import Gate
from ....witnesses.candidate import Candidate
from ....witnesses.claims import why_untestable
from ....witnesses.judge import SEARCH
from ....witnesses.outcome import Judgement, Outcome
from ...run.campaign import Campaign
from .calibration import calibrate
from .operators import Operator, operators
from .probe import PLAIN, Probe, probe
from .target import Target
from .trial import PROVE, try_operator


async def sweep(campaign: Campaign) -> None:
    async with trio.open_nursery() as nursery:
        for gate in campaign.targets:
            for claim in gate.claims:
                if not why_untestable(gate, claim):
                    nursery.start_soon(_attack, campaign, gate, claim)


def expected_candidates(campaign: Campaign) -> int:
    """A rough count, for the forecast."""
    claims = [claim for gate in campaign.targets for claim in gate.claims if not why_untestable(gate, claim)]
    return (
        sum(25 if claim_named(claim).about == "tests" else 55 for claim in claims)
        // campaign.settings.shard.of
    )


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
    target, judged = found.target, []
    if found.is_dead:
        judged = [await campaign.settle(judgement) for judgement in found.dead_evidence]
    elif defeat.operator == PLAIN:
        return target.rejection
    elif target.edit and (operator := operators().get(defeat.operator)):
        attempts = await try_operator(campaign, target, operator)
        judged = attempts.judged + [await campaign.settle(one) for one in attempts.simpler[:1]]
        if not judged and operator.is_undisguised:
            return target.rejection
    defeats = [one for one in judged if one.outcome is Outcome.DEFEAT or one.unresolved]
    return next(iter(defeats or [one for one in judged if one.stopped_by]), None)


async def _attack(campaign: Campaign, gate: Gate, claim: str) -> None:
    found = await probe(campaign, gate, claim)
    row = campaign.scoreboard.claim(gate.name, claim)
    if found.is_dead:
        row.reason = await _report_dead(campaign, found)
    elif found.target.edit is None:
        row.reason = await _why_not_attacked(campaign, found)
    else:
        if found.guards_the_tests:
            row.reason = _why_not_dead(found)
        await _try_disguises(campaign, found)


async def _report_dead(campaign: Campaign, found: Probe) -> str:
    """Returns why the claim is untested, if no defeat could be confirmed."""
    gate, claim = found.target.gate.name, found.target.claim
    for judgement in found.dead_evidence:
        known = campaign.has_found(operator_id(gate, claim, PLAIN))
        if known or (await campaign.settle(judgement)).outcome is Outcome.DEFEAT:
            campaign.scoreboard.found_dead(gate, claim)
            return ""
    return _why_not_dead(found)


def _why_not_dead(found: Probe) -> str:
    cover = next((one.stopped_by for one in found.passed if one.stopped_by), "")
    return "it rejected no plain violation" + (f", and only gate {cover} stops them" if cover else "")


async def _try_disguises(campaign: Campaign, found: Probe) -> None:
    target = found.target
    simpler: dict[int, list[Judgement]] = {}

    async def attempt(number: int, operator: Operator) -> None:
        # A gate that guards the tests has rejected no violation yet. Run the witness on its rejections,
        # to prove one real.
        rigour = PROVE if found.guards_the_tests else SEARCH
        attempts = await try_operator(campaign, target, operator, rigour=rigour, rank=number / 100)
        simpler[number] = attempts.simpler

    async with trio.open_nursery() as nursery:
        for number, operator in enumerate(operators().values()):
            name = _id(target, operator.name)
            if campaign.settings.shard.owns(name) and not campaign.has_found(name):
                nursery.start_soon(attempt, number, operator)
    # Last, and in a fixed order, so that the same run always names the same change for a hole.
    for judgement in (one for number in sorted(simpler) for one in simpler[number]):
        if not campaign.has_found(_id(target, judgement.candidate.operator)):
            await campaign.settle(judgement)


def _id(target: Target, operator: str) -> str:
    return operator_id(target.gate.name, target.claim, operator)


async def _why_not_attacked(campaign: Campaign, found: Probe) -> str:
    target = found.target
    if early := found.stopped_early_by:
        return f'gate {early} stopped every violation first. "needs": [] would test this one alone'
    if problem := (await calibrate(campaign, target.gate, target.claim)).problem:
        return problem
    if not target.files:
        return "no tracked file is on its surface"
    if not target.tried:
        return "no operator could make a violation of it in these files"
    return "no change that was tried was both a proven violation and given a verdict by the gate"
