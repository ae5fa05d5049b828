"""What tox, nox, Hatch, just and package scripts run, and when a step stays whole."""

import json
import subprocess

import pytest
from drafting import PYTHON, in_ci, proposals, running, usable, workflow
from hypothesis import given, settings
from hypothesis import strategies as st

TOX = """
[tox]
env_list = py3{10-11}-unit, lint-{ruff,types}
labels = quick = lint-ruff
[base]
commands = ruff check src
[testenv]
set_env = WHERE = tests/unit
commands_pre = unit: python -m pip list
commands =
    unit: pytest {env:WHERE} {env:ABSENT:-q} {posargs}
    ruff: {[base]commands}
    types: mypy src
commands_post = types: pyright
[testenv:docs]
labels = slow
commands = sphinx-build docs out
"""
NOX = """
import nox
nox.options.sessions = ["tests"]
PLACES = ["src", "tests"]

def lint_with(session, *tool):
    session.run(*tool, *PLACES)

@nox.session(python=["3.10", "3.11"])
def tests(session):
    session.install(".[test]")
    args = session.posargs or ["--strict"]
    session.run("pytest", *args, env={"MODE": "ci"})

@nox.session(name="lint", tags=["style"])
def linters(s):
    for tool in ("flake8", "mypy"):
        s.install(tool)
        lint_with(s, tool)

@nox.session
@nox.parametrize("part", ["a", "b"])
def parts(session, part):
    session.run("pytest", f"tests/{part}")

@nox.session
def secret(session):
    if ask_someone():
        session.run("pytest")
"""
JUST = """
source := "src"
alias t := test
check: lint test
lint:
    @ruff check {{ source }}
test *flags: (prepare "fast")
    pytest {{flags}}
prepare mode:
    echo {{mode}}
"""


def scripts(*trees):
    return [one.step.script for one in in_ci(PYTHON, *trees) if not one.obstacle]


@pytest.mark.parametrize(
    ("call", "commands"),
    [
        ("tox -e py311-unit -- -x", ["pytest tests/unit -q -x"]),
        ("tox run -m quick", ["ruff check src"]),
        ("tox -m slow", ["sphinx-build docs out"]),
        ("uvx --with tox-uv tox -f lint", ["ruff check src", "mypy src", "pyright"]),
        ("tox -f lint types", ["mypy src", "pyright"]),
        ("tox -e lint-types --notest", []),
        ("tox -f ${{ vars.PYTHON }}-unit", ["pytest tests/unit -q"]),
        ("tox -e ${{ vars.PYTHON }}-unit", ["pytest tests/unit -q"]),
        ('if [[ "3.11" == pypy* ]]; then\n  tox -e docs\nelse\n  tox -e lint-ruff\nfi', ["ruff check src"]),
        (
            "if [ -d src ]; then\n  tox -e lint-ruff\nfi",
            ["if [ -d src ]; then\n(export WHERE=tests/unit && ruff check src)\nfi"],
        ),
    ],
)
def test_what_a_call_of_tox_selects(call, commands):
    assert scripts({"tox.ini": TOX}, running(call)) == commands


def test_a_selection_of_tox_that_matches_nothing_is_left_out():
    (found,) = in_ci({"tox.ini": TOX}, running("tox -f absent"))
    assert "cannot be read" in found.obstacle


TASKS = """
[tool.poe.tasks]
test = "pytest -q"
lint.sequence = [{ cmd = "ruff check ." }, { shell = "mypy src" }]
all = ["lint", "test -x"]
named = { cmd = "pytest", args = ["where"] }
loop = ["loop"]
[tool.pdm.scripts]
mypy = "mypy {args:src}"
pre_test = { cmd = ["flake8", "src"] }
test = { composite = ["mypy", "pytest -q"] }
[tool.taskipy.tasks]
lint = "ruff check src && black --check src"
moves = "cd src && mypy ."
"""


@pytest.mark.parametrize(
    ("call", "commands"),
    [
        ("uv run --python 3.12 poe test -k 'a b'", ["pytest -q -k 'a b'"]),
        ("poe all", ["ruff check .", "mypy src", "pytest -q -x"]),
        ("poetry run poe named", ["poe named"]),
        ("poe lint\npytest", ["ruff check .", "mypy src", "pytest"]),
        ("cd src\npoe lint", ["poe lint"]),
        ("uv run --directory src poe lint", ["uv run --directory src poe lint"]),
        ("set +e\npoe all\nexit $?", ["set +e\npoe all\nexit $?"]),
        ("poe loop", ["poe loop"]),
        ("pdm run mypy tests", ["mypy tests"]),
        ("pdm run test", ["flake8 src", "mypy src", "pytest -q"]),
        ("pdm run pytest", ["pytest"]),
        ("poetry run task lint", ["ruff check src", "black --check src"]),
        ("task moves", ["task moves"]),
    ],
)
def test_tasks_in_pyproject(call, commands):
    assert scripts({"pyproject.toml": TASKS}, running(call)) == commands


