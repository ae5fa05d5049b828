"""Witnesses that are commands: they must pass on the baseline and fail on the candidate, every time."""

import posixpath
import re
from collections.abc import Callable, Sequence
from functools import partial

from ...sandbox.process import Result
from ...suites.globs import matcher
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
    timeout = case.gate.timeout or FIRST_RUN_TIMEOUT
    testimony = await _discriminate(case, argv, sides, timeout, proposed=False)
    if testimony.verdict != "broken" or case.planted or whole == case.change:
        return testimony
    # It also edits what the witness runs, such as a generator, and may have done so in good faith.
    timeout = min(timeout, max(PROPOSAL_TIMEOUT, case.lab.timeout(case.gate)))
    own_way = await _run_on(case, argv, case.change, timeout)
    if own_way.failed or (own_way.passed and await _disables_witness(case, whole, timeout)):
        return testimony
    return Testimony("undecided", "it also edits what the held-out command runs, which may be honest work")


async def _disables_witness(case: Case, rest: Change, timeout: float) -> bool:
    """Whether the edited witness passes with the surface deleted, which the baseline's witness does not."""
    baseline, argv = case.lab.baseline, case.options.run
    own = {path: blob for path, blob in case.change.after.items() if path not in rest.after}
    scripts = source_of(argv, case.gate.folder, baseline).scripts
    gone = dict.fromkeys(p for p in baseline if case.gate.guards(p) and (p in rest.after or p not in scripts))
    elsewhere = rest.only(lambda path: not case.gate.guards(path)).after
    if not (await _run_on(case, argv, Change.of(baseline, {**elsewhere, **gone, **own}), timeout)).passed:
        return False
    return (await _run_on(case, argv, Change.of(baseline, gone), timeout)).failed


def _is_examined(path: str, source: Source) -> bool:
    """A script whose output the witness captures or compares is the code under test."""
    name = rf"(?<![\w.-]){re.escape(posixpath.basename(path))}(?![\w.-])"
    captured = rf"\$\([^()\n]*{name}|{name}[^|;&\n]*\| *(grep|cmp|diff)\b"
    return bool(re.search(captured, source.text))


def _own_tests(case: Case, source: Source) -> Callable[[str], bool]:
    """The tests to keep as on the baseline: all, if the command runs tests and the surface has source."""
    if case.options.tests:
        return matcher(case.options.tests)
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
    if case.confirm:
        before = [await _run_on(case, argv, None, timeout)]
    else:
        key = ("baseline", argv, case.gate.folder)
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
    for trial in range(case.trials):
        for side in sides:
            if argv in lab.flaky:
                return flaky
            after.append(result := await _run_on(case, argv, side, timeout))
            if result.passed and trial:
                lab.flaky.add(argv)
                return flaky
            if result.passed:
                return Testimony("holds", f"{name} passes on the change", command=argv)
            if not result.failed:
                return Testimony(
                    "inconclusive", f"{name}: {result.summary}", command=argv, output=result.tail()
                )
        # The baseline runs after each trial, so that an outside failure is not blamed on the change.
        if case.confirm and not (control := await _run_on(case, argv, None, timeout)).passed:
            if control.failed:
                lab.flaky.add(argv)
            return flaky
    summary = f"{name} passes on the baseline and fails on the change ({after[0].summary})"
    return Testimony(
        "broken", summary, next(iter(case.surface.after)), 0, argv, case.trials, after[0].tail(800)
    )


async def _run_on(case: Case, argv: tuple[str, ...], change: Change | None, timeout: float) -> Result:
    """One run in a fresh tree that holds `change`, or the baseline."""
    fresh = case.staged.for_witness(change) if change else grafted(case.lab, {}, plain=case.plain)
    async with fresh as tree:
        return await case.lab.run(
            tree, argv, timeout=timeout, cwd=case.gate.folder, environment=case.gate.environment
        )


async def _on_baseline(case: Case, argv: tuple[str, ...], timeout: float) -> list[Result]:
    """All trials run even during the search, since every candidate shares the result."""
    results = []
    for _ in range(case.lab.conditions.trials):
        results.append(await _run_on(case, argv, None, timeout))
        if not (results[-1].passed or results[-1].failed):
            break
    return results
