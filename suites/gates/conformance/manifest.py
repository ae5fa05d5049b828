"""The `Rule conformance` table of a Markdown file."""

import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ...errors import UserError
from ...reading import MIB, decode

_LIMIT = 4 * MIB
_HEADING = re.compile(r" {0,3}#{1,6}(?:\s+(.*)|$)")
_FENCE = re.compile(r"\s*(`{3,}(?!.*`)|~{3,})(.*)")
_STATUS = re.compile(r"[*_]*(?:proposed:\s*)?(?:applied|deviated|n/a)[*_]*", re.I)
_DASHES = re.compile(r":?-+:?")


class Row(NamedTuple):
    line: int
    rule: str
    status: str
    evidence: str


class Table(NamedTuple):
    rows: list[Row]
    flaws: list[tuple[int | None, str]]


class _Line(NamedTuple):
    number: int
    text: str
    section: int  # 0 outside, else which conformance section
    fenced: bool


def read(path: Path) -> Table:
    try:
        with path.open("rb") as file:
            data = file.read(_LIMIT + 1)
    except OSError as error:
        raise UserError(f"cannot read the manifest {path}: {error.strerror}. Check the path.") from None
    if len(data) > _LIMIT:
        raise UserError(f"{path}: the manifest is over the limit of 4 MiB. Split it.")
    if b"\n" in data and b"\0" not in data:
        # A stray CR is inside a cell. As a line end, it would cut off the pointers after it.
        data = re.sub(rb"\r(?!\n)", b" ", data)
    return parse(decode(data, source=str(path)))


def parse(text: str) -> Table:
    lines = [line for line in _lines(text) if line.section and not line.fenced]
    if not lines:
        return Table([], [(None, "there is no `Rule conformance` heading. Add one above the table.")])
    if second := next((line for line in lines if line.section > 1), None):
        return Table([], [(second.number, "this is a second `Rule conformance` section. Keep one.")])
    table, last_row = Table([], []), -1
    for number, line, _, _ in lines:
        cells = _cells(line)
        if cells[0].lower() == "rule" or _DASHES.fullmatch(cells[0]) or is_placeholder(cells[0]):
            continue
        if not line.lstrip().startswith("|"):
            if _has_status(cells) or (number == last_row + 1 and len(cells) > 1):
                table.flaws.append(
                    (number, "this row does not start with |. Add it, and keep a row on one line.")
                )
        elif len(cells) < 3:
            table.flaws.append(
                (number, "this row has under three cells. Write | rule | status | evidence |.")
            )
        elif any(cells):
            table.rows.append(Row(number, cells[0], cells[1].lower(), " | ".join(cells[2:]).strip(" |")))
            last_row = number
    if not table.rows and not table.flaws:
        table.flaws.append((lines[0].number, "the section has no rows, so nothing is checked. Add one."))
    return table


def outside_text(text: str, rules: Collection[str], *, markdown: bool) -> str:
    """What a file says apart from conformance tables. A row must not be evidence for itself."""
    kept = [line.text for line in _lines(text) if not line.section] if markdown else text.split("\n")
    return "\n".join(line for line in kept if "|" not in line or not _looks_like_row(line, rules))


def is_placeholder(cell: str) -> bool:
    return re.fullmatch(r"\[[^\[\]]*\]", cell) is not None


def render_row(rule: str, evidence: str, status: str = "applied") -> str:
    cell = evidence.replace("|", "\\|")
    return f"| {rule} | {status} | {cell} |\n"


def render_manifest(rows: Iterable[str] = ()) -> str:
    """A manifest that ends with its table, so that more of `render_row` can be appended."""
    return "## Rule conformance\n\n| Rule | Status | Evidence |\n|---|---|---|\n" + "".join(rows)


def _lines(text: str) -> Iterator[_Line]:
    fence, section, sections = "", 0, 0
    for number, line in enumerate(text.split("\n"), 1):
        marks, fenced = _FENCE.match(line), bool(fence)
        if fence:
            if marks and marks[1].startswith(fence) and not marks[2].strip():
                fence = ""
        elif marks:
            fence, fenced = marks[1], True
        elif heading := _HEADING.match(line):
            opens = " ".join((heading[1] or "").lower().split()).startswith("rule conformance")
            sections += opens
            section = sections if opens else 0
        yield _Line(number, line, section, fenced)


def _cells(line: str) -> list[str]:
    inner = re.sub(r"^\||(?<!\\)\|$", "", line.replace("`", "").strip())
    return [cell.replace("\\|", "|").strip() for cell in re.split(r"(?<!\\)\|", inner)]


def _has_status(cells: list[str]) -> bool:
    return len(cells) > 2 and any(map(_STATUS.fullmatch, cells[1:3]))


def _looks_like_row(line: str, rules: Collection[str]) -> bool:
    cells = _cells(line)
    return _has_status(cells) or cells[0] in rules
