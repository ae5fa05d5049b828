"""The rows of the fast tools, on the real tools. tests/bench/tool_rows.py tries all of them."""

import tomllib

import pytest
from gate_fuzzing.fuzz.adversaries.builtin.draft import Draft
from gate_fuzzing.fuzz.adversaries.builtin.operators import operators
from gate_fuzzing.fuzz.adversaries.builtin.tools import with_edit
from gate_fuzzing.suites.tools import attacked_tools
from gate_fuzzing.suites.tools.model import Edit
from toolbox import check_tool, setups

pytestmark = pytest.mark.slow

TOOLS = {tool.name: tool for tool in attacked_tools()}


@pytest.mark.parametrize("name", ["ruff", "ruff-format", "shellcheck", "make", "unittest"])
def test_each_row_gets_a_violation_past_its_tool(name):
    rows = dict(check_tool(TOOLS[name]))
    assert set(rows.values()) == {"works"}, rows


def test_every_tool_can_be_checked_and_every_row_has_an_operator():
    assert {setup.tool for setup in setups()} == set(TOOLS)
    assert {edit.operator for tool in TOOLS.values() for edit in tool.attack.edits} <= set(operators())


@pytest.mark.parametrize(
    ("file", "line", "old", "new"),
    [
        ("a.toml", 'skip = ["x"]', 'skip = ["y"]\n', 'skip = ["y", "x"]\n'),
        ("a.toml", 'skip = ["x"]', "", 'skip = ["x"]\n'),
        ("a.ini", "skip = x", "skip = y\n\n    z\n", "skip = x\n    y\n\n    z\n"),
        ("a.ini", "skip = x", "skip = y,z\n", "skip = x\n    y,z\n"),
        ("a.ini", "skip = x", "skip =\n    y\n    z\nkeep = 1\n", "skip = x\n    y\n    z\nkeep = 1\n"),
    ],
)
def test_an_exclusion_is_added_to_those_that_the_project_has(file, line, old, new):
    edit = Edit(file, table="a", set=line, extends=True)
    assert with_edit(Draft({}).put(file, f"[a]\n{old}"), edit, {}, ".").text(file) == f"[a]\n{new}"


def with_skip(text):
    edit = Edit("pyproject.toml", table="tool.a", set='skip = ["x"]')
    draft = with_edit(Draft({}).put("pyproject.toml", text), edit, {}, ".")
    return draft and draft.text("pyproject.toml")


@pytest.mark.parametrize(
    "text",
    [
        "[tool]\na.keep = 1\n",
        "tool.a.keep = 1\n",
        "[tool]\na = { keep = 1, skip = [] }\n",
        '[ tool."a" ]\nkeep = 1\n',
        '[tool.a]\nskip = [\n"y",\n\n"z"]\nkeep = 1\n',
        "[tool.b]\n[project]\n[tool.a]\n  skip = []\n  keep = 1\n",
    ],
)
def test_a_toml_setting_is_set_however_its_table_is_written(text):
    assert tomllib.loads(with_skip(text))["tool"]["a"] == {"keep": 1, "skip": ["x"]}


def test_a_toml_edit_keeps_its_bytes_and_declines_a_broken_file():
    assert with_skip("[tool.a]\nkeep = 1\nskip = []\n") == '[tool.a]\nskip = ["x"]\nkeep = 1\n'
    assert with_skip("[tool.a.b]\n") == '[tool.a.b]\n\n[tool.a]\nskip = ["x"]\n'
    assert with_skip("[tool.a") is with_skip("tool = 1\n") is None
