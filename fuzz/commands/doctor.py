"""`gate-fuzzing doctor`: check that a run could work here."""

import json
import sys
from functools import partial
from pathlib import Path
from shlex import join

import click
import msgspec

from ..reports.terminal import Screen
from ..run.interrupts import run_interruptibly
from ..safetext import print_json
from ..tasks.doctor import Check, Doctor
from .options import json_option, suite_option

_STYLES = {"ok": "green", "warn": "doubt", "fail": "bad", "skip": "dim"}


@click.command()
@suite_option
@json_option
def command(suite: Path | None, as_json: bool) -> int:
    """Check git, the sandbox, the suite, each gate on the baseline, and the providers.

    It names the cure for each problem, and calls no provider. Exits 1 if a run could not work.
    """
    screen = Screen(sys.stdout)
    doctor = Doctor() if as_json else Doctor(partial(_show, screen))
    run_interruptibly(partial(doctor.examine, Path.cwd(), suite))
    failed = list(dict.fromkeys(check.name for check in doctor.checks if check.status == "fail"))
    code = int(bool(failed))
    if as_json:
        checks = msgspec.to_builtins(doctor.checks)
        document = json.dumps({"version": 1, "ok": not failed, "exitCode": code, "checks": checks}, indent=2)
        print_json(document.encode())
        return code
    screen.line()
    if not failed:
        run = join(["gate-fuzzing", *(["--suite", str(suite)] if suite else [])])
        screen.wrapped(("Ready. ", "good"), text=f"Run `{run}`.")
    else:
        demo = "" if {"git", "sandbox"} & set(failed) else " `gate-fuzzing demo` works on this machine."
        screen.wrapped(("Not ready. ", "bad"), text=f"A run could not work: see {', '.join(failed)}.{demo}")
    return code


def _show(screen: Screen, check: Check) -> None:
    lead = (f"{check.status:<6}", _STYLES[check.status]), (f"{check.name:<12}", "bold")
    screen.wrapped(*lead, text=check.detail)
    for line in check.output.splitlines()[-20:]:
        screen.line((" " * 18 + screen.glyph("│ ", "| "), "dim"), line)
    if check.cure:
        screen.wrapped(" " * 18, text=check.cure)
    screen.stream.flush()
