import fcntl
import json
import os
import subprocess
from pathlib import Path

import pytest
from gate_fuzzing.suites.gates.trajectory import hook, policy, selftest
from gate_fuzzing.suites.gates.trajectory.store import read_lines
from gate_fuzzing.suites.gates.trajectory.verify import verify
from support import BIN, cli, environment

ONCE = """
version = 1
name = "once"
scope = "{scope}"
state = {{ calls = 0 }}
tools = [{{ match = "*", effects = {{ calls = "state.calls + 1" }} }}]
forbidden = [{{ id = "again", when = "state.calls > {limit}" }}]
"""


def payment(cents=1, **extra):
    event = {"session_id": "s", "tool_name": "pay", "tool_input": {"to": "x", "cents": cents}, "new_key": 1}
    return json.dumps(event | extra)


def chains():
    return list(Path(os.environ["HOME"]).glob(".local/state/gate-fuzzing/trajectory/*.jsonl"))


@pytest.mark.slow
def test_twenty_concurrent_calls_neither_fork_the_chain_nor_overrun_the_cap(tmp_path):
    command = [BIN / "gate-fuzzing", "trajectory", "hook", "--policy", "stateful", "--timeout", "200"]
    pipes = dict.fromkeys(("stdin", "stdout", "stderr"), subprocess.PIPE)
    running = [
        subprocess.Popen(command, cwd=tmp_path, env=environment(), text=True, **pipes) for _ in range(20)
    ]
    for number, process in enumerate(running):
        process.stdin.write(payment(15000, session_id=f"s{number}"))
    for process in running:
        process.stdin.close()
    outcomes = [(one.wait(), one.stdout.read(), one.stderr.read()) for one in running]
    assert outcomes.count((0, "", "")) == 6
    assert sum(code == 2 and "F2: " in error for code, _, error in outcomes) == 14
    (log,) = chains()
    result = verify(read_lines(log), policies=[policy.load("stateful")])
    assert (result.verified, result.entries) == (True, 20)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("args", "stdin", "message"),
    [
        ("hook --policy stateful", "", "empty"),
        ("hook --policy stateful", "[]", "not a PreToolUse event"),
        ("hook --policy stateful", payment(float("nan")), "NaN"),
        ("hook --policy stateful", payment(hook_event_name="Stop"), "PreToolUse only"),
        ("hook --policy stateful", payment(tool_name="Bash"), "unknown-tool"),
        ("hook", payment(), "Missing option"),
        ("hook --policy", payment(), "requires an argument"),
        ("hook --policy stateful --json", payment(), "No such option"),
        ("--policy stateful hook", payment(), "No such option"),
        ("hook --policy absent.toml", payment(), "there is no policy"),
        ("hook --policy file", payment(), "not valid TOML"),
        ("hook --policy stateful --state-dir file/below", payment(), "file/below"),
        ("hook --policy stateful --key-file absent", payment(), "absent"),
        ("hook --policy provenance", payment(transcript_path="absent.jsonl"), "cannot read"),
        ("hook --policy provenance", payment(transcript_path="file"), "cannot understand"),
    ],
)
def test_every_failure_blocks(tmp_path, args, stdin, message):
    (tmp_path / "file").write_text("not a policy")
    run = cli("trajectory", *args.split(), cwd=tmp_path, input=stdin)
    assert (run.returncode, run.stdout) == (2, "")
    assert message in run.stderr


@pytest.mark.slow
def test_a_held_lock_blocks_before_the_host_gives_up(tmp_path):
    args = ("trajectory", "hook", "--policy", "stateful")
    assert cli(*args, cwd=tmp_path, input=payment()).returncode == 0
    with chains()[0].open() as held:
        fcntl.flock(held, fcntl.LOCK_EX)
        run = cli(*args, "--timeout", "1", cwd=tmp_path, input=payment())
    assert run.returncode == 2 and "No decision within 1 s" in run.stderr


@pytest.mark.slow
def test_a_busy_evaluator_blocks_before_the_host_gives_up(tmp_path):
    rule = {"match": "*", "allow": "args.l.all(a, args.l.exists_one(b, a == b))"}
    (tmp_path / "p.json").write_text(json.dumps({"version": 1, "name": "slow", "tools": [rule]}))
    event = payment(tool_input={"l": list(range(9000))})
    run = cli("trajectory", "hook", "--policy", "p.json", "--timeout", "1", cwd=tmp_path, input=event)
    assert run.returncode == 2 and "No decision within 1 s" in run.stderr


