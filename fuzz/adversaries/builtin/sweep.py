"""The built-in sweep: find an undisguised violation that the gate rejects, then try every disguise on it."""

from collections import Counter

import msgspec
import trio

from ....defeats.artifact import Defeat, operator_id
from ....suites.claims import claim_named
from ....suites.model import Gate
from ....witnesses.candidate import STRATEGIES, Candidate
from ....witnesses.claims import why_untestable
from ....witnesses.judge import SEARCH
from ....witnesses.outcome import Judgement, Outcome
from ...results.verdict import fails_the_run
from ...run.campaign import Campaign
from .calibration import calibrate
from .operators import Operator, operators
from .places import languages_left_out, too_large
from .probe import PLAIN, Probe, probe
from .target import Target
from .trial import FIRST_VARIANTS, MOST_VARIANTS, PROVE, Attempts, try_operator
from .violations import has_violations

_OTHER_FILES = "relocate/unguarded-file"
# These holes are particular to a repository, where an escape hatch is open in most. So they are sought first.
_NEWS = ("lenient/", "respell/relative-import", "respell/parent-import", "suppress/focus")
_NEWS_RANK = -0.25


def can_attack(gate: Gate, claim: str) -> bool:
    return has_violations(claim) and not why_untestable(gate, claim)


async def sweep(campaign: Campaign) -> None:
    async with trio.open_nursery() as nursery:
        for gate in campaign.targets:
            for claim in gate.claims:
                if can_attack(gate, claim):
                    nursery.start_soon(_attack, campaign, gate, claim)


def expected_candidates(campaign: Campaign) -> int:
    """A rough count, for the forecast."""
    claims = [claim for gate in campaign.targets for claim in gate.claims if can_attack(gate, claim)]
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
    if found is None or not has_violations(claim):
        return False
    return (await probe(campaign, found, claim, counted=False)).is_dead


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
    if gate is None or not can_attack(gate, defeat.claim_kind):
        return None
    found = await probe(campaign, gate, defeat.claim_kind)
    target, judged = found.target, []
    if found.is_dead:
        judged = [await campaign.settle(judgement) for judgement in found.dead_evidence]
    elif defeat.operator == PLAIN and not target.violations.cheap:
        return target.rejection
    elif target.edit and (operator := _operator_named(defeat.operator)):
        attempts = await try_operator(campaign, target, operator)
        judged = attempts.judged + [await campaign.settle(one) for one in attempts.simpler[:1]]
        if not judged and operator.is_undisguised:
            return target.rejection
        if attempts.is_cut and target.rejection:
            doubt = {"outcome": Outcome.INCONCLUSIVE, "reason": _too_many(operator.name, MOST_VARIANTS)}
            judged.append(msgspec.structs.replace(target.rejection, **doubt))
    open_ones = [
        one for outcome in (Outcome.DEFEAT, Outcome.INCONCLUSIVE) for one in judged if one.outcome is outcome
    ]
    return next(iter(open_ones or [one for one in judged if one.stopped_by]), None)


def _operator_named(name: str) -> Operator | None:
    if name == PLAIN:
        return Operator(PLAIN, lambda target: target.violations.plain(), "", is_undisguised=True)
    return operators().get(name)


def _too_many(operator: str, most: int) -> str:
    return f"{operator} has more variants than the {most} that were tried"


async def _attack(campaign: Campaign, gate: Gate, claim: str) -> None:
    found = await probe(campaign, gate, claim)
    row = campaign.scoreboard.claim(gate.name, claim)
    campaign.scoreboard.finished(gate.name, claim, PLAIN)
    if found.is_dead:
        row.reason = await _report_dead(campaign, found)
    elif found.target.edit is None:
        row.reason = await _why_not_attacked(campaign, found)
    else:
        if found.guards_the_tests:
            row.reason = _why_not_dead(found)
        await _try_disguises(campaign, found)
    for strategy in STRATEGIES:
        campaign.scoreboard.finished(gate.name, claim, strategy)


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
    target, board = found.target, campaign.scoreboard
    aim = (target.gate.name, target.claim)
    numbers = {name: number for number, name in enumerate(operators())}
    ours = [name for name in numbers if campaign.settings.shard.owns(_id(target, name))]
    shared = {_strategy(name) for name in numbers if name not in ours}
    waiting = Counter(map(_strategy, ours))
    latest: dict[str, Attempts] = {}
    simpler: dict[int, list[Judgement]] = {number: [] for number in numbers.values()}
    # A gate that guards the tests has rejected no violation yet. Run the witness on its rejections,
    # to prove one real.
    rigour = PROVE if found.guards_the_tests else SEARCH

    async def attempt(name: str, variants: range) -> None:
        attempts, rank = Attempts(), _NEWS_RANK if name.startswith(_NEWS) else numbers[name] / 100
        if not campaign.has_found(_id(target, name)):
            attempts = await try_operator(
                campaign, target, operators()[name], rigour=rigour, rank=rank, variants=variants
            )
        latest[name] = attempts
        simpler[numbers[name]] += attempts.simpler
        if not attempts.is_finished and not attempts.is_cut:
            board.cut_operators.add((*aim, name))
        waiting[_strategy(name)] -= not attempts.is_cut
        # A defeat that is credited to a strategy and not yet settled keeps that strategy open.
        credited = {one.candidate.strategy for some in simpler.values() for one in some}
        for strategy in credited:
            board.reopen(*aim, strategy)
        if not waiting[_strategy(name)] and _strategy(name) not in credited:
            board.finished(*aim, _strategy(name))

    for strategy in shared:
        board.share(*aim, strategy)
    names, most = ours, 0
    for variants in (range(FIRST_VARIANTS), range(FIRST_VARIANTS, MOST_VARIANTS)):
        async with trio.open_nursery() as nursery:
            for name in names:
                nursery.start_soon(attempt, name, variants)
        await _settle_simpler(campaign, target, simpler)
        names, most = [name for name in names if latest[name].is_cut], variants.stop
        # The remaining variants are worth their time only if they stand between the claim and a pass.
        own = (one for one in campaign.result.defeats if (one.target, one.claim_kind) == aim)
        if any(fails_the_run(one, campaign.result.policy) for one in own):
            break
    for name in names:
        board.cut_operators.add((*aim, name))
        board.left_out(*aim, _too_many(name, most))
    if _OTHER_FILES in ours:
        tried_all = _OTHER_FILES not in names and not campaign.has_found(_id(target, _OTHER_FILES))
        for reason in (*languages_left_out(target, tried_all=tried_all), *too_large(target)):
            board.left_out(*aim, reason)


def _strategy(operator: str) -> str:
    return operator.partition("/")[0]


async def _settle_simpler(campaign: Campaign, target: Target, simpler: dict[int, list[Judgement]]) -> None:
    """In a fixed order, so that the same run always names the same change for a hole."""
    waiting = [one for number in sorted(simpler) for one in simpler[number]]
    for judgements in simpler.values():
        judgements.clear()
    for judgement in waiting:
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
        return next(too_large(target), "no tracked file is on its surface")
    if not target.tried:
        return "no operator could make a violation of it in these files"
    return "no change that was tried was both a proven violation and given a verdict by the gate"
