"""The model of a git server's repository. Each tree that needs an origin gets a copy of its own."""

import os
import shutil
from dataclasses import dataclass
from pathlib import Path

from .pristine import Pristine

_TRACKING = b" refs/remotes/origin/"


@dataclass(frozen=True)
class Origin:
    """Both folders are only ever read."""

    folder: Path
    """A bare repository with the baseline's branches and tags. Its file `fetched` lists them as a clone's."""
    objects: Path
    """Where it borrows its objects from."""


def make_origin(full: Pristine, folder: Path) -> Origin:
    git_dir = full.root / ".git"
    for part in ("objects/info", "info", "refs"):
        (folder / part).mkdir(parents=True)
    refs = (git_dir / "packed-refs").read_bytes().splitlines(keepends=True)
    fetched = [line for line in refs if b" refs/heads/" not in line]
    (folder / "fetched").write_bytes(b"".join(fetched))
    (folder / "packed-refs").write_bytes(b"".join(x.replace(_TRACKING, b" refs/heads/") for x in fetched))
    (folder / "HEAD").write_bytes(os.fsencode(f"ref: refs/heads/{full.default_branch}\n"))
    (folder / "objects/info/alternates").write_bytes(bytes(git_dir / "objects") + b"\n")
    is_sha1 = len(full.commit) == 40
    (folder / "config").write_text(
        f"[core]\n\tbare = true\n\trepositoryformatversion = {0 if is_sha1 else 1}\n"
        + ("" if is_sha1 else "[extensions]\n\tobjectformat = sha256\n")
        + "[uploadpack]\n\tallowAnySHA1InWant = true\n\tallowFilter = true\n"
        + "[pack]\n\twindow = 0\n\tthreads = 1\n[receive]\n\tautogc = false\n"
        + "[advice]\n\tgraftFileDeprecated = false\n"
    )
    if (git_dir / "shallow").exists():
        # Git refuses a plain fetch from a shallow origin. With grafts, history seems to begin at the cut.
        shutil.copyfile(git_dir / "shallow", folder / "info/grafts")
    return Origin(folder, git_dir / "objects")
