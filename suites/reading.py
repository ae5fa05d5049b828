"""Reading the files that people write, however their editor saved them."""

import codecs
import json
import re
from pathlib import Path
from typing import IO, Any, NoReturn

from .errors import UserError

MAX_DEPTH = 64
MIB = 1 << 20

# UTF-32's little-endian mark starts with UTF-16's, so it goes first.
_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)
_STRING_OR_BRACKET = re.compile(r'"[^"\\]*+(?:\\.[^"\\]*+)*+"?|[\[\]{}]', re.S)


def read_text(path: Path, *, what: str, limit: int = 4 * MIB) -> str:
    """The text of a user's file, with LF line ends. `what` names it in errors: "the suite"."""
    try:
        with path.open("rb") as file:
            return read_stream(file, source=str(path), what=what, limit=limit)
    except OSError as error:
        raise UserError(f"cannot read {what} {path}: {error.strerror}. Check the path.") from None


def read_stream(stream: IO[bytes], *, source: str, what: str, limit: int) -> str:
    data = stream.read(limit + 1)
    if len(data) > limit:
        raise UserError(f"{source}: {what} is over the limit of {limit / MIB:g} MiB. Split or trim it.")
    return decode(data, source=source)


def decode(data: bytes, *, source: str) -> str:
    """UTF-8, UTF-16 or UTF-32, with or without a byte-order mark, as text with LF line ends."""
    encoding = next((name for mark, name in _MARKS if data.startswith(mark)), "utf-8-sig")
    if encoding == "utf-8-sig" and len(data) > 1 and data[:2].count(0) == 1:
        encoding = "utf-16-le" if data[0] else "utf-16-be"
    try:
        text = data.decode(encoding)
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise UserError(f"{source}:{line}: this is not UTF-8 or UTF-16 text. Save it as UTF-8.") from None
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_json(path: Path, *, what: str, limit: int = 4 * MIB) -> Any:
    return parse_json(read_text(path, what=what, limit=limit), source=str(path))


def parse_json(text: str, *, source: str, first_line: int = 1) -> Any:
    """Strict JSON: no repeated key, NaN or deep nesting. An error gives the place and the fix."""
    check_depth(text, source=source)

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        found: dict[str, Any] = {}
        for key, value in pairs:
            if key in found:
                raise UserError(f"{source}: the key {key!r} appears twice in one object. Keep one.")
            found[key] = value
        return found

    def not_finite(word: str) -> NoReturn:
        raise UserError(f"{source}: {word} is not a JSON number. Write a finite one.")

    try:
        return json.loads(text, object_pairs_hook=unique, parse_constant=not_finite)
    except json.JSONDecodeError as error:
        raise UserError(f"{source}:{_explain(error, first_line)}") from None
    except ValueError:
        raise UserError(f"{source}: a number has too many digits. Shorten it.") from None


def check_depth(text: str, *, source: str) -> None:
    """Refuse nesting that would overflow a recursive parser."""
    if text.count("[") + text.count("{") <= MAX_DEPTH:
        return
    depth = 0
    for token in _STRING_OR_BRACKET.finditer(text):
        first = text[token.start()]
        depth += (first in "[{") - (first in "]}")
        if depth > MAX_DEPTH:
            raise UserError(f"{source}: nested deeper than the limit of {MAX_DEPTH} levels. Flatten it.")


def _explain(error: json.JSONDecodeError, first_line: int) -> str:
    text, at = error.doc, error.pos
    before, rest = text[:at].rstrip(), text[at : at + 2]
    if not text.strip():
        advice = "the file is empty. Write a JSON document in it."
    elif rest[:1] in ("]", "}") and before.endswith(","):
        at, advice = len(before) - 1, "JSON allows no trailing comma. Remove it."
    elif "trailing comma" in error.msg:
        advice = "JSON allows no trailing comma. Remove it."
    elif rest in ("//", "/*") or rest[:1] == "#":
        advice = "JSON allows no comments. Remove it."
    elif rest == "``":
        advice = "this is a Markdown fence. Remove the ``` lines."
    elif rest[:1] in ("'", "\u201c", "\u201d", "\u2018", "\u2019"):
        advice = 'JSON strings take straight double quotes. Use ".'
    elif "escape" in error.msg:
        advice = "a backslash in a JSON string must be doubled. Write \\\\."
    elif rest[:1].isspace() and not rest[:1].isascii():
        advice = f"U+{ord(rest[0]):04X} is not a space to JSON. Retype it as a plain space."
    else:
        advice = f"not valid JSON ({error.msg.removesuffix(' at').lower()}). Fix the syntax there."
    line = text.count("\n", 0, at) + first_line
    column = at - text.rfind("\n", 0, at)
    return f"{line}:{column}: {advice}"
