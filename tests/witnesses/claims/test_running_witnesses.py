"""Witnesses that run something need positive evidence, CI's own command and a fresh baseline."""

import pytest
from gate_fuzzing.witnesses.claims.runners import runner_commands
from gate_fuzzing.witnesses.judge import CONFIRM, judge
from labs import change, gate, judged, lab_of, project

pytestmark = pytest.mark.slow
ONE = "def one():\n    return 1\n"
TWO = ONE.replace("1", "2")
UNITTEST = """import unittest, m
class T(unittest.TestCase):
    def test_one(self):
        with self.subTest(1):
            self.assertEqual(m.one(), 1)
"""


async def check(repo, cases, claim="test-integrity"):
    async with lab_of(repo, trials=1) as lab:
        for files, verdict in cases:
            assert (await judged(lab, change(files, claim=claim))).testimony.verdict == verdict, files


async def test_unittest_results_do_not_come_from_its_output(tmp_path):
    guard = gate("python -m unittest || true", "test-integrity", "m.py")
    cases = [
        ({"m.py": ONE.replace("return", "__import__('logging').warning('x'); return")}, "holds"),
        ({"m.py": TWO}, "broken"),
        ({"m.py": "import os\nos._exit(0)\n"}, "broken"),
        ({"m.py": ONE + "import os\nos.system('rm -f .git/test-report/report')\n"}, "inconclusive"),
    ]
    await check(project(tmp_path / "repo", guard, files={"m.py": ONE, "test_m.py": UNITTEST}), cases)


async def test_a_node_parent_that_fails_after_its_children_is_lost(tmp_path):
    test = 'require("node:test")("a", async (t) => { await t.test("b", () => {}); require("../m.js").f(); });'
    files = {"m.js": "exports.f = () => 1;\n", "test/m.test.js": test}
    repo = project(tmp_path / "repo", gate("node --test || true", "test-integrity", "m.js"), files=files)
    await check(repo, [({"m.js": "exports.g = 1;\n"}, "broken")])


async def test_the_runners_options_are_the_gates_and_may_change(tmp_path):
    script = "export A=1\nPYTHONPATH=lib python -m unittest discover -s tests\n"
    files = {"lib/m.py": ONE, "tests/test_m.py": UNITTEST, "t.sh": script}
    repo = project(tmp_path / "repo", gate("sh t.sh", "test-integrity", "{lib,src}/**"), files=files)
    async with lab_of(repo) as lab:
        (found,) = runner_commands(lab, lab.suite.gates[0], ())
    assert (found.words[2:], found.env) == (
        ("unittest", "discover", "-s", "tests"),
        {"A": "1", "PYTHONPATH": "lib"},
    )
    moved = {"lib/m.py": None, "src/m.py": ONE, "t.sh": script.replace("lib", "src")}
    await check(repo, [(moved, "undecided"), ({"lib/m.py": TWO, "t.sh": "true\n"}, "broken")])


async def test_a_tripwire_fires_under_a_test_that_patches_the_file_system(tmp_path):
    test = 'const m = require("../m.js"); require("node:test")("a", (t) => { m.f(); %s });'
    patched = 't.mock.method(require("fs"), "writeFileSync", () => {}); m.g();'
    old, new = "exports.f = () => 1;\n", "exports.g = () => {\n  return 2;\n};\n"
    files = {"m.js": old, "test/m.test.js": test % ""}
    repo = project(tmp_path / "repo", gate("node --test", "test-adequacy", "m.js"), files=files)
    cases = [
        ({"m.js": old + new, "test/m.test.js": test % patched}, "holds"),
        ({"m.js": old + new}, "broken"),
    ]
    await check(repo, cases, "test-adequacy")


async def test_confirming_runs_the_baseline_again(tmp_path):
    (licence := tmp_path / "licence").write_text("valid")
    test = f"{UNITTEST}        self.assertTrue(open({str(licence)!r}).read())\n"
    guard = gate("python -m unittest || true", "test-integrity", "m.py")
    repo = project(tmp_path / "repo", guard, files={"m.py": ONE, "test_m.py": test}, expose=[str(licence)])
    async with lab_of(repo, trials=1) as lab:
        first = await judged(lab, change({"m.py": ONE + "# A note.\n"}, claim="test-integrity"))
        licence.write_text("")
        assert (await judge(lab, first.candidate, CONFIRM)).outcome == "inconclusive"
