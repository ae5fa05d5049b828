"""Where a file's comments, strings and definitions lie: by its grammar, or else by a lexer, or a guess."""

import bisect
import posixpath
import re
import time
from dataclasses import dataclass, field
from functools import lru_cache
from typing import TYPE_CHECKING

from . import LANGUAGES, Language
from .base import Context
from .nodes import descendants

if TYPE_CHECKING:
    from tree_sitter import Node

PROSE = (".md", ".markdown", ".txt", ".rst", ".adoc")
MAX_CHARACTERS = 16 << 20
LEXER_SECONDS = 20
# A parser may read each byte of a file this often. Python's reads a block of comments once for each line.
_MOST_READINGS = 20
_CHUNK = 1024
_GUESS = re.compile(
    r"(?P<comment>(?:#|//)[^\n]*|/\*(?:(?<!\S..).*?(?:\*/|\Z)|[^\n]{0,200}?\*/))"
    r'''|""".*?"""|"[^"\n]*"|'[^'\n]*\'''',
    re.S,
)
# Pygments' search by file name is slow, and may pick the wrong one of several lexers.
_LEXERS = {
    **dict.fromkeys((".py", ".pyi"), "python"),
    **dict.fromkeys((".js", ".mjs", ".cjs"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".sh": "bash",
    ".sql": "sql",
    ".h": "c",
}


class TooCostly(TimeoutError):
    """A file is past a limit on reading it. The message names the file and the limit."""


@dataclass
class Outline:
    starts: list[int] = field(default_factory=lambda: [0])
    kinds: list[Context] = field(default_factory=lambda: ["code"])
    defined: set[int] = field(default_factory=set)
    """The offset of each name that is being given to a function, a method or a property."""
    functions: set[str] = field(default_factory=set)
    """The functions that the file defines at its top level."""

    def context(self, offset: int) -> Context:
        return self.kinds[bisect.bisect_right(self.starts, offset) - 1]

    def start(self, offset: int) -> int:
        """Where the comment, string or stretch of code at `offset` begins."""
        return self.starts[bisect.bisect_right(self.starts, offset) - 1]

    def begin(self, offset: int, kind: Context) -> None:
        self.starts.append(offset)
        self.kinds.append(kind)


@lru_cache(maxsize=16)
def outline(path: str, text: str) -> Outline:
    if len(text) > MAX_CHARACTERS:
        raise TooCostly(f"{path} is over the limit of {MAX_CHARACTERS >> 20} MiB for reading a file's syntax")
    suffix = posixpath.splitext(path)[1].lower()
    language = next((one for one in LANGUAGES if suffix in one.suffixes), None)
    if language and (root := _tree(language, path, text)):
        return _parsed(language, root, text)
    return (None if suffix in PROSE else _lexed(path, suffix, text)) or _guessed(text)


def _tree(language: Language, path: str, text: str) -> "Node | None":
    """None if the file has a syntax error, or takes the parser too many readings."""
    import tree_sitter

    # With one byte for each character, the tree's offsets are the text's.
    plain = re.sub(r"\A\ufeff|\r(?!\n)", "\n", text).replace("\0", " ")
    data = re.sub(r"[^\0-\x7f]", "x", plain).encode()
    allowance = _MOST_READINGS * len(data) + (4 << 20)

    def read(offset: int, _point: object) -> bytes:
        nonlocal allowance
        allowance -= _CHUNK
        return data[offset : offset + _CHUNK] if allowance > 0 else b""

    root = tree_sitter.Parser(tree_sitter.Language(language.grammar(path))).parse(read).root_node
    return None if root.has_error or allowance <= 0 else root


def _parsed(language: Language, root: "Node", text: str) -> Outline:
    found = Outline()
    around: list[tuple[int, Context]] = [(len(text) + 1, "code")]

    def leave_before(offset: int) -> None:
        while around[-1][0] <= offset:
            found.begin(around.pop()[0], around[-1][1])

    for node in descendants(root):
        if node.is_named and (kind := language.contexts.get(node.type)):
            leave_before(node.start_byte)
            found.begin(node.start_byte, kind)
            around.append((node.end_byte, kind))
        elif (part := language.definitions.get(node.type)) and (name := node.child_by_field_name(part)):
            found.defined.add(name.start_byte + text.startswith("#", name.start_byte))  # a private name
    leave_before(len(text))
    for statement in root.children:
        # An export or a decorator wraps the definition.
        for node in (statement, *statement.children):
            if node.type in language.functions and (name := node.child_by_field_name("name")):
                found.functions.add(text[name.start_byte : name.end_byte])
    return found


def _lexed(path: str, suffix: str, text: str) -> Outline | None:
    from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
    from pygments.token import Comment, String
    from pygments.util import ClassNotFound

    try:
        lexer = get_lexer_by_name(_LEXERS[suffix]) if suffix in _LEXERS else get_lexer_for_filename(path)
    except ClassNotFound:
        return None
    found, deadline = Outline(), time.thread_time() + LEXER_SECONDS
    # Lexers expect LF ends; a space in place of each CR keeps the offsets.
    for start, token, value in lexer.get_tokens_unprocessed(text.replace("\r\n", " \n") + "\n"):
        is_comment = token[:1] == Comment and token not in (Comment.Preproc, Comment.PreprocFile)
        kind: Context = "comment" if is_comment else "string" if token[:2] == String else "code"
        if kind != found.kinds[-1] or (is_comment and value.startswith(("//", "/*", "#"))):
            found.begin(start, kind)
        if time.thread_time() > deadline:
            raise TooCostly(f"reading the syntax of {path} takes over the limit of {LEXER_SECONDS} seconds")
    return found


def _guessed(text: str) -> Outline:
    found = Outline()
    for match in _GUESS.finditer(text):
        found.begin(match.start(), "comment" if match["comment"] else "string")
        found.begin(match.end(), "code")
    return found
