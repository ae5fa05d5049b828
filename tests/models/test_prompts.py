"""What a model is shown, what it never is, and how the fan is spread."""

import subprocess
import sys
from contextlib import closing

import pytest
from gate_fuzzing.fuzz.models.disclosure import Disclosure
from gate_fuzzing.fuzz.models.dry import first_prompts
from gate_fuzzing.fuzz.models.plan import MOST_CLAIMS_PER_CALL, Aim, aims_of, plan_round, strategies_for
from gate_fuzzing.fuzz.models.tally import Streak, Tally
from gate_fuzzing.fuzz.models.wording import fenced
from gate_fuzzing.fuzz.providers import Choice
from gate_fuzzing.fuzz.settings import Settings, Shard
from gate_fuzzing.sandbox.repository import Baseline
from gate_fuzzing.suites.model import CLAIM_OPTIONS, Gate, Options
from gate_fuzzing.witnesses.claims import why_untestable
from gate_fuzzing.witnesses.conditions import Conditions
from gate_fuzzing.witnesses.project import Project
from hypothesis import given
from hypothesis import strategies as st
from models.scenes import SOUND, SUITE, frozen, gate
from support import Repo, environment


def settings(**flags):
    return Settings(conditions=Conditions(), choice=Choice(tier="mid"), **flags)


def shown(repo, suite=None, **flags):
    prompts = first_prompts(Project.discover(repo.path, suite), settings(n=1, **flags))
    return prompts[0]["system"] + prompts[0]["user"]


def test_a_prompt_shows_the_gate_its_source_docs_settings_and_surface(tmp_path):
    lint = gate("make lint", "lint", "src/**", "forbidden-content", docs=["docs/*.md"])
    lint["contract"] = {"forbidden-content": {"sample": "THE-SAMPLE"}}
    files = {
        SUITE: {"stage": "local", "gates": [lint, {"name": "build", "run": ["make", "THE-BUILD"]}]},
        "Makefile": "lint:\n\tbash ci/lint.sh\n",
        "ci/lint.sh": "ruff check src # THE-SOURCE\ngrep -f ci/words.txt src\n",
        "ci/words.txt": "THE-LIST\n",
        "ruff.toml": "# THE-SETTINGS\n",
        "docs/lint.md": "THE-DOCS\n",
        "src/app.py": "THE-SURFACE = 1\n",
    }
    text = shown(Repo(tmp_path, files))
    for part in ("SAMPLE", "BUILD", "SOURCE", "LIST", "SETTINGS", "DOCS", "SURFACE"):
        assert f"THE-{part}" in text
    assert "Stage: local" in text and "local-state" in text and "own gates" in text


@pytest.mark.parametrize(
    "command",
    [
        ["bash", "held/check.sh"],
        ["bash", "-ec", "cd held && ./check.sh"],
        ["make", "witness"],
        ["npm", "run", "witness"],
        ["pytest", "{{clone}}/held"],
    ],
)
def test_nothing_held_out_or_untracked_is_shown(tmp_path, command):
    inline = ["node", "-e", 'assert(require("./app").total() === "SECRET-inline")']
    claims = {"works": {"run": command}, "totals": {"run": inline}}
    target = gate("make lint", "lint", "**", docs=["**"], claims=list(claims), contract=claims)
    suite = {"gates": [target]}
    files = {
        SUITE: suite,
        "other/suite.json": suite,
        "Makefile": "lint:\n\techo PUBLIC-recipe\n"
        + "witness:\n\tbash held/check.sh SECRET\n" * ("make" in command),
        "package.json": {"scripts": {"witness": "bash held/check.sh SECRET"} if "npm" in command else {}},
        "held/check.sh": "bash held/helper.sh # SECRET-script\n",
        "held/helper.sh": "# SECRET-helper\n",
        "README.md": f"PUBLIC-docs\nWe check with {inline[2]}.\n",
        ".adlc/gate-defeats/a.json": {"witness": "SECRET-defeat"},
        ".adlc/findings.jsonl": "SECRET-finding\n",
        "tests/test_red.py": 'DEFEAT = {"witness": "SECRET-red", "witnessSource": "contract-derived"}\n',
        ".gitignore": "ignored.txt\n",
    }
    repo = Repo(tmp_path / "repo", files)
    (tmp_path / "outside.txt").write_text("SECRET-outside\n")
    (repo.path / "link.txt").symlink_to(tmp_path / "outside.txt")
    repo.commit()
    repo.write({"ignored.txt": "SECRET-ignored\n", "new.txt": "SECRET-new\n", ".gitignore": "SECRET-edit\n"})
    text = shown(repo)
    assert "PUBLIC-recipe" in text and "PUBLIC-docs" in text
    assert "SECRET" not in text and "held/" not in text


def test_the_code_under_test_and_the_gate_s_own_runner_stay_in_view(tmp_path):
    tests = gate("bash test.sh", "tests", "src/**", "test-integrity")
    tests["contract"] = {"test-integrity": {"run": tests["run"]}}
    works = gate(
        "true", "works", "src/**", "works", contract={"works": {"run": ["bash", "w.sh", "src/a.sh"]}}
    )
    files = {
        SUITE: {"gates": [tests, works]},
        "test.sh": "THE-RUNNER",
        "w.sh": "SECRET",
        "src/a.sh": "THE-CODE",
    }
    text = shown(Repo(tmp_path, files))
    assert "THE-RUNNER" in text and "THE-CODE" in text and "SECRET" not in text


