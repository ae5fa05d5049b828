"""Deciding one call: a pure function of the policy, the state and the request."""

import time
from typing import Any

from msgspec import Struct

from . import arguments, canonical
from .expressions import Expression, ExpressionError
from .policy import Policy, Rule, State

UNKNOWN_TOOL = "kernel:unknown-tool"
BAD_ARGUMENT = "kernel:bad-argument"
NOT_ALLOWED = "kernel:not-allowed"
ERROR = "kernel:error"


class Request(Struct, frozen=True, forbid_unknown_fields=True):
    """All that a decision depends on, so that it can be replayed. Make one with `Request.of`."""

    tool: str
    args: dict[str, Any] | None  # None: the arguments could not be read, and `facts` says why
    time: int = 0
    facts: dict[str, Any] = {}

    @classmethod
    def of(cls, tool: str, args: Any, *, time: int = 0) -> "Request":
        tool = canonical.printable(tool)
        if not isinstance(args, dict):
            return cls(tool, None, time, {"problem": "they are not a valid JSON object"})
        try:
            return cls(tool, canonical.normalise(args), time)
        except ValueError as error:
            return cls(tool, None, time, {"problem": str(error)})


class Decision(Struct, frozen=True):
    before: State
    candidate: State
    hits: dict[str, str]  # each code, and its reason for display

    @property
    def allowed(self) -> bool:
        return not self.hits

    @property
    def after(self) -> State:
        return self.candidate if self.allowed else self.before

    @property
    def effect(self) -> State:
        return {
            key: value
            for key, value in self.candidate.items()
            if canonical.dumps(value) != canonical.dumps(self.before[key])
        }

    @property
    def reason(self) -> str:
        return "; ".join(f"{code}: {reason}" for code, reason in self.hits.items())


class _Refused(Exception):
    def __init__(self, code: str, reason: str) -> None:
        self.code, self.reason = code, reason


def decide(policy: Policy, state: State, request: Request, *, enforce_allowlist: bool = True) -> Decision:
    """Allowlist, candidate state, then every predicate. Whatever cannot be evaluated blocks.

    Without `enforce_allowlist`, the result says what the call would do to the state if it ran.
    """
    try:
        variables = _candidate(policy, state, request, enforce_allowlist)
    except _Refused as refused:
        return Decision(state, state, {refused.code: refused.reason})
    hits: dict[str, str] = {}
    for predicate in policy.predicates:
        try:
            if predicate.when.holds(variables):
                hits[predicate.id] = predicate.message
        except ExpressionError as error:
            hits[f"{ERROR}:{predicate.id}"] = f"the predicate failed: {error}"
    return Decision(state, variables["state"], hits)


def _candidate(policy: Policy, state: State, request: Request, enforce_allowlist: bool) -> dict[str, Any]:
    rules = policy.rules_for(request.tool)
    if enforce_allowlist and not rules:
        raise _Refused(UNKNOWN_TOOL, f"the policy does not list the tool {request.tool!r}")
    if request.args is None:
        raise _Refused(BAD_ARGUMENT, f"the arguments cannot be used: {request.facts.get('problem')}")
    args = request.args
    try:
        for rule in rules:
            args = args | arguments.checked(request.args, rule.args)
    except ValueError as error:
        raise _Refused(BAD_ARGUMENT, str(error)) from None
    declared = {name for rule in rules for name in rule.args}
    args = {name: value for name, value in args.items() if value is not None or name not in declared}
    variables: dict[str, Any] = request.facts | {
        "state": state,
        "before": state,
        "tool": request.tool,
        "args": args,
        "now": request.time,
        "day": time.strftime("%Y-%m-%d", time.gmtime(request.time)),
    }
    signed = {name for rule in rules for name, kind in rule.args.items() if kind.startswith("integer")}
    for rule in rules:
        if enforce_allowlist and rule.allow:
            _check_allowed(rule.allow, variables)
        variables["state"] = variables["state"] | _effects(policy, rule, variables, signed)
    return variables


def _check_allowed(allow: Expression, variables: dict[str, Any]) -> None:
    try:
        if not allow.holds(variables):
            raise _Refused(NOT_ALLOWED, f"{variables['tool']} is allowed only when {allow.source}")
    except ExpressionError as error:
        raise _Refused(ERROR, f"`allow` failed: {error}") from None


def _effects(policy: Policy, rule: Rule, variables: dict[str, Any], signed: set[str]) -> State:
    changes = {}
    for key, expression in rule.effects.items():
        if type(policy.initial[key]) in (int, float):
            _refuse_negative(expression, variables["args"], signed)
        try:
            changes[key] = policy.fit(key, expression.value(variables))
        except (ExpressionError, ValueError) as error:
            raise _Refused(ERROR, f"the effect on {key!r} failed: {error}") from None
    return changes


def _refuse_negative(expression: Expression, args: dict[str, Any], signed: set[str]) -> None:
    """A negative amount would refill a budget, so it is refused unless its type is `integer`."""
    read = args.keys() if expression.reads_whole("args") else expression.fields("args") & args.keys()
    for name in sorted(read - signed):
        if arguments.has_negative(args[name]):
            raise _Refused(BAD_ARGUMENT, f"the argument {name!r} is counted, so it cannot be negative")
