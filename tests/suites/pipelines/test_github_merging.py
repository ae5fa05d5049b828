"""Whether a change that the tests reject would merge on GitHub, and the line that lets it."""

from textwrap import dedent, indent

import pytest
from pipelines import CI, SOURCE, answer, decision, ruleset, ties_for

TESTS = "test:\n  steps:\n    - run: pytest\n"
ELSEWHERE = "rates/tax.py"


def ci(*jobs, on="pull_request", path=CI):
    return {path: f"on: {on}\njobs:\n" + "".join(indent(dedent(job).strip(), "  ") + "\n" for job in jobs)}


def job(name, *lines, steps=("run: pytest",)):
    body = [*lines, "steps:", *("  - " + step.replace("\n", "\n    ") for step in steps)]
    return f"{name}:\n" + indent("\n".join(body), "  ")


@pytest.mark.parametrize(
    ("setting", "path", "merges"),
    [
        ("paths: ['src/**']", SOURCE, False),
        ("paths: ['src/**']", ELSEWHERE, True),
        ("paths: ['src/*']", SOURCE, True),
        ("paths: ['*.py']", SOURCE, True),
        ("paths: ['**.py']", SOURCE, False),
        ("paths: ['**/*.py']", "setup.py", False),
        ("paths: ['src/**', '!src/shop/**']", SOURCE, True),
        ("paths: ['src/**', '!src/shop/**', '**/core.py']", SOURCE, False),
        ("paths: ['**/*.pyi?']", SOURCE, False),
        ("paths-ignore: ['docs/**', '**.md']", SOURCE, False),
        ("paths-ignore: ['rates/**']", ELSEWHERE, True),
    ],
)
def test_path_filters(setting, path, merges):
    tree = ci(TESTS, on=f"\n  pull_request:\n    {setting}")
    assert answer(tree, path) == (f"path-filter: {setting}" if merges else "stopped")


@pytest.mark.parametrize(
    ("on", "expected"),
    [
        ("{pull_request: {paths: [x]}, push: }", "stopped"),
        ("{pull_request: {paths: [x]}, merge_group: }", "stopped"),
        ("{pull_request: {paths: [x]}, push: {branches: [main]}}", "path-filter"),
        ("{push: {branches: [main]}}", "trigger"),
        ("{pull_request: {branches: [master]}}", "stopped"),
        ("{pull_request: {branches: [master]}, push: {branches: [main]}}", "trigger"),
        ("{pull_request: {branches: ['ma*']}}", "stopped"),
        ("{pull_request: {branches: [main, 'v[a-Z]']}}", "stopped"),
        ("pull_request_target", "cannot-fail"),
    ],
)
def test_triggers(on, expected):
    assert answer(ci(TESTS, on=on)).partition(":")[0] == expected


def test_a_required_check_that_does_not_start_stays_pending():
    filtered = ci(TESTS, on="{pull_request: {paths: ['src/**']}}") | ruleset("test")
    assert answer(filtered, ELSEWHERE) == "stopped"
    stand_in = job("test", steps=["run: echo skipped"])
    twin = ci(stand_in, on="{pull_request: {paths-ignore: ['src/**']}}", path=".github/workflows/skip.yml")
    assert answer(filtered | twin, ELSEWHERE).startswith("path-filter")


def test_another_workflow_may_cover_what_a_filter_skips():
    filtered, other = ci(TESTS, on="{pull_request: {paths: [x]}}"), ".github/workflows/more.yml"
    assert answer(filtered | ci(job("all", steps=["run: pytest -v"]), path=other)) == "stopped"
    assert answer(filtered | ci(job("all", steps=["run: pytest -m slow"]), path=other)) == "unknown"
    assert answer(filtered | ci("all:\n  uses: org/ci/.github/workflows/py.yml@v1", path=other)) == "unknown"
    installs = job("all", steps=["run: pip install pytest ruff", "run: ruff check ."])
    assert answer(filtered | ci(installs, path=other)).startswith("path-filter")


