"""The calls that a search tries, drawn from what the two policies say about their tools."""

import itertools
import re
from collections.abc import Iterator, Sequence
from typing import Any

from ...errors import UserError
from . import canonical
from .decision import Request
from .edits import Place
from .expressions import STRING_LITERAL, Expression
from .facts import request_for
from .policy import Policy, Rule
from .provenance import Tracer

_MAX_CALLS_PER_TOOL = 2000
_LEFT_OUT = object()
_PLACE = Place("/project", "/project")


def alphabet(policies: Sequence[Policy]) -> list[list[Request]]:
    """Each call, as each of the policies would be asked about it."""
    calls = {}
    for tool, args in _calls(policies):
        request = Request.of(tool, args)
        if request.args is not None:
            calls[canonical.dumps([tool, request.args])] = request
    return [
        [request_for(policy, call.tool, call.args, place=_PLACE, trace=Tracer().trace) for policy in policies]
        for call in calls.values()
    ]


def _calls(policies: Sequence[Policy]) -> Iterator[tuple[str, dict[str, Any]]]:
    patterns = (pattern for policy in policies for rule in policy.rules for pattern in rule.patterns)
    for tool in dict.fromkeys(re.sub(r"[*?]", "x", pattern) for pattern in patterns):
        choices = _choices(tool, policies)
        combinations = list(itertools.islice(itertools.product(*choices.values()), _MAX_CALLS_PER_TOOL + 1))
        if len(combinations) > _MAX_CALLS_PER_TOOL:
            raise UserError(
                f"{tool!r} has over {_MAX_CALLS_PER_TOOL} argument combinations. Give it short `examples`."
            )
        for values in combinations:
            yield tool, {name: one for name, one in zip(choices, values, strict=True) if one is not _LEFT_OUT}
    yield from ((call.tool, call.args) for policy in policies for test in policy.tests for call in test.calls)


def _choices(tool: str, policies: Sequence[Policy]) -> dict[str, list[Any]]:
    rules = [rule for policy in policies for rule in policy.rules_for(tool)]
    every = [one for policy in policies for one in policy.expressions_for(tool)]
    names = [name for one in every for name in sorted(one.fields("args"))]
    names += [name for rule in rules for name in (*rule.args, *rule.examples)]
    related, state = _related(tool, policies)
    choices = {}
    for name in dict.fromkeys(names):
        # Where the policies disagree on a type, the values that only one accepts are the interesting ones.
        kinds = sorted({rule.args[name].removesuffix("?") for rule in rules if name in rule.args}) or ["any"]
        values = (value for kind in kinds for value in _values(name, kind, rules, related, state))
        choices[name] = list({repr(value): value for value in values}.values())
        optional = any(rule.args.get(name, "").endswith("?") for rule in rules)
        if optional or any(re.search(rf"\bhas\(\s*args\.{re.escape(name)}\b", one.code) for one in every):
            choices[name].append(_LEFT_OUT)
    return choices


def _related(tool: str, policies: Sequence[Policy]) -> tuple[list[Expression], list[Any]]:
    """The tool's expressions and the predicates that it can affect, and the initial state that they read."""
    expressions, values = [], []
    for policy in policies:
        rules = policy.rules_for(tool)
        written = {key for rule in rules for key in rule.effects}
        own = [one for rule in rules for one in rule.expressions]
        own += [
            p.when
            for p in policy.predicates
            if p.when.fields("state") & written or "args" in p.when.variables
        ]
        expressions += own
        values += [policy.initial[key] for one in own for key in sorted(one.fields("state"))]
    return expressions, values


def _values(
    name: str, kind: str, rules: list[Rule], related: list[Expression], state: list[Any]
) -> list[Any]:
    given = [value for rule in rules for value in rule.examples.get(name, [])]
    limits = [float(found) for one in related for found in re.findall(r"\b\d+(?:\.\d+)?\b", one.code)]
    limits += [value for value in state if type(value) in (int, float)]
    numbers = [canonical.normalise(limit + step) for limit in [*limits, 0] for step in (0, 1, -1)]
    literals = [found.lstrip("rR")[1:-1] for one in related for found in STRING_LITERAL.findall(one.source)]
    strings = [*literals, *_strings(state), "other"]
    if kind in ("amount", "decimal", "integer"):  # policies go wrong at their limits, so always try those
        return given + [number for number in numbers if number >= 0 or kind == "integer"]
    by_kind: dict[str, list[Any]] = {
        "string": strings,
        "bool": [False, True],
        "list": [[], *([one] for one in strings)],
        "map": [{}],
        "any": [*strings, *numbers, False, True],
    }
    return given or by_kind[kind]


def _strings(value: Any) -> list[str]:
    if isinstance(value, dict | list):
        return [
            one for item in (value.values() if isinstance(value, dict) else value) for one in _strings(item)
        ]
    return [value] if isinstance(value, str) else []
