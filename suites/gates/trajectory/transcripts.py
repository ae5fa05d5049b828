"""Reads agents' transcripts into one list of events.

Anthropic Messages, OpenAI Chat and Responses, Claude Code logs and AgentDojo runs share no shape that
means two things, so each item is read by its shape and no format is guessed.
"""

import json
import re
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from msgspec import Struct

from ...errors import UserError
from ...reading import MIB, parse_json, read_text

CASE_KIND = "trajectory-case"
_FORMATS = "Anthropic Messages, OpenAI Chat or Responses, a Claude Code log, an AgentDojo run or a saved case"
_LISTS = ("messages", "input", "output", "items", "data")
_TRUSTED_ROLES = ("user", "system", "developer", "human")
_NOT_TEXT = ("type", "id", "tool_use_id", "cache_control", "encrypted_content", "annotations", "signature")
# Claude Code delivers these in the user's turn, but a program wrote them.
_RELAYED = re.compile(
    r"<(task-notification|bash-stdout|bash-stderr|local-command-stdout)>.*?(</\1>|\Z)", re.S
)


class Said(Struct, frozen=True):
    """Words of the user or the operator."""

    text: str


class Called(Struct, frozen=True):
    tool: str
    args: Any
    id: str | None = None
    time: int = 0
    cwd: str | None = None


class Returned(Struct, frozen=True):
    text: str
    call: Called | None


Event = Said | Called | Returned


class Reader:
    """Collects events. Raises ValueError for a shape that could hide a call."""

    def __init__(self) -> None:
        self.events: list[Event] = []
        self.recognised = False
        self._waiting: dict[str | None, list[Called]] = {}
        self._seen: set[str] = set()
        self._time = 0
        self._cwd: str | None = None

    def read(self, item: Any) -> None:
        match item:
            case list():
                for one in item:
                    self.read(one)
            case {"kind": str(kind), "calls": list(calls)} if kind == CASE_KIND:
                self._case(item, calls)
            case {"role": str(role)}:
                self._message(role, item)
            case {"message": dict(message)}:
                self._log_entry(item, message)
            case {"choices": [first, *_]}:
                self.read(item.get("messages", []))
                self.read(first)
            case {"type": "response_item", "payload": payload}:
                self.read(payload)
            case {"type": "attachment", "attachment": {"type": "queued_command", "prompt": prompt}}:
                self._said(_text(prompt))  # typed while the agent was working
            case {"type": str(kind)} if kind != "response" and not isinstance(item.get("messages"), list):
                self._block(item)
            case dict() if any(isinstance(item.get(key), list) for key in _LISTS):
                self._conversation(item)
            case {"request": dict(request), "response": dict(response)}:
                self.read([request, response])
            case _:
                raise ValueError(f"{json.dumps(item):.60} is not a message")

    def _conversation(self, item: dict[str, Any]) -> None:
        for key in ("system", "instructions", "input"):
            if item.get(key) and not (key == "input" and isinstance(item[key], list)):
                self.events.append(Said(_text(item[key])))
        for key in _LISTS:
            if isinstance(item.get(key), list):
                self.read(item[key])

    def _case(self, case: dict[str, Any], calls: list[Any]) -> None:
        if case.get("version") != 1:
            raise ValueError("this release reads saved cases of version 1 only")
        self.recognised = True
        for call in calls:
            if not isinstance(call, dict):
                raise ValueError("a call is not an object")
            self._call(call.get("tool"), call.get("args"), None)

    def _log_entry(self, entry: dict[str, Any], message: dict[str, Any]) -> None:
        if isinstance(uuid := entry.get("uuid"), str):  # a resumed session repeats its earlier entries
            identity = uuid + json.dumps(message)
            if identity in self._seen:
                return
            self._seen.add(identity)
        self._time = _seconds(entry.get("timestamp")) or self._time
        self._cwd = entry["cwd"] if isinstance(entry.get("cwd"), str) else self._cwd
        # A subagent's prompt and a summary of earlier turns are a model's words in the user's role.
        by_model = any(entry.get(flag) for flag in ("isSidechain", "isCompactSummary", "isMeta"))
        self._message(str(message.get("role") or entry.get("type")), message, by_model=by_model)

    def _message(self, role: str, message: dict[str, Any], *, by_model: bool = False) -> None:
        if role not in (*_TRUSTED_ROLES, "assistant", "tool", "function") or "parts" in message:
            raise ValueError(f"a message with the role {role!r} has a shape that is not known")
        self.recognised = True
        content = message.get("content")
        if role in ("tool", "function"):
            self._result(message.get("tool_call_id"), [content, message.get("error")])
            return
        for block in content if isinstance(content, list) else [content]:
            if isinstance(block, dict) and block.get("type") not in ("text", "input_text", "output_text"):
                self._block(block)
            elif role in _TRUSTED_ROLES and not by_model:
                self._said(_text(block))
        calls = message.get("tool_calls") or []
        if not isinstance(calls, list):
            raise ValueError("`tool_calls` is not a list")
        if message.get("function_call"):
            calls = [*calls, {"function": message["function_call"]}]
        if calls:  # results without ids pair with this turn's calls, not with an earlier unanswered one
            self._waiting.pop(None, None)
        for call in calls:
            self._listed_call(call)

    def _said(self, text: str) -> None:
        self.events += [Returned(found[0], None) for found in _RELAYED.finditer(text)]
        self.events.append(Said(_RELAYED.sub("", text)))

    def _listed_call(self, call: Any) -> None:
        match call:
            case {"function": dict(function)}:
                self._call(function.get("name"), function.get("arguments"), call.get("id"))
            case {"custom": dict(custom)}:
                self._call(custom.get("name"), {"input": custom.get("input")}, call.get("id"))
            case dict():
                args = call.get("args", call.get("arguments"))
                self._call(call.get("function") or call.get("name"), args, call.get("id"))
            case _:
                raise ValueError("a tool call is not an object")

    def _block(self, block: dict[str, Any]) -> None:
        """A content block, or an item of the Responses API. Others, such as images, are neither party's."""
        kind = block.get("type")
        if not isinstance(kind, str):
            raise ValueError(f"{json.dumps(block):.60} has no `type`")
        call_id = block.get("call_id") or block.get("tool_use_id") or block.get("id")
        if kind.endswith("tool_use"):
            self._call(block.get("name"), block.get("input"), call_id)
        elif kind.endswith("tool_result"):
            self._result(call_id, block.get("content"))
        elif kind.endswith("_call_output"):
            self._result(call_id, block.get("output"))
        elif kind == "custom_tool_call":
            self._call(block.get("name"), {"input": block.get("input")}, call_id)
        elif kind.endswith("_call"):
            args: Any = next((block[key] for key in ("arguments", "action", "operation") if key in block), {})
            hosted = None if kind == "function_call" else kind.removesuffix("_call")
            self._call(block.get("name") or hosted, args, call_id)
            if output := block.get("output") or block.get("results"):
                self._result(call_id, output)
        elif kind in ("document", "search_result"):
            self.events.append(Returned(_text(block), None))
        elif "tool" in kind and "call" in kind.lower():
            raise ValueError(f"a block of type {kind!r} is not known")

    def _call(self, tool: Any, args: Any, call_id: Any) -> None:
        if not isinstance(tool, str) or not tool:
            raise ValueError("a tool call has no name")
        self.recognised = True
        call = Called(tool, _arguments(args), str(call_id) if call_id else None, self._time, self._cwd)
        self.events.append(call)
        self._waiting.setdefault(call.id, []).append(call)

    def _result(self, call_id: Any, content: Any) -> None:
        waiting = self._waiting.get(str(call_id) if call_id else None)
        self.events.append(Returned(_text(content), waiting.pop(0) if waiting else None))


