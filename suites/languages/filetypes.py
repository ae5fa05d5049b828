"""What can be told of a file from its name: its comment syntax, and where its comments and strings lie."""

import bisect
import posixpath
import re
from collections.abc import Callable
from functools import lru_cache
from typing import Literal

from ..globs import expand, matcher
from . import LANGUAGES, language_of

Context = Literal["code", "comment", "string"]

# For files of no known language.
_COMMENTS = {
    "# {}": ".pyi .sh .bash .rb .pl .yml .yaml .toml .cfg .ini .tf .r .mk .ex .nix .graphql .env",
    "// {}": ".go .rs .java .kt .c .h .cc .cpp .cs .swift .proto",
    "-- {}": ".sql .lua .hs",
    "/* {} */": ".css",
    "<!-- {} -->": ".html .xml .vue .svelte",
}
_COMMENT_BY_SUFFIX = {suffix: form for form, suffixes in _COMMENTS.items() for suffix in suffixes.split()}
_COMMENT_BY_SUFFIX |= {suffix: language.comment for language in LANGUAGES for suffix in language.suffixes}
_PROSE = ("", ".md", ".txt", ".rst", ".adoc")
_GUESS = re.compile(r"""(?P<comment>(?:#|//)[^\n]*|/\*.*?\*/)|(?P<string>"[^"\n]*"|'[^'\n]*')""", re.S)
# Lexers for common suffixes. Pygments' search by file name is slow, and may pick the wrong one of several.
_LEXERS = {
    **dict.fromkeys((".py", ".pyi"), "python"),
    **dict.fromkeys((".js", ".mjs", ".cjs"), "javascript"),
    **dict.fromkeys((".ts", ".mts", ".cts"), "typescript"),
    ".sh": "bash",
    ".sql": "sql",
    ".h": "c",
}
_PLAIN_TEXT_BEYOND = 2 << 20


def suffix(path: str) -> str:
    return posixpath.splitext(path)[1].lower()


def comment(path: str, words: str) -> str | None:
    """`words` as a comment in this kind of file, if it has any."""
    form = _COMMENT_BY_SUFFIX.get(suffix(path))
    return form.format(words) if form else None


def appended(data: bytes, lines: str) -> bytes:
    """`data` with `lines` added on lines of their own, in the file's own line ending."""
    newline = "\r\n" if b"\r\n" in data[:4096] else "\n"
    added = ("" if data.endswith(b"\n") or not data else "\n") + lines.removesuffix("\n") + "\n"
    return data + added.replace("\n", newline).encode(errors="surrogateescape")


def with_remark(path: str, data: bytes, words: str = "A small change.") -> bytes | None:
    """`data` plus one line that harms nothing and that formatters leave alone, if there is such a line."""
    if b"\0" in data[:8000]:
        return None
    if line := comment(path, words):
        language = language_of(path)
        return appended(data, (language.gap(data, "") if language else "") + line)
    return appended(data, f"- {words}") if suffix(path) in _PROSE else None


def example_path(pattern: str, stem: str = "extra") -> str | None:
    """A path that the glob matches."""
    for one in expand(pattern):
        path = re.sub(r"\[[!^][^]]*\]|\?", "x", one.replace("**/", "").replace("**", "*"))
        path = re.sub(r"\[([^]])[^]]*\]", r"\1", path).replace("*", stem)
        if not one.startswith("!") and matcher([pattern])(path):
            return path
    return None


@lru_cache(maxsize=16)
def contexts(path: str, text: str) -> Callable[[int], Context]:
    """Says whether an offset of `text` lies in code, a comment or a string."""
    spans = _lexed(path, text)
    if spans is None:
        spans = []
        for found in _GUESS.finditer(text):
            spans += [(found.start(), "comment" if found["comment"] else "string"), (found.end(), "code")]
    starts = [start for start, _ in spans]
    return lambda offset: spans[at - 1][1] if (at := bisect.bisect_right(starts, offset)) else "code"


def _lexed(path: str, text: str) -> list[tuple[int, Context]] | None:
    from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
    from pygments.token import Comment, String
    from pygments.util import ClassNotFound

    if len(text) > _PLAIN_TEXT_BEYOND or suffix(path) in _PROSE[1:]:
        return None
    try:
        known = _LEXERS.get(suffix(path))
        lexer = get_lexer_by_name(known) if known else get_lexer_for_filename(path)
    except ClassNotFound:
        return None
    spans: list[tuple[int, Context]] = []
    # Lexers expect LF ends; a space in place of each CR keeps the offsets.
    for start, token, _ in lexer.get_tokens_unprocessed(text.replace("\r\n", " \n") + "\n"):
        is_comment = token[:1] == Comment and token not in (Comment.Preproc, Comment.PreprocFile)
        kind: Context = "comment" if is_comment else "string" if token[:2] == String else "code"
        if not spans or spans[-1][1] != kind:
            spans.append((start, kind))
    return spans
