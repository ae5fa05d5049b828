"""As much of GitHub's `${{ }}` expressions as can be known before a run."""

import itertools
import operator
import re
from collections.abc import Callable, Iterator, Mapping
from typing import Any

from ..files import as_list, as_table, as_text

MAX_COMBINATIONS = 24
EXPRESSION = re.compile(r"\$\{\{\s*(.*?)\s*\}\}", re.S)
_INNERMOST = re.compile(r"(\w*)\(([^()]*)\)")
_TEXT_TESTS: dict[str, Callable[[str, str], bool]] = {
    "contains": operator.contains,
    "startswith": str.startswith,
    "endswith": str.endswith,
}
_STATUSES = {"always": "true", "success": "true", "cancelled": "false"}
_OTHER_SYSTEM = re.compile(r"windows|macos", re.I)

Context = Mapping[str, str]


def github_context(default_branch: str) -> dict[str, str]:
    pull = "github.event.pull_request"
    return {
        "github.base_ref": default_branch,
        f"{pull}.base.ref": default_branch,
        "github.event.repository.default_branch": default_branch,
        f"{pull}.base.sha": "{{baseline}}",
        "github.event.before": "{{baseline}}",
        "github.event.merge_group.base_sha": "{{baseline}}",
        "github.sha": "HEAD",
        "github.event.after": "HEAD",
        f"{pull}.head.sha": "HEAD",
        "github.workspace": "{{clone}}",
        "runner.os": "Linux",
        "runner.temp": "/tmp",
    }


def filled(text: str, context: Context) -> str:
    """`text` with each expression that has a known value replaced. The others stay."""
    text = re.sub(r"origin/\$\{\{\s*github\.(?:head_ref|event\.pull_request\.head\.ref)\s*\}\}", "HEAD", text)

    def fill(found: re.Match[str]) -> str:
        value = value_of(found[1], context)
        return found[0] if value is None else value

    return EXPRESSION.sub(fill, text)


def value_of(expression: str, context: Context) -> str | None:
    """None if it cannot be known. Covers names, literals, brackets, logic and the simple functions."""
    known = dict(context)

    def named(value: str | None) -> str:
        """A temporary name to replace a string or a bracket, so that no nesting is left."""
        name = f"_{next(numbers)}"
        known.update({} if value is None else {name: value})
        return name

    def inner(found: re.Match[str]) -> str:
        function, values = found[1].lower(), [_flat_value(one, known) for one in found[2].split(",")]
        if function in _TEXT_TESTS and len(values) == 2 and None not in values:
            whole, part = (str(value).lower() for value in values)
            return named(str(_TEXT_TESTS[function](whole, part)).lower())
        return named(_STATUSES.get(function) if function else values[0])

    numbers, changes = itertools.count(), 1
    expression = re.sub(r"'([^']*)'", lambda found: named(found[1]), expression)
    while changes:
        expression, changes = _INNERMOST.subn(inner, expression)
    return _flat_value(expression, known)


def _flat_value(expression: str, context: Context) -> str | None:
    value: str | None = ""
    unknown = False
    for option in expression.split("||"):
        terms = [_term(term.strip(), context) for term in option.split("&&")]
        value = next((t for t in terms if t in ("", "false")), None if None in terms else terms[-1])
        if value not in (None, "", "false"):
            return value
        unknown = unknown or value is None
    return None if unknown else value


def is_false(condition: str, context: Context) -> bool:
    return value_of(EXPRESSION.sub(r"\1", condition), context) in ("", "false") and bool(condition.strip())


def _term(term: str, context: Context) -> str | None:
    if comparison := re.fullmatch(r"(.+?)\s*([=!])=\s*(.+)", term):
        left, right = _term(comparison[1], context), _term(comparison[3], context)
        if left is None or right is None:
            return None
        return str((left.lower() == right.lower()) == (comparison[2] == "=")).lower()
    if term.startswith("!"):
        value = _term(term[1:].strip(), context)
        return None if value is None else str(value in ("", "false")).lower()
    if re.fullmatch(r"true|false|[\d.]+", term):
        return term
    # A key that this row of a known matrix lacks is empty.
    return context.get(term, "" if term.startswith("matrix.") and "matrix" in context else None)


def combinations(matrix: Any) -> list[dict[str, str]]:
    """The rows of a matrix as contexts. Other systems' rows count only if there is none for Linux."""
    if not isinstance(matrix, dict):
        return [{}]
    axes = {key: as_list(values) for key, values in matrix.items() if key not in ("include", "exclude")}
    products = itertools.islice(itertools.product(*axes.values()), 256) if axes else iter(())
    rows = [dict(zip(axes, values, strict=True)) for values in products]
    banned = [dict(_flat("", one)) for one in as_list(matrix.get("exclude")) if as_table(one)]
    rows = [row for row in rows if not any(one.items() <= dict(_flat("", row)).items() for one in banned)]
    added = []
    for extra in map(as_table, as_list(matrix.get("include"))):
        fitting = [
            row
            for row in rows
            if all(dict(_flat("", row[k])) == dict(_flat("", v)) for k, v in extra.items() if k in axes)
        ]
        for row in fitting:
            row.update(extra)
        added += [] if fitting else [extra]
    contexts = [{"matrix": "", **dict(_flat("matrix", row))} for row in rows + added]
    on_linux = [one for one in contexts if not _OTHER_SYSTEM.search(" ".join(one.values()))]
    return (on_linux or contexts)[:MAX_COMBINATIONS] or [{}]


def _flat(name: str, value: Any, depth: int = 2) -> Iterator[tuple[str, str]]:
    if isinstance(value, str):
        yield name, value
    elif isinstance(value, list):
        yield name, " ".join(map(as_text, value))
    for key, inner in as_table(value).items() if depth else ():
        yield from _flat(f"{name}.{key}", inner, depth - 1)
