"""Codex's session logs, which wrap items of the OpenAI Responses API."""

from typing import Any

from .interface import Format
from .reader import Reader


def _read_item(reader: Reader, item: dict[str, Any]) -> bool:
    if item.get("type") == "response_item" and "payload" in item:
        reader.read(item["payload"])
        return True
    return item.get("type") in ("event_msg", "compacted")  # these only repeat other entries


FORMAT = Format("a Codex log", _read_item)
