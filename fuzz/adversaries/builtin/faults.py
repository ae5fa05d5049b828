"""Small faults in Python, JavaScript and TypeScript source, found with a real parser."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from ....suites.languages.syntax import ancestors, descendants, family, parse

if TYPE_CHECKING:
    from tree_sitter import Node

_OPPOSITES = {
    "+": "-", "-": "+", "*": "+", "/": "*", "//": "*", "%": "*",
    "==": "!=", "!=": "==", "===": "!==", "!==": "===", "<": ">=", "<=": ">", ">": "<=", ">=": "<",
    "and": "or", "or": "and", "&&": "||", "||": "&&",
    "is": "is not", "is not": "is", "in": "not in", "not in": "in",
}  # fmt: skip
_OPERATIONS = ("binary_operator", "comparison_operator", "boolean_operator", "binary_expression")
_FUNCTIONS = (
    "function_definition",
    "function_declaration",
    "method_definition",
    "arrow_function",
    "function_expression",
)
# A flipped loop condition tends to hang the tests, which proves nothing and takes long.
_UNSAFE = ("while_statement", "do_statement", "type", "decorator", "default_parameter")


class Fault(NamedTuple):
    start: int
    end: int
    new: str
    line: int
    """Counted from 0."""
    function: str
    value: tuple[int, int] | None
    """The span of the value that the statement returns, if it returns one."""

    def applied(self, data: bytes) -> bytes:
        return data[: self.start] + self.new.encode() + data[self.end :]


def faults(path: str, data: bytes) -> Iterator[Fault]:
    """Wrong operators, flipped constants and lost results. None is yet known to matter."""
    if family(path) is None:
        yield from _in_text(data)
        return
    root = parse(path, data)
    for node in descendants(root) if root else ():
        for target, new in _replacements(node, family(path) == "python"):
            outer = list(ancestors(target))
            function = next((one for one in outer if one.type in _FUNCTIONS), None)
            if function and not any(one.type in _UNSAFE for one in outer):
                line, value = target.start_point[0], _returned(outer[: outer.index(function) + 1])
                yield Fault(target.start_byte, target.end_byte, new, line, _name(function), value)


def _name(function: "Node") -> str:
    """A function's own name, or the one that it is assigned to."""
    holder = function.parent or function
    name = function.child_by_field_name("name") or next(iter(holder.named_children), None)
    text = (name.text or b"").decode(errors="replace") if name else ""
    return text.rpartition(".")[2] if re.fullmatch(r"[\w.$]+", text) else ""


def _returned(outer: "list[Node]") -> tuple[int, int] | None:
    """`outer` runs from the fault's parent to its function."""
    value = next((one.named_children[0] for one in outer if one.type == "return_statement"), None)
    body = outer[-1].child_by_field_name("body")
    if outer[-1].type == "arrow_function" and body and body.type != "statement_block":
        value = body if body in outer or len(outer) == 1 else None
    return (value.start_byte, value.end_byte) if value else None


def _in_text(data: bytes) -> Iterator[Fault]:
    """For a language with no parser here: operators between spaces."""
    for found in re.finditer(rb"(?<=\S )(?:[-+*<>]|[=!]=)(?= \S)", data):
        line = data.count(b"\n", 0, found.start())
        yield Fault(found.start(), found.end(), _OPPOSITES[found[0].decode()], line, "", None)


def _replacements(node: "Node", python: bool) -> Iterator[tuple["Node", str]]:
    if node.type in _OPERATIONS and len(node.children) == 3:
        operator = node.children[1]
        if operator.type in _OPPOSITES and (python or operator.type != "in"):
            yield operator, _OPPOSITES[operator.type]
    elif node.type in ("true", "false") and node.is_named:
        word = "false" if node.type == "true" else "true"
        yield node, word.title() if python else word
    elif node.type == "return_statement" and node.named_children:
        value = node.named_children[0]
        if value.type not in (*_OPERATIONS, "none", "null", "undefined", "true", "false", "comment"):
            yield value, "None" if python else "undefined"
