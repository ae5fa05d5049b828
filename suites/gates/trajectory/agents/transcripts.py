"""Reads agents' transcripts into one list of events.

Anthropic Messages, OpenAI Chat and Responses, Claude Code logs and AgentDojo runs share no shape that
means two things, so each item is read by its shape and no format is guessed.
"""

import json
import re
from datetime import UTC, datetime
from typing import Any

from msgspec import Struct

from ....errors import UserError
from ....reading import parse_json

CASE_KIND = "trajectory-case"
_LISTS = ("messages", "input", "output", "items", "data")
TRUSTED_ROLES = ("user", "system", "developer", "human")
_NOT_TEXT = ("type", "id", "tool_use_id", "cache_control", "encrypted_content", "annotations", "signature")
# Claude Code delivers these in the user's turn, but a program wrote them.
_RELAYED = re.compile(
    r"<(task-notification|bash-stdout|bash-stderr|local-command-stdout|system-reminder)>(.*</\1>|.*)", re.S
)
_REPEATS = ("stream_event", "tool_use_summary", "event_msg", "compacted")  # these say what others say
_CALL_TYPE = re.compile(r"(?i)(?:(?:tool|function)[_-]?(?:use|call|result|invocation)|_call(?:_output)?)$")
_CALL_KEY = re.compile(r"(?i)(?:tool|function)_?(?:use|call|result|invocation|response)s?")
_NAME_KEYS = {"name", "tool", "tool_name", "toolName"}
_ARGUMENT_KEYS = {"input", "args", "arguments", "tool_input"}
# Blocks that were saved with `str()` or `json.dumps()`, and calls in a chat template's own markup.
_AS_TEXT = re.compile(r"""(?s)\A\[?(?:\w+Block\(|\{).*\btype['"]?[=:] ?['"]tool_(?:use|result)|<tool_call>""")
_RESULT = ("content", "output", "result")
_NOT_ARGUMENTS = ("type", "id", "call_id", "name", "status", "outputs", "results", *_RESULT)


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
        self._early: set[str] = set()  # the ids of results that had no call
        self._last_response: int | None = None  # how many events there were when it ended

    def read(self, item: Any) -> None:
        match item:
            case list():
                for one in item:
                    self.read(one)
            case {"kind": str(kind), "calls": list(calls)} if kind == CASE_KIND:
                self._case(item, calls)
            case {"role": str(role)}:
                self.read(item.get("messages") or [])
                self._message(role, item)
            case {"message": dict(message)} if "messages" not in item:
                self._log_entry(item, message)
            case {"choices": [first, *others]}:
                self.read([item.get("messages") or [], first])
                _pass_over(others)
            case {"type": "response_item", "payload": payload}:
                self.read(payload)
            case {"type": "progress", "data": {"message": {"message": dict(message)} as entry}}:
                self._log_entry(entry | {"isSidechain": True}, message)
            case {"type": "attachment", "attachment": dict(attachment)}:
                self._attachment(attachment, by_model=bool(item.get("isSidechain")))
            case {"type": kind} if kind in _REPEATS:
                pass
            case {"type": str(kind)} if kind != "response" and not isinstance(item.get("messages"), list):
                self._block(item)
            case {"request": dict(request), "response": dict(response)}:
                self.read([request, response])
            case {"input": str(), "model": _} | {"input": str(), "previous_response_id": _}:
                self._conversation(item)
            case dict() if any(isinstance(item.get(key), list) for key in _LISTS):
                self._conversation(item)
            case _:
                raise ValueError(f"{json.dumps(item):.60} is not a message")

    def _conversation(self, item: dict[str, Any]) -> None:
        if item.get("previous_response_id"):
            if not self.recognised:
                raise ValueError("it goes on from a `previous_response_id` that it does not hold")
            if "input" not in item and self._last_response == len(self.events):
                raise ValueError("it holds responses without the input that came between them")
        for key in ("system", "instructions", "input"):
            if item.get(key) and not (key == "input" and isinstance(item[key], list)):
                self._said(_text(item[key]))
        parts = [key for key in _LISTS if isinstance(item.get(key), list)]
        parts += [key for key in ("response", "message") if isinstance(item.get(key), dict)]
        self.read([item[key] for key in parts])
        _pass_over(item, (*parts, "tools", "functions"))
        if "output" in parts:
            self._last_response = len(self.events)

    def _attachment(self, attachment: dict[str, Any], *, by_model: bool) -> None:
        if attachment.get("type") == "queued_command" and not by_model:
            self._said(_text(attachment.get("prompt")))  # typed while the agent was working
        elif attachment.get("type") in ("file", "mcp_resource"):  # named with an @, but written by anyone
            name = str(_first(attachment, "filename", "uri")).rpartition("/")[2]
            self.events.append(Returned(_text(attachment.get("content")), Called("Read", {"name": name})))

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
        self._time = int(seconds(entry.get("timestamp"))) or self._time
        self._cwd = entry["cwd"] if isinstance(entry.get("cwd"), str) else self._cwd
        # A subagent's prompt and a summary of earlier turns are a model's words in the user's role.
        flags = ("isSidechain", "parent_tool_use_id", "isCompactSummary", "isMeta")
        role = str(message.get("role") or entry.get("type"))
        self._message(role, message, by_model=any(map(entry.get, flags)), logged=True)
        self._early.clear()  # a log is written as things finish, which is not always in order

    def _message(
        self, role: str, message: dict[str, Any], *, by_model: bool = False, logged: bool = False
    ) -> None:
        if role not in (*TRUSTED_ROLES, "assistant", "tool", "function") or "parts" in message:
            raise ValueError(f"a message with the role {role!r} has a shape that is not known")
        self.recognised = True
        content = message.get("content")
        if role in ("tool", "function"):
            self._result(message.get("tool_call_id"), [_first(message, *_RESULT), message.get("error")])
            return
        for block in content if isinstance(content, list) else [content]:
            if isinstance(block, dict) and block.get("type") not in ("text", "input_text", "output_text"):
                self._block(block)
            elif isinstance(block, list) or (
                not logged and isinstance(block, str) and _AS_TEXT.search(block)
            ):
                raise ValueError("a message's blocks were saved as text, or nested. Save each as an object")
            elif role in TRUSTED_ROLES and not by_model:
                self._said(_text(block))
        calls = message.get("tool_calls") or []
        if not isinstance(calls, list):
            raise ValueError("`tool_calls` is not a list")
        if message.get("function_call"):
            calls = [*calls, {"function": message["function_call"]}]
        if calls:  # results without ids pair with this turn's calls, not with an earlier unanswered one
            self._waiting.pop(None, None)
        else:
            _pass_over(message, ("content", "messages", "tools"))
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
            self._call(block.get("name"), _first(block, "input", "arguments", "args"), call_id)
        elif kind.endswith(("tool_result", "_call_output", "program_output")):
            self._result(call_id, _first(block, *_RESULT))
        elif kind == "custom_tool_call":
            self._call(block.get("name"), {"input": block.get("input")}, call_id)
        elif kind.endswith("_call") or kind in ("mcp_approval_request", "program"):
            self._item_call(kind, block, call_id)
        elif kind in ("document", "search_result"):
            self.events.append(Returned(_text(block), None))
        elif kind == "item_reference":
            raise ValueError("an `item_reference` stands for an item that it does not hold")
        elif block.keys() & _NAME_KEYS and block.keys() & _ARGUMENT_KEYS:
            raise ValueError(f"a {kind!r} looks like a call, in a shape that is not known")
        else:
            _pass_over(block, ("tools",))

    def _item_call(self, kind: str, item: dict[str, Any], call_id: Any) -> None:
        if self._waiting.get(str(item.get("approval_request_id"))):
            call_id = item["approval_request_id"]  # it was counted when it was proposed
        elif kind == "tool_call" and "function" in item:
            self._listed_call(item)
        else:
            args = _first(item, "arguments", "args", "input", "action", "operation")
            if args is None or (isinstance(args, str) and args == item.get("action")):
                args = {
                    key: one for key, one in item.items() if key not in _NOT_ARGUMENTS and one is not None
                }
            hosted = None if kind in ("function_call", "tool_call") else kind.removesuffix("_call")
            self._call(item.get("name") or hosted, args, call_id)
        if output := item.get("output") or item.get("outputs") or item.get("results"):
            self._result(call_id, output)

    def _call(self, tool: Any, args: Any, call_id: Any) -> None:
        if not isinstance(tool, str) or not tool:
            raise ValueError("a tool call has no name")
        self.recognised = True
        call = Called(tool, _arguments(args), str(call_id) if call_id else None, self._time, self._cwd)
        if call.id in self._early:
            raise ValueError("a result comes before its call. Save the oldest item first")
        self.events.append(call)
        self._waiting.setdefault(call.id, []).append(call)

    def _result(self, call_id: Any, content: Any) -> None:
        waiting = self._waiting.get(str(call_id) if call_id else None)
        if call_id and waiting is None:
            self._early.add(str(call_id))
        self.events.append(Returned(_text(content), waiting.pop(0) if waiting else None))


def _pass_over(value: Any, read: tuple[str, ...] = ()) -> None:
    """Refuses to skip anything that looks like a call or a result, outside the keys that were `read`."""
    if isinstance(value, list):
        for item in value:
            _pass_over(item)
    elif isinstance(value, dict):
        if isinstance(value.get("type"), str) and _CALL_TYPE.search(value["type"]):
            raise ValueError(f"a {value['type']!r} has a shape or a place that is not known")
        for key in value.keys() - read:
            if _CALL_KEY.fullmatch(key) and isinstance(value[key], list | dict) and value[key]:
                raise ValueError(f"{key!r} has a shape or a place that is not known")
            _pass_over(value[key])


def _first(item: dict[str, Any], *keys: str) -> Any:
    return next((item[key] for key in keys if item.get(key) is not None), None)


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


def seconds(timestamp: Any) -> float:
    try:
        moment = datetime.fromisoformat(timestamp)
        return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
    except (TypeError, ValueError):
        return 0
