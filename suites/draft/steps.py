"""Cutting a step into its commands, and joining two steps into one."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import replace

from ..files import join
from ..pipelines.model import Step
from ..shell import scripts
from ..shell.programs import SHELLS, pattern
from ..shell.syntax import words_of


def in_turn(first: Step, second: Step) -> Step:
    """One step that fails if either does. A subshell confines the first one's `cd`, `exit` or variables."""
    shared = tuple(pair for pair in first.env if pair in second.env)

    def with_own_variables(step: Step) -> str:
        own = (
            f"export {name}={shlex.quote(value)}\n" for name, value in step.env if (name, value) not in shared
        )
        return "".join(own) + step.script

    script = with_own_variables(first)
    lines = script.splitlines()
    leaks = any("&&" in line or scripts.depends_on_neighbours(line) or line[:3] == "cd " for line in lines)
    return replace(
        first,
        script=(f"(\n{script}\n)" if leaks else script) + "\n" + with_own_variables(second),
        env=shared,
        checkout=first.checkout if pattern("moves-refs").search(first.script) else second.checkout,
        places=tuple(dict.fromkeys(first.places + second.places)),
        installs=tuple(dict.fromkeys((*(first.installs or ()), *(second.installs or ())))),
    )


def parts_of(step: Step) -> Iterator[Step]:
    """The step's commands one by one, if the step fails exactly when one of them does. Else the whole."""
    if step.shell[0] not in SHELLS:
        yield step
        return
    script = scripts.with_choices_made(re.sub(r" *\\\n\s*", " ", step.script))
    script = pattern("interpreter-choice").sub(r"\1", scripts.without_launchers(script))
    commands = scripts.separate_commands(script, stops_at_failure=step.stops_at_failure)
    if pattern("moves-refs").search(script):
        commands = None
    if commands is None:
        yield replace(step, script=scripts.without_installs(script))
    folder = step.folder
    for command in commands or ():
        if (words := words_of(command))[0] == "cd" and len(words) == 2:
            folder = join(folder, words[1])
        else:
            yield replace(step, script=command, folder=folder)


def as_one(parts: list[Step]) -> Step:
    """Some of the parts of one step, put together again."""
    first, lines, folder = parts[0], [], parts[0].folder
    for part in parts:
        if part.folder != folder:
            folder = part.folder
            lines.append(f"cd {shlex.quote('{{clone}}/' + folder)}")
        lines.append(part.script)
    return replace(first, script=("\n" if first.stops_at_failure else " && ").join(lines))
