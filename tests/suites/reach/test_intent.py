"""What a repository says that its gates may miss."""

import pytest
from gate_fuzzing.suites.files import Files
from gate_fuzzing.suites.languages import RUNNERS
from gate_fuzzing.suites.languages.written_tests import Spot, WrittenTest
from gate_fuzzing.suites.model import Gate
from gate_fuzzing.suites.reach.checks import OtherSteps, checks_of
from gate_fuzzing.suites.reach.exclusions import LeftOutTests, is_excluded
from gate_fuzzing.suites.reach.roles import Roles
from gate_fuzzing.witnesses.claims.complaints import complained_of


class Commit(dict):
    def is_regular(self, path):
        return path in self

    def text(self, path):
        return self.get(path, "")


def gate(command):
    return Gate(name="ci", run=("bash", "-ec", command))


def test_roles():
    texts = {
        ".gitattributes": "lib/acme/** linguist-vendored\n",
        "a.js": "// @generated\n",
        "go": "#!/bin/sh\n",
    }
    roles = Roles(Files(Commit(texts)))
    paths = ["lib/acme/x.js", "a.js", "tests/data/x.py", "{{name}}/x.py", "vite.config.ts", ".ci/x.py", "go"]
    assert [*map(roles.of, paths)] == [
        "vendored",
        "generated",
        "fixture",
        "fixture",
        "tool-settings",
        None,
        None,
    ]
    assert roles.suffix("go") == ".sh"


def test_a_banner_with_a_version_marks_a_copied_library():
    texts = {"public/lib.js": "/*!\n * A library v3.7.1\n */\n", "own.js": "/*! Ours */\nv = '1.0.0';\n"}
    assert [*map(Roles(Files(Commit(texts))).of, texts)] == ["vendored", None]


@pytest.mark.parametrize(
    ("command", "settings"),
    [
        ("flake8 --exclude=x,old .", {}),
        ("flake8", {".flake8": "[flake8]\nexclude =\n  */old/*\n"}),
        ("mypy app", {"pyproject.toml": '[tool.mypy]\nexclude = ["/old/"]\n'}),
        ("tsc -b", {"app/tsconfig.json": '{"exclude": ["old/**/*.{py,ts}"]}'}),
        ("tsc -p ci.json", {"ci.json": '{"exclude": ["**/old"]}'}),
    ],
)
def test_a_checker_excludes_on_purpose(command, settings):
    files = Files(Commit(settings))
    (check,) = checks_of(gate(command), files)
    assert [is_excluded(check, path, files) for path in ("app/old/a.py", "app/new/a.py")] == [True, False]


@pytest.mark.parametrize(
    ("command", "settings"),
    [
        ("pytest --ignore=tests/slow tests/fast", {}),
        ("pytest -m 'not slow'", {}),
        ("pytest --deselect tests/slow/a.py::test_slow", {}),
        ("pytest", {"pyproject.toml": 'addopts = ["-m", "not slow"]\ntestpaths = ["tests"]\n'}),
        ("pytest", {"setup.cfg": "norecursedirs =\n  .*\n  slow\ntestpaths = tests\n"}),
        ("pytest", {"tests/conftest.py": 'collect_ignore = ["slow"]\n'}),
        (
            "jest",
            {"jest.config.js": "module.exports = { testPathIgnorePatterns: ['<rootDir>/tests/sl.w/'] }"},
        ),
        ("vitest", {"vite.config.ts": "test: { exclude: ['**/slow/**'], coverage: { exclude: ['tests'] } }"}),
        ("mocha --ignore 'tests/slow/*' tests", {}),
        ("mocha --grep slow --invert", {}),
    ],
)
def test_a_runner_leaves_out_on_purpose(command, settings):
    runner = next(one for one in RUNNERS if command.startswith(one.name))
    left_out = LeftOutTests(runner, command, ".", Files(Commit(settings)))
    tests = [WrittenTest(f"tests/{x}/a.py", f"test_{x}", 1, Spot(0), labels=x) for x in ("slow", "fast")]
    assert [test in left_out for test in tests] == [True, False]


def with_nightly(command, nightly):
    workflow = "on: {}\njobs:\n  a:\n    runs-on: ubuntu-latest\n    steps:\n      - run: {}\n"
    texts = dict.fromkeys(["tests/unit/a.py", "tests/live/a.py", "tests/lost/a.py"], "") | {
        ".github/workflows/ci.yml": workflow.format("pull_request", command),
        ".github/workflows/night.yml": workflow.format("schedule", nightly),
    }
    files, own = Files(Commit(texts)), gate(command)
    (check,) = checks_of(own, files)
    return OtherSteps([own], files), check


@pytest.mark.parametrize(
    ("command", "nightly", "is_run"),
    [
        ("pytest -m unit", "pytest -m live", True),
        ("pytest -m unit", "pytest -m slow tests", False),
        ("pytest -m unit", "pytest", True),
        ("pytest --splits 2 --group 1", "pytest --splits 2 --group 2", True),
        ("pytest", "pytest --cov", False),
    ],
)
def test_a_nightly_step_may_select_what_the_gate_does_not(command, nightly, is_run):
    steps, check = with_nightly(command, nightly)
    test = WrittenTest("tests/unit/a.py", "test_a", 1, Spot(0), labels="@pytest.mark.live test_a")
    filters = next(one.selects for one in RUNNERS if one.name == "pytest")
    assert bool(steps.selecting(test, check, filters)) == is_run


@pytest.mark.parametrize(("nightly", "is_run"), [("jest --config e2e.json", True), ("jest --ci", False)])
def test_a_nightly_step_with_settings_of_its_own_may_load_other_files(nightly, is_run):
    steps, check = with_nightly("jest", nightly)
    assert bool(steps.covering("tests/live/a.e2e.js", check)) == is_run


def test_a_nightly_step_covers_only_the_folder_that_no_gate_is_given():
    steps, check = with_nightly("pytest tests/unit", "pytest -v tests/unit tests/live")
    found = [steps.covering(f"tests/{name}/a.py", check) for name in ("unit", "live", "lost")]
    assert found == ["", ".github/workflows/night.yml", ""]


@pytest.mark.parametrize(
    "complaint",
    [
        "web/a/x.ts:3:1: bad",
        " --> ./a/x.ts:3",
        "a/x.ts(3,1): error",
        "/web/a/x.ts\n  3:1 bad",
        "[warn] a/x.ts",
    ],
)
def test_a_file_that_is_merely_listed_is_not_complained_of(complaint):
    listing, paths = "reading a/x.ts\nreading b/x.ts\n\n", ["web/a/x.ts", "web/b/x.ts", "a/x.ts"]
    assert complained_of(listing, listing + complaint, paths, "web") == {"web/a/x.ts"}
