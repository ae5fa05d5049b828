"""What a confined command is and how it can end, and the pipe handling that every back end shares."""

import enum
import os
import signal
import subprocess
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol

import trio

MIB = 1 << 20
KEPT_OUTPUT = 32 * 1024
"""Bytes kept from each end of a stream. The middle is read and dropped."""
WATCH_INTERVAL = 0.2


@dataclass(frozen=True)
class Limits:
    """Bounds on one command. `disk` also bounds the tree that it runs in. Sizes are in bytes."""

    memory: int = 4096 * MIB
    processes: int = 2048
    file: int = 1024 * MIB
    disk: int = 2048 * MIB
    inodes: int = 500_000
    output: int = 512 * MIB
    network_wait: float = 0
    """Seconds that a command may sit idle after it has failed to reach the network. 0 is no limit."""


class Ending(enum.StrEnum):
    EXITED = "exited"
    TIMEOUT = "timeout"
    SIGNAL = "signal"
    MISSING = "missing-program"
    LIMIT = "limit"
    SANDBOX = "sandbox-failure"
    SERVICE = "service-failure"


@dataclass(frozen=True)
class Result:
    """How a command ended. Only with `EXITED` did it choose its exit code."""

    ending: Ending
    code: int | None = None
    stdout: bytes = b""
    stderr: bytes = b""
    seconds: float = 0.0
    reason: str = ""

    @property
    def passed(self) -> bool:
        return self.ending is Ending.EXITED and self.code == 0

    @property
    def failed(self) -> bool:
        return self.ending is Ending.EXITED and self.code != 0

    @property
    def summary(self) -> str:
        return self.reason or f"exit {self.code}"

    def tail(self, size: int = 2000) -> str:
        """The end of both streams, as text."""
        streams = (part.decode(errors="replace").strip() for part in (self.stdout, self.stderr))
        return "\n".join(text if len(text) <= size else "…" + text[-size:] for text in streams if text)


@dataclass(frozen=True)
class Loan:
    """A host folder that commands see at `target`. Their writes never reach `source`."""

    source: Path
    target: Path
    private: bool = False
    """`source` is already a throwaway layer, so it may be mounted writable."""


@dataclass(frozen=True)
class Site:
    """Where a command runs: the folder `root`, which it sees at `path`."""

    root: Path
    path: Path
    loans: Sequence[Loan] = ()
    enter: Sequence[str] = ()
    """A command prefix that joins the mount namespace in which `root` exists."""
    is_full: Callable[[], bool] = lambda: False


@dataclass(frozen=True)
class Job:
    argv: Sequence[str]
    timeout: float
    cwd: str = "."
    env: Mapping[str, str] = field(default_factory=dict)
    stdin: bytes = b""
    capture: int = 0
    """Keep all of standard output, and stop the command if it is longer than this."""
    unprivileged: bool = False
    """If we are root, the command sees itself as an ordinary user. Some servers refuse to run as root."""


class Backend(Protocol):
    """A way to confine commands. A command's failure is a result; nothing outlives `run`."""

    name: str
    mounts: bool
    """Whether a tree can appear at another path, such as the real checkout's."""

    async def run(self, site: Site, job: Job) -> Result: ...


class _Capture:
    def __init__(self, whole: bool) -> None:
        self.whole = whole
        self.size = 0
        self.head = bytearray()
        self.tail = b""

    def add(self, chunk: bytes) -> None:
        self.size += len(chunk)
        room = len(chunk) if self.whole else max(0, KEPT_OUTPUT - len(self.head))
        self.head += chunk[:room]
        self.tail = (self.tail + chunk[room:])[-KEPT_OUTPUT:]

    def value(self) -> bytes:
        dropped = self.size - len(self.head) - len(self.tail)
        gap = f"\n[{dropped} bytes left out]\n".encode() if dropped else b""
        return bytes(self.head) + gap + self.tail


