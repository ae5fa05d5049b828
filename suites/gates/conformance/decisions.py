"""Decision records, which back a deviation or an `adr:` pointer."""

import os
import re
from collections.abc import Iterable
from itertools import islice

from ..markdown import Line, is_delimiter_row, lines_of, without_comments
from .project import Project, read
from .violation import Refused

_FOLDERS = ("runward/adr", "docs/adr", "doc/adr", "adr")
_NOT_IN_FORCE = "rejected superseded withdrawn obsolete proposed hypothesis draft pending".split()
# `**Status**: x`, `_Status:_ x`, `status: x`, or a heading with the word below it; else a table's row.
_WORD = r"(?:~~[^~\n]*+~~|[\W_])*+([^\W_]+)"
_STATUS = re.compile(
    rf"(?:(?:\*\*|__)status[*_ \t]*+:|^[-*_#> \t]*+status[*_# \t]*+[:\n]){_WORD}", re.I | re.M
)
_STATUS_ROW = re.compile(rf"^\|[*_ \t]*+status[*_: \t]*+\|{_WORD}", re.I | re.M)
_METADATA = re.compile(r"\W{0,8}(?:status|date|deciders?)\W{0,4}:|#", re.I)
_MIN_CHARACTERS = 40
_MIN_WORDS = 3
_MAX_BYTES = 1 << 20


def verify(project: Project, number: str) -> None:
    """Raise unless ADR-<number> is one decision that is written out and in force."""
    if int(number) == 0:
        raise Refused("number zero is the template. Cite a decision")
    named = re.compile(rf"(?:adr-)?{number}(?![0-9])", re.I).match
    for folder in (project.root / name for name in _FOLDERS):
        try:
            names = sorted(filter(named, os.listdir(folder))) if os.path.isdir(folder) else []
        except OSError as error:
            raise Refused(f"{folder.relative_to(project.root)} cannot be listed: {error.strerror}") from None
        if len(names) > 1:
            raise Refused(f"{' and '.join(names)} share the number. Renumber one")
        if names:
            return _verify_text(read(project.contain(folder / names[0]), limit=_MAX_BYTES))
    raise Refused(f"no file starts with ADR-{number} in {', '.join(_FOLDERS)}", "unresolved-pointer")


def _verify_text(text: str) -> None:
    """Only what a reader sees counts: not a comment, and for the status not an example in a fence."""
    lines = [line for line in lines_of(text) if line.kind != "comment"]
    shown = _joined(line for line in lines if line.kind != "code")
    status = _STATUS.search(shown) or _column_status(shown) or _STATUS_ROW.search(shown)
    if status and (word := status[1].lower()) in _NOT_IN_FORCE:
        raise Refused(f"its status is {word}. Cite a decision that is in force")
    body = (
        one for one in lines if one.kind != "front matter" and not (one.level or _METADATA.match(one.text))
    )
    words = islice(re.finditer(r"\w+", _joined(body)), _MIN_WORDS)
    if len(_joined(lines).strip()) < _MIN_CHARACTERS or len(list(words)) < _MIN_WORDS:
        raise Refused("it is a stub. Write down what was decided, and why")


def _joined(lines: Iterable[Line]) -> str:
    """A comment that starts inside a line ends with its paragraph at the latest."""
    return "\n\n".join(map(without_comments, "\n".join(line.text for line in lines).split("\n\n")))


def _column_status(text: str) -> re.Match[str] | None:
    """The status in a table with a `Status` column and one row."""
    lines = text.split("\n")
    for header, delimiter, row, after in zip(lines, lines[1:], lines[2:], [*lines[3:], ""], strict=False):
        if "|" not in after and is_delimiter_row(delimiter):
            cells = zip(header.strip(" |").split("|"), row.strip(" |").split("|"), strict=False)
            named = next((cell for name, cell in cells if name.strip("*_: ").lower() == "status"), "")
            # In `| Status | Draft |` as a header, the status is the cell beside the word.
            beside = _STATUS_ROW.match(header)
            if named and not (beside and beside[1].lower() in _NOT_IN_FORCE):
                return re.match(_WORD, named)
    return None
