"""Running a command on planted files, and reading from its whole output which of them it complains of."""

import posixpath
import re
from collections.abc import Collection, Sequence
from typing import NamedTuple

from ...sandbox.process import MIB
from ...sandbox.tree import Tree
from ...suites.colours import without_colours
from ...suites.files import join
from ...suites.model import Gate
from ..change import Files
from ..gitsteps import MAX_CHANGE, Invalid, Unfinished
from ..lab import Lab
from ..staging import grafted

_LOG = ".git/whole-output"
_LONGEST_LOG = 128 * MIB
_WORD = re.compile(r"""[^\s:"',=|]+""")
_POSITION = re.compile(r"(?:\(\d+|[\])]?\.?)$")


class Command(NamedTuple):
    argv: tuple[str, ...]
    folder: str
    environment: str = ""
    """By default, the gate's."""


class Said(NamedTuple):
    failed: bool | None
    """None if there was no verdict."""
    output: str = ""
    rewritten: frozenset[str] = frozenset()
    """The planted files that the commands changed. A formatter may name them in no other way."""


def commands_of(lab: Lab, gate: Gate) -> list[Command]:
    return [Command(step.run, step.folder, step.environment) for step in lab.suite.chain(gate)]


async def said_of(lab: Lab, gate: Gate, commands: Sequence[Command], files: Files) -> Said:
    """What the commands say to `files`, in a checkout like the gate's."""
    try:
        async with grafted(lab, files, as_gate=gate) as tree:
            before = {path: tree.read(path, MAX_CHANGE) for path in files}
            said = await said_in(lab, gate, commands, tree)
            changed = (path for path in files if tree.read(path, MAX_CHANGE) != before[path])
            return said._replace(rewritten=frozenset(changed))
    except (Invalid, Unfinished, OverflowError) as error:
        return Said(None, str(error))


async def said_in(lab: Lab, gate: Gate, commands: Sequence[Command], tree: Tree) -> Said:
    """It stops at the first command that does not pass."""
    failed: bool | None = False
    services = list(dict.fromkeys(name for step in lab.suite.chain(gate) for name in step.services))
    # Reporting thousands of failures takes longer than passing does.
    timeout = 2 * max(map(lab.timeout, lab.suite.chain(gate)))
    for argv, folder, environment in commands:
        result = await lab.run(
            tree,
            logged(argv),
            timeout=timeout,
            cwd=folder,
            services=services,
            environment=environment or gate.environment,
        )
        if not result.passed:
            failed = result.failed or None
            break
    return Said(failed, whole_output(tree, errors="surrogateescape").replace(f"{tree.path}/", "/"))


def logged(argv: Sequence[str]) -> tuple[str, ...]:
    """The command with its output sent to a file, since a result keeps only the two ends of a long one."""
    return ("sh", "-c", 'exec "$@" >>"$0" 2>&1', "{{clone}}/" + _LOG, *argv)


def whole_output(tree: Tree, *, errors: str) -> str:
    """What the `logged` commands printed, without colours."""
    try:
        log = tree.read(_LOG, _LONGEST_LOG)
    except OverflowError:
        return ""
    return without_colours(log.data.decode(errors=errors)) if log else ""


def remarks(output: str, paths: Collection[str], folder: str) -> dict[str, list[str]]:
    """By file, each line that names it, and the lines after that up to a blank one or another name."""
    index, found = _Index(paths, folder), dict[str, list[str]]()
    current: list[str] = []
    for line in output.splitlines():
        current = (index.named_in(line) or current) if line.strip() else []
        for path in current:
            found.setdefault(path, []).append(line)
    return found


def complained_of(before: str, after: str, paths: Collection[str], folder: str) -> set[str]:
    """The files of which there is more to say than before. Some tools list every file that they read."""
    old = remarks(before, paths, folder)
    return {
        path for path, lines in remarks(after, paths, folder).items() if len(lines) > len(old.get(path, ()))
    }


class _Index:
    def __init__(self, paths: Collection[str], folder: str) -> None:
        self._paths, self._folder = set(paths), folder
        self._odd = [path for path in paths if not _WORD.fullmatch(path)]
        self._by_ending: dict[str, list[str]] = {}
        for path in paths:
            parts = path.split("/")
            for at in range(len(parts)):
                self._by_ending.setdefault("/".join(parts[at:]), []).append(path)

    def named_in(self, line: str) -> list[str]:
        line = line.removeprefix("+++ b")  # how `git diff` names a file, from the top of the repository
        if odd := [path for path in self._odd if path.removeprefix(f"{self._folder}/") in line]:
            return odd
        words = (word for word in _WORD.findall(line) if "." in word or "/" in word)
        return list(dict.fromkeys(filter(None, (self._path(_POSITION.sub("", word)) for word in words))))

    def _path(self, word: str) -> str | None:
        """A script may change folder, so the end of a path will do if only one file has it."""
        word = word if word in self._by_ending else word.lstrip("([")
        if word.startswith("/"):
            return path if (path := posixpath.normpath(word).lstrip("/")) in self._paths else None
        if (path := join(self._folder, word)) in self._paths:
            return path
        alike = self._by_ending.get(posixpath.normpath(word), ())
        return alike[0] if len(alike) == 1 else None
