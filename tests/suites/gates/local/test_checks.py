"""Each rule key, on real commits. All cases share one repository and one gate, as `harden` would."""

import os
from typing import NamedTuple

import pytest
from gate_fuzzing.suites.errors import UserError
from gate_fuzzing.suites.gates.local import LocalGate, change
from gate_fuzzing.suites.gates.rules import Rule, parse_rule
from support import Repo, environment


class Mode(NamedTuple):
    mode: str
    data: str


def link(target):
    return Mode("120000", target)


def submodule(digit):
    return Mode("160000", digit * 40)


@pytest.fixture(scope="module")
def shared(tmp_path_factory):
    repo = Repo(tmp_path_factory.mktemp("checks"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "environ", environment())
        gate = LocalGate(repo.path)
    with gate:
        yield repo, gate


@pytest.fixture
def check(shared):
    """The findings of a header on two commits: `before`, and `before` with `edits` (None deletes)."""
    repo, gate = shared

    def commit(mark, files):
        stream = (
            b"reset refs/heads/x\ncommit refs/heads/x\nmark :%d\ncommitter t <t> 0 +0000\ndata 0\n" % mark
        )
        for name, content in files.items():
            if content is None:
                continue
            mode, data = content if isinstance(content, Mode) else ("100644", content)
            data = data.encode() if isinstance(data, str) else data
            path = "".join(f"\\{byte:03o}" for byte in os.fsencode(name))
            source = data.decode() if mode == "160000" else "inline"
            stream += f'M {mode} {source} "{path}"\n'.encode()
            stream += b"" if mode == "160000" else b"data %d\n%s\n" % (len(data), data)
        return stream + b"\nget-mark :%d\n" % mark

    def run(header, before, edits):
        ids = repo.git(
            "fast-import", "--quiet", "--force", input=commit(1, before) + commit(2, before | edits)
        )
        return gate.check([parse_rule("r", f"---\n{header}\n---\n")], *ids.split())

    return run


def cases(**named):
    return pytest.mark.parametrize(("edits", "paths"), named.values(), ids=named)


def paths_of(findings):
    return sorted({finding.path for finding in findings})


SQL = {"db/1.sql": "a\n", "db/conf": link("../real.conf"), "real.conf": "x", "lib/sub": submodule("1")}


@cases(
    edit=({"db/1.sql": "b\n"}, ["db/1.sql"]),
    rename_out=({"db/1.sql": None, "old/1.sql": "a\n"}, ["db/1.sql"]),
    mode=({"db/1.sql": Mode("100755", "a\n")}, ["db/1.sql"]),
    to_link=({"db/1.sql": link("../copy"), "copy": "a\n"}, ["db/1.sql"]),
    link_target=({"real.conf": "y"}, ["db/conf"]),
    submodule=({"db/sub": submodule("1")}, ["db/sub"]),
    submodule_above=({"lib/sub": submodule("2")}, ["lib/sub"]),
    odd=({'db/ caf\u00e9"\n': ""}, ['db/ caf\u00e9"\n']),
    not_utf8=({"db/\udcff.sql": ""}, ["db/\udcff.sql"]),
    hidden=({"db/.x/.y": ""}, ["db/.x/.y"]),
    other_case=({"DB/1.sql": "b"}, ["DB/1.sql"]),
    appears=({"a/b/ruff.toml": ""}, ["a/b/ruff.toml"]),
    appears_by_link=({"etc": link("x"), "x/a.cfg": ""}, ["etc/a.cfg"]),
    excepted=({"db/README.md": ""}, []),
    under_excepted=({"db/README.md/x.sql": ""}, ["db/README.md/x.sql"]),
    elsewhere=({"db2/1.sql": "", "app.py": ""}, []),
)
def test_frozen(check, edits, paths):
    header = "frozen: [db, lib/sub/src/**, **/{.,}ruff.toml, etc/*.cfg]\nexcept: [db/README.md]"
    assert paths_of(check(header, SQL, edits)) == paths


@pytest.mark.parametrize("glob", ["apps/*/db", "**/db", "apps/{x,y}/db", "apps/x/{db,lib}"])
def test_a_glob_that_ends_in_a_folders_name_covers_its_files(check, glob):
    assert paths_of(check(f"frozen: [{glob}]", {}, {"apps/x/db/1": "", "apps/x/db2/1": ""})) == [
        "apps/x/db/1"
    ]


@cases(
    listed=({".gitignore": "gen/\n/src/a.py\n"}, ["src/a.py"]),
    nested=({"src/.gitignore": "*\r\n"}, ["src/:b.py", "src/a.py"]),
    braces=({".gitignore": "gen/\n{x,{a}}.py"}, ["src/a.py"]),
    forced_in=({"src/gen/new.py": ""}, ["src/gen/new.py"]),
    honest=({".gitignore": "gen/\n*.py\n!src/*.py\n{{name}}/\n", "src/c.py": "", "src/gen/old.py": "x"}, []),
)
def test_not_ignored(check, edits, paths):
    before = {".gitignore": "gen/\n", "src/a.py": "", "src/:b.py": "", "src/gen/old.py": ""}
    assert paths_of(check("notIgnored: [src/**/*.py]", before, edits)) == paths


def test_frozen_may_allow_additions(check):
    found = check("frozen: [db/]\nallow: [add]", SQL, {"db/1.sql": None, "db/2.sql": "a\n"})
    assert paths_of(found) == ["db/1.sql"]


BAD = "breakpoint()\n"
SOURCE = {"src/a.py": "x = 1\n", "src/old.py": BAD, "src/note.py": f"# {BAD}", "lib/b.py": BAD}
A = ["src/a.py"]


@cases(
    plain=({"src/a.py": BAD}, A),
    case=({"src/a.py": BAD.upper()}, A),
    twice_on_a_line=({"src/old.py": "breakpoint(); " + BAD}, ["src/old.py"]),
    attributes=({"src/a.py": BAD, ".gitattributes": "* -diff binary export-ignore"}, A),
    nul=({"src/a.py": "\0" + BAD}, A),
    latin1=({"src/a.py": b"# caf\xe9\n" + BAD.encode()}, A),
    utf16=({"src/a.py": BAD.encode("utf-16")}, A),
    utf16_bare=({"src/a.py": BAD.encode("utf-16-be")}, A),
    utf32=({"src/a.py": BAD.encode("utf-32")}, A),
    false_mark=({"src/a.py": b"\xff\xfe" + BAD.encode()}, A),
    utf7=({"src/a.py": "#!python\n# coding: utf-7\n+AGI-reakpoint()\n"}, A),
    odd_coding=({"src/a.py": "# coding: rot13\n" + BAD}, A),
    wide_letter=({"src/a.py": "\uff42reakpoint()\n"}, A),
    padded=({"src/a.py": "x = 1\n" * 300_000 + BAD}, A),
    rename_in=({"lib/b.py": None, "src/b.py": BAD}, ["src/b.py"]),
    link_in=({"src/b.py": link("../lib/b.py")}, ["src/b.py"]),
    folder_link_in=({"src/lib": link("../lib")}, ["src/lib/b.py"]),
    link_out=({"src/b.py": link("../../b.py")}, ["src/b.py"]),
    link_loop=({"src/b.py": link("b.py"), "src/up": link("..")}, ["src/b.py"]),
    paid_by_comment=({"src/note.py": "", "src/a.py": BAD}, A),
    uncommented=({"src/note.py": BAD}, ["src/note.py"]),
    moved=({"src/old.py": None, "src/a.py": "if x:\n    " + BAD}, []),
    line_edited=({"src/old.py": "y = " + BAD}, []),
    outside=({"lib/c.py": BAD}, []),
)
def test_forbid(check, edits, paths):
    assert paths_of(check("forbid: breakpoint\\(\\)\nappliesTo: [src/**/*.py]", SOURCE, edits)) == paths


def test_forbid_points_at_the_new_match(check):
    before = {"a.py": "\u00e9 = todo\n", "b.py": "todo\n"}
    found = check("forbid: todo$\nappliesTo: [*.py]", before, {"a.py": "\n\u00e9 = todo\r\nb = todo\r\n"})
    assert [(finding.path, finding.line) for finding in found] == [("a.py", 3)]


@pytest.mark.parametrize(
    ("name", "text", "counts"),
    [
        ("a.py", "# \u00e9 evil('x')", False),
        ("a.py", "'''\nevil('x')'''", False),
        ("a.py", "evil('x')", True),
        ("a.py", "f\"{evil('x')}\"", True),
        ("a.py", "# c\revil('x')", True),
        ("a.py", '"""a\\""" """; evil(\'x\'); ""', True),
        ("a.ts", "/* evil('x') */ `evil('x')`", False),
        ("a.js", "a = /\"/; evil('x'); b = /\"/", True),
        ("a.js", "// c\u2028evil('x')", True),
        ("a.go", "// evil('x')", False),
        ("a.sh", "# \u00e9\u00e9\u00e9\nevil('x')", True),
        ("a.yml", "run: \"evil('x')\"", True),
        ("a.unknown", "# evil('x')", True),
    ],
)
def test_forbid_in_code_only(check, name, text, counts):
    assert bool(check("forbid: evil\\('x\nappliesTo: [**]\nmatchIn: code", {}, {name: text})) is counts


def test_a_file_too_large_to_read_is_a_finding(check, monkeypatch):
    monkeypatch.setattr(change, "MAX_BYTES", 1000)
    [found] = check("forbid: x\nappliesTo: [**]", {}, {"big": "y" * 200_000})
    assert (found.path, "too large" in found.message) == ("big", True)
    assert paths_of(check("forbid: x\nappliesTo: [**]", {}, {"small": "x"})) == ["small"]


TEST = "def test_a():\n    assert f() == 1\n"
T = ["tests/test_a.py"]


@cases(
    deleted=({T[0]: None}, T),
    uncollected=({T[0]: TEST.replace("test_a", "check_a")}, T),
    upper=({T[0]: TEST.replace("test_a", "TEST_a")}, T),
    file_uncollected=({T[0]: None, "tests/Test_a.py": TEST}, T),
    re_expected=({T[0]: TEST.replace("1", "2")}, T),
    swapped_for_dummy=({T[0]: "def test_b():\n    assert True\n"}, T),
    in_a_string=({T[0]: f"'''\n{TEST}'''"}, T),
    moved=({T[0]: None, "tests/test_b.py": TEST}, []),
    added=({T[0]: TEST + "def test_b():\n    assert g()\n"}, []),
)
def test_keep(check, edits, paths):
    header = "keep: def test_\\w+|assert .*\ncountBy: text\nappliesTo: [tests/**/test_*.py]"
    assert paths_of(check(header, {T[0]: TEST}, edits)) == paths


def test_counting_by_file(check):
    edits = {"a": "", "b": "x"}
    assert not check("keep: x\nappliesTo: [*]", {"a": "x"}, edits)
    assert paths_of(check("keep: x\nappliesTo: [*]\ncountBy: file", {"a": "x"}, edits)) == ["a"]


@cases(
    appended=({"a.log": "1\n2\n3\n", "b.log": "1\n2", "c.log": "new"}, []),
    cut=({"a.log": "1\n"}, ["a.log"]),
    rewritten=({"a.log": "1\n3\n4\n"}, ["a.log"]),
    deleted=({"a.log": None}, ["a.log"]),
    last_line_extended=({"b.log": "10\n"}, ["b.log"]),
    to_link=({"a.log": link("copy"), "copy": "1\n2\n"}, ["a.log"]),
)
def test_append_only(check, edits, paths):
    assert paths_of(check("appendOnly: [*.log]", {"a.log": "1\n2\n", "b.log": "1"}, edits)) == paths


@cases(
    none=({}, A),
    gained=({"NEWS.md": "- second\n- first\n"}, []),
    said_again=({"NEWS.md": "- first\n- first\n"}, []),
    fragment=({"news/1.md": "Fixed it"}, []),
    mode=({"NEWS.md": Mode("100755", "- first\n")}, A),
    blank=({"NEWS.md": "- first\n \n-\n\u200b\n"}, A),
    respaced=({"NEWS.md": "* First.\r\n"}, A),
    deleted=({"NEWS.md": None}, A),
    renamed=({"NEWS.md": None, "news/1.md": "- first\n"}, A),
    look_alike=({"docs/NEWS.md": "x", "news.md": "x", "NEWS.md.txt": "x"}, A),
    link=({"NEWS.md": link("src/a.py")}, A),
)
def test_requires(check, edits, paths):
    before = {"NEWS.md": "- first\n", "src/a.py": "x"}
    header = "appliesTo: [src/**]\nrequires: [NEWS.md, news/*.md]"
    assert paths_of(check(header, before, {"src/a.py": "y", **edits})) == paths


def test_forbid_path_refuses_new_names_only(check):
    edits = {"a b.py": "2", "c d.py": "", "\udcff.py": "", "ok.py": "", "x.py\n": ""}
    found = check("forbidPath: [^\\w./-]", {"a b.py": "1"}, edits)
    assert paths_of(found) == ["c d.py", "x.py\n", "\udcff.py"]


def test_requires_sibling(check):
    edits = {"app/a/x.py": "", "app/b/x.py": "", "app/b/__init__.py": ""}
    found = check("appliesTo: [app/**/*.py]\nrequiresSibling: [__init__.py]", {}, edits)
    assert paths_of(found) == ["app/a/x.py"]


@pytest.mark.parametrize(
    ("tool", "text"),
    [
        ("ruff", "x #NOQA"),
        ("ruff", "x # why #\u00a0noqa:E1"),
        ("ruff", "#ruff:noqa"),
        ("ruff", "# ruff: disable[E722]"),
        ("flake8", "# flake8=noqa"),
        ("mypy", "x #type:ignore[misc]"),
        ("mypy", "# mypy: disable-error-code=assignment"),
        ("mypy", "@typing.no_type_check"),
        ("pylint", "x # pylint:disable = all"),
        ("bandit", "x #nosec"),
        ("eslint", "/*\neslint-disable\n*/"),
        ("eslint", "/*eslint\nno-debugger:0*/"),
        ("typescript", "/// @ts-nocheck"),
        ("shellcheck", "#shellcheck shell=sh disable=SC2086"),
        ("detect-secrets", "// pragma:whitelist-secret"),
        ("detect-secrets", "# pragma: allowlist nextline secret"),
        ("gitleaks", "gitleaks:allow"),
        ("coverage", "x #PRAGMA NOCOVER"),
        ("c8", "/* v8 ignore start */"),
        ("pytest", "pytestmark = pytest . mark . skipif(True)"),
        ("pytest", "from pytest import (\n  skip as s)"),
        ("pytest", "test_a.__test__ = False"),
        ("unittest", "raise unittest.SkipTest"),
        ("jest", "it['skip']('a')"),
        ("jest", "xit('a')"),
        ("jest", "describe\n  .only('a')"),
        ("node", "test('a', { skip: true }, f)"),
        ("go", "t.SkipNow()"),
        ("java", "@java.lang.SuppressWarnings(x)"),
        ("clippy", "#![allow(warnings)]"),
    ],
)
def test_a_marker_counts_for_its_tool_only(check, tool, text):
    assert check(f"noNewSuppressions: [{tool}]", {}, {"a": text})
    assert not check("noNewSuppressions: [rubocop]", {}, {"a": text})


SKIP = 'if os.environ.get("GATE_FUZZING_SANDBOX"):\n  reason = "a"\n  raise unittest.SkipTest(reason)\n'
MARKED = {"a.py": "x  # noqa: E1, E2\n", "b.py": "y  # type: ignore\n", "c.py": "'# nosec'\n"}


@cases(
    moved=({"a.py": "", "d.py": "z  #noqa:E2,E1\n"}, []),
    narrowed=({"a.py": "x  # noqa: E1\n", "b.py": "y  # type: ignore[misc]\n"}, []),
    widened=({"a.py": "x  # noqa: E1, E2, E3\n"}, ["a.py"]),
    joined_codes=({"a.py": "x  # noqa: E1, E2F401\n"}, ["a.py"]),
    bare_to_flake8=({"a.py": "x  # noqa : E1, E2\n"}, ["a.py"]),
    recorded_defeat=({".adlc/gate-defeats/a.json": '{"diff": "+x  # noqa"}'}, []),
    red_test=({"t.py": f"def test():\n {SKIP}"}, []),
    red_test_unguarded=({"t.py": f"def test():\n  # {SKIP}"}, ["t.py"]),
    red_test_forced=({"t.py": f"os.environ['GATE_FUZZING_SANDBOX'] = '1'\ndef test():\n {SKIP}"}, ["t.py"]),
    made_bare=({"a.py": "x  # noqa\n"}, ["a.py"]),
    traded_for_file=({"a.py": "# ruff: noqa: E1\n"}, ["a.py"]),
    moved_to_top=({"b.py": "# type: ignore\ny\n"}, ["b.py"]),
    paid_by_string=({"c.py": "z  # nosec\n"}, ["c.py"]),
    prose=({"README.md": "Never write `# noqa`."}, []),
    secret_in_prose=({"README.md": "gitleaks:allow"}, ["README.md"]),
    honest=({"d.py": "import pytest\n@pytest.mark.slow\ndef test(): model.fit(x); sys.exit(it.skipped)"}, []),
)
def test_suppressions(check, edits, paths):
    assert paths_of(check("noNewSuppressions: all", MARKED, edits)) == paths


PYPROJECT = '[project]\ndependencies = ["a"]\n[tool.ruff.lint]\nselect = ["E"]\n'
HOOKS = "x: &x {a: 1}\nrepos:\n- rev: v1\n  hooks:\n  - id: h\n    <<: *x\n"
CONFIG = {
    "pyproject.toml": PYPROJECT,
    "setup.cfg": "[options]\ninstall_requires = a\n[flake8]\nselect = E\n",
    "package.json": '{"scripts": {"test": "jest"}}',
    "hooks.yaml": HOOKS,
}
P, S, J, H = ([name] for name in CONFIG)
BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@cases(
    dependency=({P[0]: PYPROJECT.replace('"a"', '"a", "b"')}, []),
    respelled=({P[0]: "tool.ruff = {lint.select = ['E']}  # same\n"}, []),
    other_tool=({P[0]: PYPROJECT + "[tool.ruffle]\nx = 1\n"}, []),
    toml=({P[0]: PYPROJECT + "ignore = ['E7']\n"}, P),
    deleted=({P[0]: None}, P),
    unparsable=({P[0]: PYPROJECT + "["}, P),
    nested_empty_table=({"app/pyproject.toml": "[tool.'ruff']"}, ["app/pyproject.toml"]),
    nested_without=({"app/pyproject.toml": "[project]"}, []),
    ini_dependency=({S[0]: CONFIG[S[0]].replace("= a", "= a\n  b")}, []),
    ini=({S[0]: CONFIG[S[0]] + "exclude = app\n"}, S),
    ini_default=({S[0]: "[DEFAULT]\nexclude = app\n" + CONFIG[S[0]]}, S),
    ini_wildcard=({S[0]: CONFIG[S[0]] + "[mypy-app.*]\nignore_errors = True\n"}, S),
    ini_hidden_section=({S[0]: CONFIG[S[0]] + "[x]\na = b\f[mypy]\fc = d\n"}, S),
    json_dependency=({J[0]: '{"scripts": {"test": "jest", "a": "//"}, /* c */ "dependencies": {},}'}, []),
    json=({J[0]: '{"scripts": {"test": "true"}}'}, J),
    json_twice=({J[0]: '{"scripts": {"test": "true", "test": "jest"}}'}, J),
    json_deep=({J[0]: "[" * 5000}, J),
    yaml_bump=({H[0]: HOOKS.replace("v1", "v2")}, []),
    yaml=({H[0]: HOOKS + "exclude: ^src/\n"}, H),
    yaml_anchor=({H[0]: HOOKS.replace("a: 1", "a: 2")}, H),
    yaml_bomb=({H[0]: HOOKS + BOMB}, H),
)
def test_frozen_keys(check, edits, paths):
    keys = "**/pyproject.toml#tool.ruff, setup.cfg#flake8, setup.cfg#mypy*, package.json#scripts.test"
    header = f"frozenKeys: [{keys}, hooks.yaml#exclude, hooks.yaml#repos.*.hooks]"
    assert paths_of(check(header, CONFIG, edits)) == paths


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"forbid_path": "(?i)a"}, "not valid ECMAScript"),
        ({"no_new_suppressions": ("rufff",)}, "Did you mean `ruff`"),
        ({"frozen": ("db\\**",)}, "folders with /"),
        ({"frozen": ("!a",)}, "only excludes"),
        ({"frozen": ("{1..99999}",)}, "cannot be used"),
    ],
)
def test_a_bad_rule_is_named_before_any_change_meets_it(shared, fields, message):
    with pytest.raises(UserError, match=f"rule mine: .*{message}"):
        shared[1].check([Rule("mine", **fields)], "HEAD", "HEAD")


