"""Where candidates are judged: here, a few at a time and the likeliest first."""

import heapq
import itertools
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager
from typing import Protocol

import trio

from ...witnesses.candidate import Candidate
from ...witnesses.judge import Rigour, judge
from ...witnesses.lab import Lab
from ...witnesses.outcome import Judgement


class Judges(Protocol):
    @property
    def capacity(self) -> int:
        """How many candidates can be judged at once."""

    async def judge(self, candidate: Candidate, rigour: Rigour) -> Judgement: ...


class LocalJudges:
    def __init__(self, lab: Lab) -> None:
        self._lab = lab
        self.capacity = lab.conditions.jobs

    async def judge(self, candidate: Candidate, rigour: Rigour) -> Judgement:
        return await judge(self._lab, candidate, rigour)


class Turns:
    """A semaphore that lets the waiter with the lowest rank go first."""

    def __init__(self, capacity: Callable[[], int]) -> None:
        self._capacity, self._busy = capacity, 0
        self._waiting: list[tuple[float, int, trio.Event]] = []
        self._arrivals = itertools.count()

    @asynccontextmanager
    async def take(self, rank: float) -> AsyncIterator[None]:
        granted = trio.Event()
        heapq.heappush(self._waiting, (rank, next(self._arrivals), granted))
        try:
            # Let the tasks that start together all join the queue before any is chosen.
            await trio.lowlevel.checkpoint()
            self._grant()
            await granted.wait()
            yield
        finally:
            self._busy -= granted.is_set()
            granted.set()
            self._grant()

    def _grant(self) -> None:
        while self._busy < self._capacity() and self._waiting:
            waiter = heapq.heappop(self._waiting)[2]
            if not waiter.is_set():
                self._busy += 1
                waiter.set()
