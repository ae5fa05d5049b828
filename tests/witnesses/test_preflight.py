"""What a run says of a gate that fails on the baseline, or that passes only because its tool is missing."""

import pytest
from labs import gate, lab_of, project

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("script", ['test -z "$(no-such-tool -l .)"', "sh -c '! no-such-tool TODO db'"])
def test_a_run_stops_and_names_the_program(tmp_path, script):
    done = project(tmp_path / "repo", gate(script)).cli()
    assert done.returncode == 1
    assert "passes without a program that it calls (no-such-tool is not installed)" in done.stderr


@pytest.mark.parametrize(
    "script",
    ["if command -v no-such-tool; then no-such-tool; fi", "printf 'sh: 1: %s-tool: not found' quoted"],
)
async def test_a_program_that_the_gate_does_not_call_may_be_missing(tmp_path, script):
    async with lab_of(project(tmp_path / "repo", gate(script))) as lab:
        assert "guard" in lab.seconds


def test_a_formatter_that_objects_to_the_suite_is_quoted_without_colours_and_gets_its_cure(tmp_path):
    done = project(tmp_path / "repo", gate(r"printf '\033[90m.adlc/gate-suite.json\033[39m'; exit 1")).cli()
    assert "  | .adlc/gate-suite.json\n" in done.stderr
    assert "format it or let the gate skip it" in done.stderr