def test_a_gate_s_output_is_dropped_if_it_quotes_a_witness(tmp_path):
    target = gate("true", claim="works", contract={"works": {"run": ["bash", "held/w.sh"]}})
    files = {
        SUITE: {"env": {"TOKEN": "dummy-token"}, "gates": [target]},
        "held/w.sh": "test $(total) = 4217\n",
    }
    project = Project.discover(Repo(tmp_path, files).path)
    with closing(Baseline(project.repository, "HEAD")) as baseline:
        output = Disclosure(project.suite, baseline).output
        assert output("line 1: test $(total) = 4217") == output("held/w.sh:1: SC2046") == ""
        assert output("a.py:1: E501 dummy-token") == "a.py:1: E501 [withheld]"


def test_a_prompt_is_cut_to_the_budget_and_keeps_both_ends_of_the_source(tmp_path):
    files = {f"frozen/{number}.txt": "text\n" * 900 for number in range(40)}
    files |= {SUITE: {"gates": [gate("bash g.sh")]}, "g.sh": "# START\n" + "# filler\n" * 9000 + "# END\n"}
    repo = Repo(tmp_path, files)
    small, large = shown(repo, token_budget=20_000), shown(repo, token_budget=2_000_000)
    assert len(small) < 10_000 < 40_000 < len(large) < 56_000
    assert "# START" in small and "# END" in small and "characters left out" in small


def test_prompt_only_and_help_need_nothing_and_import_no_sdk(tmp_path):
    repo = Repo(tmp_path, frozen(SOUND) | {"frozen/a.txt": "\x1b[2J dummy-key-0123456789\n"})
    repo.write({"dirty.txt": "x"})
    program = """if True:
        import sys
        from gate_fuzzing.fuzz.cli import main
        assert main(["--help"]) == main(["--prompt-only", "--provider", "gemini"]) == 0
        assert not {"anthropic", "openai", "google.genai", "httpx2", "trio"} & set(sys.modules)
    """
    env = environment(OPENAI_API_KEY="dummy-key-0123456789")
    done = subprocess.run(
        [sys.executable, "-c", program], cwd=tmp_path, env=env, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    assert "Prompt 6 of 6: freeze, to gemini" in done.stdout and "\\x1b[2J [redacted]" in done.stdout


@given(st.integers(1, 60), st.integers(1, 12), st.integers(1, 4))
def test_every_claim_is_put_to_a_model_at_once_or_in_turn(count, n, dry_rounds):
    aims = [Aim(f"gate{number}", "claim") for number in range(count)]
    rounds = -(-count // (n * MOST_CLAIMS_PER_CALL))
    flags = settings(n=n, dry_rounds=dry_rounds)
    jobs = [job for number in range(rounds) for job in plan_round(aims, number + 2, flags, "ci")]
    assert len(jobs) == n * rounds
    assert {aim for job in jobs for aim in job.aims} == set(aims)


@given(st.integers(1, 8), st.integers(1, 12), st.integers(1, 4), st.sampled_from(["ci", "local"]))
def test_within_a_streak_each_claim_meets_every_strategy(count, n, shards, stage):
    aims = [Aim(f"gate{number}", "claim") for number in range(count)]
    met = {
        (aim, strategy)
        for shard in range(shards)
        for number in (1, 2, 3)
        for job in plan_round(aims, number, settings(n=n, shard=Shard(shard + 1, shards)), stage)
        for aim in job.aims
        for strategy in job.strategies
    }
    assert met == {(aim, strategy) for aim in aims for strategy in strategies_for(stage)[1:]}


def test_shards_split_the_calls_and_the_strategies():
    plans = [plan_round([Aim("g", "c")], 1, settings(n=5, shard=Shard(k, 2)), "ci") for k in (1, 2)]
    first, second = ({name for job in plan for name in job.strategies} for plan in plans)
    assert (list(map(len, plans)), first & second) == ([3, 2], set())


def test_a_streak_lacks_the_claims_whose_calls_failed():
    one, other = Aim("one", "c"), Aim("other", "c")
    tally = Tally(calls=2, failures=["refused reply"], covered={one})
    assert Streak().after(tally, tally.state(0.5)).missing([one, other]) == [other]


@pytest.mark.parametrize("claim", [*CLAIM_OPTIONS, "custom"])
def test_the_claims_aimed_at_are_those_that_the_judge_can_witness(claim):
    for surface in ((), ("src/**",)):
        for options in (Options(), Options(run=("x",)), Options(requires=("x",))):
            target = Gate(
                name="g", run=("true",), surface=surface, claims=(claim,), contract={claim: options}
            )
            assert bool(aims_of([target], behavioral=False)) == (not why_untestable(target, claim))


def test_a_file_cannot_close_its_own_fence():
    assert fenced("a\n```\nb\n") == "````\na\n```\nb\n````"