@pytest.mark.parametrize(
    ("action", "output", "line"),
    [
        (
            "dorny/paths-filter@v3\nwith:\n  filters: |\n    docs: ['*.md']\n    code:\n      - src/**",
            "code",
            "code:",
        ),
        ("tj-actions/changed-files@v46\nwith:\n  files: src", "any_changed", "files: src"),
        (
            "tj-actions/changed-files@v46\nwith:\n  files_ignore: rates/**",
            "any_modified",
            "files_ignore: rates/**",
        ),
        (
            "tj-actions/changed-files@v46\nwith:\n  files_yaml: |\n    py: [src/**]",
            "py_any_changed",
            "py: [src/**]",
        ),
    ],
)
def test_filter_actions(action, output, line):
    step = f"id: f\nuses: {action}"
    changes = job("changes", "outputs:", f"  run: ${{{{ steps.f.outputs.{output} }}}}", steps=[step])
    by_job = ci(changes, job("test", "needs: changes", "if: needs.changes.outputs.run == 'true'"))
    by_step = ci(job("test", steps=[step, f"run: pytest\nif: steps.f.outputs.{output} == 'true'"]))
    for tree in (by_job, by_step | ruleset("test")):
        assert (answer(tree), answer(tree, ELSEWHERE)) == ("stopped", f"path-filter: {line}")


def test_an_output_that_the_job_does_not_declare():
    changes = job("changes", steps=["id: f\nuses: dorny/paths-filter@v3\nwith: {filters: 'code: src/**'}"])
    found = decision(ci(changes, job("test", "needs: changes", "if: needs.changes.outputs.code == 'true'")))
    assert found.merges and "has no output `code`" in found.hole.what


CONTAINS = "if: contains(needs.*.result, 'failure')\nrun: exit 1"
ALL_GREEN = "uses: re-actors/alls-green@release/v1\nwith:\n  jobs: ${{ toJSON(needs) }}"


@pytest.mark.parametrize(
    ("condition", "step", "expected"),
    [
        ("", CONTAINS, "summary: needs: [test]"),
        ("", ALL_GREEN, "summary: needs: [test]"),
        ("if: success()", "run: echo ok", "summary: if: success()"),
        ("if: always()", "run: echo ok", "summary: - run: echo ok"),
        ("if: always()", CONTAINS, "stopped"),
        ("if: ${{ !cancelled() }}", ALL_GREEN, "stopped"),
        ("if: always()", ALL_GREEN + "\n  allowed-failures: test", "summary: allowed-failures: test"),
        ("if: always()", ALL_GREEN + "\n  allowed-skips: test", "stopped"),
        (
            "if: always()",
            CONTAINS.replace("failure", "failed"),
            "summary: - if: contains(needs.*.result, 'failed')",
        ),
        ("if: always()", "run: test ${{ needs.test.result }} = success", "stopped"),
        ("if: always()", 'env: {R: "${{ needs.test.result }}"}\nrun: test $R != skipped', "summary"),
        ("if: always()", "run: missing-program '${{ toJSON(needs) }}' || exit 1", "unknown"),
        (
            "if: always()",
            "uses: actions/github-script@v7\n"
            + CONTAINS.replace("run: exit 1", "with: {script: core.setFailed()}"),
            "stopped",
        ),
    ],
)
@pytest.mark.parametrize("rules", [{}, ruleset("all-green")])
def test_summary_jobs(condition, step, expected, rules):
    tree = ci(TESTS, job("all-green", "needs: [test]", condition, steps=[step])) | rules
    assert answer(tree).startswith(expected)


def test_a_summary_that_takes_a_skipped_job_for_passed():
    build = job("build", "needs: test", steps=["run: make"])
    summary = job("gate", "needs: build", "if: always()", steps=[CONTAINS])
    assert answer(ci(TESTS, build, summary) | ruleset("gate")).startswith("summary: - if: contains")


@pytest.mark.parametrize(
    "other",
    [
        job("deploy", "needs: test", steps=["run: echo deploying"]),
        job("status", "needs: test", "if: failure()", steps=["run: echo failed"]),
        job(
            "summary",
            "needs: test",
            "if: always()",
            steps=["run: echo ${{ needs.test.result }} >> $GITHUB_STEP_SUMMARY"],
        ),
        job("check", "needs: test", steps=["run: mypy ."]),
        *(
            job(name, "needs: test", "if: always()", steps=[step])
            for name, step in (
                ("notify", "run: if [ ${{ needs.test.result }} = success ]; then echo good; fi"),
                ("notify", "run: echo the test job ended in ${{ needs.test.result }}"),
                ("notify", "run: |\n  [ ${{ needs.test.result }} = success ] && echo good || echo bad"),
                (
                    "results",
                    "uses: actions/github-script@v7\nwith:\n  script: post('${{ needs.test.result }}')",
                ),
            )
        ),
    ],
)
def test_jobs_that_sum_up_nothing(other):
    assert answer(ci(TESTS, other)) == "stopped"