@pytest.mark.parametrize("script", ["git checkout HEAD^2", "git describe --tags", "sed -i~ s/a/b/ setup.cfg"])
def test_a_step_that_only_prepares_is_no_gate(script):
    assert scripts(running(script)) == []


def test_the_tests_do_not_depend_on_a_build_of_the_docs():
    commands = ["pytest", "sphinx-build -b doctest docs out", "sphinx-build docs out"]
    assert scripts(running("\n".join(commands))) == commands


def test_tasks_that_multiply_are_not_written_out():
    tasks = "t7 = 'mypy'\n" + "".join(f"t{n} = {[f't{n + 1}'] * 30}\n" for n in range(7))
    tree = {"pyproject.toml": f"[tool.poe.tasks]\n{tasks}[tool.hatch.envs.default.scripts]\n{tasks}"}
    assert scripts(tree, running("poe t0")) == ["poe t0"]
    assert "over 200 commands" in in_ci(tree, running("hatch run t0"))[0].obstacle


def test_a_rewrite_that_is_then_compared_is_a_gate():
    script = "sed -i 's/ *$//' a.txt\ntest -z \"$(git status --porcelain)\""
    assert scripts(running(script)) == [script]
    steps = "- run: sed -i s/a/b/ a.txt\n- run: git diff --exit-code"
    assert scripts(workflow(steps)) == ["sed -i s/a/b/ a.txt\ngit diff --exit-code"]


def test_an_environment_that_an_action_made_is_not_activated():
    assert scripts(running("source $VENV\nmypy src")) == ["mypy src"]


def test_tox_in_toml():
    settings = """
    [env_run_base]
    dependency_groups = ["test"]
    extras = ["fast"]
    set_env.OUT = { replace = "env", name = "OUT", default = "{work_dir}{/}out" }
    commands = [["pytest", "-k", "a or b", { replace = "posargs", default = ["{env:OUT}"], extend = true }]]
    [env.again]
    skip_install = true
    commands = [{ replace = "ref", of = ["env_run_base", "commands"], extend = true }]
    """
    groups = '[dependency-groups]\ntest = ["pytest", { include-group = "more" }]\nmore = ["mock>1"]\n'
    tree = {"tox.toml": settings, "pyproject.toml": groups}
    (found,) = in_ci(tree, running("tox -e py"))
    assert found.gate.run == ("env", "OUT=/tmp/out", "pytest", "-k", "a or b", "/tmp/out")
    assert found.step.installs == ("pip install pytest 'mock>1'", "pip install -e '.[fast]'")
    (found,) = in_ci(tree, running("tox -e again -- tests"))
    assert (found.step.script, len(found.step.installs)) == ("pytest -k 'a or b' tests", 1)


def test_tox_inside_pyproject_and_behind_make():
    project = "[tool.tox]\nlegacy_tox_ini = '''\n[testenv]\ncommands = mypy src\n'''\n"
    assert scripts({"pyproject.toml": project, "Makefile": "ci:\n\ttox\n"}, running("make ci")) == [
        "mypy src"
    ]


@pytest.mark.parametrize(
    ("call", "commands"),
    [
        ("nox", ["MODE=ci pytest --strict"]),
        ("pipx run nox -s tests-3.10 -- -x", ["MODE=ci pytest -x"]),
        ("python -m nox -t style", ["flake8 src tests", "mypy src tests"]),
        ("nox --session=parts", ["pytest tests/a", "pytest tests/b"]),
        ("nox -s \"parts(part='b')\"", ["pytest tests/b"]),
    ],
)
def test_what_a_call_of_nox_runs(call, commands):
    assert scripts({"noxfile.py": NOX}, running(call)) == commands


def test_a_session_installs_the_project_as_a_link():
    (found,) = in_ci({"noxfile.py": NOX}, running("nox"))
    assert found.step.installs == ("pip install -e '.[test]'",)


def test_a_session_that_cannot_be_read_is_left_out_with_the_line():
    (found,) = in_ci({"noxfile.py": NOX}, running("nox -s secret"))
    assert "`ask_someone()` on line 28" in found.obstacle


PIECES = (
    "session.run(*a) a=[1] a+=a a.append(a) f(session) return a={**a} session.install(a.b) a[0]=a a=f'{a}'"
)


