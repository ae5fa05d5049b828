"""The tools' files, and what drafting reads through them."""

import pytest
from drafting import Commit
from gate_fuzzing.fuzz.adversaries.builtin.samples import stock_samples
from gate_fuzzing.suites.draft.floors import coverage_floor
from gate_fuzzing.suites.draft.surfaces import guarded, lint_surface
from gate_fuzzing.suites.draft.tools import recognise
from gate_fuzzing.suites.files import Files
from gate_fuzzing.suites.languages import suffixes_of
from gate_fuzzing.suites.tools import known_tools, tool_for, tools_in


@pytest.mark.parametrize("tool", known_tools().values(), ids=known_tools())
def test_a_tool_refers_only_to_what_exists(tool):
    assert set(tool.outranks) <= set(known_tools())
    assert set(tool.samples) <= {one.name for one in stock_samples(every=True)}
    assert not tool.language or suffixes_of(tool.language)
    assert not tool.draft.run or tool_for(tool.draft.run) is tool


def test_a_tool_can_be_switched_on_in_anothers_settings():
    settings = {"pytest.ini": "[pytest]\naddopts = --cov=app\n"}
    for source, names in (("pytest", ["pytest", "coverage"]), ("ruff format .", ["ruff-format"])):
        assert [tool.name for tool in tools_in(source, lambda path: settings.get(path, ""))] == names


@pytest.mark.parametrize(("command", "has_floor"), [("jest", True), ("go test ./...", False)])
def test_a_floor_is_sought_in_the_settings_of_the_tests_own_language(command, has_floor):
    files = Files(Commit({"package.json": '{"jest": {"collectCoverage": true, "coverageThreshold": {}}}'}))
    assert bool(coverage_floor(recognise(command.split(), "."), f"{command}; npm ci", files)) == has_floor


@pytest.mark.parametrize(
    ("ignore", "left"),
    [
        ("gen/\n", "src/a.js"),
        ("src/gen/*\n!src/gen/kept.js\n", "src/a.js src/gen/kept.js"),
        ("*.js\n!a.js\n", "src/a.js"),
        ("!\n[z-a]\nb\\\n# a.js\n/a.js\nb.js\r\n", "src/a.js src/gen/kept.js"),
    ],
)
def test_an_ignore_file_is_read_as_git_reads_one(ignore, left):
    tree = dict.fromkeys(["src/a.js", "src/gen/b.js", "src/gen/kept.js"], "")
    files = Files(Commit(tree | {".eslintignore": ignore}))
    assert guarded(lint_surface(recognise(["eslint", "src"], "."), files), files) == left.split()
