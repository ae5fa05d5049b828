"""Reading type annotations, far enough to make arguments that a type checker would accept."""

import ast
import inspect
from typing import NamedTuple

from .terms import Term

_KINDS = {
    "int": "int Integral SupportsInt SupportsIndex",
    "float": "float Real Number SupportsFloat",
    "str": "str AnyStr Text LiteralString",
    "list": "list List MutableSequence",
    "sequence": "Sequence Iterable Collection Container Reversible",
    "tuple": "tuple Tuple",
    "set": "set Set AbstractSet",
    "dict": "dict Dict Mapping MutableMapping",
    "none": "None NoneType",
    "any": "Any object Hashable",
}
_KIND_OF = {name: kind for kind, names in _KINDS.items() for name in names.split()}
_ACCEPTS = {
    "float": ("float", "int"),
    "sequence": ("list", "tuple", "set"),
    "date": ("date", "datetime"),
}
_KNOWN = {*_KINDS, "bool", "bytes", "timedelta", "datetime", "date", "time", "Decimal", "Fraction", "slice"}


class Shape(NamedTuple):
    kind: str
    """A key of _KINDS, `literal`, or the name of a class."""
    inside: tuple[tuple["Shape", ...], ...] = ()
    """For each of a container's type arguments, what it allows."""
    value: object = None


def shapes_of(annotation: object, module: ast.Module | None) -> tuple[Shape, ...]:
    """`module` is searched for aliases, since those under TYPE_CHECKING do not exist at run time."""
    if annotation is inspect.Parameter.empty:
        return ()
    text = annotation if isinstance(annotation, str) else inspect.formatannotation(annotation)
    return _read(ast.Constant(text), module, 0)


def _read(node: ast.expr, module: ast.Module | None, depth: int) -> tuple[Shape, ...]:
    def read(*nodes: ast.expr) -> tuple[Shape, ...]:
        return tuple(shape for one in nodes for shape in _read(one, module, depth + 1))

    if depth > 8:
        return (Shape("any"),)
    if isinstance(node, ast.Constant) and isinstance(node.value, str):
        try:
            return read(ast.parse(node.value.replace("~", ""), mode="eval").body)
        except SyntaxError:
            return (Shape("any"),)
    if isinstance(node, ast.BinOp):
        return read(node.left, node.right)
    if isinstance(node, ast.Call) and ast.unparse(node.func).endswith("ForwardRef"):
        return read(*node.args[:1])
    base = node.value if isinstance(node, ast.Subscript) else node
    inner = node.slice if isinstance(node, ast.Subscript) else ast.Tuple([])
    given = inner.elts if isinstance(inner, ast.Tuple) else [inner]
    name = ast.unparse(base).rpartition(".")[2]
    if name in ("Union", "Optional", "Annotated"):
        return read(*given[: 1 if name == "Annotated" else None]) + (Shape("none"),) * (name == "Optional")
    if name == "Literal":
        return tuple(Shape("literal", value=one.value) for one in given if isinstance(one, ast.Constant))
    if name not in _KIND_OF and (alias := _alias(name, module)):
        return read(alias)
    return (Shape(_KIND_OF.get(name, name), tuple(map(read, given))),)


def _alias(name: str, module: ast.Module | None) -> ast.expr | None:
    tops = [
        one
        for top in (module.body if module else ())
        for one in (top.body if isinstance(top, ast.If) else [top])
    ]
    for node in tops:
        target = getattr(node, "target", None) or getattr(node, "targets", [getattr(node, "name", None)])[0]
        if isinstance(target, ast.Name) and target.id == name:
            value: ast.expr | None = getattr(node, "value", None)
            return ast.Name("Any") if isinstance(value, ast.Call) else value
    return None


def fits(term: Term, shapes: tuple[Shape, ...]) -> bool:
    """False only if the annotation plainly forbids the value."""
    if term.form == "literal":
        kind = "none" if term.head is None else type(term.head).__name__
    elif term.form in ("list", "tuple", "set", "dict"):
        kind = term.form
    elif term.form == "call" and not term.entry:
        kind = term.head[1]
    else:
        return not shapes or any(one.kind == "any" or one.kind not in _KNOWN for one in shapes)
    for shape in shapes:
        if shape.kind == "literal" and term.form == "literal" and shape.value == term.head:
            return True
        if kind in _ACCEPTS.get(shape.kind, (shape.kind,)):
            inside = [one for one in shape.inside if one and one[0].kind != "..."]
            if not inside or all(fits(part, inside[at % len(inside)]) for at, part in enumerate(term.parts)):
                return True
        elif shape.kind == "any" or (shape.kind not in {*_KNOWN, "literal"} and shape.kind[0].isupper()):
            return True
    return not shapes
