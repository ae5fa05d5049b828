"""The functions of GitHub's expressions. Each raises ValueError where GitHub would fail the job."""

import json
import math
import re
from collections.abc import Callable
from typing import Any, NamedTuple, NoReturn

from .values import UNKNOWN, Unknown, compare, folded, is_known, spelled, text

STATUSES = ("success", "failure", "cancelled", "always")
"""Their values come from the context, under keys such as `success()`."""
_LONGEST_TEXT = 1 << 20


class Function(NamedTuple):
    fewest: int
    most: int
    call: Callable[..., Any]
    takes_unknown: bool = False


def call(name: str, arguments: list[Any]) -> Any:
    function = FUNCTIONS[name]
    if not (function.takes_unknown or all(map(is_known, arguments))):
        return UNKNOWN
    value = function.call(*arguments)
    if isinstance(value, str) and len(value) > _LONGEST_TEXT:
        raise ValueError("the text is too long")
    return value


def _are_scalars(*values: Any) -> bool:
    return not any(isinstance(value, list | dict) for value in values)


def _contains(whole: Any, part: Any) -> bool | Unknown:
    if isinstance(whole, list):
        answers = [compare("==", part, one) for one in whole]
        return True in answers or (UNKNOWN if UNKNOWN in answers else False)
    if not (is_known(whole) and is_known(part)):
        return UNKNOWN
    return _are_scalars(whole, part) and text(part).lower() in text(whole).lower()


def _text_test(test: Callable[[str, str], bool]) -> Callable[[Any, Any], bool]:
    return lambda whole, part: _are_scalars(whole, part) and test(folded(text(whole)), folded(text(part)))


def _join(values: Any, separator: Any = ",") -> str:
    if not isinstance(values, list):
        return text(values) if _are_scalars(values) else ""
    return (text(separator) if _are_scalars(separator) else ",").join(map(text, values))


def _format(template: Any, *values: Any) -> str:
    def fill(found: re.Match[str]) -> str:
        if found[0] in ("{{", "}}"):
            return found[0][0]
        if not found[1] or int(found[1]) >= len(values):
            raise ValueError("the format string is invalid")
        return text(values[int(found[1])])

    return re.sub(r"\{\{|\}\}|\{([0-9]+)[^}]*\}|[{}]", fill, text(template))


def _from_json(source: Any) -> Any:
    def refuse(word: str) -> NoReturn:
        raise ValueError(f"{word} is not JSON")

    return json.loads(text(source), parse_int=float, parse_constant=refuse)


def _to_json(value: Any, indent: str = "") -> str:
    if isinstance(value, float):
        return spelled(value) if math.isfinite(value) else "null"
    if not value or _are_scalars(value):
        return json.dumps(value, ensure_ascii=False)
    inner = indent + "  "
    if isinstance(value, list):
        return "[\n" + ",\n".join(inner + _to_json(one, inner) for one in value) + f"\n{indent}]"
    rows = (f"{inner}{_to_json(key)}: {_to_json(one, inner)}" for key, one in value.items())
    return "{\n" + ",\n".join(rows) + f"\n{indent}}}"


def _case(*arguments: Any) -> Any:
    for test, value in zip(arguments[:-1:2], arguments[1::2], strict=False):
        if isinstance(test, Unknown):
            return UNKNOWN
        if not isinstance(test, bool):
            raise ValueError("a test of case() is not a boolean")
        if test:
            return value
    return arguments[-1]


FUNCTIONS = {
    "contains": Function(2, 2, _contains, takes_unknown=True),
    "startswith": Function(2, 2, _text_test(str.startswith)),
    "endswith": Function(2, 2, _text_test(str.endswith)),
    "join": Function(1, 2, _join),
    "format": Function(1, 255, _format),
    "fromjson": Function(1, 1, _from_json),
    "tojson": Function(1, 1, _to_json),
    "case": Function(3, 255, _case, takes_unknown=True),
    "hashfiles": Function(1, 255, lambda *_globs: UNKNOWN),
}
