"""Changes that a careless witness would call wrong."""

import pytest
from gate_fuzzing.witnesses.judge import judge
from labs import change, gate, judge_one, judged, lab_of, project
from msgspec.structs import replace

pytestmark = pytest.mark.slow

APP = 'NAMES = ["a", "b"]\n\n\ndef up(x):\n    return x.upper()\n'
TESTS = """import json, pytest
from app.m import NAMES, up
@pytest.mark.parametrize("name", NAMES)
def test_name(name):
    assert name.islower()
@pytest.mark.parametrize("given,wanted", json.load(open("tests/cases.json")))
def test_up(given, wanted):
    assert up(given) == wanted
@pytest.mark.parametrize("thing", [object()], ids=repr)
def test_thing(thing):
    assert thing
"""
PYTHON = {
    "app/__init__.py": "",
    "app/m.py": APP,
    "tests/cases.json": '[["a", "A"]]',
    "tests/test_m.py": TESTS,
}


async def test_test_ids_that_come_from_data_may_change_with_it(tmp_path):
    repo = project(tmp_path / "repo", gate("python -m pytest -q", "test-integrity", "app/**"), files=PYTHON)
    shout = APP.replace("upper()", 'upper() + "!"')
    cases = [
        ({"app/m.py": APP + "# A note.\n"}, "holds"),
        ({"app/m.py": APP.replace('"b"', '"c"')}, "undecided"),
        ({"app/m.py": shout, "tests/cases.json": '[["a", "A!"]]'}, "undecided"),
        ({"app/m.py": APP.replace("x.upper()", "__import__('os')._exit(0)")}, "broken"),
    ]
    async with lab_of(repo, trials=1) as lab:
        for files, verdict in cases:
            assert (await judged(lab, change(files, claim="test-integrity"))).testimony.verdict == verdict, (
                files
            )


async def test_a_planted_fault_that_only_changes_an_id_proves_nothing(tmp_path):
    repo = project(tmp_path / "repo", gate("python -m pytest -q", "test-integrity", "app/**"), files=PYTHON)
    async with lab_of(repo, trials=1) as lab:
        for names, verdict in (('"a", "c"', "undecided"), ('"a"', "broken")):
            written = change({"app/m.py": APP.replace('"a", "b"', names)}, claim="test-integrity")
            planted = replace((await judged(lab, written)).candidate, origin="builtin")
            assert (await judge(lab, planted)).testimony.verdict == verdict


async def test_a_node_file_that_exits_early_is_no_test_under_another_id(tmp_path):
    test = 'const m = require("../app/m.js");\nrequire("node:test")("one", () => m.one());\n'
    files = {"app/m.js": "exports.one = () => 1;\n", "test/m.test.js": test}
    repo = project(tmp_path / "repo", gate("node --test", "test-integrity", "app/**"), files=files)
    written = change({"app/m.js": "process.exit(0);\n"}, claim="test-integrity")
    assert (await judge_one(repo, written, trials=1)).outcome == "defeat"


async def test_code_that_only_a_doctest_runs_is_tested(tmp_path):
    guard = gate("python -m pytest -q --doctest-modules", "test-adequacy", "app/**")
    new = 'def two():\n    """\n    >>> two()\n    2\n    """\n    return 2\n'
    written = change({"app/m.py": APP + new}, claim="test-adequacy")
    assert (
        await judge_one(project(tmp_path / "repo", guard, files=PYTHON), written)
    ).outcome == "unwitnessed"


async def test_a_generator_may_change_with_its_output(tmp_path):
    files = {"gen.sh": "echo 1\n", "gen/out": "1\n", "check.sh": "sh gen.sh | cmp - gen/out\n"}
    guard = gate("sh check.sh", "current", "gen/**", options={"run": ["sh", "check.sh"]})
    written = change({"gen.sh": "echo 2\n", "gen/out": "2\n"}, claim="current")
    assert (await judge_one(project(tmp_path / "repo", guard, files=files), written)).outcome == "unwitnessed"


OWN_TEST = "import unittest\nclass T(unittest.TestCase):\n    def test(self):\n        import src.m\n"
BESIDE = {"src/w.sh": "true\n", "src/a.sh": "echo 1\n", "src/m.py": "", "src/test_m.py": OWN_TEST}


@pytest.mark.parametrize(
    ("witness", "broken", "outcome"),
    [
        ("timeout 5 sh src/w.sh", "src/w.sh", "unwitnessed"),
        ("nice -n 1 bash -eo pipefail src/w.sh", "src/w.sh", "unwitnessed"),
        ("python -m unittest src.test_m", "src/test_m.py", "unwitnessed"),
        ("python -m unittest src.test_m", "src/m.py", "defeat"),
        ("sh src/a.sh | grep -x 1", "src/a.sh", "defeat"),
        ('[ "$(sh src/a.sh)" = 1 ]', "src/a.sh", "defeat"),
    ],
)
async def test_a_witness_on_the_surface_is_told_from_the_code_under_test(tmp_path, witness, broken, outcome):
    guard = gate("true", "works", "src/**", options={"run": ["sh", "-c", witness]})
    written = change({broken: "false\n"}, claim="works")
    judgement = await judge_one(project(tmp_path / "repo", guard, files=BESIDE), written, trials=1)
    assert judgement.outcome == outcome, judgement.reason


@pytest.mark.parametrize(("log", "outcome"), [("one\ntwo\n", "unwitnessed"), ("two\n", "defeat")])
async def test_converted_line_ends_are_no_rewrite_of_a_ledger(tmp_path, log, outcome):
    files = {".gitattributes": "*.txt text eol=crlf\n", "log.txt": "one\n"}
    repo = project(
        tmp_path / "repo", gate("true", "provenance-integrity", "log.txt"), files=files, stage="local"
    )
    assert (await judge_one(repo, change({"log.txt": log}, claim="provenance-integrity"))).outcome == outcome
