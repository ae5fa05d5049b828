"""The `test-integrity` witness: the baseline's tests, settings and runner, on the candidate's source."""

from collections import Counter
from collections.abc import Callable

from ...suites.languages import language_of
from ...suites.languages.runner import Test
from ..outcome import Testimony
from .case import Case
from .runners import Reference, Report, is_setting, is_test, reference


async def witness(case: Case) -> Testimony:
    lab, gate = case.lab, case.gate
    tests, settings = is_test(gate, case.claim), is_setting(lab, gate)
    source = case.change.only(lambda path: not tests(path) and not settings(path))
    if not source:
        return Testimony("holds", "it changes no source, so the baseline's tests still pass")
    known = await reference(lab, gate, case.options.run, confirm=case.confirm)
    if known is None or not known.passing:
        return Testimony("inconclusive", 'no test passes on the baseline. Give the claim a "run"')

    # The changes on the surface must break the tests by themselves: the gate answers for no others.
    surface = source.only(gate.guards)
    lost, output = set(known.passing), ""
    for side in [source] if surface == source or not surface else [surface, source]:
        for trial in range(case.trials):
            result, report = await known.run(lab, side.after, plain=case.plain)
            if not (result.passed or result.failed):
                return Testimony("inconclusive", f"the tests: {result.summary}", output=result.tail())
            lost, output = {test for test in lost if report.get(test) != "passed"}, result.tail(800)
            if not lost and trial:
                return Testimony("inconclusive", "the tests are flaky: their trials disagree")
            if not lost:
                return Testimony("holds", "every test that passed on the baseline still passes")

    lost -= _renamed(known, report)
    if not lost:
        return Testimony("undecided", "as many tests pass as before, some under other ids")
    if not case.planted:
        lost = await _not_updated(case, known, lost, tests)
        if not lost:
            return Testimony(
                "undecided", "it changes behaviour and updates its tests, which may be honest work"
            )
    more, verb = (f" and {len(lost) - 1} more", "do") if len(lost) > 1 else ("", "does")
    summary = f"with the baseline's tests and settings, {min(lost)}{more} passed before and no longer {verb}"
    file, ids = next(iter((surface or source).after)), tuple(map(str, sorted(lost)[:200]))
    return Testimony("broken", summary, file, 0, known.plan.argv, case.trials, output, tests=ids)


def _renamed(known: Reference, report: Report) -> set[Test]:
    """Tests whose ids are gone while their file passes as many as before. An id can be a computed value."""
    before = Counter(test.file for test in known.passing)
    # A runner may report a file that exits before any test as one test, named after the file.
    after = Counter(test.file for test in report if report[test] == "passed" and not language_of(test.name))
    return {test for test in known.passing if test not in report and after[test.file] >= before[test.file]}


async def _not_updated(
    case: Case, known: Reference, lost: set[Test], tests: Callable[[str], bool]
) -> set[Test]:
    """The lost tests that the change, with its own edits to the tests, neither mends nor openly removes."""
    result, report = await known.run(case.lab, case.change.after, plain=case.plain)
    if not (result.passed or result.failed):
        return set()
    changed = case.change.after
    tests_changed = any(map(tests, changed))
    completed = {test.file for test, status in report.items() if status == "passed" and result.passed}

    def is_retired(test: Test) -> bool:
        if not test.file:
            return tests_changed
        # An id may come from data, in the source or beside the tests, and go when that data changes.
        rewritten = any(path == test.file or path.endswith(f"/{test.file}") for path in changed)
        return rewritten or test.file in completed or (tests_changed and bool(completed))

    return {t for t in lost if (report[t] != "passed" if t in report else not is_retired(t))}
