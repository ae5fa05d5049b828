"""Expressions as trees that can be varied, and the writing of values as such trees."""

import datetime
import enum
import math
from collections.abc import Callable, Iterator
from decimal import Decimal
from fractions import Fraction
from pathlib import PurePosixPath
from typing import Any, NamedTuple

VARIABLE = "subject"
_MOST_ITEMS = 24
_MOST_TEXT = 300


class Term(NamedTuple):
    """By `form`, `head` is:

    - `literal`: the value.
    - `name`, `call`: a module, and a dotted name within it.
    - `method`: its name. The first part is the object.
    - `template`: text with a `{}` for each part, such as `{} < {}`.
    - `list`, `tuple`, `set`, `dict`: unused. A dict's parts are keys and values in turn.
    - `steps`: unused. The first part makes an object, and the others use it as VARIABLE.
    - `recorded`: the code or class that was called. `Interface.resolve` gives it a public name.
    """

    form: str
    head: Any = None
    parts: tuple["Term", ...] = ()
    labels: tuple[str, ...] = ()
    """For a call: each part's keyword, or "" if it is positional."""
    entry: str = ""
    """For a use of the public interface: its key in `Interface.entries`."""


SUBJECT = Term("template", VARIABLE)


class Unwritable(Exception):
    """The value cannot be written as source text."""


def literal(value: object) -> Term:
    return Term("literal", value)


def call(module: str, name: str, /, *args: Term, **named: Term) -> Term:
    return Term("call", (module, name), (*args, *named.values()), ("",) * len(args) + tuple(named))


def text_of(term: Term) -> str:
    """Steps are on lines of their own, and the last line is an expression."""
    form, head = term.form, term.head
    if form == "literal":
        return repr(head) if type(head) is not float or math.isfinite(head) else f"float('{head}')"
    parts = [text_of(part) for part in term.parts]
    if form in ("call", "method"):
        given = [f"{label}={part}" if label else part for label, part in zip(term.labels, parts, strict=True)]
        callee = f"{given.pop(0)}.{head}" if form == "method" else ".".join(filter(None, head))
        return f"{callee}({', '.join(given)})"
    if form == "name":
        return ".".join(filter(None, head))
    if form == "template":
        return str(head).format(*parts)
    if form == "steps":
        return f"{VARIABLE} = " + "\n".join(parts)
    if form == "dict":
        return "{" + ", ".join(f"{k}: {v}" for k, v in zip(parts[::2], parts[1::2], strict=True)) + "}"
    items = ", ".join(parts)
    if form == "set":
        return f"{{{items}}}" if parts else "set()"
    return f"[{items}]" if form == "list" else f"({items}{',' * (len(parts) == 1)})"


def walk(term: Term, place: tuple[int, ...] = ()) -> Iterator[tuple[tuple[int, ...], Term]]:
    """`term` and all that it holds, each with the indexes that lead to it."""
    yield place, term
    for at, part in enumerate(term.parts):
        yield from walk(part, (*place, at))


def replaced(term: Term, place: tuple[int, ...], new: Term) -> Term:
    if not place:
        return new
    at, parts = place[0], term.parts
    return term._replace(parts=(*parts[:at], replaced(parts[at], place[1:], new), *parts[at + 1 :]))


def without(term: Term, at: int, count: int = 1) -> Term:
    parts, labels = term.parts, term.labels
    return term._replace(parts=parts[:at] + parts[at + count :], labels=labels[:at] + labels[at + count :])


def modules_of(term: Term) -> set[str]:
    return {one.head[0] for _, one in walk(term) if one.form in ("name", "call") and one.head[0]}


def term_of(value: Any, other: Callable[[Any], Term], depth: int = 0) -> Term:
    """`other` writes whatever is not plain data, or raises Unwritable."""
    if value is None or type(value) in (bool, float) or (type(value) is int and value.bit_length() < 400):
        return literal(value)
    if type(value) in (str, bytes) and len(value) <= _MOST_TEXT:
        return literal(value)
    if type(value) in (list, tuple, set, dict) and len(value) <= _MOST_ITEMS and depth < 4:
        items = [one for pair in value.items() for one in pair] if type(value) is dict else value
        parts = [term_of(one, other, depth + 1) for one in items]
        if type(value) is set:
            parts.sort(key=repr)
        return Term(type(value).__name__, None, tuple(parts))
    if isinstance(value, enum.Enum) or not (standard := _standard(value)):
        return other(value)
    return standard


def _standard(value: Any) -> Term | None:
    """Values of the standard library. Subclasses count, since a frozen clock gives those."""
    if isinstance(value, datetime.timedelta):
        fields = {name: getattr(value, name) for name in ("days", "seconds", "microseconds")}
        named = {name: literal(n) for name, n in fields.items() if n} or {"seconds": literal(0)}
        return call("datetime", "timedelta", **named)
    # `datetime.date` itself may be the frozen clock's class by now.
    kinds = {kind.__name__ for kind in type(value).__mro__ if kind.__module__ == "datetime"}
    if kinds & {"date", "time"}:
        return _moment(value, "datetime" if "datetime" in kinds else "date" if "date" in kinds else "time")
    if type(value) is Decimal:
        return call("decimal", "Decimal", literal(str(value)))
    if type(value) is Fraction:
        return call("fractions", "Fraction", literal(value.numerator), literal(value.denominator))
    if type(value) is slice and all(type(n) in (int, type(None)) for n in (value.start, value.stop)):
        return call("", "slice", literal(value.start), literal(value.stop))
    if type(value) is PurePosixPath:
        return call("pathlib", "PurePosixPath", literal(str(value)))
    return None


def _moment(value: Any, kind: str) -> Term:
    day = [] if kind == "time" else [value.year, value.month, value.day]
    clock = [] if kind == "date" else [value.hour, value.minute, value.second, value.microsecond]
    while clock and not clock[-1]:
        clock.pop()
    named = {}
    if (offset := None if kind == "date" else value.utcoffset()) is not None:
        hours = call("datetime", "timedelta", seconds=literal(int(offset.total_seconds())))
        utc = Term("name", ("datetime", "timezone.utc"))
        named["tzinfo"] = call("datetime", "timezone", hours) if offset else utc
    return call("datetime", kind, *map(literal, day + clock), **named)
