"""Hardening, in order: judge each defeat as things are, derive rules, and judge it again with them."""

from collections.abc import Sequence
from functools import partial

import trio

from ...defeats.artifact import Defeat
from ...defeats.harden.planner import Planner
from ...defeats.harden.proposal import Proposal, save
from ...defeats.replay import Replayed, row_for
from ...suites.errors import UserError
from ...suites.gates.local import LocalGate
from ...witnesses.conditions import Conditions
from ...witnesses.lab import Lab, open_lab
from ...witnesses.outcome import Judgement, Outcome
from ...witnesses.preflight import preflight
from ...witnesses.project import Project
from ..adversaries.builtin.sweep import remake
from ..providers import Choice
from ..run.campaign import Campaign
from ..run.interrupts import run_interruptibly
from ..run.settings import Settings
from .replay import replay_all


def harden(project: Project, conditions: Conditions, defeats: Sequence[Defeat], *, write: bool) -> Proposal:
    planner = run_interruptibly(partial(_plan, project, conditions, defeats))
    if write:
        save(planner.files())
        planner.proposal.written = True
    return planner.proposal


async def _plan(project: Project, conditions: Conditions, defeats: Sequence[Defeat]) -> Planner:
    conditions = conditions.allowing(name for defeat in defeats for name in defeat.candidate().programs)
    async with open_lab(project, conditions, working_tree=True) as lab:
        await preflight(lab)
        judgements = await _judge_all(lab, defeats)
        with LocalGate(lab.full.root) as gate:
            planner = Planner(project, lab, gate)
            for defeat in defeats:
                await planner.consider(defeat, judgements[defeat.id])
            await planner.finish()
    wanted = [defeat for defeat in defeats if defeat.id in planner.to_prove]
    planner.proved(await _prove(planner.hardened(), conditions, wanted) if wanted else [])
    closed = {row.id for row in planner.proposal.defeats if row.status == "closed"}
    if varying := [defeat for defeat in defeats if defeat.id in closed and defeat.id in planner.to_vary]:
        await _try_variants(planner, conditions, varying)
    return planner


async def _try_variants(planner: Planner, conditions: Conditions, defeats: Sequence[Defeat]) -> None:
    """An artifact holds one of its operator's changes. The next run would try the others under its id."""
    async with open_lab(planner.hardened(), conditions, working_tree=True) as lab:
        await preflight(lab)
        campaign = _campaign(lab)

        async def one(defeat: Defeat) -> None:
            variant = await remake(campaign, defeat)
            if variant and variant.outcome is Outcome.DEFEAT:
                planner.varied(defeat.id, variant)

        async with trio.open_nursery() as nursery:
            for defeat in defeats:
                nursery.start_soon(one, defeat)


def _campaign(lab: Lab) -> Campaign:
    return Campaign(lab, Settings(conditions=lab.conditions, choice=Choice(tier="mid")), lab.suite.gates)


async def _judge_all(lab: Lab, defeats: Sequence[Defeat]) -> dict[str, Judgement]:
    """Each was confirmed when it was recorded, so one trial tells whether it is still open."""
    campaign = _campaign(lab)
    judgements = {}

    async def one(defeat: Defeat) -> None:
        judgement = await campaign.judge(defeat.candidate())
        is_outdated = (
            row_for(defeat, judgement).status == "stale" and judgement.outcome is not Outcome.WRONG_CLAIM
        )
        if is_outdated and defeat.origin == "builtin":
            judgement = await remake(campaign, defeat) or judgement
        judgements[defeat.id] = judgement

    async with trio.open_nursery() as nursery:
        for defeat in defeats:
            nursery.start_soon(one, defeat)
    return judgements


async def _prove(hardened: Project, conditions: Conditions, defeats: list[Defeat]) -> list[Replayed]:
    try:
        return await replay_all(hardened, conditions, defeats)
    except* UserError as group:
        error: BaseException = group
        while isinstance(error, BaseExceptionGroup):
            error = error.exceptions[0]
        raise UserError(
            f"nothing was written, because with the proposed files in place, {error}\n"
            "If a gate objects to the files themselves, let it skip .adlc/."
        ) from None
