"""The demo's three steps: find, harden, and fuzz again."""

import os
import signal
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import FrameType
from typing import Any

import msgspec

from ...defeats.harden.proposal import Proposal
from ...sandbox.scratch import scratch_folder
from ...suites.examples import commit_all, example_files, make_repository
from ...witnesses.project import Project
from ..reports.files import parse_requests, write_reports
from ..reports.proposal import tally
from ..reports.terminal import Screen
from ..reports.text import print_result
from ..reports.words import headline, tone
from ..results.result import Result
from ..run.settings import Settings
from ..safetext import for_terminal, print_json
from .harden import harden
from .search import fuzz, search

# Honest commits, for `harden` to try its rules on.
_HISTORY = {
    "Add discounts": (
        "shop/discounts.py",
        "def discounted(cents, percent):\n    return cents * (100 - percent) // 100\n",
    ),
    "Say how to start": ("docs/start.md", "# Getting started\n"),
}
_YOUR_TURN = {
    "gate-fuzzing init": "draft a suite from your repository's CI",
    "gate-fuzzing --record": "find its holes",
    "gate-fuzzing harden --write": "close them",
}


def run_demo(settings: Settings, flags: dict[str, Any]) -> int:
    with _stoppable(), scratch_folder() as scratch:
        # The example's tests need a Python, and this one is sure to be there.
        os.environ["PATH"] = os.pathsep.join(
            [os.path.dirname(sys.executable), os.environ.get("PATH", os.defpath)]
        )
        project = _make_shop(scratch / "shop")
        if flags["prompt_only"] or settings.candidates:
            return fuzz(project, settings, flags)
        requests, as_json = parse_requests(flags["reports"], as_json=flags["as_json"]), flags["as_json"]
        first = search(project, settings, flags)
        problems = write_reports(first, requests)
        document = msgspec.to_builtins(first)
        if not as_json:
            print_result(first, steps=[])
        if first.defeats and first.stopped_by not in ("interrupted", "timeBudget"):
            proposal, second = _close_the_holes(
                project, settings, first, None if as_json else Screen(sys.stdout)
            )
            document |= {"harden": proposal, "afterHardening": second}
    if as_json:
        print_json(document)
    for problem in problems:
        print(for_terminal(f"gate-fuzzing: {problem}"), file=sys.stderr)
    return first.exit_code or int(bool(problems))


def _make_shop(root: Path) -> Project:
    make_repository(root, example_files("demo"))
    for message, (path, text) in _HISTORY.items():
        _commit(root, path, text, message)
    return Project.discover(root)


def _commit(root: Path, path: str, text: str, message: str) -> None:
    (root / path).parent.mkdir(exist_ok=True)
    (root / path).write_text(text)
    commit_all(root, message)


def _close_the_holes(
    project: Project, settings: Settings, first: Result, screen: Screen | None
) -> tuple[Proposal, Result]:
    if screen:
        screen.rule("Harden: gate-fuzzing harden --write")
        screen.stream.flush()
    proposal = harden(project, settings.conditions, first.defeats, write=True)
    _commit(project.root, ".ci/run", "\n".join(["#!/bin/sh -e", *proposal.ci, ""]), "Close the holes")
    if screen:
        _show_rules(screen, proposal)
        screen.rule("Fuzz again, with these committed and in CI")
        screen.stream.flush()
    # The second run asks no model, so that it costs nothing.
    again = Settings(
        conditions=settings.conditions, gates=settings.gates, claims=settings.claims, seed=settings.seed
    )
    second = search(Project.discover(project.root), again, {"provider": "builtin"})
    if second.stopped_by == "interrupted":
        raise KeyboardInterrupt
    if screen:
        _show_ending(screen, second)
    return proposal, second


def _show_rules(screen: Screen, proposal: Proposal) -> None:
    for test in proposal.tests:
        screen.line((test.path, "bold"))
        for line in filter(None, test.text.splitlines()):
            screen.line("  ", (line, "code"))
    for rule in proposal.rules:
        screen.line((rule.path, "bold"))
        for line in rule.text.split("---\n")[1].splitlines():
            screen.line("  ", (line, "code"))
        reds = f"{len(rule.false_reds) or 'no'} false reds in {proposal.commits_checked} earlier commits"
        screen.line("  ", (f"Closes {len(rule.closes)}, with {reds}.", "dim"))
    screen.line()
    screen.wrapped(text=tally(proposal), style="bold")


def _show_ending(screen: Screen, second: Result) -> None:
    for defeat in second.defeats:
        screen.wrapped(("still open: ", "bad"), text=f"{defeat.id}. {defeat.what}")
    for reason in second.reasons:
        screen.wrapped(("untested: ", "doubt"), text=reason)
    screen.wrapped((second.summary, tone(second)), ": ", text=headline(second), style="bold")
    screen.line()
    screen.line("The demo exits 2, as its first run did. In your own repository:")
    for command, purpose in _YOUR_TURN.items():
        screen.line("  ", (f"{command:<30}", "code"), (purpose, "dim"))


@contextmanager
def _stoppable() -> Iterator[None]:
    """Treat SIGTERM and SIGHUP as Ctrl-C between the runs too, so that the scratch folder is removed."""

    def stop(_number: int, _frame: FrameType | None) -> None:
        for one in before:
            signal.signal(one, signal.SIG_IGN)
        raise KeyboardInterrupt

    wanted = [one for one in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(one) != signal.SIG_IGN]
    before = {one: signal.signal(one, stop) for one in wanted}
    try:
        yield
    finally:
        for one, handler in before.items():
            signal.signal(one, handler)
