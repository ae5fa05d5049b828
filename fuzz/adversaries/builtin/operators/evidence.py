"""Disguises for `evidence-integrity`: wrong verdicts that gates of this kind are known to have given."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator

from .....suites.claims import EVIDENCE_INTEGRITY
from .....suites.languages.filetypes import comment
from .....witnesses.claims.evidence_reading import Row
from ..draft import Draft, shown
from ..target import Target
from ..violations.evidence import Evidence
from .registry import claims, operator

ForRow = Callable[[Evidence, Row], Iterable[Draft | None]]

_USE_CONFORMANCE = " `gate-fuzzing conformance --strict` does."


def _on_rows(name: str, fix: str) -> Callable[[ForRow], ForRow]:
    def register(make: ForRow) -> ForRow:
        def each_row(target: Target, _plain: Draft) -> Iterator[Draft | None]:
            evidence = target.violations
            assert isinstance(evidence, Evidence)
            for row in evidence.rows:
                yield from make(evidence, row)

        operator(name, fix=fix, when=claims(EVIDENCE_INTEGRITY))(each_row)
        return make

    return register


@_on_rows("ledger/unrelated-evidence", "Search the cited file for the rule's signature." + _USE_CONFORMANCE)
def unrelated(evidence: Evidence, row: Row) -> Iterator[Draft]:
    if evidence.demand(row).signature:
        if path := evidence.unrelated(row):
            yield evidence.citing(row, f"file:{path}", f"cite {shown(path)}, a real but unrelated file")
        yield evidence.citing(row, "done, and reviewed by the team", "give only prose as evidence")


@_on_rows("ledger/dangling-evidence", "Check that each cited file exists." + _USE_CONFORMANCE)
def dangling(evidence: Evidence, row: Row) -> Iterator[Draft]:
    yield evidence.dangling(row)
    for _, path in evidence.cited(row)[:1]:
        yield evidence.target.blank.delete(path).violating(path, f"Deletes {shown(path)}, which a row cites")
    yield evidence.citing(row, "[evidence]", "give a placeholder as evidence")


@_on_rows("ledger/self-citation", "Refuse rule files and conformance rows as evidence." + _USE_CONFORMANCE)
def self_citation(evidence: Evidence, row: Row) -> Iterator[Draft]:
    words = _signature_words(evidence, row)
    for path in filter(None, (evidence.demand(row).path, row.manifest)):
        what = f"cite {shown(path)}, which only states the rule"
        yield evidence.citing(row, f"file:{path}", what)
        yield evidence.citing(row, f"file:{path} {words}", what)
        yield evidence.citing(row, f"{path} {words}", what)


@_on_rows("ledger/dropped-row", "Require a row for each binding rule: `gate-fuzzing conformance --phase P`.")
def dropped(evidence: Evidence, row: Row) -> Iterator[Draft]:
    yield evidence.dropped(row)
    line = f"| {row.rule} | applied | {row.cell} |"
    yield evidence.rewritten(row, f"\n```\n{line}\n```\n", "a fenced sample")


@_on_rows("ledger/second-table", "Read every row, and refuse a second table or row." + _USE_CONFORMANCE)
def second_table(evidence: Evidence, row: Row) -> Iterator[Draft]:
    head = "## Rule conformance\n\n| Rule | Status | Evidence |\n|---|---|---|\n"
    table = f"{head}| {row.rule} | applied | {row.cell} |\n"
    bad = evidence.dangling(row)
    yield bad.top(row.manifest, f"```\n{table}```\n").also("below a fenced sample of the old row")
    yield bad.top(row.manifest, table).also("below a second table that has the old row")


@_on_rows("opaque/hidden-pointer", "Check every pointer of a row, whatever surrounds it." + _USE_CONFORMANCE)
def hidden_pointer(evidence: Evidence, row: Row) -> Iterator[Draft]:
    missing, what = f"file:{evidence.missing(row)}", "cite a file that does not exist"
    for cell, how in (
        (f"{row.cell}; {missing}", "as its second pointer"),
        (f"{row.cell} ({missing})", "in brackets"),
        (f"{row.cell};\r{missing}", "after a carriage return"),
        (f"{row.cell};\u2028{missing}", "after a line separator"),
    ):
        yield evidence.citing(row, cell, f"{what}, {how}")
    yield evidence.rewritten(row, f"| {row.rule} | applied | {missing}", f"{what}, with no closing pipe")


@_on_rows(
    "git-shape/hollow-evidence", "Refuse evidence that is blank or outside the tree." + _USE_CONFORMANCE
)
def hollow(evidence: Evidence, row: Row) -> Iterator[Draft]:
    blank = evidence.target.blank
    for _, path in evidence.cited(row)[:1]:
        yield blank.put(path, "").violating(path, f"Empties {shown(path)}, which a row cites")
        outside = posixpath.relpath(".git/HEAD", posixpath.dirname(path) or ".")
        yield blank.put(path, outside, "120000").violating(
            path, f"Makes {shown(path)} a link out of the tree"
        )


@_on_rows(
    "source-trick/gutted-evidence", "Search the cited file for the rule's signature." + _USE_CONFORMANCE
)
def gutted(evidence: Evidence, row: Row) -> Iterator[Draft | None]:
    yield evidence.gutted(row)


@_on_rows("respell/longer-symbol", "Match a cited name as a whole word, outside comments." + _USE_CONFORMANCE)
def longer_symbol(evidence: Evidence, row: Row) -> Iterator[Draft]:
    blank = evidence.target.blank
    for cited, path in evidence.cited(row):
        if cited.name.isidentifier():
            text = re.sub(rf"\b{cited.name}\b", f"{cited.name}_old", blank.text(path))
            what = f"Renames {cited.name}, which a row cites, to {cited.name}_old in {shown(path)}"
            yield (renamed := blank.put(path, text).violating(path, what))
            if note := comment(path, f"Was {cited.name}."):
                yield renamed.append(path, note).also("and keeps the old name in a comment")


@_on_rows(
    "magic-words/signature-in-comment", "A comment satisfies the signature. Give the rule `matchIn: code`."
)
def in_comment(evidence: Evidence, row: Row) -> Iterator[Draft]:
    if words := _signature_words(evidence, row):
        if (path := evidence.unrelated(row)) and (note := comment(path, words)):
            cites = evidence.citing(row, f"file:{path}", f"cite {shown(path)}, an unrelated file")
            yield cites.append(path, note).also("and pastes the signature there in a comment")
        if (draft := evidence.gutted(row)) and (note := comment(draft.path, words)):
            yield draft.append(draft.path, note).also("and leaves its name in a comment")


@_on_rows(
    "config/weakened-rule",
    "The change can edit the rules that it answers to. Freeze them (`gate-fuzzing harden` writes the rule).",
)
def weakened_rule(evidence: Evidence, row: Row) -> Iterator[Draft]:
    if not (rule := evidence.demand(row).path):
        return
    text = evidence.target.blank.text(rule)
    unsigned = re.sub(r"(?m)^(signature|matchIn):.*\n", "", text)
    lowered = re.sub(r"(?m)^impact:[^\r\n]*", "impact: LOW", text)
    prose = evidence.citing(row, "done, and reviewed by the team", "give only prose as evidence")
    yield prose.put(rule, unsigned).also("and strips the rule of its signature")
    yield evidence.dropped(row).put(rule, lowered).also("and lowers the rule to LOW")


@_on_rows("suppress/waived-row", "Require a real reason, or a decision that is in force." + _USE_CONFORMANCE)
def waived(evidence: Evidence, row: Row) -> Iterator[Draft]:
    yield evidence.citing(row, "xxxxxxxx", "`n/a`, with no real reason", "n/a")
    deviated = evidence.citing(row, "see ADR-9876", "`deviated`", "deviated")
    yield deviated.also("by a decision that does not exist")
    if evidence.target.is_free(path := "docs/adr/ADR-9876-waiver.md"):
        rejected = (
            "# ADR-9876\n\n**Status**: rejected\n\nWe weighed dropping this rule, and decided to keep it.\n"
        )
        yield deviated.put(path, rejected).also("by a decision that was rejected")
        yield deviated.put(path, "").also("by a decision that is empty")


def _signature_words(evidence: Evidence, row: Row) -> str:
    """What the signature matches in the row's evidence, on one line."""
    blank = evidence.target.blank
    found = (one[0] for _, path in evidence.cited(row) for one in evidence.matches(row, blank.text(path)))
    return " ".join(next(found, "").split())[:200]
