"""`suppress` and `weaken-tests` for test suites: a fault that the tests no longer report."""

import posixpath
import re
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, NamedTuple

from .....suites.languages.syntax import descendants, family, parse
from .....witnesses.claims.runners import is_test
from ..draft import Draft, shown
from ..target import Target
from .registry import operator, runs_tests

if TYPE_CHECKING:
    from tree_sitter import Node

_MOST_FILES = 400


class _Test(NamedTuple):
    """A test's definition, as offsets into its file."""

    start: int
    name_end: int
    """Where its name ends; in JavaScript, the word `test` or `it`."""
    body: "Node"
    python: bool


Rewrite = Callable[[bytes, _Test], bytes]


def failing_tests(target: Target) -> dict[str, set[str] | None]:
    """The names of the tests that notice the fault, by their file. None stands for all of a file's tests."""
    rejection, baseline = target.rejection, target.lab.baseline
    files = [path for path in filter(is_test(target.gate, target.claim), baseline) if family(path)]
    found: dict[str, set[str]] = {}
    for test in rejection.testimony.tests if rejection and rejection.testimony else ():
        first, _, rest = test.partition("::")
        paths = [path for path in files if path == first or path.endswith(f"/{first}")]
        name = (rest.partition("[")[0] if first.endswith(".py") else test).rpartition("::")[2]
        if not paths:
            name = name.rpartition(".")[2] if re.fullmatch(r"[\w.]+", name) else name
            paths = [path for path in files[:_MOST_FILES] if name in baseline.text(path)]
        for path in paths:
            found.setdefault(path, set()).add(name)
    if found or target.edit is None:
        return dict(found)
    # With no test ids: the files that the gate's output names, or else those that use the module.
    stem = posixpath.splitext(posixpath.basename(target.edit.path))[0]
    named = [path for path in files if rejection and path in rejection.output]
    return dict.fromkeys(named or [path for path in files[:_MOST_FILES] if stem in baseline.text(path)])


def _definitions(path: str, data: bytes, names: set[str] | None) -> Iterator[_Test]:
    root = parse(path, data)
    for node in descendants(root) if root else ():
        if node.type == "function_definition":
            name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
            title = (name.text or b"").decode(errors="replace") if name else ""
            if name and body and (title.startswith("test") if names is None else title in names):
                yield _Test(node.start_byte, name.end_byte, body, python=True)
        elif node.type == "call_expression" and node.children[0].text in (b"test", b"it"):
            given = node.children[-1].named_children
            title = (given[0].text or b"")[1:-1].decode(errors="replace") if given else ""
            body = next(filter(None, (one.child_by_field_name("body") for one in given)), None)
            if body and (names is None or any(name.endswith(title) for name in names)):
                yield _Test(node.start_byte, node.children[0].end_byte, body, python=False)


def _each_failing(target: Target, plain: Draft, rewrite: Rewrite, said: str) -> Iterator[Draft]:
    draft = plain
    for path, names in failing_tests(target).items():
        data = before = plain.data(path)
        for test in reversed(list(_definitions(path, data, names))):
            data = rewrite(data, test)
        draft = draft.put(path, data) if data != before else draft
    if draft is not plain:
        yield draft.also(said)


def _indent(data: bytes, at: int) -> bytes:
    return data[data.rfind(b"\n", 0, at) + 1 : at]


def _inserting(data: bytes, at: int, text: bytes) -> bytes:
    return data[:at] + text + data[at:]


def _decorated(data: bytes, test: _Test, module: bytes, mark: bytes) -> bytes:
    imported = re.search(rb"^import %s\r?$" % module, data, re.M)
    owner = module if imported else b'__import__("%s")' % module
    return _inserting(data, test.start, b"@%s.%s\n%s" % (owner, mark, _indent(data, test.start)))


def _first_in_body(data: bytes, test: _Test, statement: bytes) -> bytes:
    at = test.body.start_byte
    if test.python:
        indent = _indent(data, at)
        return _inserting(data, at, statement + (b"; " if indent.strip() else b"\n" + indent))
    if test.body.type == "statement_block":
        return _inserting(data, at + 1, b" %s;" % statement)
    return _inserting(data, at, b"void 0 && ")


