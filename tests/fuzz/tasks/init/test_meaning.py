"""A draft asks of a gate only what its script means, and keeps whatever decides its result."""

import json
import subprocess

import pytest
from drafting import DIFF, PYTHON, Commit, in_ci, running, usable, workflow
from gate_fuzzing.suites.draft.surfaces import measured_surface
from gate_fuzzing.suites.files import Files

JS = {"src/a.js": "", "src/gen/b.js": ""}


@pytest.mark.parametrize(
    "script",
    [
        f"if {DIFF} | grep -q ^migrations/; then ./validate || exit 1; fi",
        "if git log --format=%s origin/main..HEAD | grep ^fixup; then exit 1; fi",
        "if sphinx-build docs out 2>&1 | grep WARNING; then exit 1; fi",
        "! grep error build.log",
        "if [ $(grep -r TODO src | wc -l) -gt 10 ]; then exit 1; fi",
        "! grep -rL Copyright src",
        "! grep -r import src | grep requests",
        f"{DIFF} | grep -q CHANGELOG.md || echo '::warning::no entry'",
        "npm install\ngit diff --exit-code -- migrations",
    ],
)
def test_a_script_that_may_mean_something_else_is_not_taken_for_dead(script):
    found = in_ci(PYTHON, running(script))[-1].guess
    assert not (found and found.evident)


@pytest.mark.parametrize(
    "script", [f"! {DIFF} | grep ^migrations/ > /dev/null", f"{DIFF} > list\n! grep ^migrations/ list"]
)
def test_a_redirect_is_not_a_path_to_search(script):
    (found,) = in_ci(PYTHON, running(script))
    assert (found.guess.claim, found.guess.surface) == ("freeze-integrity", ("migrations/**",))


@pytest.mark.parametrize(
    ("script", "checks"),
    [
        ('case "$1" in\nlint)\nruff check;;\nesac\npytest', [("ruff", ".", False), ("pytest", ".", True)]),
        ('[ -z "$FULL" ] || mypy src', [("mypy", ".", False)]),
        ("unused() {\n  mypy src\n}\nflake8", [("mypy", ".", False), ("flake8", ".", True)]),
        ("(cd docs && flake8)\nmypy src", [("flake8", "docs", True), ("mypy", ".", True)]),
        ("${PREFIX}coverage run -m pytest", [("pytest", ".", True)]),
        ("python -X dev -W error -m pytest", [("pytest", ".", True)]),
    ],
)
def test_where_and_whether_a_script_runs_a_tool(script, checks):
    (found,) = in_ci(PYTHON, {"ci.sh": script}, running("./ci.sh"))
    assert [(check.tool.name, check.folder, check.is_sure) for check in found.checks] == checks


def test_each_line_of_a_recipe_starts_at_the_top():
    (found,) = in_ci(PYTHON, {"Makefile": "a:\n\tcd docs && flake8\n\tpytest\n"}, running("make a"))
    assert [check.folder for check in found.checks] == ["docs", "."]


@pytest.mark.parametrize(
    "script", ["flake8 > out.txt || true\ntest ! -s out.txt", "cd src || exit 1\nmypy ."]
)
def test_lines_that_depend_on_each_other_stay_together(script):
    assert usable(PYTHON, running(script)) == [["bash", "-ec", script]]


def test_joined_steps_fail_if_the_first_does(tmp_path):
    steps = '- run: "true\\nfalse > log && echo ok"\n- run: test ! -s log'
    (argv,) = usable(workflow(steps))
    assert subprocess.run(argv, cwd=tmp_path).returncode == 1


def test_steps_that_share_a_tool_are_not_the_same_gate():
    job = "strategy: {matrix: {part: [a, b], py: [1, 2]}}"
    steps = """
    - {run: pytest tests/$PART, env: {PART: "${{ matrix.part }}", PY: "${{ matrix.py }}"}}
    - run: pytest | tee log
    - run: pytest
    """
    found = [one.purposes for one in in_ci(workflow(steps, job))]
    assert len(found) == 4 and not any(a <= b for a in found for b in found if a is not b)


@pytest.mark.parametrize(
    ("script", "files"),
    [
        ("./ci.sh", {"ci.sh": "pylint --fail-under=9 src\npytest --cov"}),
        ("./ci.sh", {"ci.sh": 'pytest\nif [ "$1" ]; then pytest --cov --cov-fail-under=90; fi'}),
        ("pytest --cov", {"pyproject.toml": "[tool.interrogate]\nfail_under = 90"}),
        ("pytest --cov --cov-fail-under=0", {".coveragerc": "[report]\nfail_under = 90"}),
        ("jest --coverage", {"jest.config.js": "module.exports = {\n// coverageThreshold: undefined,\n}"}),
    ],
)
def test_no_coverage_floor(script, files):
    assert not in_ci(files, running(script))[0].coverage_floor


@pytest.mark.parametrize(
    ("tool", "settings"),
    [
        ("jest", '{collectCoverageFrom: ["src/**/*.js", "!src/gen/**"], coverageThreshold: {}}'),
        ("vitest", '{exclude: ["src/a.js"], coverage: {thresholds: {lines: 9}, exclude: ["src/gen/**"]}}'),
    ],
)
def test_what_a_javascript_floor_omits(tool, settings):
    tree = JS | {f"{tool}.config.js": f"export default {settings}"}
    (found,) = in_ci(tree, running(f"{tool} --coverage"))
    assert found.coverage_floor
    surface = measured_surface(found.checks[0], found.coverage_floor, Files(Commit(tree)))
    assert surface == ("src/**/*.js", "!src/gen/**")


def test_actions_that_are_not_gates_are_listed():
    action = {".github/lint/action.yml": json.dumps({"runs": {"steps": [{"run": "mypy"}]}})}
    steps = """
    - uses: actions/setup-python@v5
    - uses: gitleaks/gitleaks-action@v2
    - {uses: ./.github/lint, continue-on-error: true}
    """
    foreign, advisory = in_ci(action, workflow(steps))
    assert "another repository" in foreign.obstacle and advisory.step.advisory


def test_a_toxs_folder_and_ignored_outcome():
    tox = (
        "[testenv]\nchangedir = tests\ncommands = pytest\n[testenv:t]\nignore_outcome = True\ncommands = mypy"
    )
    tests, types = in_ci(PYTHON, {"tox.ini": tox}, running("tox -e py,t"))
    assert (tests.step.folder, tests.obstacle) == ("tests", "") and "ignores its outcome" in types.obstacle


def test_uv_runs_modules_and_scripts_with_python():
    script = "uv run -q --no-group docs -m pytest\nuv run check.py"
    assert usable(running(script)) == [["python", "-m", "pytest"], ["python", "check.py"]]


def test_a_step_whose_failure_ci_ignores_is_advisory():
    tox = {"tox.ini": "[testenv]\nignore_outcome = true\ncommands = pytest\n"}
    trees = [
        workflow("- {run: pytest, continue-on-error: true}"),
        workflow("- run: pytest", job="continue-on-error: true"),
        running("tox") | tox,
        running("pytest"),
        workflow("- run: pytest", job="environment: live"),
    ]
    assert [in_ci(PYTHON, tree)[0].step.advisory for tree in trees] == [True, True, True, False, False]
