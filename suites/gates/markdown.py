"""The block structure of a Markdown file, line by line: what is a heading, code or a comment."""

import re
from typing import Literal, NamedTuple

Kind = Literal["text", "code", "comment", "front matter"]

_MAX_NESTING = 32
_QUOTE = re.compile(r" {0,3}> ?")
_LIST_ITEM = re.compile(r" {0,3}(?:[-+*]|\d{1,9}[.)])(?: {1,4}(?=\S)| |\Z)")
_RULER = re.compile(r" {0,3}([-*_])(?: *+\1){2,}+ *+")
_UNDERLINE = re.compile(r" {0,3}(=++|-++) *+")
_HEADING = re.compile(r" {0,3}(#{1,6})(?: (.*))?")
_FENCE = re.compile(r" {0,3}(`{3,}+(?!.*`)|~{3,})")
_RAW_HTML = re.compile(r" {0,3}<(?:(!--)|(?:pre|script|style|textarea)(?:[ >]|\Z))", re.I)
_FRONT_MATTER = re.compile(r"---[ \t]*\n[\w#].*?\n(?:---|\.\.\.)[ \t]*(?=\n|\Z)", re.S)
_DELIMITER_ROW = re.compile(r"(?=.*\|) *+\|?(?: *+:?-++:? *+(?:\||\Z))++ *+")
_COMMENT_OR_QUOTED = re.compile(r"""(`[^`\n]*+`|"[^"\n]*+")|<!--.*?(-->|\Z)""", re.S)


class Line(NamedTuple):
    number: int
    text: str  # without the marks of the quotes and lists around it
    kind: Kind = "text"
    level: int = 0  # of the heading that starts here. One inside a quote or list divides no section
    title: str = ""
    unclosed: bool = False  # it lies in a fence or comment that never ends


def lines_of(text: str) -> list[Line]:
    front = _FRONT_MATTER.match(text)
    skipped = front[0].count("\n") + 1 if front else 0
    scanner = _Scanner()
    for number, line in enumerate(text.split("\n"), 1):
        if number <= skipped:
            scanner.lines.append(Line(number, line, "front matter"))
        else:
            scanner.read(number, line)
    if scanner.closing:
        start = scanner.opened_at
        scanner.lines[start:] = [line._replace(unclosed=True) for line in scanner.lines[start:]]
    return scanner.lines


def is_delimiter_row(text: str) -> bool:
    """The `|---|---|` under a table's header."""
    return _DELIMITER_ROW.fullmatch(text) is not None


def without_comments(text: str) -> str:
    """Takes out `<!-- -->`, except inside backticks or quotes. Line numbers stay as they are."""

    def kept(found: re.Match[str]) -> str:
        return "\n" * found[0].count("\n") if found[2] else found[0]

    return _COMMENT_OR_QUOTED.sub(kept, text) if "<!--" in text else text


class _Scanner:
    def __init__(self) -> None:
        self.lines: list[Line] = []
        self.closing: re.Pattern[str] | None = None  # finds the end of the open fence or HTML block
        self.opened_at = 0
        self._kind: Kind = "code"
        self._containers: list[int] = []  # 0 for a quote, or a list item's indentation
        self._paragraph: int | None = None  # where the open paragraph starts
        self._in_table = False

    def read(self, number: int, line: str) -> None:
        text, depth = self._continue(line.replace("\t", "    "))
        if depth < len(self._containers):
            del self._containers[depth:]
            self.closing, self._paragraph, self._in_table = None, None, False
        if self.closing:
            self._read_raw(number, text)
        elif self._paragraph is not None and (underline := _UNDERLINE.fullmatch(text)):
            title = " ".join(one.text.strip() for one in self.lines[self._paragraph :])
            self._mark_heading(self._paragraph, 1 if underline[1][0] == "=" else 2, title)
            self.lines.append(Line(number, text))
        else:
            self._read_block(number, self._open_containers(text))

    def _continue(self, text: str) -> tuple[str, int]:
        """The line without the marks of the open containers, and how many of them it is still in."""
        for depth, indent in enumerate(self._containers):
            if not indent and (quote := _QUOTE.match(text)):
                text = text[quote.end() :]
            elif indent and not text[:indent].strip():
                text = text[indent:]
            else:
                return text, depth
        return text, len(self._containers)

    def _open_containers(self, text: str) -> str:
        while len(self._containers) < _MAX_NESTING and not _RULER.fullmatch(text):
            if not (mark := _QUOTE.match(text) or _LIST_ITEM.match(text)):
                break
            self._containers.append(0 if ">" in mark[0] else mark.end())
            self._paragraph, self._in_table, text = None, False, text[mark.end() :]
        return text

    def _read_block(self, number: int, text: str) -> None:
        index, paragraph, in_table = len(self.lines), self._paragraph, self._in_table
        self._paragraph, self._in_table = None, False
        if fence := _FENCE.match(text):
            self.closing, self._kind = re.compile(rf"\A {{0,3}}{fence[1]}{fence[1][0]}* *\Z"), "code"
            self.opened_at = index
            self.lines.append(Line(number, text, "code"))
            return
        if html := _RAW_HTML.match(text):
            self.closing = re.compile("-->" if html[1] else "(?i)</(?:pre|script|style|textarea)>")
            self._kind, self.opened_at = "comment" if html[1] else "code", index
            self._read_raw(number, text)
            return
        self.lines.append(Line(number, text))
        if heading := _HEADING.fullmatch(text):
            self._mark_heading(index, len(heading[1]), heading[2] or "")
        elif text.strip() and not _RULER.fullmatch(text):
            # A `---` under a table's row is a ruler, and does not make a heading of the row.
            self._in_table = in_table or text.lstrip().startswith("|") or is_delimiter_row(text)
            if not self._in_table:
                self._paragraph = paragraph if paragraph is not None or text.startswith("    ") else index

    def _read_raw(self, number: int, text: str) -> None:
        assert self.closing
        end = self.closing.search(text)
        if end and self._kind == "comment" and text[end.end() :].strip():
            self.lines.append(Line(number, text[end.end() :]))  # what follows the comment is shown
        else:
            self.lines.append(Line(number, text, self._kind))
        self.closing = None if end else self.closing

    def _mark_heading(self, index: int, level: int, title: str) -> None:
        self._paragraph = None
        if not self._containers:
            self.lines[index] = self.lines[index]._replace(level=level, title=without_comments(title).strip())
