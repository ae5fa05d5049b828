"""The exact cure: where it points, what it says, the edit that it makes, and its proof by `harden`."""

import json

import pytest
from gate_fuzzing.defeats.cures import cure_for
from gate_fuzzing.fuzz.adversaries.builtin import disguises
from gate_fuzzing.fuzz.adversaries.builtin.operators import operators
from gate_fuzzing.suites.model import Gate, Place
from gate_fuzzing.suites.pipelines.merging import Hole
from gate_fuzzing.witnesses import outcome
from in_process import run_in_process
from sample_results import finding
from support import Repo

CI, SUITE = ".github/workflows/ci.yml", ".adlc/gate-suite.json"
CODE = {"shop/__init__.py": "", "shop/a.py": "", "src/a.js": "", "test/a.js": "", "tests/test_a.py": ""}
LENIENT = ("lenient/command", "strict-check", "")
DEAD = ("plain", "forbidden-content", "")
NEW_FOLDER = ("relocate/folder", "test-adequacy", "shop/more/b.py")
NEW_JS = ("git-shape/add", "test-adequacy", "src/b.js")
FLOOR = "coverage run -m unittest && coverage report --fail-under=100"


class Commit(dict):
    is_regular = dict.__contains__

    def text(self, path):
        return self.get(path, "")


def workflow(command):
    return f"jobs:\n  ci:\n    steps:\n      - name: {command}\n        run: {command}\n"


def scripts(**bodies):
    return json.dumps({"scripts": bodies}, indent=2)


def gap(tool, path, claim="file-reach"):
    return f"gap/{tool}/folder/{path.rpartition('/')[0]}", claim, path


def cure(command, case, files, **more):
    operator, claim, path = case
    evidence = outcome.Testimony("broken", "", path, 1)
    defeat = finding(
        operator.partition("/")[0], operator=operator, claim_kind=claim, evidence=evidence, **more
    )
    gate = Gate(name="lint", run=("bash", "-ec", command), steps=(Place(file=CI, job="ci"),))
    existing = {path: ""} if operator.startswith("gap") else {}
    return cure_for(defeat, gate, Commit(CODE | existing | {CI: workflow(command)} | files))


@pytest.mark.parametrize(
    ("command", "case", "cured", "said"),
    [
        ("npx jest -u", LENIENT, "npx jest --ci", "Drop `-u` and add `--ci`. `npx jest -u` passes this"),
        ('eslint "src/**" --fix', LENIENT, 'eslint "src/**" --max-warnings 0', "Drop `--fix`"),
        ("ruff check . || true", DEAD, "ruff check .", "Drop `|| true`"),
        ("ruff check --exit-zero .", DEAD, "ruff check .", "Drop `--exit-zero`"),
        ("pytest 2>&1 | tee log", DEAD, "set -o pipefail && pytest 2>&1 | tee log", "pipefail"),
        ("ruff check shop", gap("ruff", "tools/ci/b.py"), "ruff check shop tools", "is given only shop"),
        ("ruff check shop", gap("ruff", "tools/make-data"), "ruff check shop tools/make-data", "only shop"),
        ("ruff check shop/*.py", gap("ruff", "shop/x/b.py"), "ruff check shop", "in place of shop/*.py"),
        ("eslint src/*.js", gap("eslint", "src/x/b.js"), "eslint 'src/**/*.js'", "Add `'src/**/*.js'`"),
        ("mocha", gap("mocha", "test/x/b.js", "test-reach"), "mocha --recursive", "subfolders"),
        ("npx c8 --100 mocha", NEW_JS, "npx c8 --all --100 mocha", "Add `--all` to `c8`"),
        (
            "pytest --cov=shop --cov-fail-under=90",
            gap("coverage", "other/b.py", "coverage-reach"),
            "pytest --cov=shop --cov-fail-under=90 --cov=other",
            "measured only in shop",
        ),
    ],
)
def test_a_flag_is_changed_in_the_workflow_and_in_the_suite(command, case, cured, said):
    exact = cure(command, case, {})
    assert exact.place == (CI, 5) and said in exact.advice
    assert exact.patch.texts == {CI: workflow(command).replace(f"run: {command}", f"run: {cured}")}
    assert exact.patch.gate.run == ("bash", "-ec", cured)


