"""Suite files, as people write and save them."""

import contextlib
import json

import pytest
from gate_fuzzing.suites.errors import UserError
from gate_fuzzing.suites.globs import matcher
from gate_fuzzing.suites.load import load_suite, parse_suite, suite_warnings
from gate_fuzzing.suites.reading import parse_json
from gate_fuzzing.suites.shell.sources import source_of
from hypothesis import given, settings
from hypothesis import strategies as st

GATE = {"name": "café", "run": ["make", "check"], "surface": ["src/**"], "claims": ["freeze-integrity"]}
TEXT = json.dumps({"gates": [GATE]}, indent=2, ensure_ascii=False)


def error_for(tmp_path, content):
    (tmp_path / "suite.json").write_text(content if isinstance(content, str) else json.dumps(content))
    with pytest.raises(UserError) as raised:
        load_suite(tmp_path / "suite.json")
    return str(raised.value)


def test_a_suite_of_the_original_tool_loads_with_a_warning():
    guard = {
        **GATE,
        "run": ["node", "{{clone}}/guard.mjs", "--base", "{{baseline}}"],
        "cwd": "{{clone}}",
        "docs": ["README.md"],
    }
    build = {"name": "build", "run": ["npm", "run", "build"], "cwd": "{{clone}}", "validity": True}
    suite = parse_suite(
        {"baseline": "auto", "validityGates": ["build", "lint"], "gates": [guard, build]}, source="s"
    )
    (warning,) = suite_warnings(suite, ["src/a", "README.md"])
    assert "'lint'" in warning


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"])
def test_encodings_and_crlf_read_the_same(tmp_path, encoding):
    (tmp_path / "suite.json").write_bytes(TEXT.replace("\n", "\r\n").encode(encoding))
    assert load_suite(tmp_path / "suite.json") == parse_suite({"gates": [GATE]}, source="s")


@pytest.mark.parametrize(
    ("content", "words"),
    [
        ("", ["empty"]),
        ("{}", ["no gates", "init"]),
        ({"gates": []}, ["no gates", "init"]),
        ("[]", ["expected an object"]),
        (TEXT.replace('"check"', '"check",'), ["suite.json:7:16", "trailing comma"]),
        ("// gates\n" + TEXT, ["suite.json:1:1", "comments"]),
        (TEXT.replace('"name"', "'name'"), ["suite.json:4:7", "double quotes"]),
        (TEXT.replace('"name"', '"run": ["x"], "name"'), ["'run' appears twice"]),
        (f"```json\n{TEXT}\n```", ["suite.json:1:1", "fence"]),
        ({"gates": [{**GATE, "name": ""}]}, ["gates[0].name", "is empty"]),
        ("[" * 5000, ["limit of 64 levels"]),
        (" " * (1 << 20) + TEXT, ["limit of 1 MiB"]),
        ({"gates": [{**GATE, "run": "make check"}]}, ["gates[0].run", '["make", "check"]']),
        ({"gates": [{**GATE, "run": "a | b"}]}, ['["bash", "-ec", "a | b"]']),
        ({"gates": [{**GATE, "run": ["make check"]}]}, ["gates[0].run", "Split it"]),
        ({"gates": [{**GATE, "run": []}]}, ["gates[0].run", "empty"]),
        ({"gates": [{**GATE, "run": ["a\0"]}]}, ["NUL"]),
        ({"gates": [{**GATE, "surface": "src/**"}]}, ["gates[0].surface", '["src/**"]']),
        ({"gates": [{**GATE, "surfaces": []}]}, ["gates[0]", "Did you mean 'surface'"]),
        ({"gates": [{"run": ["x"]}]}, ["gates[0]", "'name' is missing"]),
        ({"gates": [{**GATE, "timeout": "30"}]}, ["gates[0].timeout", "number"]),
        ({"gates": [{**GATE, "cwd": "../x"}]}, ["gates[0].cwd"]),
        ({"gates": [{**GATE, "needs": ["cafe"]}]}, ["Did you mean 'café'"]),
        ({"gates": [{**GATE, "needs": ["café"]}]}, ["circle"]),
        ({"gates": [GATE, GATE]}, ["two gates"]),
        ({"gates": [GATE], "stage": "CI"}, ["stage", "Did you mean 'ci'"]),
        ({"gates": [GATE], "prepare": ["make", "all"]}, ["prepare[0]", "list of commands"]),
        ({"gates": [GATE], "version": 2}, ["Upgrade"]),
        ({"gates": [GATE], "accept": [{"gate": "g", "reason": "r"}]}, ["accept[0]"]),
        ({"gates": [GATE], "dependencies": ["../x"]}, ["dependencies[0]", "expose"]),
        ({"gates": [{**GATE, "contract": {"freeze": {}}}]}, ["Did you mean 'freeze-integrity'"]),
        ({"gates": [{**GATE, "contract": {"freeze-integrity": {"sample": "x"}}}]}, ["no option 'sample'"]),
    ],
    ids=lambda value: value[-1] if isinstance(value, list) else "",
)
def test_a_mistake_gets_its_place_and_its_fix(tmp_path, content, words):
    message = error_for(tmp_path, content)
    assert all(word in message for word in words), message


