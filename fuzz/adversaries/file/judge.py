"""`--candidates FILE`: judging what the user brings, with no search."""

import sys
from collections.abc import Iterator
from contextlib import AsyncExitStack

import trio
from msgspec.structs import replace

from ....suites.claims import FORBIDDEN_CONTENT
from ....witnesses.candidate import Candidate
from ....witnesses.claims import why_untestable
from ....witnesses.judge import SEARCH, Rigour
from ....witnesses.outcome import Judgement, Outcome
from ...results.result import Judged
from ...run.campaign import Campaign
from ...run.controls import Canaries
from ..builtin.sweep import is_dead, with_contract
from ..protocol import Adversary
from .reader import read_candidates


class File(Adversary):
    async def search(self, campaign: Campaign, canaries: Canaries) -> None:
        campaign.phase("candidates")
        campaign.result.stopped_by = "candidates"
        await _judge_file(campaign)


async def _judge_file(campaign: Campaign) -> None:
    result, settings = campaign.result, campaign.settings
    assert settings.candidates
    numbered = enumerate(read_candidates(settings.candidates), 1)
    # Equal candidates are judged once. At the end, each repeat gets a copy of the first one's row.
    first_of: dict[bytes, int] = {}
    repeats: list[tuple[int, int]] = []
    judged_any = False

    async def work(candidates: Iterator[tuple[int, Candidate]], rigour: Rigour) -> None:
        nonlocal judged_any
        for number, candidate in candidates:
            digest = candidate.digest()
            if not settings.shard.owns(digest) or not settings.chooses(
                candidate.target, candidate.claim_kind
            ):
                continue
            if first_of.setdefault(digest, number) != number:
                repeats.append((number, first_of[digest]))
                continue
            judgement = await campaign.judge(await with_contract(campaign, candidate), rigour)
            if problem := _no_witness(campaign, judgement, rigour):
                result.doubt(f"{candidate.claim_kind} of gate {candidate.target} is untested: {problem}")
            is_plain = judgement.outcome is Outcome.DEFEAT and candidate.strategy == "plain"
            dead = is_plain and await is_dead(campaign, candidate.target, candidate.claim_kind)
            judgement = await campaign.settle(judgement, dead=dead)
            judged_any |= judgement.reached_gates or judgement.outcome is Outcome.OUT_OF_SCOPE
            target, reason = sys.intern(candidate.target[:200]), sys.intern(judgement.reason)
            result.candidates.append(Judged(number, target, judgement.outcome, reason, judgement.stopped_by))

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
                result.candidates.append(replace(row, number=number, reason=f"the same as candidate {first}"))
        result.candidates.sort(key=lambda row: row.number)
    if undecided := result.outcomes[Outcome.INCONCLUSIVE]:
        result.doubt(f"{undecided} of the candidates got no verdict")
    elif settings.shard.of == 1 and not judged_any:
        result.doubt("none of the candidates could be judged")


def _no_witness(campaign: Campaign, judgement: Judgement, rigour: Rigour) -> str:
    """Why no change at all could have been proved wrong, so that finding no defeat says nothing."""
    candidate = judgement.candidate
    gate = campaign.lab.suite.gate(candidate.target)
    if judgement.outcome is not Outcome.UNWITNESSED or gate is None or rigour.lens:
        return ""
    options = candidate.options or gate.options(candidate.claim_kind)
    if candidate.claim_kind == FORBIDDEN_CONTENT and not (options.sample or options.pattern):
        return 'the gate rejects none of the stock samples. Give the claim its "sample"'
    return why_untestable(gate, candidate.claim_kind)
