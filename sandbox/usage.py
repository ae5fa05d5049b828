"""Watching what a command uses, on Linux.

A limit that the kernel enforces fails a system call, and the program then exits like any failing test. So
limits are polled here, and the kernel's own are set further out, as a stop for what outruns the polling.
"""

import os
import resource
import stat
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace

from .process import MIB, Limits

_SPARE_BYTES = 2048 * MIB
_SPARE_TASKS = 4096
_SPARE_INODES = 200_000
# Places in /proc/PID/stat, counted from the field after the program's name.
_SESSION, _THREADS, _PAGES = 3, 17, 21


def kernel_limits(limits: Limits) -> Limits:
    """`limits`, with more to spare than a command can use between two polls."""
    return replace(
        limits,
        processes=limits.processes + _SPARE_TASKS,
        file=limits.file + _SPARE_BYTES,
        disk=limits.disk + _SPARE_BYTES,
        inodes=limits.inodes + _SPARE_INODES,
    )


def processes_in(proc: str, *, session: int | None = None) -> list[str]:
    """The folder of each process under `proc`, or of each in one session."""
    try:
        found = [f"{proc}/{name}" for name in os.listdir(proc) if name.isdigit()]
    except OSError:
        return []
    return [one for one in found if session is None or _figures(one, _SESSION) == [session]]


def over_limit(processes: Sequence[str], limits: Limits) -> str:
    """Which limit these processes have passed, or ""."""
    rows = [row for process in processes if (row := _figures(process, _THREADS, _PAGES))]
    threads, pages = (sum(row[at] for row in rows) for at in (0, 1))
    # The kernel's limit on processes counts threads too.
    if len(processes) > limits.processes or threads > limits.processes + _SPARE_TASKS // 2:
        return f"started more than the limit of {limits.processes} processes"
    if pages * resource.getpagesize() > limits.memory:
        return f"used more than the limit of {limits.memory // MIB} MiB of memory"
    if any(_writes_beyond(process, limits.file) for process in processes):
        return f"wrote a file larger than the limit of {limits.file // MIB} MiB"
    return ""


def is_overfull(folder: str | os.PathLike[str], limits: Limits) -> bool:
    """Whether the file system of its own that is mounted at `folder` holds more than the limits allow."""
    try:
        room = os.statvfs(folder)
    except OSError:
        return False
    used = (room.f_blocks - room.f_bfree) * room.f_frsize
    return used > limits.disk or room.f_files - room.f_ffree > limits.inodes


def _figures(process: str, *places: int) -> list[int]:
    with suppress(OSError, IndexError), open(f"{process}/stat", "rb") as file:
        fields = file.read().rpartition(b")")[2].split()
        return [int(fields[place]) for place in places]
    return []


def _writes_beyond(process: str, size: int) -> bool:
    with suppress(OSError), os.scandir(f"{process}/fd") as entries:
        for entry in entries:
            # The link's own mode tells how the file was opened.
            with suppress(OSError):
                if entry.stat(follow_symlinks=False).st_mode & stat.S_IWUSR and entry.stat().st_size > size:
                    return True
    return False
