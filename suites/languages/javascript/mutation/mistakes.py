"""The mistakes that can be made in JavaScript and TypeScript, and the code that is not worth one.

An operator is only swapped for one that binds as tightly, or where it stands alone. The driver wraps a
mutant's site in brackets, and the edited file must mean the same as that.
"""

import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Literal

from ...mutation import Mistake, Replacement, Site, removal
from ...nodes import ancestors, text_of

if TYPE_CHECKING:
    from tree_sitter import Node

_DULL = frozenset(
    """comment import_statement decorator ambient_declaration enum_declaration interface_declaration
    type_alias_declaration type_annotation type_arguments type_parameters literal_type function_signature
    method_signature abstract_method_signature index_signature jsx_element jsx_self_closing_element""".split()
)
_DULL_CALL = re.compile(
    r"(this\.)?[_#]?(console|log|logger|logging|debug|consola)(\??\.\w+)?|warn(ing)?|deprecate\w*"
    r"|require|import|process\.emitWarning|Error\.captureStackTrace|Symbol(\.for)?|[\w.]*(Error|Exception)"
)
_FUNCTIONS = frozenset(
    """function_declaration generator_function_declaration function_expression generator_function
    arrow_function method_definition""".split()
)
_CLASSES = ("class_declaration", "abstract_class_declaration", "class")
_NAME_FIELDS = {
    "variable_declarator": "name",
    "assignment_expression": "left",
    "field_definition": "property",
    "public_field_definition": "name",
    "pair": "key",
}
_DEFAULTS = ("assignment_pattern", "object_assignment_pattern", "required_parameter", "optional_parameter")
_BOUNDARIES = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_EQUALITIES = {"===": "!==", "!==": "===", "==": "!=", "!=": "=="}
_ARITHMETIC = {"+": "-", "-": "+", "*": "/", "/": "*", "%": "/", "<<": ">>", ">>": "<<"}
_LOGIC = {"&&": "||", "||": "&&", "??": "||"}
_UPDATES = {"+=": "-=", "-=": "+=", "*=": "/=", "/=": "*=", "??=": "||=", "++": "--", "--": "++"}
_METHODS = {
    "floor": "round",
    "ceil": "round",
    "round": "floor",
    "trunc": "floor",
    "min": "max",
    "max": "min",
    "some": "every",
    "every": "some",
    "startsWith": "includes",
    "endsWith": "includes",
    "indexOf": "lastIndexOf",
    "lastIndexOf": "indexOf",
    "push": "unshift",
    "unshift": "push",
    "pop": "shift",
    "shift": "pop",
    "replaceAll": "replace",
}
_FORGETTABLE = frozenset("trim trimStart trimEnd toLowerCase toUpperCase sort reverse filter slice".split())


def is_dull(node: "Node") -> bool:
    if node.type in _DULL or (node.parent is not None and node.parent.type == "throw_statement"):
        return True
    if node.type == "expression_statement":
        first = node.named_children[0]
        return first.type == "string" or is_dull(first)
    if node.type == "if_statement" and not node.child_by_field_name("alternative"):
        body = _field(node, "consequence")
        return all(map(is_dull, body.named_children if body.type == "statement_block" else [body]))
    if node.type in ("call_expression", "new_expression"):
        callee = node.child_by_field_name("function") or _field(node, "constructor")
        return _DULL_CALL.fullmatch(text_of(callee)) is not None or (
            callee.type == "super" and _extends_error(node)
        )
    return False


def replacements(node: "Node", data: bytes) -> Iterator[Replacement]:
    if make := _MAKERS.get(node.type):
        yield from make(node, data)
    parent = node.parent
    if parent and parent.type in ("object", "array") and node.type != "spread_element" and _is_table(parent):
        kind: Literal["entry", "item"] = "entry" if parent.type == "object" else "item"
        if node.type != "method_definition" and len(_parts(parent)) > 1:
            yield removal(node, data, "table")._replace(site=_site(node, kind))


def function_of(node: "Node") -> str:
    """The outermost named function, so that a callback counts with the function that it is written in."""
    names: list[str] = []
    assigned = ""
    for outer in reversed([node, *ancestors(node)]):
        if outer.type in _NAME_FIELDS:
            name = text_of(_field(outer, _NAME_FIELDS[outer.type]))
            assigned = f"{assigned}.{name}" if assigned and outer.type == "pair" else name
            if not any(x.type in _FUNCTIONS for x in ancestors(node)):
                return ".".join([*names, assigned])
        elif outer.type in _CLASSES or outer.type in _FUNCTIONS:
            own = outer.child_by_field_name("name")
            if name := text_of(own) if own else assigned:
                names.append(name)
                assigned = ""
                if outer.type in _FUNCTIONS:
                    break
    return ".".join(names)


