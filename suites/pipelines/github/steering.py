"""Steps that check nothing themselves, but fail on other results or say which files changed."""

import json
import re
from typing import Any

from ...files import Files, as_text, as_words, join
from ...shell.programs import pattern
from ...shell.sources import source_of
from ..located import Table, table
from ..merging import Ran, Script, Situation
from ..model import Step
from .contexts import with_env, with_status
from .expressions import EXPRESSION, Context, filled, holds, resolved
from .required import can_fail, commands_of, only_prints_or_exits
from .steps import shell_named, variables_for
from .values import is_known
from .workflows import action_of, has_role, reads_results, script_reads_results, texts_in

_TELLS_PEOPLE = re.compile(r"slack|notif|discord|teams|telegram|comment|mail|upload|cache", re.I)
_STOPS_THE_RUN = re.compile(r"fail|cancel|exit|assert", re.I)
_SCRIPT_FILE = re.compile(r"\S\.(?:sh|py|[cm]?js)\b")
_ABOUT_THE_RUN = re.compile(r"\$\{\{\s*github\.(?:run_\w+|server_url|repository|workflow|job)\s*\}\}")
_READS_CHANGE = re.compile(r"\bgit +(?:-\S+ +)*(?:diff|log|show)")
_EXITS = re.compile(r"(?:\s*(?:echo [^\n;&|]*|#.*)[\n;])*\s*(?:exit +[1-9]\d*|false)\s*")


def may_pass_on_a_failure(step: Table, job: Table) -> bool:
    """Whether it may turn an earlier job's or step's failure into one of its own."""
    is_conditional = reads_results(step.get("if"))
    if "uses" in step:
        if has_role(step, "script"):
            return can_fail(step) and (reads_results(step) or "if" in step)
        stops = (is_conditional or "if" in job) and _STOPS_THE_RUN.search(action_of(step).partition("/")[2])
        return bool(stops or reads_results(step.get("with"))) and not _TELLS_PEOPLE.search(action_of(step))
    if can_fail(step):
        return script_reads_results(step, job) or is_conditional or only_prints_or_exits(step)
    commands = commands_of(step)
    if any(map(pattern("ships").match, commands)):
        return False
    if only_prints_or_exits(step) and "GITHUB_OUTPUT" not in step["run"]:
        return False
    return script_reads_results(step, job) or (is_conditional and any(map(_SCRIPT_FILE.search, commands)))


def ending_of(step: Table, job: Table, context: Context, situation: Situation) -> Ran:
    """How a step ends that `may_pass_on_a_failure`."""
    if has_role(step, "all-green"):
        return Ran(_all_green(table(step.get("with")), context))
    if has_role(step, "script"):
        code = as_text(table(step.get("with")).get("script"))
        return Ran(None if re.search(r"\b(?:if|for|switch|try)\b|\?|&&|\|\|", code) else False)
    if _EXITS.fullmatch(as_text(step.get("run"))):
        return Ran(False)
    if (script := _script(step, job, context, reads_change=False)) is None:
        return Ran(None)
    if (ran := situation.run(script)).passed is not False:
        return ran
    # A script that also fails when everything passed lacks something here, and its failure says nothing.
    green = _with_everything_passed(context, job, step)
    control = _script(step, job, green, reads_change=False)
    if control and holds(as_text(step.get("if")), green) and not situation.run(control).passed:
        return Ran(None)
    return ran


def lists_changes(step: Table, files: Files) -> bool:
    """Whether it is a hand-written path filter."""
    if "id" not in step or "run" not in step:
        return False
    text = source_of(("sh", "-c", as_text(step["run"])), ".", files).text
    return "GITHUB_OUTPUT" in text and bool(_READS_CHANGE.search(text))


def run_on_change(step: Table, job: Table, context: Context, situation: Situation) -> Ran:
    """It runs with full history, so a job that fetches less has no known result."""
    written = "\n".join(texts_in(job))
    has_history = "fetch-depth" in str(job) or re.search(r"git +fetch", written)
    script = _script(step, job, context, reads_change=True) if has_history else None
    return situation.run(script) if script else Ran(None)


def _script(step: Table, job: Table, context: Context, *, reads_change: bool) -> Script | None:
    if not re.search(r"\boutputs\b", "\n".join(texts_in([step.get("run"), step.get("env"), job.get("env")]))):
        # `toJSON(needs)` would be unknown for the sake of outputs that the script does not read.
        needs = {name: {**one, "outputs": {}} for name, one in context["needs"].items()}
        context = with_env(with_env({**context, "needs": needs}, job), step)
    text = filled(_ABOUT_THE_RUN.sub("1", as_text(step.get("run"))), context)
    shell = shell_named(as_text(step.get("shell", table(table(job.get("defaults")).get("run")).get("shell"))))
    env, unknown = variables_for(text + " GITHUB_BASE_REF", context)
    if not (text and shell) or unknown or EXPRESSION.search(text):
        return None
    if any(map(pattern("ships").match, commands_of(step))):
        return None
    made = Step(text, step.file, shell=shell, folder=join(".", as_text(step.get("working-directory"))))
    env.pop("GITHUB_OUTPUT", None)
    return Script((*shell, made.script), made.folder, tuple(env.items()), reads_change)


def _with_everything_passed(context: Context, job: Table, step: Table) -> Context:
    needs = {name: {**one, "result": "success"} for name, one in context["needs"].items()}
    passed = {"outcome": "success", "conclusion": "success"}
    steps = {name: one | passed if isinstance(one, dict) else one for name, one in context["steps"].items()}
    return with_env(with_env(with_status({**context, "needs": needs, "steps": steps}), job), step)


def _all_green(inputs: Table, context: Context) -> bool | None:
    if not re.fullmatch(r"\$\{\{\s*toJSON\(\s*needs\s*\)\s*\}\}", as_text(inputs.get("jobs")).strip(), re.I):
        return None
    answers: list[bool | None] = []
    for name, need in context["needs"].items():
        if need["result"] != "success":
            keys = ["allowed-failures", *["allowed-skips"] * (need["result"] == "skipped")]
            lists = [_names(resolved(inputs.get(key), context)) for key in keys]
            answers.append(any(name in (one or ()) for one in lists) or (None if None in lists else False))
    return False if False in answers else None if None in answers else True


def _names(value: Any) -> list[str] | None:
    if not is_known(value):
        return None
    try:
        return list(json.loads(value))
    except (ValueError, TypeError):
        return as_words(value)
