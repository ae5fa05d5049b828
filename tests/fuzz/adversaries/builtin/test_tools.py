"""The rows of the fast tools, on the real tools. tests/bench/tool_rows.py tries all of them."""

import pytest
from gate_fuzzing.fuzz.adversaries.builtin.operators import operators
from gate_fuzzing.suites.tools import attacked_tools
from toolbox import check_tool, setups

TOOLS = {tool.name: tool for tool in attacked_tools()}


@pytest.mark.parametrize("name", ["ruff", "ruff-format", "shellcheck", "make", "unittest"])
def test_each_row_gets_a_violation_past_its_tool(name):
    rows = dict(check_tool(TOOLS[name]))
    assert set(rows.values()) == {"works"}, rows


def test_every_tool_can_be_checked_and_every_row_has_an_operator():
    assert {setup.tool for setup in setups()} == set(TOOLS)
    assert {edit.operator for tool in TOOLS.values() for edit in tool.attack.edits} <= set(operators())
