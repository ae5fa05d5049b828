"""Reading a `--candidates` file, a candidate at a time. A mistake is an error, never a skipped candidate."""

import io
import json
import re
import tempfile
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import IO, Any, NoReturn

from ....suites.errors import UserError
from ....suites.reading import MAX_DEPTH, MIB, decode, parse_json
from ....witnesses.candidate import MAX_DIFF, Candidate, parse_candidate

MAX_FILE = 256 * MIB
MAX_VALUE = 4 * MAX_DIFF
MAX_FALSE_STARTS = 1000
_CHUNK = 1 << 16
_LOOKAHEAD = 1024  # longer than any match of the patterns below

_SPACE = re.compile(r"[ \t\n\ufeff]*")
_DATA = re.compile(r"\{|\[\s{0,200}(?:[\[\]{\"\d/#]|\Z)|/[/*]")
_WRAPPER = re.compile(r'\{\s{0,200}"candidates"\s{0,200}:\s{0,200}(?=\[)')
_KEY = re.compile(r'"(?:claimKind|candidates|diff|edits)"\s{0,9}:|"setup"\s{0,9}:\s{0,9}\[')
_CLOSING_WORDS = re.compile(r"[ \t]{0,99}\n[ \t]{0,99}\n\s{0,99}(?:[^\W\d]|[*`-]|##)|\s{0,99}```")
_IN_PROSE = re.compile(
    r"(?P<comment>^[ \t]{0,99}(?://|/\*|#)[ \t]{0,9}[\[{])"
    r'|(?P<list>\[\s{0,200})?(?P<object>\{)\s{0,200}"'
    rf"|(?P<stray>(?:claimKind\\?[\"'\u201d]|[\"'{{,]\s{{0,99}}claimKind)\s{{0,9}}:|{_KEY.pattern})"
    r"|(?P<cut>(?:```jsonl?|[\[{])\s{0,200}+(?:\{\s{0,200}+)?\Z)",
    re.M,
)
_CUT_SHORT = "the file ends in the middle of its JSON. Paste the whole of it, or remove the unfinished part."
_COMMENT = "JSON allows no comments. Remove it."
_DECODER = json.JSONDecoder()


def read_candidates(path: Path) -> Iterator[Candidate]:
    """The candidates of a JSON array, an object, `{"candidates": [...]}`, JSON Lines or a pasted reply."""
    number = 0
    try:
        with _open(path) as file:
            for number, (line, item) in enumerate(_Reader(file, str(path)).items(), 1):
                yield parse_candidate(item, origin="file", source=f"{path}:{line}: candidate {number}")
    except OSError as error:
        raise UserError(
            f"cannot read the candidates file {path}: {error.strerror}. Check the path."
        ) from None
    if not number:
        raise UserError(
            f'{path}: the file is empty, or holds no candidate. Write JSON such as [{{"target": "GATE", '
            '"claimKind": "CLAIM", "diff": "..."}], or paste a reply to a prompt from --prompt-only.'
        )


def _open(path: Path) -> IO[bytes]:
    if path.is_file():
        _check_size(path, path.stat().st_size)
        return path.open("rb")
    copy = _spooled(path)
    copy.seek(0)
    return open(copy.fileno(), "rb", closefd=False)


@cache
def _spooled(path: Path) -> IO[bytes]:
    """A pipe can be read only once, and a run reads its candidates twice."""
    with path.open("rb") as pipe:
        copy = tempfile.TemporaryFile(buffering=0)  # noqa: SIM115 (it lasts as long as the process)
        while chunk := pipe.read(MIB):
            _check_size(path, copy.tell() + len(chunk))
            copy.write(chunk)
    return copy


def _check_size(path: Path, size: int) -> None:
    if size > MAX_FILE:
        raise UserError(f"{path}: the candidates file is over the limit of {MAX_FILE // MIB} MiB. Split it.")


