"""Whether a job is in a pipeline, by `rules`, `only` and `except`."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple

from ...files import Files, as_list, as_text
from ..located import Table, table
from ..merging import Changes, Hole, World
from ..patterns import matches_in_gitlab
from .config import Config
from .variables import MERGE_REQUEST, Variables, expanded, holds, matches


class Chosen(NamedTuple):
    """The rule that lets a job in, or why none does. Without `rules`, the rule is empty."""

    rule: Table | None
    hole: Hole | None = None


@dataclass
class Rules:
    files: Files
    world: World
    event: str
    ask: Callable[[Callable[[Changes], bool]], bool] | None
    """None if the change is not known, so that any file may be in it."""

    def for_job(self, config: Config, name: str, variables: Variables) -> Chosen:
        job = config.jobs[name]
        for include in config.conditions.get(name, ()):
            if (chosen := self.choose(include, f"the file of job {name}", variables)).rule is None:
                return chosen
        if "rules" in job:
            return self.choose(job, f"job {name}", variables)
        has_workflow = "rules" in table(config.top.get("workflow"))
        is_child = variables["CI_PIPELINE_SOURCE"] != self.event
        usual = {} if has_workflow or is_child else {"refs": ["branches", "tags"]}
        for key, wanted in (("only", True), ("except", False)):
            written = job.get(key)
            tests = written if isinstance(written, dict) else {"refs": written} if written else {}
            for kind, values in ((usual if wanted else {}) | tests).items():
                if self._only(kind, values, variables, job.place(key)) != wanted:
                    explain = _filtered if kind == "changes" else _left_out
                    place = table(written).place(kind) if kind in table(written) else job.place(key)
                    return Chosen(None, explain(place, f"job {name}") if written else None)
        return Chosen(Table())

    def choose(self, section: Table, subject: str, variables: Variables) -> Chosen:
        """The first rule that matches decides."""
        hole = None
        for rule in map(table, as_list(section.get("rules"))):
            is_never, condition = rule.get("when") == "never", as_text(rule.get("if"))
            # An ordinary merge request has no label that turns a job off. One that turns it on is unknown.
            unlabelled = {**variables, "CI_MERGE_REQUEST_LABELS": None}
            known = unlabelled if holds(condition, unlabelled) is not is_never else variables
            if condition and not self._holds(condition, known, rule.place("if")):
                continue
            if "exists" in rule and not self._exists(rule["exists"], variables, rule.place("exists")):
                continue
            by_paths = _filtered(rule.place("changes"), subject) if "changes" in rule else None
            if by_paths and not self._changed(rule["changes"], variables, rule.place("changes")):
                hole = hole or (None if is_never else by_paths)
            elif is_never:
                return Chosen(None, by_paths or hole or _left_out((rule.file, rule.line), subject))
            else:
                return Chosen(rule, hole)
        if "rules" not in section:
            return Chosen(Table())
        return Chosen(None, hole or _left_out(section.place("rules"), subject))

    def _only(self, kind: str, values: Any, variables: Variables, place: tuple[str, int]) -> bool:
        if kind == "changes":
            return self._changed(values, variables, place)
        if kind == "variables":
            return any(self._holds(as_text(one), variables, place) for one in as_list(values))
        if kind != "refs":
            return self.world.suppose(f"whether `{kind}` holds", place)
        names = [as_text(one).partition("@")[0] for one in as_list(values)]
        if self.event == MERGE_REQUEST:
            return "merge_requests" in names
        branch = variables["CI_COMMIT_REF_NAME"] or ""
        return any(
            one in ("branches", "pushes", branch) or (one[:1] == "/" and matches(one, branch))
            for one in names
        )

    def _holds(self, expression: str, variables: Variables, place: tuple[str, int]) -> bool:
        if (answer := holds(expression, variables)) is not None:
            return answer
        return self.world.suppose(f"whether `{' '.join(expression.split())}` holds", place)

    def _changed(self, written: Any, variables: Variables, place: tuple[str, int]) -> bool:
        patterns = _patterns(written, variables)
        if self.ask is None or not patterns or any("$" in pattern for pattern in patterns):
            return self.world.suppose(f"whether `changes` matches {', '.join(patterns)}", place)
        return self.ask(partial(_any_match, patterns))

    def _exists(self, written: Any, variables: Variables, place: tuple[str, int]) -> bool:
        patterns = [one + "**/*" if one.endswith("/") else one for one in _patterns(written, variables)]
        if "project" in table(written) or any("$" in pattern for pattern in patterns):
            return self.world.suppose(f"whether {', '.join(patterns)} exists", place)
        return _any_match(patterns, self.files.paths)


def _patterns(written: Any, variables: Variables) -> list[str]:
    listed = written.get("paths") if isinstance(written, dict) else written
    return [expanded(as_text(one), variables) for one in as_list(listed)]


def _any_match(patterns: list[str], paths: Any) -> bool:
    return any(matches_in_gitlab(pattern, path) for pattern in patterns for path in paths)


def _filtered(place: tuple[str, int], subject: str) -> Hole:
    fix = (
        "Make `changes` let through every file that the check reads. Only `dir/**/*` matches all of a folder."
    )
    return Hole("path-filter", *place, f"`changes` leaves {subject} out", fix)


def _left_out(place: tuple[str, int], subject: str) -> Hole:
    fix = 'Add a rule for `$CI_PIPELINE_SOURCE == "merge_request_event"`.'
    return Hole("condition", *place, f"this leaves {subject} out for an ordinary merge request", fix)
