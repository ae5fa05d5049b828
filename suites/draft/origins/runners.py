"""A step that calls tox, nox or Hatch, as the commands that those run."""

import re
import shlex
from dataclasses import replace

from ...files import Files, join
from ...pipelines.model import BASH, Step
from ...shell.programs import pattern
from ...shell.scripts import without_launchers
from ...shell.syntax import tokens, words_of
from ..installs import for_our_environment, with_variables
from ..tools import commands_in
from .hatch import hatch_sessions
from .nox import nox_sessions
from .session import Session
from .tox import tox_sessions

_READERS = {"tox": tox_sessions, "nox": nox_sessions, "hatch": hatch_sessions}
_CALL = re.compile(r"((?:\w+=\S* +)*)(?:python[\d.]* -\w*m )?(tox|nox|hatch)(?!\S)(.*)")
# A version of Python that only CI knows, as a template or a variable.
_SOME_PYTHON = re.compile(r"\$\{\{[^}]*py[^}]*\}\}|\$\{\w*py\w*\}|\$\w*py\w*", re.I)


def expand_runner(step: Step, files: Files) -> list[Step] | None:
    """One step for each session. None if the step is not one call of a runner, or cannot be read."""
    sessions = _sessions(step.script, step, files)
    if sessions is None:
        # A make target or a script may do nothing but call the runner.
        commands = [shlex.join(words) for words, folder in commands_in(step, files) if folder == step.folder]
        working = [one for one in commands if not pattern("checks-nothing").match(one)]
        if len(working) == 2 and "\n" not in step.script and working[0] == step.script:
            sessions = _sessions(without_launchers(working[1]), step, files)
    return None if sessions is None else [_as_step(one, step, files) for one in sessions if one.commands]


def with_runners_written_out(step: Step, files: Files) -> Step:
    """For a script that stays whole: each line that calls a runner, replaced by its commands."""
    lines, installs = [], list[str]()
    for line in step.script.splitlines():
        sessions = _sessions(line.strip(), step, files)
        if sessions is None or any(one.obstacle for one in sessions):
            lines.append(line)
            continue
        for session in sessions:
            installs += _as_step(session, step, files).installs or ()
            exports = [f"export {name}={shlex.quote(value)}" for name, value in session.env.items()]
            moves = [f"cd {shlex.quote(session.folder)}"] * (session.folder != ".")
            lines.append(f"({' && '.join([*exports, *moves, *session.commands]) or 'true'})")
        lines += ["true"] * (not sessions)
    if lines == step.script.splitlines():
        return step
    return replace(step, script="\n".join(lines), installs=tuple(dict.fromkeys(installs)))


def _sessions(script: str, step: Step, files: Files) -> list[Session] | None:
    script = _SOME_PYTHON.sub("$PYTHON", with_variables(script, dict(step.env)))
    call = _CALL.fullmatch(script)
    if not call or any(one.is_operator for one in tokens(script)) or "$" in script.replace("$PYTHON", ""):
        return None
    env = dict(step.env) | dict(word.partition("=")[::2] for word in words_of(call[1]))
    return _READERS[call[2]](words_of(call[3]), env, step.folder, files)


def _as_step(session: Session, step: Step, files: Files) -> Step:
    # A team that has uv at all runs these installs with it, which is several times faster.
    prefix = "uv " if re.search(r"\buvx?\b", files.text(step.origin)) else ""
    commands = [prefix + one if one.startswith("pip ") else one for one in session.installs]
    installs = [one for command in commands for one in for_our_environment(command, step.folder, files)]
    env = {name: value for name, value in step.env if not re.match(r"[TN]OX", name)} | session.env
    is_settled = step.obstacle.startswith("it needs") and _SOME_PYTHON.search(step.obstacle)
    return replace(
        step,
        script="\n".join(session.commands),
        title=session.name,
        shell=BASH,
        env=tuple(env.items()),
        folder=join(step.folder, session.folder),
        obstacle=("" if is_settled else step.obstacle) or session.obstacle,
        advisory=step.advisory or (session.advisory and not step.obstacle),
        installs=tuple(installs),
    )
