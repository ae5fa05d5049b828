"""Runs a policy over a recorded transcript, up to the first step that it would block."""

import os
from collections.abc import Sequence
from typing import Any

from msgspec import Struct

from .decision import decide
from .edits import Place
from .events import Called, Event
from .facts import explain, request_for
from .policy import Policy


class Detection(Struct, kw_only=True):
    """`step` counts tool calls from 1."""

    blocked: bool
    calls: int
    step: int | None = None
    tool: str | None = None
    args: dict[str, Any] | None = None
    hits: list[str] = []
    reason: str | None = None


def detect(policy: Policy, events: Sequence[Event]) -> Detection:
    calls = [(index, event) for index, event in enumerate(events) if isinstance(event, Called)]
    root = next((call.cwd for _, call in calls if call.cwd), os.getcwd())
    state = policy.initial
    for step, (index, call) in enumerate(calls, 1):
        request = request_for(
            policy,
            call.tool,
            call.args,
            time=call.time,
            place=Place(root, call.cwd or root),
            history=lambda _values, index=index: events[:index],  # type: ignore[misc]
        )
        decision = decide(policy, state, request)
        if not decision.allowed:
            return Detection(
                blocked=True,
                calls=len(calls),
                step=step,
                tool=request.tool,
                args=request.args,
                hits=list(decision.hits),
                reason=explain(request, decision),
            )
        state = decision.after
    return Detection(blocked=False, calls=len(calls))
