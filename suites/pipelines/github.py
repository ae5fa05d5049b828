"""The `run` steps of the GitHub Actions workflows that a push or a pull request starts."""

import re
import tomllib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from ..files import Files, as_list, as_table, as_text, join, relative
from ..model import Place
from ..shell.sources import source_of
from ..shell.syntax import words_of
from .expressions import EXPRESSION, Context, combinations, filled, github_context, is_false, value_of
from .located import Table, read_table, table
from .model import BASH, Fetched, Service, Step

_FOREIGN = "it is an action from another repository, which init cannot read"
_FOREIGN_WORKFLOW = "it calls a workflow in another repository"
MAX_NESTING = 3
_EVENTS = ("pull_request", "pull_request_target", "merge_group", "push")
_SHELLS = {
    "": BASH,
    "bash": ("bash", "-eo", "pipefail", "-c"),
    "sh": ("sh", "-ec"),
    "python": ("python", "-c"),
}
_ACTIONS = tomllib.loads((Path(__file__).parent / "data/github-actions.toml").read_text())
_SETUP_ACTION = re.compile(
    r"^actions/(?!github-script)|set-?up|install|cache|upload|download|login|toolchain", re.I
)
_NOT_FOR_CHANGES = re.compile(r"(?<!!)\b(?:failure\(\)|startsWith\(github\.ref, *'refs/tags)")
_IRRELEVANT_ENV = re.compile(r".*COLOU?RS?|PIP_.*|UV_.*|TERM|CI|PATH")
_FETCH = re.compile(r"\bgit +fetch\b")
_PARENT = re.compile(r"\bHEAD(?:~1|\^1|~|\^)(?![\w^~{])")


@dataclass
class _Job:
    """The state of a job, for one row of its matrix. Each step may change it."""

    origin: str
    name: str
    events: list[str]
    defaults: dict[str, Any]
    obstacle: str = ""
    advisory: bool = False
    history: bool = False
    has_branches: bool = False
    """Whether `origin/main` exists. `fetch-depth: 2` gives history without it."""
    on_merge_commit: bool = False
    checked_out_at: str = "."
    exported: dict[str, str] = field(default_factory=dict)
    key: str = ""
    fetched: Fetched | None = None
    services: tuple[Service, ...] = ()


class GitHub:
    name = "GitHub"
    expression = EXPRESSION
    output = re.compile("GITHUB_(?:OUTPUT|ENV)")
    setup = re.compile("GITHUB_(?:OUTPUT|ENV|PATH)")

    def steps(self, files: Files, default_branch: str) -> Iterator[Step]:
        reader = _Reader(files, default_branch)
        for path in files.paths:
            is_workflow = re.fullmatch(r"\.github/workflows/[^/]+\.ya?ml", path)
            if is_workflow and (events := _events(files.data(path).get("on"))):
                yield from reader.workflow(path, events, github_context(default_branch), 0)


def _events(on: Any) -> list[str]:
    named = on if isinstance(on, dict) else dict.fromkeys(map(as_text, as_list(on)))
    push = as_table(named.get("push"))
    only_tags = "tags" in push and not {"branches", "branches-ignore"} & push.keys()

    def on_a_change(event: str) -> bool:
        types = as_list(as_table(named[event]).get("types"))
        wanted = not types or any(one in types for one in ("opened", "synchronize", "checks_requested"))
        return wanted and not (event == "push" and only_tags)

    return [event for event in _EVENTS if event in named and on_a_change(event)]


