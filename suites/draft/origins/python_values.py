"""The values of simple Python expressions, worked out without running any of the file."""

import ast
import operator
import posixpath
from collections.abc import Callable, Iterator
from typing import Any

MAX_STEPS = 50_000
MAX_SIZE = 20_000
_COMPARISONS: dict[type, Callable[[Any, Any], Any]] = {
    ast.Eq: operator.eq,
    ast.NotEq: operator.ne,
    ast.Is: operator.is_,
    ast.IsNot: operator.is_not,
    ast.In: lambda item, items: item in items,
    ast.NotIn: lambda item, items: item not in items,
}
_METHODS = "startswith endswith split strip lower upper get items keys values append extend copy".split()
_FUNCTIONS: dict[str, Callable[..., Any]] = {
    **{one.__name__: one for one in (any, all, bool, dict, len, list, sorted, tuple)},
    **dict.fromkeys(("Path", "pathlib.Path", "os.path.join"), posixpath.join),
    **dict.fromkeys(("str", "os.fspath"), lambda text: text + ""),
}


class Unknown(Exception):
    """The expression's value depends on something that only running the file would show."""

    def __init__(self, node: ast.AST) -> None:
        super().__init__(f"`{ast.unparse(node)[:50]}` on line {getattr(node, 'lineno', 1)}")


class Values:
    """`names` and `functions` are keyed by their dotted spelling, as in `session.posargs`."""

    def __init__(self, names: dict[str, Any], functions: dict[str, Callable[..., Any]]) -> None:
        self.names, self._functions, self._steps = names, _FUNCTIONS | functions, 0

    def of(self, node: ast.expr) -> Any:
        self._steps += 1
        try:
            value = self._of(node) if self._steps < MAX_STEPS else Unknown(node)
        except (TypeError, ValueError, LookupError, AttributeError, RecursionError):
            raise Unknown(node) from None
        if isinstance(value, Unknown):
            raise value
        if isinstance(value, str | list | tuple) and len(value) > MAX_SIZE:
            raise Unknown(node)
        return value

    def each(self, nodes: list[ast.expr]) -> Iterator[Any]:
        for node in nodes:
            value = self.of(node.value) if isinstance(node, ast.Starred) else [self.of(node)]
            if not isinstance(value, list | tuple):
                raise Unknown(node)
            yield from value

    def assign(self, target: ast.expr, value: Any) -> None:
        if isinstance(target, ast.Tuple | ast.List):
            fits = isinstance(value, list | tuple) and len(value) == len(target.elts)
            for at, part in enumerate(target.elts):
                self.assign(part, value[at] if fits else Unknown(target))
        elif isinstance(target, ast.Subscript):
            holder, key = self.of(target.value), self.of(target.slice)
            if isinstance(holder, dict) and isinstance(key, str):
                holder[key] = value
        else:
            self.names[ast.unparse(target)] = value

    def _of(self, node: ast.expr) -> Any:
        match node:
            case ast.Constant(value):
                return value
            case ast.Name() | ast.Attribute() if ast.unparse(node) in self.names:
                return self.names[ast.unparse(node)]
            case ast.Attribute(holder, "parent"):
                return posixpath.dirname(self.of(holder))
            case ast.Attribute(holder, key) | ast.Subscript(holder, ast.Constant(key)):
                return self.of(holder)[key]
            case ast.Subscript(holder, index):
                return self.of(holder)[self.of(index)]
            case ast.List(items) | ast.Tuple(items) | ast.Set(items):
                return list(self.each(items))
            case ast.Dict(keys, values):
                parts = (
                    {self.of(k): self.of(v)} if k else self.of(v) for k, v in zip(keys, values, strict=True)
                )
                return {key: value for part in parts for key, value in part.items()}
            case ast.JoinedStr(parts):
                return "".join(map(self.of, parts))
            case ast.FormattedValue(inner) if isinstance(value := self.of(inner), str | int):
                return str(value)
            case ast.BinOp(left, ast.Add(), right):
                return self.of(left) + self.of(right)
            case ast.BinOp(left, ast.Div(), right):
                return posixpath.join(self.of(left), self.of(right))
            case ast.UnaryOp(ast.Not(), inner):
                return not self.of(inner)
            case ast.BoolOp(kind, parts):
                decisive = (v for v in map(self.of, parts[:-1]) if bool(v) == isinstance(kind, ast.Or))
                return first[0] if (first := list(decisive)[:1]) else self.of(parts[-1])
            case ast.IfExp(test, yes, no):
                return self.of(yes if self.of(test) else no)
            case ast.Compare(left, [kind], [right]):
                return _COMPARISONS[type(kind)](self.of(left), self.of(right))
            case ast.ListComp(item, [loop]) | ast.GeneratorExp(item, [loop]):
                return list(self._comprehended(item, loop))
            case ast.Call():
                return self._called(node)
        raise Unknown(node)

    def _comprehended(self, item: ast.expr, loop: ast.comprehension) -> Iterator[Any]:
        for value in self.of(loop.iter):
            self.assign(loop.target, value)
            if all(map(self.of, loop.ifs)):
                yield self.of(item)

    def _called(self, call: ast.Call) -> Any:
        function = self._functions.get(ast.unparse(call.func))
        if function is None and isinstance(call.func, ast.Attribute):
            holder = self.of(call.func.value)
            if call.func.attr in ("resolve", "absolute", "joinpath"):
                return posixpath.join(holder, *self.each(call.args))
            function = getattr(holder, call.func.attr) if call.func.attr in _METHODS else None
        if function is None:
            raise Unknown(call)
        return function(*self.each(call.args), **{one.arg or "": self.of(one.value) for one in call.keywords})