@pytest.mark.parametrize(
    ("command", "case", "name", "before", "after", "line"),
    [
        (
            "npm test",
            LENIENT,
            "package.json",
            scripts(update="jest -u", test="jest -u"),
            scripts(update="jest -u", test="jest --ci"),
            4,
        ),
        (
            "make lint",
            DEAD,
            "Makefile",
            "try:\n\truff check . || true\nlint:\n\t@ruff check . || true\n",
            "try:\n\truff check . || true\nlint:\n\t@ruff check .\n",
            4,
        ),
        (
            FLOOR,
            NEW_FOLDER,
            "pyproject.toml",
            "[tool.coverage.run]\nsource = ['shop']\n\n[tool.coverage.report]\n# Why.\nprecision = 1\n"
            "\n[other]\n",
            "[tool.coverage.run]\nsource = ['shop']\n\n[tool.coverage.report]\n# Why.\nprecision = 1\n"
            "include_namespace_packages = true\n\n[other]\n",
            7,
        ),
        (
            FLOOR,
            NEW_FOLDER,
            ".coveragerc",
            "[run]\nbranch = True\n",
            "[run]\nsource = shop\nbranch = True\n\n[report]\ninclude_namespace_packages = True\n",
            2,
        ),
        (
            "jest --coverage",
            NEW_JS,
            "jest.config.js",
            "x = {\n  a: 'b',\n  coverageThreshold: {},\n};\n",
            "x = {\n  a: 'b',\n  collectCoverageFrom: ['src/**/*.js'],\n  coverageThreshold: {},\n};\n",
            3,
        ),
        (
            "tsc",
            gap("tsc", "lib/b.ts"),
            "tsconfig.json",
            '{\n  // Why.\n  "include": [\n    "src"\n  ]\n}\n',
            '{\n  // Why.\n  "include": [\n    "src",\n    "lib"\n  ]\n}\n',
            3,
        ),
        (
            "pytest",
            gap("pytest", "checks/test_b.py", "test-reach"),
            "pytest.ini",
            "[pytest]\ntestpaths = tests\n",
            "[pytest]\ntestpaths = tests checks\n",
            2,
        ),
    ],
)
def test_a_script_or_setting_is_changed_where_it_is_written(command, case, name, before, after, line):
    exact = cure(command, case, {name: before})
    assert (exact.place, exact.patch.texts) == ((name, line), {name: after})
    assert exact.patch.gate.run == ("bash", "-ec", command)


def test_a_flag_that_is_passed_on_is_dropped_where_it_is_passed():
    exact = cure("npm test -- -u", LENIENT, {"package.json": scripts(test="jest")})
    assert (list(exact.patch.texts), exact.patch.gate.run[2]) == ([CI], "npm test -- --ci")


def test_a_command_that_cannot_be_found_in_ci_gets_advice_and_no_patch():
    exact = cure("jest -u", LENIENT, {CI: "jobs:\n  ci:\n    steps:\n      - run: jest ${{ env.FLAGS }}\n"})
    assert (exact.place, exact.patch) == ((CI, 4), None) and exact.advice.startswith("Drop `-u`")


def test_a_step_that_goes_on_loses_that_line():
    text, hole = workflow("pytest"), Hole("cannot-fail", CI, 6, "", "Remove it.")
    exact = cure(
        "pytest", ("pipeline/x", "", ""), {CI: text + "        continue-on-error: true\n"}, hole=hole
    )
    assert exact.patch.texts == {CI: text}


