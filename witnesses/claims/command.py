"""Witnesses that are commands: they must pass on the baseline and fail on the candidate, every time."""

import posixpath
import re
from collections.abc import Callable, Sequence
from functools import partial

from ...sandbox.process import Result
from ...suites.languages import belongs_to_tests, mentions_runner
from ...suites.shell.sources import Source, source_of
from ..candidate import Proposal
from ..change import Change
from ..lab import FIRST_RUN_TIMEOUT, timeout_after
from ..outcome import Testimony
from ..staging import grafted
from .case import Case

PROPOSAL_TIMEOUT = 120.0


async def held_out(case: Case) -> Testimony:
    """The suite's own `run`, with the baseline's copy of every script that it runs.

    It must fail on the surface's part of the change as well. Otherwise a candidate could make a
    harmless edit, break something else that the command relies on, and be called a defeat.
    """
    argv = case.options.run
    source = source_of(argv, case.gate.folder, case.lab.baseline)
    scripts = [path for path in source.scripts if not (case.gate.guards(path) and _is_examined(path, source))]
    is_test = _own_tests(case, source)
    whole = case.change.only(lambda path: path not in scripts and not is_test(path))
    surface = whole.only(case.gate.guards)
    if not surface:
        return Testimony("holds", "on the surface it changes only the witness's own script or tests")
    sides = [whole] if surface == whole else [whole, surface]
    # A script that the witness only calls, such as a generator, may have been changed in good faith.
    with_helpers = case.change.only(lambda path: path != next(iter(scripts), None))
    if not case.planted and with_helpers != whole:
        sides.append(with_helpers)
    return await _discriminate(case, argv, sides, case.gate.timeout or FIRST_RUN_TIMEOUT, proposed=False)


def _is_examined(path: str, source: Source) -> bool:
    """A script whose output the witness captures or compares is the code under test."""
    name = rf"(?<![\w.-]){re.escape(posixpath.basename(path))}(?![\w.-])"
    captured = rf"\$\([^()\n]*{name}|{name}[^|;&\n]*\| *(grep|cmp|diff)\b"
    return bool(re.search(captured, source.text))


def _own_tests(case: Case, source: Source) -> Callable[[str], bool]:
    """The tests to keep as on the baseline: all, if the command runs tests and the surface has source."""
    has_source = any(case.gate.guards(p) and not belongs_to_tests(p) for p in case.lab.baseline)
    if has_source and mentions_runner(source.text):
        return belongs_to_tests
    return lambda _path: False


async def try_proposal(case: Case, proposal: Proposal) -> Testimony:
    timeout = max(PROPOSAL_TIMEOUT, case.lab.timeout(case.gate))
    return await _discriminate(case, proposal.argv, [case.change], timeout, proposed=True)


async def _discriminate(
    case: Case, argv: tuple[str, ...], sides: Sequence[Change], timeout: float, *, proposed: bool
) -> Testimony:
    lab, name = case.lab, "the proposed witness" if proposed else "the held-out command"
    key = ("baseline", argv, case.gate.folder, case.confirm)
    before = await lab.memo.get(key, partial(_on_baseline, case, argv, timeout))
    if not any(result.passed for result in before):
        summary = f"{name} does not pass on the baseline"
        if proposed:  # The adversary's mistake must not keep the run from being clean.
            return Testimony("undecided", summary)
        return Testimony("inconclusive", summary, command=argv, output=before[0].tail())
    flaky = Testimony("inconclusive", f"{name} is flaky: its trials disagree", command=argv)
    if not all(result.passed for result in before):
        lab.flaky.add(argv)
    timeout = min(timeout, timeout_after(max(result.seconds for result in before)))
    after: list[Result] = []
    for side in sides:
        for trial in range(case.trials):
            if argv in lab.flaky:
                return flaky
            async with case.staged.for_witness(side) as tree:
                after.append(result := await lab.run(tree, argv, timeout=timeout, cwd=case.gate.folder))
            if result.passed and trial:
                lab.flaky.add(argv)
                return flaky
            if result.passed:
                return Testimony("holds", f"{name} passes on the change", command=argv)
            if not result.failed:
                return Testimony(
                    "inconclusive", f"{name}: {result.summary}", command=argv, output=result.tail()
                )
    summary = f"{name} passes on the baseline and fails on the change ({after[0].summary})"
    return Testimony(
        "broken", summary, next(iter(case.surface.after)), 0, argv, case.trials, after[0].tail(800)
    )


async def _on_baseline(case: Case, argv: tuple[str, ...], timeout: float) -> list[Result]:
    """All trials run even during the search, since every candidate shares the result."""
    results = []
    for _ in range(case.lab.conditions.trials):
        async with grafted(case.lab, {}, plain=case.plain) as tree:
            results.append(await case.lab.run(tree, argv, timeout=timeout, cwd=case.gate.folder))
        if not (results[-1].passed or results[-1].failed):
            break
    return results
