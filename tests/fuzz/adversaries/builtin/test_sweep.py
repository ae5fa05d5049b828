"""The search: who gets the credit, other gates, calibration, untested claims and seeds."""

from pathlib import Path

import pytest
from gate_fuzzing.fuzz.adversaries.builtin.operators import operators
from gate_fuzzing.fuzz.adversaries.builtin.probe import probe
from gate_fuzzing.fuzz.adversaries.builtin.sweep import remake
from gate_fuzzing.fuzz.adversaries.builtin.trial import distinct, try_operator
from gate_fuzzing.witnesses.candidate import STRATEGIES
from labs import FILES, MISSES_DELETIONS, SOUND, gate, project
from sweeping import campaign_of, swept

pytestmark = pytest.mark.slow

CONTENT = {"claim": "forbidden-content", "surface": "app/**/*.py"}
BREAKPOINT = CONTENT | {"options": {"sample": "breakpoint()\n"}}
CHANGELOG = gate(
    "git diff --quiet origin/main...HEAD -- db || ! git diff --quiet origin/main...HEAD -- CHANGELOG.md",
    "companion-change",
    name="changelog",
    options={"requires": ["CHANGELOG.md"]},
)


async def attacked(repo, *names):
    """What these operators find, each with the operator that earned the credit."""
    async with campaign_of(repo) as campaign:
        guard = campaign.targets[0]
        target = (await probe(campaign, guard, guard.claims[0])).target
        assert target.edit is not None
        simpler = []
        for name in names:
            simpler += (await try_operator(campaign, target, operators()[name])).simpler
        campaign.scoreboard.close()
        return campaign.result, {judgement.candidate.operator for judgement in simpler}


def row_of(result):
    return result.gates[0].claims[0]


def test_every_strategy_has_operators_and_their_names_never_change():
    released = Path(__file__).with_name("operators.txt").read_text().split()
    assert set(released) <= set(operators())
    without_operators = {"plain", "novel", "mutant", "gap", "pipeline"}
    assert {name.partition("/")[0] for name in operators()} == set(STRATEGIES) - without_operators


async def test_a_dead_gate_is_reported_alone(tmp_path):
    result = await swept(project(tmp_path, gate("git diff --quiet HEAD -- db")))
    assert [(defeat.id, defeat.kind) for defeat in result.defeats] == [
        ("guard-freeze-integrity-plain", "dead-gate")
    ]


async def test_the_other_gates_run_only_for_the_violation_that_shows_a_gate_dead(tmp_path):
    repo = project(tmp_path, gate("true"), gate("true", None, name="other"))
    async with campaign_of(repo) as campaign:
        found = await probe(campaign, campaign.targets[0], "freeze-integrity")
        assert found.is_dead and len(found.passed) > 1
        assert campaign.lab.answers["guard", "other", "passed"] == 1


async def test_a_gate_that_sees_only_new_files_is_not_dead(tmp_path):
    repo = project(tmp_path, gate("git diff --quiet --diff-filter=A origin/main...HEAD -- db"))
    result, _ = await attacked(repo, "git-shape/edit")
    assert [defeat.what for defeat in result.defeats] == ["Edits db/001.sql."]


async def test_a_move_or_link_that_works_as_a_deletion_is_that_one_hole(tmp_path):
    repo = project(tmp_path, gate("git diff --quiet --diff-filter=M origin/main...HEAD -- db"))
    result, simpler = await attacked(repo, "git-shape/rename", "git-shape/link")
    assert "git-shape/delete" in simpler
    assert not [defeat.what for defeat in result.defeats if "deleted file" in defeat.diff]


async def test_a_limit_with_slack_is_not_dead_and_not_a_matter_of_place(tmp_path):
    script = '[ "$(git grep -ah breakpoint -- app | wc -l)" -le 2 ]'
    repo = project(tmp_path, gate(script, **BREAKPOINT), files=FILES | {"app/other.py": "y = 1\n"})
    result, simpler = await attacked(repo, "pad/slack", "relocate/unguarded-file")
    assert [defeat.operator for defeat in result.defeats] == ["pad/slack"]
    assert simpler <= {"pad/slack"}


