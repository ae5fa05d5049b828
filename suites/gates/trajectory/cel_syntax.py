"""Parses CEL into a tree, which the evaluator does not offer. The text has already compiled."""

import re
from typing import NamedTuple

_TOKEN = re.compile(
    r"""\s+|//[^\n]*|(?P<string>[bB]?[rR](?:\"\"\".*?\"\"\"|'''.*?'''|"[^"]*"|'[^']*')"""
    r"""|[bB]?(?P<quote>\"\"\"|'''|"|')(?:\\.|.)*?(?P=quote))"""
    r"|(?P<number>\.?\d(?:[eE][-+]|\.\d|\w)*)|(?P<name>\w+)|(?P<mark>[=!<>]=|&&|\|\||.)",
    re.S,
)
_ESCAPE = r"(?s)\\(?:[xX](\w{2})|u(\w{4})|U(\w{8})|([0-3][0-7]{2})|(.))"
_CONTROLS = dict(zip("abfnrtv", "\a\b\f\n\r\t\v", strict=True))
_PRECEDENCE = {
    operator: level
    for level, operators in enumerate(("||", "&&", "== != < <= > >= in", "+ -", "* / %"))
    for operator in operators.split()
}


class Node(NamedTuple):
    """`kind` is string, bytes, number, name, list, map, field, index, method, function or operator.

    A field's, an index's and a method's first part is the value that it is applied to.
    """

    kind: str
    text: str = ""
    parts: tuple["Node", ...] = ()


def parse(source: str) -> Node:
    """Raises ValueError for the syntax that policies have no use for, such as building a message."""
    parser = _Parser(source)
    node = parser.expression()
    parser.expect("")
    return node


class _Parser:
    def __init__(self, source: str) -> None:
        tokens = [(found.lastgroup, found[0]) for found in _TOKEN.finditer(source) if found.lastgroup]
        self._tokens = [("end", ""), *reversed(tokens)]

    def expression(self) -> Node:
        node = self._binary(0)
        if not self._take("?"):
            return node
        chosen = self.expression()
        self.expect(":")
        return Node("operator", "?", (node, chosen, self.expression()))

    def expect(self, text: str) -> None:
        if not self._take(text):
            raise ValueError(f"expected {text!r}")

    def _take(self, text: str) -> bool:
        return bool(self._tokens and self._tokens[-1][1] == text and self._tokens.pop())

    def _binary(self, lowest: int) -> Node:
        node = self._unary()
        while (level := _PRECEDENCE.get(self._tokens[-1][1], -1)) >= lowest:
            node = Node("operator", self._tokens.pop()[1], (node, self._binary(level + 1)))
        return node

    def _unary(self) -> Node:
        if self._tokens[-1][1] in ("!", "-"):
            return Node("operator", self._tokens.pop()[1], (self._unary(),))
        node = self._primary()
        while True:
            if self._take("["):
                node = Node("index", "", (node, *self._items("]")))
            elif self._take("."):
                name = self._tokens.pop()[1]
                called = self._take("(")
                node = Node("method" if called else "field", name, (node, *self._items(")", called)))
            else:
                return node

    def _primary(self) -> Node:
        kind, text = self._tokens.pop()
        if kind == "string":
            return Node("bytes") if text[0] in "bB" else Node("string", _unquote(text))
        if kind == "name" and self._take("("):
            return Node("function", text, self._items(")"))
        if kind in ("name", "number"):
            return Node(kind, text)
        if text == "(":
            (node,) = self._items(")")
            return node
        if text not in ("[", "{"):
            raise ValueError(f"unexpected {text!r}")
        return Node("list", "", self._items("]")) if text == "[" else Node("map", "", self._items("}"))

    def _items(self, closing: str, opened: bool = True) -> tuple[Node, ...]:
        """A map's keys and values alternate."""
        items = []
        while opened and not self._take(closing):
            items.append(self.expression())
            _ = self._take(",") or self._take(":")
        return tuple(items)


def _unquote(literal: str) -> str:
    body = literal.lstrip("rR")
    width = 3 if len(body) > 5 and body[:3] == body[0] * 3 else 1
    text = body[width:-width]
    return re.sub(_ESCAPE, _unescape, text) if body == literal and "\\" in text else text


def _unescape(escape: re.Match[str]) -> str:
    if escape[5]:
        return _CONTROLS.get(escape[5], escape[5])
    return chr(int(escape[4], 8) if escape[4] else int(escape[1] or escape[2] or escape[3], 16))
