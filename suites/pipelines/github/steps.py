"""The steps of the workflows that a change starts, as commands. They are read as if every check passed."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from ...files import as_list, as_text, join, relative
from ...model import Place
from ...shell.sources import source_of
from ...shell.syntax import words_of
from ..located import Table, table
from ..model import BASH, Fetched, Service, Step
from .contexts import event_context, in_row, rows_of, with_env, with_inputs
from .expressions import EXPRESSION, Context, filled, holds, resolved
from .values import UNKNOWN, Partial, truth
from .workflows import (
    MAX_NESTING,
    NAME,
    TOOL_ACTIONS,
    Trigger,
    Workflows,
    action_of,
    has_role,
    jobs_of,
    labelled_steps,
    needs_of,
    place_of,
    script_reads_results,
    sees_the_change,
)

_FOREIGN = "it is an action from another repository, which init cannot read"
_LOCAL_PROGRAM = "it is an action whose steps init cannot read"
_FOREIGN_WORKFLOW = "it calls a workflow that init cannot read"
_RELAYS = "it passes on how other jobs or steps ended"
_SHELLS = {
    "": BASH,
    "bash": ("bash", "-eo", "pipefail", "-c"),
    "sh": ("sh", "-ec"),
    "python": ("python", "-c"),
}
_SETUP_ACTION = re.compile(
    r"^actions/(?!github-script)|set-?up|install|cache|upload|download|login|toolchain", re.I
)
_DECIDING_ROLES = ("paths-filter", "changed-files", "skip-duplicates", "all-green")
_IRRELEVANT_ENV = re.compile(r".*COLOU?RS?|PIP_.*|UV_.*|TERM|CI|PATH")
_THIS_REPOSITORY = re.compile(r"^\$\{\{.*(?:head\.repo\.full_name|github\.repository\b).*\}\}$")
_EXPORT = re.compile(r"""echo +["']?(\w+)=([^"'\n]*)["']? *>> *"?\$\{?GITHUB_ENV""")
_BRANCHING = re.compile(r"(?:^|[\s;(])(?:if|case|for|while)\s|&&|\|\|")


@dataclass
class _Job:
    """The state of a job, for one row of its matrix. Each step may change it."""

    workflow: Table
    key: str
    name: str
    defaults: dict[str, Any]
    obstacle: str = ""
    checked_out_at: str = "."
    exported: dict[str, Any] = field(default_factory=dict)
    outcomes: dict[str, Any] = field(default_factory=dict)
    fetched: Fetched | None = None
    services: tuple[Service, ...] = ()

    @property
    def table(self) -> Table:
        return table(self.workflow["jobs"][self.key])


