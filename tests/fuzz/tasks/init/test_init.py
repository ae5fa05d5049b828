"""`init` on real repositories, with real tools in the real sandbox."""

import json
import subprocess

import pytest
from gate_fuzzing.fuzz.cli import main
from gate_fuzzing.suites.load import load_suite
from support import PATH, Repo, cli, environment

pytestmark = pytest.mark.slow

SCRIPT_CLAIMS = ["test-integrity", "regression-detection"]
"""For tests that are plain scripts, in which no single test can be found."""
TEST_CLAIMS = [*SCRIPT_CLAIMS, "test-reach"]
LINT_CLAIMS = ["forbidden-content", "file-reach"]

SUITE = ".adlc/gate-suite.json"
SHOP = {
    ".gitignore": "__pycache__/\n_version.py\nbuilt/\n",
    "pyproject.toml": '[tool.pytest.ini_options]\npythonpath = ["src"]\n',
    "src/shop/__init__.py": "",
    "src/shop/core.py": "def total(price, count):\n    return price * count\n",
    "tests/test_core.py": (
        "from shop.core import total\n\n\ndef test_total():\n    assert total(3, 4) == 12\n"
    ),
}
PLAIN = {
    "app/core.py": "LIMIT = 1\n",
    "migrations/001.sql": "create table a (id int);\n",
    "CHANGELOG.md": "- a\n",
}
FROZEN = "if git diff --name-only origin/${{ github.base_ref }}...HEAD | grep ^migrations/; then exit 1; fi"


def ci(*scripts, depth=0, name="ci"):
    steps = [
        {"uses": "actions/checkout@v4", "with": {"fetch-depth": depth}},
        *({"run": one} for one in scripts),
    ]
    return {f".github/workflows/{name}.yml": {"on": "pull_request", "jobs": {"ci": {"steps": steps}}}}


@pytest.fixture
def init(tmp_path, monkeypatch, capsys):
    """Commit the files, add the uncommitted ones, and return what `init --json` prints."""

    def run(files, uncommitted=None):
        Repo(tmp_path, files).write(uncommitted or {})
        monkeypatch.chdir(tmp_path)
        monkeypatch.setenv("PATH", PATH)
        assert main(["init", "--json"]) == 0
        said = json.loads(capsys.readouterr().out)
        assert json.loads((tmp_path / SUITE).read_text()) == said["suite"]
        return said

    return run


def claims(said):
    return {gate["name"]: gate.get("claims", []) for gate in said["suite"]["gates"]}


def test_init_and_then_a_run_finds_a_dead_gate(tmp_path):
    repo = Repo(tmp_path, PLAIN | ci("pip install ruff", "ruff check app | tee lint.log"))
    repo.write({"notes.txt": "not committed\n"})
    drafted = cli("init", cwd=tmp_path / "app")
    assert drafted.returncode == 0, drafted.stderr
    assert "pip install ruff" in drafted.stdout and "Commit or stash" in drafted.stdout
    repo.write({"notes.txt": None})
    command = drafted.stdout.splitlines()[-1].split()
    assert command[:3] == ["gate-fuzzing", "--allow-cmd", "python"]
    found = repo.cli(*command[1:], "--json", "--witness-trials", "1")
    assert [(one["target"], one["kind"]) for one in found.json["defeats"]] == [("ruff", "dead-gate")]


def test_a_python_project_with_a_generated_file(init):
    files = SHOP | {"src/shop/__init__.py": "from ._version import VERSION as VERSION\n"}
    files |= {"Makefile": "test:\n\tpytest -q\n"} | ci("ruff check src", "pytest", "no-such-tool src")
    said = init(files, {"src/shop/_version.py": "VERSION = 1\n"})
    assert claims(said) == {"ruff": LINT_CLAIMS, "pytest": TEST_CLAIMS}
    assert said["suite"]["dependencies"] == ["src/shop/_version.py"]
    assert [gate["needs"] for gate in said["suite"]["gates"]] == [[], []]
    reasons = {one["command"]: one["reason"] for one in said["leftOut"]}
    assert "not installed" in reasons["no-such-tool src"] and "already runs" in reasons["make test"]


def test_a_sample_whose_own_rule_is_off_is_not_claimed(init):
    said = init(SHOP | ci("ruff check --select E402,E722 src"))
    assert "except:" in said["suite"]["gates"][0]["contract"]["forbidden-content"]["sample"]


def test_tests_that_do_not_load_the_source_make_no_claim(init):
    said = init(SHOP | {"tests/test_core.py": "def test_nothing():\n    assert 1\n"})
    assert claims(said) == {"pytest": []}
    assert "pip install -e" in said["gates"][0]["notes"][0]


def test_a_surface_leaves_out_what_only_code_could_tell(init, tmp_path):
    config = 'export default [{ ignores: ["src/vendor/"] }, { rules: { "no-debugger": "error" } }];\n'
    files = {"src/a.js": "export const a = 1;\n", "src/vendor/b.js": "", "eslint.config.mjs": config}
    (gate,) = init(files | {"package.json": {"scripts": {"lint": "eslint src"}}})["suite"]["gates"]
    assert gate["surface"] == ["src/**/*.js", "!src/vendor/**"]
    assert gate["contract"]["forbidden-content"]["sample"] == "debugger;\n"
    assert subprocess.run(["prettier", "--check", SUITE], cwd=tmp_path, env=environment()).returncode == 0


def test_no_sample_where_the_tool_does_not_object(init):
    said = init(PLAIN | ci("ruff check --isolated --select W291 app"))
    assert claims(said) == {"ruff": []}


