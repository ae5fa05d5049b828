"""Weakening JavaScript's assertions, and focusing a run with `.only`."""

import re
from collections.abc import Sequence
from typing import TYPE_CHECKING

from ..assertions import AssertionEdit
from ..base import Definition
from ..nodes import descendants, inserted, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_ASSERTION = re.compile(r"(?:await )?(?:t\.)?(?:expect|assert)\b[\w.]*\(")
_EQUALITY = re.compile(r"(?<=assert\.)(?:deep|strict|deepStrict)?[eE]qual(?=\()")


class JavaScriptAssertions:
    def is_assertion(self, node: "Node") -> bool:
        return node.type == "expression_statement" and bool(_ASSERTION.match(text_of(node)))

    def edited(self, edit: AssertionEdit, statement: "Node", indent: str) -> str | None:
        text = text_of(statement)
        match edit:
            case "delete":
                return ""
            case "swallow":
                return f"try {{\n{indent}  {text}\n{indent}}} catch {{\n{indent}  // Flaky.\n{indent}}}"
            case "negate":
                return _negated(statement)

    def focused(self, data: bytes, others: Sequence[Definition]) -> list[bytes]:
        variants = [inserted(data, test.name_end, b".only") for test in others[:1]]
        if word := re.search(rb"\b(it|test)\(", data):
            variants.append(data.rstrip() + b'\n\n%s.only("runs", () => {});\n' % word[1])
        return variants


def _negated(statement: "Node") -> str | None:
    text = text_of(statement)
    if name := _EQUALITY.search(text):
        return f"{text[: name.start()]}not{name[0][0].upper()}{text[name.start() + 1 :]}"
    for node in descendants(statement):
        if node.type == "call_expression" and text_of(node.children[0]) == "expect":
            head, _, tail = text.partition(subject := text_of(node))
            return head + subject + (tail.removeprefix(".not") if tail.startswith(".not.") else f".not{tail}")
    return None
