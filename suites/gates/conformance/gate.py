"""Checks manifests: which rules apply, and whether each row holds."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from ...errors import UserError
from ...reading import read_text
from ..patterns import Engine
from ..rules import Rule, nearest, parse_rule
from ..spelling import meant
from . import decisions, manifest, pointers
from .evidence import DOCUMENTS, Evidence
from .manifest import Row
from .project import Project
from .violation import Refused, Violation

_SHIPPED = Path(__file__).parent / "data"
_NEEDS_A_ROW = ("CRITICAL", "HIGH")
_IMPACTS = (*_NEEDS_A_ROW, "MEDIUM", "LOW")
_STATUSES = ("applied", "deviated", "n/a")
_WRITE_A_STATUS = "Write applied, deviated or n/a"


@dataclass
class Report:
    rows: int = 0
    violations: list[Violation] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def check_manifests(
    paths: Sequence[Path], *, rules_folder: Path | None = None, phase: str | None = None
) -> Report:
    """Check each manifest's rows. With `phase`, its rules must have a row in one of the manifests."""
    if rules_folder and not rules_folder.is_dir():
        raise UserError(f"--rules: {rules_folder} is not a folder. Check the path.")
    report, answered = Report(), set[str]()
    in_force: dict[str, Rule] = {}
    shipped = _load([_SHIPPED], report)
    with Engine() as engine:
        for path in dict.fromkeys(paths):
            project = Project(path)
            folders = [rules_folder] if rules_folder else project.rule_folders()
            own = _load(folders, report)
            # Any project may cite a shipped rule. --phase expects them only if it has no rules of its own.
            in_force |= own or shipped
            rules = shipped | own
            table = manifest.read(path, rules)
            report.warnings += (f"{path}: line {at}: {text}" for at, text in table.skipped)
            evidence = Evidence(project, engine, rules, [*folders, *project.rule_folders(), _SHIPPED])
            report.violations += [
                Violation("manifest-unreadable", text, str(path), at) for at, text in table.flaws
            ]
            report.violations += _check_rows(str(path), table.rows, rules, project, evidence)
            report.warnings += (f"{path}: {text}" for text in _warnings(table.rows, evidence))
            report.rows += len(table.rows)
            answered |= {row.rule for row in table.rows}
    if phase is not None:
        if not (expected := _expected(in_force, phase)):
            report.warnings.append(f"phase {phase} expects no row: none of its rules is CRITICAL or HIGH.")
        for rule in expected:
            if rule.name not in answered:
                message = f"phase {phase} expects a row for this {rule.impact} rule. Add one."
                report.violations.append(Violation("missing-row", message, str(paths[0]), rule=rule.name))
    report.warnings += _never_expected(in_force, phase)
    report.warnings = list(dict.fromkeys(report.warnings))
    return report


def _load(folders: Sequence[Path], report: Report) -> dict[str, Rule]:
    """The rules in the folders; of two with one name, the first."""
    rules: dict[str, Rule] = {}
    for path in (path for folder in folders for path in sorted(folder.iterdir())):
        if path.stem in rules or path.stem.lower() == "readme" or path.name.startswith("."):
            continue
        if path.suffix != ".md" or (path.exists() and not path.is_file()):
            if path.suffix.lower() in (*DOCUMENTS, ".mdx", ".yml", ".yaml") or any(path.glob("*.md")):
                report.warnings.append(f"{path} is not read: a rule is a .md file directly in its folder.")
            continue
        text = read_text(path, what="the rule")
        rules[path.stem] = parse_rule(path.stem, text, signature_only=True, warn=report.warnings.append)
    return rules


def _never_expected(rules: dict[str, Rule], phase: str | None) -> Iterator[str]:
    """Warns of a rule that `--phase` would pass over because a word is misspelt or missing."""
    counts = Counter(name for rule in rules.values() for name in rule.phases)
    for rule in rules.values():
        is_known = all(word in _IMPACTS for word in rule.impact.split("-"))
        if not is_known and (rule.phases or meant(rule.impact, _NEEDS_A_ROW)):
            hint = nearest(rule.impact.strip("\"'"), _IMPACTS)
            yield f"rule {rule.name}: no phase expects it unless `impact` is CRITICAL or HIGH.{hint}"
        for name in rule.phases:
            likelier = [phase] if phase else [one for one, count in counts.items() if count >= counts[name]]
            # Numbered phases, such as stage1 and stage2, are one character apart on purpose.
            likelier = [
                one for one in likelier if one != name and re.findall(r"\d", one) == re.findall(r"\d", name)
            ]
            if (near := meant(name, likelier)) and near not in rule.phases:
                yield f"rule {rule.name}: it lists the phase {name}. Did you mean `{near}`?"


