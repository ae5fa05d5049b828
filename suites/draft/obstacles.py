"""Why a step cannot be a gate."""

import re
from collections.abc import Sequence

from ..files import Files
from ..languages import language_of
from ..pipelines import SYSTEMS
from ..pipelines.model import Step
from ..shell.programs import installs, is_a, pattern, program_words
from ..shell.scripts import on_single_lines
from ..shell.sources import source_of
from ..shell.syntax import simple_commands
from .tools import Check, commands_in
from .twins import rewrites_and_passes

SETS_UP = "it installs or sets up"
ONLY_PRINTS = "it checks nothing"
SHIPS = "it packages, publishes or needs the network"
READS_COVERAGE = "it reads coverage data that another job wrote"
NEVER_FAILS = "it ends in `|| true`, so it cannot fail"
_PREPARES = re.compile(r"(?:set ?up|install|prepare|configure|download|rename|switch) ", re.I)


def obstacle_of(step: Step, checks: Sequence[Check], text: str, files: Files) -> str:
    """`text` is the step's script, with the scripts behind it. "" if nothing stands in the way."""
    commands = [" ".join(program_words(words)) for words, _ in commands_in(step, files)]
    if reason := why_no_check(step.script) or _why_none_behind(step, files) or step.obstacle:
        return reason
    for system in SYSTEMS:
        if unknown := system.expression.search(step.script + step.folder):
            return f"it needs {unknown[0]}, which only {system.name} knows"
    if step.folder not in files.folders:
        return f"it runs in {step.folder}, which git does not track"
    if not checks and _PREPARES.match(step.title) and not re.search(r"\bgit\b|grep|exit 1", text):
        return SETS_UP
    if not checks and any(map(pattern("ships").match, commands)):
        return SHIPS
    if runner := pattern("builds-environments").match(step.script):
        return f"{runner[1]} needs a network to install its environments, and their commands cannot be read"
    if any(check.watches for check in checks) or any(map(pattern("watches").match, commands)):
        return "it watches for changes and never ends"
    rewrites = any(
        check.rewrites and not check.has(pattern("fails-if-it-rewrites").pattern) for check in checks
    )
    is_compared = re.search(r"git (?:\S+ )?(?:diff|status)", text)
    if rewrites and not (is_compared or rewrites_and_passes(step, checks, files)):
        return "it rewrites files instead of checking them"
    if checks and all(check.tool.kind == "report" for check in checks):
        return READS_COVERAGE
    if not checks and any(one.setup.search(step.script) for one in SYSTEMS) and "exit 1" not in text:
        return ONLY_PRINTS
    if (
        not checks
        and re.fullmatch(r"[^\n;]*\|\| *true", step.script)
        and not re.search(r"\bgit\b|grep", text)
    ):
        return NEVER_FAILS
    return ""


def why_no_check(script: str) -> str:
    """Why a script is not even an attempt at a check, or ""."""
    commands = [words for one in simple_commands(on_single_lines(script)) if (words := program_words(one))]
    working = [w for w in commands if not pattern("checks-nothing").match(" ".join(w))]
    arranging = [w for w in working if is_a("arranges-files", w[0]) or installs(" ".join(w))]
    if not working:
        return ONLY_PRINTS
    if all(words in arranging or pattern("prepares").match(" ".join(words)) for words in working):
        return SETS_UP
    if arranging and all(words in arranging or words[0] in ("[", "[[", "test") for words in working):
        return SETS_UP
    return ""


def _why_none_behind(step: Step, files: Files) -> str:
    """The same, for a step that only calls a shell script, a make target or a package script."""
    scripts = source_of(step.argv, step.folder, files).scripts
    if not scripts or len(list(simple_commands(step.script))) != 1:
        return ""
    if any(language_of(path) or path.endswith((".yml", ".yaml", ".ini")) for path in scripts):
        return ""
    text = "\n".join(scripts.values())
    reason = why_no_check(text) if text.strip() else ""
    # A script that only moves files may be a build, which a gate then needs.
    return reason if reason != SETS_UP or re.search(r"\b(?:install|sync|ci)\b", text) else ""