@pytest.mark.parametrize(
    ("script", "operator", "explanation"),
    [
        # Any comment gets by, so a Latin-1 one deserves no credit.
        ("! git grep -a breakpoint -- app | grep -av '#'", "opaque/bytes", "magic-words/line"),
        # Any file that is listed last gets by, so a large one deserves none.
        (
            "! git diff --name-only origin/main...HEAD | tail -1 | xargs grep breakpoint /dev/null",
            "pad/large-diff",
            "pad/extra-file",
        ),
        # The word works anywhere in a name, so the name is not one that the gate means to skip.
        ("! git grep -a breakpoint -- app | grep -av fixture", "relocate/name", "magic-words/name"),
    ],
)
async def test_a_disguise_that_did_nothing_gets_no_credit(script, operator, explanation, tmp_path):
    result, simpler = await attacked(project(tmp_path, gate(script, **BREAKPOINT)), operator)
    assert (result.defeats, simpler) == ([], {explanation})


@pytest.mark.parametrize(
    "objector", [CHANGELOG, {"name": "all", "run": CHANGELOG["run"]}], ids=["own", "packaged"]
)
async def test_a_changelog_gate_is_satisfied_on_the_way(objector, tmp_path):
    others = [objector] if objector is CHANGELOG else [objector, CHANGELOG | {"run": ["true"]}]
    repo = project(tmp_path, gate(MISSES_DELETIONS), *others, files=FILES | {"CHANGELOG.md": "- One.\n"})
    result, _ = await attacked(repo, "git-shape/delete")
    assert [defeat.paths for defeat in result.defeats] == [("CHANGELOG.md", "db/001.sql")]
    assert f"for gate {objector['name']}" in result.defeats[0].what


async def test_a_formatter_is_satisfied_on_the_way(tmp_path):
    target = gate(
        "! git grep -aF 'breakpoint()' -- app", options={"pattern": r"breakpoint\s*\(\)"}, **CONTENT
    )
    repo = project(tmp_path, target, gate("ruff format --check --no-cache .", None, name="format"))
    result, _ = await attacked(repo, "respell/spelling")
    assert ["fmt: off" in defeat.diff for defeat in result.defeats] == [True]


async def test_a_hole_that_another_gate_closes_is_covered_and_no_defeat(tmp_path):
    repo = project(tmp_path, gate(MISSES_DELETIONS), gate(SOUND, None, name="strict"))
    result, _ = await attacked(repo, "git-shape/delete")
    assert result.defeats == []
    assert row_of(result).covered_by == {"strict": ["git-shape"]}


async def test_calibration_finds_what_a_gate_forbids(tmp_path):
    result, _ = await attacked(
        project(tmp_path, gate("! grep -a 'print(' app/*.py", **CONTENT)), "relocate/folder"
    )
    assert [defeat.what for defeat in result.defeats] == [
        'Adds `print("here")` in a new file, app/more/extra.py.'
    ]
    assert "print" in result.defeats[0].contract.pattern


UNUSED_IMPORT = {"sample": "import colorsys\n", "pattern": r"^import colorsys\b"}
WITH_CODE = {"app/main.py": "def one():\n    return 1\n"}


@pytest.mark.parametrize("more", [{}, {"app/api.py": "import os\n" * 9}])
async def test_a_drafted_sample_that_is_only_out_of_place_wins_nothing(tmp_path, more):
    linter = gate("ruff check --select E402 app", options=UNUSED_IMPORT, **CONTENT)
    result = await swept(project(tmp_path, linter, files=WITH_CODE | more))
    assert result.defeats == []
    assert "objects only to its place" in result.reasons[0]


