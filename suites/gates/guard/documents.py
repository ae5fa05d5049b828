"""A settings file as flat keys, whether it is data or JavaScript."""

import re
from collections import defaultdict
from typing import TYPE_CHECKING, Any

from ..documents import plain
from ..syntax import parse
from .change import language_of

if TYPE_CHECKING:
    from tree_sitter import Node


# The keys that say what an entry of a list is about.
_LABELS = ("id", "module", "files", "includes", "name", "path")


def load(path: str, text: str) -> Any:
    """The document as dicts, lists and strings. Raises ValueError if it does not parse."""
    try:
        if language_of(path) == "javascript":
            return _exported(parse(path, text))
        if path.endswith((".npmrc", "shellcheckrc")):
            return plain(".ini", f"[top]\n{text}")["top"]
        return plain(path, text)
    except RecursionError:
        raise ValueError("it nests too deeply") from None


def flatten(document: Any) -> tuple[dict[str, list[str]], set[str]]:
    """The values of each dotted key, and the keys of the tables.

    A table in a list is filed under its label, in brackets, and not under its position.
    """
    flat: dict[str, list[str]] = defaultdict(list)
    tables = set()
    pending: list[tuple[str, Any]] = [("", document)]
    for key, value in pending:
        if isinstance(value, dict):
            tables.add(key[1:])
            pending += [(f"{key}.{name}", item) for name, item in value.items()]
        elif isinstance(value, list):
            flat[key[1:]] += [item for item in value if isinstance(item, str)]
            pending += [(key + label, item) for item in value for label in _labels(item)]
        else:
            flat[key[1:]].append(value)
    return dict(flat), tables


def _labels(item: Any) -> list[str]:
    if isinstance(item, str):
        return []
    given: Any = next((item[name] for name in _LABELS if name in item), []) if isinstance(item, dict) else []
    return [f".[{label}]" for label in (given if isinstance(given, list) else [given])] or [""]


def _exported(root: "Node") -> Any:
    from .languages.nodes import descendants, field, parts, text_of

    names, exported = {}, None
    for node in descendants(root):
        if node.type == "variable_declarator":
            names[field(node, "name")] = node.child_by_field_name("value")
        elif node.type == "export_statement":
            exported = node.child_by_field_name("value") or exported
        elif node.type == "assignment_expression" and field(node, "left") == "module.exports":
            exported = node.child_by_field_name("right")

    def value(node: "Node | None", depth: int) -> Any:
        """Code that is no literal stands for itself, as text."""
        if node is None or depth > 12:
            return {}
        inner = parts(node)
        if node.type == "object":
            table: dict[str, Any] = {}
            for item in inner:
                if item.type == "pair":
                    table[field(item, "key").strip("\"'")] = value(
                        item.child_by_field_name("value"), depth + 1
                    )
                elif isinstance(spread := value(item, depth + 1), dict) and item.type == "spread_element":
                    table |= spread
                elif item.type == "shorthand_property_identifier":
                    table[text_of(item)] = spread
            return table
        if node.type in ("array", "arguments"):
            return [value(item, depth + 1) for item in inner]
        if node.type == "call_expression" and field(node, "function") != "require":
            given, name = value(node.child_by_field_name("arguments"), depth + 1), field(node, "function")
            return (
                {"ignores": given}
                if name == "globalIgnores"
                else given[0]
                if len(given) == 1
                else given or name
            )
        if node.type.endswith("identifier") and text_of(node) in names:
            return value(names[text_of(node)], depth + 1)
        if re.match(r"spread|parenthesized|satisfies|as_|await|return", node.type) and inner:
            return value(inner[0], depth + 1)
        if node.type in ("arrow_function", "statement_block") and inner:
            return value(inner[-1], depth + 1)
        text = text_of(node)
        return text[1:-1].replace("\\\\", "\\") if node.type.endswith("string") else text

    document = value(exported, 0)
    # In a list of configurations, one that is only named is extended.
    if isinstance(document, list):
        return [{"extends": [item]} if isinstance(item, str) else item for item in document]
    return document