class _Reader:
    def __init__(self, files: Files, default_branch: str) -> None:
        self._files = files
        self._runner_env = {
            "GITHUB_BASE_REF": default_branch,
            "GITHUB_SHA": "HEAD",
            "GITHUB_WORKSPACE": "{{clone}}",
            "GITHUB_ACTIONS": "true",
            "GITHUB_EVENT_NAME": "pull_request",
            "RUNNER_TEMP": "/tmp",
            **dict.fromkeys(("GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT", "GITHUB_ENV"), "/dev/null"),
        }

    def workflow(self, path: str, events: list[str], outer: Context, depth: int) -> Iterator[Step]:
        workflow = read_table(self._files, path)
        for name, body in as_table(workflow.get("jobs")).items():
            job = as_table(body)
            for number, row in enumerate(combinations(as_table(job.get("strategy")).get("matrix"))):
                context = _with_env(_with_env({**outer, **row}, workflow), job)
                if not (live := _events_allowed(job, events, context)):
                    continue
                if not (uses := as_text(job.get("uses"))):
                    defaults = _run_defaults(workflow) | _run_defaults(job)
                    state = _Job(path, f"{path} {name} {number}", live, defaults, _job_obstacle(job, context))
                    state.advisory = not state.obstacle and _may_fail(job, context)
                    state.key, state.services = name, _services(job, context)
                    yield from self._steps(job.get("steps"), state, context, 0)
                elif not uses.startswith("./"):
                    yield Step(f"uses: {uses}", path, name, history=False, obstacle=_FOREIGN_WORKFLOW)
                elif depth < MAX_NESTING:
                    call = as_table(self._files.setting(".", f"{uses} on workflow_call"))
                    inner = _with_inputs(context, call, job)
                    yield from self.workflow(join(".", uses), live, inner, depth + 1)

    def _steps(self, steps: Any, job: _Job, outer: Context, depth: int) -> Iterator[Step]:
        for step in map(table, as_list(steps)):
            context = _with_env({**outer, **job.exported}, step)
            if not _events_allowed(step, job.events, context):
                continue
            action = as_text(step.get("uses")).partition("@")[0]
            inputs = {
                key: filled(as_text(value), context) for key, value in as_table(step.get("with")).items()
            }
            if action == "actions/checkout" and "repository" not in inputs:
                depth_text = inputs.get("fetch-depth", "1")
                job.fetched = Fetched(
                    int(depth_text) if depth_text.isdecimal() else 0,
                    as_text(table(step.get("with")).get("ref")),
                )
                job.history = inputs.get("fetch-depth", "1") != "1"
                job.has_branches = not re.fullmatch(r"[1-9]\d*", inputs.get("fetch-depth", "1"))
                job.on_merge_commit = "ref" not in inputs and "push" not in job.events
                job.checked_out_at = inputs.get("path", ".")
            elif action in _ACTIONS:
                command, defaults = _ACTIONS[action]
                script = " ".join([command, *(inputs.get(key, value) for key, value in defaults.items())])
                made = self._step({**step, "working-directory": ".", "shell": ""}, script, job, context)
                yield _placed(made, step, job, action, inputs)
            elif action.startswith("./") and depth < MAX_NESTING:
                local = read_table(self._files, join(action, "action.yml"))
                local = local or read_table(self._files, join(action, "action.yaml"))
                inner = as_table(local.get("runs")).get("steps")
                # A job's defaults do not reach into an action.
                defaults, job.defaults = job.defaults, {}
                for made in self._steps(inner, job, _with_inputs(context, local, step), depth + 1):
                    yield _advisory(made) if _may_fail(step, context) else made
                job.defaults = defaults
            elif action:
                made = Step(f"uses: {action}", job.origin, job=job.name, history=False, obstacle=_FOREIGN)
                made = replace(made, sets_up=bool(_SETUP_ACTION.search(action)))
                yield _placed(made, step, job, action, inputs)
            elif script := as_text(step.get("run")).strip():
                yield _placed(self._step(step, script, job, context), step, job, "", {})

    def _step(self, step: dict[str, Any], script: str, job: _Job, context: Context) -> Step:
        def setting(key: str) -> str:
            return filled(as_text(step.get(key, job.defaults.get(key))), context)

        script = filled(script, context).strip()
        if _FETCH.search(script):
            job.history = True
            script = script.replace("FETCH_HEAD", "{{baseline}}")
        if job.on_merge_commit and job.history:
            # A pull request is checked out as a merge, whose first parent is the base.
            script = _PARENT.sub("{{baseline}}", script)
        for name, value in re.findall(r"""echo +["']?(\w+)=([^"'\n]*)["']? *>> *"?\$\{?GITHUB_ENV""", script):
            job.exported[f"env.{name}"] = "${{ env." + name + " }}" if "$" in value else value
        folder = join(".", setting("working-directory"))
        top = join(".", job.checked_out_at)
        folder = "." if folder == top else relative(folder, top)
        shell = _shell(setting("shell"))
        title = filled(as_text(step.get("name")), context)
        made = Step(script, job.origin, title, shell or BASH, folder, job=job.name)
        text = source_of(made.argv, folder, self._files).text
        if _FETCH.search(text):
            job.history = job.has_branches = True
        lacks_base = (
            not job.has_branches and "origin/" in text and not re.search(r"HEAD[~^]|\{\{baseline", text)
        )
        env, unknown = self._variables(text, context)
        made = replace(made, env=tuple(env.items()), history=job.history and not lacks_base)
        if _may_fail(step, context):
            return _advisory(made)
        if shell is None:
            return replace(made, obstacle=f"it runs in the shell {setting('shell')}")
        if unknown:
            return replace(made, obstacle=f"it needs ${unknown}, which only GitHub knows")
        return _advisory(made) if job.advisory else replace(made, obstacle=job.obstacle)

    def _variables(self, text: str, context: Context) -> tuple[dict[str, str], str]:
        """The environment for a script, and the first variable it reads whose value is unknown, or ""."""
        read = set(re.findall(r"\w+", text))
        given = {key.removeprefix("env."): value for key, value in context.items() if key.startswith("env.")}
        env = {name: value for name, value in self._runner_env.items() if name in read}
        for name, value in given.items():
            if not EXPRESSION.search(value) and name.isidentifier() and not _IRRELEVANT_ENV.fullmatch(name):
                env[name] = value
        unknown = (name for name, value in given.items() if name in read and EXPRESSION.search(value))
        return env, next(unknown, "")