def test_required_checks():
    lint = job("lint", steps=["run: mypy ."])
    tree = ci(TESTS, lint)
    assert answer(tree | ruleset("lint")) == "not-required: test:"
    assert answer(tree | ruleset("lint"), required=("test",)) == "stopped"
    assert answer(tree | ruleset("lint", enforcement="disabled")) == "stopped"
    assert (
        answer(tree | ruleset("lint", conditions={"ref_name": {"include": ["refs/heads/v*"]}})) == "stopped"
    )
    settings = "branches: [{name: main, protection: {required_status_checks: {contexts: [lint]}}}]"
    assert answer(tree | {".github/settings.yml": settings}) == "not-required: test:"
    forgetful = ci(TESTS, lint, job("gate", "needs: [lint]", "if: always()", steps=[ALL_GREEN]))
    assert (answer(forgetful | ruleset("gate")), answer(forgetful)) == ("summary: needs: [lint]", "stopped")
    waiter = ci(job("wait", steps=["uses: upsidr/merge-gatekeeper@v1"]), path=".github/workflows/wait.yml")
    assert answer(tree | waiter | ruleset("wait")) == "stopped"


@pytest.mark.parametrize(
    ("name", "required", "merges"),
    [
        ("", "test (3.12)", False),
        ("", "test (3.11)", True),
        ("name: Python ${{ matrix.py }}", "Python 3.12", False),
        ("name: Python ${{ matrix.py }}", "Python 3.11", True),
        ("name: Python ${{ vars.NAME }}", "Python latest", False),
    ],
)
def test_the_names_of_a_matrix(name, required, merges):
    matrix = "strategy: {matrix: {py: ['3.11', '3.12']}}"
    tree = ci(job("test", name, matrix, steps=["run: pytest\nif: matrix.py == '3.12'"])) | ruleset(required)
    assert decision(tree).merges is merges


def test_continue_on_error():
    step, hole = "id: t\nrun: pytest\ncontinue-on-error: true", "cannot-fail: continue-on-error: true"
    assert answer(ci(job("test", steps=[step]))) == hole
    assert answer(ci(job("test", steps=[step, "if: steps.t.outcome == 'failure'\nrun: exit 1"]))) == "stopped"
    assert answer(ci(job("test", steps=[step, "if: steps.t.conclusion == 'failure'\nrun: exit 1"]))) == hole
    assert answer(ci(job("test", steps=[step, "if: failure()\nrun: exit 1"]))) == hole
    assert answer(ci(job("test", steps=[step, "if: steps.t.outcome == 'failure'\nrun: pytest"]))) == "stopped"
    assert answer(ci(job("test", steps=[step, "uses: dorny/test-reporter@v1"]))) == "unknown"
    allowed = ci(job("test", "continue-on-error: true"))
    assert (answer(allowed), answer(allowed | ruleset("test"))) == (hole, "stopped")


@pytest.mark.parametrize(
    ("step", "expected"),
    [
        ("uses: actions/github-script@v7\nwith: {script: throw new Error()}", "stopped"),
        ("run: /bin/false", "stopped"),
        ("run: sh fail.sh", "stopped"),
        ("run: echo '# Tests'; exit 1", "stopped"),
        ("uses: some/always-fail@v1", "unknown"),
        ("uses: actions/upload-artifact@v4", "cannot-fail"),
        ("run: cat test.log; exit 0", "cannot-fail"),
        ("run: echo ${{ steps.t.outcome }} ${{ vars.TEAM }} >> $GITHUB_STEP_SUMMARY", "cannot-fail"),
    ],
)
def test_what_a_later_step_does_about_an_outcome(step, expected):
    steps = ["id: t\nrun: pytest\ncontinue-on-error: true", f"if: steps.t.outcome != 'success'\n{step}"]
    assert answer(ci(job("test", steps=steps))).startswith(expected)


@pytest.mark.parametrize(("wanted", "expected"), [("!= 'success'", "stopped"), ("== 'skipped'", "summary")])
def test_a_summary_that_goes_through_an_output(wanted, expected):
    note = "id: a\nrun: echo end=${{ needs.test.result }} >> $GITHUB_OUTPUT"
    summary = job(
        "gate", "needs: test", "if: always()", steps=[note, f"if: steps.a.outputs.end {wanted}\nrun: exit 1"]
    )
    assert answer(ci(TESTS, summary)).startswith(expected)


