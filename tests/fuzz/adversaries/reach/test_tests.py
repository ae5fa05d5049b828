"""`test-reach`, through real runners."""

import pytest
from labs import project
from reaching import gaps, marked, reach_gate, reached
from support import need_tool

pytestmark = pytest.mark.slow

UNITTEST = """\
import unittest


class Cart(unittest.TestCase):
    def test_fine(self):
        self.assertEqual(1, 1)

    def test_twice(self):
        self.assertEqual(1, 1)

    def test_twice(self):
        self.assertEqual(2, 2)

    async def test_waits(self):
        self.assertEqual(1, 1)

    def test_caught(self):
        try:
            self.assertEqual(1, 1)
        except Exception as error:
            print(error)

    def test_empty_loop(self):
        for item in []:
            self.assertTrue(item)

    @unittest.skip("later")
    def test_skipped(self):
        self.assertEqual(1, 2)


class Elsewhere(unittest.TestCase):
    def setUp(self):
        self.skipTest("no database")

    def test_in_set_up(self):
        self.assertEqual(1, 2)
"""
ONE = "import unittest\n\n\nclass One(unittest.TestCase):\n    def test_{}(self):\n        assert True\n"
NODE = 'const { test } = require("node:test");\nconst assert = require("node:assert");\n\n'


def names(result):
    return {cause: [test.rpartition("::")[2] for test in tests] for cause, tests in gaps(result).items()}


async def test_each_way_in_which_a_python_test_cannot_fail(tmp_path):
    files = {"tests/test_cart.py": UNITTEST, "tests/refund_tests.py": ONE.format("misnamed_file")}
    gate = reach_gate("python3 -m unittest discover tests", "test-reach")
    result = await reached(project(tmp_path, gate, files=files))
    assert names(result) == {
        "duplicate": ["test_twice (line 8)"],
        "coroutine": ["test_waits"],
        "swallowed": ["test_caught"],
        "no-assertion-runs": ["test_empty_loop"],
        "name/*_tests.py": ["test_misnamed_file"],
    }
    assert set(marked(result, "excused")) == {"Cart::test_skipped", "Elsewhere::test_in_set_up"}
    assert result.reasons == []


async def test_another_gate_counts_only_if_it_goes_red(tmp_path):
    files = {f"tests/{name}/test_it.py": ONE.format(name) for name in ("unit", "system", "flaky")}
    run = "python3 -m unittest discover tests/"
    gates = [
        reach_gate(f"{run}unit", "test-reach"),
        reach_gate(f"{run}flaky || true\n{run}system", None, "more"),
    ]
    result = await reached(project(tmp_path, *gates, files=files))
    assert names(result) == {"ignored/more": ["test_flaky"]}
    assert marked(result, "covered") == {"One::test_system": "by gate more"}


async def test_a_shell_glob_misses_subfolders(tmp_path):
    need_tool("node")
    body = NODE + 'test("%s", () => assert.ok(1));\n'
    files = {"test/a.test.js": body % "top", "test/deep/b.test.js": body % "deep"}
    result = await reached(project(tmp_path, reach_gate("node --test test/*.js", "test-reach"), files=files))
    assert (names(result), result.reasons) == ({"subfolders/test": ["deep"]}, [])
