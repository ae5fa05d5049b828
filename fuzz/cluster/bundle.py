"""A run's baseline and suite, packed up here and made into a project again on a worker."""

import os
from dataclasses import dataclass, replace
from pathlib import Path

import msgspec

from ...sandbox.pristine import BRANCH, host_git
from ...sandbox.repository import Repository
from ...suites.errors import UserError
from ...suites.model import Suite
from ...witnesses.conditions import Conditions
from ...witnesses.lab import Lab
from ...witnesses.project import Project

CHECKOUT_VARIABLE = "GATE_FUZZING_CHECKOUT"
UNSAFE_VARIABLE = "GATE_FUZZING_UNSAFE_NO_SANDBOX"
_ORIGIN_HEAD = "refs/remotes/origin/HEAD"


@dataclass(frozen=True)
class Bundle:
    """All that a worker learns of the caller, beside git objects. No variable of the caller's is in it."""

    suite: Suite
    """With the baseline pinned, and with the dependency folders that were found, by path."""
    conditions: Conditions
    checkout: str
    lent: tuple[str, ...]
    refs: dict[str, str]
    default_branch: str
    shallow: bytes
    """Where history is cut off, if it is."""


async def pack(lab: Lab, folder: Path) -> tuple[Bundle, Path]:
    """The bundle, and a pack file of what its refs reach. Stashes and unreachable objects stay behind."""
    root, baseline = lab.full.root, lab.baseline
    refs = await _refs(root)
    # A partial clone lacks old files, here as on the worker.
    options = ("-q", "--revs", "--delta-base-offset", "--missing=allow-any")
    name = await host_git(
        root, "pack-objects", *options, folder / "baseline", stdin="\n".join(refs.values()).encode()
    )
    folders = tuple(path for path in lab.lent if path not in baseline)
    cut = root / ".git/shallow"
    bundle = Bundle(
        suite=msgspec.structs.replace(lab.suite, baseline=baseline.commit, dependencies=folders),
        conditions=lab.conditions,
        checkout=str(lab.workspace.checkout),
        lent=tuple(lab.lent),
        refs=refs,
        default_branch=lab.full.default_branch,
        shallow=cut.read_bytes() if cut.exists() else b"",
    )
    return bundle, folder / f"baseline-{name}.pack"


@dataclass(frozen=True)
class _WorkerProject(Project):
    """History comes from the bundle, and only what git does not carry comes from `checkout`."""

    checkout: Path

    @property
    def root(self) -> Path:
        return self.checkout


async def unpack(bundle: Bundle, objects: Path, root: Path) -> Project:
    """Make a repository at `root`, whose pristine clone will have the same refs as the caller's."""
    checkout, git_dir = _find_checkout(bundle), root / ".git"
    object_format = "sha1" if len(bundle.suite.baseline) == 40 else "sha256"
    init = (
        "-c",
        "init.defaultRefFormat=files",
        "init",
        "-q",
        "--template=",
        f"--object-format={object_format}",
    )
    await host_git(root.parent, *init, root)
    await host_git(root, "index-pack", objects.rename(git_dir / "objects/pack/pack-baseline.pack"))
    if bundle.shallow:
        (git_dir / "shallow").write_bytes(bundle.shallow)
    rows = (f"{value} {name}\n" for name, value in bundle.refs.items() if name != _ORIGIN_HEAD)
    (git_dir / "packed-refs").write_bytes(os.fsencode("".join(rows)))
    await host_git(root, "symbolic-ref", _ORIGIN_HEAD, f"refs/remotes/origin/{bundle.default_branch}")
    # Any other local branch is the caller's current one. HEAD must name it here too.
    usual = (f"refs/heads/{BRANCH}", f"refs/heads/{bundle.default_branch}")
    current = next(
        (ref for ref in bundle.refs if ref.startswith("refs/heads/") and ref not in usual), usual[1]
    )
    await host_git(root, "symbolic-ref", "HEAD", current)
    return _WorkerProject(Repository(root), bundle.suite, root / "suite.json", checkout or root)


def conditions_here(bundle: Bundle, jobs: int) -> Conditions:
    """Only the caller and the worker's owner together can switch the worker's sandbox off."""
    unsafe = bundle.conditions.unsafe and os.environ.get(UNSAFE_VARIABLE) == "1"
    return replace(bundle.conditions, jobs=jobs, unsafe=unsafe)


async def require_alike(bundle: Bundle, lab: Lab) -> None:
    """A gate that sees something else may pass what the real one rejects, which would be a false defeat."""
    if differing := sorted(set(bundle.lent) ^ set(lab.lent)):
        raise UserError(
            f"only one of the two machines has {', '.join(differing)} checked out. "
            "Run `git submodule update --init` on both."
        )
    if await _refs(lab.full.root) != bundle.refs:
        raise UserError(
            "its copy of the baseline has other refs than the original. Check its version of git."
        )


def _find_checkout(bundle: Bundle) -> Path | None:
    """The folder on this worker that has the dependency folders and submodules. It is only read."""
    named = os.environ.get(CHECKOUT_VARIABLE)
    checkout = Path(named or bundle.checkout).expanduser().resolve()
    if named and not os.path.isdir(checkout):
        raise UserError(
            f"{CHECKOUT_VARIABLE} names {checkout}, which is not a folder. Correct it or unset it."
        )
    if missing := [path for path in bundle.lent if not os.path.exists(checkout / path)]:
        raise UserError(
            f"it has no {', '.join(missing)} in {checkout}. Install the project's dependencies in a checkout "
            f"on the worker, and name that checkout in {CHECKOUT_VARIABLE} when you start `dask worker`."
        )
    return checkout if os.path.isdir(checkout) else None


async def _refs(root: Path) -> dict[str, str]:
    listing = await host_git(root, "for-each-ref", "--format=%(refname) %(objectname)")
    return {name: value for name, _, value in (row.rpartition(" ") for row in listing.split("\n"))}
