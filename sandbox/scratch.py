"""A run's temporary folder: always removed, by this run or, after SIGKILL, by the next."""

import fcntl
import os
import shutil
import signal
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from .errors import SandboxError

PREFIX = "gate-fuzzing-scratch-"


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """A private folder, locked for as long as its owner lives."""
    parent = Path(tempfile.gettempdir()).resolve()
    clear_abandoned(parent)
    while True:
        try:
            folder = Path(tempfile.mkdtemp(prefix=PREFIX, dir=parent))
        except OSError as error:
            raise SandboxError(f"cannot write in {parent}: {error.strerror}. Set TMPDIR.") from None
        # Another run's clean-up may remove the folder before it is locked.
        if (lock := _lock(folder)) is not None:
            break
    try:
        yield folder
    finally:
        remove_tree(folder)
        os.close(lock)


def clear_abandoned(parent: Path) -> None:
    """Remove this user's scratch folders whose owner is dead, and any sandbox still using one."""
    for folder in parent.glob(PREFIX + "*"):
        if (lock := _lock(folder)) is not None:
            _kill_sandboxes_of(folder)
            remove_tree(folder)
            os.close(lock)


def remove_tree(path: Path) -> None:
    """Remove a tree, even one with unreadable folders, links or deep nesting."""
    try:
        shutil.rmtree(path)
    except (OSError, RecursionError):
        for command in (["chmod", "-R", "u+rwx"], ["rm", "-rf"]):
            if os.path.isdir(path) and not os.path.islink(path):
                subprocess.run([*command, path], capture_output=True, env={"PATH": os.defpath})


def _lock(folder: Path) -> int | None:
    try:
        fd = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    except OSError:
        return None
    with suppress(OSError):
        fcntl.flock(fd, fcntl.LOCK_EX | fcntl.LOCK_NB)
        if os.fstat(fd).st_uid == os.getuid() and folder.exists():
            return fd
    os.close(fd)
    return None


def _kill_sandboxes_of(folder: Path) -> None:
    """A sandbox that was still starting when its run was killed misses the parent-death signal."""
    if sys.platform != "linux":
        return
    for pid in filter(str.isdigit, os.listdir("/proc")):
        with suppress(OSError):
            words = Path("/proc", pid, "cmdline").read_bytes().split(b"\0")
            if words[0].endswith(b"/bwrap") and bytes(folder / "etc") in words:
                os.kill(int(pid), signal.SIGKILL)
