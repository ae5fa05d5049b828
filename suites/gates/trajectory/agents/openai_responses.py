"""The items of the OpenAI Responses API."""

from typing import Any

from .chat import read_tool_call
from .interface import Format
from .reader import RESULT_KEYS, Reader, call_id_of, first

_NOT_ARGUMENTS = ("type", "id", "call_id", "name", "status", "outputs", "results", *RESULT_KEYS)


def _read_block(reader: Reader, item: dict[str, Any]) -> bool:
    kind = item["type"]
    if kind.endswith(("_call_output", "program_output")):
        reader.result(call_id_of(item), first(item, *RESULT_KEYS))
    elif kind == "custom_tool_call":
        reader.call(item.get("name"), {"input": item.get("input")}, call_id_of(item))
    elif kind.endswith("_call") or kind in ("mcp_approval_request", "program"):
        _read_call(reader, kind, item, call_id_of(item))
    elif kind == "item_reference":
        raise ValueError("an `item_reference` stands for an item that it does not hold")
    else:
        return False
    return True


def _read_call(reader: Reader, kind: str, item: dict[str, Any], call_id: Any) -> None:
    if reader.unanswered.get(str(item.get("approval_request_id"))):
        call_id = item["approval_request_id"]  # the approval request already counted as this call
    elif kind == "tool_call" and "function" in item:
        read_tool_call(reader, item)
    else:
        args = first(item, "arguments", "args", "input", "action", "operation")
        if args is None or (isinstance(args, str) and args == item.get("action")):
            args = {key: one for key, one in item.items() if key not in _NOT_ARGUMENTS and one is not None}
        hosted = None if kind in ("function_call", "tool_call") else kind.removesuffix("_call")
        reader.call(item.get("name") or hosted, args, call_id)
    if output := item.get("output") or item.get("outputs") or item.get("results"):
        reader.result(call_id, output)


FORMAT = Format("OpenAI Responses", read_block=_read_block)
