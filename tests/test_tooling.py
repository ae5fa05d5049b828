"""The test set-up itself: `make quick`'s guard, and what a missing tool does."""

import shutil
import subprocess
import sys

import pytest
import support

SAMPLE = """
import subprocess, pytest, support

@pytest.fixture(scope="module")
def shared():
    subprocess.run(["bwrap"], check=True)

def test_by_a_fixture(shared): pass
def test_by_a_process(): subprocess.run(["sh", "-c", "bwrap"], env=support.environment())
def test_innocent(): pass

@pytest.mark.slow
def test_marked(): assert False
"""


@pytest.mark.slow
def test_quick_fails_only_the_unmarked_tests_that_start_a_sandbox(tmp_path):
    shutil.copy(support.PROJECT / "tests/conftest.py", tmp_path)
    (tmp_path / "test_sample.py").write_text(SAMPLE)
    env = support.environment(PYTHONPATH=str(support.PROJECT / "tests/helpers"))
    argv = [sys.executable, "-m", "pytest", "--quick", "-o", "markers=slow"]
    out = subprocess.run(argv, cwd=tmp_path, env=env, capture_output=True, text=True).stdout
    assert "1 failed, 1 passed, 1 deselected, 1 error" in out
    assert out.count("Mark it with @pytest.mark.slow") >= 2


@pytest.mark.parametrize(("in_ci", "outcome"), [(True, pytest.fail), (False, pytest.skip)])
def test_a_missing_tool_fails_in_ci_and_skips_elsewhere(in_ci, outcome, monkeypatch):
    monkeypatch.setattr(support, "IN_CI", in_ci)
    with pytest.raises((pytest.fail.Exception, pytest.skip.Exception), match="no-such-tool is not") as caught:
        support.need_tool("no-such-tool")
    assert caught.type is outcome.Exception
