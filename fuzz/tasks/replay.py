"""Judging recorded defeats again, against a snapshot of the working tree."""

from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from typing import TypeVar

import trio
from msgspec.structs import replace

from ...defeats.artifact import Defeat
from ...defeats.replay import Replayed, rejects_everything, replay, replay_candidate, row_for
from ...suites.errors import UserError
from ...suites.strategies import GAP, PIPELINE
from ...witnesses.conditions import Conditions
from ...witnesses.lab import open_lab
from ...witnesses.outcome import Judgement, Outcome
from ...witnesses.preflight import preflight
from ...witnesses.project import Project
from ..adversaries.builtin.sweep import remake
from ..adversaries.mutation.candidates import mutant_again
from ..adversaries.pipeline.search import hole_again
from ..adversaries.reach.search import gap_again
from ..run.campaign import Campaign
from ..run.settings import Settings

T = TypeVar("T")


async def replay_all(
    project: Project, conditions: Conditions, defeats: Sequence[Defeat], *, variants: bool = True
) -> list[Replayed]:
    """Without `variants`, `fixed` says only that the recorded change is rejected."""

    async def one(campaign: Campaign, defeat: Defeat) -> Replayed:
        row, judgement = await replay(defeat, campaign.judge)
        if (variants or row.status == "stale") and (other := await remade(campaign, defeat, row)):
            row, judgement = row_for(defeat, other), other
            if row.status == "still-open" and not defeat.proof:
                row = replace(row, reason=f"a variant still gets by: {other.reason}")
        gate = campaign.lab.suite.gate(judgement.stopped_by)
        if row.status == "fixed" and gate and await rejects_everything(campaign.lab, gate):
            raise UserError(f"gate {gate.name!r} rejects harmless changes too, which is no fix. Narrow it.")
        return row

    async with on_working_tree(project, conditions, defeats) as campaign:
        return await for_each(campaign, defeats, one)


@asynccontextmanager
async def on_working_tree(
    project: Project, conditions: Conditions, defeats: Sequence[Defeat]
) -> AsyncIterator[Campaign]:
    """A campaign that allows the programs of these defeats' setup steps."""
    conditions = conditions.allowing(name for defeat in defeats for name in defeat.candidate().programs)
    async with open_lab(project, conditions, working_tree=True) as lab:
        await preflight(lab)
        yield Campaign(lab, Settings(conditions=lab.conditions), lab.suite.gates)


async def for_each(
    campaign: Campaign, defeats: Sequence[Defeat], work: Callable[[Campaign, Defeat], Awaitable[T]]
) -> list[T]:
    """Work on all the defeats at once. The answers keep their order."""
    answers: dict[str, T] = {}

    async def one(defeat: Defeat) -> None:
        answers[defeat.id] = await work(campaign, defeat)

    async with trio.open_nursery() as nursery:
        for defeat in defeats:
            nursery.start_soon(one, defeat)
    return [answers[defeat.id] for defeat in defeats]


async def remade(campaign: Campaign, defeat: Defeat, row: Replayed) -> Judgement | None:
    """What a built-in defeat's operator makes now, where that overrules the row of the recorded change."""
    is_outdated = row.status == "stale" and row.outcome is not Outcome.WRONG_CLAIM
    if defeat.origin != "builtin" or not (is_outdated or row.status == "fixed"):
        return None
    if defeat.proof:
        # A mutant's id stands for one change, so it has no variants. It may have moved, though.
        moved = mutant_again(campaign.lab, defeat) if is_outdated else None
        return (await replay_candidate(moved, campaign.judge)) if moved else None
    other = await {PIPELINE: hole_again, GAP: gap_again}.get(defeat.strategy, remake)(campaign, defeat)
    return other if other and (is_outdated or row_for(defeat, other).status != "fixed") else None