class StepReader:
    def __init__(self, workflows: Workflows) -> None:
        self._workflows, self._files = workflows, workflows.files

    def read(self) -> Iterator[Step]:
        """Every step of every workflow. One that no change runs is `idle`."""
        reached: set[tuple[str, str, str]] = set()
        for path in self._workflows.paths:
            workflow = self._workflows.read(path)
            for step in self._workflow(
                workflow, [*map(self._context, self._workflows.triggers(workflow))], 0
            ):
                reached |= {(place.file, place.job, place.step) for place in step.places}
                yield step
        for workflow in map(self._workflows.read, self._workflows.paths):
            started = self._workflows.triggers(workflow) or any(one[0] == workflow.file for one in reached)
            idle = "its condition is false for a change" if started else "no change starts its workflow"
            for key, job in jobs_of(workflow).items():
                for label, one in [("", job)] if "uses" in job else labelled_steps(job):
                    if (workflow.file, key, label) not in reached:
                        script = as_text(one.get("run")) or f"uses: {action_of(one)}"
                        made = Step(script, workflow.file, idle=idle, line=one.line)
                        yield replace(made, places=(Place(workflow.file, key, label),), system=NAME)

    def _context(self, trigger: Trigger) -> Context:
        after_merge = trigger.event == "push" and not trigger.before_merge
        return event_context(trigger.event, self._workflows.default_branch, after_merge=after_merge)

    def _workflow(self, workflow: Table, events: Sequence[Context], depth: int) -> Iterator[Step]:
        """`events` holds a context for each trigger. A job or step is read under the first that runs it."""
        for key, job in jobs_of(workflow).items():
            needs = {name: {"result": "success", "outputs": UNKNOWN} for name in needs_of(job)}
            if not (live := _allowed(job, [{**context, "needs": needs} for context in events])):
                continue
            rows = [[in_row(one, workflow, job, row) for one in live] for row in rows_of(job, live[0])]
            on_linux = [contexts for contexts in rows if contexts[0]["runner"]["os"] == "Linux"]
            for number, contexts in enumerate(on_linux or rows):
                name = f"{workflow.file} {key} {number}"
                if "uses" in job:
                    yield from self._call(workflow, key, name, contexts, depth)
                    continue
                defaults = _run_defaults(workflow) | _run_defaults(job)
                state = _Job(workflow, key, name, defaults, _job_obstacle(job, contexts[0]))
                state.services = _services(job, contexts[0])
                is_blind = not any(self._guards_the_merge(job, context) for context in contexts)
                for step in self._steps(job, state, contexts, 0):
                    yield replace(step, advisory=True) if is_blind or _may_fail(job, contexts[0]) else step

    def _guards_the_merge(self, job: Table, context: Context) -> bool:
        is_after = (
            _event(context) == "push" and context["github"]["ref_name"] == self._workflows.default_branch
        )
        return not is_after and sees_the_change(job, _event(context))

    def _call(
        self, workflow: Table, key: str, name: str, events: Sequence[Context], depth: int
    ) -> Iterator[Step]:
        job = table(workflow["jobs"][key])
        made = Step(f"uses: {as_text(job['uses'])}", workflow.file, key, line=job.line)
        made = replace(made, places=(Place(workflow.file, key),), system=NAME)
        if depth >= MAX_NESTING or not (called := self._workflows.called(job)):
            yield replace(made, obstacle=_FOREIGN_WORKFLOW, hides="anything")
            return
        yield replace(made, idle="it stands for the steps of the workflow that it calls")
        declared = table(table(called.get("on")).get("workflow_call"))
        inner = [{**with_inputs(one, declared, job, as_strings=False), "env": Partial()} for one in events]
        yield from self._workflow(called, inner, depth + 1)

    def _steps(
        self, holder: Table, job: _Job, outer: list[Context], depth: int, within: str = ""
    ) -> Iterator[Step]:
        for label, step in labelled_steps(holder):
            known = [
                with_env(
                    {**one, "env": Partial(one["env"] | job.exported), "steps": Partial(job.outcomes)}, step
                )
                for one in outer
            ]
            if not (live := _allowed(step, known)):
                continue
            context, action = live[0], action_of(step)
            is_sure = holds(as_text(step.get("if")), context)
            if "id" in step and is_sure:
                job.outcomes[label] = {"outcome": "success", "conclusion": "success", "outputs": UNKNOWN}
            inputs = {key: filled(as_text(value), context) for key, value in table(step.get("with")).items()}
            local = self._workflows.action(action) if depth < MAX_NESTING else Table()
            made = self._step(step, inputs, job, context, is_sure=bool(is_sure))
            yield replace(
                made,
                advisory=_may_fail(step, context),
                idle="it stands for the steps of its action" if local else made.idle,
                origin=step.file,
                line=step.line,
                places=(place_of(job.workflow, job.key, within + label, step, context),),
                system=NAME,
                event=_event(context),
                fetched=job.fetched,
                services=job.services,
                uses=action,
                inputs=tuple(inputs.items()),
            )
            # A job's defaults do not reach into an action.
            defaults, job.defaults = job.defaults, {}
            inner = [with_inputs(one, local, step, as_strings=True) for one in live] if local else []
            for one in self._steps(table(local.get("runs")), job, inner, depth + 1, f"{within}{label} / "):
                yield replace(one, advisory=True) if _may_fail(step, context) else one
            job.defaults = defaults

    def _step(
        self, step: Table, inputs: dict[str, str], job: _Job, context: Context, *, is_sure: bool
    ) -> Step:
        action = action_of(step)
        if has_role(step, "checkout") and _is_own_checkout(step, inputs, job):
            depth, github = inputs.get("fetch-depth", "1"), context["github"]
            ref = inputs.get("ref") or (github["ref"] if _event(context) == "push" else "")
            job.fetched = Fetched(
                int(depth) if depth.isdecimal() else 0, ref, inputs.get("fetch-tags") == "true"
            )
            job.checked_out_at = inputs.get("path", ".")
        if action in TOOL_ACTIONS:
            command, defaults = TOOL_ACTIONS[action]
            script = " ".join([command, *(inputs.get(key, value) for key, value in defaults.items())])
            return self._command({**step, "working-directory": ".", "shell": ""}, script, job, context)
        if not (script := as_text(step.get("run")).strip()):
            obstacle = _LOCAL_PROGRAM if action.startswith("./") else _FOREIGN
            made = Step(f"uses: {action}", step.file, job=job.name, obstacle=obstacle)
            if not action or any(has_role(step, role) for role in _DECIDING_ROLES):
                return replace(made, idle="it only steers the pipeline")
            if has_role(step, "reads-reports"):
                return replace(made, hides="tests")
            return replace(made, sets_up=bool(_SETUP_ACTION.search(action)))
        made = self._command(step, script, job, context)
        is_sure = is_sure and not _BRANCHING.search(script)
        for name, value in _EXPORT.findall(made.script):
            job.exported[name] = value if is_sure and "$" not in value else UNKNOWN
        return replace(made, idle=_RELAYS) if script_reads_results(step, job.table) else made

    def _command(self, step: dict[str, Any], script: str, job: _Job, context: Context) -> Step:
        def setting(key: str) -> str:
            return filled(as_text(step.get(key, job.defaults.get(key))), context)

        script = filled(script, context).strip()
        folder = join(".", setting("working-directory"))
        top = join(".", job.checked_out_at)
        folder = "." if folder == top else relative(folder, top)
        shell = shell_named(setting("shell"))
        title = filled(as_text(step.get("name")), context)
        made = Step(script, job.workflow.file, title, shell or BASH, folder, job=job.name)
        text = source_of(made.argv, folder, self._files).text
        env, unknown = variables_for(text, context)
        made = replace(made, env=tuple(env.items()))
        if shell is None:
            return replace(made, obstacle=f"it runs in the shell {setting('shell')}")
        if unknown:
            return replace(made, obstacle=f"it needs ${unknown}, which only GitHub knows")
        return replace(made, obstacle=job.obstacle)


