"""The values of GitHub's expressions: how they convert and compare, and the value that is not known."""

import math
import re
from dataclasses import dataclass
from decimal import ROUND_HALF_UP, Context, Decimal
from typing import Any

from ..located import Scalar

_DECIMAL = re.compile(r"[+-]?(?:(?:\d+\.?\d*|\.\d+)(?:[eE][+-]?\d+)?|Infinity)", re.A)
_OTHER_BASE = re.compile(r"0(?:x[\da-f]{1,200}|o[0-7]{1,200}|b[01]{1,200})", re.A | re.I)
_YAML_WORDS = {"true": True, "false": False, "null": None, "~": None, "": None}


@dataclass(frozen=True)
class Unknown:
    """A value that only a real run has. All others are None, bool, float, str, list or dict."""

    truth: bool | None = None
    """`unknown && false` has an unknown value, which is false whatever it is."""


UNKNOWN = Unknown()


class Partial(dict[str, Any]):
    """An object of which only some keys are known."""


class Filtered(list[Any]):
    """The result of `.*`. A further index applies to each of its items."""


class OwnName(str):
    """The repository's name or owner. A workflow that compares it with a name is taken to mean its own."""


def is_known(value: Any) -> bool:
    if isinstance(value, Unknown | Partial | OwnName):
        return False
    inner = value.values() if isinstance(value, dict) else value if isinstance(value, list) else ()
    return all(map(is_known, inner))


def truth(value: Any) -> bool | None:
    if isinstance(value, Unknown):
        return value.truth
    return isinstance(value, list | dict) or (bool(value) and value == value)


def number(value: Any) -> float:
    if isinstance(value, list | dict):
        return math.nan
    if not isinstance(value, str):
        return float(value or 0)
    value = value.strip() or "0"
    if _OTHER_BASE.fullmatch(value):
        return float(int(value, 0))
    return float(value) if _DECIMAL.fullmatch(value) else math.nan


def text(value: Any) -> str:
    if isinstance(value, list | dict):
        return "Array" if isinstance(value, list) else "Object"
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float) and math.isfinite(value) and abs(value) < 1e21:
        value = float(Decimal(value).quantize(Decimal("1e-15"), ROUND_HALF_UP, Context(prec=60)))
    return spelled(value) if isinstance(value, float) else str(value or "")


def spelled(value: float) -> str:
    """A number as JavaScript writes it."""
    if not math.isfinite(value):
        return "NaN" if math.isnan(value) else "Infinity" if value > 0 else "-Infinity"
    digits = Decimal(repr(value)).normalize()
    return "0" if not value else format(digits, "f" if 1e-6 <= abs(value) < 1e21 else "e")


def folded(value: str) -> str:
    """For comparing without case. GitHub leaves the dotless i alone."""
    return "\u0131".join(part.upper() for part in value.split("\u0131"))


def compare(operator: str, left: Any, right: Any) -> bool | Unknown:
    if isinstance(left, Unknown) or isinstance(right, Unknown):
        return UNKNOWN
    if isinstance(left, OwnName) or isinstance(right, OwnName):
        is_same = all(isinstance(one, str) and one for one in (left, right))
        return is_same == (operator == "==") if operator in ("==", "!=") else UNKNOWN
    if isinstance(left, str) and isinstance(right, str):
        left, right = (folded(one).encode("utf-16-be", "surrogatepass") for one in (left, right))
    elif isinstance(left, list | dict) and left is right:
        left = right = 0
    else:
        left, right = number(left), number(right)
    if operator == "!=":
        return bool(left != right)
    return bool(
        ("=" in operator and left == right)
        or ("<" in operator and left < right)
        or (">" in operator and left > right)
    )


def item(holder: Any, key: Any) -> Any:
    """`holder[key]`, which is null if there is none."""
    if isinstance(holder, Unknown) or isinstance(key, Unknown):
        return UNKNOWN
    if isinstance(holder, Filtered):
        return Filtered(found for one in holder for found in _items(one, key))
    return next(iter(_items(holder, key)), None)


def every_item(holder: Any) -> Any:
    """`holder.*`"""
    holders = holder if isinstance(holder, Filtered) else [holder]
    if any(isinstance(one, Unknown | Partial) for one in holders):
        return UNKNOWN
    lists = (
        one.values() if isinstance(one, dict) else one for one in holders if isinstance(one, list | dict)
    )
    return Filtered(value for some in lists for value in some)


def _items(holder: Any, key: Any) -> list[Any]:
    if isinstance(holder, Unknown):
        return [UNKNOWN]
    if isinstance(holder, list):
        return [holder[int(at)]] if 0 <= (at := number(key)) < len(holder) else []
    if not isinstance(holder, dict) or isinstance(key, list | dict):
        return []
    wanted = text(key).lower()
    found = [value for name, value in holder.items() if name.lower() == wanted]
    return found[:1] or ([UNKNOWN] if isinstance(holder, Partial) else [])


def typed(scalar: str) -> Any:
    """A scalar of a workflow file, with the type that YAML gives it."""
    if not (isinstance(scalar, Scalar) and scalar.is_plain):
        return str(scalar)
    if scalar.lower() in _YAML_WORDS:
        return _YAML_WORDS[scalar.lower()]
    return number(scalar) if _DECIMAL.fullmatch(scalar) else str(scalar)
