"""RFC 8785 canonical JSON, and the hashes made from it."""

import hashlib
import hmac
import math
from typing import Any

import rfc8785

MAX_SAFE_INTEGER = 2**53 - 1
_MAX_DEPTH = 48  # leaves room for an entry's own nesting under the JSON reader's limit


def normalise(value: Any, depth: int = 0) -> Any:
    """`value` as it will read back from canonical JSON, so that a replay decides on the same thing.

    A whole float becomes an integer. A number too large to be exact becomes a string, which keeps a long
    id intact and makes arithmetic on it an error. Raises ValueError for what JSON cannot carry.
    """
    if depth > _MAX_DEPTH:
        raise ValueError(f"it is nested deeper than {_MAX_DEPTH} levels")
    match value:
        case None | bool():
            return value
        case str():
            value.encode()  # raises for a lone surrogate
            return value
        case int():
            return value if abs(value) <= MAX_SAFE_INTEGER else str(value)
        case float():
            if not math.isfinite(value):
                raise ValueError(f"{value} is not a finite number")
            return normalise(int(value)) if value.is_integer() else value
        case list():
            return [normalise(item, depth + 1) for item in value]
        case dict() if all(isinstance(key, str) for key in value):
            return {normalise(key): normalise(value[key], depth + 1) for key in sorted(value)}
    raise ValueError(f"JSON cannot carry this {type(value).__name__}")


def dumps(value: Any) -> bytes:
    return rfc8785.dumps(value)


def digest(value: Any) -> str:
    return hashlib.sha256(dumps(value)).hexdigest()


def sign(key: bytes, purpose: str, value: Any) -> str:
    """An HMAC that is good for one purpose only, so an entry's cannot pass for an anchor's."""
    return hmac.new(key, dumps([purpose, value]), "sha256").hexdigest()


def is_signed(key: bytes, purpose: str, value: Any, mac: object) -> bool:
    return isinstance(mac, str) and mac.isascii() and hmac.compare_digest(sign(key, purpose, value), mac)


def printable(text: str) -> str:
    """`text` with any lone surrogate spelled out, so that it can be stored."""
    return text.encode(errors="backslashreplace").decode()