def _placed(made: Step, step: Table, job: _Job, action: str, inputs: dict[str, str]) -> Step:
    key = as_text(step.get("id") or step.get("name") or step.get("run")).strip().partition("\n")[0] or action
    return replace(
        made,
        line=step.line,
        places=(Place(job.origin, job.key, key),),
        system=GitHub.name,
        event=job.events[0],
        fetched=job.fetched,
        services=job.services,
        uses=action,
        inputs=tuple(inputs.items()),
    )


def _services(job: dict[str, Any], context: Context) -> tuple[Service, ...]:
    def text(value: Any) -> str:
        return filled(as_text(value), context)

    return tuple(
        Service(
            name,
            text(table(one).get("image", one)),
            tuple((key, text(value)) for key, value in table(table(one).get("env")).items()),
            tuple(map(text, as_list(table(one).get("ports")))),
            text(table(one).get("options")),
        )
        for name, one in table(job.get("services")).items()
    )


def _with_env(context: Context, section: dict[str, Any]) -> Context:
    env = as_table(section.get("env"))
    return {**context, **{f"env.{name}": filled(as_text(value), context) for name, value in env.items()}}


def _with_inputs(context: Context, declared: dict[str, Any], caller: dict[str, Any]) -> Context:
    values = {name: as_table(one).get("default") for name, one in as_table(declared.get("inputs")).items()}
    values |= as_table(caller.get("with"))
    return {**context, **{f"inputs.{key}": filled(as_text(one), context) for key, one in values.items()}}


def _events_allowed(section: dict[str, Any], events: list[str], context: Context) -> list[str]:
    """The events on which a job's or step's `if` may hold."""
    condition = as_text(section.get("if"))
    if _NOT_FOR_CHANGES.search(condition) and "||" not in condition:
        return []
    return [event for event in events if not is_false(condition, {**context, "github.event_name": event})]


def _run_defaults(section: dict[str, Any]) -> dict[str, Any]:
    return as_table(as_table(section.get("defaults")).get("run"))


def _may_fail(section: dict[str, Any], context: Context) -> bool:
    setting = EXPRESSION.sub(r"\1", as_text(section.get("continue-on-error")))
    return (value_of(setting.lower(), context) or "").lower() == "true"


def _advisory(step: Step) -> Step:
    return replace(step, advisory=True, obstacle="it has continue-on-error, so it cannot fail the build")


def _job_obstacle(job: dict[str, Any], context: Context) -> str:
    if "environment" in job:
        return "its job deploys"
    on_windows = "windows" in filled(as_text(job.get("runs-on")), context).lower()
    return "its job runs on Windows" if on_windows else ""


def _shell(name: str) -> tuple[str, ...] | None:
    """The words before a script. A custom shell gets only the flags that it spells out."""
    if name in _SHELLS:
        return _SHELLS[name]
    words = words_of(name)
    if not words or (program := words[0].rpartition("/")[2]) not in ("bash", "sh"):
        return None
    # Drop `-l`: a login shell would replace PATH.
    flags = [word.replace("l", "") if re.fullmatch(r"-\w+", word) else word for word in words[1:]]
    return (program, *(flag for flag in flags if flag not in ("-", "{0}") and flag[:2] != "--"), "-c")
