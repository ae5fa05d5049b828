"""Turning parsed JSON into typed values, with errors that give the place and the fix."""

import difflib
import json
import re
import shlex
from collections.abc import Iterable
from typing import Any, TypeVar

import msgspec
from msgspec import inspect

from .errors import UserError

T = TypeVar("T")
_NAMES = {
    "array": "a list",
    "str": "a string",
    "object": "an object",
    "bool": "true or false",
    "null": "null",
}
_COMMAND_KEYS = ("run", "ready", "init", "prepare", "setup", "then")


def convert(data: Any, kind: type[T], *, source: str) -> T:
    """`data` as a `kind`, or a UserError such as `suite.json: gates[0].run: expected a list…`."""
    try:
        return msgspec.convert(data, kind)
    except (msgspec.ValidationError, UnicodeError) as error:
        problem = _first_problem(data, inspect.type_info(kind), "")
        message, _, place = str(error).partition(" - at `$")
        raise UserError(f"{source}: {problem or _at(place.strip('.`'), message + '.')}") from None


def did_you_mean(word: str, known: Iterable[str]) -> str:
    """A sentence that names the nearest known word."""
    known = list(known)
    if not known:
        return "None is known here; remove it."
    start = word[:100].lower()  # Comparing is quadratic in the length.
    nearest = max(known, key=lambda name: difflib.SequenceMatcher(None, start, name[:100].lower()).ratio())
    others = f" (Known: {', '.join(known)}.)" if len(known) > 1 else ""
    return f"Did you mean {nearest!r}?{others}"


def _at(place: str, message: str) -> str:
    return f"{place}: {message}" if place else message


def _first_problem(value: Any, kind: inspect.Type, place: str) -> str | None:
    """The usual mistakes, in plain words. The rest keep msgspec's own message."""
    match kind:
        case inspect.Metadata():
            return _first_problem(value, kind.type, place)
        case inspect.UnionType() if value is not None:
            structs = [one for one in kind.types if isinstance(one, inspect.StructType)]
            return _first_problem(
                value, (structs if isinstance(value, dict) and structs else kind.types)[0], place
            )
        case inspect.StructType() if isinstance(value, dict):
            return _struct_problem(value, kind, place)
        case inspect.VarTupleType() | inspect.ListType() if isinstance(value, list):
            if kind.min_length and not value:
                return _at(place, "this list is empty. Give it at least one item.")
            found = (_first_problem(item, kind.item_type, f"{place}[{i}]") for i, item in enumerate(value))
            return next(filter(None, found), None)
        case inspect.DictType() if isinstance(value, dict):
            found = (_first_problem(item, kind.value_type, f"{place}.{key}") for key, item in value.items())
            return next(filter(None, found), None)
        case inspect.VarTupleType() | inspect.ListType():
            return _at(place, _expected("array", value) + _as_list(value, place))
        case inspect.StructType() | inspect.DictType():
            return _at(place, _expected("object", value) + " Write it between { and }.")
        case inspect.StrType() if not isinstance(value, str):
            return _at(place, _expected("str", value) + " Put the value in double quotes.")
        case inspect.StrType(min_length=1) if not value:
            return _at(place, "this string is empty. Fill it in.")
        case inspect.BoolType() if not isinstance(value, bool):
            return _at(place, _expected("bool", value) + " Write it without quotes.")
        case inspect.FloatType() | inspect.IntType() if isinstance(value, str):
            return _at(place, "expected a number, but this is a string. Write digits alone, without quotes.")
        case inspect.LiteralType() if value not in kind.values:
            return _at(place, f"{value!r} is not allowed. {did_you_mean(str(value), map(str, kind.values))}")
    return None


def _struct_problem(value: dict[str, Any], kind: inspect.StructType, place: str) -> str | None:
    fields = {field.encode_name: field for field in kind.fields}
    for key, item in value.items():
        if key in fields:
            if problem := _first_problem(item, fields[key].type, f"{place}.{key}".lstrip(".")):
                return problem
        elif kind.forbid_unknown_fields:
            return _at(place, f"unknown key {key!r}. {did_you_mean(key, fields)}")
    missing = [name for name, field in fields.items() if field.required and name not in value]
    return _at(place, f"the key {missing[0]!r} is missing. Add it.") if missing else None


def _expected(wanted: str, value: Any) -> str:
    kinds = {list: "array", str: "str", dict: "object", bool: "bool", type(None): "null"}
    return f"expected {_NAMES[wanted]}, but this is {_NAMES.get(kinds.get(type(value), ''), 'a number')}."


def _as_list(value: Any, place: str) -> str:
    if not isinstance(value, str):
        return " Write it between [ and ]."
    key = re.sub(r"\[\d+\]$", "", place).rpartition(".")[2]
    if key not in _COMMAND_KEYS:
        return f" Write {json.dumps([value])}."
    try:
        words = ["bash", "-ec", value] if re.search(r"[|&;<>$*`\n]", value) else shlex.split(value)
    except ValueError:
        words = ["bash", "-ec", value]
    if key in ("run", "ready", "init"):
        return f" A command is a list of words: write {json.dumps(words)}."
    return f' This is a list of commands, each a list of words: write "{key}": {json.dumps([words])}.'
