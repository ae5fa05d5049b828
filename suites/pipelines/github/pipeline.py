"""All of a repository's workflows, and whether their required checks let a change merge."""

import re
from collections.abc import Iterator
from functools import cached_property, partial

from ...files import Files, as_text
from ..located import Table, table
from ..merging import Decision, Hole, Situation, World, in_every_world, nearest, together
from . import holes
from .contexts import event_context, in_row, rows_of, with_inputs
from .expressions import Context
from .required import Required, Title, is_named, required_in, sums_up
from .simulation import Failure, Run, Shared, jobs_affected
from .steps import StepReader
from .values import UNKNOWN
from .workflows import (
    ACTION_ROLES,
    MAX_NESTING,
    Trigger,
    Workflows,
    ancestors,
    has_role,
    jobs_of,
    labelled_steps,
    passes,
)


class GitHubPipeline:
    def __init__(self, files: Files, default_branch: str, required: tuple[str, ...] | None) -> None:
        self._workflows, self._branch = Workflows(files, default_branch), default_branch
        self.steps = list(StepReader(self._workflows).read())
        self._required = (
            required_in(files, default_branch) if required is None else Required(required, "the suite")
        )
        self._context = event_context("pull_request", default_branch)
        # Of two holes of one kind the first is told, so those workflows lead that a change starts at all.
        every = map(self._workflows.read, self._workflows.paths)
        self._all = sorted(every, key=lambda workflow: not self._workflows.triggers(workflow))
        self._known_summaries: dict[str, list[str]] = {}

    @property
    def assumed(self) -> str:
        return f"for a pull request into {self._workflows.target_branch}, {self._requirement()}"

    def _requirement(self) -> str:
        if not self._required:
            started = [one for one in self._all if self._triggers(one)]
            places = [table(one["jobs"]).place(key) for one in started for key in self._summaries(one)]
            listed = ", ".join(f"{file}:{line}" for file, line in places)
            but = f", but a summary job ({listed}) stands for the jobs that it needs" if places else ""
            return f"no ruleset names the required checks, so every job that runs must pass{but}"
        foreign = [name for name, owners in self._owners.items() if not owners and _is_from_an_app(name)]
        others = f". No workflow makes {', '.join(foreign)}, which is taken to pass" if foreign else ""
        return f"a merge needs the checks named in {self._required.source}{others}"

    def decide(self, situation: Situation) -> Decision:
        for owners in filter(None, self._owners.values()):
            # A required check whose workflow does not start stays pending.
            triggers = (trigger for workflow, _ in owners for trigger in self._triggers(workflow))
            if not any(
                self._starts(trigger, situation) for trigger in triggers if trigger.event != "merge_group"
            ):
                return Decision(False)
        decision = together(one for workflow in self._all for one in self._decisions(workflow, situation))
        # Another CI system may make such a check. If none does, it stays pending and nothing merges.
        strange = [name for name, owners in self._owners.items() if not owners and not _is_from_an_app(name)]
        if decision.merges and strange:
            return Decision(
                None, decision.hole, f"the required check `{strange[0]}`, which no workflow makes"
            )
        return decision

    def _decisions(self, workflow: Table, situation: Situation) -> Iterator[Decision]:
        keys = jobs_affected(self._workflows, situation, workflow)
        is_called = "workflow_call" in str(workflow.get("on"))
        if keys and not self._triggers(workflow) and not is_called:
            first = next(iter(self._workflows.triggers(workflow)), None)
            yield Decision(True, holes.not_before_merge(workflow, first, self._workflows.target_branch))
        for trigger in self._triggers(workflow) if keys else ():
            if not self._starts(trigger, situation):
                yield Decision(True, holes.not_started(trigger))
                continue
            context = event_context(trigger.event, self._branch)
            for key in keys:
                yield in_every_world(partial(self._job, workflow, key, context, situation))

    def _triggers(self, workflow: Table) -> list[Trigger]:
        return [trigger for trigger in self._workflows.triggers(workflow) if trigger.before_merge]

    def _starts(self, trigger: Trigger, situation: Situation) -> bool:
        return situation.ask(lambda changes: passes(trigger.settings, "paths", list(changes)))

    def _job(
        self, workflow: Table, key: str, context: Context, situation: Situation, world: World
    ) -> Decision:
        shared = Shared(self._workflows, situation, world)
        run = Run(shared, workflow, context)
        ended = run.job(key)
        if any(map(self._is_required, ended.failures)):
            return Decision(False)
        if ended.result == "skipped" and self._stays_pending(workflow, key):
            return Decision(False)
        lost = [self._why_not_required(one) for one in ended.failures[:1]]
        jobs = jobs_of(workflow)
        failed = next((one for one in ancestors(jobs, key) if run.job(one).result == "failure"), "")
        if failed and not ended.failures and self._stands_for_others(workflow, key):
            explain = holes.summary_skipped if ended.result == "skipped" else holes.summary_passes
            lost.append(explain(key, jobs[key], failed))
        return Decision(True, nearest([*lost, *shared.holes]))

    def _is_required(self, failure: Failure) -> bool:
        if self._required and not self._waits_for_all:
            return any(is_named(failure.titles, name) for name in self._required.names)
        return not failure.is_allowed and not any(self._summary_of(*job) for job in failure.jobs)

    def _stands_for_others(self, workflow: Table, key: str) -> bool:
        if self._required:
            return any(one is workflow and job == key for some in self._owners.values() for one, job in some)
        return key in self._summaries(workflow)

    def _why_not_required(self, failure: Failure) -> Hole | None:
        workflow, key = failure.jobs[-1]
        jobs = jobs_of(workflow)
        if failure.is_allowed:
            return holes.job_goes_on(key, jobs[key])
        if len(failure.jobs) > 1 and (summary := self._summary_of(workflow, key)):
            explain = holes.summary_passes if "if" in jobs[summary] else holes.summary_skipped
            return explain(summary, jobs[summary], key)
        if not self._required:
            return None
        workflow, key = failure.jobs[0]
        jobs = jobs_of(workflow)
        standing = [one for one in jobs if self._stands_for_others(workflow, one)]
        if any(key in ancestors(jobs, one) for one in standing):
            return None
        if summary := next((one for one in self._summaries(workflow) if one in standing), ""):
            return holes.not_summed_up(summary, jobs[summary], key)
        return holes.not_required(workflow, key, self._required.source)

    def _summaries(self, workflow: Table) -> list[str]:
        if workflow.file not in self._known_summaries:
            found = [key for key, job in jobs_of(workflow).items() if sums_up(key, job, self._context)]
            self._known_summaries[workflow.file] = found
        return self._known_summaries[workflow.file]

    def _summary_of(self, workflow: Table, key: str) -> str:
        return next(
            (one for one in self._summaries(workflow) if key in ancestors(jobs_of(workflow), one)), ""
        )

    def _stays_pending(self, workflow: Table, key: str) -> bool:
        """A skipped job reports under its bare name, and not under those of its rows or called jobs."""
        job = jobs_of(workflow)[key]
        is_expanded = "uses" in job or "matrix" in table(job.get("strategy"))
        return is_expanded and any(
            len(owners) == 1 and owners[0][0] is workflow and owners[0][1] == key
            for name, owners in self._owners.items()
            if name not in (key, as_text(job.get("name")))
        )

    @cached_property
    def _owners(self) -> dict[str, list[tuple[Table, str]]]:
        """For each required check, the jobs that may report it."""
        titles = [
            (workflow, key, list(self._titles(workflow, key, self._context, 0)))
            for workflow in (self._all if self._required else ())
            for key in jobs_of(workflow)
            if any(trigger.event != "merge_group" for trigger in self._triggers(workflow))
        ]
        return {
            name: [
                (workflow, key) for workflow, key, some in titles if any(is_named(one, name) for one in some)
            ]
            for name in (self._required.names if self._required else ())
        }

    def _titles(self, workflow: Table, key: str, outer: Context, depth: int) -> Iterator[tuple[Title, ...]]:
        job = jobs_of(workflow)[key]
        called = self._workflows.called(job) if depth < MAX_NESTING else Table()
        for context in (in_row(outer, workflow, job, row) for row in rows_of(job, outer)):
            title = Title.of(key, job, context)
            yield (title, Title("", "${{ any }}", UNKNOWN)) if "uses" in job and not called else (title,)
            inner = with_inputs(
                context, table(table(called.get("on")).get("workflow_call")), job, as_strings=False
            )
            for name in jobs_of(called):
                yield from ((title, *rest) for rest in self._titles(called, name, inner, depth + 1))

    @cached_property
    def _waits_for_all(self) -> bool:
        """A required job that asks GitHub about the other checks makes them required too."""
        jobs = (jobs_of(workflow)[key] for owners in self._owners.values() for workflow, key in owners)
        return any(has_role(step, "waits-for-checks") for job in jobs for _, step in labelled_steps(job))


def _is_from_an_app(check: str) -> bool:
    return not set(re.findall(r"[a-z]+", check.lower())).isdisjoint(ACTION_ROLES["app-checks"])
