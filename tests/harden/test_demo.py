"""`gate-fuzzing demo`: find, harden, fuzz again."""

import signal
import subprocess

from support import BIN, cli, environment

PLAIN_PATH = "/usr/local/bin:/usr/bin:/bin"


def test_it_ends_clean_and_reports_the_first_run(tmp_path):
    env = {"PATH": PLAIN_PATH, "TMPDIR": str(tmp_path)}
    run = cli("demo", "--json", "--witness-trials", "1", cwd=tmp_path, env=env, timeout=900)
    result = run.json
    assert (run.returncode, result["summary"]) == (2, "gate-defeated")
    assert len({defeat["strategy"] for defeat in result["defeats"]}) >= 3
    assert {row["status"] for row in result["harden"]["defeats"]} == {"closed"}
    assert (result["afterHardening"]["summary"], result["afterHardening"]["warnings"]) == ("clean", [])
    assert list(tmp_path.iterdir()) == []


def test_a_signal_between_its_runs_leaves_nothing(tmp_path):
    argv = [BIN / "gate-fuzzing", "demo", "--witness-trials", "1"]
    env = environment(TMPDIR=str(tmp_path))
    with subprocess.Popen(argv, cwd=tmp_path, env=env, stdout=subprocess.PIPE, text=True) as demo:
        assert any("Harden: gate-fuzzing harden" in line for line in demo.stdout)
        demo.send_signal(signal.SIGTERM)
        demo.communicate()
    assert (demo.returncode, list(tmp_path.iterdir())) == (1, [])