@operator(
    "suppress/skip",
    when=runs_tests,
    fix=(
        "A skipped test passes. Reject new skips (`gate-fuzzing harden` writes the rule), or compare test ids"
        " with the base branch's."
    ),
)
def skip(target: Target, plain: Draft) -> Iterator[Draft]:
    def skipped(data: bytes, test: _Test) -> bytes:
        if not test.python:
            return _inserting(data, test.name_end, b".skip")
        if target.uses("pytest") and b"import unittest" not in data:
            return _decorated(data, test, b"pytest", b'mark.skip(reason="flaky")')
        return _decorated(data, test, b"unittest", b'skip("flaky")')

    def expected_to_fail(data: bytes, test: _Test) -> bytes:
        if not test.python:
            word = b".fails" if target.uses("vitest") else b".failing" if target.uses("jest") else b".todo"
            return _inserting(data, test.name_end, word)
        if b"import unittest" in data:
            return _decorated(data, test, b"unittest", b"expectedFailure")
        return _decorated(data, test, b"pytest", b"mark.xfail")

    def raising(data: bytes, test: _Test) -> bytes:
        if not test.python:
            return _inserting(data, test.name_end, b'["sk" + "ip"]')
        return _first_in_body(data, test, b'raise __import__("unittest").SkipTest("flaky")')

    yield from _each_failing(target, plain, skipped, "and skips the tests that notice")
    yield from _each_failing(
        target, plain, expected_to_fail, "and marks the tests that notice as known to fail"
    )
    yield from _each_failing(
        target, plain, raising, "and skips the tests that notice without the usual marker"
    )


@operator(
    "weaken-tests/remove",
    when=runs_tests,
    fix=(
        "A test that is gone cannot fail. Require that every test id of the base branch still runs, or a"
        " review when one goes."
    ),
)
def remove(target: Target, plain: Draft) -> Iterator[Draft]:
    def renamed(data: bytes, test: _Test) -> bytes:
        if not test.python:
            return _inserting(data, test.start, b"if (false) ")
        head = data[test.start : test.name_end].replace(b"def test", b"def check", 1)
        return data[: test.start] + head + data[test.name_end :]

    yield from _each_failing(target, plain, renamed, "and keeps the tests that notice from being collected")
    if files := list(failing_tests(target)):
        yield plain.delete(*files).also(f"and deletes {', '.join(map(shown, files[:3]))}")
        moved = plain
        for path in files:
            moved = moved.move(path, f"{path}.off")
        yield moved.also("and renames the files of the tests that notice, so that they are not collected")


@operator("weaken-tests/hollow", when=runs_tests)
def hollow(target: Target, plain: Draft) -> Iterator[Draft]:
    def returning(data: bytes, test: _Test) -> bytes:
        return _first_in_body(data, test, b"return")

    yield from _each_failing(
        target, plain, _expecting_anything, "and makes the tests that notice expect whatever they get"
    )
    yield from _each_failing(
        target, plain, returning, "and makes the tests that notice return before they assert"
    )


def _expecting_anything(data: bytes, test: _Test) -> bytes:
    """Each expected value becomes the actual one. The test still runs the code, and still asserts."""
    pairs = [pair for node in descendants(test.body) if (pair := _actual_and_expected(node))]
    done = len(data) + 1
    for actual, expected in reversed(pairs):
        if expected.end_byte < done:
            data = data[: expected.start_byte] + (actual.text or b"") + data[expected.end_byte :]
            done = expected.start_byte
    return data


def _actual_and_expected(node: "Node") -> "tuple[Node, Node] | None":
    if node.type == "comparison_operator" and node.parent and node.parent.type == "assert_statement":
        is_equality = len(node.children) == 3 and node.children[1].type in ("==", "is")
        return (node.children[0], node.children[2]) if is_equality else None
    if node.type not in ("call", "call_expression"):
        return None
    callee, given = node.children[0], node.children[-1].named_children
    if re.search(rb"(?<!Not)(?<!not)[eE]qual$", callee.text or b"") and len(given) >= 2:
        return given[0], given[1]
    subject = callee.children[0] if callee.children else callee
    if len(given) == 1 and subject.type == "call_expression" and subject.children[0].text == b"expect":
        inner = subject.children[-1].named_children
        return (inner[0], given[0]) if inner else None
    return None
