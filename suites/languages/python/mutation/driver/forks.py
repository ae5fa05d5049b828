"""Forked children. Each mutant and each batch of calls gets one, so that nothing it does can last."""

import os
import resource
import signal
import traceback
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from multiprocessing import Pipe
from typing import Any, NoReturn

_MOST_MEMORY = 1 << 30


class Child:
    """Both ends of a fork: in the new process, `is_inside` is true."""

    def __init__(self) -> None:
        outer, inner = Pipe()
        self._pid = os.fork()
        self.is_inside = self._pid == 0
        self._link = inner if self.is_inside else outer
        (outer if self.is_inside else inner).close()
        self.timed_out = False

    def send(self, message: object) -> None:
        with suppress(BrokenPipeError):
            self._link.send(message)

    def receive(self, seconds: float | None = None) -> Any:
        """The next message, or None if the other end has gone or stays silent."""
        with suppress(EOFError, OSError):
            if self._link.poll(seconds):
                return self._link.recv()
            self.timed_out = True
        return None

    def end(self) -> None:
        self._link.close()
        with suppress(ProcessLookupError):
            os.kill(self._pid, signal.SIGKILL)
        status = os.waitpid(self._pid, 0)[1]
        self.timed_out |= os.WIFSIGNALED(status) and os.WTERMSIG(status) == signal.SIGPROF


def and_exit(work: Callable[[], object]) -> NoReturn:
    """A child must never return into its parent's code."""
    try:
        work()
    except BaseException:
        traceback.print_exc()
    os._exit(0)


def in_child(work: Callable[[], Iterable[Any]], seconds: float) -> Iterator[Any]:
    """What `work` yields in a child, until it ends, crashes or is silent for `seconds`."""
    child = Child()

    def send_all() -> None:
        limit_memory()
        for item in work():
            child.send(item)

    if child.is_inside:
        and_exit(send_all)
    try:
        while (item := child.receive(seconds)) is not None:
            yield item
    finally:
        child.end()


def limit_memory() -> None:
    """A child that runs away must fail alone. At the sandbox's limit the whole driver would be stopped."""
    used = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024
    soft, hard = resource.getrlimit(resource.RLIMIT_DATA)
    most = _MOST_MEMORY + 4 * used
    if soft == resource.RLIM_INFINITY or most < soft:
        with suppress(ValueError, OSError):
            resource.setrlimit(resource.RLIMIT_DATA, (most, hard))
