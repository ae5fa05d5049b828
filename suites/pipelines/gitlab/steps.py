"""The scripts of the jobs that a change starts, as commands."""

import re
from collections.abc import Iterator
from dataclasses import replace

from ...files import Files, as_list, as_text
from ...model import Place
from ...shell.sources import source_of
from ..located import Table, table
from ..merging import Decision, World, in_every_world
from ..model import Fetched, Service, Step
from .config import ROOT, Config, read_config, runs_other_work
from .rules import Rules
from .variables import (
    BRANCH,
    MERGE_REQUEST,
    PUSH,
    Variables,
    declared,
    expanded,
    own_variables,
    predefined,
    rows_of,
)

NAME = "GitLab"
MAX_CHILDREN = 2
"""GitLab's own limit on pipelines inside pipelines."""
SCRIPT, AFTER_SCRIPT = "script", "after_script"
_SHELL = ("bash", "-eo", "pipefail", "-c")
_DEFAULT_DEPTH = 20
_IRRELEVANT_ENV = re.compile(
    r".*COLOU?RS?|.*_CACHE_DIR|PIP_.*|UV_.*|GIT_[A-Z_]*|DOCKER_.*|FF_.*|TERM|CI|PATH"
)


class Configs:
    """The pipeline's file and those of its child pipelines, each put together once."""

    def __init__(self, files: Files) -> None:
        self.files = files
        self.root = read_config(files, ROOT) if files.is_regular(ROOT) else Config(Table())
        self._children: dict[str, Config] = {}

    def child(self, job: Table, depth: int) -> Config | None:
        includes = table(job.get("trigger")).get("include")
        if not includes or depth >= MAX_CHILDREN:
            return None
        if str(includes) not in self._children:
            self._children[str(includes)] = read_config(self.files, includes)
        return self._children[str(includes)]


def place_of(name: str, job: Table, part: str, variables: Variables) -> Place:
    """`variables` holds those that a matrix row or a parent pipeline gives the job."""
    return Place(job.file, name, part, ", ".join(filter(None, variables.values())))


def for_child(variables: Variables) -> Variables:
    return {**variables, "CI_PIPELINE_SOURCE": "parent_pipeline"}


def is_true(value: object) -> bool:
    return as_text(value).lower() in ("true", "yes", "on")


class StepReader:
    def __init__(self, configs: Configs, default_branch: str) -> None:
        self._configs, self._files, self._branch = configs, configs.files, default_branch

    def read(self) -> Iterator[Step]:
        """Every job's scripts. One that no change runs is `idle`."""
        ways = ((MERGE_REQUEST, BRANCH), (PUSH, BRANCH), (PUSH, self._branch))
        events = [(event, predefined(event, self._branch, branch)) for event, branch in ways]
        return self._pipeline(self._configs.root, list(events), {}, 0)

    def _pipeline(
        self, config: Config, events: list[tuple[str, Variables]], given: dict[str, str], depth: int
    ) -> Iterator[Step]:
        for include in config.foreign:
            made = Step(f"include: {include}", include.file, line=include.line, system=NAME)
            made = replace(made, places=(Place(include.file, "include", include),))
            obstacle = "it includes jobs from elsewhere, which init cannot read"
            yield replace(made, obstacle=obstacle, hides="" if runs_other_work(include) else "anything")
        for name, job in config.jobs.items():
            for number, row in enumerate(rows_of(job)):
                own = own_variables(config, job) | given | row
                live = [one for one in events if self._may_run(config, name, one[0], {**one[1], **own})]
                made = Step("", job.file, name, job=f"{job.file} {name} {number}", line=job.line)
                made = replace(made, system=NAME, places=(place_of(name, job, "", given | row),))
                made = replace(made, idle="" if live else "its rules leave it out for a change")
                if child := self._configs.child(job, depth):
                    yield replace(made, script="trigger", idle="it stands for the jobs of its child pipeline")
                    inner = [(event, for_child({**variables, **own})) for event, variables in live]
                    yield from self._pipeline(child, inner, given | declared(job) | row, depth + 1)
                elif "trigger" in job or SCRIPT not in job:
                    obstacle = "its commands are in another project or template, which init cannot read"
                    is_hidden = "trigger" in job or name in config.incomplete
                    yield replace(
                        made, script=f"job: {name}", obstacle=obstacle, hides="anything" if is_hidden else ""
                    )
                else:
                    event, variables = (live or events or [(PUSH, {})])[0]
                    yield from self._scripts(replace(made, event=event), job, variables, own)

    def _may_run(self, config: Config, name: str, event: str, variables: Variables) -> bool:
        def is_left_out(world: World) -> Decision:
            rules = Rules(self._files, world, event, None)
            started = rules.choose(table(config.top.get("workflow")), "", variables).rule
            if started is None:
                return Decision(True)
            rule = rules.for_job(config, name, {**variables, **declared(started)}).rule
            return Decision(
                rule is None or rule.get("when", config.jobs[name].get("when")) in ("never", "on_failure")
            )

        try:
            return not in_every_world(is_left_out).merges
        except ValueError:
            return True

    def _scripts(self, made: Step, job: Table, predefined: Variables, own: dict[str, str]) -> Iterator[Step]:
        """A job's lines share one shell, so they are one step."""
        depth = own.get("GIT_DEPTH", "")
        fetched = Fetched(
            int(depth) if depth.isdecimal() else _DEFAULT_DEPTH, predefined.get("CI_COMMIT_BRANCH") or ""
        )
        values = {name: expanded(value, {**predefined, **own}) for name, value in own.items()}
        made = replace(made, shell=_SHELL, fetched=fetched, services=tuple(_services(job, values)))
        made = replace(made, obstacle="its job deploys" if "environment" in job else "")
        may_fail = is_true(job.get("allow_failure", str(job.get("when") == "manual")))
        may_fail |= predefined.get("CI_COMMIT_BRANCH") == self._branch
        for part, keys in ((SCRIPT, ("before_script", SCRIPT)), (AFTER_SCRIPT, (AFTER_SCRIPT,))):
            lines = [as_text(line).strip() for key in keys for line in as_list(job.get(key))]
            if not (script := "\n".join(filter(None, lines))):
                continue
            text = source_of((*_SHELL, script), ".", self._files).text
            read = set(re.findall(r"\w+", text))
            env = {
                name: value
                for name, value in values.items()
                if name.isidentifier()
                and "$" not in value
                and (name in read or not _IRRELEVANT_ENV.fullmatch(name))
            }
            unknown = next((name for name in values if name in read and name not in env), "")
            (place,), (origin, line) = made.places, job.place(part)
            yield replace(
                made,
                script=script,
                origin=origin,
                line=line,
                env=tuple(env.items()),
                places=(Place(place.file, place.job, part, place.variant),),
                advisory=may_fail or part == AFTER_SCRIPT,
                obstacle=f"it needs ${unknown}, which only GitLab knows" if unknown else made.obstacle,
            )


def _services(job: Table, variables: dict[str, str]) -> Iterator[Service]:
    """A service gets the job's variables too. Its hosts are its aliases, and names made from its image."""
    for entry in as_list(job.get("services")):
        image = expanded(as_text(table(entry).get("name", entry)), variables)
        aliases = re.findall(r"[\w.-]+", as_text(table(entry).get("alias")))
        name, *others = dict.fromkeys(
            [*aliases, *(image.partition(":")[0].replace("/", to) for to in ("-", "__"))]
        )
        env = tuple((variables | declared(table(entry))).items())
        yield Service(name, image, env, aliases=tuple(others))
