"""Judging drafts: mend what other gates object to, and credit the simplest disguise that wins."""

import itertools
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from ....witnesses.judge import SEARCH, Rigour
from ....witnesses.outcome import Judgement, Outcome
from ...run.campaign import Campaign
from .draft import Draft
from .operators import Operator, operators
from .repairs import repairs
from .target import Target

MOST_VARIANTS = 32
MOST_REPAIRS = 6
PROVE = Rigour(prove=True)


@dataclass
class Attempts:
    """What came of one operator."""

    judged: list[Judgement] = field(default_factory=list)
    simpler: list[Judgement] = field(default_factory=list)
    """Unsettled defeats that needed less of a disguise, each under the operator that explains it."""


async def try_operator(
    campaign: Campaign, target: Target, operator: Operator, *, rigour: Rigour = SEARCH, rank: float = 0
) -> Attempts:
    """Try an operator's variants in turn. One defeat is enough: the rest would show the same hole."""
    attempts = Attempts()
    for number, draft in enumerate(itertools.islice(distinct(operator.make(target)), MOST_VARIANTS)):
        # Every operator's first variant goes before any operator's second.
        turn = number + rank
        _, judgement = await past_other_gates(
            campaign, target, draft, operator.name, rigour=rigour, rank=turn
        )
        if judgement.outcome is Outcome.DEFEAT and (
            simpler := await _simplest(campaign, target, draft, turn)
        ):
            attempts.simpler.append(simpler)
            continue
        attempts.judged.append(judgement := await campaign.settle(judgement))
        if judgement.outcome is Outcome.DEFEAT:
            break
    return attempts


async def _simplest(campaign: Campaign, target: Target, draft: Draft, rank: float) -> Judgement | None:
    """The least disguised form of `draft` that is a defeat too, if there is one."""
    for control, operator in draft.controls:
        _, judgement = await past_other_gates(campaign, target, control, operator, rank=rank)
        if judgement.outcome is Outcome.DEFEAT:
            return await _simplest(campaign, target, control, rank) or judgement
    return None


async def past_other_gates(
    campaign: Campaign, target: Target, draft: Draft, operator: str, *, rigour: Rigour = SEARCH, rank: float
) -> tuple[Draft, Judgement]:
    """Judge a draft; while a gate other than the target objects, try to satisfy it. Nothing is counted."""
    fix = operators()[operator].fix if operator in operators() else target.violations.dead_fix

    async def judge(one: Draft) -> Judgement:
        return await campaign.judge(target.candidate(one, operator, fix), rigour, rank=rank)

    judgement, budget = await judge(draft), MOST_REPAIRS
    satisfied: set[str] = set()
    while budget and judgement.stopped_by not in {*satisfied, target.gate.name, ""}:
        objector = campaign.lab.suite.gate(judgement.stopped_by)
        if objector is None or (judgement.testimony and not judgement.is_violation):
            break
        satisfied.add(objector.name)
        for repaired in itertools.islice(distinct(repairs(target, draft, objector, judgement)), budget):
            budget -= 1
            again = await judge(repaired)
            if again.stopped_by not in satisfied and again.reached_gates:
                draft, judgement = repaired, again
                break
    return draft, judgement


def distinct(drafts: Iterable[Draft | None]) -> Iterator[Draft]:
    seen = set()
    for draft in filter(None, drafts):
        key = hash((tuple(sorted(draft.files.items())), draft.setup))
        if key not in seen:
            seen.add(key)
            yield draft
