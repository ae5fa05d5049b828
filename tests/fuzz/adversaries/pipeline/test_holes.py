"""Holes in a pipeline, from the search to replay, with a gate that is only grep."""

import json
from textwrap import indent

import pytest
from gate_fuzzing.fuzz.adversaries.builtin.target import Target
from gate_fuzzing.fuzz.adversaries.builtin.violations import violations_for
from gate_fuzzing.fuzz.adversaries.pipeline.search import attack
from gate_fuzzing.fuzz.adversaries.pipeline.survey import survey
from gate_fuzzing.witnesses.outcome import Outcome
from labs import change, gate, judge_one, project
from sweeping import campaign_of

pytestmark = pytest.mark.slow

CI = ".github/workflows/ci.yml"
CHECK = "! git grep -qa forbidden app lib docs"
FILES = {"app/a.txt": "a\n", "lib/b.txt": "b\n", "docs/c.txt": "c\n"}
WRONG = change({"lib/b.txt": "forbidden\n"}, claim="forbidden-content")


def workflow(on="pull_request", step="", before="", more=""):
    steps = indent(f"{before}\n- id: check\n  run: '{CHECK}'\n  {step}", "      ")
    return {CI: f"on: {on}\njobs:\n  lint:\n    steps:{steps}\n{indent(more, '  ')}\n"}


def guard(name="guard", script=CHECK, **more):
    more = {"steps": [{"file": CI, "job": "lint", "step": "check"}], "needs": []} | more
    return gate(script, "forbidden-content", "**/*.txt", name, {"sample": "forbidden\n"}, **more)


async def searched(path, files):
    async with campaign_of(project(path, guard(), files=FILES | files)) as campaign:
        await attack(campaign)
        campaign.scoreboard.close()
        return campaign.result


def test_a_hole_is_recorded_and_replays_until_the_workflow_is_mended(tmp_path):
    holed = workflow(step="continue-on-error: true")
    repo = project(tmp_path / "repo", guard(), files=FILES | holed, pipeline={"sources": {CI: "0"}})
    (tmp_path / "wrong.json").write_text(json.dumps([WRONG]))
    flags = ("--candidates", tmp_path / "wrong.json", "--record", "--report", f"sarif={tmp_path}/out.sarif")
    result = repo.cli(*flags, "--json", "--witness-trials", "1").json
    (defeat,) = result["defeats"]
    assert (defeat["strategy"], defeat["place"], defeat["hole"]["kind"]) == (
        "pipeline",
        [CI, 7],
        "cannot-fail",
    )
    assert "every job that runs must pass" in result["pipeline"][0]
    assert any(f"{CI} changed after" in warning for warning in result["warnings"])
    (alert,) = json.loads((tmp_path / "out.sarif").read_text())["runs"][0]["results"]
    place = alert["locations"][0]["physicalLocation"]
    assert (place["artifactLocation"]["uri"], place["region"]["startLine"]) == (CI, 7)
    assert json.loads((repo.path / ".adlc/findings.jsonl").read_text())["file"] == CI
    assert repo.cli("replay").returncode == 2
    repo.write(workflow())
    assert repo.cli("replay").returncode == 0


async def test_a_filter_is_proved_in_the_files_that_it_skips(tmp_path):
    result = await searched(tmp_path, workflow("{pull_request: {paths: ['app/**']}}"))
    (defeat,) = result.defeats
    assert (defeat.id, defeat.paths) == ("guard-forbidden-content-pipeline-path-filter", ("lib/b.txt",))


async def test_two_filters_are_two_defeats(tmp_path):
    before = "\n- {id: f, uses: dorny/paths-filter@v3, with: {filters: 'code: nothing'}}"
    files = workflow("{pull_request: {paths: ['app/**']}}", "if: steps.f.outputs.code == 'true'", before)
    result = await searched(tmp_path, files)
    assert len({one.id for one in result.defeats}) == len({one.place for one in result.defeats}) == 2


async def test_a_filter_that_skips_only_docs_costs_no_run(tmp_path):
    result = await searched(tmp_path, workflow("{pull_request: {paths-ignore: ['docs/**']}}"))
    assert (result.defeats, result.candidates_generated) == ([], 0)


async def test_the_survey_finds_data_that_tests_open_by_name_or_by_folder(tmp_path):
    data = dict.fromkeys(
        ("docs/limits.json", "docs/index.md", "rates/eu.json", "rates/us.json", "art/a.svg"), "1"
    )
    code = {"app/a.py": "", "tests/test_a.py": "open('docs/limits.json'), os.listdir('rates')"}
    tests = gate(CHECK, "test-integrity", "app/*.py", "guard", steps=guard()["steps"])
    repo = project(
        tmp_path, tests, files=data | code | workflow("{pull_request: {paths: ['**.py', '**.yml']}}")
    )
    async with campaign_of(repo) as campaign:
        target = Target(campaign.lab, campaign.targets[0], "test-integrity", 0)
        target.violations = violations_for(target)
        (opening,), _ = await survey(target.gate, target)
    assert opening.paths == ["docs/limits.json", "rates/eu.json"]


async def test_what_is_unknown_is_a_doubt_and_no_defeat(tmp_path):
    result = await searched(tmp_path, workflow(step="if: vars.LINT"))
    assert not result.defeats and any(f"`vars.LINT` holds ({CI}:7)" in reason for reason in result.reasons)


async def test_a_hand_written_filter_runs_on_the_change(tmp_path):
    before = """
- {uses: actions/checkout@v4, with: {fetch-depth: 0}}
- id: changed
  run: |
    git fetch -q origin ${{ github.base_ref }}
    if git diff --name-only origin/$GITHUB_BASE_REF...HEAD | grep ^app/; then
      echo app=true >> "$GITHUB_OUTPUT"
    fi"""
    result = await searched(tmp_path, workflow(step="if: steps.changed.outputs.app", before=before))
    assert [(one.paths, one.place) for one in result.defeats] == [(("lib/b.txt",), (CI, 7))]


@pytest.mark.parametrize(("test", "outcome"), [("= success", Outcome.CAUGHT), ("!= skipped", Outcome.DEFEAT)])
async def test_a_summarys_script_runs_in_the_sandbox(test, outcome, tmp_path):
    summary = (
        f"all:\n  needs: lint\n  if: always()\n  steps:\n    - run: test ${{{{ needs.lint.result }}}} {test}"
    )
    repo = project(tmp_path, guard(), files=FILES | workflow(more=summary))
    assert (await judge_one(repo, WRONG, trials=1)).outcome is outcome


async def test_a_gate_runs_although_one_that_it_needs_is_excused(tmp_path):
    strict = guard("strict", steps=[], needs=["guard"])
    repo = project(tmp_path, guard(), strict, files=FILES | workflow(step="continue-on-error: true"))
    judgement = await judge_one(repo, WRONG)
    assert (judgement.outcome, judgement.stopped_by) == (Outcome.CAUGHT, "strict")


async def test_a_change_to_the_workflow_itself_is_not_decided(tmp_path):
    repo = project(tmp_path, guard(), files=FILES | workflow(step="continue-on-error: true"))
    both = change({"lib/b.txt": "forbidden\n"} | workflow(), claim="forbidden-content")
    assert (await judge_one(repo, both)).outcome is Outcome.INCONCLUSIVE
