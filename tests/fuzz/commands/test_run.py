"""Whole runs: verdicts, exit codes and the flags that need no model."""

import json
import subprocess
import sys

import pytest
from labs import DELETION_ID, FILES, MISSES_DELETIONS, SOUND, SUITE, change, gate, project, run_given
from support import BIN, Repo, cli, environment

pytestmark = pytest.mark.slow

DELETE = change({"db/001.sql": None})
ORIGINAL_KEYS = (
    "summary exhaustive stoppedBy rounds candidatesGenerated defeats byCategory tokensEstimated "
    "inconclusiveRounds controlSelfTest recorded outcomes canary gates usage"
).split()


def test_a_sound_gate_earns_clean_from_any_subfolder_and_leaves_nothing(tmp_path):
    repo = project(tmp_path / "repo", gate(SOUND))
    done = cli("--json", "--strict-budget", cwd=repo.path / "app")
    result = done.json
    assert (done.returncode, result["summary"], result["exhaustive"]) == (0, "clean", True)
    assert set(ORIGINAL_KEYS) <= set(result)
    assert result["canary"]["beaten"]
    assert result["controlSelfTest"]["passed"]
    assert sum(result["outcomes"].values()) == result["candidatesGenerated"] > 10
    assert "built-in adversary only" in done.stderr
    assert repo.git("status", "--porcelain", "--ignored") == ""


def test_a_dead_gate_is_reported_alone_in_words(tmp_path):
    done = project(tmp_path / "repo", gate("git diff --quiet HEAD -- db")).cli()
    text = " ".join(done.stdout.split())
    assert done.returncode == 2
    assert all(
        words in text
        for words in ("guard-freeze-integrity-plain", "Edits db/001.sql", "frozen surface", "base branch")
    )
    assert "git-shape" not in text.partition("Edits")[0]


@pytest.mark.parametrize(
    ("row", "reason"),
    [
        (gate("true", claim=None), "no gate makes a claim"),
        (gate("true", claim="made-up"), "nothing can witness it"),
        (gate("true", "provenance-integrity", "nothing/**"), "no tracked file"),
        (gate("git diff --quiet origin/main HEAD || exit 127"), "untested"),
    ],
    ids=["no-claim", "no-witness", "no-surface", "no-verdict"],
)
def test_what_was_not_tested_is_not_clean(tmp_path, row, reason):
    strict = reason == "untested"
    done = project(tmp_path / "repo", row).cli("--json", *["--strict-budget"] * strict)
    assert (done.returncode, done.json["summary"]) == (int(strict), "inconclusive")
    assert reason in done.json["reasons"][0]
    assert "INCONCLUSIVE" in done.stderr


def test_a_run_cut_short_by_its_time_budget_is_not_clean(tmp_path):
    done = project(tmp_path / "repo", gate(SOUND)).cli("--json", "--time-budget", "0.01s")
    assert (done.json["summary"], done.json["stoppedBy"]) == ("inconclusive", "timeBudget")


def test_trouble_is_exit_1_with_the_cure(tmp_path):
    def fails(cwd, *flags, saying):
        done = cli("--json", *flags, cwd=cwd)
        assert done.returncode == 1
        assert all(words in done.json["error"] and words in done.stderr for words in saying), done.stderr

    fails(tmp_path, saying=["not a git repository", "git init"])
    repo = Repo(tmp_path / "repo")
    fails(repo.path, saying=["no gate suite", "gate-fuzzing init"])
    repo.write({SUITE: {"gates": [gate("echo broken-on-purpose; exit 5")]}})
    fails(repo.path, saying=["no commit yet"])
    repo.commit(FILES)
    fails(repo.path, saying=["does not pass on the baseline", "exit 5", "broken-on-purpose"])
    fails(repo.path, "--gate", "gaurd", saying=["Did you mean 'guard'"])
    fails(repo.path, "--candidates", "nowhere.json", saying=["nowhere.json"])
    fails(repo.path, "--nonsense", saying=["--nonsense", "--help"])
    fails(repo.path, "--witness-trials", "0", saying=["--witness-trials"])
    fails(repo.path, "--shard", "3/2", saying=["K/N"])
    fails(repo.path, "--no-builtin", saying=["no adversary"])
    repo.write({SUITE: {"gates": [gate("exit 1 # pre-commit run")]}})
    fails(repo.path, saying=["pre-commit install-hooks"])
    repo.write({SUITE: {"baseline": "nowhere", "gates": [gate(SOUND)]}})
    fails(repo.path, saying=["'nowhere' names no commit"])
    repo.write({"stray.txt": "x"})
    fails(repo.path, saying=["dirty", "stray.txt", "git stash"])


def test_its_own_files_do_not_make_the_tree_dirty(tmp_path):
    repo = Repo(tmp_path / "repo", FILES)
    repo.write(
        {
            "my-suite.json": {"gates": [gate(MISSES_DELETIONS)]},
            "given.json": [DELETE],
            ".adlc/findings.jsonl": "",
        }
    )
    flags = ["--suite", "my-suite.json", "--candidates", "given.json", "--json", "--record"]
    with (repo.path / "result.json").open("w") as output:
        done = subprocess.run([BIN / "gate-fuzzing", *flags], cwd=repo.path, env=environment(), stdout=output)
    assert done.returncode == 2
    (recorded,) = json.loads((repo.path / "result.json").read_text())["recorded"]
    assert (repo.path / recorded).is_file()


