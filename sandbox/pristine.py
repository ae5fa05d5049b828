"""The run's one untouched clone, with the refs that a CI checkout has, and plain copies of it."""

import os
import shutil
import signal
import subprocess
import time
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import trio

from .errors import SandboxError
from .repository import HARDENED, IDENTITY, USUAL_BRANCHES, Repository

BRANCH = "candidate"
_NO_USER_CONFIG = {
    "GIT_CONFIG_GLOBAL": "/dev/null",
    "GIT_CONFIG_NOSYSTEM": "1",
    "XDG_CONFIG_HOME": "/dev/null",
}
_MIRROR = ("-c", "init.defaultRefFormat=files", "clone", "-q", "--mirror", "--template=")


@dataclass(frozen=True)
class Pristine:
    """A checkout of `commit` on the branch `BRANCH`. No candidate ever touches it."""

    root: Path
    commit: str
    tree: str
    default_branch: str
    date: int
    has_parent: bool
    settled_at: float

    async def settle(self) -> None:
        """Wait for the next second. Until then, git could miss an edit that keeps a file's size."""
        await trio.sleep(min(1.1, max(0, self.settled_at - time.time())))


async def host_git(
    cwd: Path, *args: str | Path, stdin: bytes = b"", env: Mapping[str, str] = _NO_USER_CONFIG
) -> str:
    """Run git outside the sandbox. Never aim it at a tree that a candidate has touched."""

    async def kill_group(process: trio.Process) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(process.pid, signal.SIGKILL)

    done = await trio.run_process(
        ["git", *HARDENED, *args],
        cwd=cwd,
        env={**os.environ, "LC_ALL": "C", "GIT_LFS_SKIP_SMUDGE": "1", **env},
        stdin=stdin or subprocess.DEVNULL,
        capture_stdout=True,
        capture_stderr=True,
        check=False,
        deliver_cancel=kill_group,
        start_new_session=True,
    )
    if done.returncode and not (args[0] == "check-ignore" and done.returncode == 1):
        said = done.stderr.decode(errors="replace").strip()[-600:]
        raise SandboxError(f"git could not prepare a clone: {said}\nCheck the free space in TMPDIR.")
    return os.fsdecode(done.stdout).removesuffix("\n")


async def make_pristine(
    repository: Repository,
    root: Path,
    *,
    commit: str | None,
    lent: Sequence[str],
    leave_out: Collection[str] = (),
) -> Pristine:
    """Clone `repository` at `commit`, or at a snapshot of its working tree less `leave_out`."""
    git_dir = root / ".git"
    local = ("--local", "--no-hardlinks", "--dissociate")
    await host_git(root.parent, *_MIRROR, *local, repository.root, git_dir, env={})
    if commit is None:
        commit = repository.snapshot(git_dir / "objects", root.parent, leave_out=leave_out)
    default = repository.default_branch()
    await host_git(git_dir, "config", "--remove-section", "remote.origin")
    await _set_refs(git_dir, commit, default, repository.current_branch())
    return await _check_out(root, commit, default, lent)


async def make_shallow(full: Pristine, root: Path, *, lent: Sequence[str]) -> Pristine:
    """The baseline's files at depth 1, with no other ref. The baseline's own commit is absent."""
    stand_in = await host_git(
        full.root, "commit-tree", "-m", "change", full.tree, env=_NO_USER_CONFIG | IDENTITY
    )
    object_format = "sha1" if len(stand_in) == 40 else "sha256"
    git_dir = root / ".git"
    init = ("-c", "init.defaultRefFormat=files", "init", "-q", "--bare", "--template=")
    await host_git(root.parent, *init, f"--object-format={object_format}", git_dir)
    await host_git(
        full.root, "pack-objects", "-q", "--revs", git_dir / "objects/pack/pack", stdin=stand_in.encode()
    )
    await host_git(git_dir, "update-ref", f"refs/heads/{BRANCH}", stand_in)
    (git_dir / "shallow").write_text(stand_in + "\n")
    return await _check_out(root, stand_in, full.default_branch, lent)


async def copy_pristine(pristine: Pristine, root: Path) -> None:
    """A plain clone that shares nothing with `pristine`."""
    source, git_dir = pristine.root / ".git", root / ".git"
    await host_git(root.parent, *_MIRROR, "--local", "--no-hardlinks", source, git_dir)
    (git_dir / "hooks").mkdir(exist_ok=True)
    for name in ("config", "info/exclude", "refs/remotes/origin/HEAD", "shallow"):
        if (source / name).exists():
            (git_dir / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(source / name, git_dir / name)
    await host_git(root, "read-tree", "--reset", "-u", "HEAD")


async def _set_refs(git_dir: Path, commit: str, default: str, current: str) -> None:
    """Keep tags, show other branches as origin's, and put the default branch at the baseline."""
    listing = await host_git(git_dir, "for-each-ref", "--format=%(refname) %(objectname)")
    had = dict(line.split(" ") for line in listing.split("\n") if line)
    remote = "refs/remotes/origin/"
    refs = {name: value for name, value in had.items() if name.startswith(("refs/tags/", remote))}
    for name, value in had.items():
        if name.startswith("refs/heads/"):
            refs.setdefault(remote + name.removeprefix("refs/heads/"), value)
    pinned = {BRANCH, default} | ({current} if current in USUAL_BRANCHES else set())
    reserved = tuple(f"{remote}{name}/" for name in (*pinned, "HEAD"))
    refs = {name: value for name, value in refs.items() if not f"{name}/".startswith(reserved)}
    refs |= {f"{prefix}{name}": commit for name in pinned for prefix in ("refs/heads/", remote)}
    shutil.rmtree(git_dir / "refs")
    (git_dir / remote).mkdir(parents=True)
    (git_dir / "packed-refs").write_bytes(os.fsencode("".join(f"{refs[n]} {n}\n" for n in sorted(refs))))
    (git_dir / remote / "HEAD").write_bytes(os.fsencode(f"ref: {remote}{default}\n"))


async def _check_out(root: Path, commit: str, default: str, lent: Sequence[str]) -> Pristine:
    git_dir = root / ".git"
    await host_git(git_dir, "config", "core.bare", "false")
    with (git_dir / "config").open("a") as config:
        # `git fetch origin` succeeds and changes nothing, as it would on a quiet server.
        config.write('[remote "origin"]\n\turl = .\n[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n')
    (git_dir / "HEAD").write_text(f"ref: refs/heads/{BRANCH}\n")
    for folder in ("info", "hooks"):
        (git_dir / folder).mkdir(exist_ok=True)
    escaped = ("".join(f"\\{c}" if c in "*?[\\ " else c for c in path) for path in lent)
    (git_dir / "info/exclude").write_bytes(os.fsencode("".join(f"/{path}\n" for path in escaped)))
    await host_git(root, "read-tree", "--reset", "-u", "HEAD")
    settled_at = 0.0
    if (git_dir / "index").stat().st_size > 64 * 1024:
        # Git hashes again every file written in the same second as the index, in every candidate.
        settled_at = int(time.time()) + 1.02
        os.utime(git_dir / "index", (settled_at, settled_at))
    tree, date, *parents = (await host_git(root, "show", "-s", "--format=%T %ct %P", commit)).split()
    return Pristine(root, commit, tree, default, int(date), bool(parents), settled_at)
