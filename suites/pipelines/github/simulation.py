"""One run of a workflow, played through: which jobs are skipped, and which fail."""

import re
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from ...files import as_text
from ...model import Place
from ..located import Table, table
from ..merging import Hole, Situation, World
from . import holes, steering
from .contexts import as_string, in_row, rows_of, with_env, with_inputs, with_status, without_labels
from .expressions import Context, filled, holds, resolved
from .filters import Filter, is_filter, run_filter
from .required import Title
from .values import UNKNOWN, Partial, truth
from .workflows import (
    MAX_NESTING,
    Workflows,
    action_of,
    ancestors,
    jobs_of,
    labelled_steps,
    needs_of,
    place_of,
    sees_the_change,
)


class Failure(NamedTuple):
    """A check that ends red. Each tuple starts with the jobs that call its workflow."""

    titles: tuple[Title, ...]
    jobs: tuple[tuple[Table, str], ...]
    """Each workflow, and the job's key in it."""
    is_allowed: bool
    """Its job has `continue-on-error`."""


@dataclass
class Ended:
    result: str
    outputs: dict[str, Any] = field(default_factory=dict)
    failures: list[Failure] = field(default_factory=list)
    skipped_by: Hole | None = None


@dataclass
class Shared:
    """What a run has in common with the workflows that it calls."""

    workflows: Workflows
    situation: Situation
    world: World
    holes: list[Hole] = field(default_factory=list)
    """Each place at which a step's rejection was lost."""
    filters: list[Filter] = field(default_factory=list)


def is_touched(workflows: Workflows, situation: Situation, workflow: Table, key: str, depth: int = 0) -> bool:
    """Whether a step that fails, or may, is in this job or in the workflow that it calls."""
    called = workflows.called(jobs_of(workflow)[key]) if depth < MAX_NESTING else Table()
    return (workflow.file, key) in situation.jobs or any(
        is_touched(workflows, situation, called, inner, depth + 1) for inner in jobs_of(called)
    )


def jobs_affected(workflows: Workflows, situation: Situation, workflow: Table) -> list[str]:
    jobs = jobs_of(workflow)
    touched = {key for key in jobs if is_touched(workflows, situation, workflow, key)}
    return [key for key in jobs if touched & {key, *ancestors(jobs, key)}]


