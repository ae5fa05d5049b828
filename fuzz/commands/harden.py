"""`gate-fuzzing harden`: turn recorded defeats into rules for the packaged gates."""

import sys
from pathlib import Path
from typing import Any

import click

from .options import Command, flag, json_option, judging_options, suite_option, take_conditions


@click.command(cls=Command)
@click.argument("ids", nargs=-1, metavar="[ID]...")
@flag("--write", "Make the patches, save the tests and rules, and add the local gate to the suite.")
@suite_option
@json_option
@judging_options
def command(ids: tuple[str, ...], write: bool, suite: Path | None, as_json: bool, **flags: Any) -> int:
    """Propose the patches, tests and rules that close recorded defeats: all of them, or those named.

    A tool's own cure comes first. Each is proved by replay, and a rule is also tried on the last 200 commits
    for false reds. Nothing is saved without --write.
    """
    from ...defeats.store import Store
    from ...witnesses.project import Project
    from ..reports.proposal import describe
    from ..run.settings import UNSAFE_WARNING
    from ..safetext import for_terminal, print_json
    from ..tasks.harden import harden

    def say(message: str) -> None:
        print(for_terminal(message), file=sys.stderr)

    project = Project.discover(Path.cwd(), suite)
    defeats = Store(project.root).select(ids)
    conditions = take_conditions(flags)
    if conditions.unsafe:
        say(f"WARNING: {UNSAFE_WARNING}")
    proposal = harden(project, conditions, defeats, write=write, say=say)
    for warning in proposal.warnings:
        say(f"WARNING: {warning}")
    if as_json:
        print_json(proposal)
    else:
        print(for_terminal(describe(proposal)))
    return 0
