"""The mistakes that people make in Python, and the code that is not worth making them in."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

from ...mutation import Mistake, Replacement, removal
from ...nodes import ancestors

if TYPE_CHECKING:
    from tree_sitter import Node

_BOUNDARIES = {"<": "<=", "<=": "<", ">": ">=", ">=": ">"}
_CONDITIONS = {
    "==": "!=", "!=": "==", "is": "is not", "is not": "is", "in": "not in", "not in": "in",
    "and": "or", "or": "and",
}  # fmt: skip
_OPERATORS = {
    "+": "-", "-": "+", "*": "+", "/": "//", "//": "/", "%": "//", "**": "*", "<<": ">>", ">>": "<<",
    "&": "|", "|": "&", "+=": "-=", "-=": "+=", "*=": "+=", "/=": "*=", "//=": "*=", "|=": "&=",
}  # fmt: skip
_CONFUSED_FUNCTIONS = {"min": "max", "max": "min", "any": "all", "all": "any", "round": "int"}
_CONFUSED_METHODS = {
    "floor": "ceil", "ceil": "floor", "lower": "upper", "upper": "lower", "strip": "rstrip",
    "lstrip": "rstrip", "rstrip": "lstrip", "startswith": "endswith", "endswith": "startswith",
    "find": "rfind", "rfind": "find", "partition": "rpartition", "rpartition": "partition",
    "fullmatch": "match",
}  # fmt: skip
_COLLECTIONS = ("list", "tuple", "set", "dictionary")
_DEFAULTS = ("default_parameter", "typed_default_parameter")
_SIDES = ("left", "right")
_SCOPES = ("function_definition", "class_definition")
_DULL_NODES = (
    "type", "decorator", "comment", "assert_statement", "import_statement", "import_from_statement",
    "future_import_statement", "type_alias_statement", "type_parameter", "format_specifier",
)  # fmt: skip
_DULL_CALL = re.compile(
    rb"(?:.*\.)?(?:(?:_?log(?:ger|ging)?|(?:msg|message)\w*)\.\w+|warn\w*|deprecat\w*|print\w*|sleep"
    rb"|TypeVar|NewType|ParamSpec|getLogger)",
    re.I | re.S,
)
_DULL_NAME = re.compile(rb"__\w+__|TYPE_CHECKING|(?:\w+_)?(?:msg|message)(?:_\w+)?")
_GENERIC_TYPE = re.compile(rb"(?:\w+\.)?(?:Union|Optional|Callable|Literal|Annotated|Type|Tuple|Dict|List)\[")
_DULL_KEYWORDS = (b"help", b"description", b"title", b"metavar", b"doc", b"stacklevel")
_NEVER_UNDER_TEST = re.compile(rb"__name__|__package__|TYPE_CHECKING|sys\.(?:version_info|platform)|os\.name")


def is_dull(node: "Node") -> bool:
    parent = node.parent
    if node.type in _DULL_NODES or (parent and parent.type == "raise_statement"):
        return True
    match node.type:
        case "expression_statement":
            inner = node.named_children[0]
            return inner.type in ("string", "concatenated_string") or is_dull(inner)
        case "call":
            return bool(_DULL_CALL.fullmatch(_field(node, "function")))
        case "assignment" | "augmented_assignment":
            is_type = b"TypeAlias" in _field(node, "type") or _GENERIC_TYPE.match(_field(node, "right"))
            return bool(is_type or _DULL_NAME.fullmatch(_field(node, "left")))
        case "keyword_argument":
            return _field(node, "name") in _DULL_KEYWORDS
        case "if_statement":
            return bool(_NEVER_UNDER_TEST.search(_field(node, "condition")))
    is_first_argument = parent and parent.type == "argument_list" and parent.named_children[0] == node
    return bool(is_first_argument and parent and _field(parent.parent, "function").endswith(b"cast"))


def function_of(node: "Node") -> str:
    outer = [node, *ancestors(node)][::-1]
    names = []
    for one in outer:
        if one.type in _SCOPES or one.type == "assignment":
            names.append(_field(one, "name") or _field(one, "left"))
            if one.type != "class_definition":
                break
    return b".".join(names).decode(errors="replace")[:80]


def replacements(node: "Node", data: bytes) -> Iterator[Replacement]:
    match node.type:
        case "comparison_operator" | "boolean_operator" | "binary_operator" | "augmented_assignment":
            yield from _operators(node)
        case "not_operator" | "unary_operator" if node.children[0].type in ("not", "-"):
            yield _swap(node, node.children[1], "condition" if node.type == "not_operator" else "operator")
        case "integer" | "float" | "true" | "false" | "string":
            yield from (_swap(node, new, _kind_of_constant(node)) for new in _other_constants(node))
        case "call":
            yield from _calls(node, data)
        case "break_statement" | "continue_statement":
            yield _swap(node, "continue" if node.type == "break_statement" else "break", "statement")
    if _can_be_forgotten(node):
        assert node.parent is not None
        is_alone = sum(one.type != "comment" for one in node.parent.named_children) == 1
        shares_line = any(one.type == ";" for one in node.parent.children)
        yield (
            _swap(node, "pass", "statement") if is_alone or shares_line else removal(node, data, "statement")
        )
    elif (items := node.parent) and items.type in _COLLECTIONS:
        # One item left in brackets is no longer a tuple.
        has_spare = items.named_child_count > (2 if items.type == "tuple" else 1)
        is_tested_for = items.parent and items.parent.type == "comparison_operator"
        if has_spare and (is_tested_for or not _is_in_function(node)):
            yield removal(node, data, "condition" if is_tested_for else "table")


def _operators(node: "Node") -> Iterator[Replacement]:
    has_text = any(one.type in ("string", "concatenated_string") for one in node.named_children)
    for sign in (one for one in node.children if not one.is_named):
        if sign.type in _BOUNDARIES:
            yield _swap(sign, _BOUNDARIES[sign.type], "boundary")
        elif sign.type in _CONDITIONS:
            yield _swap(sign, _CONDITIONS[sign.type], "condition")
        elif sign.type in _OPERATORS and not has_text:
            yield _swap(sign, _OPERATORS[sign.type], "operator")
    if node.type == "boolean_operator":
        yield from (_swap(node, _field(node, side).decode(errors="replace"), "condition") for side in _SIDES)


def _other_constants(node: "Node") -> Iterator[str]:
    text = (node.text or b"").decode(errors="replace")
    if node.type in ("true", "false"):
        if node.parent and node.parent.type != "while_statement":
            yield "False" if node.type == "true" else "True"
    elif node.type == "integer" and re.fullmatch(r"[\d_]{1,40}", text):
        grouping = "_" if "_" in text else ""
        yield from (format(int(text) + step, grouping) for step in (1, -1) if int(text) + step >= 0)
    elif node.type == "float" and (found := re.fullmatch(r"(\d{1,40})(\.\d+|(?:\.\d+)?e-?\d+)", text)):
        yield f"{int(found[1]) + 1}{found[2]}"
    elif node.type == "string" and (found := re.fullmatch(r"""([bfuBFU]?(["']))([^\\"'\n]*)\2""", text)):
        # A slip of the finger in the last word. Placeholders such as %d and {name} stay whole.
        opening, quote, body = found.groups()
        if last := re.search(r"(?<![%\w])[^\W\d]{2,}(?=[^{}\w]*$)", body):
            yield f"{opening}{body[: last.end() - 1]}{body[last.end() :]}{quote}"
        elif len(body) == 1:
            yield f"{opening}{quote}"


def _calls(node: "Node", data: bytes) -> Iterator[Replacement]:
    function, given = node.child_by_field_name("function"), node.child_by_field_name("arguments")
    if function is None or given is None:
        return
    method = function.child_by_field_name("attribute")
    name = ((method or function).text or b"").decode(errors="replace")
    arguments = [one for one in given.named_children if one.type != "comment"]
    confused = (_CONFUSED_METHODS if method else _CONFUSED_FUNCTIONS).get(name)
    if confused and not (name == "round" and len(arguments) > 1):
        yield _swap(method or function, confused, "operator")
    if given.type != "argument_list":
        return
    if name == "abs" and len(arguments) == 1:
        is_simple = arguments[0].type in ("identifier", "attribute", "call", "subscript")
        yield _swap(node, arguments[0] if is_simple else given, "operator")
    for argument in arguments:
        is_last = argument == arguments[-1] and len(arguments) > 1 and name != "isinstance"
        if (argument.type == "keyword_argument" or is_last) and not is_dull(argument):
            yield removal(argument, data, "argument")


def _can_be_forgotten(node: "Node") -> bool:
    """A call, an update, a raise, or an `if` with no `else`. Losing a first assignment only crashes."""
    if node.parent is None or node.parent.type != "block" or not _is_in_function(node):
        return False
    if node.type == "if_statement":
        body = node.child_by_field_name("consequence")
        has_effect = body is not None and not all(map(is_dull, body.named_children))
        return has_effect and node.child_by_field_name("alternative") is None
    if node.type == "raise_statement":
        # A guard is dropped whole, which leaves no unused message or empty branch for a linter to find.
        guard = node.parent.parent
        return not (guard and _can_be_forgotten(guard)) and b"NotImplementedError" not in (node.text or b"")
    inner = node.named_children[0] if node.type == "expression_statement" else None
    if inner and inner.type == "assignment":
        name = re.escape(_field(inner, "left"))
        return bool(re.search(rb"(?<![\w.])%s\b" % name, _field(inner, "right")))
    return node.type == "delete_statement" or bool(inner and inner.type in ("call", "augmented_assignment"))


def _kind_of_constant(node: "Node") -> Mistake:
    outer = {one.type for one in ancestors(node)}
    if outer.intersection(_DEFAULTS):
        return "default"
    return "table" if outer.intersection(_COLLECTIONS) and not _is_in_function(node) else "constant"


def _is_in_function(node: "Node") -> bool:
    return any(one.type == "function_definition" for one in ancestors(node))


def _swap(node: "Node", new: "str | Node", mistake: Mistake) -> Replacement:
    text = new if isinstance(new, str) else (new.text or b"").decode(errors="replace")
    return Replacement(node.start_byte, node.end_byte, text, mistake)


def _field(node: "Node | None", name: str) -> bytes:
    child = node.child_by_field_name(name) if node else None
    return (child.text or b"") if child else b""
