"""What `init` leaves out is kept, and every report names it."""

import pytest
from drafting import PYTHON, Commit, in_ci, proposals, running, workflow
from gate_fuzzing.fuzz.reports.files import FORMATS, render
from gate_fuzzing.fuzz.reports.text import print_result
from gate_fuzzing.fuzz.tasks.init.gates import Drafted
from gate_fuzzing.fuzz.tasks.init.left_out import Omission, after_failure, for_the_suite
from gate_fuzzing.fuzz.tasks.init.redundancy import DUPLICATE, next_batch, why_redundant
from gate_fuzzing.fuzz.tasks.init.report import left_out
from gate_fuzzing.sandbox.process import Ending
from gate_fuzzing.suites.draft.origins.hooks import CONFIG
from gate_fuzzing.suites.files import Files
from gate_fuzzing.suites.model import Gate, LeftOut, Suite
from gate_fuzzing.suites.reach.checks import OtherSteps, checks_of
from gate_fuzzing.witnesses.preflight import Failure
from sample_results import finding, result_of

CHECKS = [
    LeftOut("hook yesqa", reason="not installed", reads=("**/*.py",)),
    LeftOut("hook yamlfmt", reason="not installed", reads=("**/*.yml",)),
    LeftOut("pytest slow", reason="it needs the network", reads=("**",), claims=("test-integrity",)),
]
RESULT = result_of(finding(paths=("app/a.py",)), left_out=CHECKS)


def test_a_defeat_names_only_the_checks_that_might_catch_it():
    assert RESULT.defeats[0].might_be_caught_by == ("hook yesqa",)


@pytest.mark.parametrize("name", ["terminal", *FORMATS])
def test_every_report_names_them(name, capsys):
    print_result(RESULT)
    text = capsys.readouterr().out if name == "terminal" else render(RESULT, name)
    text = text.decode() if isinstance(text, bytes) else text
    assert all(check.command in text for check in CHECKS)
    assert "might catch this" in text or "mightBeCaughtBy" in text


def test_the_suite_keeps_the_pipelines_checks_only():
    steps = "- run: pip install a\n- run: mypy src\n- uses: a/scanner@v1\n- uses: a/release-notes@v1"
    found = proposals(PYTHON, {"Makefile": "lint:\n\tflake8\n"}, workflow(steps))
    kept = for_the_suite([Omission(one, one.obstacle or "it fails") for one in found], [])
    assert {one.command: one.reads for one in kept} == {
        "mypy src": ("**/*.py", "**/*.pyi"),
        "uses: a/scanner": ("**",),
        "uses: a/release-notes": (),
    }


@pytest.mark.parametrize(
    ("in_ci", "own", "reason"),
    [
        ("ruff check src", "ruff check .", "CI runs only `ruff check src`, which checks less"),
        (
            "pytest tests/test_core.py",
            "pytest",
            "CI runs only `pytest tests/test_core.py`, which checks less",
        ),
        ("ruff check", "ruff check src", DUPLICATE),
        ("python -m unittest", "pytest", DUPLICATE),
    ],
)
def test_a_wider_command_is_not_called_a_copy(in_ci, own, reason):
    tree = PYTHON | {"tests/test_more.py": "", "Makefile": f"check:\n\t{own}\n"} | running(in_ci)
    first, second, *_ = every = proposals(tree)
    assert why_redundant(second, [first], every, Files(Commit(tree))) == reason


@pytest.mark.parametrize(
    ("output", "reason"),
    [
        ("xargs: lcov: No such file or directory", "lcov is not installed"),
        ("env: \u2018lcov\u2019: No such file or directory", "lcov is not installed"),
        ("make[1]: lcov: No such file or directory", "lcov is not installed"),
        ("/usr/bin/env: 'node': No such file or directory", "node is not installed"),
        ("bash: line 1: lcov: command not found", "lcov is not installed"),
        ("/usr/bin/python3: No module named mypy", "mypy is not installed"),
        (
            "Could not find a version that satisfies the requirement a (from versions: none)",
            "it needs the net",
        ),
    ],
)
def test_a_failure_is_blamed_on_its_cause(output, reason):
    (proposal,) = in_ci(PYTHON, running("find . | xargs mypy"))
    failure = Failure("gate", "exit 127", output, "", Ending.EXITED)
    assert after_failure(proposal, failure, Suite(gates=()), [], []).reason.startswith(reason)


