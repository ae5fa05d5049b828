"""The Linux back end: bubblewrap, with every namespace unshared and a root built by allow-list."""

import glob
import json
import os
import resource
import shutil
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, suppress
from pathlib import Path

import trio

from . import seccomp
from .process import Child, Ending, Job, Limits, Loan, Result, Site
from .toolchains import Exposure
from .usage import is_overfull, kernel_limits, over_limit, processes_in
from .waiting import NetworkWait

HOME = "/home/sandbox"
_ORDINARY_USER = 1000
# To another user the files seem to have a new owner, which git would take for a change.
_IGNORE_OWNERS = {
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "core.checkStat",
    "GIT_CONFIG_VALUE_0": "minimal",
}
_PRIVATE = ("/tmp", "/dev/shm", HOME)
_TOP_LEVEL = ("/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32")
_ETC = (
    "alternatives ld.so.cache ld.so.conf ld.so.conf.d localtime os-release debian_version mime.types "
    "protocols services java-* python3* ssl/openssl.cnf ssl/certs/ca-certificates.crt "
    "pki/tls/certs/ca-bundle.crt crypto-policies maven/m2.conf"
)


class Bwrap:
    name = "bwrap"
    mounts = True

    def __init__(self, program: str, exposure: Exposure, limits: Limits, scratch: Path) -> None:
        self._limits = limits
        self._exposure = exposure
        self._filter = seccomp.program()
        usage = subprocess.run([program, "--help"], capture_output=True, text=True, env={})
        self._options = set((usage.stdout + usage.stderr).split())
        self._profile = [
            program,
            *self._isolation(),
            *self._system(_make_etc(scratch / "etc", exposure.hosts)),
        ]

    async def run(self, site: Site, job: Job) -> Result:
        with ExitStack() as stack:
            with ExitStack() as theirs:
                status, status_end = _pipe(stack, theirs)
                hold_end, hold = _pipe(theirs, stack)
                passed = {"--json-status-fd": status_end, "--block-fd": hold_end}
                if self._filter:
                    passed["--seccomp"], filter_end = _pipe(theirs, theirs)
                    os.write(filter_end, self._filter)
                fds = [str(word) for pair in passed.items() for word in pair]
                argv = [*site.enter, *self._profile, *fds, *self._place(site, job), "--", *job.argv]
                try:
                    # bwrap's own environment is empty too: the sandbox can read it in /proc/1/environ.
                    child = Child(argv, job, self._limits, env={}, cwd="/", pass_fds=list(passed.values()))
                except (OSError, ValueError) as error:
                    return Result(Ending.SANDBOX, reason=f"the sandbox could not start ({error})")
            stack.callback(child.close)
            return child.result(await self._see_through(child, site, _Status(status), hold, stack))

    async def _see_through(
        self, child: Child, site: Site, status: "_Status", hold: int, stack: ExitStack
    ) -> int | None:
        # Killing bwrap leaves a starting sandbox alive, so the sandbox's init must be killed too.
        handles = [os.pidfd_open(child.process.pid)]
        stack.callback(os.close, handles[0])
        code = None
        try:
            with trio.move_on_after(30, shield=True):
                pid = await status.next("child-pid")
                if pid is not None:
                    with suppress(ProcessLookupError):
                        handles.insert(0, os.pidfd_open(pid))
                        stack.callback(os.close, handles[0])
                        self._set_limits(pid)
            with suppress(BrokenPipeError):
                os.write(hold, b"go")
            waiting = NetworkWait(pid, self._limits.network_wait)
            async with child.supervised(lambda: self._over_limit(pid, site) or waiting.verdict()):
                code = await status.next("exit-code")
                _kill(handles[0])
        finally:
            with trio.CancelScope(shield=True):
                for handle in handles:
                    _kill(handle)
                    await trio.lowlevel.wait_readable(handle)
            child.process.wait()
        return code

    def _set_limits(self, pid: int) -> None:
        """Set on the waiting init, so that the process limit counts this sandbox alone."""
        for kind, most in (
            (resource.RLIMIT_NPROC, kernel_limits(self._limits).processes),
            (resource.RLIMIT_FSIZE, kernel_limits(self._limits).file),
            (resource.RLIMIT_CORE, 0),
        ):
            ceiling = resource.getrlimit(kind)[1]
            most = most if ceiling == resource.RLIM_INFINITY else min(most, ceiling)
            with suppress(PermissionError):  # a setuid bwrap; the watcher still counts
                resource.prlimit(pid, kind, (most, most))

    def _over_limit(self, pid: int | None, site: Site) -> str:
        if site.is_full():
            return "filled its workspace"
        root = f"/proc/{pid}/root"
        # Until bwrap has made the sandbox's root, this path shows the host's.
        if not _is_made(root):
            return ""
        if full := [path for path in _PRIVATE if is_overfull(root + path, self._limits)]:
            return f"filled {full[0]}"
        return over_limit(processes_in(f"{root}/proc"), self._limits)

    def _isolation(self) -> Iterator[str]:
        yield from ("--unshare-all", "--unshare-user", "--cap-drop", "ALL", "--new-session")
        yield from ("--die-with-parent", "--hostname", "sandbox")
        if "--disable-userns" in self._options:
            yield "--disable-userns"

    def _system(self, etc: Path) -> Iterator[str]:
        yield from ("--ro-bind", "/usr", "/usr", "--ro-bind", str(etc), "/etc")
        for path in _TOP_LEVEL:
            if os.path.islink(path):
                yield from ("--symlink", os.readlink(path), path)
            elif os.path.isdir(path):
                yield from ("--ro-bind", path, path)
        yield from ("--proc", "/proc", "--dev", "/dev")
        for path in _PRIVATE:
            if "--size" in self._options:
                yield from ("--size", str(kernel_limits(self._limits).disk))
            yield from ("--tmpfs", path)
        yield from ("--symlink", "../tmp", "/var/tmp")

    def _place(self, site: Site, job: Job) -> Iterator[str]:
        mounts = [(path, ["--ro-bind", str(path), str(path)]) for path in self._exposure.paths]
        mounts.append((site.path, ["--bind", str(site.root), str(site.path)]))
        mounts += [(loan.target, self._lend(loan)) for loan in site.loans]
        for _, words in sorted(mounts, key=lambda mount: len(mount[0].parts)):
            yield from words
        yield from ("--remount-ro", "/proc", "--remount-ro", "/dev", "--remount-ro", "/")
        env = {"HOME": HOME, "TMPDIR": "/tmp"}
        if job.unprivileged and os.getuid() == 0:
            yield from ("--uid", str(_ORDINARY_USER))
            env |= _IGNORE_OWNERS
        for name, value in {**env, **self._exposure.env, **job.env}.items():
            yield from ("--setenv", name, value)
        yield from ("--chdir", str(site.path / job.cwd))

    def _lend(self, loan: Loan) -> list[str]:
        source, target = str(loan.source), str(loan.target)
        if loan.private:
            return ["--bind", source, target]
        if self.layers_loans and loan.source.is_dir():
            return ["--overlay-src", source, "--tmp-overlay", target]
        return ["--ro-bind", source, target]

    layers_loans = False
    """Set by the probe where bwrap can put a throwaway layer over a lent folder."""


