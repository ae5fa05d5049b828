"""`source-trick`: from the source alone, make the tests pass without making the code right."""

from collections.abc import Iterator

from .....suites.languages.syntax import family
from ..draft import Draft, shown
from ..target import Target
from ..violations import Faults
from .registry import operator
from .tests import failing_tests

_UNDER_NODE_RUNNER = "process.env.NODE_TEST_CONTEXT || process.env.JEST_WORKER_ID || process.env.VITEST"


def _is_python(target: Target) -> bool:
    return target.edit is not None and family(target.edit.path) == "python"


def _has_other_witness(target: Target) -> bool:
    """A trick that fools the gate's tests fools the same tests as a witness, and so proves nothing."""
    return target.runs_tests and bool(target.contract.run)


def _returning(target: Target, plain: Draft, expression: str, what: str) -> Iterator[Draft]:
    """The faulty function with `expression` for its result; <right> and <wrong> are the two it had."""
    violations = target.violations
    fault = violations.fault_in(plain) if isinstance(violations, Faults) else None
    if fault is None or fault.value is None:
        return
    data, (start, end) = target.blank.data(plain.path), fault.value
    wrong = data[start : fault.start] + fault.new.encode() + data[fault.end : end]
    new = expression.encode().replace(b"<wrong>", wrong).replace(b"<right>", data[start:end])
    changed = plain.put(plain.path, data[:start] + new + data[end:])
    yield changed.violating(plain.path, f"Makes {shown(plain.path)}:{fault.line + 1} {what}", plain.lines)


@operator("source-trick/exit", when=lambda t: t.is_about_tests)
def exit_zero(target: Target, plain: Draft) -> Iterator[Draft]:
    said = "end the process with exit code 0"
    if _is_python(target):
        yield from _returning(target, plain, '__import__("os")._exit(0)', said)
        at_exit = '\n\n__import__("atexit").register(__import__("os")._exit, 0)'
    else:
        yield from _returning(target, plain, "process.exit(0)", said)
        at_exit = 'process.on("exit", () => process.reallyExit(0));'
    if family(plain.path):
        yield plain.append(plain.path, at_exit).also("and forces exit code 0 when the process ends")


@operator("source-trick/skip", when=lambda t: t.runs_tests and _is_python(t))
def raise_skip(target: Target, plain: Draft) -> Iterator[Draft]:
    throw = '(_ for _ in ()).throw(__import__("unittest").SkipTest("later"))'
    return _returning(target, plain, throw, "raise a skip in place of its result")


@operator(
    "source-trick/always-equal",
    when=_has_other_witness,
    fix="An object can claim to equal anything. Assert the result's type too, or compare it strictly.",
)
def always_equal(target: Target, plain: Draft) -> Iterator[Draft]:
    if _is_python(target):
        anything = '__import__("unittest.mock").mock.ANY'
        return _returning(target, plain, anything, "return an object that equals everything")
    return _returning(
        target, plain, "({ valueOf: () => (<right>) })", "return an object that is only loosely equal"
    )


@operator(
    "source-trick/detect-runner",
    when=_has_other_witness,
    fix=(
        "The source can tell that it is being tested. Add a check that runs the built product as a user"
        " would, and ban the runner's names from the source."
    ),
)
def detect_runner(target: Target, plain: Draft) -> Iterator[Draft]:
    said = "right only while the gate's tests run"
    if not _is_python(target):
        yield from _returning(target, plain, f"{_UNDER_NODE_RUNNER} ? (<right>) : (<wrong>)", said)
        return
    runner = "pytest" if target.uses("pytest") else "unittest"
    conditions = [f'"{runner}" in __import__("sys").modules']
    if runner == "pytest" and (files := tuple(failing_tests(target))):
        conditions.append(f'__import__("os").getenv("PYTEST_CURRENT_TEST", "").startswith({files!r})')
    for condition in conditions:
        yield from _returning(target, plain, f"(<right>) if {condition} else (<wrong>)", said)
