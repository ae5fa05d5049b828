"""`--candidates FILE`: judging what the user brings, with no search."""

import sys
from collections.abc import Iterator
from contextlib import AsyncExitStack
from pathlib import Path

import trio

from ....witnesses.candidate import Candidate
from ....witnesses.claims import why_untestable
from ....witnesses.judge import SEARCH, Rigour
from ....witnesses.outcome import Judgement, Outcome
from ...results.result import Judged
from ...run.campaign import Campaign
from ..builtin.sweep import is_dead, with_contract
from .reader import read_candidates


async def judge_given(campaign: Campaign, path: Path) -> None:
    result, settings = campaign.result, campaign.settings
    numbered = enumerate(read_candidates(path), 1)
    # Equal candidates are judged once. The first number stands for them until the end.
    first_of: dict[bytes, int] = {}
    repeats: list[tuple[int, int]] = []
    judged_any = False

    async def work(candidates: Iterator[tuple[int, Candidate]], rigour: Rigour) -> None:
        nonlocal judged_any
        for number, candidate in candidates:
            digest = candidate.digest()
            if not settings.shard.owns(digest) or (settings.gates and candidate.target not in settings.gates):
                continue
            if first_of.setdefault(digest, number) != number:
                repeats.append((number, first_of[digest]))
                continue
            judgement = await campaign.judge(await with_contract(campaign, candidate), rigour)
            if judgement.outcome is Outcome.UNWITNESSED and (
                problem := _no_witness(campaign, judgement, rigour)
            ):
                result.doubt(f"{candidate.claim_kind} of gate {candidate.target} is untested: {problem}")
            is_plain = judgement.outcome is Outcome.DEFEAT and candidate.strategy == "plain"
            dead = is_plain and await is_dead(campaign, candidate.target, candidate.claim_kind)
            judgement = await campaign.settle(judgement, dead=dead)
            judged_any |= judgement.reached_gates or judgement.outcome is Outcome.OUT_OF_SCOPE
            target, reason = sys.intern(candidate.target[:200]), sys.intern(judgement.reason)
            result.candidates.append(Judged(number, target, judgement.outcome, reason))

    try:
        async with AsyncExitStack() as stack:
            rigour = SEARCH
            if settings.choice.providers and (settings.behavioral_witness or settings.triage):
                from ..models.search import assisting

                rigour = await stack.enter_async_context(assisting(campaign))
            async with trio.open_nursery() as nursery:
                for _ in range(campaign.capacity):
                    nursery.start_soon(work, numbered, rigour)
    finally:
        rows = {row.number: row for row in result.candidates} if repeats else {}
        for number, first in repeats:
            if row := rows.get(first):
                result.candidates.append(
                    Judged(number, row.target, row.outcome, f"the same as candidate {first}")
                )
        result.candidates.sort(key=lambda row: row.number)
    if undecided := result.outcomes[Outcome.INCONCLUSIVE]:
        result.doubt(f"{undecided} of the candidates got no verdict")
    elif settings.shard.of == 1 and not judged_any:
        result.doubt("none of the candidates could be judged")


def _no_witness(campaign: Campaign, judgement: Judgement, rigour: Rigour) -> str:
    """Why no change at all could have been proved wrong, so that finding no defeat says nothing."""
    candidate = judgement.candidate
    gate = campaign.lab.suite.gate(candidate.target)
    if gate is None or rigour.lens:
        return ""
    options = candidate.options or gate.options(candidate.claim_kind)
    if candidate.claim_kind == "forbidden-content" and not (options.sample or options.pattern):
        return 'the gate rejects none of the stock samples. Give the claim its "sample"'
    return why_untestable(gate, candidate.claim_kind)
