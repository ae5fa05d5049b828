"""Cutting a step into its commands, and joining two steps into one."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ..files import join
from ..pipelines.model import Step
from ..shell import scripts
from ..shell.programs import SHELLS
from ..shell.syntax import words_of


def in_turn(first: Step, second: Step) -> Step:
    """One step that fails if either does. A subshell confines the first one's `cd` or `exit`."""
    lines = first.script.splitlines()
    leaks = any("&&" in line or scripts.depends_on_neighbours(line) or line[:3] == "cd " for line in lines)
    script = f"(\n{first.script}\n)" if leaks else first.script
    env = tuple((dict(first.env) | dict(second.env)).items())
    return replace(first, script=f"{script}\n{second.script}", env=env, history=second.history)


def parts_of(step: Step) -> Iterator[Step]:
    """The step's commands one by one, if the step fails exactly when one of them does. Else the whole."""
    if step.shell[0] not in SHELLS or step.obstacle:
        yield step
        return
    script = scripts.without_launchers(re.sub(r" *\\\n\s*", " ", step.script))
    commands = scripts.separate_commands(script, stops_at_failure=step.stops_at_failure)
    if commands is None:
        yield replace(step, script=scripts.without_installs(script))
    folder = step.folder
    for command in commands or ():
        if (words := words_of(command))[0] == "cd" and len(words) == 2:
            folder = join(folder, words[1])
        else:
            yield replace(step, script=command, folder=folder)
