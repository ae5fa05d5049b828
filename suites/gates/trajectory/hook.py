"""One Claude Code `PreToolUse` event: find its chain, decide and record."""

import os
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NoReturn

import msgspec

from ...errors import UserError
from ...reading import parse_json
from . import canonical
from .edits import Place
from .facts import History, explain, request_for
from .kernel import Kernel
from .policy import Policy, shipped_names
from .store import FileChain

DEFAULT_TIMEOUT = 20


class HookEvent(msgspec.Struct):
    tool_name: str
    tool_input: dict[str, Any]
    hook_event_name: str = "PreToolUse"
    session_id: str | None = None
    transcript_path: str | None = None
    cwd: str | None = None
    tool_use_id: str | None = None


def parse_event(data: bytes) -> HookEvent:
    try:
        event = msgspec.convert(parse_json(data.decode("utf-8-sig"), source="standard input"), HookEvent)
    except (UnicodeError, msgspec.ValidationError) as error:
        raise UserError(f"standard input is not a PreToolUse event ({error}). Try --self-test.") from None
    if event.hook_event_name != "PreToolUse":
        raise UserError(f"this hook was sent {event.hook_event_name}. Register it for PreToolUse only.")
    if not event.tool_name:
        raise UserError("the event names no tool. Try --self-test.")
    return event


def judge(
    policy: Policy,
    event: HookEvent,
    *,
    state_dir: Path,
    anchor_dir: Path | None = None,
    key: bytes | None = None,
) -> str | None:
    """Why the call is blocked, or None. Either way, the decision is on disk before this returns."""
    cwd = os.path.abspath(event.cwd or ".")
    place = Place(project_root(cwd), cwd, live=True)

    request = request_for(
        policy,
        event.tool_name,
        event.tool_input,
        time=int(time.time()),
        place=place,
        history=_history(policy, event),
    )
    chain = FileChain(state_dir / _chain_name(policy, event, place), anchor_dir=anchor_dir, key=key)
    title = " ".join(filter(None, [event.session_id, event.tool_use_id]))
    decision = Kernel(policy, chain).submit(request, title=title).decision
    return None if decision.allowed else explain(request, decision)


def project_root(cwd: str) -> str:
    """Claude Code's own idea of it comes first: the agent can change its working folder."""
    if named := os.environ.get("CLAUDE_PROJECT_DIR"):
        return os.path.abspath(named)
    folders = (Path(cwd), *Path(cwd).parents)
    return str(next((folder for folder in folders if os.path.lexists(folder / ".git")), cwd))


def from_project(path: Path) -> Path:
    """A hook starts in the agent's working folder, so a `cd` would move a relative path to fresh state."""
    return Path(os.environ.get("CLAUDE_PROJECT_DIR", ""), path.expanduser())


def policy_source(given: str) -> str:
    return given if given in shipped_names() or not given else os.path.abspath(from_project(Path(given)))


def _history(policy: Policy, event: HookEvent) -> History:
    if event.transcript_path and "targets" in policy.facts_for(event.tool_name):
        from .agents.history import LiveHistory

        return LiveHistory(Path(event.transcript_path).expanduser())

    def missing(_values: Sequence[str]) -> NoReturn:
        raise UserError("the event has no `transcript_path`, and this policy must read the transcript.")

    return missing


def _chain_name(policy: Policy, event: HookEvent, place: Place) -> str:
    """By where the policy is and not by what it says, so that its state survives an edit."""
    if policy.scope == "session" and not event.session_id:
        raise UserError("the event has no `session_id`, and this policy keeps its state by session.")
    origin = policy.source if policy.source in shipped_names() else _real(policy.source)
    owner = {"user": "", "project": _real(place.root), "session": event.session_id or ""}[policy.scope]
    identity = canonical.digest([canonical.printable(part) for part in (origin, policy.scope, owner)])
    label = "".join(char if char.isascii() and char.isalnum() else "-" for char in Path(origin).stem)
    return f"{label.strip('-')[:60] or 'policy'}-{identity[:24]}.jsonl"


def _real(path: str) -> str:
    return os.path.realpath(os.path.expanduser(path))