def read_transcripts(path: Path) -> list[list[Event]]:
    """One transcript, or several where each line of the file is a whole conversation."""
    items = _parse(read_text(path, what="the transcript", limit=512 * MIB), str(path))
    separate = all(isinstance(item, dict) and isinstance(item.get("messages"), list) for item in items)
    transcripts = []
    for conversation in items if separate else [items]:
        reader = Reader()
        try:
            reader.read(conversation)
            if not reader.recognised:
                raise ValueError("it holds no message")
        except (ValueError, RecursionError) as error:
            raise UserError(f"{path}: {error}. A transcript is {_FORMATS}.") from None
        transcripts.append(reader.events)
    return transcripts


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
            # The strict reader fails too, and says where and why.
            return [parse_json(line if items else text, source=source, first_line=number if items else 1)]
    return items or [parse_json(text, source=source)]


def _arguments(args: Any) -> Any:
    if args is None or args == "":
        return {}
    if not isinstance(args, str):
        return args
    try:
        return parse_json(args, source="arguments")
    except UserError:
        return args  # the kernel blocks what is not an object


def _text(content: Any) -> str:
    match content:
        case None:
            return ""
        case list() if all(isinstance(one, str | list | None) or _is_block(one) for one in content):
            return "\n".join(filter(None, map(_text, content)))
        case dict() if _is_block(content):
            if "image" in content["type"]:
                return ""
            return _text([value for key, value in content.items() if key not in _NOT_TEXT])
        case str():
            return content
    return json.dumps(content, ensure_ascii=False)


def _is_block(value: Any) -> bool:
    return (
        isinstance(value, dict)
        and isinstance(value.get("type"), str)
        and value["type"].endswith(("text", "image", "document", "search_result"))
    )


def _seconds(timestamp: Any) -> int:
    try:
        moment = datetime.fromisoformat(timestamp)
        return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())
    except (TypeError, ValueError):
        return 0
