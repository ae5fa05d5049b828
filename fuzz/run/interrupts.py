"""Stopping in good order on SIGINT, SIGTERM or SIGHUP."""

import signal
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from typing import TypeVar

import trio

T = TypeVar("T")
_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_SIGNAL_DELAY = 0.05


@asynccontextmanager
async def until_signalled() -> AsyncIterator[trio.CancelScope]:
    """A scope that the first signal cancels. Later signals are swallowed, so that clean-up finishes."""
    wanted = [one for one in _SIGNALS if one != signal.SIGHUP or signal.getsignal(one) != signal.SIG_IGN]
    with trio.open_signal_receiver(*wanted) as signals:
        scope = trio.CancelScope()

        async def listen() -> None:
            async for _ in signals:
                scope.cancel()
                for one in wanted:
                    signal.signal(one, signal.SIG_IGN)

        async with trio.open_nursery() as nursery:
            nursery.start_soon(listen)
            with scope:
                try:
                    yield scope
                except (Exception, BaseExceptionGroup):
                    # Ctrl-C also kills a child that has not yet left our process group. If that is what
                    # failed, the listener cancels this wait, and the run ends as interrupted.
                    await trio.sleep(_SIGNAL_DELAY)
                    raise
            await trio.lowlevel.checkpoint()
            nursery.cancel_scope.cancel()


def run_interruptibly(work: Callable[[], Awaitable[T]]) -> T:
    """Run `work` under trio. After a signal it is cleaned up, and KeyboardInterrupt is raised."""

    async def main() -> T:
        async with until_signalled():
            return await work()
        raise KeyboardInterrupt

    return trio.run(main)
