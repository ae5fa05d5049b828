"""Violations of claims about the files themselves: any change will do."""

import itertools
import re
from collections.abc import Iterator

from .....suites.globs import matcher
from .....suites.languages.filetypes import appended, suffix, with_remark
from ..draft import Draft, shown
from ..target import Target

# The largest is more than a ratchet's slack or a "small changes are exempt" rule would allow.
SIZES = (1, 1, 1, 4, 40)


class Violations:
    """Any change to the surface: right for `freeze-integrity` and `companion-change`."""

    cheap = True
    """Whether the witness only compares bytes."""
    smallest = 1
    """The size of the mildest violation."""
    most_let_by = 8
    """A gate that lets by this many real violations, and rejects none, is dead."""
    dead_fix = ""
    """Advice for a dead gate, where there is more to say than the usual."""
    disguises: tuple[str, ...] = ("",)
    """How the names of the operators that apply start."""

    def __init__(self, target: Target) -> None:
        self.target = target

    async def prepare(self) -> None:
        """Run whatever has to be known before a violation can be made."""

    @property
    def is_code(self) -> bool:
        """Whether the violation is wrong only as part of the program, so that its file has to load."""
        return False

    def files(self) -> list[str]:
        is_companion = matcher(self.target.contract.requires)
        return [path for path in self.target.files if not is_companion(path)]

    def plain(self) -> Iterator[Draft]:
        """Edits of existing files: different ones where there are several, and of growing size."""
        yield from self.growing()
        for path in self.files()[:1]:
            yield from itertools.islice(self.rewriting(path), 1)

    def growing(self) -> Iterator[Draft]:
        for size, path in zip(SIZES, itertools.cycle(self.files()), strict=False):
            yield from itertools.islice(self.in_file(path, size), 1)

    def like_the_edit(self, path: str) -> Draft | None:
        """The violation in another file, as large as the one that the gate rejected."""
        return next(self.in_file(path, self.target.size), None)

    def in_file(self, path: str, size: int = 1) -> Iterator[Draft]:
        blank = self.target.blank
        data = before = blank.data(path)
        for number in range(size):
            data = with_remark(path, data, f"Changed {number + 1}.") or _longer(path, data)
        what = f"Edits {shown(path)}"
        yield blank.put(path, data).violating(path, what, new_lines(before, data)).sized(size)

    def in_new_file(self, path: str) -> Iterator[Draft]:
        body = b""
        for number in range(self.target.size):
            body = with_remark(path, body, f"New {number + 1}.") or body
        body = body or (b"{}\n" if suffix(path) == ".json" else b"new\n")
        lines = range(body.count(b"\n"))
        yield (
            self.target.blank.put(path, body).violating(path, f"Adds {shown(path)}", lines).sized(len(lines))
        )

    def rewriting(self, path: str) -> Iterator[Draft]:
        """One character changed, so that the line keeps its form: the middle line, the first, the last."""
        blank = self.target.blank
        rows = blank.text(path).split("\n")
        filled = filled_rows(rows)
        for at in dict.fromkeys([*filled[len(filled) // 2 :][:1], *filled[:1], *filled[-1:]]):
            text = "\n".join([*rows[:at], altered(rows[at]), *rows[at + 1 :]])
            what = f"Rewrites line {at + 1} of {shown(path)}"
            yield blank.put(path, text).violating(path, what, range(at, at + 1))


class Frozen(Violations):
    def in_new_file(self, path: str) -> Iterator[Draft]:
        if "add" not in self.target.contract.allow:
            yield from super().in_new_file(path)


class Ledger(Violations):
    def plain(self) -> Iterator[Draft]:
        yield from itertools.islice(interleaved([self.in_file(path) for path in self.files()[:3]]), 6)
        # A gate that only counts entries is not dead.
        for path in self.files()[:1]:
            rows = self.target.blank.data(path).splitlines(keepends=True)
            del rows[len(rows) // 2 : len(rows) // 2 + 1]
            yield self.target.blank.put(path, b"".join(rows)).violating(
                path, f"Drops an entry of {shown(path)}"
            )

    def in_file(self, path: str, size: int = 1) -> Iterator[Draft]:
        return self.rewriting(path)

    def in_new_file(self, path: str) -> Iterator[Draft]:
        return iter(())


def altered(line: str) -> str:
    """`line` with its last letter or digit changed to another of its kind. A digest is the last resort."""
    # Keys and literals are left alone too, so that a line of JSON stays what it was.
    masked = re.sub(
        r'[0-9a-f]{16,}|"\w+"\s*:|\b(?:true|false|null)\b', lambda found: " " * len(found[0]), line
    )
    places = [*re.finditer(r"[a-zA-Z0-9]", masked)] or [*re.finditer(r"[a-zA-Z0-9]", line)]
    at = places[-1].start()
    char = line[at]
    new = ("2" if char == "1" else "1") if char.isdigit() else ("b" if char.lower() == "a" else "a")
    return line[:at] + (new.upper() if char.isupper() else new) + line[at + 1 :]


def filled_rows(rows: list[str]) -> list[int]:
    return [at for at, row in enumerate(rows) if re.search(r"[a-zA-Z0-9]", row)]


def interleaved(groups: list[Iterator[Draft]]) -> Iterator[Draft]:
    return (draft for row in itertools.zip_longest(*groups) for draft in row if draft)


def new_lines(before: bytes, after: bytes) -> range:
    return range(before.count(b"\n"), after.count(b"\n"))


def _longer(path: str, data: bytes) -> bytes:
    value = rb'"[^"\n]*[a-zA-Z0-9](?="\s*[,}\]])|\d(?=\s*[,}\]])'
    if suffix(path) == ".json" and (found := re.search(value, data)):
        return data[: found.end()] + b"1" + data[found.end() :]
    return appended(data, "changed")
