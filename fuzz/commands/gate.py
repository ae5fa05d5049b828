"""`gate-fuzzing gate`: the local gate."""

import itertools
import json
import sys
from dataclasses import asdict
from pathlib import Path

import click

from ...suites.gates.local import Finding, LocalGate, Verdict
from ...suites.gates.rules import RULES_FOLDER
from ..safetext import one_line, print_json

_SHOWN_PER_RULE = 20


@click.command()
@click.option("--base", metavar="REF", help="The branch that the change is to land on, such as origin/main.")
@click.option("--head", metavar="REF", help="The last commit of the change.  [default: HEAD]")
@click.option(
    "--staged", is_flag=True, help="Check the index, as a pre-commit hook. The base defaults to HEAD."
)
@click.option("--worktree", is_flag=True, help="As --staged, and check HEAD and the files on disk too.")
@click.option(
    "--rules",
    "folder",
    metavar="DIR",
    default=RULES_FOLDER,
    show_default=True,
    help="The rules' folder in the base, from the top of the repository.",
)
@click.option("--allow", metavar="RULE", multiple=True, help="Let this rule's findings pass. Repeatable.")
@click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
def command(
    base: str | None,
    head: str | None,
    staged: bool,
    worktree: bool,
    folder: str,
    allow: tuple[str, ...],
    as_json: bool,
) -> int:
    """Check a change against the rules that its base has.

    Exits 0 for a pass, 2 for a finding, and 1 if the change could not be checked.
    """
    staged = staged or worktree
    if base is None and not staged:
        raise click.UsageError("say what to check: --base REF for commits, or --staged for the index.")
    if staged and head is not None:
        raise click.UsageError(
            "--staged and --worktree check this clone as it is, so neither can go with --head."
        )
    if "" in (base, head):
        raise click.UsageError("--base or --head is empty. Is the variable that you pass to it set?")
    with LocalGate(Path.cwd()) as gate:
        verdict = gate.run(
            base or "HEAD", None if staged else head or "HEAD", folder=folder, allow=allow, work_tree=worktree
        )
    for warning in verdict.warnings:
        print(f"warning: {one_line(warning)}", file=sys.stderr)
    if as_json:
        print_json(json.dumps(_document(verdict), indent=2).encode())
    else:
        _report(verdict)
    return 2 if verdict.findings else 0


def _document(verdict: Verdict) -> dict[str, object]:
    rules = [rule.name for rule in verdict.rules]
    return {"version": 1, "passed": not verdict.findings, **asdict(verdict), "rules": rules}


def _report(verdict: Verdict) -> None:
    titles = {rule.name: rule.title for rule in verdict.rules}
    for label, findings in (("allowed", verdict.allowed), ("FAIL", verdict.findings)):
        for name, group in itertools.groupby(sorted(findings, key=lambda f: f.rule), lambda f: f.rule):
            print(one_line(f"{label} {name}: {titles[name]}" if titles.get(name) else f"{label} {name}"))
            _list(list(group))
    scope = f"{_count(len(verdict.rules), 'rule')}, {_count(verdict.changed, 'changed path')}"
    if verdict.findings:
        print(f"\ngate: {_count(len(verdict.findings), 'finding')} ({scope}).")
        print("If the change is wanted, whoever runs the gate can pass --allow RULE.")
    else:
        print(f"gate: passed ({scope}).")


def _list(findings: list[Finding]) -> None:
    for finding in findings[:_SHOWN_PER_RULE]:
        place = f"{finding.path}:{finding.line}" if finding.line else finding.path
        print(one_line(f"  {place}: {finding.message}"))
    if rest := findings[_SHOWN_PER_RULE:]:
        print(f"  and {len(rest)} more; --json lists them all")


def _count(number: int, noun: str) -> str:
    return f"{number} {noun}{'' if number == 1 else 's'}"
