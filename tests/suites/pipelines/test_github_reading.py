"""GitHub's expressions, and the steps that are read from a workflow."""

import random
from textwrap import indent

import pytest
from drafting import Commit, in_ci, usable, workflow
from gate_fuzzing.suites.files import Files
from gate_fuzzing.suites.pipelines.github import GitHub
from gate_fuzzing.suites.pipelines.github.contexts import rows_of
from gate_fuzzing.suites.pipelines.github.expressions import evaluate, filled, holds
from gate_fuzzing.suites.pipelines.github.values import UNKNOWN, Partial, truth
from gate_fuzzing.suites.pipelines.located import parse_tables
from gate_fuzzing.suites.pipelines.ties import settings_for
from github_expressions import disagreements, generate
from support import need_tool


def steps_of(tree):
    return GitHub().read(Files(Commit(tree)), "main", None).steps


@pytest.mark.slow
def test_expressions_agree_with_githubs_own_library():
    need_tool("node")
    source = random.Random(0)
    different, errors = disagreements([generate(source) for _ in range(1500)])
    assert different == [] and errors < 500


def test_an_answer_given_despite_an_unknown_holds_for_any_value():
    source, decided = random.Random(0), 0
    for expression in (one for _ in range(2000) if "matrix." in (one := generate(source))):
        answers = set()
        for value in (UNKNOWN, None, 20.0, "abc", True):
            row = dict.fromkeys(("n", "zero", "os", "py", "new", "none", "absent", "a-b"), value)
            try:
                answers.add(truth(evaluate(expression, {"matrix": row, "needs": {}, "github": {}})))
            except ValueError:
                continue
        decided += None not in answers
        assert None in answers or len(answers) <= 1, expression
    assert decided > 50


@pytest.mark.parametrize(
    ("condition", "value"),
    [
        ("vars.A && false", False),
        ("!(vars.A || true)", False),
        ("github.event_name == 'push' || vars.A", True),
        ("github.other == 'x'", None),
        ("contains(github.*.name, 'full')", None),
        ("${{ false }} && true", True),
        ("1 ===", None),
        ("(" * 5000, None),
    ],
)
def test_conditions(condition, value):
    assert holds(condition, {"github": Partial(event_name="push")}) is value


def test_a_template_keeps_what_is_not_known():
    assert filled("${{ format('{{{0}}}', 'a') }} ${{ vars.A }}", {}) == "{a} ${{ vars.A }}"


def test_a_matrix():
    matrix = "{a: [1, '2', 3.10], exclude: [{a: 2}], include: [{a: 1, b: x}, {c: y}, {a: 4}]}"
    (job,) = parse_tables(f"strategy: {{matrix: {matrix}}}", "")
    assert rows_of(job, {}) == [{"a": 1, "b": "x", "c": "y"}, {"a": 3.1, "c": "y"}, {"a": 4}]


@pytest.mark.parametrize(
    ("condition", "runs"),
    [
        ("matrix.node >= 20", True),
        ("matrix.absent == false", True),
        ("matrix.node == 20.0", True),
        ("true && !matrix.zero", True),
        ("matrix.absent != false", False),
        ("""contains(fromJSON('["push"]'), github.event_name)""", False),
    ],
)
def test_a_steps_condition(condition, runs):
    job = "strategy: {matrix: {node: [20], zero: [0]}}"
    assert bool(usable(workflow(f"- run: pytest\n  if: {condition}", job, on="pull_request"))) is runs


def test_every_step_is_accounted_for():
    steps = """
    - parallel: [{run: pytest}, {run: mypy .}]
    - wait-all:
    - {run: twine upload, if: "github.ref_type == 'tag'"}
    """
    assert usable(workflow(steps)) == [["pytest"], ["mypy", "."]]
    assert [bool(step.idle) for step in steps_of(workflow(steps))] == [False, False, True, True]


def test_a_step_that_runs_after_the_merge_is_advisory():
    trees = [workflow("- run: pytest", on=on) for on in ("push", "{push: {branches: [main]}}")]
    assert [steps_of(tree)[0].advisory for tree in trees] == [False, True]


def test_a_push_has_no_base_branch():
    (step,) = steps_of(workflow("- run: ./check $GITHUB_BASE_REF $GITHUB_EVENT_NAME", on="push"))
    assert step.event == "push" and not dict(step.env).get("GITHUB_BASE_REF")


@pytest.mark.parametrize(
    ("export", "is_set"),
    [
        ("run: echo OPTS=--co >> $GITHUB_ENV", True),
        ("run: echo OPTS=--co >> $GITHUB_ENV\n  if: vars.RELEASE", False),
        ('run: if [ -n "$TAG" ]; then echo OPTS=--co >> $GITHUB_ENV; fi', False),
    ],
)
def test_a_variable_that_may_not_be_exported(export, is_set):
    assert ("OPTS" in dict(steps_of(workflow(f"- {export}\n- run: pytest"))[-1].env)) is is_set


def test_a_check_whose_outcome_is_read_later_is_the_gate():
    steps = "- {id: t, run: pytest, continue-on-error: true}\n"
    steps += "- {if: \"steps.t.outcome == 'failure'\", run: exit 1}"
    assert usable(workflow(steps)) == [["pytest"]]


def test_one_gate_stands_for_each_step_that_runs_its_check():
    first, *_ = in_ci(workflow("- {name: a, run: pytest -q}\n- {name: b, run: pytest -v}"))
    assert [place.step for place in first.gate.steps] == ["a", "b"]


def test_a_workflow_saved_on_windows_is_the_same_workflow():
    ((path, text),) = workflow("- run: pytest").items()
    saved = {path: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode()}
    assert steps_of(saved) == steps_of({path: text})
    digests = [
        settings_for(Files(Commit(tree)), "main") for tree in (saved, {path: text}, {path: text + "x"})
    ]
    assert digests[0] == digests[1] != digests[2]


@pytest.mark.parametrize(
    "steps",
    [
        "- run:\tpytest\t# a tab",
        "- &one {run: pytest}\n- *one",
        "- run: pytest\n" + "- run: echo '\\e[0m'\n" * 70,
    ],
)
def test_yaml_that_github_takes(steps):
    text = "on: push\njobs:\n  a:\n    steps:\n" + indent(steps, "    ")
    assert steps_of({".github/workflows/a.yml": text})[0].script == "pytest"


@pytest.mark.parametrize(
    "text",
    [
        "jobs:\n\ta: b",
        "a: &a [*a]",
        "- " * 100_000,
        "[" * 100_000,
        "a: &a " + "x" * 1_000_000 + "\nb: [" + "*a," * 10_000 + "]",
        "a0: &a0 x\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n},' * 9}]\n" for n in range(12)),
        "#" * 3_000_000,
    ],
    ids=["tab", "circle", "deep", "brackets", "long aliases", "nested aliases", "huge"],
)
def test_yaml_that_cannot_be_read_is_named(text):
    files = Files(Commit({".github/workflows/a.yml": text}))
    assert not GitHub().read(files, "main", None).steps and ".github/workflows/a.yml" in files.problems
