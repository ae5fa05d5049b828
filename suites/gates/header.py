"""The header of a rule file: `key: value` lines between two `---`. It looks like YAML and is not.

A value is the rest of its line, with no quoting or escaping, so that a pattern is written as it is.
"""

import json
import re
from collections.abc import Iterable
from typing import NamedTuple

MAX_ITEMS = 5000
_HEADER = re.compile(r"\s*---[ \t]*\n(.*?)^---[ \t]*(?:\n|\Z)", re.S | re.M)
_PAIR = re.compile(r"([\w-]+)[ \t]*:(.*)")
_QUOTED = re.compile(r""""(?:[^"\\]|\\.)*"|'[^']*\'""")
_PLAIN_ITEM = re.compile(r"[\w*?./!#@:+=-]+", re.ASCII)
_CURLY_QUOTES = "\u201c\u201d\u2018\u2019"


class Line(NamedTuple):
    number: int
    key: str | None  # None when the line is not `key: value`
    value: str


def split(text: str) -> tuple[list[Line], str] | None:
    """The header's lines and the text below it, or None for a file with no header."""
    found = _HEADER.match(text)
    if not found:
        return None
    lines = []
    for number, line in enumerate(found[1].split("\n"), text.count("\n", 0, found.start(1)) + 1):
        if pair := _PAIR.fullmatch(line):
            lines.append(Line(number, pair[1], pair[2].strip()))
        elif line.strip() and not line.lstrip().startswith("#"):
            lines.append(Line(number, None, line.strip()))
    return lines, text[found.end() :]


def parse_list(value: str) -> tuple[str, ...]:
    """The items of `[a, {b,c}/*, "odd name"]`; the brackets are optional. Raises ValueError."""
    if value.startswith("["):
        if not value.endswith("]"):
            raise ValueError("the list must end with ] on the same line, with nothing after it")
        value = value[1:-1]
    items: list[str] = []
    while value := value.lstrip(" \t,").lstrip():
        item, value = _quoted_item(value) if value[0] in "\"'" else _bare_item(value)
        if len(items) == MAX_ITEMS:
            raise ValueError(f"the list has over {MAX_ITEMS:,} items. Use globs, or split the rule")
        if item:
            items.append(item)
    return tuple(items)


def render_list(items: Iterable[str]) -> str:
    return "[" + ", ".join(item if _PLAIN_ITEM.fullmatch(item) else json.dumps(item) for item in items) + "]"


def _quoted_item(text: str) -> tuple[str, str]:
    found = _QUOTED.match(text)
    if not found:
        raise ValueError("a quote is never closed. Close it")
    rest = text[found.end() :].lstrip()
    if rest[:1] not in ("", ","):
        raise ValueError(f"put a comma after {found[0]}")
    try:
        return (json.loads(found[0]) if text[0] == '"' else found[0][1:-1]), rest[1:]
    except ValueError:
        raise ValueError(f"{found[0]} is not a JSON string. Double each backslash") from None


def _bare_item(text: str) -> tuple[str, str]:
    depth, end = 0, len(text)
    for token in re.finditer(r"\\.|[{}\[\],]", text):
        depth += (token[0] in "{[") - (token[0] in "}]")
        if token[0] == "," and depth == 0:
            end = token.start()
            break
    item = text[:end].strip()
    if depth:
        raise ValueError(f"the braces or brackets in {item!r} do not pair up. Pair them, or quote the item")
    # `[a b]`, `[a; b]` and `a  # why` would each be one glob that matches nothing.
    if re.search(rf"[\s;`{_CURLY_QUOTES}]", item):
        raise ValueError(
            f'{item!r} is not one item. Separate items with commas, or put it in straight "quotes"'
        )
    return item, text[end + 1 :]
