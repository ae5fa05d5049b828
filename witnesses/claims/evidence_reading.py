"""Rule files and `Rule conformance` tables, read for the witness alone. In doubt, a row counts as sound."""

import posixpath
import re
from collections.abc import Iterator, Mapping
from functools import cache, cached_property
from typing import NamedTuple

from ...sandbox.repository import Blob
from ...suites.errors import UserError
from ...suites.globs import matcher, normalise
from ...suites.model import Gate, Options
from ...suites.reading import decode
from ..change import Files
from .evidence_markdown import conformance_lines

RULE_FOLDERS = (".adlc/gate-rules", "runward/rules")
DOCUMENTS = (".md", ".markdown", ".txt", ".rst", ".adoc", ".asciidoc")
STATUSES = ("applied", "deviated", "n/a")
_MOST_LINKS = 20
_STATUS_CELL = re.compile(r"\|[ `*_]*(?:applied|deviated|n/a)[ `*_]*\|", re.I)


class Demand(NamedTuple):
    """What a rule asks of its row."""

    path: str = ""
    signature: str = ""
    in_code: bool = False
    needs_row: bool = False


class Row(NamedTuple):
    manifest: str
    line: int
    """Counted from 0."""
    rule: str
    status: str
    cell: str


class Citation(NamedTuple):
    kind: str
    """`file`, `test`, or "" for a bare path."""
    path: str
    name: str = ""


# Any project may cite this rule without a file of its own.
_STANDARD = {"frontier-deterministic-boundary": Demand("", r"assertGrounded|GroundingError|fail[-\s]?closed")}


class Mission:
    """A tree's rules, rows and files: the baseline, with `changed` laid over it."""

    def __init__(self, baseline: Mapping[str, Blob], changed: Files, gate: Gate, options: Options) -> None:
        self._baseline, self._changed = baseline, changed
        self.paths = {*baseline, *changed} - {path for path, blob in changed.items() if blob is None}
        self.folders = (normalise(options.rules).removesuffix("/**"),) if options.rules else RULE_FOLDERS
        self._gate, self._manifests = gate, options.manifests
        # Many rows may cite one large file.
        self.text, self.without_rows = cache(self._text), cache(self._without_rows)

    @cached_property
    def rules(self) -> dict[str, Demand]:
        found = dict(_STANDARD)
        for folder in reversed(self.folders):
            for path in self.paths:
                if posixpath.dirname(path) == folder and path.endswith(".md"):
                    found[posixpath.basename(path)[:-3]] = _demand(path, self.text(path))
        return found

    @cached_property
    def rows(self) -> list[Row]:
        manifests = sorted(p for p in self.paths if self._is_manifest(p) and not self.is_rule(p))
        return [row for path in manifests for row in _rows(path, self.text(path))]

    @cached_property
    def numbered(self) -> dict[str, list[str]]:
        """The files that may be decisions, by their number without its leading zeros."""
        found: dict[str, list[str]] = {}
        for path in self.paths:
            if number := re.match(r"(?:adr-)?(\d+)", posixpath.basename(path), re.I):
                found.setdefault(number[1].lstrip("0"), []).append(path)
        return found

    def _is_manifest(self, path: str) -> bool:
        if self._manifests:
            return matcher(self._manifests)(path)
        return path.lower().endswith(DOCUMENTS) and self._gate.guards(path)

    def is_rule(self, path: str) -> bool:
        return posixpath.dirname(path) in self.folders

    def places(self, row: Row, written: str) -> list[str]:
        """Each path that a citation may mean: from the manifest's folder or any above it, and `runward/`."""
        parts = row.manifest.split("/")[:-1]
        bases = ["/".join(parts[:depth]) for depth in range(len(parts) + 1)]
        return [posixpath.normpath(posixpath.join(base, written)) for base in (*bases, "runward")]

    def find(self, row: Row, written: str) -> list[str]:
        """The regular files that a citation may lead to."""
        return list(dict.fromkeys(filter(None, map(self.real, self.places(row, written)))))

    def real(self, path: str) -> str | None:
        """The regular file behind `path` and any links on the way, or None."""
        for _ in range(_MOST_LINKS):
            parts = path.split("/")
            starts = ("/".join(parts[: depth + 1]) for depth in range(len(parts)))
            start = next((one for one in starts if one in self.paths), None)
            blob = self.blob(start) if start else None
            if not (start and blob) or blob.mode != "120000":
                return path if blob and blob.is_regular and start == path else None
            target = posixpath.join(posixpath.dirname(start), blob.data.decode(errors="surrogateescape"))
            path = posixpath.normpath(target + path[len(start) :])
        return None

    def blob(self, path: str) -> Blob | None:
        return self._changed[path] if path in self._changed else self._baseline.get(path)

    def _text(self, path: str) -> str:
        real = self.real(path)
        data = blob.data if real and (blob := self.blob(real)) else b""
        if b"\n" in data and b"\0" not in data:
            # A lone CR ends no row of a table.
            data = re.sub(rb"\r(?!\n)", b" ", data)
        try:
            return decode(data, source=path)
        except UserError:
            return data.decode("latin-1")

    def _without_rows(self, path: str) -> str:
        """A row is never evidence, for itself or for another."""
        return "\n".join("" if _STATUS_CELL.search(line) else line for line in self.text(path).split("\n"))


def citations(cell: str) -> Iterator[Citation]:
    cell = " ".join(cell.split())
    typed = r"""(?<!\w)(file|test):(?=[^\s:])((?:(?![,(](?:file|test|adr):)(?:"[^"]*"|[^\s;"]))+)"""
    for kind, operand in re.findall(rf'"[^"]*"|{typed}', cell):
        path, _, name = operand.partition("#" if kind == "file" else "::")
        path = re.sub(r":\d+\Z", "", path.rstrip("),.:"))
        if re.search(r"/|\.\w+\Z", path):
            yield Citation(kind, path, name.rstrip("),.:").strip('"'))
    for word in re.findall(r"(?<![\w./-])[\w./-]+\.\w+", cell):
        yield Citation("", word)


def _demand(path: str, text: str) -> Demand:
    header = re.match(r"\s*---[ \t]*\n(.*?)^---", text, re.S | re.M)
    keys = {
        key: value.strip()
        for key, value in reversed(re.findall(r"^(\w+):(.*)", header[1] if header else "", re.M))
    }
    binding = keys.get("impact") in ("CRITICAL", "HIGH") and bool(keys.get("phases", "").strip("[] "))
    return Demand(path, keys.get("signature", ""), keys.get("matchIn") == "code", binding)


def _rows(path: str, text: str) -> Iterator[Row]:
    for number, line in conformance_lines(text):
        cells = [cell.strip() for cell in re.split(r"(?<!\\)\|", line.replace("`", "").removeprefix("|"))]
        if len(cells) > 2 and (status := cells[1].strip("*_").lower()) in STATUSES:
            rule = re.sub(r"\A\[([^][]+)\]\(.*\)\Z", r"\1", cells[0].strip("*"))
            if not rule.startswith("["):
                yield Row(path, number, rule, status, " ".join(cells[2:]).replace("\\|", "|").strip())
