"""Hooks as packages from an index, for where their own repositories cannot be cloned."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from ...files import Files, as_list, as_table, as_text
from .hooks import CONFIG

_TABLE = tomllib.loads((Path(__file__).parent.parent / "data/hook-packages.toml").read_text())
READS: dict[str, list[str]] = _TABLE.pop("reads")
_KNOWN = {name: table for names, table in _TABLE.items() for name in names.split()}
_INDEXES = {"python": "pypi", "node": "npm"}
_NEEDS_NOTHING = ("system", "script", "pygrep", "fail", "unsupported", "unsupported_script")


@dataclass(frozen=True)
class PackagedHook:
    repo: str
    rev: str
    id: str
    definition: dict[str, Any] | None = None
    """What its repository would say of it. None if that is not known."""
    index: str = ""
    packages: tuple[str, ...] = field(default=())


def packaged_hooks(files: Files) -> Iterator[PackagedHook]:
    for entry in map(as_table, as_list(files.data(CONFIG).get("repos"))):
        repo, rev = as_text(entry.get("repo")), as_text(entry.get("rev"))
        for hook in map(as_table, as_list(entry.get("hooks"))):
            name, more = (
                as_text(hook.get("id")),
                tuple(map(as_text, as_list(hook.get("additional_dependencies")))),
            )
            if repo != "local":
                yield _remote(repo, rev, name, more, files)
            elif (language := as_text(hook.get("language"))) in _NEEDS_NOTHING:
                yield PackagedHook(repo, rev, name, {})
            else:
                index = _INDEXES.get(language, "")
                yield PackagedHook(repo, rev, name, {} if index else None, index, more)


def _remote(repo: str, rev: str, name: str, more: tuple[str, ...], files: Files) -> PackagedHook:
    # prek has the commonest hooks built in, with no version.
    is_built_in = repo == "builtin"
    path = "/".join(re.split(r"[/:]", repo.lower().rstrip("/").removesuffix(".git"))[-2:])
    known = _KNOWN.get("pre-commit/pre-commit-hooks" if is_built_in else path, {})
    # A rev that is a commit has its version in a comment.
    frozen = (
        re.search(rf"{re.escape(rev)}\W* +# *(?:frozen: *)?(v?\d\S*)", files.text(CONFIG)) if rev else None
    )
    version = re.fullmatch(r"v?(\d+(?:\.\d+)+[\w.-]*)", frozen[1] if frozen else rev)
    index = next((one for one in _INDEXES.values() if one in known), "")
    if name not in known.get("hooks", ()) or (index and not version and not is_built_in):
        return PackagedHook(repo, rev, name)
    shared = {key: value for key, value in known.items() if key not in ("hooks", index)}
    definition = {"name": name, "entry": name, "language": "system"} | shared | known["hooks"][name]
    if definition["language"] != "system":
        return PackagedHook(repo, rev, name, definition)
    pin = f"{'@' if index == 'npm' else '=='}{version[1]}" if version else ""
    return PackagedHook(repo, rev, name, definition, index, (known[index] + pin, *more))