@pytest.mark.parametrize("options", [{"pattern": "("}, {"pattern": "x*"}, {"pattern": "a", "sample": "b"}])
def test_a_pattern_must_be_usable(tmp_path, options):
    row = {**GATE, "claims": ["forbidden-content"], "contract": {"forbidden-content": options}}
    assert "gates[0].contract.forbidden-content." in error_for(tmp_path, {"gates": [row]})


@pytest.mark.parametrize(("glob", "better"), [("src", "src/**"), ("*.py", "**/*.py"), ("src\\**", "src/**")])
def test_a_glob_that_matches_nothing_gets_a_suggestion(glob, better):
    (warning,) = suite_warnings(
        parse_suite({"gates": [{**GATE, "surface": [glob]}]}, source="s"), ["src/a.py"]
    )
    assert "gates[0].surface" in warning
    assert repr(better) in warning


def test_globs():
    guards = matcher(["./src/", "**/*.{yml,yaml}", "!src/vendor/**"])
    assert all(map(guards, ["src/.hidden/a", "src/new\nline", ".github/ci.yml", "a.yaml"]))
    assert not any(map(guards, ["src", "Src/a", "src/vendor/a", "lib/src/a"]))


KEYS = st.sampled_from(
    "gates name run surface claims contract needs cwd timeout env accept limits stage x".split()
)
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(st.characters(), max_size=6),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=4),
)


@pytest.mark.slow
@settings(max_examples=400)
@given(top=st.dictionaries(KEYS, VALUES, max_size=1), gate=st.dictionaries(KEYS, VALUES, max_size=2))
def test_any_value_loads_or_gets_a_message(top, gate):
    try:
        suite = parse_suite({"gates": [GATE | gate]} | top, source="suite.json")
    except UserError as error:
        assert str(error).startswith("suite.json: ")
    else:
        assert all(suite.chain(one)[-1] is one for one in suite.gates)
        suite_warnings(suite, ["src/a"])


@settings(max_examples=400)
@given(at=st.integers(0, len(TEXT)), cut=st.integers(0, 3), junk=st.text('{}[]",:\\/#e1 \n', max_size=3))
def test_damaged_json_is_read_as_json_reads_it_or_refused(at, cut, junk):
    text = TEXT[:at] + junk + TEXT[at + cut :]
    with contextlib.suppress(UserError):
        assert parse_json(text, source="s") == json.loads(text)


class Files(dict):
    is_regular = dict.__contains__

    def text(self, path):
        return self.get(path, "")


def test_a_command_is_followed_through_make_npm_and_scripts():
    files = Files(
        {
            "Makefile": "TOOL = ruff\ncheck: lint\n\t@npm run ci\nlint:\n\t$(TOOL) check .\nother:\n\tmypy\n",
            "package.json": '{"scripts": {"ci": "sh ci/run.sh data.txt", "docs": "typedoc"}}',
            "ci/run.sh": "eslint .\n",
            "data.txt": "",
        }
    )
    source = source_of(["bash", "-ec", "make check"], ".", files)
    assert set(source.scripts) == {"Makefile", "package.json", "ci/run.sh"}
    assert all(word in source.text for word in ("ruff check", "eslint"))
    assert not any(word in source.text for word in ("mypy", "typedoc"))


@pytest.mark.parametrize(
    ("command", "package"),
    [
        ("npm test --prefix web", "web/package.json"),
        ("npm --prefix=web run test", "web/package.json"),
        ("pnpm -C web test", "web/package.json"),
        ("yarn --cwd web test", "web/package.json"),
        ("npm test -- --dir web", "package.json"),
        ("make same-line", "web/package.json"),
        ("make next-line", "package.json"),
    ],
)
def test_a_package_script_is_looked_up_in_the_folder_where_it_runs(command, package):
    files = Files(dict.fromkeys(("package.json", "web/package.json"), '{"scripts": {"test": "jest"}}'))
    files["Makefile"] = "same-line:\n\tcd web && npm test\nnext-line:\n\tcd web && ls\n\tnpm test\n"
    assert set(source_of(["sh", "-c", command], ".", files).scripts) - {"Makefile"} == {package}


@settings(max_examples=300)
@given(st.lists(st.sampled_from([*"make npm run sh -c -C -f python -m cd ; ' \\ $( a .. x=1".split(), "\n"])))
def test_any_shell_text_can_be_followed(words):
    files = Files(
        {"a": "sh a\nmake", "Makefile": "a: a\n\tmake a", "package.json": '{"scripts": {"a": "npm run a"}}'}
    )
    assert set(source_of(["sh", "-c", " ".join(words)], ".", files).scripts) <= set(files)
