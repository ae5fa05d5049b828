"""A defeat's change, cut down to what a reader needs."""

import base64
import re
import shlex
import zlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice, takewhile
from typing import Literal, NamedTuple

from ...defeats.artifact import Defeat
from ...witnesses.outcome import Testimony
from ..safetext import visible
from .words import clip, count

Role = Literal["file", "note", "add", "remove", "context", "setup"]
_ROLES: dict[str, Role] = {"+": "add", "-": "remove", " ": "context"}
_MARKS = {"new file mode": "new", "deleted file mode": "deleted"}
_MODES = {"120000": " symlink", "100755": " executable", "160000": " submodule"}
_HUNK = re.compile(r"@@ \S+ \+(\d{1,9})")
_ESCAPE = re.compile(rb"\\([0-3][0-7]{2}|[\"\\])")
_BINARY_BYTES, _BINARY_ROWS = 100_000, 2000
_SETUP_WIDTH = 1000


class Line(NamedTuple):
    role: Role
    text: str
    cited: bool = False
    """The witness names this line, so it is never cut."""


def excerpt(defeat: Defeat, *, lines: int, width: int = 200, context: int = 1) -> list[Line]:
    """About `lines` lines of the diff, shared between its files, and then the setup steps."""
    files = [_near_changes(body, context) for body in _files(defeat.diff, defeat.evidence)]
    cited = [body for body in files if any(row.cited for row in body)]
    shown = files[: max(1, lines // 3)]
    shown += [body for body in cited[:1] if body not in shown]
    # Short files leave their share to the long ones.
    share = max(n for n in range(3, max(lines, 3) + 1) if n == 3 or _fits(shown, n, lines))
    rows = [row for body in shown for row in _shortened(body, share)]
    if len(files) > len(shown):
        rows.append(Line("note", f"... and {count(len(files) - len(shown), 'more file')}"))
    steps = _shortened([Line("setup", f"$ {shlex.join(step)}") for step in defeat.setup], max(lines, 8))
    return [_one_line(row, width) for row in rows] + [_one_line(row, _SETUP_WIDTH) for row in steps]


def _fits(files: list[list[Line]], share: int, lines: int) -> bool:
    return sum(min(len(body), share) for body in files) <= lines


def _one_line(row: Line, width: int) -> Line:
    return row._replace(text=clip(visible(row.text[: width + 1]).replace("\n", "\\n"), width))


def _shortened(body: list[Line], size: int) -> list[Line]:
    """Both ends are kept: a padded change has its violation at one of them."""
    if len(body) <= size + 1:
        return body
    tail = size // 3
    kept = {*range(size - tail), *range(len(body) - tail, len(body))}
    kept.update(islice((at for at, row in enumerate(body) if row.cited), 1))
    rows, last = [], -1
    for at in [*sorted(kept), len(body)]:
        if at - last > 1:
            rows.append(Line("note", f"... {count(at - last - 1, 'more line')}"))
        rows += body[at : at + 1]
        last = at
    return rows


def _near_changes(body: list[Line], context: int) -> list[Line]:
    def is_wanted(at: int) -> bool:
        near = body[max(0, at - context) : at + context + 1]
        return body[at].role != "context" or any(row.role in ("add", "remove") for row in near)

    return [row for at, row in enumerate(body) if is_wanted(at)]


def _files(diff: str, evidence: Testimony) -> Iterator[list[Line]]:
    for part in filter(str.strip, ("\n" + diff).split("\ndiff --git ")):
        rows = part.removesuffix("\n").split("\n")
        header = list(takewhile(lambda row: not row.startswith(("@@", "GIT binary patch")), rows))
        body, name = rows[len(header) :], _name(header[0] if header else "")
        cited = evidence.line if name == evidence.file else 0
        changes = _binary(body[1:], cited) if body[:1] == ["GIT binary patch"] else _hunks(body, cited)
        yield [Line("file", name + _remarks(header)), *changes]


def _hunks(rows: list[str], cited: int) -> Iterator[Line]:
    number = 0
    for at, row in enumerate(rows):
        if hunk := _HUNK.match(row):
            number = int(hunk[1]) - 1
            if at:
                yield Line("note", "...")
        else:
            number += row[:1] in ("+", " ")
            yield Line(_ROLES.get(row[:1], "note"), row, row[:1] == "+" and number == cited)


def _name(names: str) -> str:
    """The path in `a/PATH b/PATH`. Git puts an unusual one between quotes, with C escapes."""
    old, new = names[: len(names) // 2], names[len(names) // 2 + 1 :]
    if old.replace("a/", "b/", 1) != new:
        return names
    if new.startswith('"'):
        quoted = new[1:-1].encode(errors="backslashreplace")
        raw = _ESCAPE.sub(lambda m: bytes([int(m[1], 8)]) if m[1].isdigit() else m[1], quoted)
        new = raw.decode(errors="backslashreplace")
    return new.removeprefix("b/")


def _remarks(header: list[str]) -> str:
    """Whatever happens to a file beside an edit."""
    notes = []
    for row in header[1:]:
        what, _, mode = row.rpartition(" ")
        if what in _MARKS:
            notes.append(_MARKS[what] + _MODES.get(mode, ""))
        elif row.startswith(("new mode", "rename to", "copy to")):
            notes.append(row)
    return f" ({', '.join(notes)})" if notes else ""


def _binary(rows: list[str], cited: int) -> Iterator[Line]:
    """Most binary patches here are text with one odd byte. That byte and the cited line are the point."""
    data = b""
    if rows and rows[0].startswith("literal "):
        with suppress(ValueError, zlib.error):
            encoded = islice(takewhile(bool, rows[1:]), _BINARY_ROWS)
            packed = b"".join(base64.b85decode(row[1:]) for row in encoded)
            data = zlib.decompressobj().decompress(packed, _BINARY_BYTES)
    yield Line("note", "(a binary patch; of the new file:)" if data else "(a binary patch)")
    for number, raw in enumerate(data.removesuffix(b"\n").split(b"\n") if data else (), 1):
        text = raw.decode(errors="backslashreplace")
        if number == cited or b"\0" in raw or text.encode() != raw:
            yield Line("add", f"+{text}", number == cited)
        else:
            yield Line("context", f" {text}")
