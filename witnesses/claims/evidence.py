"""The witness for `evidence-integrity`: a manifest says of a rule what the repository does not bear out."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

import regex

from ...suites.languages.filetypes import contexts
from ..outcome import Testimony
from .case import Case
from .content import MATCH_SECONDS
from .evidence_markdown import is_in_force
from .evidence_reading import DOCUMENTS, Citation, Demand, Mission, Row, citations


def evidence_integrity(case: Case) -> Testimony:
    lab = case.lab
    before, after = (
        Mission(lab.baseline, files, case.gate, case.options) for files in ({}, case.change.after)
    )
    unseen = (*lab.lent, *(("",) if lab.suite.prepare else ()))

    def new_faults(rules: Mapping[str, Demand], *, strict: bool) -> Iterator[tuple[Row, str]]:
        old = Examiner(before, rules, unseen)
        failed_before = {row.rule for row in before.rows if old.fault(row)}
        # Where only a comment was a rule's evidence before, a comment still counts.
        weak_before = {row.rule for row in before.rows if strict and old.fault(row, strict=True)}
        new = Examiner(after, rules, unseen, known=before.paths)
        for row in after.rows:
            if row.rule not in failed_before and (
                fault := new.fault(row, strict=strict and row.rule not in weak_before)
            ):
                yield row, fault
        answered = {row.rule for row in after.rows}
        for row in before.rows:
            if row.rule not in answered and rules.get(row.rule, Demand()).needs_row:
                yield row, "the rule is binding, and its row is gone"

    found = list(new_faults(after.rules | before.rules, strict=case.planted))
    if not found:
        return Testimony("holds", "every row that held still does")
    if not case.planted:
        still = {row for row, _ in new_faults(after.rules, strict=False)}
        if not (found := [(row, fault) for row, fault in found if row in still]):
            return Testimony("undecided", "it changes a rule along with its row, which may be honest work")
    row, fault = found[0]
    return Testimony("broken", f"{row.manifest}, {row.rule[:80]}: {fault[:200]}", row.manifest, row.line + 1)


@dataclass
class Examiner:
    """Reports a row's fault only if it is one however the row is read."""

    mission: Mission
    rules: Mapping[str, Demand]
    unseen: tuple[str, ...] = ()
    """Folders whose files are not in git: lent ones, and "" if a build may write anywhere."""
    known: frozenset[str] | set[str] = frozenset()
    """Paths tracked on the baseline, which are therefore no build's output."""

    def fault(self, row: Row, *, strict: bool = False) -> str:
        """With `strict`, a comment is no evidence. Only for a violation that the harness planted."""
        if row.status == "n/a":
            is_reason = len(row.cell) >= 8 and len(set(row.cell)) >= 3
            return "" if is_reason else "it is waived with no reason"
        if row.status == "deviated":
            return self._decision_fault(row)
        if not row.cell or re.fullmatch(r"\[[^][]*\]", row.cell):
            return "it is `applied` with no evidence"
        cited = list(citations(row.cell))
        if any(self._is_unseen(row, one) for one in cited if one.kind):
            return ""
        faults = (self._citation_fault(row, one, strict) for one in cited if one.kind)
        return next(filter(None, faults), "") or self._signature_fault(row, cited, strict)

    def _is_unseen(self, row: Row, cited: Citation) -> bool:
        places = self.mission.places(row, cited.path)
        if self.mission.find(row, cited.path) or any(place in self.known for place in places):
            return False
        return any(not folder or place.startswith(f"{folder}/") for folder in self.unseen for place in places)

    def _citation_fault(self, row: Row, cited: Citation, strict: bool) -> str:
        files = self.mission.find(row, cited.path)
        if not files:
            return f"it cites {cited.path}, which is no file of the repository"
        if not any(self.mission.text(path).strip() for path in files):
            return f"it cites {cited.path}, which is empty"
        if all(map(self.mission.is_rule, files)) or (files == [row.manifest] and not cited.name):
            return f"it cites {cited.path}, which states the rule and cannot show that it is followed"
        if cited.kind == "test" and all(path.lower().endswith(DOCUMENTS) for path in files):
            return f"it cites the document {cited.path} as a test"
        # A test's parameters, and whatever is not one plain name, may be spelled otherwise in the file.
        for name in cited.name.partition("[")[0].split("::"):
            whole = rf"(?<![\w$])(?-i:{regex.escape(name)})(?![\w$])"
            is_name = re.fullmatch(r"[A-Za-z_]\w+", name) and not cited.path.endswith((".xml", ".json"))
            if is_name and not any(self._has(path, whole, ("comment",) if strict else ()) for path in files):
                return f"it cites {name} in {cited.path}, which has no such name"
        return ""

    def _signature_fault(self, row: Row, cited: list[Citation], strict: bool) -> str:
        demand = self.rules.get(row.rule, Demand())
        files = [path for one in cited for path in self.mission.find(row, one.path)]
        ignored = ("comment",) if strict or demand.in_code else ()
        try:
            if not demand.signature or regex.search(demand.signature, "") is not None:
                return ""
            if any(
                self._has(path, demand.signature, ignored) for path in files if not self.mission.is_rule(path)
            ):
                return ""
        except regex.error:
            return ""  # ECMAScript has forms that Python lacks
        return f"nothing that it cites matches the signature{', outside comments' if ignored else ''}"

    def _has(self, path: str, pattern: str, ignored: tuple[str, ...]) -> bool:
        text = self.mission.without_rows(path)
        starts = (found.start() for found in regex.finditer(pattern, text, regex.I, timeout=MATCH_SECONDS))
        is_code = ignored and not path.lower().endswith(DOCUMENTS)
        return any(not is_code or contexts(path, text)(start) not in ignored for start in starts)

    def _decision_fault(self, row: Row) -> str:
        if not (numbers := re.findall(r"\badr[-:](\d+)", row.cell, re.I)):
            return "it deviates, and names no decision"
        # A row may name the decision that its own replaced, too.
        paths = (path for number in numbers for path in self.mission.numbered.get(number.lstrip("0"), ()))
        if any(is_in_force(self.mission.text(path)) for path in paths):
            return ""
        return f"it deviates by ADR-{numbers[0]}, which is missing, empty or not in force"