def _binary(node: "Node", data: bytes) -> Iterator[Replacement]:
    left, token, right = (_field(node, name) for name in ("left", "operator", "right"))
    operator = token.type
    if operator in _BOUNDARIES:
        yield _swap(token, _BOUNDARIES[operator], "boundary", node)
    elif operator in _EQUALITIES:
        yield _swap(token, _EQUALITIES[operator], "condition", node)
    elif operator in _ARITHMETIC and not _joins_text(node):
        yield _swap(token, _ARITHMETIC[operator], "operator", node)
    elif operator in _LOGIC:
        chained = any(_operator(x) in _LOGIC for x in (left, right, _parent(node)))
        yield Replacement(left.end_byte, node.end_byte, "", "condition", _site(node))
        if operator != "??" and _operator(left) not in _LOGIC:
            yield Replacement(node.start_byte, right.start_byte, "", "condition", _site(node))
        if not chained:
            yield _swap(token, _LOGIC[operator], "operator", node)


def _unary(node: "Node", data: bytes) -> Iterator[Replacement]:
    operand = _field(node, "argument")
    if _operator(node) in ("!", "-") and "!" not in (_operator(operand), _operator(_parent(node))):
        yield _swap(node, text_of(operand), "condition" if _operator(node) == "!" else "operator")


def _update(node: "Node", data: bytes) -> Iterator[Replacement]:
    token = _field(node, "operator")
    if token.type in _UPDATES and _parent(node).type != "for_statement" and not _joins_text(node):
        yield _swap(token, _UPDATES[token.type], "operator", node)


def _number(node: "Node", data: bytes) -> Iterator[Replacement]:
    if _is_key(node) or not re.fullmatch(r"(0|[1-9][\d_]{0,14})(\.\d+)?", text := text_of(node)):
        return
    whole, point, fraction = text.partition(".")
    grouping = "_" if "_" in whole else ""
    yield _swap(node, f"{int(whole) + 1:{grouping}}{point}{fraction}", _role(node))
    if int(whole) and not point and (_operator(_parent(node)) in _BOUNDARIES or whole == "1"):
        yield _swap(node, f"{int(whole) - 1:{grouping}}", _role(node))


def _boolean(node: "Node", data: bytes) -> Iterator[Replacement]:
    if _parent(_parent(node)).type not in ("while_statement", "do_statement"):
        yield _swap(node, "false" if node.type == "true" else "true", _role(node))


def _string(node: "Node", data: bytes) -> Iterator[Replacement]:
    text, role = text_of(node), _role(node)
    is_result = _parent(node).type in ("ternary_expression", "return_statement")
    if (role == "default" or is_result) and not _is_key(node) and not re.search(r"\w \w", text):
        yield _swap(node, text[0] * 2, role)


def _regex(node: "Node", data: bytes) -> Iterator[Replacement]:
    pattern = _field(node, "pattern")
    edits = [(pattern.start_byte, "")] if text_of(pattern).startswith("^") else []
    # Escapes and character classes are matched only to step over them.
    for found in re.finditer(rb"\\.|\[(?:\\.|[^\]])*\]|([+*]|\$\Z)", pattern.text or b""):
        if found[1]:
            edits.append((pattern.start_byte + found.start(), {b"+": "*", b"*": "+", b"$": ""}[found[1]]))
    if flags := node.child_by_field_name("flags"):
        edits += [(flags.start_byte + at, "") for at, flag in enumerate(text_of(flags)) if flag in "gim"]
    for at, new in edits if len(text_of(pattern)) > 1 else ():
        yield Replacement(at, at + 1, new, "constant", _site(node))


