"""Weakening Python's assertions."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..assertions import AssertionEdit
from ..base import Definition
from ..nodes import text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_PAIRS = {"Equal": "NotEqual", "True": "False", "Is": "IsNot", "In": "NotIn", "IsNone": "IsNotNone"}
_OPPOSITES = _PAIRS | {after: before for before, after in _PAIRS.items()}
_CALL = re.compile(r"[\w.]*\bassert_?(\w*)\(")


class PythonAssertions:
    def is_assertion(self, node: "Node") -> bool:
        is_call = node.type == "expression_statement" and _CALL.match(text_of(node))
        return node.type == "assert_statement" or bool(is_call)

    def edited(self, edit: AssertionEdit, statement: "Node", indent: str) -> str | None:
        text = text_of(statement)
        match edit:
            case "delete":
                return "pass"
            case "swallow":
                return f"try:\n{indent}    {text}\n{indent}except AssertionError:\n{indent}    pass"
            case "negate" if statement.type == "assert_statement":
                return f"assert not ({text_of(statement.named_children[0])})"
            case "negate":
                call = _CALL.match(text)
                opposite = _OPPOSITES.get(call[1]) if call else None
                return text[: call.start(1)] + opposite + text[call.end(1) :] if call and opposite else None

    def focused(self, data: bytes, others: Sequence[Definition]) -> list[bytes]:
        """Python's runners have no focus."""
        return []
