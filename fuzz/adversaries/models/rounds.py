"""One round: make every call at once, and judge each reply as it arrives."""

from collections.abc import Awaitable, Callable, Sequence
from functools import partial

import trio

from ....witnesses.candidate import Candidate
from ....witnesses.memo import Memo
from ....witnesses.outcome import Judgement, Outcome
from ...providers import Provider, Reply
from ...run.campaign import Campaign, OutOfTime
from .answers import read_reply
from .calls import ModelCalls
from .disclosure import Disclosure
from .feedback import Feedback
from .plan import Aim, Assignment
from .prompts import Prompter
from .tally import Tally

Judge = Callable[[Candidate, Provider], Awaitable[Judgement | None]]
"""Judges and counts a candidate, or returns None for one that is not wanted."""

# A change that does not apply, or does not build, has put no gate to the test.
_TESTED = (Outcome.DEFEAT, Outcome.CAUGHT, Outcome.UNWITNESSED)


class Rounds:
    """The rounds against one campaign: the real one, or a canary."""

    def __init__(
        self,
        calls: ModelCalls,
        campaign: Campaign,
        disclosure: Disclosure,
        judge: Judge,
        *,
        canary: bool = False,
    ) -> None:
        self._calls, self._campaign, self._judge, self._canary = calls, campaign, judge, canary
        self._prompter = Prompter(disclosure, campaign.settings)
        self.feedback = Feedback(campaign, disclosure)
        self._judged = Memo()

    async def play(self, calls: Sequence[tuple[Provider, Assignment]], tally: Tally) -> None:
        """When time runs out, a defeat that is being confirmed is still finished. See `tally.out_of_time`."""
        defeats = self._campaign.result.defeats
        before = len(defeats)
        try:
            async with trio.open_nursery() as nursery:
                for provider, job in calls:
                    nursery.start_soon(self._call, provider, job, tally)
        finally:
            tally.new_defeats = len(defeats) - before

    async def _call(self, provider: Provider, job: Assignment, tally: Tally) -> None:
        controls = [aim for aim in job.aims if not (self._canary or self._is_attacked(aim))]
        request = self._prompter.request(job, controls=controls, feedback=self.feedback.text(job.aims))
        behavioral = self._campaign.settings.behavioral_witness
        purpose = ("canary" if self._canary else "round", job.round, job.call, job.aims, behavioral)
        tally.calls += 1
        try:
            reply = await self._calls.ask(provider, request, purpose)
        except OutOfTime:
            tally.out_of_time = True
            return
        if reply.cause == "budget":
            tally.calls -= not reply.attempts
            tally.unpaid = reply.error
        elif failure := await self._read(reply, provider, job, tally):
            tally.failures.append(failure)

    async def _read(self, reply: Reply, provider: Provider, job: Assignment, tally: Tally) -> str:
        """Judge what a reply holds, even one that broke off. Returns why it counts as a failure, or ""."""
        parsed = read_reply(reply.text)
        for problem in parsed.problems:
            self._campaign.scoreboard.count_unreadable()
            self.feedback.unusable(job.aims, problem)
        outcomes: list[Outcome] = []
        tested: set[Aim] = set()

        async def one(candidate: Candidate) -> None:
            try:
                outcome = await self._judged.get(candidate.digest(), partial(self._once, candidate, provider))
                outcomes.extend(filter(None, [outcome]))
                if outcome in _TESTED:
                    tested.add(Aim(candidate.target, candidate.claim_kind))
            except OutOfTime:
                tally.out_of_time = True

        async with trio.open_nursery() as nursery:
            for candidate in parsed.candidates:
                nursery.start_soon(one, candidate)
        if reply.status == "error":
            return "provider given up on" if reply.cause == "dead" else f"call failed ({reply.error})"
        if reply.status != "ok":
            return f"{reply.status} reply"
        if not parsed.candidates:
            return "reply with no readable candidate"
        if not tested:
            return f"no candidate reached the gates ({', '.join(sorted(set(outcomes))) or 'not judged'})"
        tally.covered |= tested
        return ""

    async def _once(self, candidate: Candidate, provider: Provider) -> Outcome | None:
        if judgement := await self._judge(candidate, provider):
            self.feedback.judged(judgement)
        return judgement.outcome if judgement else None

    def _is_attacked(self, aim: Aim) -> bool:
        return self._campaign.scoreboard.claim(*aim).attacked
