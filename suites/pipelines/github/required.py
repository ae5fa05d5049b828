"""Which checks a merge needs: by the suite, by a ruleset in the repository, or by assumption."""

import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from ...files import Files, as_list, as_table, as_text
from ...shell.programs import pattern, program_words
from ...shell.syntax import simple_commands
from ..located import Table
from ..patterns import passes_github_filter
from .expressions import EXPRESSION, Context, filled, holds
from .values import Unknown, is_known, text
from .workflows import has_role, labelled_steps, needs_of, reads_results, script_reads_results

_SETTINGS = re.compile(
    r"(?:\.github/.*(?:rule|protection)|rulesets/).*\.(?:json|ya?ml)|\.github/settings\.ya?ml|\.asf\.yaml",
    re.I,
)
_SUMMARY_NAME = re.compile(
    r"(?<![a-z])(?:all|gate|green|required|success|status|pass|ok|check|complete|done|result|summary|ci)",
    re.I,
)
_OTHER_PURPOSE = re.compile(r"deploy|release|publish|notif|report|comment|label|badge", re.I)
_PRINTED = re.compile(r"""(?m)(?:^|\s)#.*|\b(?:echo|printf) +(?:-\w+ +)*(?:"[^"]*"|'[^']*'|[^\n;&|]*)""")
_FAILS = re.compile(
    r"(?<![\w=\"'-])(?:exit(?![ (]+0)|assert|raise|throw)\b|setFailed|exitCode"
    r"|(?:^|[;&|]|then|else|/bin/) *false *(?:;|$)"
    # A comparison fails its step only if it stands alone, and so is no branch's condition.
    r"|(?:^|;|(?<!\|)\|(?!\|))[ \t]*(?:! +)?(?:test|\[\[?|grep|jq)\s(?!.*(?:\|\||; *then|>))",
    re.M,
)


class Required(NamedTuple):
    names: tuple[str, ...]
    source: str


class Title(NamedTuple):
    """What GitHub calls one row of a job."""

    key: str
    name: str
    row: Any

    @classmethod
    def of(cls, key: str, job: Table, context: Context) -> "Title":
        return cls(key, filled(as_text(job.get("name")), context).strip() or key, context["matrix"])


def is_named(titles: tuple[Title, ...], name: str) -> bool:
    """Whether `name` means this check. `titles` holds the calling jobs' too. In doubt, it does."""
    shape = ""
    for title in reversed(titles):
        spelled = ".*".join(map(re.escape, EXPRESSION.split(title.name)[::2]))
        rest = f"(?: / {shape})?" if shape else ""
        shape = rf"(?:{spelled}|{re.escape(title.key)})(?: \((.*?)\))?{rest}"
    if not (found := re.fullmatch(shape, name, re.I)):
        return False
    return all(
        not is_known(title.row) or not title.row or set(listed.split(", ")) <= set(_values_in(title.row))
        for title, listed in zip(titles, found.groups(), strict=True)
        if listed
    )


def _values_in(value: Any) -> Iterator[str]:
    if isinstance(value, dict | list):
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _values_in(inner)
    elif not isinstance(value, Unknown):
        yield from text(value).split(", ")


def required_in(files: Files, default_branch: str) -> Required | None:
    """What exported rules, the Settings app or Apache's `.asf.yaml` ask of the default branch."""
    paths = [path for path in files.paths if _SETTINGS.fullmatch(path) and "/workflows/" not in path]
    found = {path: names for path in paths if (names := list(_checks(files.data(path), default_branch)))}
    names = [name for some in found.values() for name in some]
    return Required(tuple(dict.fromkeys(names)), ", ".join(found)) if names else None


def _checks(settings: dict[str, Any], branch: str) -> Iterator[str]:
    lists = []
    for ruleset in map(as_table, [settings, *as_list(settings.get("rulesets"))]):
        if ruleset.get("enforcement", "active") == "active" and _covers(ruleset, branch):
            lists += [as_table(as_table(rule).get("parameters")) for rule in as_list(ruleset.get("rules"))]
    apache = as_table(as_table(settings.get("github")).get("protected_branches"))
    protections = [settings, as_table(apache.get(branch))]
    branches = map(as_table, as_list(settings.get("branches")))
    protections += [as_table(one.get("protection")) for one in branches if one.get("name") == branch]
    lists += [as_table(one.get("required_status_checks")) for one in protections]
    for holder in lists:
        for key in ("required_status_checks", "contexts", "checks"):
            names = (as_text(as_table(one).get("context", one)) for one in as_list(holder.get(key)))
            yield from filter(None, names)


def _covers(ruleset: dict[str, Any], branch: str) -> bool:
    refs = as_table(as_table(ruleset.get("conditions")).get("ref_name"))

    def lists(key: str) -> bool:
        patterns = tuple(map(as_text, as_list(refs.get(key))))
        is_special = bool({"~DEFAULT_BRANCH", "~ALL"} & set(patterns))
        return is_special or any(
            passes_github_filter(patterns, one) for one in (f"refs/heads/{branch}", branch)
        )

    return ruleset.get("target", "branch") == "branch" and (
        not refs or (lists("include") and not lists("exclude"))
    )


def sums_up(key: str, job: Table, context: Context) -> bool:
    """Whether a job plainly stands for the jobs that it needs: it has no work of its own."""
    needs = {name: {"result": "success", "outputs": Unknown()} for name in needs_of(job)}
    if not needs or "uses" in job or "environment" in job:
        return False
    if holds(as_text(job.get("if")), {**context, "needs": needs}) is False:
        return False
    steps = [step for _, step in labelled_steps(job) if not has_role(step, "checkout")]
    if not all(_does_no_work(step, job) for step in steps):
        return False
    if any(has_role(step, "all-green") or can_fail(step) for step in steps):
        return True
    title = f"{key} {as_text(job.get('name'))}"
    reports = _OTHER_PURPOSE.search(title) or "GITHUB_STEP_SUMMARY" in str(steps)
    reports = reports or any(has_role(step, "script") for step in steps)
    return bool(_SUMMARY_NAME.search(title)) and not reports


def can_fail(step: Table) -> bool:
    """Whether its script has a command whose purpose is to fail."""
    script = as_text(step.get("run") or as_table(step.get("with")).get("script"))
    return bool(_FAILS.search(_PRINTED.sub(" ", EXPRESSION.sub("x", script))))


def commands_of(step: Table) -> list[str]:
    script = EXPRESSION.sub("x", as_text(step.get("run")))
    return [" ".join(words) for command in simple_commands(script) if (words := program_words(command))]


def only_prints_or_exits(step: Table) -> bool:
    commands = commands_of(step)
    return "run" in step and all(
        re.match(r"exit\b|false$|:$", c) or pattern("checks-nothing").match(c) for c in commands
    )


def _does_no_work(step: Table, job: Table) -> bool:
    if has_role(step, "all-green") or has_role(step, "script"):
        return reads_results(step)
    if any(map(pattern("ships").match, commands_of(step))):
        return False
    return script_reads_results(step, job) or only_prints_or_exits(step)
