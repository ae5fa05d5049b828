"""`notIgnored`: a committed file must not fall under a .gitignore, which hides it from many linters."""

import os
import posixpath
import re
import tempfile
from collections.abc import Iterator
from pathlib import Path

from ...errors import UserError
from ..rules import Rule
from . import paths
from .change import Change, Finding
from .objects import Store
from .snapshot import Snapshot

_NAME = ".gitignore"
_BRACES = re.compile(rb"(?<!\\)\{([^{}]*)\}")
_MAX_EXPANDED_BYTES = 1 << 20


def check(rule: Rule, change: Change) -> Iterator[Finding]:
    covered = paths.matcher(rule.not_ignored, folders=True, any_case=True)
    excepted = paths.matcher(rule.except_)
    is_relisted = any(posixpath.basename(edit.path) == _NAME for edit in change.edits)
    exposed = change.after if is_relisted else [edit.path for edit in change.edits if edit.action == "add"]
    now = _ignored(change, change.after, [path for path in exposed if covered(path) and not excepted(path)])
    before = _ignored(change, change.before, [path for path in now if path in change.before])
    for path in sorted(now - before):
        yield Finding(rule.name, "notIgnored", path, "is committed, and a .gitignore now covers it")


def _ignored(change: Change, files: Snapshot, names: list[str]) -> set[str]:
    """Git itself reads the lists, in a scratch folder that holds nothing else."""
    lists = [path for path in files if posixpath.basename(path) == _NAME] if names else []
    if not lists:
        return set()
    with tempfile.TemporaryDirectory(prefix="gate-ignore-") as scratch:
        tree = Path(scratch, "tree")
        try:
            for path in lists:
                (tree / path).parent.mkdir(parents=True, exist_ok=True)
                (tree / path).write_bytes(_with_braces_expanded(path, change.read(path, files[path])))
        except OSError as error:
            raise UserError(f"cannot try {path} in a scratch folder: {error.strerror}.") from None
        git = Store(Path(scratch), inherit=False)
        git.output("init", "-q", "--bare", "--template=")
        settings = ("-c", "core.ignoreCase=false", "-c", f"core.excludesFile={os.devnull}")
        # With ./ in front, a name that starts with a colon is no pathspec.
        asked = b"".join(os.fsencode(f"./{name}\0") for name in names)
        query = ("-C", "tree", "--work-tree=.", "check-ignore", "--no-index", "-z", "--stdin")
        done = git.run(*settings, *query, given=asked)
    if done.returncode not in (0, 1):
        raise UserError(f"git cannot tell which files are ignored: {os.fsdecode(done.stderr).strip()}")
    return {name.removeprefix("./") for name in os.fsdecode(done.stdout).split("\0")[:-1]}


def _with_braces_expanded(path: str, data: bytes) -> bytes:
    """Ruff and ripgrep read `{a,b}` as a choice, and git reads it as text. Either reading hides a file."""
    lines, budget = [], _MAX_EXPANDED_BYTES
    for line in data.split(b"\n"):
        lines.append(line)
        pending = [] if line.startswith((b"!", b"#")) else [line]
        while pending:
            if found := _BRACES.search(one := pending.pop()):
                words = found[1].split(b",")
                budget -= len(words) * len(one)
                if budget <= 0:
                    raise UserError(f"the braces in {path} stand for too many patterns. Use fewer.")
                made = [one[: found.start()] + word + one[found.end() :] for word in words]
                lines += (choice for choice in made if not choice.startswith(b"!"))
                pending += made
    return b"\n".join(lines)