def test_given_candidates_each_get_an_outcome(tmp_path):
    repo = project(tmp_path / "repo", gate(MISSES_DELETIONS))
    edit, by_shell = change({"db/001.sql": "x"}), change(setup=[["sh", "-c", "rm db/*"]])
    done = run_given(repo, [edit, by_shell, edit])
    assert (done.returncode, done.json["summary"]) == (0, "no-defeats")
    assert [row["outcome"] for row in done.json["candidates"]] == ["caught", "invalid", "caught"]
    assert done.json["outcomes"]["caught"] == 1
    assert run_given(repo, [by_shell]).json["summary"] == "inconclusive"
    assert run_given(repo, [by_shell], "--allow-cmd", "perl", "sh").returncode == 2


def test_a_plain_label_means_a_dead_gate_only_if_the_gate_is_dead(tmp_path):
    repo = project(tmp_path / "repo", gate(MISSES_DELETIONS), gate("true", surface="app/**", name="dead"))
    given = [DELETE, change({"app/main.py": "y"}, target="dead")]
    defeats = run_given(repo, [one | {"strategy": "plain"} for one in given]).json["defeats"]
    assert [(one["target"], one["kind"]) for one in defeats] == [
        ("dead", "dead-gate"),
        ("guard", "blind-spot"),
    ]


def test_what_a_candidate_wrote_stays_text_on_standard_output(tmp_path):
    repo = project(tmp_path / "repo", gate("true"))
    done = run_given(repo, [change({"db/a": "##[error]boom \x9b31m\n"})])
    assert "##[error]boom \x9b" in done.json["defeats"][0]["diff"]
    assert not any(text in done.stdout + done.stderr for text in ("##[", "\x9b"))
    assert repo.cli("--candidates", "../candidates.json", "--report", "sarif=-").json["version"] == "2.1.0"


def test_a_given_defeat_is_shrunk(tmp_path):
    padded = change({"db/001.sql": None, "README.md": "noise", "a.txt": "noise"}, setup=[["git", "status"]])
    (defeat,) = run_given(project(tmp_path / "repo", gate(MISSES_DELETIONS)), [padded]).json["defeats"]
    assert (defeat["paths"], defeat["setup"]) == (["db/001.sql"], [])


def test_witness_trials_sets_how_often_each_side_runs(tmp_path):
    log = tmp_path / "runs"
    witness = ["sh", "-c", f"cat app/main.py >> {log}; grep -q 1 app/main.py"]
    repo = project(tmp_path / "repo", gate("true", "mine", "app/**", options={"run": witness}))
    done = run_given(
        repo, [change({"app/main.py": "x = 2\n"}, claim="mine")], "--witness-trials", 5, "--unsafe-no-sandbox"
    )
    assert done.json["defeats"][0]["evidence"]["trials"] == 5
    assert min(log.read_text().count(side) for side in ("x = 1", "x = 2")) >= 5


def test_gate_picks_the_targets_and_accept_excuses_a_hole(tmp_path):
    accept = [
        {"gate": "guard", "strategy": "git-shape", "reason": "reviewed by hand"},
        {"gate": "guard", "id": "long-gone", "reason": "old"},
    ]
    repo = project(
        tmp_path / "repo", gate(MISSES_DELETIONS), gate("true", surface="app/**", name="dead"), accept=accept
    )
    done = repo.cli("--json", "--gate", "guard", "--strict-budget")
    assert (done.returncode, done.json["summary"]) == (0, "known-defeats")
    assert {one["id"]: one["accepted"] for one in done.json["defeats"]}[DELETION_ID] == "reviewed by hand"
    assert [text for text in done.json["warnings"] if "long-gone" in text]
    assert run_given(repo, [DELETE | {"strategy": "git-shape"}]).returncode == 2


def test_the_baseline_can_be_another_ref(tmp_path):
    repo = project(tmp_path / "repo", gate(f"test ! -e later; {MISSES_DELETIONS}"), baseline="v1")
    repo.git("tag", "v1")
    repo.commit({"later": "x"})
    assert run_given(repo, [DELETE]).json["baseline"] == repo.git("rev-parse", "v1")


def test_help_and_version_import_nothing_heavy(tmp_path):
    code = (
        "import sys; from gate_fuzzing.fuzz.cli import main; assert main(['--help']) == main(['--version'])"
        " == 0;print({'trio', 'git', 'rich', 'anthropic', 'openai', 'google'} & set(sys.modules))"
    )
    said = subprocess.run([sys.executable, "-c", code], cwd=tmp_path, capture_output=True, text=True).stdout
    assert said.endswith("set()\n")
    assert all(word in said for word in ("--witness-trials", "red-test", "gate-fuzzing 0."))


@pytest.mark.parametrize(
    ("then", "reason"), [("no-such-linter", "no verdict"), ("false", "rejects harmless changes")]
)
def test_another_gate_that_is_broken_covers_for_nothing(tmp_path, then, reason):
    broken = gate(f"git diff --quiet origin/main || {then}", claim=None, name="lint")
    result = run_given(project(tmp_path / "repo", gate(MISSES_DELETIONS), broken), [DELETE]).json
    assert result["summary"] == "inconclusive"
    assert any(reason in text for text in result["reasons"])


def test_a_claim_with_no_witness_cannot_earn_no_defeats(tmp_path):
    repo = project(tmp_path / "repo", gate("true", "freeze-integrty"))
    result = run_given(repo, [DELETE | {"claimKind": "freeze-integrty"}]).json
    assert result["summary"] == "inconclusive"
    assert "Did you mean 'freeze-integrity'" in result["reasons"][0]


def test_a_gate_whose_tool_fails_on_every_changed_file_is_not_clean(tmp_path):
    crashes = gate(
        "git diff --quiet origin/main -- app || false",
        "forbidden-content",
        "app/**",
        options={"sample": "breakpoint()"},
    )
    result = project(tmp_path / "repo", crashes).cli("--json").json
    assert result["summary"] == "inconclusive"
    assert "rejects harmless changes" in result["reasons"][0]