class _Window:
    """A file's text from the place being read onwards, and where in the file that is."""

    def __init__(self, file: IO[bytes], source: str) -> None:
        encoding = json.detect_encoding(file.read(4))
        file.seek(0)
        self._file, self._stream = file, io.TextIOWrapper(file, encoding)
        self.source, self.text, self.at, self.ended = source, "", 0, False
        self.line, self.column = 1, 1

    def move_to(self, at: int) -> None:
        if breaks := self.text.count("\n", self.at, at):
            self.line, self.column = self.line + breaks, at - self.text.rfind("\n", self.at, at)
        else:
            self.column += at - self.at
        self.at = at

    def extend(self) -> None:
        """At least doubles what lies ahead, so that reading a long value again and again stays linear."""
        ahead = self.text[self.at :]
        if len(ahead) > MAX_VALUE:
            self.fail(f"this value is over the limit of {MAX_VALUE // MIB} MiB. Make it smaller.")
        wanted = max(_CHUNK, len(ahead))
        try:
            more = self._stream.read(wanted)
        except UnicodeError:
            self._file.seek(0)
            decode(self._file.read(), source=self.source)  # raises, with the line
            self.fail("this is not UTF-8 or UTF-16 text. Save it as UTF-8.")
        self.text, self.at, self.ended = ahead + more, 0, len(more) < wanted

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        while not self.ended and len(self.text) - self.at < _LOOKAHEAD:
            self.extend()
        return pattern.match(self.text, self.at)

    def peek(self) -> str:
        """Pass over white space. Returns the next character, or "" at the end."""
        while (space := self.match(_SPACE)) and space[0]:
            self.move_to(space.end())
        return self.text[self.at : self.at + 1]

    def find(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Move to the pattern's next match."""
        while True:
            found, safe = pattern.search(self.text, self.at), len(self.text) - _LOOKAHEAD
            if self.ended or (found and found.start() < safe):
                self.move_to(found.start() if found else len(self.text))
                return found
            self.move_to(max(self.at, safe))
            self.extend()

    def fail(self, message: str) -> NoReturn:
        raise UserError(f"{self.source}:{self.line}:{self.column}: {message}") from None


class _Reader(_Window):
    def items(self) -> Iterator[tuple[int, Any]]:
        """Each would-be candidate, with its line."""
        if self.peek() and self.match(_DATA):
            yield from self._document()
            # A reply may put its words after the JSON. Between JSON Lines, words are a mistake.
            if not self.match(_CLOSING_WORDS):
                while self.peek():
                    yield from self._document()
        yield from self._prose()

    def _document(self) -> Iterator[tuple[int, Any]]:
        first, line = self.peek(), self.line
        if first == "[":
            yield from self._array()
        elif opening := self.match(_WRAPPER):
            self.move_to(opening.end())
            yield from self._array()
            self._close_wrapper()
        elif first == ",":
            self.fail("a comma outside a list. Remove it, or put all the candidates between [ and ].")
        elif not isinstance(value := self._value(), dict) or "candidates" not in value:
            yield line, value
        elif isinstance(value["candidates"], list):
            yield from ((line, item) for item in value["candidates"])
        else:
            raise UserError(f'{self.source}:{line}: "candidates" must be a list. Put it between [ and ].')

    def _array(self) -> Iterator[tuple[int, Any]]:
        self.move_to(self.at + 1)
        while self.peek() != "]":
            yield self.line, self._value()
            if self.peek() != "]":
                self._comma("]")
        self.move_to(self.at + 1)

    def _comma(self, closer: str) -> None:
        if (found := self.peek()) != ",":
            advice = _COMMENT if found in ("/", "#") else f"expected a comma or {closer} here. Add it."
            self.fail(advice if found else _CUT_SHORT)
        place = self.line, self.column
        self.move_to(self.at + 1)
        if self.peek() == closer:
            self.line, self.column = place
            self.fail("JSON allows no trailing comma. Remove it.")

    def _close_wrapper(self) -> None:
        while self.peek() != "}":
            self._comma("}")
            if self.peek() != '"':
                self.fail(
                    'expected a key in straight double quotes (") here. Add it.'
                    if self.peek()
                    else _CUT_SHORT
                )
            if self._value() == "candidates":
                self.fail("the key 'candidates' appears twice in this object. Join the two lists.")
            if self.peek() != ":":
                self.fail("expected a colon here. Add it." if self.peek() else _CUT_SHORT)
            self.move_to(self.at + 1)
            self.peek()
            self._value()
        self.move_to(self.at + 1)

    def _prose(self) -> Iterator[tuple[int, Any]]:
        false_starts = 0
        while found := self.find(_IN_PROSE):
            if found["cut"]:
                self.fail(_CUT_SHORT)
            if found["stray"]:
                self.fail(
                    "this is part of a candidate that is not valid JSON. Check the text before it: "
                    'an object starts with {, and its keys take straight double quotes (").'
                )
            offset = found.end() - found.start() - 1 if found["comment"] else len(found["list"] or "")
            end = self._extent(offset)[0]
            if _KEY.search(self.text, self.at, end):
                if found["comment"]:
                    self.fail(_COMMENT)
                yield from self._document()
            else:
                self.move_to(max(end, self.at + 1))
                false_starts += 1
            if false_starts > MAX_FALSE_STARTS:
                self.fail(
                    f"more than the limit of {MAX_FALSE_STARTS} pieces of JSON that are not candidates. "
                    "Keep only the candidates."
                )

    def _extent(self, offset: int = 0) -> tuple[int, bool]:
        """Where the value `offset` ahead ends or goes wrong, and whether it is whole."""
        while True:
            try:
                end = _DECODER.raw_decode(self.text, self.at + offset)[1]
                if end < len(self.text) or self.ended:
                    return end, True
            except json.JSONDecodeError as error:
                unterminated = error.msg.startswith("Unterminated")
                if self.ended and (unterminated or error.pos >= len(self.text)):
                    self.move_to(len(self.text))
                    self.fail(_CUT_SHORT)
                if self.ended or not (unterminated or error.pos > len(self.text) - _LOOKAHEAD):
                    return error.pos, False
            except RecursionError:
                self.fail(f"nested deeper than the limit of {MAX_DEPTH} levels. Flatten it.")
            except ValueError:
                self.fail("a number has too many digits. Shorten it.")
            self.extend()

    def _value(self) -> Any:
        end, whole = self._extent()
        if not whole:
            # Indented to its place in the file, the text gets an error with the right column.
            text = " " * (self.column - 1) + self.text[self.at : end + 16]
            parse_json(text, source=self.source, first_line=self.line)
            self.fail("not valid JSON. Fix the syntax there.")
        value = parse_json(self.text[self.at : end], source=f"{self.source}:{self.line}")
        self.move_to(end)
        return value
