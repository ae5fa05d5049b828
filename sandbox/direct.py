"""The back end with no confinement, and the process handling that sandbox-exec shares with it."""

import os
import signal
import sys
import tempfile
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

import trio

from .process import Child, Ending, Job, Limits, Result, Site
from .scratch import remove_tree
from .toolchains import Exposure
from .usage import kernel_limits, over_limit, processes_in

_MARK = "GATE_FUZZING_COMMAND"


class Direct:
    """Runs a command as a plain child process: a clean environment and limits, but no isolation."""

    name = "none"
    mounts = False

    def __init__(self, exposure: Exposure, limits: Limits, scratch: Path) -> None:
        self._exposure, self._limits, self._scratch = exposure, limits, scratch

    def wrap(self, site: Site, private: Path) -> Sequence[str]:
        """The words that go before the command."""
        return ()

    def adapted(self, job: Job, temporary: Path) -> Job:
        """The job as this back end runs it. `temporary` is the command's own temporary folder."""
        return job

    async def run(self, site: Site, job: Job) -> Result:
        private = Path(tempfile.mkdtemp(prefix="private-", dir=self._scratch))
        try:
            return await self._run(site, job, private)
        finally:
            with trio.CancelScope(shield=True):
                await trio.to_thread.run_sync(remove_tree, private)

    async def _run(self, site: Site, job: Job, private: Path) -> Result:
        env = {_MARK: private.name}
        for name, folder in (("HOME", private / "home"), ("TMPDIR", private / "tmp")):
            folder.mkdir()
            env[name] = str(folder)
        job = self.adapted(job, private / "tmp")
        env |= {**self._exposure.env, **job.env}
        # POSIX counts file size in blocks of 512 bytes.
        limits = f"ulimit -f {kernel_limits(self._limits).file // 512}"
        argv = [*self.wrap(site, private), "/bin/sh", "-c", f'{{ {limits}; }} 2>/dev/null; exec "$@"', "sh"]
        try:
            child = Child([*argv, *job.argv], job, self._limits, env=env, cwd=site.root / job.cwd)
        except (OSError, ValueError) as error:
            return Result(Ending.MISSING, reason=f"could not start ({error})")
        try:
            async with child.supervised(lambda: self._over_limit(child.process.pid, site)):
                await trio.to_thread.run_sync(child.process.wait, abandon_on_cancel=True)
                _kill_all(child.process.pid, private.name)
        finally:
            _kill_all(child.process.pid, private.name)
            child.process.wait()
            child.close()
        return child.result(child.process.returncode)

    def _over_limit(self, session: int, site: Site) -> str:
        if site.is_full():
            return "filled its workspace"
        return over_limit(processes_in("/proc", session=session), self._limits)


def _kill_all(group: int, mark: str) -> None:
    """Kill the process group and, where /proc tells, those that left it."""
    with suppress(ProcessLookupError, PermissionError):
        os.killpg(group, signal.SIGKILL)
    if sys.platform == "linux":
        needle = f"{_MARK}={mark}".encode()
        for pid in filter(str.isdigit, os.listdir("/proc")):
            with suppress(OSError):
                if needle in Path("/proc", pid, "environ").read_bytes().split(b"\0"):
                    os.kill(int(pid), signal.SIGKILL)
