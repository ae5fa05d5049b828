"""A candidate in the making. Every method returns a new draft."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace

from ....sandbox.repository import Blob
from ....suites.languages.filetypes import appended, comment
from ....witnesses.change import content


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
    size: int = 1
    """How much of the violation there is: copies of a sample, or lines."""
    controls: tuple[tuple["Draft", str], ...] = ()
    """Less disguised forms of this draft, each with the operator that earns the credit if it wins too."""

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

    def sized(self, size: int) -> "Draft":
        return replace(self, size=size)

    def unless(self, control: "Draft | None", operator: str) -> "Draft":
        """If `control` is a defeat as well, the hole is that operator's and this disguise did nothing."""
        if control is None or (control.files, control.setup) == (self.files, self.setup):
            return self
        return replace(self, controls=(*self.controls, (control, operator)))

    def put_all(self, paths: Iterable[str], body: str) -> "Draft":
        return replace(self, files={**self.files, **dict.fromkeys(paths, Blob("100644", body.encode()))})

    @property
    def planted(self) -> list[str]:
        """The violation's own lines."""
        return self.text(self.path).split("\n")[self.lines.start : self.lines.stop]

    def remark(self, words: str) -> str:
        """`words` as a comment in the file of the violation."""
        return comment(self.path, words) or f"# {words}"

    def remarking(self, words: str) -> "Draft":
        """With a comment at the end of each of the violation's lines."""
        return self.each_line(lambda line: f"{line}  {self.remark(words)}")

    def also(self, disguise: str) -> "Draft":
        """Go on with the sentence: "Adds x" becomes "Adds x, and marks it as binary"."""
        return replace(self, what=f"{self.what}, {disguise}")


def shown(path: str) -> str:
    """A path in a sentence."""
    return path if path.isprintable() and " " not in path else repr(path)
