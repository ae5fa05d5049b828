"""Whether a merge request's pipelines pass. Its own pipeline and that of its branch both count."""

from collections.abc import Iterator
from functools import partial
from typing import NamedTuple

from ...files import Files, as_list, as_text
from ...model import Place
from ..located import Table, table
from ..merging import Decision, Hole, Situation, World, in_every_world, together
from .config import Config
from .rules import Chosen, Rules
from .steps import AFTER_SCRIPT, SCRIPT, Configs, StepReader, for_child, is_true, place_of
from .variables import MERGE_REQUEST, PUSH, Variables, declared, own_variables, predefined, rows_of


class _Run(NamedTuple):
    situation: Situation
    rules: Rules
    config: Config
    variables: Variables
    given: dict[str, str]
    """The variables from a parent pipeline."""
    depth: int


class GitLabPipeline:
    def __init__(self, files: Files, default_branch: str, required: tuple[str, ...] | None) -> None:
        self._configs, self._branch, self._required = Configs(files), default_branch, required
        self.steps = list(StepReader(self._configs, default_branch).read())

    @property
    def assumed(self) -> str:
        if self._required is not None:
            return "a merge needs the jobs named in the suite"
        return "every pipeline that a merge request or its branch starts must succeed"

    def decide(self, situation: Situation) -> Decision:
        root = self._configs.root
        names = [name for name in root.jobs if self._is_touched(root, name, situation, 0)]
        return together(
            in_every_world(partial(self._simulate, situation, event, name))
            for event in (MERGE_REQUEST, PUSH)
            for name in [*names, *[""] * bool(root.foreign)]
        )

    def _is_touched(self, config: Config, name: str, situation: Situation, depth: int) -> bool:
        job = config.jobs[name]
        if child := self._configs.child(job, depth):
            return bool(child.foreign) or any(
                self._is_touched(child, one, situation, depth + 1) for one in child.jobs
            )
        return (job.file, name) in situation.jobs

    def _simulate(self, situation: Situation, event: str, name: str, world: World) -> Decision:
        rules = Rules(self._configs.files, world, event, situation.ask)
        run = _Run(situation, rules, self._configs.root, predefined(event, self._branch), {}, 0)
        decision = self._pipeline(run, [name])
        if name and not decision.merges and self._required is not None and name not in self._required:
            job, what = run.config.jobs[name], f"job {name} fails, but the suite does not require it"
            return Decision(True, Hole("not-required", job.file, job.line, what, 'Add it to "required".'))
        return decision

    def _pipeline(self, run: _Run, names: list[str]) -> Decision:
        """The name "" stands for the jobs that are included from elsewhere."""
        top = run.config.top
        started = run.rules.choose(
            table(top.get("workflow")), "the pipeline", {**run.variables, **declared(top)}
        )
        if started.rule is None:
            return Decision(True, started.hole)
        run = run._replace(variables={**run.variables, **declared(started.rule)})
        return together(one for name in names for one in (self._job(run, name) if name else _foreign(run)))

    def _job(self, run: _Run, name: str) -> Iterator[Decision]:
        job = run.config.jobs[name]
        for row in rows_of(job):
            variables = _variables(run, name, row)
            chosen = run.rules.for_job(run.config, name, variables)
            if (
                name in run.config.incomplete
                and SCRIPT in job
                and not {"rules", "allow_failure"} <= job.keys()
            ):
                question = f"whether a template from elsewhere lets job {name} fail, or leaves it out"
                if run.rules.world.suppose(question, (job.file, job.line)):
                    yield Decision(True)
                    continue
            if chosen.rule is None:
                # GitLab refuses to make a pipeline in which a job needs one that is left out.
                yield Decision(not _is_needed(run, name), chosen.hole)
            elif excuse := _excuse(name, job, chosen, run.situation):
                yield Decision(True, None if self._ended(run, name, row, variables).merges else excuse)
            else:
                yield self._ended(run, name, row, variables)

    def _ended(self, run: _Run, name: str, row: dict[str, str], variables: Variables) -> Decision:
        job, situation = run.config.jobs[name], run.situation
        if child := self._configs.child(job, run.depth):
            given = run.given | declared(job) | row
            names = [one for one in child.jobs if self._is_touched(child, one, situation, run.depth + 1)]
            inner = self._pipeline(
                _Run(situation, run.rules, child, for_child(variables), given, run.depth + 1), [*names, ""]
            )
        else:
            places = [place_of(name, job, part, run.given | row) for part in ("", SCRIPT, AFTER_SCRIPT)]
            failed = any(_fails(run, place, (job.file, job.line)) for place in places[:2])
            what, fix = "a failure in `after_script` does not fail the job", "Move the check to `script`."
            ignored = (
                Hole("cannot-fail", *job.place(AFTER_SCRIPT), what, fix)
                if situation.fails(places[2])
                else None
            )
            inner = Decision(not failed, ignored)
        if "trigger" not in job or inner.merges or "strategy" in table(job["trigger"]):
            return inner
        what = f"job {name} passes as soon as it has started its pipeline, however that ends"
        return Decision(True, Hole("cannot-fail", *job.place("trigger"), what, "Add `strategy: depend`."))


def _variables(run: _Run, name: str, row: dict[str, str]) -> Variables:
    job = run.config.jobs[name]
    return {**own_variables(run.config, job), **run.variables, **declared(job), **run.given, **row}


def _foreign(run: _Run) -> Iterator[Decision]:
    for include in run.config.foreign:
        yield Decision(not _fails(run, Place(include.file, "include", include), (include.file, include.line)))


def _fails(run: _Run, place: Place, line: tuple[str, int]) -> bool:
    if (fails := run.situation.fails(place)) is not None:
        return fails
    name = place.step if place.job == "include" else place.job
    return run.rules.world.suppose(f"whether `{name}`, which is no gate, rejects it", line)


def _is_needed(run: _Run, name: str) -> bool:
    def needs_it(job: Table) -> bool:
        needs = (one for one in as_list(job.get("needs")) if not is_true(table(one).get("optional")))
        return any(table(one).get("job", one) == name for one in needs)

    others = (other for other, job in run.config.jobs.items() if needs_it(job))
    return any(
        run.rules.for_job(run.config, one, _variables(run, one, {})).rule is not None for one in others
    )


def _excuse(name: str, job: Table, chosen: Chosen, situation: Situation) -> Hole | None:
    """Why the job's failure would not fail the pipeline. A rule's keys outrank the job's."""
    rule = chosen.rule or Table()
    starter, allower = (rule if key in rule else job for key in ("when", "allow_failure"))
    when, allowed = as_text(starter.get("when")), allower.get("allow_failure")
    if isinstance(allowed, Table):
        may_fail = {str(code) for code in situation.exit_codes} <= {
            *map(as_text, as_list(allowed.get("exit_codes")))
        }
    else:
        may_fail = is_true(allowed) or (
            allowed is None and job.get("when") == "manual" and "rules" not in job
        )
    if when in ("never", "on_failure") or (when == "manual" and may_fail):
        what = f"job {name} has `when: {when}`, so a merge does not wait for it"
        return chosen.hole or Hole("cannot-fail", *starter.place("when"), what, "Remove `when`.")
    what = f"job {name} has `allow_failure`, so the pipeline passes when it fails"
    own = Hole("cannot-fail", *allower.place("allow_failure"), what, "Remove `allow_failure`.")
    return (chosen.hole or own) if may_fail else None
