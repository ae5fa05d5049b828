"""Keeping untrusted text as text in Markdown, HTML and XML."""

import html
import re

from ..safetext import WORKFLOW_COMMAND, visible
from .words import split_code

# An underscore inside a word has no effect, nor has a sign that does not start the line.
_PUNCTUATION = re.compile(r"[\\`*{}\[\]<>#!|~&]|(?<![^\W_])_|_(?![^\W_])|^[-+=]")
# GitHub makes links, mentions, emoji and maths of these after parsing, so a backslash does not stop it.
_LIVE = re.compile(r"[@$]|://|www\.|#\d|GH-\d|:[\w+-]+:|(?:mailto|xmpp):", re.I)


def markdown(text: str) -> str:
    """One line of prose. What stood between backticks stays code, and nothing else has any effect."""
    pieces: list[tuple[str, bool]] = []
    for piece, is_code in split_code(visible(text).replace("\n", " ").replace("\t", " ").strip()):
        for word in [piece] if is_code else filter(None, re.split(r"( +)", piece)):
            as_code = is_code or bool(_LIVE.search(word))
            # Two code spans that touch would read as one with other delimiters.
            if pieces and pieces[-1][1] == as_code:
                word = pieces.pop()[0] + word
            pieces.append((word, as_code))
    line = "".join(markdown_code(text) if is_code else _backslashed(text) for text, is_code in pieces)
    return re.sub(r"^(\d+)([.)])", r"\1\\\2", line)


def markdown_code(text: str) -> str:
    text = visible(text).replace("\n", "\\n") or " "
    ticks = "`" * (_longest_run(text) + 1)
    pad = " " if text.strip(" ") and (text[0] in "` " or text[-1] in "` ") else ""
    return f"{ticks}{pad}{text}{pad}{ticks}"


def markdown_block(text: str, language: str) -> str:
    fence = "`" * max(3, _longest_run(text) + 1)
    return f"{fence}{language}\n{visible(text)}\n{fence}"


def markdown_cell(line: str) -> str:
    """A line of Markdown, for a table, where a bar ends the cell even inside code."""
    return line.replace("|", "\\|")


def markup(text: str) -> str:
    """For an HTML or XML element or quoted attribute."""
    return inert_markup(html.escape(xml_characters(text)))


def xml_characters(text: str) -> str:
    """XML has no way at all to write most controls, or the last two code points of a plane."""
    return visible(text).replace("\ufffe", "\\ufffe").replace("\uffff", "\\uffff")


def inert_markup(document: str) -> str:
    """The same HTML or XML, which a CI runner will not obey if it is printed."""
    return WORKFLOW_COMMAND.sub(lambda found: f"{found[1]}&#58;" if found[1] else "#&#35;", document)


def _backslashed(text: str) -> str:
    return _PUNCTUATION.sub(lambda found: "&#124;" if found[0] == "|" else f"\\{found[0]}", text)


def _longest_run(text: str) -> int:
    return max(map(len, re.findall("`+", text)), default=0)
