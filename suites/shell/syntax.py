"""Shell text as words and operators, by tree-sitter-bash. Text that is not shell gives rough words."""

import re
from collections.abc import Iterator
from functools import cache, lru_cache
from itertools import groupby
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from tree_sitter import Parser

MAX_PARSED = 16_000
"""The parser takes quadratic time on some text, so a longer line is only split at spaces."""
# Hidden from the parser: templates, which are not shell; non-ASCII, so that bytes count as characters;
# and `<<` and `[`, whose ends may be on another line.
_MASKED = re.compile(r"\$\{\{.{0,500}?\}\}|\{\{\w+\}\}|[^\t\n -~]|(?<=<)<|(?<![^\s(\[])\[")
# Operators are found here and not in the tree, which loses them in half a statement or another language.
_UNQUOTED = re.compile(
    r"(?P<space>[ \t\r\n]+)|(?P<operator>&&|\|[|&]|;;|[();|&`])"
    r"|(?P<word>\$\{\{.{0,500}?\}\}|[<>]&|[\w./-]+|\\?.)"
)
_QUOTES = ("string", "raw_string", "ansi_c_string")


class Token(NamedTuple):
    start: int
    end: int
    value: str
    """A word without its quotes, or an operator. Variables and quoted substitutions stay as written."""
    is_operator: bool = False


@cache
def _parser() -> "Parser":
    import tree_sitter
    import tree_sitter_bash

    return tree_sitter.Parser(tree_sitter.Language(tree_sitter_bash.language()))


def _marked(text: str) -> Iterator[tuple[int, tuple[str, int]]]:
    """Where each quote, comment and `${…}` starts, with its kind and its end."""
    masked = _MASKED.sub(lambda found: "_" * len(found[0]), text)
    if "$(" not in masked:  # Then parentheses do not affect quoting, and in Python they derail the parser.
        masked = re.sub("[()]", " ", masked)
    pending = [_parser().parse(f"{masked}\n".encode()).root_node]
    while pending:
        node = pending.pop()
        start, end = node.start_byte, min(node.end_byte, len(text))
        is_variable = node.type == "expansion" and "$(" not in masked[start:end]
        if (is_variable or node.type in (*_QUOTES, "comment")) and not node.has_error:
            yield start, (node.type, end)
        else:
            pending += node.children


@lru_cache(4096)
def tokens(text: str, *, cut_at_operators: bool = True) -> tuple[Token, ...]:
    """The words and operators before any comment. Empty if a quote is left open, or the text too long."""
    if len(text) > MAX_PARSED:
        return ()
    marks, padded = dict(_marked(text)), f"{text}\n"
    found: list[Token] = []
    pieces: list[str] = []
    at = start = 0
    while step := _UNQUOTED.match(padded, at):
        kind, end = marks.get(at, (step.lastgroup, step.end()))
        if kind == "comment" and pieces:
            kind, end = "word", at + 1
        raw, is_operator = text[at:end], kind == "operator" and cut_at_operators
        if kind == "word" and raw in ("'", '"'):
            return ()
        if is_operator or kind in ("space", "comment"):
            found += [Token(start, at, "".join(pieces))] if pieces else []
            found += [Token(at, end, raw, is_operator=True)] if is_operator else []
            pieces, start = [], end
        else:
            pieces.append(_unquoted(raw))
        at = end
    return tuple(found)


def _unquoted(raw: str) -> str:
    if raw[0] == '"':
        return re.sub(r'\\([$`"\\])', r"\1", raw[1:-1])
    return raw[1:-1] if raw[0] == "'" else raw.removeprefix("\\") or raw


def words_of(command: str) -> list[str]:
    return [token.value for token in tokens(command, cut_at_operators=False)]


def quoted_texts(line: str) -> list[str]:
    """What is between each pair of quotes, as written. Of `"$(grep 'a')"`, only the inner quotes count."""

    def outermost(text: str) -> list[str]:
        marks = sorted(_marked(text[:MAX_PARSED]))
        return [text[start:end].lstrip("$") for start, (kind, end) in marks if kind in _QUOTES]

    found = (outermost(one[1:-1]) if one[0] == '"' and "$(" in one else [one] for one in outermost(line))
    return [one[1:-1] for some in found for one in some]


def lines_of(script: str) -> list[str]:
    return script.replace("\\\n", " ").splitlines()


def simple_commands(script: str, *, parentheses: bool = False) -> Iterator[list[str]]:
    """The words of each command, keywords included. Lines are read apart, so a bad one spoils no other.

    With `parentheses`, each of them is given too, as if it were a command.
    """
    for line in lines_of(script):
        if not (found := tokens(line)) and line.strip()[:1] not in ("", "#"):
            found = tuple(Token(0, 0, word, not word.strip("();|&")) for word in line.split())
        for is_operator, run in groupby(found, lambda token: token.is_operator):
            if not is_operator:
                yield [token.value for token in run]
            elif parentheses:
                yield from ([token.value] for token in run if token.value in ("(", ")"))
