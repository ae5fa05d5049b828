"""Reading a `.gitlab-ci.yml`, and whether a change that the tests reject would merge."""

from textwrap import indent

import pytest
from drafting import PYTHON, Commit, usable
from gate_fuzzing.suites.files import Files
from gate_fuzzing.suites.pipelines.gitlab import GitLab
from gate_fuzzing.suites.pipelines.gitlab.variables import holds
from pipelines import GITLAB, SOURCE, answer

REQUEST = '$CI_PIPELINE_SOURCE == "merge_request_event"'


def ci(*lines, top=""):
    return {GITLAB: f"{top}\ntest:\n  script: [pytest]\n" + indent("\n".join(lines), "  ")}


def steps_of(tree):
    return GitLab().read(Files(Commit(tree)), "main", None).steps


@pytest.mark.parametrize(
    ("expression", "value"),
    [
        ('$A == "x" && ($B || $A =~ /^X/i)', True),
        ("$UNSET == null && $B == ''", True),
        ("$UNSET == ''", False),
        ("$A !~ $PATTERN", False),
        ("!$B", True),
        ("$SETTING", None),
        ("$SETTING && $B", False),
        ("$SETTING || $A", True),
        ("$A ==", None),
        ("$A =~ /(/", None),
    ],
)
def test_expressions(expression, value):
    assert holds(expression, {"A": "x", "B": "", "UNSET": None, "PATTERN": "/x|y/"}) is value


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        ([], "stopped"),
        (["allow_failure: true"], "cannot-fail: allow_failure: true"),
        (["allow_failure: {exit_codes: [137]}"], "stopped"),
        (["allow_failure: {exit_codes: 1}"], "cannot-fail: allow_failure: {exit_codes: 1}"),
        (["when: manual"], "cannot-fail: when: manual"),
        (["when: manual", "allow_failure: false"], "stopped"),
        (["rules: [{when: manual}]"], "stopped"),
        (["rules:", f"- if: {REQUEST}", "  allow_failure: true"], "cannot-fail: allow_failure: true"),
        (["allow_failure: true", "rules: [{allow_failure: false}]"], "stopped"),
        (["rules:", f"- if: {REQUEST}", "  changes: [src/**/*]"], "stopped"),
        (["rules:", f"- if: {REQUEST}", "  changes: [src/**]"], "path-filter: changes: [src/**]"),
        (["rules:", "- changes: {paths: ['**/*.{py,pyi}']}"], "stopped"),
        (
            ["rules:", "- changes: [src/**/*]", "  when: never", "- when: always"],
            "path-filter: - changes: [src/**/*]",
        ),
        (
            ["rules:", "- changes: [lib/*]", "- {when: manual, allow_failure: true}"],
            "path-filter: - changes: [lib/*]",
        ),
        (["rules:", "- if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH"], "condition: rules:"),
        (["rules:", "- if: $RUN_TESTS"], "unknown"),
        (["rules:", "- if: $CI_MERGE_REQUEST_LABELS =~ /full/"], "unknown"),
        (["rules:", "- {if: $CI_MERGE_REQUEST_LABELS =~ /skip/, when: never}", "- when: always"], "stopped"),
        (["rules: [{exists: [src/shop/*.py]}]"], "stopped"),
        (["only:", "  changes: [lib/**/*]"], "path-filter: changes: [lib/**/*]"),
        (["only: [main]"], "condition: only: [main]"),
        (["only: [merge_requests]"], "stopped"),
        (["except: [tags]"], "stopped"),
    ],
)
def test_a_jobs_keys(lines, expected):
    assert answer(ci(*lines)) == expected


def test_the_line_to_change_is_where_the_key_was_written():
    templates = {"ci/base.yml": ".soft:\n  allow_failure: true\n.rules:\n  rules:\n    - changes: [lib/*]"}
    top = "include: {local: /ci/*.yml}"
    assert answer(templates | ci("extends: .soft", top=top)) == "cannot-fail: allow_failure: true"
    assert answer(templates | ci("extends: .soft", "allow_failure: false", top=top)) == "stopped"
    assert (
        answer(templates | ci("rules: [!reference [.rules, rules]]", top=top))
        == "path-filter: - changes: [lib/*]"
    )
    assert (
        answer(ci("<<: *soft", top=".a: &soft\n  allow_failure: true")) == "cannot-fail: allow_failure: true"
    )