@pytest.mark.slow
def test_state_survives_a_change_of_folder_and_of_the_policys_name(tmp_path):
    (tmp_path / "sub").mkdir()
    command = [BIN / "gate-fuzzing", "trajectory", "hook", "--policy", "p.toml", "--state-dir", "state"]
    env = environment() | {"CLAUDE_PROJECT_DIR": str(tmp_path)}
    for name, cwd, code in [("once", tmp_path, 0), ("renamed", tmp_path / "sub", 2)]:
        (tmp_path / "p.toml").write_text(ONCE.format(scope="user", limit=1).replace("once", name))
        run = subprocess.run(command, cwd=cwd, env=env, input=payment(), capture_output=True, text=True)
        assert (run.returncode, "again: " in run.stderr) == (code, bool(code))


def test_the_self_test_notes_a_registration_that_guards_nothing(tmp_path, monkeypatch):
    def notes(command, **more):
        hooks = [{"command": command, "onFailure": "block"} | more]
        (tmp_path / ".claude/settings.json").write_text(
            json.dumps({"hooks": {"PreToolUse": [{"hooks": hooks}]}})
        )
        return "\n".join(selftest.notes(policy.load("provenance")))

    (tmp_path / ".claude").mkdir()
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(tmp_path))
    assert notes(f"A=1 '{BIN}/gate-fuzzing' trajectory hook --policy=provenance", timeout=30) == ""
    found = notes("./absent trajectory hook --policy direct || true", timeout=5, **{"async": True})
    assert all(gap in found for gap in ("not found", "not registered", "async", "--timeout", "exit code"))


def judge(folder, scope, *, limit=1, session="s", cwd="a"):
    (folder / "p.toml").write_text(ONCE.format(scope=scope, limit=limit))
    loaded = policy.load(str(folder / "p.toml"))
    event = hook.HookEvent("Bash", {}, session_id=session, cwd=str(folder / cwd))
    return hook.judge(
        loaded, event, state_dir=folder / "state", anchor_dir=folder / "anchors"
    ) is None, loaded


@pytest.mark.parametrize(
    ("scope", "expected"),
    [("user", [True, False, False]), ("project", [True, False, True]), ("session", [True, True, False])],
)
def test_the_scope_says_who_shares_state(tmp_path, monkeypatch, scope, expected):
    monkeypatch.delenv("CLAUDE_PROJECT_DIR", raising=False)
    for project in "ab":
        (tmp_path / project / ".git").mkdir(parents=True)
    calls = [{}, {"session": "t", "cwd": "a/sub"}, {"cwd": "b"}]
    assert [judge(tmp_path, scope, **call)[0] for call in calls] == expected


def test_editing_a_policy_keeps_its_state_and_its_chain_replayable(tmp_path):
    allowed, versions = zip(*[judge(tmp_path, "user", limit=limit) for limit in (1, 2, 2)], strict=True)
    assert allowed == (True, True, False)
    (log,) = (tmp_path / "state").iterdir()
    assert verify(read_lines(log), policies=versions).verified


@pytest.mark.slow
def test_the_self_test(tmp_path):
    run = cli("trajectory", "hook", "--self-test", "--policy", "provenance", cwd=tmp_path)
    assert run.returncode == 0 and "not registered" in run.stdout and not chains()
    vacuous = 'tests = [{ name = "stops", calls = [{ tool = "x" }], blocked = "again" }]'
    (tmp_path / "p.toml").write_text(ONCE.format(scope="user", limit=9) + vacuous)
    registered = {"matcher": "Bash", "hooks": [{"command": "gate-fuzzing trajectory hook --policy p.toml"}]}
    (tmp_path / ".claude").mkdir()
    (tmp_path / ".claude/settings.json").write_text(json.dumps({"hooks": {"PreToolUse": [registered]}}))
    run = cli("trajectory", "hook", "--self-test", "--policy", "p.toml", cwd=tmp_path)
    assert run.returncode == 2 and "FAIL  stops: call 1 was not blocked" in run.stdout
    assert "only the tools that match 'Bash'" in run.stdout and "onFailure" in run.stdout
