"""From a repository's files to proposed gates, with nothing run."""

import json
import shlex

import pytest
from drafting import DIFF, PYTHON, Commit, in_ci, proposals, running, usable, workflow
from gate_fuzzing.suites.draft.layout import source_files
from gate_fuzzing.suites.draft.proposals import propose
from gate_fuzzing.suites.draft.steps import parts_of
from gate_fuzzing.suites.draft.surfaces import guarded, lint_surface, measured_surface, without
from gate_fuzzing.suites.files import Files
from gate_fuzzing.suites.pipelines.model import Step
from gate_fuzzing.suites.reach.exclusions import omitted_from_coverage
from hypothesis import given
from hypothesis import strategies as st


@pytest.mark.parametrize(
    ("shell", "flags"),
    [
        ("", ["-ec"]),
        ("bash", ["-eo", "pipefail", "-c"]),
        ("bash {0}", ["-c"]),
        ("bash -el {0}", ["-e", "-c"]),
    ],
)
def test_a_step_keeps_its_shells_flags(shell, flags):
    steps = "- run: pytest | tee log" + (f"\n  shell: {shell}" if shell else "")
    assert usable(workflow(steps)) == [["bash", *flags, "pytest | tee log"]]


def test_defaults_folder_and_variables():
    job = """
    defaults: {run: {shell: bash, working-directory: src}}
    env: {MODE: strict, FORCE_COLOR: "1", TOKEN: "${{ secrets.TOKEN }}"}
    """
    first, second = in_ci(PYTHON, workflow("- run: mypy .\n- run: ./check $TOKEN", job))
    assert (first.gate.run, first.gate.cwd) == (("env", "MODE=strict", "mypy", "."), "{{clone}}/src")
    assert "$TOKEN" in second.obstacle


@pytest.mark.parametrize(
    ("step", "reason"),
    [
        ("run: python -m pip install -e '.[test]'", "installs"),
        ("run: npm ci", "installs"),
        ("run: if [ -f r.txt ]; then pip install -r r.txt; fi", "installs"),
        ("run: python -m pip list", "checks nothing"),
        ("run: echo done", "checks nothing"),
        ("run: twine upload dist/*", "publishes"),
        ("run: npm publish", "publishes"),
        ("run: ./scripts/deploy.sh", "publishes"),
        ("run: npx jest --watch", "watches"),
        ("run: nox -s lint", "network"),
        ("run: ruff check ${{ steps.changed.outputs.files }}", "only GitHub knows"),
        ("run: pytest\n  shell: pwsh", "pwsh"),
    ],
)
def test_steps_that_are_not_gates(step, reason):
    (found,) = in_ci(workflow(f"- {step}"))
    assert reason in found.obstacle


@pytest.mark.parametrize("on", ["schedule", "{push: {tags: ['v*']}}", "{pull_request: {types: [closed]}}"])
def test_workflows_that_no_change_starts(on):
    assert in_ci(workflow("- run: pytest", on=on)) == []


@pytest.mark.parametrize("command", ["pytest -v", "go test -v", "yarn prettier", "./check list"])
def test_checks_that_look_like_chores(command):
    package = {"package.json": json.dumps({"scripts": {"prettier": "prettier --check ."}})}
    assert usable(package, running(command)) == [command.split()]


def test_a_script_is_cut_only_where_that_changes_nothing():
    assert usable(running("pip install .\nuv run --frozen ruff check .\nmypy src")) == [
        ["ruff", "check", "."],
        ["mypy", "src"],
    ]
    # `bash -e` ignores a failure of ruff here.
    hole = "ruff check . && echo ok\nmypy src"
    assert usable(running(hole)) == [["bash", "-ec", hole]]


def test_a_matrix_gives_each_distinct_command_once():
    job = "strategy: {matrix: {os: [ubuntu-latest, windows-latest], py: [3.9, '3.10'], part: [unit, slow]}}"
    steps = """
    - run: pytest tests/${{ matrix.part }}
    - {run: mypy ., if: "matrix.py == '3.10'"}
    - {run: pyright, if: "runner.os == 'Windows'"}
    """
    assert sorted(usable(workflow(steps, job))) == [
        ["mypy", "."],
        ["pytest", "tests/slow"],
        ["pytest", "tests/unit"],
    ]


def test_the_base_of_a_pull_request():
    checkout = "- {uses: actions/checkout@v4, with: {fetch-depth: 2}}\n"
    steps = (
        checkout
        + "- run: ./check origin/${{ github.base_ref }} ${{ github.event.pull_request.base.sha }} HEAD^"
    )
    (found,) = in_ci(workflow(steps, on="pull_request"))
    assert found.gate.run == ("./check", "origin/trunk", "{{baseline}}", "HEAD^")
    assert found.step.checkout.depth == 2


