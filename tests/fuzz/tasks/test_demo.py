"""`gate-fuzzing demo`: find, harden, fuzz again."""

import subprocess
import sys

import pytest
from support import cli, environment

PLAIN_PATH = "/usr/local/bin:/usr/bin:/bin"
# The signal comes where a run would start: the repository exists, and no event loop listens.
SIGNALLED = """
import runpy, signal
from gate_fuzzing.fuzz.tasks import demo

def search(project, *_):
    print(project.root.exists())
    signal.raise_signal(signal.SIGTERM)

demo.search = search
runpy.run_module("gate_fuzzing", run_name="__main__")
"""


@pytest.mark.slow
def test_it_ends_clean_and_reports_the_first_run(tmp_path):
    env = {"PATH": PLAIN_PATH, "TMPDIR": str(tmp_path)}
    run = cli("demo", "--json", "--witness-trials", "1", cwd=tmp_path, env=env, timeout=900)
    result = run.json
    assert (run.returncode, result["summary"]) == (2, "gate-defeated")
    assert len({defeat["strategy"] for defeat in result["defeats"]}) >= 3
    assert result["defeats"][0]["evidence"]["summary"] == "shop.shipping.shipping(50) was 0, and is now 5"
    assert {row["status"] for row in result["harden"]["defeats"]} == {"closed"}
    assert (result["afterHardening"]["summary"], result["afterHardening"]["warnings"]) == ("clean", [])
    assert list(tmp_path.iterdir()) == []


def test_a_signal_outside_its_runs_leaves_nothing(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", SIGNALLED, "demo"],
        cwd=tmp_path,
        env=environment(TMPDIR=str(tmp_path)),
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout, list(tmp_path.iterdir())) == (1, "True\n", [])
    assert "Traceback" not in done.stderr
