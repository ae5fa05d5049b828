"""What a Markdown document itself states, apart from its code blocks, quotations, comments and history."""

import itertools
import re
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

_ASIDE = re.compile(r"(?:\w+ )?(?:history|examples?|change ?log|revisions)\Z")
_HTML_COMMENT = re.compile(r"<!--.*?(-->|\Z)", re.S)
_STATUS = re.compile(r"[\W_]*+status(?:[*_ \t]*+[:|]|[*_]*\Z)(.*)", re.I)
_ENDED = ("rejected", "superseded", "withdrawn", "obsolete")
_NOT_YET = ("proposed", "hypothesis", "draft", "pending")


class _Line(NamedTuple):
    number: int
    text: str
    section: "_Section"
    is_quoted: bool


class _Section(NamedTuple):
    level: int = 0
    is_conformance: bool = False
    is_aside: bool = False
    """A history or an example, or part of one."""


def conformance_lines(text: str) -> Iterator[tuple[int, str]]:
    """The lines under `Rule conformance` and its subheadings, numbered from 0."""
    for line in _lines(text) if "conformance" in text.lower() else ():
        if line.section.is_conformance and not line.section.is_aside and not line.is_quoted:
            yield line.number, line.text


@lru_cache(maxsize=64)
def is_in_force(decision: str) -> bool:
    """The first status decides. A quoted one does only if the decision has no other."""
    lines = sorted(
        (one for one in _lines(decision) if not one.section.is_aside), key=lambda one: one.is_quoted
    )
    for at, line in enumerate(lines):
        if status := _STATUS.match(line.text):
            below = (one.text for one in lines[at + 1 : at + 9] if one.section is line.section)
            value = status[1].strip("*_ \t") or " ".join(below)
            words = re.findall(r"[^\W\d_]+", re.sub(r"~~[^~]*~~", "", value).lower()) or [""]
            was_accepted = "accepted" in words and not {"not", "be", "until", "once", "if"} & set(words)
            return words[0] not in _ENDED and (words[0] not in _NOT_YET or was_accepted)
    return bool(decision.strip())


def _lines(text: str) -> Iterator[_Line]:
    """The lines of headings and paragraphs. A table is a paragraph here, since its header may be missing."""
    from markdown_it import MarkdownIt

    # Without its indentation, a table inside a list is read like any other.
    lines = [line.strip().replace("\r", " ") for line in text.split("\n")]
    # Other HTML, such as <details>, hides nothing, so it must not start a block.
    source = "\n".join(re.sub(r"\A<(?!!--)", "x", line) for line in lines)
    parser = MarkdownIt("zero", {"html": True}).enable(
        ["fence", "heading", "lheading", "blockquote", "html_block"]
    )
    sections = [_Section()]
    for token, content in itertools.pairwise(parser.disable("inline").parse(source)):
        if token.type not in ("heading_open", "paragraph_open") or not token.map:
            continue
        first, end = token.map
        # Rows or front matter above a line of dashes are no heading, although they parse as one.
        is_underlined_text = token.markup in "-=" and re.search(r"[|:\n]", content.content)
        if token.type == "heading_open" and not token.level and not is_underlined_text:
            level, title = int(token.tag[1]), " ".join(re.findall(r"[^\W\d_]+", content.content.lower()))
            sections = [one for one in sections if one.level < level]
            if title.startswith("rule conformance"):
                sections.append(_Section(level, is_conformance=True))
            else:
                # A document's title, such as "Keep history", does not make the whole of it an aside.
                is_aside = sections[-1].is_aside or (level > 1 and _ASIDE.match(title) is not None)
                sections.append(_Section(level, sections[-1].is_conformance, is_aside))
        block = "\n".join(lines[first:end])
        block = _HTML_COMMENT.sub(lambda found: "\n" * found[0].count("\n") if found[1] else found[0], block)
        for number, line in enumerate(block.split("\n"), first):
            yield _Line(number, line, sections[-1], token.level > 0)
