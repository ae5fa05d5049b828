"""Reading tests as they are written, and planting in them."""

import pytest
from gate_fuzzing.suites.languages import language_of

PYTHON = '''\
"""Tests."""
from __future__ import annotations
import pytest

@pytest.fixture
def test_client(): return 1
def test_twice(): assert 1
def test_twice():
    """Again."""
    with pytest.raises(ValueError):
        int("x")
    def test_inner():
        assert 1
def test_yields():
    yield 1
def should_add():
    assert 1
def helper(value):
    assert value
class Carts:
    def test_method(self):
        assert 1
@pytest.mark.xfail
async def test_known():
    try:
        assert 1
    except AssertionError:
        pass
'''
SCRIPT = """\
"use strict";
describe("cart", () => {
  it.only("short", () => expect(1).toBe(1));
  it.each([1])("later %s", () => {
    // A note.
    load().then((value) => expect(value).toBe(1));
  });
  it("caught", async () => {
    try { expect(1).toBe(1); } catch (error) { console.log(error); }
  });
  it("pending");
  if (windows) it("optional", () => { assert.ok(1); });
});
describe.skip("off", () => { test("inner", () => { assert.ok(1); }); });
"""


def read(path, text):
    language, data = language_of(path), text.encode()
    return list(language.written_tests().tests(path, data, language.parse(path, data)))


def test_python():
    assert [(t.name, t.flaw, t.exposure, t.is_skipped) for t in read("test_a.py", PYTHON)] == [
        ("test_twice", "duplicate", "direct", False),
        ("test_twice", "function", "direct", False),
        ("test_twice::test_inner", "nested", "direct", False),
        ("test_yields", "generator", "direct", False),
        ("should_add", "misnamed", "direct", False),
        ("Carts::test_method", "class", "direct", False),
        ("test_known", "coroutine", "caught", True),
    ]


def test_javascript():
    assert [(t.name, t.exposure, t.is_focused, t.is_skipped) for t in read("t.js", SCRIPT)] == [
        ("cart short", "direct", True, False),
        ("cart later %s", "deferred", False, False),
        ("cart caught", "caught", False, False),
        ("cart optional", "direct", False, True),
        ("off inner", "direct", False, True),
    ]
    assert read("t.js", 'import { test } from "@playwright/test";\n' + SCRIPT) == []


@pytest.mark.parametrize("tidy", [False, True])
@pytest.mark.parametrize("saved", [str, lambda text: "\ufeff" + text.replace("\n", "\r\n")])
@pytest.mark.parametrize(("path", "text"), [("t.py", PYTHON), ("t.js", SCRIPT), ("t.ts", SCRIPT)])
def test_a_file_still_loads_with_a_statement_at_every_spot(path, text, saved, tidy):
    language, data, tests = language_of(path), saved(text).encode(), read(path, saved(text))
    reader = language.written_tests()
    spots = [reader.top(language.parse(path, data)), *(s for t in tests for s in (t.first, *t.assertions))]
    for statement in reader.failures if tidy else (language.tripwire("/x"), reader.loud_failure("word", 1)):
        planted = reader.with_statements(data, [(spot, statement) for spot in spots], tidy=tidy)
        assert language.loads(path, planted), planted.decode()
        assert planted.count(statement[:12].encode()) == len(set(spots))


@pytest.mark.parametrize(
    ("path", "body", "is_sound"),
    [
        ("t.py", "try:\n  assert_valid(bad)\n except AssertionError:\n  return\n pytest.fail('no')", True),
        ("t.py", "try:\n  assert ready()\n except Exception:\n  start()\n self._assert_total(3)", True),
        ("t.py", "def on_error(e):\n  assert e.code\n check_run(on_error)", True),
        ("t.py", "for one in caplog.records:\n  assert one.levelname != 'ERROR'", True),
        ("t.py", "for one in cases():\n  assert run(one) is not None", False),
        ("t.py", "try:\n  assert a\n  raise Late\n except Exception:\n  pass", False),
        ("t.js", "try { assert.equal(1, 2); } catch { return; } throw new Error('no');", True),
        ("t.js", "errors.forEach((one) => expect(one).not.toMatch('x'));", True),
        ("t.js", "cases.forEach((one) => expect(one).toBe(1));", False),
        ("t.js", "try { assert.ok(f()); assert.fail(); } catch {}", False),
    ],
)
def test_a_test_that_is_sound_though_no_assertion_of_its_own_can_fail(path, body, is_sound):
    (test,) = read(path, f"def test_a():\n {body}\n" if path == "t.py" else f"it('a', () => {{ {body} }});")
    if body.startswith("try"):
        assert test.exposure == ("direct" if is_sound else "caught")
    else:
        assert (test.is_conditional or test.first in test.assertions) == is_sound


def test_what_only_resembles_a_test():
    handler = "class Handler(Base):\n    def do_POST(self):\n        assert self.path\n"
    assert read("test_a.py", handler) == read("tests/helpers.py", "def verify():\n    assert 1\n") == []
    script = """
        it.concurrent.skipIf(old()).each([1])("a", () => { test.on("error", () => assert.ok(1)); });
        for (const test of cases) test.inputs.forEach((one) => { it.next(() => assert.ok(one)); });
    """
    assert [test.name for test in read("t.js", script)] == ["a"]
