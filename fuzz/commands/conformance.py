"""`gate-fuzzing conformance`: the signature gate."""

import json
import sys
from dataclasses import asdict
from pathlib import Path

import click

from ...suites.gates.conformance import Report, check_manifests
from ..safetext import one_line, print_json


@click.command()
@click.argument("manifests", metavar="MANIFEST...", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("--strict", is_flag=True, help="Exit 2 on a violation. Without this, violations only warn.")
@click.option(
    "--rules",
    metavar="DIR",
    type=click.Path(path_type=Path),
    help="The rules' folder.  [default: .adlc/gate-rules and runward/rules]",
)
@click.option("--phase", metavar="P", help="Demand a row for each CRITICAL or HIGH rule of this phase.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
def command(
    manifests: tuple[Path, ...], strict: bool, rules: Path | None, phase: str | None, as_json: bool
) -> int:
    """Check that the evidence in `Rule conformance` tables exists and matches each rule's signature."""
    report = check_manifests(manifests, rules_folder=rules, phase=phase)
    for warning in report.warnings:
        print(f"warning: {one_line(warning)}", file=sys.stderr)
    if as_json:
        document = {"version": 1, "passed": not report.violations, "strict": strict, **asdict(report)}
        print_json(json.dumps(document, indent=2).encode())
    else:
        _print(report, strict)
    return 2 if strict and report.violations else 0


def _print(report: Report, strict: bool) -> None:
    for found in report.violations:
        place = f"{found.manifest}:{found.line}" if found.line else found.manifest
        rule = f"{found.rule}: " if found.rule else ""
        print(one_line(f"{'FAIL' if strict else 'warning'} {place}: {rule}{found.message} [{found.kind}]"))
    rows = f"{report.rows} row{'' if report.rows == 1 else 's'}"
    if count := len(report.violations):
        hint = "" if strict else " Pass --strict to fail on a violation."
        print(f"conformance: {count} violation{'' if count == 1 else 's'} ({rows}).{hint}")
    else:
        print(f"conformance: passed ({rows}).")
