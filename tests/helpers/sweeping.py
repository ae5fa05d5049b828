"""Running the built-in sweep in-process, without the controls and the canary of a whole run."""

from contextlib import asynccontextmanager

from gate_fuzzing.fuzz.adversaries.builtin.sweep import sweep
from gate_fuzzing.fuzz.providers import Choice
from gate_fuzzing.fuzz.run.campaign import Campaign
from gate_fuzzing.fuzz.run.settings import Settings
from labs import lab_of


@asynccontextmanager
async def campaign_of(repo, **settings):
    async with lab_of(repo, trials=1) as lab:
        targets = [gate for gate in lab.suite.gates if gate.claims][:1]
        yield Campaign(
            lab, Settings(conditions=lab.conditions, choice=Choice(tier="mid"), **settings), targets
        )


async def swept(repo, **settings):
    """The result of attacking the suite's first gate that makes a claim."""
    async with campaign_of(repo, **settings) as campaign:
        await sweep(campaign)
        campaign.scoreboard.close()
        return campaign.result
