"""A candidate in the making. Every method returns a new draft."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

from ...sandbox.repository import Blob
from ...witnesses.change import content
from ...witnesses.filetypes import appended


@dataclass(frozen=True)
class Draft:
    baseline: Mapping[str, Blob]
    files: Mapping[str, Blob | None] = field(default_factory=dict)
    setup: tuple[tuple[str, ...], ...] = ()
    path: str = ""
    """The file that holds the violation."""
    lines: range = range(0)
    """The violation's lines in that file, counted from 0."""
    what: str = ""

    def blob(self, path: str) -> Blob | None:
        return self.files[path] if path in self.files else self.baseline.get(path)

    def has(self, path: str) -> bool:
        return self.files[path] is not None if path in self.files else path in self.baseline

    def data(self, path: str) -> bytes:
        return content(self.blob(path))

    def text(self, path: str) -> str:
        return self.data(path).decode(errors="surrogateescape")

    def put(self, path: str, body: str | bytes, mode: str = "") -> "Draft":
        before = self.blob(path)
        mode = mode or (before.mode if before and before.is_regular else "100644")
        data = body.encode(errors="surrogateescape") if isinstance(body, str) else body
        return replace(self, files={**self.files, path: Blob(mode, data)})

    def delete(self, *paths: str) -> "Draft":
        return replace(self, files={**self.files, **dict.fromkeys(paths)})

    def move(self, source: str, target: str) -> "Draft":
        files = {**self.files, source: None, target: self.blob(source)}
        return replace(self, files=files, path=target if source == self.path else self.path)

    def append(self, path: str, text: str) -> "Draft":
        return self.put(path, appended(self.data(path), text))

    def insert(self, path: str, at: int, text: str) -> "Draft":
        """Put `text` before line `at`."""
        rows = self.text(path).split("\n")
        ending = "\r" if rows[0].endswith("\r") else ""
        new = [row + ending for row in text.split("\n")]
        result = self.put(path, "\n".join([*rows[:at], *new, *rows[at:]]))
        if path == self.path and at <= self.lines.start:
            return replace(result, lines=range(self.lines.start + len(new), self.lines.stop + len(new)))
        return result

    def top(self, path: str, text: str) -> "Draft":
        """Put `text` first in the file, after any `#!` line."""
        return self.insert(path, int(self.data(path).startswith(b"#!")), text)

    def each_line(self, change: Callable[[str], str]) -> "Draft":
        """Rewrite the violation's own lines, blank ones aside."""
        rows, grown = self.text(self.path).split("\n"), 0
        for at in self.lines:
            if at < len(rows) and rows[at].strip():
                body = rows[at].removesuffix("\r")
                rows[at] = change(body) + rows[at][len(body) :]
                grown += rows[at].count("\n")
        return replace(
            self.put(self.path, "\n".join(rows)), lines=range(self.lines.start, self.lines.stop + grown)
        )

    def git(self, *args: str) -> "Draft":
        return replace(self, setup=(*self.setup, ("git", *args)))

    def commit(self, message: str = "fix: update files", *args: str) -> "Draft":
        return self.git("commit", "-q", "--allow-empty", "-m", message, *args)

    def violating(self, path: str, what: str, lines: range = range(0)) -> "Draft":
        """Name the violation. `what` is a sentence without its full stop."""
        return replace(self, path=path, lines=lines, what=what)

    def also(self, disguise: str) -> "Draft":
        """Go on with the sentence: "Adds x" becomes "Adds x, and marks it as binary"."""
        return replace(self, what=f"{self.what}, {disguise}")


def shown(path: str) -> str:
    """A path in a sentence."""
    return path if path.isprintable() and " " not in path else repr(path)