def test_the_rules_of_the_whole_pipeline():
    tree = ci(top=f"workflow:\n  rules:\n    - if: {REQUEST}\n      changes: [src/**/*]")
    assert (answer(tree), answer(tree, "rates/tax.py")) == ("stopped", "path-filter: changes: [src/**/*]")


def test_a_job_that_is_needed_cannot_be_left_out():
    build = "build:\n  script: [make]\n  needs: [{job: test, optional: %s}]"
    assert answer(ci("only: {changes: [lib/*]}", top=build % "false")) == "stopped"
    assert answer(ci("only: {changes: [lib/*]}", top=build % "true")).startswith("path-filter")


def test_a_child_pipeline():
    child = {"child.yml": "unit:\n  script: [pytest]"}
    parent = "shop:\n  trigger:\n    include: child.yml\n"
    assert answer(child | {GITLAB: parent}) == "cannot-fail: trigger:"
    assert answer(child | {GITLAB: parent + "    strategy: depend"}) == "stopped"


def test_what_is_included_from_elsewhere_is_unknown():
    foreign = "include: [{project: org/ci, file: python.yml}]"
    assert answer(ci("allow_failure: true", top=foreign)) == "unknown"
    assert answer(ci(top=foreign)) == "stopped"
    assert answer(ci("extends: .python", top=foreign)) == "unknown"
    scanner = "include: [{template: Security/SAST.gitlab-ci.yml}]"
    assert answer(ci("allow_failure: true", top=scanner)).startswith("cannot-fail")


def test_a_check_in_after_script():
    assert (
        answer({GITLAB: "a:\n  script: [echo]\n  after_script: [pytest]"})
        == "cannot-fail: after_script: [pytest]"
    )


def test_required_jobs_from_the_suite():
    assert answer(ci(), SOURCE, required=("lint",)) == "not-required: test:"


def test_a_jobs_commands():
    tree = {
        GITLAB: """
            include: [{local: lint.yml, inputs: {tool: mypy}}]
            variables: {MODE: strict, PIP_CACHE_DIR: $CI_PROJECT_DIR/.cache}
            default: {before_script: [pip install -e .]}
            test:
              parallel: {matrix: [{PART: [unit, slow]}]}
              services: [{name: "postgres:16", alias: db}]
              variables: {GIT_DEPTH: 0}
              inherit: {variables: false}
              script: [pytest tests/$PART]
            release: {script: [flake8], only: [tags]}
        """,
        "lint.yml": "spec: {inputs: {tool: , where: {default: src}}}\n---\n"
        "lint:\n  script:\n    - $[[ inputs.tool ]] $[[ inputs.where ]]",
    }
    lint, unit, slow = usable(PYTHON, tree)
    assert lint == ["env", "MODE=strict", "mypy", "src"]
    assert "PART=unit" in unit[-1] and "PART=slow" in slow[-1] and "MODE" not in unit[-1]
    test, release = steps_of(tree)[1], steps_of(tree)[-1]
    assert (test.fetched.depth, test.services[0].name, test.services[0].image) == (0, "db", "postgres:16")
    assert release.idle


@pytest.mark.parametrize(
    "text",
    [
        "a: {extends: b}\nb: {extends: a}",
        "a: {script: !reference [a, script]}",
        "a: &a [*a]",
        "a: [",
        "x0: &x0 [a, a]\n" + "".join(f"x{n}: &x{n} [*x{n - 1}, *x{n - 1}]\n" for n in range(1, 40)),
    ],
)
def test_a_file_that_cannot_be_read_is_reported(text):
    files = Files(Commit({GITLAB: text}))
    assert not list(GitLab().steps(files, "main")) and GITLAB in files.problems