def test_local_workflows_and_actions_are_followed():
    files = {
        ".github/workflows/a.yml": (
            "on: push\njobs: {x: {uses: ./.github/workflows/b.yml, with: {what: src}}}"
        ),
        ".github/workflows/b.yml": """
            on: {workflow_call: {}}
            jobs:
              y:
                steps:
                  - run: mypy ${{ inputs.what }}
                  - uses: ./.github/actions/lint
                  - uses: pre-commit/action@v3
        """,
        ".github/actions/lint/action.yml": "runs: {steps: [{run: flake8, shell: bash}]}",
    }
    assert usable(files) == [["mypy", "src"], ["flake8"], ["pre-commit", "run", "--all-files"]]


def test_a_coverage_report_joins_its_tests():
    steps = "- run: coverage run --source=shop -m pytest\n- run: coverage report"
    settings = {".coveragerc": "[report]\nfail_under = 90\nomit = */gen/*\n"}
    (found,) = in_ci(PYTHON, settings, workflow(steps))
    surface = measured_surface(found.checks[0], found.coverage_floor, Files(Commit(PYTHON | settings)))
    assert surface == ("src/shop/**/*.py", "!**/gen/**")
    assert not in_ci(PYTHON, workflow(steps))[0].coverage_floor


def test_a_coverage_plugin_brings_its_own_floor_and_omits():
    steps = "- run: coverage run --source=shop -m pytest\n- run: coverage report"
    settings = {"pyproject.toml": '[tool.coverage]\nrun.plugins = ["covdefaults"]\n'}
    (found,) = in_ci(PYTHON, settings, workflow(steps))
    files = Files(Commit(PYTHON | settings))
    assert found.coverage_floor
    assert "*/__main__.py" in omitted_from_coverage(found.checks[0], found.coverage_floor, files)


def test_a_tasks_folder_is_tooling_only_beside_src():
    def own(*paths):
        return source_files(Files(Commit(dict.fromkeys(paths, ""))), ".", "python")

    assert own("src/shop/a.py", "tasks/release.py") == ["src/shop/a.py"]
    assert own("shop/a.py", "tasks/mail.py") == ["shop/a.py", "tasks/mail.py"]


def test_tox_stands_for_its_commands():
    tox = """
    [tox]
    envlist = py{311,312}, lint
    [testenv]
    commands =
        pytest {posargs:tests}
        lint: flake8 {toxinidir}/src
        - pylint src
    """
    assert usable({"tox.ini": tox}, running("tox -e py311")) == [["pytest", "tests"]]
    assert [one.step.script for one in proposals({"tox.ini": tox})] == [
        "pytest tests",
        "flake8 {{clone}}/src",
    ]


def test_scripts_and_targets_that_only_run_others():
    scripts = {"test": "npm run lint && npm run unit", "lint": "eslint .", "unit": "c8 --100 node --test"}
    scripts |= {"test:watch": "jest --watch", "format": "prettier --write ."}
    found = proposals({"package.json": json.dumps({"scripts": scripts})})
    assert [(one.name, bool(one.coverage_floor)) for one in found if not one.obstacle] == [
        ("npm-lint", False),
        ("npm-unit", True),
    ]
    makefile = "all: a b\na:\n\truff check .\nb:\n\tpytest\n"
    assert usable({"Makefile": makefile}, running("make all")) == [["make", "a"], ["make", "b"]]


@pytest.mark.parametrize(
    ("command", "settings", "surface"),
    [
        ("ruff check .", "", "docs/**/*.py src/**/*.py tests/**/*.py *.py"),
        ("ruff check src", '[tool.ruff]\nexclude = ["*_pb2.py"]', "src/**/*.py !**/*_pb2.py"),
        ("flake8 src tests --exclude gen", "", "src/**/*.py tests/**/*.py !**/gen/**"),
        ("mypy", '[tool.mypy]\nfiles = ["src"]\nexclude = "/gen/"', "src/**/*.py !src/shop/gen/**"),
        ("python -m mypy -p shop", "", "src/shop/**/*.py"),
    ],
)
def test_a_linters_surface(command, settings, surface):
    tree = PYTHON | {"pyproject.toml": settings}
    assert lint_surface(in_ci(tree, running(command))[0].checks[0], Files(Commit(tree))) == tuple(
        surface.split()
    )


