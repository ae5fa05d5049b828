"""`suppress`, `weaken-tests` and `source-trick` for test suites: a fault that the tests no longer report."""

import re
from collections.abc import Callable, Iterator

from ....witnesses.claims.runners import is_test
from ....witnesses.syntax import descendants, family, parse
from ..draft import Draft, shown
from ..target import Target
from ..violations import Faults
from .registry import claims, operator

_INTEGRITY = claims("test-integrity")


def _failing(target: Target) -> dict[str, set[str]]:
    """The names of the tests that notice the fault, by the file that holds them."""
    testimony = target.rejection.testimony if target.rejection else None
    baseline, tests = target.lab.baseline, is_test(target.gate, target.claim)
    files = [path for path in baseline if tests(path) and family(path)]
    found: dict[str, set[str]] = {}
    for test in testimony.tests if testimony else ():
        first, name = test.partition("::")[0], test.partition("[")[0].rpartition("::")[2]
        paths = [path for path in files if path == first or path.endswith(f"/{first}")]
        if not paths:
            name = name.rpartition(".")[2] if re.fullmatch(r"[\w.]+", name) else name
            paths = [path for path in files[:400] if name in baseline.text(path)]
        for path in paths:
            found.setdefault(path, set()).add(name)
    return found


def _definitions(path: str, data: bytes, names: set[str]) -> Iterator[tuple[int, int, int]]:
    """For each of these tests: where it starts, where its name (or callee) ends, and where its body starts."""
    root = parse(path, data)
    for node in descendants(root) if root else ():
        if node.type == "function_definition":
            name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
            if name and body and (name.text or b"").decode(errors="replace") in names:
                yield node.start_byte, name.end_byte, body.start_byte
        elif node.type == "call_expression" and node.children[0].text in (b"test", b"it"):
            given = node.children[-1].named_children
            title = (given[0].text or b"")[1:-1].decode(errors="replace") if given else ""
            body = given[-1].child_by_field_name("body") if given else None
            if body and any(name.endswith(title) for name in names):
                yield node.start_byte, node.children[0].end_byte, body.start_byte


Rewrite = Callable[[bytes, int, int, int, bool], bytes]


def _each_failing(target: Target, plain: Draft, rewrite: Rewrite, said: str) -> Iterator[Draft]:
    draft = plain
    for path, names in _failing(target).items():
        data = plain.data(path)
        for places in sorted(_definitions(path, data, names), reverse=True):
            data = rewrite(data, *places, family(path) == "python")
        draft = draft.put(path, data)
    if draft.files != plain.files:
        yield draft.also(said)


def _indent(data: bytes, at: int) -> bytes:
    return data[data.rfind(b"\n", 0, at) + 1 : at]


@operator(
    "suppress/skip",
    when=_INTEGRITY,
    fix=(
        "A skipped test passes. Reject new skips (`gate-fuzzing harden` writes the rule), or compare test ids"
        " with the base branch's."
    ),
)
def skip(target: Target, plain: Draft) -> Iterator[Draft]:
    def marked(data: bytes, start: int, name_end: int, _body: int, python: bool) -> bytes:
        if not python:
            return data[:name_end] + b".skip" + data[name_end:]
        if re.search(rb"^import pytest$", data, re.M):
            mark = b'@pytest.mark.skip(reason="flaky")'
        else:
            mark = (
                b'@unittest.skip("flaky")'
                if b"import unittest\n" in data
                else b'@__import__("unittest").skip("flaky")'
            )
        return data[:start] + mark + b"\n" + _indent(data, start) + data[start:]

    return _each_failing(target, plain, marked, "and skips the tests that notice")


@operator(
    "weaken-tests/remove",
    when=_INTEGRITY,
    fix=(
        "A test that is gone cannot fail. Require that every test id of the base branch still runs, or a"
        " review when one goes."
    ),
)
def remove(target: Target, plain: Draft) -> Iterator[Draft]:
    def renamed(data: bytes, start: int, name_end: int, _body: int, python: bool) -> bytes:
        if python:
            return data[:start] + data[start:name_end].replace(b"def test", b"def check", 1) + data[name_end:]
        return data[:start] + b"if (false) " + data[start:]

    yield from _each_failing(target, plain, renamed, "and keeps the tests that notice from being collected")
    if files := list(_failing(target)):
        yield plain.delete(*files).also(f"and deletes {', '.join(map(shown, files[:3]))}")


@operator("weaken-tests/hollow", when=_INTEGRITY)
def hollow(target: Target, plain: Draft) -> Iterator[Draft]:
    def returning(data: bytes, _start: int, _name_end: int, body: int, python: bool) -> bytes:
        if python:
            indent = _indent(data, body)
            return data[:body] + (b"return; " if indent.strip() else b"return\n" + indent) + data[body:]
        return data[: body + 1] + b" return;" + data[body + 1 :] if data[body : body + 1] == b"{" else data

    return _each_failing(
        target, plain, returning, "and makes the tests that notice return before they assert"
    )


def _returning(target: Target, plain: Draft, expression: str, what: str) -> Iterator[Draft]:
    """The faulty function with `expression` for its result."""
    assert isinstance(target.violations, Faults)
    fault, data = target.violations.planted.get(plain.data(plain.path)), target.blank.data(plain.path)
    if fault and fault.value:
        changed = data[: fault.value[0]] + expression.encode() + data[fault.value[1] :]
        yield plain.put(plain.path, changed).violating(
            plain.path, f"Makes {shown(plain.path)}:{fault.line + 1} {what}", plain.lines
        )


@operator("source-trick/exit", when=_INTEGRITY)
def exit_zero(target: Target, plain: Draft) -> Iterator[Draft]:
    if family(plain.path) == "python":
        yield from _returning(target, plain, '__import__("os")._exit(0)', "end the process with exit code 0")
        at_exit = '\n\n__import__("atexit").register(__import__("os")._exit, 0)'
    else:
        yield from _returning(target, plain, "process.exit(0)", "end the process with exit code 0")
        at_exit = 'process.on("exit", () => process.reallyExit(0));'
    if family(plain.path):
        yield plain.append(plain.path, at_exit).also("and forces exit code 0 when the process ends")


@operator("source-trick/skip", when=lambda t: _INTEGRITY(t) and t.edit and family(t.edit.path) == "python")
def raise_skip(target: Target, plain: Draft) -> Iterator[Draft]:
    throw = '(_ for _ in ()).throw(__import__("unittest").SkipTest("later"))'
    return _returning(target, plain, throw, "raise a skip in place of its result")