def test_what_is_not_seen_may_stop_the_merge():
    holed = ci(job("test", steps=["run: pytest\ncontinue-on-error: true"]))
    assert decision(holed | ruleset("test", "license/cla")).merges
    assert "`buildkite/shop`" in decision(holed | ruleset("test", "buildkite/shop")).unknown
    assert "more.yml" in decision(holed | {".github/workflows/more.yml": "on: ["}).unknown


def test_a_gate_with_no_claim_that_never_stops_a_merge_draws_a_warning():
    assert ties_for(ci(TESTS))[0].warnings == []
    (warning,) = ties_for(ci(job("test", "continue-on-error: true")))[0].warnings
    assert f"{CI}:4: job test has `continue-on-error`" in warning


def test_an_experimental_row():
    allowed = "continue-on-error: ${{ matrix.new }}"
    matrix = (
        "strategy: {matrix: {py: ['3.12'], new: [false], include: [{py: '3.15', new: true, part: slow}]}}"
    )
    assert answer(ci(job("test", allowed, matrix))) == "stopped"
    only_there = job("test", allowed, matrix, steps=["run: pytest ${{ matrix.part }}\nif: matrix.part"])
    assert answer(ci(only_there)) == f"cannot-fail: {allowed}"


@pytest.mark.parametrize(
    ("condition", "expected"),
    [
        ("vars.RUN_TESTS == 'true'", "unknown"),
        ("contains(github.event.pull_request.labels.*.name, 'test')", "unknown"),
        ("true && !contains(github.event.pull_request.labels.*.name, 'skip')", "stopped"),
        ("vars.A || github.event_name == 'pull_request'", "stopped"),
        ("github.repository == 'shop/shop' && !github.event.pull_request.draft", "stopped"),
        ("github.actor != 'dependabot[bot]'", "stopped"),
        ("github.event_name == 'push'", "condition"),
    ],
)
def test_conditions(condition, expected):
    tree = ci(job("test", f"if: {condition}"), on="{pull_request: , push: {branches: [main]}}")
    assert answer(tree).partition(":")[0] == expected


def test_an_unknown_that_does_not_matter():
    docs = job("docs", "if: vars.DOCS", steps=["run: mkdocs build"])
    assert (
        answer(ci(TESTS, docs, job("gate", "needs: [test, docs]", "if: always()", steps=[CONTAINS])))
        == "stopped"
    )


def test_called_workflows_and_local_actions():
    inputs = "{workflow_call: {inputs: {soft: {type: boolean}}}}"
    called = ci(
        job("unit", steps=["run: pytest\ncontinue-on-error: ${{ inputs.soft }}"]),
        on=inputs,
        path=".github/workflows/unit.yml",
    )
    caller = "call:\n  uses: ./.github/workflows/unit.yml\n"
    assert answer(called | ci(caller) | ruleset("call / unit")) == "stopped"
    assert answer(called | ci(caller + "  with: {soft: true}")).startswith("cannot-fail: continue-on-error")
    assert (
        answer(called | ci(caller, job("done", "needs: call", steps=["run: echo"]))) == "summary: needs: call"
    )
    action = {"tools/test/action.yml": "runs:\n  steps:\n    - {run: pytest, shell: bash}"}
    assert answer(action | ci(job("test", steps=["uses: ./tools/test"]))) == "stopped"
    lenient = ci(job("test", steps=["uses: ./tools/test\ncontinue-on-error: true"]))
    assert answer(action | lenient) == "cannot-fail: continue-on-error: true"


def test_a_workflow_that_changed_after_the_draft():
    then = ci(job("test", steps=["name: Test\nrun: pytest\ncontinue-on-error: true"]))
    assert answer(ci(job("renamed", steps=["name: Other\nrun: pytest"])), then=then) == "stopped"
    assert "no longer has its step" in decision(ci(job("test", steps=["run: mypy ."])), then=then).unknown
    assert (
        answer(ci(job("test", "if: false", steps=["name: Test\nrun: pytest"])), then=then)
        == "condition: if: false"
    )
    assert (
        answer(ci(job("test", steps=["name: Test\nrun: pytest"]), on="schedule"), then=then)
        == "trigger: on: schedule"
    )


def test_what_was_assumed_is_said():
    tree = ci(TESTS, job("gate", "needs: test", steps=[ALL_GREEN]))
    assert f"a summary job ({CI}:6)" in ties_for(tree)[0].assumed[0]
    (said,) = ties_for(tree | ruleset("gate", "codecov/patch"))[0].assumed
    assert ".github/rulesets/main.json" in said and "No workflow makes codecov/patch" in said