def variables_for(text: str, context: Context) -> tuple[dict[str, str], str]:
    """The environment for a script, and the first variable it reads whose value is unknown, or ""."""
    read, github = set(re.findall(r"\w+", text)), context["github"]
    given = {
        **{f"GITHUB_{key.upper()}": github[key] for key in ("base_ref", "sha", "workspace", "event_name")},
        **dict.fromkeys(("GITHUB_STEP_SUMMARY", "GITHUB_OUTPUT", "GITHUB_ENV"), "/dev/null"),
        "GITHUB_ACTIONS": "true",
        "RUNNER_TEMP": "/tmp",
    }
    env = {name: value for name, value in given.items() if name in read}
    known = {name: v for name, v in context["env"].items() if isinstance(v, str) and not EXPRESSION.search(v)}
    env |= {
        name: v for name, v in known.items() if name.isidentifier() and not _IRRELEVANT_ENV.fullmatch(name)
    }
    return env, next((name for name in context["env"] if name in read and name not in known), "")


def _is_own_checkout(step: Table, inputs: dict[str, str], job: _Job) -> bool:
    """False for another repository, and for a second copy beside one that holds the change."""
    repository = as_text(table(step.get("with")).get("repository"))
    is_beside = job.fetched and not job.fetched.ref and inputs.get("path", ".") != job.checked_out_at
    return not is_beside and (not repository or bool(_THIS_REPOSITORY.search(repository)))


def _event(context: Context) -> str:
    return str(context["github"]["event_name"])


def _allowed(section: Table, events: list[Context]) -> list[Context]:
    """The events on which a job's or step's `if` may hold."""
    return [context for context in events if holds(as_text(section.get("if")), context) is not False]


def _services(job: Table, context: Context) -> tuple[Service, ...]:
    def text(value: Any) -> str:
        return filled(as_text(value), context)

    return tuple(
        Service(
            name,
            text(table(one).get("image", one)),
            tuple((key, text(value)) for key, value in table(table(one).get("env")).items()),
            # From a job's own container, a service is reached by its name, on its own port.
            () if job.get("container") else tuple(map(text, as_list(table(one).get("ports")))),
            text(table(one).get("options")),
        )
        for name, one in table(job.get("services")).items()
    )


def _run_defaults(section: Table) -> dict[str, Any]:
    return table(table(section.get("defaults")).get("run"))


def _may_fail(section: Table, context: Context) -> bool:
    return truth(resolved(section.get("continue-on-error"), context)) is True


def _job_obstacle(job: Table, context: Context) -> str:
    if "environment" in job:
        return "its job deploys"
    return "its job runs on Windows" if context["runner"]["os"] == "Windows" else ""


def shell_named(name: str) -> tuple[str, ...] | None:
    """The words before a script. A custom shell gets only the flags that it spells out."""
    if name in _SHELLS:
        return _SHELLS[name]
    words = words_of(name)
    if not words or (program := words[0].rpartition("/")[2]) not in ("bash", "sh"):
        return None
    # Drop `-l`: a login shell would replace PATH.
    flags = [word.replace("l", "") if re.fullmatch(r"-\w+", word) else word for word in words[1:]]
    return (program, *(flag for flag in flags if flag not in ("-", "{0}") and flag[:2] != "--"), "-c")