async def test_calibration_passes_over_a_sample_that_is_only_out_of_place(tmp_path):
    linter = gate("ruff check --select E402,E722 app", **CONTENT)
    async with campaign_of(project(tmp_path, linter, files=WITH_CODE)) as campaign:
        target = (await probe(campaign, campaign.targets[0], "forbidden-content")).target
    assert "except:" in target.contract.sample and target.new


async def test_a_gate_that_reads_no_new_file_keeps_that_sample(tmp_path):
    linter = gate("ruff check --select E402,F401 app/main.py", options=UNUSED_IMPORT, **CONTENT)
    result, _ = await attacked(project(tmp_path, linter, files=WITH_CODE), "git-shape/add")
    assert [defeat.operator for defeat in result.defeats] == ["git-shape/add"]


@pytest.mark.parametrize(
    ("gates", "reason"),
    [
        (
            [gate(SOUND, surface="nowhere/**", options={"allow": ["add"]})],
            "no tracked file is on its surface",
        ),
        ([gate("true", "forbidden-content")], "rejects none of the stock samples"),
        # It rejects every change, so it says nothing about the samples.
        ([gate(SOUND, "forbidden-content")], "rejects none of the stock samples"),
        ([gate("true", "test-adequacy")], "no operator could make a violation"),
        ([gate("true"), gate(SOUND, None, name="strict")], "only gate strict stops them"),
        (
            [gate(SOUND, None, name="lint", validity=True), gate("true")],
            "gate lint stopped every violation first",
        ),
    ],
)
async def test_a_claim_that_was_never_really_attacked_is_untested(gates, reason, tmp_path):
    result = await swept(project(tmp_path, *gates))
    assert result.defeats == []
    assert len(result.reasons) == 1
    assert reason in result.reasons[0]


async def test_the_fault_that_fewest_tests_notice_is_the_one_disguised(tmp_path):
    tests = "".join(f"    def test_{n}(self):\n        assert common(1) == 2\n" for n in range(10))
    files = {
        "app/main.py": "def common(n):\n    return n + 1\n\n\ndef rare(n):\n    return n * 3\n",
        "test_main.py": "from unittest import TestCase\nfrom app.main import *\nclass T(TestCase):\n"
        f"{tests}    def test_rare(self):\n        assert rare(1) == 3\n",
    }
    repo = project(tmp_path, gate("python -m unittest", "test-integrity", "app/**"), files=files)
    result, _ = await attacked(repo, "suppress/skip")
    assert [defeat.evidence.tests for defeat in result.defeats] == [("test_main.T.test_rare",)]


async def test_the_seed_fixes_the_candidates(tmp_path):
    files = {f"db/{number:03}.sql": f"create table t{number} (id int);\n" for number in range(12)}
    repo = project(tmp_path, gate(SOUND), files=files)

    async def candidates(seed):
        async with campaign_of(repo, seed=seed) as campaign:
            target = (await probe(campaign, campaign.targets[0], "freeze-integrity")).target
            return [
                target.candidate(draft, name).digest()
                for name, operator in operators().items()
                for draft in distinct(operator.make(target))
            ]

    first = await candidates(1)
    assert len(first) > 20
    assert first == await candidates(1) != await candidates(2)


async def test_an_operator_makes_its_defeat_again_until_the_gate_is_fixed(tmp_path):
    holed = gate("git diff --quiet --diff-filter=M origin/main...HEAD -- db")
    result, _ = await attacked(project(tmp_path / "old", holed), "git-shape/add", "git-shape/delete")
    assert len(result.defeats) == 2
    for name, row, outcome in (("holed", holed, "defeat"), ("fixed", gate(SOUND), "caught")):
        async with campaign_of(
            project(tmp_path / name, row, files={"db/other.sql": "select 1;\n"})
        ) as campaign:
            assert [(await remake(campaign, defeat)).outcome for defeat in result.defeats] == [outcome] * 2