@pytest.mark.slow
def test_harden_makes_the_cure_that_replay_proves_and_no_other(tmp_path, monkeypatch, capsys):
    def gate(name, command):
        claim = {"claims": ["forbidden-content"], "contract": {"forbidden-content": {"sample": "import os"}}}
        return {"name": name, "run": ["sh", "-c", command], "surface": [f"{name}/*.py"], **claim}

    text = "\ufeffjobs:\r\n  ci:\r\n    steps:\r\n      - run: ruff check --exit-zero shop\r\n"
    gates = [gate("shop", "ruff check --exit-zero shop"), gate("old", "./check")]
    files = {"shop/a.py": "a = 1\n", "old/a.py": "b\n", "check": "#!/bin/sh\nruff check old || true\n"}
    repo = Repo(tmp_path / "repo", files | {CI: text, SUITE: {"gates": gates}})
    (repo.path / "check").chmod(0o755)
    repo.commit()
    run_in_process(repo, monkeypatch, capsys)
    sarif = json.loads(repo.cli("--record", "--report", "sarif=-").stdout)
    places = [one["locations"][0]["physicalLocation"] for one in sarif["runs"][0]["results"]]
    lines = [(one["artifactLocation"]["uri"], one["region"]["startLine"]) for one in places]
    assert lines == [("check", 2), (CI, 4)]

    proposal = repo.cli("harden", "--write", "--json").json
    refused, closed = proposal["defeats"]
    assert (refused["status"], closed["status"], proposal["rules"]) == ("unproven", "closed", [])
    assert "does not pass on the baseline" in refused["reason"] and "F821" in refused["reason"]
    assert proposal["files"] == [CI, SUITE] and proposal["patches"][0]["closes"] == [closed["id"]]
    assert (repo.path / CI).read_bytes() == text.replace(" --exit-zero", "").encode()
    assert repo.cli("replay", closed["id"]).returncode == 0


@pytest.mark.parametrize(
    ("keys", "cured"),
    [
        ([], ["args: [--enforce-all]"]),
        (["exclude: ^web/"], ["args: [--enforce-all]", "exclude: ^web/"]),
        (["# Big", "args: [--maxkb=20]"], ["# Big", "args: [--enforce-all, --maxkb=20]"]),
        (["args:", "- --maxkb=20"], ["args:", "- --enforce-all", "- --maxkb=20"]),
        (["args: [", "  --maxkb=20]"], ["args: [", "  --enforce-all,", "  --maxkb=20]"]),
        (["args: &big", "- --maxkb=20"], None),
        (["'args': [--maxkb=20]"], None),
        (["<<: {args: [--maxkb=20]}"], None),
    ],
)
def test_a_hook_that_sees_only_staged_files_gets_its_flag(keys, cured):
    def config(keys):
        hook = ["  - id: check-added-large-files", *(f"    {key}" for key in keys)]
        return "\n".join(["repos:", "- hooks:", *hook, "  - id: black", "    args: [-q]", ""])

    name = ".pre-commit-config.yaml"
    case = ("plain", "size-limit", "shop/large.bin")
    exact = cure("pre-commit run --all-files", case, {name: config(keys)})
    assert exact.place == (name, 3) and "--enforce-all" in exact.advice
    assert (exact.patch and exact.patch.texts) == (cured and {name: config(cured)})


@pytest.mark.slow
def test_a_cure_is_kept_although_another_cause_lets_a_variant_by(tmp_path, monkeypatch, capsys):
    gate = {
        "name": "lint",
        "run": ["ruff", "check", "shop"],
        "surface": ["shop/*.py", "lib/*.py", "jobs/*.py"],
        "claims": ["forbidden-content"],
        "contract": {"forbidden-content": {"sample": "import os"}},
    }
    files = {"shop/a.py": "a = 1\n" * 9, "lib/b.py": "b = 1\n", "jobs/c.py": "c = 1\n"}
    repo = run_in_process(Repo(tmp_path / "repo", files | {SUITE: {"gates": [gate]}}), monkeypatch, capsys)
    only = "relocate/unguarded-file"
    monkeypatch.setattr(disguises, "operators", lambda: {only: operators()[only]})
    assert len(repo.cli("--record", "--json").json["defeats"]) == 1

    done = repo.cli("harden", "--json")
    assert "Trying the tool's own cure for lint-" in done.stderr
    proposal = done.json
    [row], [patch] = proposal["defeats"], proposal["patches"]
    assert (row["status"], patch["narrows"], proposal["rules"]) == ("partly-closed", [row["id"]], [])
