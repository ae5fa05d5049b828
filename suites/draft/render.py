"""A suite as text, laid out as prettier would, so that committing it does not trip a format gate."""

import json
from typing import Any

import msgspec

from ..model import Suite

WIDTH = 80


def as_document(suite: Suite) -> dict[str, Any]:
    """The suite's JSON. `version` and `checkout` are written even at their defaults."""
    written = json.loads(msgspec.json.encode(suite))
    return {"version": suite.version, "checkout": written.get("checkout", suite.checkout), **written}


def render(suite: Suite) -> str:
    return _laid_out(as_document(suite), "", 0) + "\n"


def _laid_out(value: Any, indent: str, taken: int) -> str:
    """`taken` is the width of whatever shares the value's line."""
    flat, inner = json.dumps(value, ensure_ascii=False), indent + "  "
    if not value or not isinstance(value, dict | list):
        return flat
    if isinstance(value, list):
        nested = isinstance(value[0], dict) or (isinstance(value[0], list) and len(value) > 1)
        if not nested and taken + len(flat) <= WIDTH:
            return flat
    labels = [f"{json.dumps(key)}: " for key in value] if isinstance(value, dict) else [""] * len(value)
    items = list(value.values()) if isinstance(value, dict) else value
    rows = []
    for number, (label, item) in enumerate(zip(labels, items, strict=True), 1):
        comma = "," if number < len(items) else ""
        rows.append(inner + label + _laid_out(item, inner, len(inner + label + comma)) + comma)
    return "\n".join([flat[0], *rows, indent + flat[-1]])