class Child:
    """A started command: feeds it, reads it, and remembers why it was stopped, if it was."""

    def __init__(self, argv: Sequence[str], job: Job, limits: Limits, **options: object) -> None:
        self._job, self._limits = job, limits
        self._out, self._err = _Capture(whole=job.capture > 0), _Capture(whole=False)
        self._stopped: tuple[Ending, str] | None = None
        self._scope = trio.CancelScope()
        self._started = trio.current_time()
        # Start it in trio's thread. Started in a worker thread, it would be killed when that exits.
        self.process: subprocess.Popen[bytes] = subprocess.Popen(  # type: ignore[call-overload]
            argv,
            stdin=subprocess.PIPE if job.stdin else subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            start_new_session=True,
            **options,
        )

    def stop(self, ending: Ending, reason: str) -> None:
        self._stopped = self._stopped or (ending, reason)
        self._scope.cancel()

    @asynccontextmanager
    async def supervised(self, over_limit: Callable[[], str]) -> AsyncIterator[None]:
        """Serve the pipes and enforce the limits while the body waits for the command to end."""
        with self._scope:
            async with trio.open_nursery() as watchers:
                watchers.start_soon(self._watch, over_limit)
                watchers.start_soon(self._feed)
                async with trio.open_nursery() as readers:
                    readers.start_soon(self._drain, self.process.stdout, self._out)
                    readers.start_soon(self._drain, self.process.stderr, self._err)
                    yield
                    # Only a back end without a process namespace can leave a writer behind.
                    readers.cancel_scope.deadline = trio.current_time() + 2
                watchers.cancel_scope.cancel()

    def close(self) -> None:
        for pipe in (self.process.stdin, self.process.stdout, self.process.stderr):
            if pipe:
                pipe.close()

    def result(self, code: int | None) -> Result:
        """The result for exit status `code`, which is None if the command never started."""
        stderr = self._err.value()
        ending, reason = self._stopped or _ending_of(code, stderr)
        seconds = trio.current_time() - self._started
        return Result(ending, code, self._out.value(), stderr, seconds, reason)

    async def _watch(self, over_limit: Callable[[], str]) -> None:
        with trio.move_on_after(self._job.timeout):
            while True:
                await trio.sleep(WATCH_INTERVAL)
                if reason := over_limit():
                    self.stop(Ending.LIMIT, reason)
        self.stop(Ending.TIMEOUT, f"timed out after {self._job.timeout:g} s")

    async def _feed(self) -> None:
        if pipe := self.process.stdin:
            stream = trio.lowlevel.FdStream(os.dup(pipe.fileno()))
            pipe.close()
            async with stream:
                with suppress(trio.BrokenResourceError):
                    await stream.send_all(self._job.stdin)

    async def _drain(self, pipe: object, capture: _Capture) -> None:
        fd: int = pipe.fileno()  # type: ignore[attr-defined]
        most = self._job.capture if capture.whole else self._limits.output
        while True:
            await trio.lowlevel.wait_readable(fd)
            if not (chunk := os.read(fd, 1 << 16)):
                return
            capture.add(chunk)
            if capture.size > most:
                self.stop(Ending.LIMIT, f"printed more than the limit of {most / MIB:g} MiB")


def _ending_of(code: int | None, stderr: bytes) -> tuple[Ending, str]:
    """Read an exit status as a shell reports it, since most gates run under one."""
    if code is None:
        said = stderr.decode(errors="replace").strip()[-300:]
        if "execvp" in said or "Can't chdir" in said:
            return Ending.MISSING, f"could not start ({said.removeprefix('bwrap: ')})"
        return Ending.SANDBOX, f"the sandbox failed ({said or 'no message'})"
    if code in (126, 127):
        return Ending.MISSING, f"exit {code}: a program is missing or cannot run"
    number = -code if code < 0 else code - 128
    if 0 < number < signal.NSIG:
        return Ending.SIGNAL, f"killed by signal {number}"
    return Ending.EXITED, ""