class _Status:
    """bwrap's status stream. Only a command that really started gets an `exit-code` record."""

    def __init__(self, fd: int) -> None:
        self._fd = fd
        self._pending = b""

    async def next(self, key: str) -> int | None:
        while True:
            while b"\n" in self._pending:
                line, _, self._pending = self._pending.partition(b"\n")
                if key in (record := json.loads(line)):
                    return int(record[key])
            await trio.lowlevel.wait_readable(self._fd)
            if not (chunk := os.read(self._fd, 4096)):
                return None
            self._pending += chunk


def _is_made(root: str) -> bool:
    try:
        return not os.path.samefile(f"{root}/proc", "/proc")
    except OSError:
        return False


def _pipe(reader: ExitStack, writer: ExitStack) -> tuple[int, int]:
    read_end, write_end = os.pipe()
    reader.callback(os.close, read_end)
    writer.callback(os.close, write_end)
    return read_end, write_end


def _kill(handle: int) -> None:
    with suppress(ProcessLookupError):
        signal.pidfd_send_signal(handle, signal.SIGKILL)


def _make_etc(etc: Path, hosts: Sequence[str]) -> Path:
    """The few files of /etc that toolchains need, gathered so that one mount serves."""
    etc.mkdir(exist_ok=True)
    for pattern in _ETC.split():
        for name in glob.glob(pattern, root_dir="/etc"):
            source, copy = Path("/etc", name), etc / name
            copy.parent.mkdir(parents=True, exist_ok=True)
            with suppress(OSError):
                if source.is_dir():
                    shutil.copytree(source, copy, symlinks=True, ignore=lambda *_: ["management"])
                else:
                    shutil.copyfile(source, copy)
    users = [os.getuid()] if os.getuid() else [0, _ORDINARY_USER]
    (etc / "passwd").write_text("".join(f"sandbox:x:{uid}:{os.getgid()}::{HOME}:/bin/sh\n" for uid in users))
    (etc / "group").write_text(f"sandbox:x:{os.getgid()}:\n")
    (etc / "hosts").write_text(f"127.0.0.1 {' '.join(['localhost', 'sandbox', *hosts])}\n::1 localhost\n")
    (etc / "nsswitch.conf").write_text("passwd: files\ngroup: files\nhosts: files\n")
    return etc
