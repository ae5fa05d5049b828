"""The types that a policy can demand of a call's arguments."""

from collections.abc import Callable
from typing import Any

TYPES: dict[str, tuple[str, Callable[[Any], bool]]] = {
    "string": ("a string", lambda value: type(value) is str),
    "bool": ("true or false", lambda value: type(value) is bool),
    "amount": ("a whole number, zero or more", lambda value: type(value) is int and value >= 0),
    "decimal": ("a number, zero or more", lambda value: type(value) in (int, float) and value >= 0),
    "integer": ("a whole number", lambda value: type(value) is int),
    "list": ("a list", lambda value: type(value) is list),
    "map": ("a map", lambda value: type(value) is dict),
    "any": ("given", lambda value: True),
}


def checked(args: dict[str, Any], declared: dict[str, str]) -> dict[str, Any]:
    """`args` as expressions see them, or ValueError. CEL will not add an integer to a double."""
    result = dict(args)
    for name, spelled in declared.items():
        kind = spelled.removesuffix("?")
        if args.get(name) is None and kind != spelled:
            result.pop(name, None)
            continue
        wanted, fits = TYPES[kind]
        if name not in args:
            raise ValueError(f"the argument {name!r} is missing")
        if not fits(args[name]):
            raise ValueError(f"the argument {name!r} must be {wanted}, not {args[name]!r:.60}")
        if kind == "decimal":
            result[name] = float(args[name])
    return result


def has_negative(value: Any) -> bool:
    """Also in a string, which an expression may convert."""
    match value:
        case list():
            return any(map(has_negative, value))
        case dict():
            return any(map(has_negative, value.values()))
        case int() | float() | str():
            try:
                return float(value) < 0
            except ValueError:
                return False
    return False
