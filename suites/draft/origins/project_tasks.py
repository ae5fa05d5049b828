"""Calls of the tasks in pyproject.toml, for Poe the Poet, PDM and taskipy, written out as their commands."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

from ...files import Files, as_list, as_table, as_text
from ...pipelines.model import Step
from .session import MOST_COMMANDS, changes_the_shell

_DEEPEST = 8
_WORD = r"""(?:[^\s;&|()<>#'"]|'[^'\n]*'|"[^"\n]*")+"""
_CALL = re.compile(
    rf"(?m)^( *)((?:(?:uv|poetry|pdm) run (?:\S+ )*?)?(?:poe|task)|pdm run) +([\w:.-]+)((?: +{_WORD})*) *$"
)
# After a change of folder the task may be another project's. A line that goes on may not be a whole command.
# After `set +e`, only the last of a task's commands would give its status.
_NOT_PLAIN = re.compile(
    r"(?m)\b(?:cd|pushd) |--(?:directory|project)\b|(?:[|&\\]|\b(?:if|while|until)) *$|\bset .*\+"
)
_READ_KEYS = {"cmd", "shell", "ref", "sequence", "composite", "help"}


class _Unreadable(Exception):
    """The task has settings that only its runner can apply, so the call stays as it is."""


@dataclass(frozen=True)
class _Runner:
    table: str
    settings_for_all: tuple[str, ...]
    """Places that change how every task runs."""
    has_hooks: bool = True
    """Tasks named `pre_NAME` and `post_NAME` run around NAME."""


_PDM_FOR_ALL = ("_", "pre_script", "post_script", "pre_run", "post_run")
_RUNNERS = {
    "poe": _Runner("poe tasks", ("poe env", "poe envfile", "poe default_task_type"), has_hooks=False),
    "run": _Runner("pdm scripts", tuple(f"pdm scripts {name}" for name in _PDM_FOR_ALL)),
    "task": _Runner("taskipy tasks", ("taskipy settings", "taskipy variables")),
}


def with_tasks_written_out(step: Step, files: Files) -> str:
    def setting(place: str) -> Any:
        return files.setting(step.folder, f"pyproject.toml tool {place}")

    def commands(call: re.Match[str]) -> str:
        runner = _RUNNERS[call[2].split()[-1]]
        tasks = as_table(setting(runner.table))
        if call[3] not in tasks or any(map(setting, runner.settings_for_all)):
            return call[0]
        # `set -e` overlooks a failure on the left of `&&`.
        between = f"\n{call[1]}" if step.stops_at_failure else " && "
        try:
            found = list(
                islice(_Tasks(runner, tasks).commands(call[3], call[4].strip(), ()), MOST_COMMANDS + 1)
            )
        except _Unreadable:
            return call[0]
        return call[0] if len(found) > MOST_COMMANDS else call[1] + between.join(found)

    return step.script if _NOT_PLAIN.search(step.script) else _CALL.sub(commands, step.script)


@dataclass(frozen=True)
class _Tasks:
    runner: _Runner
    table: dict[str, Any]

    def commands(self, name: str, arguments: str, callers: tuple[str, ...]) -> Iterator[str]:
        if name not in self.table or name in callers or len(callers) > _DEEPEST:
            raise _Unreadable
        for one in (f"pre_{name}", name, f"post_{name}") if self.runner.has_hooks else (name,):
            if one in self.table:
                yield from self._of(self.table[one], arguments * (one == name), (*callers, name))

    def _of(self, task: Any, arguments: str, callers: tuple[str, ...]) -> Iterator[str]:
        task = task if isinstance(task, dict) else {"sequence" if isinstance(task, list) else "cmd": task}
        parts = as_list(task.get("sequence", task.get("composite", task.get("ref"))))
        # Poe gives a sequence's arguments to none of its parts, and PDM to all or to some.
        if not task.keys() <= _READ_KEYS or (parts and arguments):
            raise _Unreadable
        for part in parts:
            name, _, own = as_text(part).partition(" ")
            if isinstance(part, str) and (name in self.table or "composite" not in task):
                yield from self.commands(name, own, callers)
            else:
                yield from self._of(part, "", callers)
        if not parts:
            yield from _commands(task.get("cmd", task.get("shell")), arguments)


def _commands(written: Any, arguments: str) -> list[str]:
    text = shlex.join(map(str, written)) if isinstance(written, list) else as_text(written).strip()
    text, uses = re.subn(r"\{args(?::([^{}]*))?\}", lambda found: arguments or found[1] or "", text)
    commands = [one.strip() for one in text.split("&&")]
    # Anything but a chain of plain commands could mean something else inside the step's script.
    for command in commands:
        is_plain = re.fullmatch(rf"{_WORD}(?: +{_WORD})*", command) and not re.search(r"[${]", command)
        if not is_plain or changes_the_shell(command) or _CALL.match(command):
            raise _Unreadable
    return commands if uses else [*commands[:-1], f"{commands[-1]} {arguments}".strip()]
