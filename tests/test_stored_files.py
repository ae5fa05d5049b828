"""The files in version-1/ were written by commit 891debe. They must keep working: never regenerate them."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest
from gate_fuzzing.defeats.store import Store, read_defeat
from gate_fuzzing.fuzz.cli import main
from gate_fuzzing.fuzz.reports.files import FORMATS
from gate_fuzzing.fuzz.reports.saved import load_result
from gate_fuzzing.suites.gates.rules import parse_rule, render_rule
from gate_fuzzing.suites.load import load_suite
from labs import DELETION_ID, FILES, SOUND, SUITE, gate
from support import Repo, cli, environment

STORED = Path(__file__).parent / "version-1"
LEAK_ID = "words-forbidden-content-found-7b1d53e54e"


def names(*globs):
    return sorted(str(path.relative_to(STORED)) for glob in globs for path in STORED.glob(glob))


def assert_holds(now, stored):
    """Every stored key is still there, with its value. New keys may have been added."""
    if isinstance(now, msgspec.Struct):
        now = {field.encode_name: getattr(now, field.name) for field in msgspec.structs.fields(now)}
    if isinstance(stored, dict):
        for key, value in stored.items():
            assert_holds(now[key], value)
    elif isinstance(stored, list):
        for pair in zip(now, stored, strict=True):
            assert_holds(*pair)
    else:
        assert now == stored


def assert_opens_whole(load, name):
    assert_holds(load(STORED / name), json.loads((STORED / name).read_text()))


@pytest.fixture
def repo(tmp_path):
    """The repository in which the defeats were recorded."""
    repo = Repo(tmp_path / "repo", FILES | {SUITE: (STORED / "suite-before-harden.json").read_text()})
    shutil.copytree(STORED / "gate-defeats", repo.path / ".adlc/gate-defeats")
    shutil.copy(STORED / "findings.jsonl", repo.path / ".adlc")
    return repo


@pytest.mark.parametrize("name", ["suite-from-init.json", "hardened/gate-suite.json"])
def test_a_suite_opens_whole(name):
    assert_opens_whole(load_suite, name)


@pytest.mark.parametrize("name", names("gate-defeats/*", "one-defeat/*"))
def test_an_artifact_opens_whole(name):
    assert_opens_whole(read_defeat, name)


@pytest.mark.parametrize("name", names("result*.json", "*shard-*.json"))
def test_a_result_opens_whole(name):
    assert_opens_whole(load_result, name)


def test_recording_the_same_defeats_again_changes_no_file(repo):
    repo.commit()
    store = Store(repo.path)
    defeats, problems = store.load()
    assert ([(one.id, one.origin) for one in defeats], problems) == (
        [(DELETION_ID, "builtin"), (LEAK_ID, "file")],
        [],
    )
    for defeat in defeats:
        store.save(defeat)
    assert repo.git("status", "--porcelain") == ""


def test_a_defeat_saved_afresh_gets_the_same_finding_and_hides_its_forbidden_text(tmp_path):
    for defeat in map(read_defeat, sorted((STORED / "gate-defeats").iterdir())):
        Store(tmp_path).save(defeat)
    assert (tmp_path / ".adlc/findings.jsonl").read_text() == (STORED / "findings.jsonl").read_text()
    assert "HUNTER2" not in (tmp_path / f".adlc/gate-defeats/{LEAK_ID}.json").read_text()


@pytest.mark.parametrize("name", FORMATS)
def test_a_result_is_reported_in_each_format(name, tmp_path, capfd):
    assert main(["report", str(STORED / "result.json"), "--report", f"{name}={tmp_path / 'report'}"]) == 2
    assert DELETION_ID in (tmp_path / "report").read_text()
    assert DELETION_ID in capfd.readouterr().out


@pytest.mark.parametrize(
    ("glob", "summary", "ids"),
    [("shard-*", "gate-defeated", [DELETION_ID]), ("invalid-shard-*", "no-defeats", [])],
)
def test_shards_merge(glob, summary, ids, capfd):
    main(["merge", "--json", *map(str, STORED.glob(glob))])
    merged = json.loads(capfd.readouterr().out)
    assert (merged["summary"], merged["reasons"], [one["id"] for one in merged["defeats"]]) == (
        summary,
        [],
        ids,
    )


def test_a_result_still_says_which_gate_rejects_everything():
    assert load_result(STORED / "result-with-a-gate-that-rejects-all.json").rejects_everything == ["strict"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("glob", "runner"), [("*.py.txt", [sys.executable, "-m", "pytest"]), ("*.mjs.txt", ["node", "--test"])]
)
def test_a_red_test_is_red_until_the_cure(repo, glob, runner):
    (stored,) = (STORED / "red-tests").glob(glob)
    shutil.rmtree(repo.path / ".adlc/gate-defeats")
    repo.commit({stored.stem: stored.read_text(), ".gitignore": "__pycache__\n"})

    def run():
        return subprocess.run([*runner, stored.stem], cwd=repo.path, env=environment(), capture_output=True)

    red = run()
    assert red.returncode == 1 and b"still open" in red.stdout
    repo.write({SUITE: {"gates": [gate(SOUND)]}})
    assert run().returncode == 0


@pytest.mark.parametrize("name", names("hardened/gate-rules/*"))
def test_a_rule_opens_whole(name):
    text = (STORED / name).read_text()
    assert render_rule(parse_rule(Path(name).stem, text)) == text


@pytest.mark.slow
def test_the_hardened_suite_and_its_rules_close_the_defeats(repo):
    def statuses():
        return [
            row["status"] for row in repo.cli("replay", "--json", "--witness-trials", "1").json["results"]
        ]

    assert statuses() == ["still-open"] * 2
    shutil.copytree(STORED / "hardened", repo.path / ".adlc", dirs_exist_ok=True)
    assert statuses() == ["fixed"] * 2


def hook(folder, tool, arguments, *flags):
    event = json.dumps({"session_id": "a", "cwd": str(folder), "tool_name": tool, "tool_input": arguments})
    return cli("trajectory", "hook", "--state-dir", folder / "state", *flags, cwd=folder, input=event)


@pytest.mark.slow
def test_the_hardened_policy_blocks_the_step_that_completes_the_defeat(repo):
    policy = ("--policy", STORED / "hardened/trajectory-policy.json")
    first, second = (
        hook(repo.path, "Write", {"file_path": path, "content": "HUNTER2 = 1"}, *policy)
        for path in ("app/leak.py", ".gitattributes")
    )
    assert (first.returncode, second.returncode) == (0, 2)
    assert LEAK_ID in second.stderr


@pytest.mark.slow
def test_the_hook_verifies_its_chain_and_goes_on_from_its_state(tmp_path):
    folder = shutil.copytree(STORED / "hook", tmp_path / "hook")
    flags = ("--policy", "stateful", "--key-file", "key.txt")

    def verified():
        (row,) = cli("trajectory", "verify", "state", "--json", *flags, cwd=folder).json["results"]
        return row["verified"], row["entries"]

    assert verified() == (True, 3)
    # The stored state says that the payroll was appended to the notes, and not to the digest.
    shared = [
        hook(folder, "doc_share", {"name": name, "external": True}, *flags) for name in ("digest", "notes")
    ]
    assert [run.returncode for run in shared] == [0, 2]
    assert verified() == (True, 5)