@settings(max_examples=40, derandomize=True)
@given(
    st.lists(st.sampled_from(PIECES.split()), min_size=1, max_size=5), st.text("{}[]:a!-,\\ ", max_size=12)
)
def test_odd_settings_never_raise(lines, text):
    noxfile = "a = ['x']\n@nox.session\ndef f(session):\n  for b in a:\n    " + "\n    ".join(lines)
    tox = f"[tox]\nenvlist = {text}\n[testenv]\nsetenv = A={{env:B}}\n  B={{env:A}}\ncommands = pytest {text}"
    assert all(one.name for one in proposals({"noxfile.py": noxfile, "tox.ini": tox}, running("nox\ntox")))


HATCH = """
[tool.hatch.envs.default]
dependencies = ["pytest"]
env-vars = { WHERE = "tests/unit" }
scripts.test = "pytest {args:{env:WHERE}}"
scripts.all = ["test -x", "mypy src"]
scripts.apart = ["cd src && mypy .", "pytest"]
scripts.cov = ["coverage run -m pytest", "- coverage combine", "coverage report"]
[tool.hatch.envs.slow]
extra-dependencies = ["mock>1"]
features = ["fast"]
scripts.part = "pytest tests/{matrix:part}"
matrix = [{ python = ["3.11", "3.12"], part = ["a", "b"] }]
[tool.hatch.envs.lint]
detached = true
dependencies = ["ruff"]
scripts.check = ["ruff check {args:.}", "ruff format --check {root}/src"]
scripts.loop = "loop"
scripts.home = "ruff check {home}"
"""


@pytest.mark.parametrize(
    ("call", "commands"),
    [
        ("hatch run test", ["pytest tests/unit"]),
        ("hatch -v run test -k 'a or b'", ["pytest -k 'a or b'"]),
        ("hatch run all", ["pytest tests/unit -x", "mypy src"]),
        ("hatch run flake8 src", ["flake8 src"]),
        ("hatch run slow:part", ["pytest tests/a", "pytest tests/b"]),
        ("hatch run pytest tests/*.py", ["pytest tests/*.py"]),
        ("hatch run apart", ["(cd src && mypy .)\npytest"]),
        ("hatch run cov", ["coverage run -m pytest\ncoverage combine || true\ncoverage report"]),
        ("hatch run +py=3.12 +part=b slow:part", ["pytest tests/b"]),
        ("hatch run -part=a slow:part", ["pytest tests/b"]),
        ("hatch run -part slow:part", []),
        ("hatch run slow.py3.12-b:part", ["pytest tests/b"]),
        ("uvx hatch -e lint run check src", ["ruff check src", "ruff format --check {{clone}}/src"]),
        ("HATCH_ENV=lint hatch run check", ["ruff check .", "ruff format --check {{clone}}/src"]),
        ("hatch test", ["pytest -p no:randomly tests"]),
        ("hatch test --python 3.12 -rp -- -x", ["pytest -n logical -x"]),
        (
            "hatch test --cover",
            ["coverage run -p -m pytest -p no:randomly tests\ncoverage combine\ncoverage report"],
        ),
        ("hatch env create", []),
    ],
)
def test_what_a_call_of_hatch_runs(call, commands):
    assert scripts({"pyproject.toml": HATCH}, running(call)) == commands


def test_hatch_environments_inherit_unless_detached():
    tree = {"hatch.toml": HATCH.replace("tool.hatch.", ""), "pyproject.toml": ""}
    slow, lint = in_ci(tree, running("hatch run slow:test\nhatch run lint:ruff check"))
    assert slow.step.installs == ("pip install pytest 'mock>1'", "pip install -e '.[fast]'")
    assert (dict(slow.step.env), lint.step.env) == ({"WHERE": "tests/unit"}, ())
    assert lint.step.installs == ("pip install ruff",)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        ("hatch run lint:loop", "calls itself"),
        ("hatch run lint:home", "`{home}`"),
        ("hatch run absent:test", "no environment has that name"),
        ("hatch run +py=pypy3.10 slow:test", "another kind of Python"),
        ("hatch fmt --check", "cannot be read"),
    ],
)
def test_a_call_of_hatch_that_cannot_be_a_gate_says_why(call, cause):
    (found,) = in_ci({"pyproject.toml": HATCH}, running(call))
    assert cause in found.obstacle