def test_a_command_is_listed_once_however_many_pythons_run_it():
    steps = "- uses: actions/setup-python@v5\n  with: {python-version: '${{ matrix.py }}'}\n- run: mypy src"
    found = in_ci(PYTHON, workflow(steps, "strategy: {matrix: {py: ['3.11', '3.13t', pypy3.10]}}"))
    drafted = Drafted(Suite(gates=()), left_out=[Omission(one, one.obstacle or "it fails") for one in found])
    assert len(found) == 3
    assert left_out(drafted)[2:] == ["  mypy src  (.github/workflows/ci.yml)", "      it fails"]


@pytest.mark.parametrize("beside", [{}, running("mypy src")])
def test_another_systems_pipeline_might_catch_any_change(beside):
    found = proposals(PYTHON, {".circleci/config.yml": "jobs: {}"}, beside)
    (kept,) = for_the_suite([Omission(one, one.obstacle) for one in found if one.obstacle], [])
    assert (kept.command, kept.origin, kept.reads) == ("CircleCI", ".circleci/config.yml", ("**",))
    assert not in_ci(PYTHON, {".circleci/config.yml": "jobs: {}"})


HOOKS = "repos:\n- repo: a\n  hooks: [{id: mypy}, {id: flake8}]\n"
OWN_HOOK = HOOKS.replace("flake8", "own")


@pytest.mark.parametrize(
    ("script", "tree", "gates"),
    [
        ("mypy tests", {CONFIG: HOOKS}, [["mypy"]]),
        ("mypy tests", {CONFIG: HOOKS + "ci: {}"}, [["mypy"], ["pre-commit", "mypy", "flake8"]]),
        ("mypy tests", {CONFIG: HOOKS + "ci: {skip: [mypy]}"}, [["mypy"], ["pre-commit", "flake8"]]),
        (
            "mypy tests",
            {CONFIG: HOOKS, "README.md": "![](https://results.pre-commit.ci/badge/a.svg)"},
            [["mypy"], ["pre-commit", "mypy", "flake8"]],
        ),
        ("pre-commit run -a -v", {CONFIG: HOOKS + "ci: {}"}, [["pre-commit", "mypy", "flake8"]]),
        ("pre-commit run mypy -a", {CONFIG: OWN_HOOK + "ci: {}"}, [["pre-commit", "mypy"]] * 2),
        ("SKIP=own pre-commit run --all-files", {CONFIG: OWN_HOOK + "ci: {}"}, [["pre-commit", "mypy"]] * 2),
    ],
)
def test_hooks_that_pre_commit_ci_runs_are_a_gate(script, tree, gates):
    tree = PYTHON | tree | running(script)
    every = proposals(tree)
    taken = next_batch(list(every), [], every, Files(Commit(tree)))
    assert [[check.tool.name for check in one.checks] for one in taken if one.step.in_ci] == gates


@pytest.mark.parametrize(
    ("settings", "is_a_hole"), [("ci: {}", False), ("ci: {skip: [own]}", True), ("", True)]
)
def test_hooks_that_a_workflow_lets_fail_still_fail_on_pre_commit_ci(settings, is_a_hole):
    steps = workflow("- run: pre-commit run -a\n  continue-on-error: true")
    assert bool(in_ci(PYTHON, {CONFIG: OWN_HOOK + settings}, steps)[0].gate.steps) == is_a_hole


@pytest.mark.parametrize(("settings", "origin"), [("ci: {}", CONFIG), ("ci: {skip: [mypy]}", ""), ("", "")])
def test_a_file_that_pre_commit_ci_checks_is_no_gap_of_an_older_suite(settings, origin):
    files = Files(Commit(PYTHON | {CONFIG: HOOKS + settings} | running("mypy tests")))
    gate = Gate(name="mypy", run=("mypy", "tests"))
    assert OtherSteps([gate], files).covering("src/shop/core.py", checks_of(gate, files)[0]) == origin
