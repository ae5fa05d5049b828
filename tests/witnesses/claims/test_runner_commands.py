"""Reading the test commands out of a gate's scripts, and giving each the sources that it tests."""

from types import SimpleNamespace

import pytest
from gate_fuzzing.suites.languages import language_of
from gate_fuzzing.suites.model import Gate
from gate_fuzzing.suites.shell.sources import source_of
from gate_fuzzing.witnesses.claims.drivers import drivers_for
from gate_fuzzing.witnesses.claims.runner_commands import runner_commands
from gate_fuzzing.witnesses.claims.runners import Plan


class Files(dict):
    is_regular = dict.__contains__

    def text(self, path):
        return self.get(path, "")


def lab_and_gate(script, files=()):
    gate, files = Gate(name="tests", run=("sh", "-c", script), surface=("**",)), Files(files)
    return SimpleNamespace(baseline=files, source=lambda one: source_of(one.run, ".", files)), gate


@pytest.mark.parametrize(
    ("script", "files", "expected"),
    [
        ("(cd a && pytest) && (cd b && pytest)", {}, ["a: pytest", "b: pytest"]),
        ("cd a; pytest; cd -; pushd b; pytest; popd; pytest", {}, ["a: pytest", "b: pytest", ".: pytest"]),
        ('cd "$ROOT/web" && npm exec jest', {}, ["web: npm exec jest"]),
        ("make -C be test", {"be/Makefile": "test:\n\tpytest -q\n"}, ["be: pytest -q"]),
        ("make test", {"Makefile": "test:\n\tcd docs && ls\n\tpytest\n"}, [".: pytest"]),
        ("npm --prefix web test", {"web/package.json": '{"scripts": {"test": "jest"}}'}, ["web: jest"]),
        ("if env A=1 pytest -q > log.txt 2> /dev/null; then :; fi", {}, [".: pytest -q"]),
        ("pytest >log.txt 2>&1 tests", {}, [".: pytest tests"]),
        ("tox", {"tox.ini": "[testenv]\ncommands = pytest -q\n"}, [".: pytest -q"]),
    ],
)
def test_a_command_has_its_own_words_and_folder(script, files, expected):
    found = runner_commands(*lab_and_gate(script, files))
    assert [f"{one.folder}: {' '.join(one.words)}" for one in found] == expected


def test_only_an_unquoted_glob_is_left_to_the_shell():
    script = "mocha 'test/**/*.js' more/*.js"
    [command] = runner_commands(*lab_and_gate(script))
    assert Plan.of(command).argv[-1] == script


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("(cd a && pytest) && (cd b && pytest)", [("a/one.py",), ("b/two.py",)]),
        ("pytest a/tests && pytest b/tests", [("a/one.py",), ("b/two.py",)]),
        ("pytest && pytest --doctest-modules b/two.py", [("a/one.py", "b/two.py")]),
    ],
)
def test_a_source_is_screened_with_the_nearest_tests(script, expected):
    files = dict.fromkeys(["a/one.py", "a/tests/test_one.py", "b/two.py", "b/tests/test_two.py"], "")
    assert [one.own for one in drivers_for(*lab_and_gate(script, files), language_of("a.py"))] == expected
