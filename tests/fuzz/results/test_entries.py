"""The order of a report, one entry to each cause, and accepting the usual hatches."""

import json

import pytest
from gate_fuzzing.fuzz.reports import entry_words, last_run
from gate_fuzzing.fuzz.results.entries import entries_of
from gate_fuzzing.fuzz.results.verdict import accepts
from gate_fuzzing.suites.codeowners import owners_of
from gate_fuzzing.suites.languages.mutation import Mutant
from gate_fuzzing.suites.model import ACCEPT_HATCHES, Accept
from gate_fuzzing.suites.pipelines.merging import Hole
from gate_fuzzing.witnesses import outcome
from hypothesis import given
from hypothesis import strategies as st
from sample_results import finding, result_of
from support import Repo

SUITE = ".adlc/gate-suite.json"
HOLE = Hole("cannot-fail", "ci.yml", 7, "the step has `continue-on-error`", "Remove it.")


def mutant(name, function):
    place = {"path": "a.py", "start": 0, "end": 1, "old": "1", "new": "0", "line": 1}
    return finding("mutant", id=name, mutant=Mutant(key=name, function=function, mistake="constant", **place))


CAUSES = [
    [
        finding("pipeline", id="hole-1", hole=HOLE),
        finding("pipeline", id="hole-2", hole=HOLE, target="types"),
    ],
    [finding("plain", target="secrets")],
    [finding("gap", id="gap-1", place=("a.toml", 3)), finding("gap", id="gap-2", place=("a.toml", 3))],
    [finding("gap", id="gap-3")],
    [mutant("f-1", "f"), mutant("f-2", "f")],
    [mutant("g-1", "g")],
    [finding("lenient")],
    [finding("history")],
    [finding("config", id="by-a-model", origin="model")],
    [
        finding("config"),
        finding("git-shape", operator="git-shape/hollow-companion"),
        finding("suppress"),
        finding("source-trick", target="tests"),
    ],
]


@given(st.permutations([defeat for cause in CAUSES for defeat in cause]))
def test_the_json_has_every_defeat_with_news_first_and_one_entry_to_each_cause(defeats):
    listed = json.loads(result_of(*defeats).to_json())["defeats"]
    expected = [(number, one.id) for number, cause in enumerate(CAUSES, 1) for one in cause]
    assert [(one["entry"], one["id"]) for one in listed] == expected


def test_one_line_accepts_the_usual_hatches_of_every_gate_and_nothing_else():
    assert [one for cause in CAUSES for one in cause if accepts(ACCEPT_HATCHES, one)] == CAUSES[-1]
    of_one_gate = Accept(gate="tests", kind="escape-hatch", reason="Reviewed.")
    assert [one.target for one in CAUSES[-1] if accepts(of_one_gate, one)] == ["tests"]


def test_the_folded_entry_says_which_files_have_owners():
    hatches = [finding("config", owners={"ruff.toml": ("@ci",)}), finding("runner", owners={"Makefile": ()})]
    (entry,) = entries_of(hatches)
    assert entry_words.owners(entry) == (
        "CODEOWNERS guards ruff.toml (@ci), if its review is required. It does not guard Makefile."
    )


class Commit(dict):
    is_regular, text = dict.__contains__, dict.__getitem__


@pytest.mark.parametrize(
    ("text", "path", "owners"),
    [
        ("\ufeff* @all\r\n*.toml @ci a@example.invalid # why @not\r\n", "a/b.toml", "@ci a@example.invalid"),
        ("* @all\n/ruff.toml\n", "ruff.toml", ""),
        ("/ruff.toml @ci", "app/ruff.toml", ""),
        ("docs/* @docs", "docs/a.md", "@docs"),
        ("docs/* @docs", "docs/deep/a.md", ""),
        ("ci/ @ci", "tools/ci/deep/run", "@ci"),
        ("ci/ @ci", "ci", ""),
        ("/.github @ci", ".github/workflows/a.yml", "@ci"),
        ("a\\ b @ci\n# * @all", "a b", "@ci"),
        ("[CI][2] @ci\n*.toml\n[All]\n* @all\n^[Optional]\n* @maybe", "ruff.toml", "@ci @all"),
        ("!ruff.toml\n* @all", "ruff.toml", ""),
    ],
)
def test_codeowners_is_read_as_github_and_gitlab_do(text, path, owners):
    commit = Commit({".github/CODEOWNERS": text, "CODEOWNERS": "* @outranked"})
    assert owners_of(path, commit) == tuple(owners.split())


@pytest.mark.slow
def test_init_accepts_the_hatches_and_the_run_then_passes(tmp_path, monkeypatch):
    gate = {
        "name": "words",
        "run": ["sh", "check.sh"],
        "surface": ["app/**"],
        "claims": ["freeze-integrity"],
    }
    files = {"app/a": "a\n", "check.sh": "git diff --quiet origin/main -- app\n", "CODEOWNERS": "*.sh @ci\n"}
    repo = Repo(tmp_path / "repo", files | {SUITE: {"gates": [gate]}})
    assert repo.cli("init", "--accept-hatches").returncode == 0
    run = repo.cli("--json")
    assert (run.returncode, run.json["summary"], run.json["warnings"]) == (0, "known-defeats", [])
    assert {"check.sh": ["@ci"]} in [defeat["owners"] for defeat in run.json["defeats"]]

    monkeypatch.setenv("XDG_STATE_HOME", str(tmp_path / "state"))
    assert (
        "no run in a terminal" in repo.cli("report", env={"XDG_STATE_HOME": str(tmp_path / "state")}).stderr
    )
    assert last_run.keep(repo.path, result_of(finding()))
    assert "+breakpoint()" in repo.cli("report", env={"XDG_STATE_HOME": str(tmp_path / "state")}).stdout


def test_a_folder_that_a_tool_always_skips_comes_after_one_that_only_this_gate_misses():
    def in_folder(gate, path):
        evidence = outcome.Testimony("broken", "", path, 1)
        return finding("relocate", target=gate, operator="relocate/folder", evidence=evidence)

    entries = entries_of([in_folder("black", "app/build/a.py"), in_folder("floor", "app/more/a.py")])
    assert [entry.gates for entry in entries] == [["floor"], ["black"]]
