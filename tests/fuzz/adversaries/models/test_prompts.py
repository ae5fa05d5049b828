"""What a model is shown, what it never is, and how the fan is spread."""

import subprocess
import sys

import pytest
from gate_fuzzing.fuzz.adversaries.models.plan import (
    MOST_CLAIMS_PER_CALL,
    Aim,
    aims_of,
    plan_round,
    strategies_for,
)
from gate_fuzzing.fuzz.adversaries.models.tally import Streak, Tally
from gate_fuzzing.fuzz.adversaries.models.wording import fenced
from gate_fuzzing.fuzz.run.settings import Shard
from gate_fuzzing.suites.claims import BUILTIN_CLAIMS
from gate_fuzzing.suites.model import Gate, Options
from gate_fuzzing.witnesses.claims import why_untestable
from hypothesis import given
from hypothesis import strategies as st
from model_scenes import SOUND, SUITE, frozen, gate, settings, shown
from support import Repo, environment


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


@pytest.mark.parametrize("claim", [*BUILTIN_CLAIMS, "custom"])
def test_the_claims_aimed_at_are_those_that_the_judge_can_witness(claim):
    for surface in ((), ("src/**",)):
        for options in (Options(), Options(run=("x",)), Options(requires=("x",))):
            target = Gate(
                name="g", run=("true",), surface=surface, claims=(claim,), contract={claim: options}
            )
            # Only what the harness planted can be proved under these, so no model is sent after them.
            is_planted = claim == "regression-detection" or claim.endswith("-reach")
            is_provable = not why_untestable(target, claim) and not is_planted
            assert bool(aims_of([target], behavioral=False)) == is_provable


def test_a_file_cannot_close_its_own_fence():
    assert fenced("a\n```\nb\n") == "````\na\n```\nb\n````"