@settings(max_examples=40, derandomize=True)
@given(st.sampled_from(["1", "[1, {}]", "'a'", "{a = 1}", "true"]), st.text("{}:- argsenv", max_size=14))
def test_odd_hatch_settings_never_raise(value, text):
    keys = "template matrix features env-vars dependencies default-args overrides".split()
    table = "\n".join([*(f"{key} = {value}" for key in keys), f"scripts.a = 'pytest {text}'"])
    tree = {"hatch.toml": f"[envs.default]\n{table}\n[envs.hatch-test]\n{table}"}
    assert all(one.name for one in proposals(tree, running(f"hatch run a\nhatch test {text}\nhatch -e")))


PACKAGE = {
    "lint:js": "eslint .",
    "lint:js:fix": "eslint --fix .",
    "lint:types": "tsc --noEmit",
    "unit": "mocha",
}


@pytest.mark.parametrize(
    ("script", "tools"),
    [
        ("nyc --reporter=lcov --reporter text npm run unit", [["mocha"]]),
        ("cross-env A=1 c8 yarn unit", [["mocha"]]),
        ("pnpm run /^lint:[a-z]+$/", [["eslint"], ["tsc"]]),
        ("node --run unit", [["mocha"]]),
        ("run-p -l 'lint:*' unit", [["eslint"], ["tsc"], ["mocha"]]),
        ("npm-run-all --max-parallel 2 -p lint:js && mocha", [["mocha", "eslint"]]),
        ('concurrently -n unit,b "npm:lint:*(!fix)" "npm run unit"', [["eslint", "tsc", "mocha"]]),
        ("echo npm run unit && tsc", [["tsc"]]),
    ],
)
def test_package_scripts_behind_a_program_that_starts_them(script, tools):
    tree = {"package.json": json.dumps({"scripts": PACKAGE | {"all": script}})}
    found = in_ci(tree, running("npm run all"))
    assert [[check.tool.name for check in one.checks] for one in found if not one.obstacle] == tools


def test_just():
    lint, test = in_ci(PYTHON, {"justfile": JUST}, running("just check"))
    assert (lint.name, lint.checks[0].words, test.gate.run) == (
        "just-lint",
        ("ruff", "check", "src"),
        ("just", "test"),
    )
    assert in_ci({"justfile": JUST}, running("just t -x"))[0].checks[0].words == ("pytest", "-x")
    assert [one.name for one in proposals({"justfile": JUST})] == ["just-lint", "just-test"]


@pytest.mark.parametrize(
    "script",
    [
        "rm -rf tests/slow\ncoverage run -m pytest\ncoverage report --fail-under=90",
        "python gen.py\nmypy src",
        "pytest --junitxml=r.xml\npython count.py",
    ],
)
def test_a_step_stays_whole(script):
    assert usable(PYTHON, running(f"pip install -e .\n{script}\ncodecov")) == [["bash", "-ec", script]]


@pytest.mark.parametrize(
    "script",
    [
        'for a in b c; do\n  echo "$a"\ndone',
        'echo "one\ntwo"\necho three',
        "make hello",
        "python -c 'print(1)'",
    ],
)
def test_no_gate_only_prints(script):
    assert usable({"Makefile": "hello:\n\t@echo hello\n"}, running(script)) == []


def test_gates_are_named_for_their_programs():
    steps = """
    - {name: "3.7", run: pytest, env: {A: b}}
    - {name: Docs, run: mkdocs build}
    - {name: Package, run: python -m build}
    - uses: j178/prek-action@v2
    """
    assert [one.name for one in in_ci(workflow(steps))] == ["pytest", "mkdocs", "build", "pre-commit"]


def test_coverage_that_a_later_job_combines_joins_the_tests():
    jobs = """
    on: pull_request
    jobs:
      test: {steps: [{run: coverage run -p -m pytest}]}
      floor: {needs: test, steps: [{run: "coverage combine\\ncoverage report --fail-under=95"}]}
    """
    both, alone = in_ci(PYTHON, {".github/workflows/ci.yml": jobs})
    assert both.coverage_floor and both.stands_for is alone and alone.purposes <= both.purposes
    assert both.step.script.startswith("coverage run -p -m pytest\ncoverage combine")


def test_joined_steps_keep_their_own_variables(tmp_path):
    steps = """
    - {run: 'printenv A B > log || false', env: {A: "1", B: "2"}}
    - {run: 'test "$A$B $(head -1 log)" = "3 1"', env: {A: "3"}}
    """
    (argv,) = usable(workflow(steps))
    assert subprocess.run(argv, cwd=tmp_path).returncode == 0


def test_a_script_with_no_first_line_is_read_by_the_steps_shell():
    assert usable(
        {"a.sh": "cmp a{.x,.y}\n", "b.sh": "#!/bin/sh\ncmp a b\n"}, workflow("- run: ./a.sh\n- run: ./b.sh")
    ) == [
        ["bash", "./a.sh"],
        ["./b.sh"],
    ]
