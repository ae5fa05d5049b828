"""Writing to a terminal or a log: colour where it is wanted, wrapping, and no escape but our own."""

import os
import re
from contextlib import suppress
from typing import Any, TextIO

import click

from ..safetext import for_terminal, visible

Span = str | tuple[str, str]
"""Text, alone or with the name of its style."""

_STYLES: dict[str, dict[str, Any]] = {
    "bad": {"fg": "red", "bold": True},
    "doubt": {"fg": "yellow", "bold": True},
    "good": {"fg": "green", "bold": True},
    "red": {"fg": "red"},
    "yellow": {"fg": "yellow"},
    "green": {"fg": "green"},
    "code": {"fg": "cyan"},
    "bold": {"bold": True},
    "dim": {"dim": True},
}
_WIDEST = 110
# What stands between backticks is a command or a name, and is never broken.
_WORD = re.compile(r"(?:`[^`\n]+`|\S)+")


class Screen:
    def __init__(self, stream: TextIO) -> None:
        self.stream = stream
        capable = stream.isatty() and os.environ.get("TERM") != "dumb"
        self.is_live = capable and os.environ.get("CI", "").lower() in ("", "0", "false")
        forced = os.environ.get("FORCE_COLOR", "") not in ("", "0")
        self._colour = (capable or forced) and not os.environ.get("NO_COLOR")
        self._unicode = (stream.encoding or "").lower().startswith("utf")

    @property
    def width(self) -> int:
        with suppress(OSError, ValueError):
            return min(os.get_terminal_size(self.stream.fileno()).columns or _WIDEST, _WIDEST)
        return _WIDEST

    def glyph(self, fancy: str, plain: str) -> str:
        return fancy if self._unicode else plain

    def paint(self, *spans: Span) -> str:
        """The spans as one inert line."""
        pairs = [(span, "") if isinstance(span, str) else span for span in spans]
        pairs = [(visible(text).replace("\n", "\\n"), style) for text, style in pairs]
        plain = "".join(text for text, _ in pairs)
        inert = for_terminal(plain)
        if not self._colour or inert != plain:
            return inert
        return "".join(
            click.style(text, **_STYLES[style]) if style and text else text for text, style in pairs
        )

    def line(self, *spans: Span) -> None:
        self.stream.write(self.paint(*spans) + "\n")

    def wrapped(self, *lead: Span, text: str, style: str = "") -> None:
        """`text` after `lead`, continued under its own start. Only spaces break a line."""
        indent = sum(len(span if isinstance(span, str) else span[0]) for span in lead)
        for at, row in enumerate(wrap(visible(text), max(self.width - indent, 20))):
            pieces = enumerate(re.split(r"(`[^`]+`)", row))
            spans = [(piece, "code" if odd % 2 else style) for odd, piece in pieces]
            self.line(*(lead if at == 0 else [" " * indent]), *spans)

    def rule(self, title: str, style: str = "bold") -> None:
        dash = self.glyph("─", "-")
        self.line()
        self.line((dash * 2, "dim"), " ", (title, style), " ", (dash * (self.width - len(title) - 4), "dim"))


def wrap(text: str, width: int) -> list[str]:
    """Lines that fit stay as they are, so quoted output keeps its shape."""
    rows = []
    for paragraph in text.split("\n"):
        if len(paragraph) <= width:
            rows.append(paragraph)
            continue
        row = ""
        for word in _WORD.findall(paragraph):
            if row and len(row) + 1 + len(word) > width:
                rows.append(row)
                row = ""
            row = f"{row} {word}" if row else word
        rows.append(row)
    return rows


def same_destination(one: TextIO, other: TextIO) -> bool:
    try:
        return os.path.sameopenfile(one.fileno(), other.fileno())
    except (OSError, ValueError):
        return False
