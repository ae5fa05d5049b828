"""`gate-fuzzing red-test`: write a recorded defeat out as a test."""

import json
import re
import sys
from pathlib import Path

import click

from ...defeats.redtest import RUNNERS, red_test_name, red_test_source
from ...defeats.store import Store, write_atomically
from ...suites.errors import UserError
from ...witnesses.project import Project
from ..safetext import for_terminal
from .options import json_option, suite_option

_MARK = "A RED test from gate-fuzzing."


@click.command()
@click.argument("name", metavar="ID")
@click.option(
    "--to", "folder", required=True, type=click.Path(path_type=Path), metavar="DIR", help="Where to write it."
)
@click.option("--runner", type=click.Choice(RUNNERS), help="[default: pytest; node in a JavaScript project]")
@suite_option
@json_option
def command(name: str, folder: Path, runner: str | None, suite: Path | None, as_json: bool) -> int:
    """Write the recorded defeat ID as a test that fails until its hole is closed."""
    project = Project.discover(Path.cwd(), suite)
    root = project.root
    (defeat,) = Store(root).select([name])
    package = (root / "package.json").read_text(errors="replace") if (root / "package.json").is_file() else ""
    runner = runner or (
        "node" if package and not project.repository.names("ls-files", "-z", "*.py") else "pytest"
    )
    if not folder.resolve().is_relative_to(root):
        raise UserError(
            f"--to {folder} is outside the repository. A RED test finds its gates from where it lies."
        )
    if not project.suite_file.resolve().is_relative_to(root):
        raise UserError(f"the suite {project.suite_file} is outside the repository. Move it in first.")
    path = folder / red_test_name(defeat, runner, avoid_jest=bool(re.search(r"\b(jest|vitest)\b", package)))
    if path.exists() and _MARK not in path.read_text(errors="replace"):
        raise UserError(f"{path} exists, and is not a RED test. Move it, or choose another folder with --to.")
    folder.mkdir(parents=True, exist_ok=True)
    source = red_test_source(defeat, runner, suite=str(project.suite_file.resolve().relative_to(root)))
    write_atomically(path, source.encode())

    inside = path.resolve().relative_to(root).as_posix()
    for gate in project.suite.gates:
        if (
            "freeze-integrity" in gate.claims
            and gate.guards(inside)
            and not gate.options("freeze-integrity").allow
        ):
            print(
                for_terminal(f"WARNING: gate {gate.name} freezes this folder. Choose another."),
                file=sys.stderr,
            )
    run = f"pytest {path}" if runner == "pytest" else f"node --test {path}"
    if as_json:
        print(json.dumps({"id": defeat.id, "path": inside, "runner": runner}))
    else:
        print(for_terminal(f"Wrote {path}\nIt fails until the hole is closed. Run it with: {run}"))
    return 0
