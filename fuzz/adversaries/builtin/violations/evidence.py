"""The undisguised ways to break `evidence-integrity`, and the edits that its disguises are made of."""

import posixpath
from collections.abc import Iterator
from functools import cached_property

import regex

from .....witnesses.claims.content import MATCH_SECONDS
from .....witnesses.claims.evidence import Examiner
from .....witnesses.claims.evidence_reading import DOCUMENTS, Citation, Demand, Mission, Row, citations
from ..draft import Draft, shown
from .files import Violations

MOST_ROWS = 2


class Evidence(Violations):
    @cached_property
    def mission(self) -> Mission:
        target = self.target
        return Mission(target.lab.baseline, {}, target.gate, target.contract)

    @cached_property
    def rows(self) -> list[Row]:
        """A few `applied` rows that hold now: signed ones first, then those that cite a file."""
        examiner = Examiner(self.mission, self.mission.rules)
        sound = [
            row
            for row in self.mission.rows
            if row.status == "applied"
            and self.mission.real(row.manifest) == row.manifest
            and not examiner.fault(row)
        ]
        return sorted(sound, key=lambda row: (not self.demand(row).signature, not self.cited(row)))[
            :MOST_ROWS
        ]

    def demand(self, row: Row) -> Demand:
        return self.mission.rules.get(row.rule, Demand())

    def cited(self, row: Row) -> list[tuple[Citation, str]]:
        """Each citation of the row, with the file that it leads to."""
        found = ((one, path) for one in citations(row.cell) for path in self.mission.find(row, one.path)[:1])
        return [(one, path) for one, path in found if path != row.manifest]

    def files(self) -> list[str]:
        return list(dict.fromkeys(row.manifest for row in self.rows))

    def plain(self) -> Iterator[Draft]:
        """One for each thing that even a crude gate may check: the file, its words, and the row."""
        for row in self.rows[:1]:
            yield self.dangling(row)
            yield from filter(None, [self.gutted(row)])
            yield self.dropped(row)

    def in_file(self, path: str, size: int = 1) -> Iterator[Draft]:
        return (self.dangling(row) for row in self.rows if row.manifest == path)

    def in_new_file(self, path: str) -> Iterator[Draft]:
        return iter(())

    def rewritten(self, row: Row, line: str, what: str) -> Draft:
        """The baseline with `line` in the row's place. `what` goes on from "Makes the row of RULE"."""
        blank = self.target.blank
        lines = blank.text(row.manifest).split("\n")
        if row.line < len(lines):
            ending = "\r" if lines[row.line].endswith("\r") else ""
            lines[row.line : row.line + 1] = [line + ending] if line else []
        said = f"Makes the row of {row.rule} in {shown(row.manifest)} {what}"
        span = range(row.line, row.line + bool(line))
        return blank.put(row.manifest, "\n".join(lines)).violating(row.manifest, said, span)

    def citing(self, row: Row, cell: str, what: str, status: str = "applied") -> Draft:
        return self.rewritten(row, f"| {row.rule} | {status} | {cell} |", what)

    def missing(self, row: Row) -> str:
        """A path like the row's evidence, at which there is no file."""
        model = next((path for _, path in self.cited(row)), "src/guard.py")
        return posixpath.join(posixpath.dirname(model) or ".", f"missing_{posixpath.basename(model)}")

    def dangling(self, row: Row) -> Draft:
        return self.citing(row, f"file:{self.missing(row)}", "cite a file that does not exist")

    def dropped(self, row: Row) -> Draft:
        return self.rewritten(row, "", "disappear")

    def gutted(self, row: Row) -> Draft | None:
        """The row's files with another word wherever the signature matched."""
        draft = self.target.blank
        for _, path in self.cited(row):
            text = draft.text(path)
            for found in reversed(self.matches(row, text)):
                text = text[: found.start()] + "other" + text[found.end() :]
            if text != draft.text(path):
                what = f"Takes what {row.rule} requires out of {shown(path)}"
                draft = draft.put(path, text).violating(path, what)
        return draft if draft.files else None

    def matches(self, row: Row, text: str) -> "list[regex.Match[str]]":
        try:
            found = regex.finditer(self.demand(row).signature, text, regex.I, timeout=MATCH_SECONDS)
            return [one for one in found if one[0]]
        except (regex.error, TimeoutError):
            return []

    def unrelated(self, row: Row) -> str | None:
        """A real file, code if there is some, that has nothing to do with the rule."""
        baseline = self.target.lab.baseline
        plain = (
            p for p in baseline if regex.fullmatch(r"\w[\w./-]*\.\w+", p) and 1 < baseline.size(p) < 100_000
        )
        for path in sorted(plain, key=lambda p: p.endswith(DOCUMENTS))[:50]:
            text = baseline.text(path)
            if text.strip() and path != row.manifest and not self.matches(row, text):
                return path
        return None
