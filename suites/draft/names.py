"""Naming a gate after what it runs."""

import posixpath
import re
from collections.abc import Sequence

from ..pipelines.model import Step
from ..shell.programs import is_a, pattern, program_words
from ..shell.scripts import on_single_lines
from ..shell.syntax import simple_commands
from .obstacles import why_no_check
from .tools import Check


def name_of(step: Step, checks: Sequence[Check], *, is_hand_written: bool = False) -> str:
    every = [words for one in simple_commands(on_single_lines(step.script)) if (words := program_words(one))]
    commands = [words for words in every if not why_no_check(" ".join(words[:3]))] or every or [["gate"]]
    tools = [check.tool.name for check in checks if check.is_sure and not check.is_hook]
    programs = [name for name in map(_program, commands) if not is_a("says-little", name)]
    if is_a("task-runner", commands[0][0]):
        name = " ".join([w for w in commands[0] if w not in ("run", "run-script") and w[:1] != "-"][:2])
    elif not tools and pattern("builds-package").match(" ".join(commands[0])):
        name = "build"
    elif tools or (programs and (len(commands) == 1 or not is_hand_written)):
        name = (tools or programs)[0]
    else:
        name = step.title or " ".join(commands[0][:2])
    name = name if step.folder == "." else f"{step.folder.rpartition('/')[2]} {name}"
    return "-".join(re.findall(r"[a-z0-9]+", name.lower())[:6])[:48] or "gate"


def _program(words: list[str]) -> str:
    """The program, module or script that a command runs."""
    operands = [word for word in words[1:] if not word.startswith("-")]
    is_inline = any(re.fullmatch(r"-\w*[ce]", word) for word in words[1:2])
    word = operands[0] if is_a("interpreter", words[0]) and operands and not is_inline else words[0]
    return re.sub(r"\.(?:sh|py|[cm]?[jt]s)$", "", posixpath.basename(word))
