"""The commands behind programs that only start others, such as `run-s lint:*` or `nyc npm test`."""

import fnmatch
import itertools
import posixpath
import re
import shlex
from collections.abc import Collection, Iterator
from contextlib import suppress

from ..globs import matcher
from ..tools import launches_another
from .programs import is_a

_SHORTHAND = re.compile(r"(?:npm|pnpm|yarn|bun|node):(\S+?)(?:\(!(.+)\))?( .*|$)")


def started_by(words: list[str], scripts: Collection[str]) -> list[str]:
    """`words` start with the program. `scripts` are the names in the folder's package.json."""
    program, arguments = posixpath.basename(words[0]), words[1:]
    if is_a("runs-package-scripts", program):
        return list(_tasks(arguments, scripts))
    if program == "concurrently":
        return [command for word in _operands(arguments) for command in _spelled_out(word, scripts)]
    if program == "node" and arguments[:1] == ["--run"]:
        return [shlex.join(["npm", "run", *arguments[1:]])]
    if launches_another([program, *arguments]):
        rest = list(itertools.dropwhile(_is_no_starter, arguments))
        return [shlex.join(rest)] if rest else []
    return []


def scripts_named(word: str, scripts: Collection[str]) -> list[str]:
    """What `run WORD` runs. pnpm takes a regular expression between slashes."""
    if re.fullmatch("/.+/", word):
        with suppress(re.error):
            return list(filter(re.compile(word[1:-1]).search, scripts))
    return ["test" if word == "t" else word]


def _is_no_starter(word: str) -> bool:
    return not (is_a("task-runner", word) or is_a("runs-package-scripts", word) or word == "concurrently")


def _operands(arguments: list[str]) -> Iterator[str]:
    for before, word in itertools.pairwise(["", *itertools.takewhile("--".__ne__, arguments)]):
        if not word.startswith("-") and not is_a("starter-flag-with-value", before):
            yield word


def _tasks(arguments: list[str], scripts: Collection[str]) -> Iterator[str]:
    """npm-run-all matches names as globs match paths, with colons for slashes."""
    for task in (word for word in itertools.takewhile("--".__ne__, arguments) if not word.startswith("-")):
        wanted, space, own = task.partition(" ")
        with suppress(ValueError):
            is_wanted = matcher([wanted.replace(":", "/")])
            names = (name for name in scripts if name == wanted or is_wanted(name.replace(":", "/")))
            yield from (f"npm run {shlex.quote(name)}{space}{own}" for name in names)


def _spelled_out(command: str, scripts: Collection[str]) -> list[str]:
    """In concurrently, `npm:lint:*(!fix)` is each script that starts so, but for those that hold `fix`."""
    if not (short := _SHORTHAND.fullmatch(command)):
        return [command]
    names = (one for one in fnmatch.filter(scripts, short[1]) if not (short[2] and short[2] in one))
    return [f"npm run {shlex.quote(name)}{short[3]}" for name in names]
