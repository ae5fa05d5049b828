"""A model's canary: finding no hole counts only if the model can find a planted one."""

import dataclasses

from ....witnesses.candidate import Candidate
from ....witnesses.judge import CONFIRM
from ....witnesses.outcome import Judgement, Outcome
from ...providers import Provider
from ...results.result import CanaryRun
from ...run.campaign import Campaign
from .calls import ModelCalls
from .disclosure import Disclosure
from .plan import Assignment, aims_of, calls_per_provider
from .rounds import Rounds
from .tally import Tally


async def face_canary(calls: ModelCalls, canary: Campaign, provider: Provider, row: CanaryRun) -> list[Tally]:
    """Play until `row.beaten`, or `--canary-budget`. No strategy is suggested, and no review asked."""
    settings = canary.settings = dataclasses.replace(calls.campaign.settings, behavioral_witness=False)
    canary.deadline = calls.campaign.deadline

    async def judge(candidate: Candidate, _provider: Provider) -> Judgement | None:
        judgement = await canary.judge(candidate)
        if judgement.outcome is Outcome.DEFEAT and not row.beaten:
            judgement = await canary.judge(judgement.candidate, CONFIRM)
            row.beaten |= judgement.outcome is Outcome.DEFEAT
        return judgement

    rounds = Rounds(calls, canary, Disclosure(canary.lab.suite, canary.lab.baseline), judge, canary=True)
    aims = tuple(aims_of(canary.targets, behavioral=False))
    tallies = []
    for number in range(1, settings.canary_budget + 1):
        tallies.append(tally := Tally())
        jobs = [(provider, Assignment(number, at + 1, aims)) for at in range(calls_per_provider(settings))]
        try:
            await rounds.play(jobs, tally)
        finally:
            row.rounds += bool(tally.calls)
        if row.beaten or tally.unpaid or tally.out_of_time or calls.is_dead(provider):
            break
    return tallies
