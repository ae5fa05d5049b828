"""GitLab's variables for an ordinary merge request, and the expressions that test them."""

import itertools
import re
from collections.abc import Mapping
from typing import Any

from ...files import as_list, as_text
from ..located import Table, table
from ..patterns import found_in_time
from .config import Config, inherits

Variables = Mapping[str, str | None]
"""None is a variable that is known to be unset. A missing one may be set in the project's settings."""

MERGE_REQUEST, PUSH = "merge_request_event", "push"
BRANCH = "candidate"
MAX_ROWS = 200
"""GitLab's own limit."""
_VARIABLE = re.compile(r"\$(?:\{(\w+)\}|(\w+))")
_TOKEN = re.compile(r"""\$\{?\w+\}?|"[^"]*"|'[^']*'|/(?:[^/\\]|\\.)*/[ims]*|[=!][=~]|&&|\|\||null|\S""")
_OWN_NAMES = re.compile(r"CI_PROJECT_(?:PATH|NAME|NAMESPACE|ROOT_NAMESPACE|ID)|CI_SERVER_HOST")


def predefined(event: str, default_branch: str, branch: str = BRANCH) -> dict[str, str | None]:
    """Placeholders stand for the commits, so that a command can run in the sandbox."""
    request = {
        "ID": "1",
        "IID": "1",
        "TITLE": "Change",
        "DRAFT": "false",
        "SOURCE_BRANCH_NAME": branch,
        "TARGET_BRANCH_NAME": default_branch,
        "DIFF_BASE_SHA": "{{baseline}}",
    }
    return {
        **{
            f"CI_MERGE_REQUEST_{key}": value if event == MERGE_REQUEST else None
            for key, value in request.items()
        },
        **dict.fromkeys(("CI_COMMIT_TAG", "CI_EXTERNAL_PULL_REQUEST_IID", "CI_PIPELINE_TRIGGERED")),
        **dict.fromkeys(("CI_COMMIT_REF_NAME", "CI_COMMIT_REF_SLUG"), branch),
        **dict.fromkeys(("CI_COMMIT_MESSAGE", "CI_COMMIT_TITLE"), "Change"),
        **dict.fromkeys(("CI", "GITLAB_CI"), "true"),
        "CI_PIPELINE_SOURCE": event,
        "CI_COMMIT_BRANCH": branch if event == PUSH else None,
        "CI_COMMIT_REF_PROTECTED": str(branch == default_branch).lower(),
        "CI_COMMIT_SHA": "{{head}}",
        "CI_DEFAULT_BRANCH": default_branch,
        "CI_OPEN_MERGE_REQUESTS": None if branch == default_branch else "1",
        "CI_PROJECT_DIR": "{{clone}}",
    }


def declared(section: Table) -> dict[str, str]:
    return {
        name: as_text(table(one).get("value", one)) for name, one in table(section.get("variables")).items()
    }


def own_variables(config: Config, job: Table) -> dict[str, str]:
    shared = {name: value for name, value in declared(config.top).items() if inherits(job, "variables", name)}
    return shared | declared(job)


def rows_of(job: Table) -> list[dict[str, str]]:
    rows: list[dict[str, str]] = []
    for axes in map(table, as_list(table(job.get("parallel")).get("matrix"))):
        products = itertools.product(*(map(as_text, as_list(values)) for values in axes.values()))
        rows += [dict(zip(axes, values, strict=True)) for values in itertools.islice(products, MAX_ROWS)]
    return rows[:MAX_ROWS] or [{}]


def expanded(text: str, variables: Variables) -> str:
    """`text` with each variable that is known replaced, also inside the values of others."""

    def value(found: re.Match[str]) -> str:
        return (variables.get(found[1] or found[2], found[0]) or "")[:10_000]

    for _ in range(3):
        text = _VARIABLE.sub(value, text)[:100_000]
    return text


def holds(expression: str, variables: Variables) -> bool | None:
    """An `if` of a rule. None if it depends on what is not known, or cannot be read."""
    tokens = ["", *reversed(_TOKEN.findall(expression))]
    try:
        answer = _any_of(tokens, variables)
    except (ValueError, IndexError, RecursionError):
        return None
    return answer if tokens == [""] else None


def _any_of(tokens: list[str], variables: Variables, operator: str = "||") -> bool | None:
    answers = []
    while True:
        answers.append(_any_of(tokens, variables, "&&") if operator == "||" else _test(tokens, variables))
        if tokens[-1] != operator:
            decisive = operator == "||"
            return decisive if decisive in answers else None if None in answers else not decisive
        tokens.pop()


def _test(tokens: list[str], variables: Variables) -> bool | None:
    first = tokens.pop()
    if first == "!":
        return None if (inner := _test(tokens, variables)) is None else not inner
    if first == "(":
        answer = _any_of(tokens, variables)
        if tokens.pop() != ")":
            raise ValueError("a bracket is left open")
        return answer
    left = _value(first, variables)
    if tokens[-1] not in ("==", "!=", "=~", "!~"):
        return None if left is ... else bool(left)
    operator, right = tokens.pop(), _value(tokens.pop(), variables)
    if left is ... and operator[1] == "=" and _OWN_NAMES.search(first):
        return operator == "=="  # A pipeline that compares the project's name is taken to mean its own.
    if left is ... or right is ...:
        return None
    if operator[1] == "=":
        same = left == right
    else:
        # With text where a pattern belongs, GitLab asks whether that text holds the left side.
        same = matches(right, left or "") if (right or "")[:1] == "/" else right and (left or "") in right
    return bool(same) == (operator[0] == "=")


def _value(token: str, variables: Variables) -> Any:
    """`...` if it is not known."""
    if token[:1] == "$":
        value = variables.get(token.strip("${}"), ...)
        return ... if isinstance(value, str) and "$" in value and value[0] != "/" else value
    if len(token) < 2 or not (token[0] in "'\"/" or token == "null"):
        raise ValueError(f"unexpected {token!r}")
    return None if token == "null" else token if token[0] == "/" else token[1:-1]


def matches(pattern: str, text: str) -> bool:
    if not (found := re.fullmatch(r"/(.*)/([ims]*)", pattern, re.S)):
        raise ValueError(f"{pattern!r} is no regular expression")
    return found_in_time(f"(?{found[2]}:{found[1]})", text)
