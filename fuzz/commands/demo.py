"""`gate-fuzzing demo`: a run on a bundled example repository."""

from typing import Any

import click

from .options import Command
from .run import fuzz, search_options, settings_from


@click.command(cls=Command)
@search_options
def command(**flags: Any) -> int:
    """Fuzz a bundled example repository. It has holes, so this exits 2."""
    from ...sandbox.scratch import scratch_folder
    from ...suites.examples import example_files, make_repository
    from ...witnesses.project import Project

    if not flags["providers"]:
        flags["provider"] = flags["provider"] or "builtin"
    settings = settings_from(flags)
    with scratch_folder() as scratch:
        make_repository(scratch / "shop", example_files("demo"))
        return fuzz(Project.discover(scratch / "shop"), settings, flags)