class Run:
    def __init__(self, shared: Shared, workflow: Table, context: Context, depth: int = 0) -> None:
        self._shared, self._workflow, self._context, self._depth = shared, workflow, context, depth
        self._jobs = jobs_of(workflow)
        self._ended: dict[str, Ended] = {}

    def job(self, key: str) -> Ended:
        if key not in self._ended:
            self._ended[key] = Ended("skipped")  # Ends a circle of `needs`.
            self._ended[key] = ended = self._play(key, self._jobs[key])
            shared = self._shared
            if ended.skipped_by and is_touched(shared.workflows, shared.situation, self._workflow, key):
                shared.holes.append(ended.skipped_by)
        return self._ended[key]

    def _play(self, key: str, job: Table) -> Ended:
        before = {name: self.job(name) for name in ancestors(self._jobs, key)}
        results = {ended.result for ended in before.values()}
        direct = {name: before[name] for name in needs_of(job) if name in before}
        needs = {name: {"result": ended.result, "outputs": ended.outputs} for name, ended in direct.items()}
        context = {**self._context, "needs": needs}
        waited = with_status(context, failed="failure" in results, skipped="skipped" in results)
        if not self._holds(job, waited):
            if "failure" in results:
                return Ended("skipped")
            inherited = next((one.skipped_by for one in before.values() if one.skipped_by), None)
            if inherited and holds(as_text(job.get("if")), context) is not False:
                return Ended("skipped", skipped_by=inherited)
            return Ended("skipped", skipped_by=self._why_skipped(job, f"job {key}"))
        ended = Ended("success")
        for row in rows_of(job, context) if self._may_matter(key, job) else ():
            self._row(key, in_row(context, self._workflow, job, row), ended)
        if any(not failure.is_allowed for failure in ended.failures):
            ended.result = "failure"
        return ended

    def _may_matter(self, key: str, job: Table) -> bool:
        """Any other job just passes, and its matrix need not be played through."""
        return (
            (self._workflow.file, key) in self._shared.situation.jobs
            or bool(job.keys() & {"uses", "outputs"})
            or any(
                steering.may_pass_on_a_failure(step, job) or action_of(step)[:2] == "./"
                for _, step in labelled_steps(job)
            )
        )

    def _row(self, key: str, context: Context, ended: Ended) -> None:
        job = self._jobs[key]
        title, own = (Title.of(key, job, context),), ((self._workflow, key),)
        if self._depth < MAX_NESTING and (called := self._shared.workflows.called(job)):
            inner = self._call(called, job, context, ended)
            ended.failures += [Failure(title + one.titles, own + one.jobs, one.is_allowed) for one in inner]
            return
        if "uses" in job:
            failed, ended.outputs = self._fails(Place(self._workflow.file, key), job), Partial()
        else:
            failed, steps = self._steps(key, job, context, 0, "")
            for name, setting in table(job.get("outputs")).items():
                value = as_string(setting, {**context, "steps": steps})
                ended.outputs[name] = value if ended.outputs.get(name, value) == value else UNKNOWN
        if failed:
            ended.failures.append(Failure(title, own, self._goes_on(job, context)))

    def _call(self, called: Table, job: Table, context: Context, ended: Ended) -> list[Failure]:
        shared, declared = self._shared, table(table(called.get("on")).get("workflow_call"))
        context = {**with_inputs(context, declared, job, as_strings=False), "env": Partial()}
        run, outputs = Run(shared, called, context, self._depth + 1), table(declared.get("outputs"))
        keys = jobs_affected(shared.workflows, shared.situation, called)
        keys += [key for key in jobs_of(called) if key not in keys and f"jobs.{key}." in str(outputs)]
        jobs = {key: {"result": run.job(key).result, "outputs": run.job(key).outputs} for key in keys}
        for name, about in outputs.items():
            ended.outputs[name] = as_string(table(about).get("value"), {**context, "jobs": Partial(jobs)})
        return [failure for key in keys for failure in run.job(key).failures]

    def _steps(self, key: str, holder: Table, outer: Context, depth: int, within: str) -> tuple[bool, Any]:
        """Whether a job's or action's steps fail it, and their `steps` context."""
        shared, job = self._shared, self._jobs[key]
        failed, steps, env = False, dict[str, Any](), Partial(outer["env"])
        for label, step in labelled_steps(holder):
            context = with_env(with_status({**outer, "steps": steps, "env": env}, failed=failed), step)
            place = Place(self._workflow.file, key, within + label)
            if (place.file, key) in shared.situation.jobs:
                place = place_of(self._workflow, key, place.step, step, context)
            local = shared.workflows.action(action_of(step)) if depth < MAX_NESTING else Table()
            rejects = shared.situation.fails(place)
            if "GITHUB_ENV" in (script := as_text(step.get("run"))):
                env = Partial({name: value for name, value in env.items() if f"{name}=" not in script})
            can_fail = rejects is not False or bool(local) or steering.may_pass_on_a_failure(step, job)
            if not can_fail and ("id" not in step or holds(as_text(step.get("if")), context) is None):
                steps |= {label: UNKNOWN} if "id" in step else {}
                continue
            outcome, outputs = "skipped", dict[str, Any]()
            if self._holds(step, context):
                if local:
                    inner = with_inputs(context, local, step, as_strings=True)
                    has_failed, outputs = self._action(key, local, inner, depth + 1, f"{within}{label} / ")
                else:
                    has_failed, outputs = self._step(place, step, job, context)
                outcome = "failure" if has_failed else "success"
            elif (rejects or local) and not failed:
                shared.holes.append(self._why_skipped(step, "the step"))
            is_forgiven = outcome == "failure" and self._goes_on(step, context)
            shared.holes += [holes.step_goes_on(step)] if is_forgiven else []
            failed |= outcome == "failure" and not is_forgiven
            ended = {
                "outcome": outcome,
                "conclusion": "success" if is_forgiven else outcome,
                "outputs": outputs,
            }
            steps |= {label: ended} if "id" in step else {}
        return failed, steps

    def _action(
        self, key: str, local: Table, context: Context, depth: int, within: str
    ) -> tuple[bool, dict[str, Any]]:
        failed, steps = self._steps(key, table(local.get("runs")), context, depth, within)
        context, declared = {**context, "steps": steps}, table(local.get("outputs"))
        return failed, {name: as_string(table(one).get("value"), context) for name, one in declared.items()}

    def _step(self, place: Place, step: Table, job: Table, context: Context) -> tuple[bool, dict[str, Any]]:
        """Whether it fails, and its outputs."""
        shared, files = self._shared, self._shared.workflows.files
        if shared.situation.fails(place) is not False:
            if sees_the_change(job, context["github"]["event_name"]):
                if self._fails(place, step):
                    return True, Partial()
            else:
                shared.holes.append(holes.checks_the_base(self._workflow))
        if is_filter(step):
            inputs = {name: filled(as_text(one), context) for name, one in table(step.get("with")).items()}
            outputs, filters = run_filter(step, inputs, files, shared.situation)
            shared.filters += filters
            return False, outputs
        if steering.lists_changes(step, files):
            ran = steering.run_on_change(step, job, context, shared.situation)
            shared.filters.append(Filter("", *step.place("run")))
            return False, dict(ran.outputs) if ran.passed else Partial()
        if not steering.may_pass_on_a_failure(step, job):
            return False, Partial()
        if (ran := steering.ending_of(step, job, context, shared.situation)).passed is not None:
            return not ran.passed, dict(ran.outputs) if "run" in step and ran.passed else Partial()
        return not shared.world.suppose(f"whether `{place.step}` passes", (step.file, step.line)), Partial()

    def _fails(self, place: Place, step: Table) -> bool:
        if (fails := self._shared.situation.fails(place)) is not None:
            return fails
        name = as_text(step.get("uses")) or place.step
        return self._shared.world.suppose(
            f"whether `{name}`, which is no gate, rejects it", (step.file, step.line)
        )

    def _holds(self, section: Table, context: Context) -> bool:
        condition = as_text(section.get("if"))
        if (answer := holds(condition, context)) is not None:
            return answer
        # An ordinary pull request has no label that turns a check off. One that turns it on is unknown.
        if holds(condition, without_labels(context)):
            return True
        return self._shared.world.suppose(
            f"whether `{' '.join(condition.split())}` holds", section.place("if")
        )

    def _goes_on(self, section: Table, context: Context) -> bool:
        setting = section.get("continue-on-error")
        if (value := resolved(setting, context)) == "false" or truth(value) is not None:
            return value != "false" and bool(truth(value))
        return self._shared.world.suppose(f"whether `{setting}` holds", section.place("continue-on-error"))

    def _why_skipped(self, section: Table, subject: str) -> Hole:
        condition = as_text(section.get("if"))
        for name, output in re.findall(r"needs\.([\w-]+)\.outputs\.([\w-]+)", condition):
            source = self._jobs.get(name, Table())
            if "uses" not in source and output not in table(source.get("outputs")):
                return holes.no_such_output(section, subject, name, output)
            condition += f" {table(source.get('outputs')).get(output, '')}"
        filters = self._shared.filters if "outputs" in condition else []
        named = [one for one in filters if re.search(rf"[.'\"]{re.escape(one.output)}", condition)]
        if found := max(named or filters, key=lambda one: len(one.output), default=None):
            return holes.filtered(found.file, found.line, subject)
        return holes.never_true(section, subject)
