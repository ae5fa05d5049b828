"""Asking a gate's linter, formatter or type checker about files that the gate does not give it.

Its answer tells a file that the gate forgets from one that the project's settings excuse.
"""

import posixpath
import re
from collections.abc import Awaitable, Callable, Iterable, Iterator
from functools import partial
from typing import NamedTuple

from ...sandbox.repository import Blob
from ...suites.draft.tools import Check
from ...suites.files import Files as Tracked
from ...suites.languages.filetypes import appended, suffix
from ...suites.model import Gate
from ...suites.reach.checks import operands
from ...suites.shell.programs import pattern
from ..change import Files
from ..lab import Lab
from .complaints import Command, Said, complained_of, remarks, said_of

_NOT_CODE = ") = ( ]\n"
_PROJECT_TOOLS = ("sh", "-c", 'PATH="$PWD/node_modules/.bin:$PATH" exec "$@"', "sh")
_MOST_RULE_LISTS = 20
_NO_OPERAND = (".", "<source>")


class Answer(NamedTuple):
    """The files that are in neither set are undecided."""

    wrong: set[str]
    allowed: set[str]
    command: tuple[str, ...]


Question = Callable[[Files], Awaitable[Answer]]


def questions(lab: Lab, gate: Gate, check: Check, tracked: Tracked) -> list[Question]:
    """Ways to ask whether planted files are wrong under the project's settings, best first."""
    pointed = [partial(_pointed_at, lab, gate, check, words) for words in _commands(check, tracked)]
    return [*pointed, partial(_unread, lab, gate, check)]


def _commands(check: Check, tracked: Tracked) -> Iterator[list[str]]:
    """The tool's command without its files: as the gate has it, and then in its usual form."""
    tool = check.tool
    if not tool.reach.takes_files:
        return
    if not (check.is_hook or check.rewrites or check.only_warns):
        program = list(check.words[: len(check.words) - len(check.arguments)])
        program = program[-1:] if program[0] in ("xargs", "find") else program
        dropped = operands(check, tracked)
        words = [*program, *(word for word in check.arguments if word not in dropped)]
        yield words + [flag for flag in tool.reach.with_files if flag not in words]
    if tool.draft.run:
        yield [word for word in tool.draft.run.split() if word not in _NO_OPERAND] + [*tool.reach.with_files]


async def _pointed_at(lab: Lab, gate: Gate, check: Check, words: list[str], files: Files) -> Answer:
    def command(paths: Iterable[str], *flags: str) -> Command:
        given = (posixpath.join(".", posixpath.relpath(f"/{path}", f"/{check.folder}")) for path in paths)
        argv = (*(["env"] if re.match(r"\w+=", words[0]) else []), *words, *flags, *given)
        return Command(with_project_tools(argv), check.folder)

    commands, reach = [command(files)], check.tool.reach
    after = await said_of(lab, gate, commands, files)
    said = remarks(after.output, files, check.folder)
    wrong, allowed = set(said if after.failed else ()), set(files if after.failed is False else ())
    # A formatter has the same to say of a file however untidy it is.
    if wrong and check.tool.kind != "format":
        before = await said_of(lab, gate, commands, {})
        wrong = complained_of(before.output, after.output, files, check.folder)
        # A type checker may stop at an error that keeps it from reading on.
        allowed = set(said) - wrong if check.tool.kind == "lint" else set()
    # Settings that give a file no rule at all have forgotten it.
    forgotten = {path for path in allowed if re.search(reach.no_rules, "\n".join(said.get(path, ())))}
    alike: dict[tuple[str, str], list[str]] = {}
    for path in sorted(allowed - set(said)) if reach.show_rules else ():
        alike.setdefault((posixpath.dirname(path), suffix(path)), []).append(path)
    for paths in list(alike.values())[:_MOST_RULE_LISTS]:
        if re.search(
            reach.no_rules, (await said_of(lab, gate, [command(paths[:1], reach.show_rules)], {})).output
        ):
            forgotten.update(paths)
    return Answer(
        wrong | forgotten, allowed - forgotten, commands[0].argv[len(_PROJECT_TOOLS) :] if wrong else ()
    )


async def _unread(lab: Lab, gate: Gate, check: Check, files: Files) -> Answer:
    """No setting silences a syntax error. So a tool that passes one does not read the file at all."""
    command = Command(with_project_tools(check.bare), check.folder)
    command = command if check.bare else Command(gate.run, gate.folder)
    argv = check.bare or gate.run
    said = await said_of(lab, gate, [command], files)
    if said.failed is not False:
        named = set(remarks(said.output, files, command.folder)) if said.failed else set()
        return Answer(named | rejected_by_rewriting(check, said), set(), argv)
    broken = {path: Blob(one.mode, appended(one.data, _NOT_CODE)) for path, one in files.items() if one}
    said = await said_of(lab, gate, [command], broken)
    if said.failed is False:
        return Answer(set(files), set(), ())
    return Answer(set(), set(remarks(said.output, files, command.folder)) if said.failed else set(), argv)


def rejected_by_rewriting(check: Check, said: Said) -> set[str]:
    """Only where every rewrite is itself a failure: in a hook, or with a flag that says so."""
    is_failure = check.is_hook or check.has(pattern("fails-if-it-rewrites").pattern)
    return set(said.rewritten) if said.failed and is_failure else set()


def with_project_tools(argv: tuple[str, ...]) -> tuple[str, ...]:
    """A command from a package script finds the programs that the package installs."""
    return (*_PROJECT_TOOLS, *argv)
