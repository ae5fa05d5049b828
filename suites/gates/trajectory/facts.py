"""Turns a call into a request that carries the facts its policy reads."""

from collections.abc import Callable
from typing import Any

from . import canonical
from .decision import Decision, Request
from .edits import Place, edits_of, paths_of
from .policy import Policy

# Gives the fact `targets` for a tool and its arguments.
Trace = Callable[[str, dict[str, Any]], list[dict[str, str]]]


def request_for(
    policy: Policy, tool: str, args: Any, *, time: int = 0, place: Place, trace: Trace
) -> Request:
    request = Request.of(tool, args, time=time)
    if request.args is None:
        return request
    wanted, facts = policy.facts_for(request.tool), dict[str, Any]()
    try:
        if "edits" in wanted:
            facts["edits"] = edits_of(request.tool, request.args, place)
        if "paths" in wanted:
            facts["paths"] = paths_of(request.tool, request.args, place)
        if "targets" in wanted:
            facts["targets"] = trace(request.tool, request.args)
        return Request(request.tool, request.args, time, canonical.normalise(facts))
    except ValueError as error:
        return Request(request.tool, None, time, {"problem": canonical.printable(str(error))})


def explain(request: Request, decision: Decision) -> str:
    """Why a call was blocked, with any target that the text of a tool's output supplied."""
    supplied = "; ".join(
        f"{target['argument']} = {target['value']!r}, from {target['source']}"
        for target in request.facts.get("targets", [])
        if target["origin"] == "text"
    )
    return f"{decision.reason} ({supplied})" if supplied else decision.reason
