"""The content blocks of Anthropic Messages. `chat.py` reads the messages around them."""

from typing import Any

from ..events import Returned
from .interface import Format
from .reader import RESULT_KEYS, Reader, call_id_of, first, text_of


def _read_block(reader: Reader, block: dict[str, Any]) -> bool:
    if block["type"].endswith("tool_use"):
        reader.call(block.get("name"), first(block, "input", "arguments", "args"), call_id_of(block))
    elif block["type"].endswith("tool_result"):
        reader.result(call_id_of(block), first(block, *RESULT_KEYS))
    elif block["type"] in ("document", "search_result"):
        reader.events.append(Returned(text_of(block), None))
    else:
        return False
    return True


FORMAT = Format("Anthropic Messages", read_block=_read_block)
