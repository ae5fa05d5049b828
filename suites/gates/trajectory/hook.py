"""One call that an agent is about to make: find its evidence chain, decide and record."""

import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NoReturn

from ...errors import UserError
from ...reading import decode, parse_json
from . import canonical
from .agents import agents
from .agents.interface import Agent, HookEvent
from .edits import Place
from .events import History
from .facts import explain, request_for
from .kernel import Kernel
from .policy import Policy, shipped_names
from .store import FileChain

DEFAULT_TIMEOUT = 20


def parse_event(data: bytes) -> tuple[Agent, HookEvent]:
    """The event on standard input, and the agent that sent it."""
    document, errors = parse_json(decode(data, source="standard input"), source="standard input"), []
    for agent in agents():
        try:
            event = agent.parse_event(document)
        except UserError as error:
            errors.append(error)
            continue
        if not event.tool_name:
            raise UserError("the event names no tool. Try --self-test.")
        return agent, event
    raise errors[0]


def judge(
    policy: Policy,
    event: HookEvent,
    *,
    state_dir: Path,
    agent: Agent | None = None,
    anchor_dir: Path | None = None,
    key: bytes | None = None,
) -> str | None:
    """Why the call is blocked, or None. Either way, the decision is on disk before this returns."""
    cwd = os.path.abspath(event.cwd or ".")
    place = Place(project_root(cwd), cwd, live=True)
    now, history = int(time.time()), _history(policy, agent or agents()[0], event)
    request = request_for(policy, event.tool_name, event.tool_input, time=now, place=place, history=history)
    chain = FileChain(state_dir / _chain_name(policy, event, place), anchor_dir=anchor_dir, key=key)
    title = " ".join(filter(None, [event.session_id, event.tool_use_id]))
    decision = Kernel(policy, chain).submit(request, title=title).decision
    return None if decision.allowed else explain(request, decision)


def project_root(cwd: str) -> str:
    """The folder that the agent's host names comes first, because the agent can change `cwd`."""
    if named := _named_project():
        return os.path.abspath(named)
    folders = (Path(cwd), *Path(cwd).parents)
    return str(next((folder for folder in folders if os.path.lexists(folder / ".git")), cwd))


def from_project(path: Path) -> Path:
    """Relative paths start at the project. Otherwise the agent could reset its state with a `cd`."""
    return Path(_named_project(), path.expanduser())


def policy_source(given: str) -> str:
    return given if given in shipped_names() or not given else os.path.abspath(from_project(Path(given)))


def _named_project() -> str:
    return next(filter(None, (os.environ.get(agent.project_variable) for agent in agents())), "")


def _history(policy: Policy, agent: Agent, event: HookEvent) -> History:
    if event.transcript_path and "targets" in policy.facts_for(event.tool_name):
        from .agents.history import LiveHistory

        return LiveHistory(agent, Path(event.transcript_path).expanduser())

    def missing(_values: Sequence[str]) -> NoReturn:
        raise UserError("the event has no `transcript_path`, and this policy must read the transcript.")

    return missing


def _chain_name(policy: Policy, event: HookEvent, place: Place) -> str:
    """The name depends on the policy's path and not its content, so that state survives an edit."""
    if policy.scope == "session" and not event.session_id:
        raise UserError("the event has no `session_id`, and this policy keeps its state by session.")
    origin = policy.source if policy.source in shipped_names() else _real(policy.source)
    owner = {"user": "", "project": _real(place.root), "session": event.session_id or ""}[policy.scope]
    identity = canonical.digest([canonical.printable(part) for part in (origin, policy.scope, owner)])
    label = "".join(char if char.isascii() and char.isalnum() else "-" for char in Path(origin).stem)
    return f"{label.strip('-')[:60] or 'policy'}-{identity[:24]}.jsonl"


def _real(path: str) -> str:
    return os.path.realpath(os.path.expanduser(path))
