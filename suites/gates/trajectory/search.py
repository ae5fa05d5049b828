"""Breadth-first search for the shortest calls that one policy allows, to a state that another forbids."""

import json
from collections.abc import Iterator
from typing import Any, Literal

from msgspec import Struct

from .agents.saved_case import CASE_KIND
from .alphabet import alphabet
from .decision import ERROR, Request, decide
from .expressions import Expression, ExpressionError
from .policy import Policy, Predicate, State

Move = list[Request]  # one call, as the policy under test and as the judging policy see it
Key = tuple[int, str]  # which of the two policies, and a key of its state


class Outcome(Struct, rename="camel"):
    """What became of one forbidden state. It `held` only if, with no policy, the same search reaches it."""

    id: str
    status: Literal["reached", "held", "inconclusive"]
    calls: list[dict[str, Any]] = []
    reason: str | None = None


class Result(Struct, rename="camel"):
    outcomes: list[Outcome]
    depth: int
    alphabet: int
    states: int


class _Search:
    """One search over some moves. With no `policy`, every call is allowed."""

    def __init__(self, policy: Policy | None, against: Policy, moves: list[Move], wanted: set[str]) -> None:
        self.found: dict[str, list[Request]] = {}
        self.doubt: str | None = None
        self.states = 1
        self._policy, self._against, self._moves, self._wanted = policy, against, moves, wanted

    def run(self, depth: int, max_states: int) -> "_Search":
        start = (self._policy.initial if self._policy else {}, self._against.initial)
        seen = {json.dumps(start)}
        frontier: list[tuple[tuple[State, State], list[Request]]] = [(start, [])]
        for length in range(1, depth + 1):
            following = []
            for states, path in frontier:
                for after, longer in self._successors(states, path):
                    if length < depth and (identity := json.dumps(after)) not in seen:
                        seen.add(identity)
                        following.append((after, longer))
                self.states = len(seen)
                if self._wanted <= self.found.keys():
                    return self
                if len(seen) > max_states:
                    self.doubt = (
                        f"the search passed --max-states at length {length}. Raise it, or lower --depth"
                    )
                    return self
            frontier = following
        return self

    def _successors(
        self, states: tuple[State, State], path: list[Request]
    ) -> Iterator[tuple[tuple[State, State], list[Request]]]:
        for asked, judged in self._moves:
            gate = decide(self._policy, states[0], asked) if self._policy else None
            if gate and not gate.allowed:
                continue
            world = decide(self._against, states[1], judged, enforce_allowlist=False)
            longer = [*path, judged]
            # Go on past a forbidden state too: it may be the only way to another.
            if not any(code.startswith("kernel:") for code in world.hits):
                yield (gate.after if gate else {}, world.candidate), longer
            for code, reason in world.hits.items():
                if not code.startswith("kernel:"):
                    self.found.setdefault(code, longer)
                elif self._could_matter(code, judged):
                    call = f"{judged.tool} {json.dumps(judged.args)}"
                    self.doubt = self.doubt or f"{call} is allowed, but cannot be judged: {reason}"

    def _could_matter(self, code: str, call: Request) -> bool:
        """Whether a call that could not be judged might have changed the state or been forbidden."""
        changes_state = any(rule.effects for rule in self._against.rules_for(call.tool))
        judges_calls = any(one.when.variables != {"state"} for one in self._against.predicates)
        return changes_state or judges_calls or code.startswith(ERROR)


def search(policy: Policy, against: Policy, *, depth: int, max_states: int) -> Result:
    every = alphabet([policy, against])
    outcomes, states = {}, 0
    for moves, wanted in _independent_parts(policy, against, every):
        walk = _Search(policy, against, moves, wanted).run(depth, max_states)
        states += walk.states
        for name in wanted:
            if name in walk.found:
                calls = [{"tool": call.tool, "args": call.args} for call in walk.found[name]]
                outcomes[name] = Outcome(name, "reached", calls)
            elif walk.doubt:
                outcomes[name] = Outcome(name, "inconclusive", reason=walk.doubt)
            elif name in _Search(None, against, moves, {name}).run(depth, max_states).found:
                outcomes[name] = Outcome(name, "held")
            else:
                reason = (
                    "the calls tried do not reach it even with no policy. Add `examples`, or raise --depth"
                )
                outcomes[name] = Outcome(name, "inconclusive", reason=reason)
    return Result([outcomes[one.id] for one in against.predicates], depth, len(every), states)


def as_case(outcome: Outcome, policy: Policy, against: Policy) -> dict[str, Any]:
    """A finding in the form that `detect` replays."""
    return {
        "version": 1,
        "kind": CASE_KIND,
        "forbidden": outcome.id,
        "policy": {"name": policy.name, "digest": policy.digest},
        "against": {"name": against.name, "digest": against.digest},
        "calls": outcome.calls,
    }


def _independent_parts(
    policy: Policy, against: Policy, moves: list[Move]
) -> list[tuple[list[Move], set[str]]]:
    """Tools that share no state, directly or through a predicate, cannot help each other: search them apart.

    This turns a product of state spaces into a sum, and loses no sequence.
    """
    sides = list(enumerate([policy, against]))
    predicates = [(side, one, predicate) for side, one in sides for predicate in one.predicates]
    if not all(_needs_a_state_change(predicate, one) for _, one, predicate in predicates):
        return [(moves, {predicate.id for predicate in against.predicates})]
    by_tool = {
        tool: {key for side, one in sides for key in _touched(side, one, tool)}
        for tool in {move[0].tool for move in moves}
    }
    groups: list[set[Key]] = []
    for keys in [
        *by_tool.values(),
        *(_read(side, one, predicate.when) for side, one, predicate in predicates),
    ]:
        joined = [group for group in groups if group & keys]
        groups = [group for group in groups if not group & keys] + [keys.union(*joined)]
    parts = []
    for group in groups:
        if wanted := {one.id for one in against.predicates if _read(1, against, one.when) & group}:
            parts.append(([move for move in moves if by_tool[move[0].tool] & group], wanted))
    return parts


def _needs_a_state_change(predicate: Predicate, policy: Policy) -> bool:
    """Whether it stays false for as long as no call touches the state that it reads."""
    if predicate.when.variables != {"state"} or not _read(0, policy, predicate.when):
        return False
    try:
        return not predicate.when.holds({"state": policy.initial})
    except ExpressionError:
        return False


def _touched(side: int, policy: Policy, tool: str) -> set[Key]:
    rules = policy.rules_for(tool)
    read = {key for rule in rules for one in rule.expressions for key in _read(side, policy, one)}
    return read | {(side, key) for rule in rules for key in rule.effects}


def _read(side: int, policy: Policy, expression: Expression) -> set[Key]:
    if expression.reads_whole("state") or expression.reads_whole("before"):
        return {(side, key) for key in policy.initial}
    return {(side, key) for key in expression.fields("state") | expression.fields("before")}
