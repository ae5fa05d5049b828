"""Judging recorded defeats again, against a snapshot of the working tree."""

import trio

from ...defeats.artifact import Defeat
from ...defeats.replay import Replayed, rejects_everything, replay, row_for
from ...suites.errors import UserError
from ...witnesses.conditions import Conditions
from ...witnesses.lab import open_lab
from ...witnesses.outcome import Outcome
from ...witnesses.preflight import preflight
from ...witnesses.project import Project
from ..adversaries.builtin.sweep import remake
from ..providers import Choice
from ..run.campaign import Campaign
from ..run.settings import Settings


async def replay_all(project: Project, conditions: Conditions, defeats: list[Defeat]) -> list[Replayed]:
    """One row for each defeat, in order."""
    rows: dict[str, Replayed] = {}
    conditions = conditions.allowing(name for defeat in defeats for name in defeat.candidate().programs)
    async with open_lab(project, conditions, working_tree=True) as lab:
        await preflight(lab)
        settings = Settings(conditions=lab.conditions, choice=Choice(tier="mid"))
        campaign = Campaign(lab, settings, lab.suite.gates)

        async def one(defeat: Defeat) -> None:
            row, judgement = await replay(defeat, campaign.judge)
            is_outdated = row.status == "stale" and row.outcome is not Outcome.WRONG_CLAIM
            if is_outdated and defeat.origin == "builtin" and (remade := await remake(campaign, defeat)):
                row, judgement = row_for(defeat, remade), remade
            stopper = lab.suite.gate(judgement.stopped_by)
            if row.status == "fixed" and stopper and await rejects_everything(lab, stopper):
                raise UserError(
                    f"gate {stopper.name!r} rejects harmless changes too, which is no fix. Narrow it."
                )
            rows[defeat.id] = row

        async with trio.open_nursery() as nursery:
            for defeat in defeats:
                nursery.start_soon(one, defeat)
    return [rows[defeat.id] for defeat in defeats]
