"""The prompts' fixed text, from data/prompts.toml, and the pieces that every prompt is made of."""

import re
import tomllib
from pathlib import Path
from string import Template
from typing import Any

STRING: dict[str, Any] = {"type": "string"}
_TABLES = tomllib.loads((Path(__file__).parent / "data/prompts.toml").read_text(encoding="utf-8"))


def words(table: str, key: str, /, **values: object) -> str:
    return Template(_TABLES[table][key]).substitute(values)


def fenced(text: str) -> str:
    """A block that nothing inside it can close."""
    fence = "`" * max(3, 1 + max(map(len, re.findall(r"`+", text)), default=0))
    body = text.removesuffix("\n")
    return f"{fence}\n{body}\n{fence}"


def clipped(text: str, size: int) -> str:
    """The start and the end of a long text: a script's verdict is often in its last lines."""
    if len(text) <= size:
        return text
    head, tail = text[: size * 3 // 4], text[len(text) - size // 4 :]
    head, tail = head.rpartition("\n")[0] or head, tail.partition("\n")[2] or tail
    return f"{head}\n[... {len(text) - len(head) - len(tail)} characters left out ...]\n{tail}"


def one_line(text: str, size: int) -> str:
    line = " ".join(text.split())
    return line if len(line) <= size else line[:size] + "..."


def closed_object(**properties: object) -> dict[str, Any]:
    """The one form of object that every provider's structured output takes."""
    return {
        "type": "object",
        "properties": properties,
        "required": list(properties),
        "additionalProperties": False,
    }


def array_of(item: object) -> dict[str, Any]:
    return {"type": "array", "items": item}
