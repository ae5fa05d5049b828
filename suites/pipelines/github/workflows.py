"""The shape of a workflow file: its triggers, jobs and steps, and the name by which a suite knows a step."""

import re
import tomllib
from collections import Counter
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

from ...files import Files, as_list, as_text, join
from ...model import Place
from ..located import Table, read_table, table
from ..patterns import passes_github_filter
from .contexts import BRANCH
from .expressions import EXPRESSION, Context, value_of
from .values import is_known, text

NAME = "GitHub"
MAX_NESTING = 4
"""Of called workflows, and of actions inside actions."""
_EVENTS = ("pull_request", "pull_request_target", "merge_group", "push")
_CHANGE_TYPES = ("opened", "synchronize", "checks_requested")
_LONGEST_LABEL = 80
_DATA = Path(__file__).parent.parent / "data"
TOOL_ACTIONS = tomllib.loads((_DATA / "github-actions.toml").read_text())
ACTION_ROLES: dict[str, list[str]] = tomllib.loads((_DATA / "github-action-roles.toml").read_text())


class Trigger(NamedTuple):
    event: str
    settings: Table
    before_merge: bool
    """False if its `branches` leave out a pull request into the default branch."""
    line: int


class Workflows:
    """A commit's workflows and local actions, each parsed once."""

    def __init__(self, files: Files, default_branch: str) -> None:
        self.files, self.default_branch = files, default_branch
        self.paths = [path for path in files.paths if re.fullmatch(r"\.github/workflows/[^/]+\.ya?ml", path)]
        self._tables: dict[str, Table] = {}

    def read(self, path: str) -> Table:
        if path not in self._tables:
            self._tables[path] = read_table(self.files, path)
        return self._tables[path]

    def action(self, uses: str) -> Table:
        """The composite action in a folder of this repository. Empty for any other."""
        paths = (join(uses, name) for name in ("action.yml", "action.yaml") if uses.startswith("./"))
        found = next((self.read(path) for path in paths if self.files.is_regular(path)), Table())
        return found if "steps" in table(found.get("runs")) else Table()

    def called(self, job: Table) -> Table:
        """The workflow of this repository that a job calls. Empty for any other."""
        uses = as_text(job.get("uses"))
        return self.read(join(".", uses)) if uses.startswith("./") else Table()

    @cached_property
    def target_branch(self) -> str:
        """What pull requests go into. If no workflow knows the clone's default branch, it is misnamed."""
        lists = [
            (event, tuple(map(as_text, as_list(table(settings)["branches"]))))
            for path in self.paths
            for event, settings in table(self.read(path).get("on")).items()
            if "branches" in table(settings)
        ]
        if any(passes_github_filter(patterns, self.default_branch) for _, patterns in lists):
            return self.default_branch
        named = (name for event, patterns in lists if event == "pull_request" for name in patterns)
        return next((name for name in named if re.fullmatch(r"[\w./-]+", name)), self.default_branch)

    def triggers(self, workflow: Table) -> list[Trigger]:
        """The events by which a change starts a workflow, those before the merge first."""
        on, found = workflow.get("on"), []
        named = on if isinstance(on, Table) else dict.fromkeys(map(as_text, as_list(on)))
        for event in (one for one in _EVENTS if one in named):
            settings = table(named[event])
            types = as_list(settings.get("types"))
            keys = {key.removesuffix("-ignore") for key in settings}
            if ("tags" in keys and "branches" not in keys) or (
                types and not any(t in _CHANGE_TYPES for t in types)
            ):
                continue
            branch = BRANCH if event == "push" else self.target_branch
            line = (on.place(event) if isinstance(on, Table) else workflow.place("on"))[1]
            found.append(Trigger(event, settings, passes(settings, "branches", [branch]), line))
        return sorted(found, key=lambda trigger: not trigger.before_merge)


def passes(settings: Table, key: str, names: list[str]) -> bool:
    """Whether a trigger's `branches` or `paths`, or their `-ignore` form, let one of `names` through."""
    for written, wanted in ((key, True), (f"{key}-ignore", False)):
        if written in settings:
            patterns = tuple(map(as_text, as_list(settings[written])))
            return any(passes_github_filter(patterns, name) == wanted for name in names)
    return True


def jobs_of(workflow: Table) -> dict[str, Table]:
    return {key: table(job) for key, job in table(workflow.get("jobs")).items()}


def needs_of(job: Table) -> list[str]:
    return [as_text(name) for name in as_list(job.get("needs"))]


def ancestors(jobs: dict[str, Table], key: str) -> list[str]:
    """The jobs that one needs, directly or not."""
    found = [key]
    for one in found:
        found += [name for name in dict.fromkeys(needs_of(jobs[one])) if name in jobs and name not in found]
    return found[1:]


def action_of(step: Table) -> str:
    return as_text(step.get("uses")).partition("@")[0]


def has_role(step: Table, role: str) -> bool:
    return action_of(step).lower() in ACTION_ROLES[role]


def labelled_steps(holder: Table) -> Iterator[tuple[str, Table]]:
    """A job's or action's steps, with those under `parallel` in turn. No two have the same label."""
    seen: Counter[str] = Counter()
    for step in _flattened(holder.get("steps")):
        written = as_text(step.get("id") or step.get("name") or step.get("run")) or action_of(step)
        label = " ".join(written.split())[:_LONGEST_LABEL]
        seen[label] += 1
        yield (label if seen[label] == 1 else f"{label} #{seen[label]}"), step


def _flattened(steps: Any) -> Iterator[Table]:
    for step in map(table, as_list(steps)):
        yield from _flattened(step["parallel"]) if "parallel" in step else [step]


def place_of(workflow: Table, key: str, label: str, step: Table, context: Context) -> Place:
    """Rows of a matrix, or calls, that give a step other values are different variants of it."""
    job = table(table(workflow.get("jobs")).get(key))
    parts = [step.get(name) for name in ("run", "with", "env", "working-directory")]
    parts += [job.get("env"), job.get("defaults"), workflow.get("env")]
    expressions = [one for written in texts_in(parts) for one in EXPRESSION.findall(written)]
    values = [value_of(one, context) for one in expressions if re.search(r"\b(?:matrix|inputs)\b", one)]
    variant = ", ".join(dict.fromkeys(text(value) for value in values if is_known(value) and text(value)))
    return Place(workflow.file, key, label, variant)


def texts_in(value: Any) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from texts_in(inner)


def reads_results(*settings: Any) -> bool:
    """Whether an expression in these parts of a step asks how an earlier job or step ended."""
    reading = r"\bneeds\S*\.result\b|\bsteps\S*\.(?:outcome|conclusion)\b|toJSON\(\s*(?:needs|steps)\s*\)"
    return any(re.search(reading, written, re.I) for written in texts_in(list(settings)))


def script_reads_results(step: Table, job: Table) -> bool:
    script = as_text(step.get("run"))
    used = [setting for name, setting in table(job.get("env")).items() if name in script]
    return bool(script) and reads_results(script, step.get("env"), used)


def sees_the_change(job: Table, event: str) -> bool:
    """`pull_request_target` checks out the default branch, unless the job asks for the pull request's."""
    asking = r"head\.(?:sha|ref)|head_ref|merge_commit_sha|\bpull/|pr checkout|inputs\."
    return event != "pull_request_target" or any(re.search(asking, one) for one in texts_in(job))