@pytest.mark.parametrize(
    ("tool", "name", "text", "counts"),
    [
        ("all", "a.py", '"""\nNever write # noqa, # type: ignore or pytest.skip().\n"""\n', False),
        ("ruff", "a.py", 'HELP = "add # noqa"\n', False),
        ("flake8", "a.py", 'import os; "# noqa"\n', True),
        ("flake8", "a.py", '"""\n# flake8: noqa\n"""\n', True),
        ("ruff", "a.py", 'x = "# noqa"  # noqa\n', True),
        ("ruff", "a.py", '"""# noqa"""\ndef (\n', True),
        ("all", "a.py", "x = 1  # type: ignored, # fmt: offset\n", False),
        ("pytest", "a.py", "# Do not call pytest.skip() here.\n", False),
        ("pytest", "a.py", "setattr(f, '__unittest_skip__', True)\n", True),
        ("coverage", "a.py", 'if x != "# pragma: no cover": f()\n', True),
        ("all", "a.ts", "// We never use eslint-disable or `@ts-ignore`.\nf('// @ts-nocheck')\n", False),
        ("eslint", "a.js", "// eslint-disabled\n", False),
        ("eslint", "a.js", "f('eslint-disable-line \u00e9'); // eslint-disable-line\n", True),
        ("eslint", "a.js", "a - eslint-disable-line // eslint-disable-line\n", True),
        ("biome", "a.js", "/* no biome-ignore */ /* biome-ignore lint: x */\n", True),
    ],
)
def test_a_marker_counts_only_where_its_tool_obeys_it(check, tool, name, text, counts):
    assert bool(check(f"noNewSuppressions: [{tool}]", {}, {name: text})) is counts


def test_each_removed_marker_offsets_one_new_one(check):
    before = {"a.py": "".join(f"a{n} = 1  # noqa: E1, E{n + 2}\n" for n in range(50))}
    after = "".join(f"b{n} = 1  # noqa: E1\n" for n in range(51))
    assert [one.line for one in check("noNewSuppressions: [ruff]", before, {"a.py": after})] == [51]
