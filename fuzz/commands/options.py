"""Flags that several commands share."""

import re
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from ...witnesses.conditions import DEFAULT_COMMANDS, Conditions, available_cores

F = TypeVar("F", bound=Callable[..., Any])

suite_option = click.option(
    "--suite",
    type=click.Path(path_type=Path),
    metavar="PATH",
    help="The gate suite.  [default: .adlc/gate-suite.json]",
)
json_option = click.option("--json", "as_json", is_flag=True, help="Print one JSON document.")
report_option = click.option(
    "--report",
    "reports",
    multiple=True,
    metavar="FORMAT=PATH",
    help="Write html, markdown, sarif, junit or json. Repeatable. A PATH of - is standard output.",
)


def judging_options(command: F) -> F:
    """The flags that `take_conditions` reads."""
    options = (
        click.option(
            "--witness-trials",
            type=click.IntRange(1, 1000),
            default=3,
            metavar="N",
            show_default=True,
            help="Unanimous witness runs on each side.",
        ),
        click.option(
            "--allow-cmd",
            multiple=True,
            metavar="NAME",
            help=f"A program that setup steps may start, beside {', '.join(DEFAULT_COMMANDS)}. Repeatable.",
        ),
        click.option(
            "--jobs",
            type=click.IntRange(1, 1024),
            metavar="N",
            help="Candidates judged at once.  [default: cores]",
        ),
        click.option(
            "--workspace",
            type=click.Choice(["auto", "overlay", "clone"]),
            default="auto",
            show_default=True,
            help="What a candidate's tree is made of.",
        ),
        click.option("--unsafe-no-sandbox", is_flag=True, help="No OS sandbox. ONLY inside a disposable VM."),
    )
    for option in reversed(options):
        command = option(command)
    return command


def take_conditions(flags: dict[str, Any]) -> Conditions:
    """Remove the judging flags from `flags`, and return them as conditions."""
    allowed = [name for value in flags.pop("allow_cmd") for name in re.split(r"[,\s]+", value) if name]
    return Conditions(
        trials=flags.pop("witness_trials"),
        commands=tuple(dict.fromkeys([*DEFAULT_COMMANDS, *allowed])),
        unsafe=flags.pop("unsafe_no_sandbox"),
        workspace=flags.pop("workspace"),
        jobs=flags.pop("jobs") or available_cores(),
    )


class Command(click.Command):
    """A command whose `--allow-cmd` takes several names in a row."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        spread: list[str] = []
        for word in args:
            if spread[-2:-1] == ["--allow-cmd"] and not word.startswith("-"):
                spread.append("--allow-cmd")
            spread.append(word)
        return super().parse_args(ctx, spread)