@pytest.mark.parametrize(
    ("script", "claim", "surface", "options"),
    [
        (f"if {DIFF} | grep '^migrations/'; then exit 1; fi", "freeze-integrity", "migrations/**", {}),
        (
            "git diff --quiet --diff-filter=MD origin/main -- migrations",
            "freeze-integrity",
            "migrations/**",
            {"allow": ("add",)},
        ),
        (
            f"{DIFF} | grep -q CHANGELOG.md",
            "companion-change",
            "src/**/*.py",
            {"requires": ("CHANGELOG.md",)},
        ),
        (
            "! grep -rn 'breakpoint()' src --include='*.py'",
            "forbidden-content",
            "src/**/*.py",
            {"pattern": r"breakpoint\(\)"},
        ),
        (
            "! git diff origin/main | grep -E '^\\+.*(TODO|FIXME)'",
            "forbidden-content",
            "src/**/*.py",
            {"pattern": "(TODO|FIXME)"},
        ),
        (
            "! git grep noqa -- '*.py' ':!docs'",
            "no-suppression",
            "**/*.py !**/docs/**",
            {"markers": ("# noqa",)},
        ),
    ],
)
def test_hand_written_gates(script, claim, surface, options):
    guess = in_ci(PYTHON, running(script))[0].guess
    assert (guess.claim, guess.surface) == (claim, tuple(surface.split()))
    assert {key: getattr(guess.options, key) for key in options} == options


@pytest.mark.parametrize(
    "steps",
    [
        "- run: python gen.py\n- run: git diff --exit-code -- migrations",
        f"- run: {DIFF} -- migrations",
        f"- run: if {DIFF} | grep ^src/; then {DIFF} | grep ^tests/; fi",
    ],
)
def test_other_uses_of_git_diff_freeze_nothing(steps):
    assert [one.guess for one in in_ci(PYTHON, workflow(steps))] == [None]


def test_a_list_of_checksums_freezes_its_files():
    sums = {"SHA256SUMS": "0" * 64 + "  migrations/001.sql\n"}
    (found,) = in_ci(PYTHON, sums, running("sha256sum -c SHA256SUMS"))
    assert (found.name, found.guess.surface) == ("frozen-paths", ("migrations/001.sql",))


def test_projects_below_the_top():
    package = json.dumps({"scripts": {"test": "jest"}})
    files = {"web/package.json": package, "examples/package.json": package}
    found = proposals(files, {"api/pyproject.toml": "[tool.mypy]", "api/app/a.py": ""})
    assert [(one.name, one.step.script, one.gate.cwd) for one in found] == [
        ("web-npm-test", "npm test", "{{clone}}/web"),
        ("api-mypy", "mypy app", "{{clone}}/api"),
    ]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_files_saved_on_windows(encoding):
    ((path, text),) = running("ruff check .\npytest").items()
    assert usable({path: text.replace("\n", "\r\n").encode(encoding)}) == [["ruff", "check", "."], ["pytest"]]


@pytest.mark.parametrize(
    ("path", "text"),
    [(".github/workflows/ci.yml", "on: ["), ("package.json", '{"scripts": {"test": "jest"},}')],
)
def test_a_broken_file_is_reported_and_the_rest_is_read(path, text):
    files = Files(Commit({path: text, "pyproject.toml": "[tool.mypy]"}))
    assert [one.name for one in propose(files, "main")] == ["mypy"]
    assert list(files.problems) == [path]


KEYS = "jobs steps run uses with env strategy matrix include if shell defaults scripts test repos hooks id"
TEXTS = st.text("ab '\"$&|(){}*!\\\n", max_size=12) | st.sampled_from(["pytest", "tox", "npm test", "./"])
SHAPES = st.recursive(
    TEXTS,
    lambda inner: (
        st.lists(inner, max_size=3) | st.dictionaries(st.sampled_from(KEYS.split()), inner, max_size=4)
    ),
)


@given(SHAPES, st.sampled_from(["", "git diff --quiet ", "! grep -r ", "cd ", "make ", "tox "]), TEXTS)
def test_any_shape_of_file_gives_runnable_commands(shape, start, rest):
    steps = [shape, {"run": start + rest, "env": shape}]
    files = {
        ".github/workflows/a.yml": json.dumps({"on": "push", "jobs": {"a": shape, "b": {"steps": steps}}}),
        "package.json": json.dumps(shape),
        ".pre-commit-config.yaml": json.dumps(shape),
    }
    assert all(one.gate.run and one.name for one in proposals(PYTHON, files))


@given(st.lists(st.text("ab '\"$&|;*#", min_size=1, max_size=6), max_size=4))
def test_quoted_words_survive(words):
    (part,) = parts_of(Step(shlex.join(["tool", *words]), "ci.yml"))
    assert list(part.argv) in (["tool", *words], ["bash", "-ec", shlex.join(["tool", *words])])


@given(st.sets(st.sampled_from(sorted(PYTHON))))
def test_excluding_files_leaves_exactly_the_rest(skipped):
    files = Files(Commit(PYTHON))
    assert set(guarded(without(("**",), skipped.__contains__, files), files)) == set(PYTHON) - skipped
