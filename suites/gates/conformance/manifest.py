"""The `Rule conformance` table of a Markdown file."""

import re
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from ...errors import UserError
from ...reading import MIB, decode
from ..markdown import Line, is_delimiter_row, lines_of, without_comments

_LIMIT = 4 * MIB
MAX_ROWS = 5000
_STATUS = re.compile(r"[*_]*(?:proposed:\s*)?(?:applied|deviated|n/a)[*_]*", re.I)
_DASHES = re.compile(r":?-+:?")
_HTML_ROW = re.compile(r"<td[^<>]*+>\s*+(?:applied|deviated|n/a)\s*<", re.I)


class Row(NamedTuple):
    line: int
    rule: str
    status: str
    evidence: str


class Table(NamedTuple):
    rows: list[Row]
    flaws: list[tuple[int | None, str]]
    skipped: list[tuple[int, str]]  # lines that look like the only row of a rule, and are not read


class _Placed(NamedTuple):
    line: Line
    section: int  # 0 outside, else which conformance section
    nested: bool  # under a subheading of that section


def read(path: Path, rules: Collection[str]) -> Table:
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
    table = parse(decode(data, source=str(path)), rules)
    if len(table.rows) > MAX_ROWS:
        raise UserError(f"{path}: the manifest has over {MAX_ROWS:,} rows. Split it.")
    return table


def parse(text: str, rules: Collection[str] = ()) -> Table:
    """The rows of the `Rule conformance` section, which runs to the next heading of its level or above."""
    placed, table = list(_place(text)), Table([], [], [])
    inside = [one.line for one in placed if one.section]
    if not inside:
        table.flaws.append((None, "there is no `Rule conformance` heading. Add one above the table."))
    elif second := next((one.line for one in placed if one.section > 1), None):
        table.flaws.append((second.number, "this is a second `Rule conformance` section. Keep one."))
    else:
        for lines in _tables(line for line in inside if line.kind == "text" and not line.level):
            _read_table(lines, rules, table)
        if hidden := next((one for one in inside if one.unclosed and _has_status(_cells(one.text))), None):
            table.flaws.append(
                (hidden.number, "this row is in a fence or comment that never ends. Close it.")
            )
        if not table.rows and not table.flaws:
            table.flaws.append((inside[0].number, "the section has no rows, so nothing is checked. Add one."))
        table.skipped.extend(_skipped(placed, rules, {row.rule for row in table.rows}))
    return table


def outside_text(text: str, rules: Collection[str], *, markdown: bool) -> str:
    """What a file says apart from conformance tables. A row must not be evidence for itself."""
    kept = text.split("\n")
    if markdown and "conformance" in text.lower():
        pairs = zip(kept, _place(text), strict=True)
        kept = [raw for raw, one in pairs if not one.section or (one.nested and "|" not in raw)]
    return "\n".join(line for line in kept if "|" not in line or not _looks_like_row(line, rules))


def is_placeholder(cell: str) -> bool:
    return re.fullmatch(r"\[[^\[\]]*\]", cell) is not None


def render_row(rule: str, evidence: str, status: str = "applied") -> str:
    cell = evidence.replace("|", "\\|")
    return f"| {rule} | {status} | {cell} |\n"


def render_manifest(rows: Iterable[str] = ()) -> str:
    """A manifest that ends with its table, so that more of `render_row` can be appended."""
    return "## Rule conformance\n\n| Rule | Status | Evidence |\n|---|---|---|\n" + "".join(rows)


def _place(text: str) -> Iterator[_Placed]:
    level, sections, nested = 0, 0, False  # `level` is that of the open section's heading
    for line in lines_of(text):
        if line.level and level and line.level > level:
            nested = True
        elif line.level:
            opens = " ".join(line.title.lower().strip("*_`").split()).startswith("rule conformance")
            level, sections, nested = line.level if opens else 0, sections + opens, False
        yield _Placed(line, sections if level else 0, nested)


def _tables(lines: Iterable[Line]) -> list[list[Line]]:
    """Each run of adjacent lines that hold a `|`."""
    tables: list[list[Line]] = []
    for line in (one._replace(text=without_comments(one.text)) for one in lines):
        if "|" not in line.text and not _HTML_ROW.search(line.text):
            continue
        if not tables or tables[-1][-1].number + 1 < line.number:
            tables.append([])
        tables[-1].append(line)
    return tables


def _read_table(lines: list[Line], rules: Collection[str], table: Table) -> None:
    if lines[1:] and is_delimiter_row(lines[1].text) and not _has_status(header := _cells(lines[0].text)):
        says_so = header[0].lower().strip("*_") == "rule" and len(header) > 2
        if not says_so and not any(_looks_like_row(line.text, rules) for line in lines):
            return  # a table about something else, such as a legend
        lines = lines[2:]
    last_row = -1
    for number, line, *_ in lines:
        cells = _cells(line)
        is_template = is_placeholder(cells[0]) and cells[0][1:-1] not in rules
        if is_template or (
            not _has_status(cells) and (cells[0].lower() == "rule" or _DASHES.fullmatch(cells[0]))
        ):
            continue
        if _HTML_ROW.search(line):
            table.flaws.append((number, "an HTML table is not read. Write | rule | status | evidence |."))
        elif not line.lstrip().startswith("|"):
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


def _skipped(placed: list[_Placed], rules: Collection[str], answered: set[str]) -> Iterator[tuple[int, str]]:
    for line, section, _ in placed:
        if "|" in line.text and not (section and line.kind == "text"):
            cells = _cells(line.text.strip().removeprefix("<!--"))
            if _has_status(cells) and cells[0] in rules and cells[0] not in answered:
                where = "in a fence or comment" if section else "outside the `Rule conformance` section"
                yield line.number, f"the row for {cells[0]} is {where}, so it is not checked."


def _cells(line: str) -> list[str]:
    inner = re.sub(r"^\||(?<!\\)\|$", "", line.replace("`", "").strip())
    return [cell.replace("\\|", "|").strip() for cell in re.split(r"(?<!\\)\|", inner)]


def _has_status(cells: list[str]) -> bool:
    return len(cells) > 2 and any(map(_STATUS.fullmatch, cells[1:3]))


def _looks_like_row(line: str, rules: Collection[str]) -> bool:
    cells = _cells(line.lstrip("> "))
    return _has_status(cells) or cells[0] in rules