@pytest.mark.parametrize(
    ("workflow", "run", "sample"),
    [({}, "ruff check . --no-fix", "import colorsys"), (ci("ruff check ."), "ruff check .", "except:")],
)
def test_a_linter_set_to_mend_is_not_taken_for_dead(init, workflow, run, sample):
    settings = {"ruff.toml": 'fix = true\nlint.select = ["F401", "E722"]\n', "app/__init__.py": ""}
    (gate,) = init(PLAIN | settings | workflow)["suite"]["gates"]
    assert gate["run"] == run.split()
    assert sample in gate["contract"]["forbidden-content"]["sample"]


def test_a_linter_that_fails_after_fixing_keeps_the_files_that_it_does_not_name(init):
    settings = {"ruff.toml": 'fix = true\nlint.select = ["F401"]\n', "app/__init__.py": "A = 1\n"}
    (gate,) = init(PLAIN | settings | ci("ruff check . --exit-non-zero-on-fix"))["suite"]["gates"]
    assert gate["surface"] and not any(glob.startswith("!") for glob in gate["surface"])


def test_githubs_starter_workflow_has_no_dead_gate(init):
    lint = "flake8 . --count --select=E9,F63,F7,F82\nflake8 . --count --exit-zero --max-complexity=10"
    (gate,) = init(PLAIN | ci(lint))["suite"]["gates"]
    assert "never_defined" in gate["contract"]["forbidden-content"]["sample"]


def test_a_build_that_the_tests_need_is_prepared(init):
    test = 'require("node:assert").equal(require("../built/a.js"), 1);\n'
    files = {".gitignore": "built/\n", "src/a.js": "module.exports = 1;\n", "test/a.test.js": test}
    said = init(files | ci("cp -r src built", "node --test"))
    assert said["suite"]["prepare"] == [["cp", "-r", "src", "built"]]
    assert claims(said) == {"node-test": SCRIPT_CLAIMS}
    assert said["next"] == "gate-fuzzing"


def test_a_build_that_is_a_gate_too_keeps_its_claim(init):
    settings = {"compilerOptions": {"outDir": "built", "lib": ["es5"], "types": []}, "include": ["src"]}
    test = 'require("node:assert").equal(require("../built/a.js").a, 1);\n'
    files = {".gitignore": "built/\n", "tsconfig.json": settings, "src/a.ts": "export const a = 1;\n"}
    said = init(files | {"test/a.test.js": test} | ci("tsc --skipLibCheck", "node --test"))
    assert said["suite"]["prepare"] == [["bash", "-ec", "(tsc --skipLibCheck) || true"]]
    assert claims(said) == {"tsc": LINT_CLAIMS, "node-test": SCRIPT_CLAIMS}


def test_hand_written_gates(init):
    changelog = "git diff --name-only origin/main...HEAD | grep -q CHANGELOG.md"
    gates = init(PLAIN | ci(FROZEN, changelog, "! grep -rn TODO app"))["suite"]["gates"]
    assert [(gate["claims"], gate["surface"]) for gate in gates] == [
        (["freeze-integrity"], ["migrations/**"]),
        (["companion-change"], ["app/**/*.py"]),
        (["forbidden-content"], ["app/**"]),
    ]
    assert gates[2]["contract"]["forbidden-content"]["sample"] == "# TODO\n"


def test_a_gate_keeps_its_own_jobs_checkout(init):
    said = init(PLAIN | ci("ruff check app") | ci(FROZEN, depth=1, name="frozen"))
    frozen = said["suite"]["gates"][1]
    assert (said["suite"]["checkout"]["depth"], frozen["checkout"]["depth"]) == (0, 1)
    assert frozen["claims"] == ["freeze-integrity"]
    assert said["gates"][1]["notes"] == ["it works in a full clone, but not in its job's checkout"]


def test_it_never_overwrites_and_can_write_elsewhere(tmp_path, monkeypatch, capsys):
    Repo(tmp_path, PLAIN | ci(FROZEN) | {SUITE: "mine"})
    monkeypatch.chdir(tmp_path)
    assert main(["init", "--json"]) == 1
    assert "never overwrites" in json.loads(capsys.readouterr().out)["error"]
    assert (tmp_path / SUITE).read_text() == "mine"
    assert main(["init", "--suite", "ci/other.json"]) == 0
    assert "--suite ci/other.json" in capsys.readouterr().out
    assert load_suite(tmp_path / "ci/other.json").gates[0].claims == ("freeze-integrity",)


def test_nothing_usable_is_exit_1_and_writes_nothing(tmp_path, monkeypatch, capsys):
    Repo(tmp_path, PLAIN | ci("grep -q missing CHANGELOG.md"))
    monkeypatch.chdir(tmp_path)
    assert main(["init"]) == 1
    said = capsys.readouterr().err
    assert "no usable gate" in said and "does not pass on the baseline" in said
    assert not (tmp_path / ".adlc").exists()


def test_a_claim_goes_only_to_a_gate_that_runs_the_tool(init):
    script = 'case "$1" in\nlint)\n  ruff format --check app;;\ntest)\n  node --test;;\nesac\n'
    files = {"ci.sh": script, "src/a.js": "exports.a = 1;\n", "test/a.test.js": 'require("../src/a.js");\n'}
    later = 'ruff check app || echo "failed=1" >> $GITHUB_OUTPUT'
    said = init(PLAIN | files | ci("sh ci.sh lint", "sh ci.sh test", later))
    assert list(claims(said).values()) == [LINT_CLAIMS, SCRIPT_CLAIMS, []]


def test_a_gate_that_sees_nothing_in_a_merge_commit_gets_its_claim(init):
    said = init(PLAIN | ci("if git show HEAD -- app | grep '^+.*TODO'; then exit 1; fi"))
    assert said["suite"]["gates"][0]["claims"] == ["forbidden-content"]
    assert said["gates"][0]["notes"] == ["it works in a full clone, but not in its job's checkout"]
