"""Doing a piece of work once, however many tasks ask for it at the same time."""

from collections.abc import Awaitable, Callable, Hashable
from typing import Any, TypeVar, cast

import trio

T = TypeVar("T")


class Memo:
    def __init__(self) -> None:
        self._values: dict[Hashable, Any] = {}
        self._running: dict[Hashable, trio.Event] = {}

    async def get(self, key: Hashable, work: Callable[[], Awaitable[T]]) -> T:
        """The value of `work` for this key. If it raises, the next caller tries again."""
        while key in self._running:
            await self._running[key].wait()
        if key not in self._values:
            self._running[key] = done = trio.Event()
            try:
                self._values[key] = await work()
            finally:
                del self._running[key]
                done.set()
        return cast(T, self._values[key])