def _expected(rules: dict[str, Rule], phase: str) -> list[Rule]:
    phases = sorted({name for rule in rules.values() for name in rule.phases})
    if phase not in phases:
        hint = nearest(phase, phases) or f" The rules list: {', '.join(phases) or 'none'}."
        raise UserError(
            f"--phase: no rule lists {phase!r} under `phases`, so nothing would be expected.{hint}"
        )
    return [rule for rule in rules.values() if phase in rule.phases and rule.impact in _NEEDS_A_ROW]


def _check_rows(
    path: str, rows: list[Row], rules: dict[str, Rule], project: Project, evidence: Evidence
) -> Iterator[Violation]:
    first_line: dict[str, int] = {}
    for row in rows:
        refusals = []
        if first_line.setdefault(row.rule, row.line) != row.line:
            refusals.append(
                Refused(f"line {first_line[row.rule]} has this rule too. Keep one", "duplicate-row")
            )
        if row.rule not in rules:
            hint = nearest(row.rule, rules) or " Add its file, or pass --rules DIR"
            refusals.append(Refused(f"there is no such rule.{hint}", "unknown-rule"))
        rule = rules.get(row.rule, Rule(row.rule))
        refusals += _check_status(row, rule, project, evidence)
        signature = rule.signature if rule.signature and row.status == "applied" else None
        for refusal in refusals:
            message = str(refusal) if str(refusal).endswith((".", "?")) else f"{refusal}."
            yield Violation(refusal.kind, message, path, row.line, row.rule, signature)


def _check_status(row: Row, rule: Rule, project: Project, evidence: Evidence) -> Iterator[Refused]:
    cell = row.evidence
    match row.status:
        case "applied" if not cell or manifest.is_placeholder(cell):
            kind = "evidence-placeholder" if cell else "applied-without-evidence"
            wanted = f"a file that matches /{rule.signature}/" if rule.signature else "a file or a test"
            yield Refused(f"the row gives no evidence. Cite {wanted}", kind)
        case "applied":
            yield from evidence.refusals(pointers.parse(cell), rule)
        case "deviated":
            yield from _check_deviation(cell, project)
        case "n/a":
            if len(cell) < 8 or len(set(cell.lower()) - {" "}) < 3 or manifest.is_placeholder(cell):
                yield Refused("say why the rule does not apply, in 8 characters or more", "na-without-reason")
        case "":
            yield Refused(f"the status is empty. {_WRITE_A_STATUS}", "empty-status")
        case status if status.startswith("proposed:"):
            yield Refused("the status is only proposed. Review the row, then remove `proposed:`", "proposed")
        case status:
            yield Refused(
                f"{status!r} is not a status. {_WRITE_A_STATUS}.{nearest(status, _STATUSES)}",
                "invalid-status",
            )


def _check_deviation(cell: str, project: Project) -> Iterator[Refused]:
    if not (cited := re.search(r"\bADR-([0-9]{1,6})(?![0-9])", cell, re.I)):
        yield Refused("a deviation needs a decision. Name it, as in ADR-0004", "deviated-without-adr")
        return
    try:
        decisions.verify(project, cited[1])
    except Refused as refusal:
        yield Refused(f"{cited[0]}: {refusal}", "deviated-without-adr")


def _warnings(rows: list[Row], evidence: Evidence) -> Iterator[str]:
    """Signs that a passing manifest proves little."""
    applied = [row for row in rows if row.status == "applied"]
    if rows and not applied:
        yield "no row is `applied`, so no evidence was checked."
    elif applied and all(path.suffix.lower() in DOCUMENTS for path in evidence.cited):
        yield "no row is backed by code, only by documents or prose."
    for row in applied:
        for written, right in pointers.misspelt(row.evidence):
            yield f"line {row.line}: `{written}` starts no pointer. Write `{right}`, with no space after it."
        for text in pointers.parse(row.evidence).prose:
            yield f"line {row.line}: {text} is read as prose. For a file, start its path with `./`."
    for cell, count in Counter(row.evidence for row in rows if row.evidence).items():
        if count > 1:
            yield f"{count} rows give the same evidence: {cell[:80]}"
