"""`gate-fuzzing demo`: the whole loop on a bundled example repository."""

from typing import Any

import click

from .options import Command
from .run import search_options, settings_from


@click.command(cls=Command)
@search_options
def command(**flags: Any) -> int:
    """Fuzz a bundled example repository, harden it, and fuzz it again.

    The first run finds holes, so this exits 2. The flags apply to that run.
    """
    from ..tasks.demo import run_demo

    if not flags["providers"]:
        flags["provider"] = flags["provider"] or "builtin"
    return run_demo(settings_from(flags), flags)
