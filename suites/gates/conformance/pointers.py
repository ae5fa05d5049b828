"""The pointers in an evidence cell: `file:`, `test:`, `adr:` and bare paths."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from ..spelling import meant

_KINDS = ("file", "test", "adr")
_QUOTED = re.compile(r'"[^"]*"')
_START = re.compile(r"(?<![A-Za-z0-9_])(file|test|adr):(?![\s:])")
_FILE = re.compile(r'([^\s#]*)(?:#("[^"]*"|\S*))?')
_TEST = re.compile(r'((?:(?!::)\S)*)(?:::\s*("[^"]*"|.*))?')
_TRAILING = "(),.: "
_EXTENSIONS = "ts tsx js jsx mjs cjs py md json yaml yml toml go rs java rb php sql sh css scss html txt"
_BARE = re.compile(rf".*[^/]\.(?:{_EXTENSIONS.replace(' ', '|')})")


class Pointer(NamedTuple):
    kind: str  # file, test, adr, or bare
    target: str
    text: str  # as written
    name: str | None = None  # the symbol or the test's name
    line: int | None = None
    flaw: str | None = None


class Cell(NamedTuple):
    typed: list[Pointer]
    bare: list[Pointer]
    prose: list[str]  # such as `test:unit`, which only looks like a pointer


def parse(evidence: str) -> Cell:
    text = re.sub(r"\s", " ", evidence)
    # Search a copy with quoted text masked, so that a pointer or `;` inside quotes does not count.
    masked = _QUOTED.sub(lambda quoted: '"' * len(quoted[0]), text)
    starts = list(_START.finditer(masked))
    cell, rest, done = Cell([], [], []), [], 0
    for start, following in zip(starts, [*starts[1:], None], strict=False):
        stop = following.start() if following else len(text)
        operand, semicolon, after = masked[start.end() : stop].partition(";")
        piece = text[start.end() : start.end() + len(operand)]
        pointer, length = _pointer(start[1], piece, prose_follows=bool(semicolon and after.strip("; (")))
        if pointer.kind != "adr" and not re.search(r"/|\.\w+$", pointer.target):
            cell.prose.append(f"{pointer.kind}:{pointer.target}")
            continue
        cell.typed.append(pointer)
        rest.append(text[done : start.start()])
        done = start.end() + length
    without_urls = re.sub(r"://\S*", "://", " ".join([*rest, text[done:]]))
    for word in re.findall(r"(?<![\w./-])(?!/{2})[\w./-]+", without_urls):
        if _BARE.fullmatch(path := word.rstrip(".")):
            cell.bare.append(Pointer("bare", path, path))
    return cell


def misspelt(evidence: str) -> Iterator[tuple[str, str]]:
    """Each word such as `File:` that comes before a path or number but starts no pointer, and its cure."""
    for found in re.finditer(
        r"(?<![\w/.:-])([A-Za-z]{3,5}):( ?)([\w./-]++)([#:]?)", _QUOTED.sub('""', evidence)
    ):
        word, space, target, more = found.groups()
        kind = word if word in _KINDS else meant(word, _KINDS)
        # After `Tests: ` in a sentence, a path is still checked as a bare one. A name after it is not.
        is_lost = bool(more) if space else word != kind
        if kind and is_lost and (target.isdigit() if kind == "adr" else re.search(r"/|\.\w", target)):
            yield f"{word}:{space}", f"{kind}:"


def _pointer(kind: str, piece: str, *, prose_follows: bool) -> tuple[Pointer, int]:
    """The pointer that `piece` starts with, and its length."""
    if kind == "adr":
        word = piece.partition(" ")[0]
        number = word.rstrip(_TRAILING)
        malformed = None if re.fullmatch("[0-9]{1,6}", number) else "write 1 to 6 digits, as in adr:0004"
        return Pointer(kind, number, f"adr:{number}", flaw=malformed), len(word)
    found = (_FILE if kind == "file" else _TEST).match(piece)
    assert found  # both patterns match the empty text
    path, name, line, flaw = found[1].rstrip(_TRAILING), found[2], None, None
    if numbered := re.fullmatch(r"(.*):([0-9]{1,18})", path):
        path, line = numbered[1], int(numbered[2])
    if name is not None:
        quoted = _QUOTED.fullmatch(name)
        name = name[1:-1] if quoted else name.rstrip(_TRAILING)
        if len(name.strip()) < 2:
            flaw = "a symbol or test name needs two characters or more"
        elif kind == "test" and not quoted and prose_follows:
            flaw = 'the `;` may or may not end the test\'s name. Put the name in "quotes"'
    return Pointer(kind, path, f"{kind}:{found[0].rstrip(_TRAILING)}", name, line, flaw), found.end()
