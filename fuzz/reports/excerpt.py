"""A defeat's change, cut down to what a reader needs."""

import base64
import shlex
import zlib
from collections.abc import Iterator
from itertools import islice, takewhile
from typing import Literal, NamedTuple

from ...defeats.artifact import Defeat
from ..safetext import visible
from .words import clip, count

Role = Literal["file", "note", "add", "remove", "context", "setup"]
_ROLES: dict[str, Role] = {"+": "add", "-": "remove", " ": "context"}
_MARKS = {"new file mode": "new", "deleted file mode": "deleted"}
_BINARY_BYTES = 2048


class Line(NamedTuple):
    role: Role
    text: str


def excerpt(defeat: Defeat, *, lines: int, width: int = 200, context: int = 1) -> list[Line]:
    """About `lines` lines of the diff, shared between its files, and then the setup steps."""
    files = [_near_changes(body, context) for body in _files(defeat.diff)]
    shown = files[: max(1, lines // 3)]
    share = max(3, lines // max(1, len(shown)))
    rows = [row for body in shown for row in _shortened(body, share)]
    if len(files) > len(shown):
        rows.append(Line("note", f"... and {count(len(files) - len(shown), 'more file')}"))
    rows += _shortened([Line("setup", f"$ {shlex.join(step)}") for step in defeat.setup], max(lines, 8))
    return [Line(role, clip(visible(text[: width + 1]).replace("\n", "\\n"), width)) for role, text in rows]


def _shortened(body: list[Line], size: int) -> list[Line]:
    """Both ends are kept: a padded change has its violation at one of them."""
    if len(body) <= size + 1:
        return body
    tail = size // 3
    gap = Line("note", f"... {count(len(body) - size, 'more line')}")
    return [*body[: size - tail], gap, *body[len(body) - tail :]]


def _near_changes(body: list[Line], context: int) -> list[Line]:
    def is_wanted(at: int) -> bool:
        near = body[max(0, at - context) : at + context + 1]
        return body[at].role != "context" or any(row.role in ("add", "remove") for row in near)

    return [row for at, row in enumerate(body) if is_wanted(at)]


def _files(diff: str) -> Iterator[list[Line]]:
    for part in ("\n" + diff).split("\ndiff --git "):
        if part.strip():
            yield _file(part.removesuffix("\n").split("\n"))


def _file(rows: list[str]) -> list[Line]:
    header = list(takewhile(lambda row: not row.startswith(("@@", "GIT binary patch")), rows))
    body = rows[len(header) :]
    title = Line("file", _title(header))
    if body[:1] == ["GIT binary patch"]:
        return [title, *_binary(body[1:])]
    return [title] + [
        Line("note", "...") if row.startswith("@@") else Line(_ROLES.get(row[:1], "note"), row)
        for row in body[1:]
    ]


def _title(header: list[str]) -> str:
    """The file's name, with whatever happens to it beside an edit."""
    names = header[0] if header else ""
    old, new = names[: len(names) // 2], names[len(names) // 2 + 1 :]
    same = old.replace("a/", "b/", 1) == new
    notes = []
    for row in header[1:]:
        what, _, mode = row.rpartition(" ")
        if what in _MARKS:
            kind = {"120000": " symlink", "100755": " executable", "160000": " submodule"}.get(mode, "")
            notes.append(_MARKS[what] + kind)
        elif row.startswith(("new mode", "rename to", "copy to")):
            notes.append(row)
    return (_unquoted(new).removeprefix("b/") if same else names) + (
        f" ({', '.join(notes)})" if notes else ""
    )


def _unquoted(name: str) -> str:
    """Git writes an unusual name between quotes, with C escapes."""
    if not name.startswith('"'):
        return name
    try:
        raw = name[1:-1].encode().decode("unicode_escape").encode("latin-1")
    except (UnicodeError, DeprecationWarning):
        return name
    return raw.decode(errors="backslashreplace")


def _binary(rows: list[str]) -> list[Line]:
    """Most binary patches here are text with one odd byte, and that byte is the point."""
    if not rows or not rows[0].startswith("literal "):
        return [Line("note", "(a binary patch)")]
    size = rows[0].removeprefix("literal ")
    try:
        packed = b"".join(base64.b85decode(row[1:]) for row in islice(takewhile(bool, rows[1:]), 200))
        data = zlib.decompressobj().decompress(packed, _BINARY_BYTES + 1)
    except (ValueError, zlib.error):
        return [Line("note", "(a binary patch)")]
    if not data or len(data) > _BINARY_BYTES:
        return [Line("note", f"(a binary patch, {size} bytes)")]
    text = data.decode(errors="backslashreplace").removesuffix("\n")
    note = Line("note", "(a binary patch; the whole file becomes)")
    return [note, *(Line("add", f"+{row}") for row in text.split("\n"))]
