"""Hardening, in order: judge each defeat as things are, try cures, derive rules, and judge it again."""

from collections.abc import Callable, Sequence
from functools import partial

from ...defeats.artifact import Defeat
from ...defeats.harden.planner import Planner
from ...defeats.harden.proposal import Proposal, save
from ...defeats.replay import Replayed, row_for
from ...suites.errors import UserError
from ...suites.gates.local import LocalGate
from ...witnesses.conditions import Conditions
from ...witnesses.outcome import Judgement, Outcome
from ...witnesses.project import Project
from ..adversaries.builtin.sweep import remake
from ..errors import first_leaf
from ..run.campaign import Campaign
from ..run.interrupts import run_interruptibly
from .cures import cure
from .replay import for_each, on_working_tree, remade, replay_all


def harden(
    project: Project,
    conditions: Conditions,
    defeats: Sequence[Defeat],
    *,
    write: bool,
    say: Callable[[str], None] = lambda _message: None,
) -> Proposal:
    planner = run_interruptibly(partial(_plan, project, conditions, defeats, say))
    if write:
        save(planner.files())
        planner.proposal.written = True
    return planner.proposal


async def _plan(
    project: Project, conditions: Conditions, defeats: Sequence[Defeat], say: Callable[[str], None]
) -> Planner:
    say(f"Judging each recorded defeat again ({len(defeats)})...")
    async with on_working_tree(project, conditions, defeats) as campaign:
        conditions, judgements = campaign.lab.conditions, await for_each(campaign, defeats, _judge_once)
        pairs = zip(defeats, judgements, strict=True)
        still_open = [defeat for defeat, judgement in pairs if judgement.outcome is Outcome.DEFEAT]
        cured = await cure(project, conditions, campaign.lab.baseline, still_open, say)
        with LocalGate(campaign.lab.full.root) as gate:
            planner = Planner(project, campaign.lab, gate, cured)
            for defeat, judgement in zip(defeats, judgements, strict=True):
                await planner.consider(defeat, judgement)
            await planner.finish()
    wanted = [defeat for defeat in defeats if defeat.id in planner.to_prove]
    if wanted:
        say(f"Replaying each with the proposed tests and rules in place ({len(wanted)})...")
    planner.proved(await _prove(planner.hardened(), conditions, wanted) if wanted else [])
    closed = {
        row.id for row in planner.proposal.defeats if row.status == "closed" and row.id in planner.to_prove
    }
    # A recorded defeat holds only one of its operator's changes. The rules must stop the others too.
    if varying := [one for one in defeats if one.id in closed and one.origin == "builtin" and not one.proof]:
        say(f"Trying the variants of each that is closed ({len(varying)})...")
        async with on_working_tree(planner.hardened(), conditions, varying) as campaign:
            for defeat, variant in zip(varying, await for_each(campaign, varying, remake), strict=True):
                if variant and variant.outcome in (Outcome.DEFEAT, Outcome.INCONCLUSIVE):
                    planner.varied(defeat.id, variant)
    return planner


async def _judge_once(campaign: Campaign, defeat: Defeat) -> Judgement:
    """It was confirmed when it was recorded, so one trial tells whether it is still open."""
    judgement = await campaign.judge(defeat.candidate())
    return await remade(campaign, defeat, row_for(defeat, judgement)) or judgement


async def _prove(hardened: Project, conditions: Conditions, defeats: list[Defeat]) -> list[Replayed]:
    try:
        return await replay_all(hardened, conditions, defeats, variants=False)
    except* UserError as group:
        raise UserError(
            f"nothing was written, because with the proposed files in place, {first_leaf(group)}\n"
            "If a gate objects to the files themselves, let it skip .adlc/."
        ) from None
