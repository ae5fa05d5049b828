"""GitHub's `${{ }}` expressions, by their specification. What only a real run knows is `Unknown`."""

import math
import re
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any

from .functions import FUNCTIONS, STATUSES, call
from .values import UNKNOWN, Unknown, compare, every_item, is_known, item, number, text, truth, typed

Context = Mapping[str, Any]
"""The values of `github`, `matrix` and the other top names, in lower case. A missing one is unknown."""
_Node = Callable[[Context], Any]

MAX_LENGTH = 21_000
"""GitHub's own limit."""
EXPRESSION = re.compile(r"\$\{\{((?:'[^']*+'|[^'}]|\}(?!\}))*+)\}\}")
_TOKEN = re.compile(
    r"'(?:[^']|'')*+'|[A-Za-z_][\w-]*|(?:[\d+-]|(?<![\w)\]*])\.(?=\d))[\w.+-]*|[=!<>]=|&&|\|\||\S", re.A
)
_LITERALS = {"true": True, "false": False, "null": None, "NaN": math.nan, "Infinity": math.inf}
_LEVELS = (("||",), ("&&",), ("==", "!="), ("<", "<=", ">", ">="))
_STATUS_CALL = re.compile(rf"\b(?:{'|'.join(STATUSES)})\s*\(", re.I)


def evaluate(expression: str, context: Context) -> Any:
    """Raises ValueError for an expression that GitHub would refuse."""
    try:
        return _parsed(expression)(context)
    except RecursionError:
        raise ValueError("the expression is nested too deeply") from None


def value_of(expression: str, context: Context) -> Any:
    try:
        return evaluate(expression, context)
    except ValueError:
        return UNKNOWN


def filled(template: str, context: Context) -> str:
    """`template` with each expression that has a known value replaced. The others stay."""

    def fill(found: re.Match[str]) -> str:
        value = value_of(found[1], context)
        return text(value) if is_known(value) else found[0]

    return EXPRESSION.sub(fill, template)


def resolved(setting: Any, context: Context) -> Any:
    """The value of a part of a workflow. A lone expression keeps its type."""
    if isinstance(setting, dict):
        return {key: resolved(value, context) for key, value in setting.items()}
    if isinstance(setting, list):
        return [resolved(value, context) for value in setting]
    if not isinstance(setting, str):
        return setting
    if whole := EXPRESSION.fullmatch(setting.strip()):
        return value_of(whole[1], context)
    if "${{" not in setting:
        return typed(setting)
    values = (value_of(one, context) for one in EXPRESSION.findall(setting))
    return filled(setting, context) if all(map(is_known, values)) else UNKNOWN


def holds(condition: str, context: Context) -> bool | None:
    """Whether an `if` lets its job or step run. With no status function, it implies `success()`."""
    if not _STATUS_CALL.search(condition) and context.get("success()") is False:
        return False
    if not condition.strip():
        return True
    if "${{" not in condition:
        return truth(value_of(condition, context))
    # Text beside `${{ }}` makes the whole a string, which is true unless it is empty.
    return True if EXPRESSION.sub("", condition) else truth(resolved(condition, context))


@lru_cache(4096)
def _parsed(expression: str) -> _Node:
    if len(expression) > MAX_LENGTH:
        raise ValueError("the expression is too long")
    parser = _Parser(expression)
    node = parser.binary(0)
    parser.expect("")
    return node


class _Parser:
    def __init__(self, expression: str) -> None:
        self._tokens: list[str] = ["", *reversed(_TOKEN.findall(expression))]

    def _take(self, *wanted: str) -> str:
        return self._tokens.pop() if self._tokens[-1] in wanted else ""

    def _next(self) -> str:
        if not self._tokens[-1]:
            raise ValueError("the expression ends too early")
        return self._tokens.pop()

    def expect(self, token: str) -> None:
        if self._tokens[-1] != token:
            raise ValueError(f"unexpected {self._tokens[-1]!r}")
        self._take(token or " ")

    def binary(self, level: int) -> _Node:
        if level == len(_LEVELS):
            return self._unary()
        node = self.binary(level + 1)
        while operator := self._take(*_LEVELS[level]):
            node = _joined(operator, node, self.binary(level + 1))
        return node

    def _unary(self) -> _Node:
        if self._take("!"):
            inner = self._unary()
            return lambda context: UNKNOWN if (value := truth(inner(context))) is None else not value
        node = self._primary()
        while opener := self._take(".", "["):
            node = self._index(node, opener)
        return node

    def _index(self, holder: _Node, opener: str) -> _Node:
        key: _Node | None = None
        if not self._take("*"):
            key = self.binary(0) if opener == "[" else _constant(_name(self._next()))
        if opener == "[":
            self.expect("]")
        return lambda context: item(holder(context), key(context)) if key else every_item(holder(context))

    def _primary(self) -> _Node:
        token = self._next()
        if token == "(":
            node = self.binary(0)
            self.expect(")")
            return node
        if token in _LITERALS:
            return _constant(_LITERALS[token])
        if len(token) > 1 and token[0] == "'":
            return _constant(token[1:-1].replace("''", "'"))
        if not math.isnan(value := number(token)):
            return _constant(value)
        name = _name(token).lower()
        return self._call(name) if self._take("(") else lambda context: context.get(name, UNKNOWN)

    def _call(self, name: str) -> _Node:
        arguments: list[_Node] = []
        while not self._take(")"):
            if arguments:
                self.expect(",")
            arguments.append(self.binary(0))
        if name in STATUSES and not arguments:
            return lambda context: context.get(f"{name}()", UNKNOWN)
        if name not in FUNCTIONS or not FUNCTIONS[name].fewest <= len(arguments) <= FUNCTIONS[name].most:
            raise ValueError(f"no function {name} takes {len(arguments)} arguments")
        return lambda context: call(name, [argument(context) for argument in arguments])


def _name(token: str) -> str:
    if not re.match(r"[A-Za-z_]", token):
        raise ValueError(f"unexpected {token!r}")
    return token


def _constant(value: Any) -> _Node:
    return lambda _context: value


def _joined(operator: str, left: _Node, right: _Node) -> _Node:
    def logic(context: Context) -> Any:
        decisive, first = operator == "||", left(context)
        if truth(first) is None:
            return Unknown(decisive if truth(right(context)) == decisive else None)
        return first if truth(first) == decisive else right(context)

    if operator in ("&&", "||"):
        return logic
    return lambda context: compare(operator, left(context), right(context))
