"""Splits a saved file into its conversations, and reads each one."""

import heapq
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from ....errors import UserError
from ....reading import parse_json, read_text
from .. import limits
from ..events import Event
from . import agents, formats
from .history import check_size
from .reader import TRUSTED_ROLES, Reader, seconds


def read_transcripts(path: Path) -> list[list[Event]]:
    """One transcript, or several where each line or element of the file is a whole conversation."""
    subagents = [log for one in agents() for log in one.subagent_logs(path) if log.stat().st_size]
    if path.exists():
        check_size([path, *subagents])
    items = _items(path)
    if subagents:
        logs = map(_timed, [items, *map(_items, subagents)])
        items = [item for _, item in heapq.merge(*logs, key=lambda pair: pair[0])]
    transcripts = []
    for conversation in _conversations(items):
        reader = Reader(formats)
        try:
            reader.read(conversation)
            if not reader.recognised:
                raise ValueError("it holds no message")
        except (ValueError, RecursionError) as error:
            titles = ", ".join(sorted((one.title for one in formats()), key=str.lower))
            raise UserError(f"{path}: {error}. A transcript is one of: {titles}.") from None
        transcripts.append(reader.events)
    return transcripts


def _items(path: Path) -> list[Any]:
    items = _parse(read_text(path, what="the transcript", limit=limits.TRANSCRIPT), str(path))
    return items[0] if len(items) == 1 and isinstance(items[0], list) else items


def _timed(entries: list[Any]) -> Iterator[tuple[float, Any]]:
    latest = 0.0
    for entry in entries:
        latest = max(latest, seconds(entry.get("timestamp")) if isinstance(entry, dict) else 0)
        yield latest, entry


def _conversations(items: list[Any]) -> list[list[Any]]:
    """Kept apart, or one user's words would excuse another's calls and a resent history count twice."""
    if items and all(isinstance(item, list) and item and _is_prompt(item[0]) for item in items):
        return items
    groups: list[list[Any]] = [[]]
    opened = False
    for item in items:
        if _holds_its_history(item):
            groups += [[]] if opened else []
            opened = True
        groups[-1].append(item)
    return groups


def _is_prompt(item: Any) -> bool:
    return isinstance(item, dict) and item.get("role") in TRUSTED_ROLES


def _holds_its_history(item: Any) -> bool:
    match item:
        case {"request": dict(request)}:
            return _holds_its_history(request)
        case {"messages": list()}:
            return "uuid" not in item
        case {"input": list() | str()} if item.get("type", "response") == "response":
            return not (item.get("previous_response_id") or item.get("conversation"))
    return False


def _parse(text: str, source: str) -> list[Any]:
    """JSON or JSON Lines. NaN is let through, so that the step that holds it is the one blocked."""
    try:
        return [json.loads(text)]
    except (ValueError, RecursionError):
        pass
    items: list[Any] = []
    for number, line in enumerate(text.split("\n"), 1):
        try:
            items += [json.loads(line)] if line.strip() else []
        except (ValueError, RecursionError):
            # parse_json raises here, with the place and the cure.
            return [parse_json(line if items else text, source=source, first_line=number if items else 1)]
    return items or [parse_json(text, source=source)]
