"""What `init --install` plans to run."""

import json

import pytest
from drafting import PYTHON, Commit, proposals, running, workflow
from gate_fuzzing.suites.draft.environments import plan_environments, system_installs
from gate_fuzzing.suites.draft.origins.hook_packages import packaged_hooks
from gate_fuzzing.suites.draft.origins.hooks import failed_hooks
from gate_fuzzing.suites.files import Files

PROJECT = PYTHON | {"pyproject.toml": '[project]\nname = "shop"\n', "requirements.txt": "pytest\n"}
HOOKS = """
repos:
  - repo: https://github.com/astral-sh/ruff-pre-commit.git
    rev: 0123abc  # frozen: v0.9.1
    hooks: [{id: ruff-format, additional_dependencies: [more]}]
  - {repo: "https://github.com/psf/black", rev: 0123abd, hooks: [{id: black}]}
  - {repo: "https://example.invalid/a/b", rev: v1.0, hooks: [{id: other}]}
  - {repo: local, hooks: [{id: own, language: system, entry: "true"}]}
"""


def plan(*trees):
    files = Files(Commit({path: text for tree in trees for path, text in tree.items()}))
    found = [one for one in proposals(*trees) if not one.obstacle]
    return {one.name: list(one.run) for one in plan_environments(found, files)}


@pytest.mark.parametrize(
    ("script", "commands"),
    [
        ("python3.12 -m pip install --user '.[test]'", ["pip install -e '.[test]'"]),
        ("pip install dist/*.whl", ["pip install -e ."]),
        ("python -m venv v\nv/bin/pip install -r requirements.txt", ["pip install -r requirements.txt"]),
        ("if [ -f dev.txt ]; then pip install -r dev.txt; fi\npip install a", ["pip install a"]),
        ("uv python install 3.9\nuv sync --python 3.9 --no-editable", ["uv sync --inexact"]),
        (
            "uv run --locked --group test --with a mypy",
            ["uv sync --locked --group=test --inexact", "uv pip install a"],
        ),
        ("uvx ruff@0.9 check", ["uv tool install ruff==0.9"]),
        ("poetry config virtualenvs.create false\npoetry install --with dev", ["poetry install --with dev"]),
        ("make setup", ["pip install -r requirements.txt"]),
        ("./prepare", ["pip install -r requirements.txt"]),
    ],
)
def test_a_jobs_installs_fill_its_environment(script, commands):
    behind = {
        "Makefile": "setup:\n\tpip install -r requirements.txt\n",
        "prepare": '#!/bin/sh\nLIST="requirements.txt"\n"$PIP" install -r "$LIST"\n',
    }
    steps = workflow(f"- run: {json.dumps(script)}\n- run: pytest")
    planned = plan(PROJECT, behind, steps)
    assert [run for name, run in planned.items() if name != "programs"] == [commands]
    assert ("programs" in planned) == commands[0].startswith(("uv", "poetry"))


def test_each_job_has_its_own_environment_and_the_machine_is_left_alone():
    jobs = """
    on: pull_request
    jobs:
      a: {steps: [{run: sudo apt-get install -y gettext}, {run: pip install mypy}, {run: mypy src}]}
      b: {steps: [{run: pip install build}, {run: python -m build}]}
    """
    tree = PROJECT | {".github/workflows/ci.yml": jobs}
    assert plan(tree) == {
        "mypy": ["pip install mypy"],
        "build": ["pip install build"],
        "build-requirements": ['pip wheel --wheel-dir "$WHEELS" setuptools'],
    }
    assert system_installs(proposals(tree)) == ["apt-get install -y gettext"]


def test_a_setup_action_provides_the_pinned_package_manager():
    package = {
        "package.json": json.dumps({"packageManager": "pnpm@9.1.0+sha512.ab", "scripts": {"t": "jest"}})
    }
    steps = "- {uses: pnpm/action-setup@v4, with: {run_install: true}}\n- run: pnpm i\n- run: pnpm t"
    assert plan(package, workflow(steps)) == {"node": ["npm install --global pnpm@9.1.0", "pnpm install"]}


def test_with_no_pipeline_the_projects_own_lists_are_installed():
    assert plan(PROJECT) == {"pytest": ["pip install -e . -r requirements.txt"]}


def test_an_environment_is_also_lent_where_a_gate_looks_for_it():
    tree = PROJECT | running("python -m venv .venv\n.venv/bin/pip install pytest\n.venv/bin/pytest")
    found = [one for one in proposals(tree) if not one.obstacle]
    assert [one.at for one in plan_environments(found, Files(Commit(tree)))] == [".venv"]


def test_a_hook_is_a_package_only_at_a_known_version():
    ruff, black, other, own = packaged_hooks(Files(Commit({".pre-commit-config.yaml": HOOKS})))
    assert (ruff.packages, ruff.definition["entry"]) == (
        ("ruff==0.9.1", "more"),
        "ruff format --force-exclude",
    )
    assert (black.definition, other.definition, own.definition) == (None, None, {})


def test_the_hooks_that_failed():
    output = "a.......\x1b[41mFailed\x1b[m\n- hook id: a\n- exit code: 1\n\nno network\n"
    assert failed_hooks(output) == {}
    assert failed_hooks(f"{output}b.......Passed\n- hook id: b\n") == {"a": "- exit code: 1\n\nno network\n"}
