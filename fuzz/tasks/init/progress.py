"""`init`'s progress: a line as each piece of work ends, and one now and then while it is slow."""

import time
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass, field

import trio

QUIET_SECONDS = 20.0


@dataclass(eq=False)
class Task:
    name: str
    outcome: str = "done"
    started: float = field(default_factory=time.monotonic)

    @property
    def seconds(self) -> str:
        return f"{time.monotonic() - self.started:.0f} s"


class Progress:
    def __init__(self, write: Callable[[str], None]) -> None:
        self._write, self._tasks, self._spoke_at = write, list[Task](), 0.0

    def say(self, text: str) -> None:
        if text:
            self._write(text)
            self._spoke_at = trio.current_time()

    @contextmanager
    def doing(self, name: str) -> Iterator[Task]:
        self._tasks.append(task := Task(name))
        try:
            yield task
        finally:
            self._tasks.remove(task)
        self.say(f"  {name}: {task.outcome} ({task.seconds})")

    @asynccontextmanager
    async def watching(self) -> AsyncIterator[None]:
        async def remind() -> None:
            while True:
                await trio.sleep_until(self._spoke_at + QUIET_SECONDS)
                if trio.current_time() >= self._spoke_at + QUIET_SECONDS:
                    self._spoke_at = trio.current_time()
                    busy = ", ".join(f"{task.name} ({task.seconds})" for task in self._tasks)
                    self.say(busy and f"  still at work: {busy}")

        self._spoke_at = trio.current_time()
        async with trio.open_nursery() as nursery:
            nursery.start_soon(remind)
            yield
            nursery.cancel_scope.cancel()
