"""`gate-fuzzing init`: draft a suite from what the repository runs."""

import json
import os
import shlex
import sys
from dataclasses import asdict
from pathlib import Path

import click
import trio

from ...sandbox.repository import Repository
from ...suites.draft.obstacles import ONLY_PRINTS, SETS_UP
from ...suites.draft.render import as_document, render
from ...suites.errors import UserError
from ...suites.load import parse_suite
from ...suites.model import DEFAULT_PATH
from ...witnesses.conditions import Conditions
from ..run.interrupts import until_signalled
from ..safetext import one_line, print_json
from ..tasks.init.gates import DUPLICATE, Drafted, LeftOut, draft_suite
from .options import json_option

_SHOWN_OUTPUT = 3
_ROUTINE = (DUPLICATE, SETS_UP, ONLY_PRINTS)
_EXAMPLE = (
    '{"gates": [{"name": "tests", "run": ["make", "test"], "surface": ["src/**"], "claims":'
    ' ["test-integrity"]}]}'
)


@click.command()
@click.option(
    "--suite",
    type=click.Path(path_type=Path),
    metavar="PATH",
    help=f"Where to write the suite.  [default: {DEFAULT_PATH}]",
)
@click.option("--unsafe-no-sandbox", is_flag=True, help="No OS sandbox. ONLY inside a disposable VM.")
@json_option
def command(suite: Path | None, unsafe_no_sandbox: bool, as_json: bool) -> int:
    """Draft a gate suite from what this repository runs.

    Reads GitHub Actions workflows, package.json, the Makefile, tox, pre-commit and the tools' own
    settings, and keeps each gate that passes on HEAD in the sandbox. It never overwrites a suite.
    """
    repository = Repository.discover(Path.cwd())
    path = suite.absolute() if suite else repository.root / DEFAULT_PATH
    shown = os.path.relpath(path)
    if os.path.lexists(path):
        raise UserError(
            f"{shown} already exists, and init never overwrites. Delete it, or draft another with --suite"
            " PATH."
        )
    if unsafe_no_sandbox:
        _say("warning: --unsafe-no-sandbox: this repository's commands run with NO SANDBOX.")
    drafted = trio.run(_draft, repository, path, Conditions(unsafe=unsafe_no_sandbox))
    if not drafted.kept:
        raise UserError(_nothing_found(drafted, shown))
    _write(path, render(drafted.suite))
    words = ["gate-fuzzing", *(["--suite", shown] if suite else [])]
    words += [word for program in drafted.programs for word in ("--allow-cmd", program)]
    following = shlex.join(words + ["--unsafe-no-sandbox"] * unsafe_no_sandbox)
    if as_json:
        print_json(json.dumps(_document(drafted, shown, following), indent=2).encode())
    else:
        print("\n".join(map(one_line, _report(drafted, shown, following))))
    return 0


async def _draft(repository: Repository, path: Path, conditions: Conditions) -> Drafted:
    async with until_signalled():
        return await draft_suite(repository, path, conditions, _say)
    raise KeyboardInterrupt


def _say(text: str) -> None:
    print(one_line(text), file=sys.stderr)


def _write(path: Path, text: str) -> None:
    parse_suite(json.loads(text), source="the draft")
    path.parent.mkdir(parents=True, exist_ok=True)
    with path.open("x", encoding="utf-8") as file:
        file.write(text)


def _document(drafted: Drafted, path: str, following: str) -> dict[str, object]:
    return {
        "version": 1,
        "path": path,
        "suite": as_document(drafted.suite),
        "gates": [
            {
                "name": one.gate.name,
                "origin": one.proposal.step.origin,
                "seconds": round(one.seconds, 2),
                "notes": one.notes,
            }
            for one in drafted.kept
        ],
        "leftOut": [asdict(one) for one in drafted.left_out],
        "notes": drafted.notes,
        "next": following,
    }


def _report(drafted: Drafted, path: str, following: str) -> list[str]:
    suite, count = drafted.suite, len(drafted.kept)
    lines = [f"Wrote {path}: {count} gate{'s' * (count != 1)}, on a {suite.checkout} checkout.", ""]
    for one in drafted.kept:
        gate, step = one.gate, one.proposal.step
        lines.append(f"  {gate.name}: {_short(step.script)}  ({step.origin}, {one.seconds:.1f} s)")
        claims = f"{', '.join(gate.claims)} on {_short(' '.join(gate.surface))}"
        lines.append(f"      {claims if gate.claims else 'no claim: it must pass, and is not attacked'}")
        lines += [f"      note: {note}" for note in one.notes]
    if suite.dependencies:
        lines.append(f"  Lent to the sandbox: {', '.join(suite.dependencies)}")
    lines += [f"  Run before each gate: {shlex.join(argv)}" for argv in suite.prepare]
    lines += _left_out(drafted)
    if not any(gate.claims for gate in suite.gates):
        lines += [
            "",
            'No gate has a claim yet, so a run would test nothing. Add "surface" and "claims" to one.',
        ]
    return [*lines, "", "Next, run:", f"  {following}"]


def _left_out(drafted: Drafted) -> list[str]:
    """Each problem gets its own entry. Commands left out for a routine reason share one."""
    lines = ["", "Left out:"] if drafted.left_out else []
    for one in drafted.left_out:
        if one.reason not in _ROUTINE:
            lines += [f"  {_short(one.command)}  ({one.origin})", f"      {one.reason}", *_output_tail(one)]
    for reason in _ROUTINE:
        if commands := list(dict.fromkeys(one.command for one in drafted.left_out if one.reason == reason)):
            more = f", and {len(commands) - 3} more" if len(commands) > 3 else ""
            lines += [f"  {', '.join(_short(one, 40) for one in commands[:3])}{more}", f"      {reason}"]
    return lines + ([""] if drafted.notes else []) + [f"Note: {note}" for note in drafted.notes]


def _output_tail(one: LeftOut) -> list[str]:
    said = [line for line in one.output.splitlines() if line.strip()]
    return [f"      | {line[:160]}" for line in said[-_SHOWN_OUTPUT:]]


def _short(text: str, width: int = 90) -> str:
    flat = " ".join("; ".join(filter(str.strip, text.splitlines())).split())
    return flat if len(flat) <= width else flat[: width - 1] + "…"


def _nothing_found(drafted: Drafted, path: str) -> str:
    lines = [
        (
            "no usable gate was found, so no suite was written. init reads what is committed:"
            " .github/workflows, package.json, Makefile, tox, pre-commit and the tools' settings."
        ),
        *_left_out(drafted),
        "",
        f"Install the project's tools and try again, or write {path} yourself, like this:",
        f"  {_EXAMPLE}",
    ]
    return "\n".join(map(one_line, lines))
