"""The example repositories that ship with the tool."""

import os
import subprocess
import tomllib
from collections.abc import Mapping
from pathlib import Path

from .errors import UserError

_SETTINGS = {
    "GIT_CONFIG_GLOBAL": "/dev/null",
    "GIT_CONFIG_NOSYSTEM": "1",
    "XDG_CONFIG_HOME": "/dev/null",
    **{f"GIT_{role}_NAME": "Example" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_EMAIL": "example@example.invalid" for role in ("AUTHOR", "COMMITTER")},
    **{f"GIT_{role}_DATE": "2026-01-01T12:00:00Z" for role in ("AUTHOR", "COMMITTER")},
}


def example_files(name: str) -> dict[str, str]:
    files: dict[str, str] = tomllib.loads((Path(__file__).parent / f"data/{name}.toml").read_text())["files"]
    return files


def make_repository(root: Path, files: Mapping[str, str]) -> None:
    """A git repository at `root`, on branch `main`, with one commit of `files`."""
    for name, text in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_text(text)
    _git(root, "init", "-q", "--template=", "-b", "main")
    commit_all(root, "Start the example")


def commit_all(root: Path, message: str) -> None:
    _git(root, "add", "-A")
    _git(root, "commit", "-q", "-m", message)


def _git(root: Path, *args: str) -> None:
    env = {"PATH": os.environ.get("PATH", os.defpath), **_SETTINGS}
    try:
        done = subprocess.run(["git", *args], cwd=root, env=env, capture_output=True, start_new_session=True)
    except FileNotFoundError:
        raise UserError("git is not on PATH. Install it: `sudo apt-get install -y git`.") from None
    if done.returncode:
        raise UserError(f"git could not make the example repository: {done.stderr.decode(errors='replace')}")
