"""`gate-fuzzing replay`: judge recorded defeats again, against the working tree."""

import sys
from pathlib import Path
from typing import Any

import click
import msgspec
import trio

from ...defeats.artifact import Defeat, parse_defeat
from ...defeats.replay import Replayed, rejects_everything, replay, row_for
from ...defeats.store import MAX_BYTES, Store
from ...suites.errors import UserError
from ...suites.reading import decode, parse_json
from ...suites.shapes import convert
from ...witnesses.conditions import Conditions
from ...witnesses.lab import open_lab
from ...witnesses.outcome import Outcome
from ...witnesses.preflight import preflight
from ...witnesses.project import Project
from ..builtin.sweep import remake
from ..campaign import Campaign
from ..interrupts import run_interruptibly
from ..providers import Choice
from ..safetext import for_terminal, print_json
from ..session import UNSAFE_WARNING
from ..settings import Settings
from .options import json_option, judging_options, suite_option, take_conditions


class _Embedded(msgspec.Struct):
    """What a RED test sends."""

    defeat: dict[str, Any]
    suite: str = ""


@click.command()
@click.argument("ids", nargs=-1, metavar="[ID]...")
@suite_option
@json_option
@judging_options
@click.option(
    "--stdin", "from_stdin", is_flag=True, help="Read one defeat from standard input, as RED tests do."
)
def command(ids: tuple[str, ...], suite: Path | None, as_json: bool, from_stdin: bool, **flags: Any) -> int:
    """Judge recorded defeats again: all of them, or those named.

    The baseline is a snapshot of the working tree, so a fix can be tried before it is committed.
    Exits 2 if one is still a defeat, 0 if all are caught, and 1 if one is stale or a gate is broken.
    """
    if from_stdin:
        data = parse_json(decode(sys.stdin.buffer.read(MAX_BYTES), source="stdin"), source="stdin")
        sent = convert(data, _Embedded, source="stdin")
        project = Project.discover(Path.cwd(), suite or (Path(sent.suite) if sent.suite else None))
        defeats = [parse_defeat(sent.defeat, source="stdin")]
    else:
        project = Project.discover(Path.cwd(), suite)
        defeats = Store(project.root).select(ids)
    conditions = take_conditions(flags)
    if conditions.unsafe:
        print(f"WARNING: {UNSAFE_WARNING}", file=sys.stderr)
    rows = run_interruptibly(lambda: replay_all(project, conditions, defeats))
    statuses = {row.status for row in rows}
    code = 2 if "still-open" in statuses else 0 if statuses == {"fixed"} else 1
    if as_json:
        print_json(
            msgspec.json.format(msgspec.json.encode({"version": 1, "exitCode": code, "results": rows}))
        )
        return code
    for row, defeat in zip(rows, defeats, strict=True):
        print(for_terminal(f"{row.status.replace('-', ' ')}: {row.id}\n  {row.reason}"))
        if row.status == "still-open":
            print(for_terminal(f"  Change: {defeat.what}\n  Fix: {defeat.fix}"))
        elif row.status == "stale":
            print("  It tests nothing now. Delete it, and record the defeats afresh with --record.")
    return code


async def replay_all(project: Project, conditions: Conditions, defeats: list[Defeat]) -> list[Replayed]:
    """One row for each defeat, in order."""
    rows: dict[str, Replayed] = {}
    conditions = conditions.allowing(name for defeat in defeats for name in defeat.candidate().programs)
    async with open_lab(project, conditions, working_tree=True) as lab:
        await preflight(lab)
        settings = Settings(conditions=lab.conditions, choice=Choice(tier="mid"))
        campaign = Campaign(lab, settings, lab.suite.gates)

        async def one(defeat: Defeat) -> None:
            row, judgement = await replay(defeat, campaign.judge)
            is_outdated = row.status == "stale" and row.outcome is not Outcome.WRONG_CLAIM
            if is_outdated and defeat.origin == "builtin" and (remade := await remake(campaign, defeat)):
                row, judgement = row_for(defeat, remade), remade
            stopper = lab.suite.gate(judgement.stopped_by)
            if row.status == "fixed" and stopper and await rejects_everything(lab, stopper):
                raise UserError(
                    f"gate {stopper.name!r} rejects harmless changes too, which is no fix. Narrow it."
                )
            rows[defeat.id] = row

        async with trio.open_nursery() as nursery:
            for defeat in defeats:
                nursery.start_soon(one, defeat)
    return [rows[defeat.id] for defeat in defeats]