def _call(node: "Node", data: bytes) -> Iterator[Replacement]:
    callee, arguments = _field(node, "function"), _field(node, "arguments")
    if arguments.type != "arguments":
        return
    given = _parts(arguments)
    # Brackets around part of an optional chain would stop it from being cut short.
    if callee.type == "member_expression" and not ("?." in text_of(callee) and _is_continued(node)):
        owner, method = _field(callee, "object"), _field(callee, "property")
        if text_of(method) in _METHODS:
            yield _swap(method, _METHODS[text_of(method)], "operator", node)
        elif text_of(method) in _FORGETTABLE and _parent(node).type != "expression_statement":
            yield Replacement(owner.end_byte, node.end_byte, "", "statement", _site(node))
        elif text_of(callee) == "Math.abs" and [x.type for x in given] == ["identifier"]:
            yield _swap(node, text_of(given[0]), "statement")
    if len(given) > 1 and given[-1].type not in _FUNCTIONS:
        yield removal(given[-1], data, "argument")._replace(site=_site(given[-1], "item"))


def _statement(node: "Node", data: bytes) -> Iterator[Replacement]:
    """Drops a statement or a guard, unless that leaves an empty block, which linters refuse."""
    block = _parent(node)
    if block.type not in ("statement_block", "switch_case") or len(_parts(block)) < 2:
        return
    if node.child_by_field_name("alternative") or re.match(r"super\s*\(", text_of(node)):
        return
    if any(x.type in _FUNCTIONS for x in ancestors(node)):
        yield removal(node, data, "statement")._replace(site=_site(node, "statement"))


def _case(node: "Node", data: bytes) -> Iterator[Replacement]:
    """Drops a label that shares its body with the next, or a whole case that nothing falls into."""
    before = node.prev_named_sibling
    falls_in = before is not None and not re.search(
        r"\b(break|return|throw|continue)\b[^\n]*[\s}]*\Z", text_of(before)
    )
    if not node.child_by_field_name("body") or not falls_in:
        yield removal(node, data, "table")._replace(site=_site(_field(node, "value"), "label"))


_MAKERS: dict[str, Callable[["Node", bytes], Iterator[Replacement]]] = {
    "binary_expression": _binary,
    "unary_expression": _unary,
    "augmented_assignment_expression": _update,
    "update_expression": _update,
    "number": _number,
    "true": _boolean,
    "false": _boolean,
    "string": _string,
    "regex": _regex,
    "call_expression": _call,
    "switch_case": _case,
    **{f"{x}_statement": _statement for x in ("expression", "if", "throw", "break", "continue")},
}


def _role(literal: "Node") -> Mistake:
    parent = _parent(literal)
    if parent.type in _DEFAULTS or (
        _operator(parent) in ("??", "||") and literal == parent.child_by_field_name("right")
    ):
        return "default"
    if _operator(parent) in _BOUNDARIES:
        return "boundary"
    return "table" if _is_table(_parent(parent) if parent.type == "pair" else parent) else "constant"


def _is_table(node: "Node") -> bool:
    """Whether this is an object or array that a variable holds from the time the module loads."""
    outer = {x.type for x in ancestors(node)}
    return node.type in ("object", "array") and "variable_declarator" in outer and not outer & _FUNCTIONS


def _is_key(node: "Node") -> bool:
    return any(node == _parent(node).child_by_field_name(x) for x in ("key", "name", "property"))


def _is_continued(node: "Node") -> bool:
    kinds = ("member_expression", "subscript_expression", "call_expression", "non_null_expression")
    return _parent(node).type in kinds


def _joins_text(node: "Node") -> bool:
    while _operator(node) in ("+", "+="):
        if _field(node, "right").type in ("string", "template_string"):
            return True
        node = _field(node, "left")
    return node.type in ("string", "template_string")


def _extends_error(node: "Node") -> bool:
    heritage = (x for outer in ancestors(node) for x in outer.children if x.type == "class_heritage")
    return any(text_of(x).endswith("Error") for x in heritage)


def _swap(node: "Node", new: str, mistake: Mistake, site: "Node | None" = None) -> Replacement:
    return Replacement(node.start_byte, node.end_byte, new, mistake, _site(site or node))


def _site(
    node: "Node", kind: Literal["expression", "statement", "item", "entry", "label"] = "expression"
) -> Site:
    return Site(start=node.start_byte, end=node.end_byte, kind=kind)


def _operator(node: "Node") -> str:
    token = node.child_by_field_name("operator")
    return token.type if token else ""


def _parts(node: "Node") -> list["Node"]:
    return [child for child in node.named_children if child.type != "comment"]


def _field(node: "Node", name: str) -> "Node":
    child = node.child_by_field_name(name)
    assert child is not None
    return child


def _parent(node: "Node") -> "Node":
    return node.parent or node
