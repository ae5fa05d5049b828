"""`gate-fuzzing red-test`: write a recorded defeat out as a test."""

import json
import re
import sys
from pathlib import Path

import click

from ...defeats.redtest import RUNNERS, red_test_name, red_test_source, runner_for
from ...defeats.store import Store, write_atomically
from ...suites.claims import FREEZE_INTEGRITY
from ...suites.errors import UserError
from ...witnesses.project import Project
from ..safetext import for_terminal, print_json
from .options import PATH, json_option, suite_option, value

_RED_TEST_HEADER = "A RED test from gate-fuzzing."


@click.command()
@click.argument("name", metavar="ID")
@value("--to folder", "DIR", "Where to write it.", required=True, type=PATH)
@click.option("--runner", type=click.Choice(RUNNERS), help="[default: pytest; node in a JavaScript project]")
@suite_option
@json_option
def command(name: str, folder: Path, runner: str | None, suite: Path | None, as_json: bool) -> int:
    """Write the recorded defeat ID as a test that fails until its hole is closed."""
    project = Project.discover(Path.cwd(), suite)
    root = project.root
    (defeat,) = Store(root).select([name])
    runner = runner or runner_for(project.repository)
    kind = RUNNERS[runner]
    if not folder.resolve().is_relative_to(root):
        raise UserError(
            f"--to {folder} is outside the repository. A RED test finds its gates from where it lies."
        )
    if not project.suite_file.resolve().is_relative_to(root):
        raise UserError(f"the suite {project.suite_file} is outside the repository. Move it in first.")
    has_rival = bool(kind.rivals and re.search(kind.rivals, kind.manifest_text(root)))
    path = folder / red_test_name(defeat, runner, has_rival=has_rival)
    if path.exists() and _RED_TEST_HEADER not in path.read_text(errors="replace"):
        raise UserError(f"{path} exists, and is not a RED test. Move it, or choose another folder with --to.")
    folder.mkdir(parents=True, exist_ok=True)
    source = red_test_source(defeat, runner, suite=str(project.suite_file.resolve().relative_to(root)))
    write_atomically(path, source.encode())

    inside = path.resolve().relative_to(root).as_posix()
    for gate in project.suite.gates:
        is_frozen = FREEZE_INTEGRITY in gate.claims and not gate.options(FREEZE_INTEGRITY).allow
        if is_frozen and gate.guards(inside):
            warning = f"WARNING: gate {gate.name} freezes this folder. Choose another."
            print(for_terminal(warning), file=sys.stderr)
    if as_json:
        print_json(json.dumps({"id": defeat.id, "path": inside, "runner": runner}).encode())
    else:
        print(
            for_terminal(f"Wrote {path}\nIt fails until the hole is closed. Run it with: {kind.run} {path}")
        )
    return 0
