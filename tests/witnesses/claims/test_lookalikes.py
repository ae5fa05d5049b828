"""Text that only looks like forbidden content, a marker, a row or a status, each beside the real thing."""

from types import SimpleNamespace

import pytest
from gate_fuzzing.fuzz.adversaries.builtin.violations import spelled
from gate_fuzzing.sandbox.repository import Blob
from gate_fuzzing.suites.languages import outline
from gate_fuzzing.suites.model import Gate, Options
from gate_fuzzing.witnesses.change import Change
from gate_fuzzing.witnesses.claims import content
from gate_fuzzing.witnesses.claims.evidence_markdown import conformance_lines, is_in_force
from gate_fuzzing.witnesses.markers import known_markers, markers_named


def heard(witness, before, after, **options):
    old, new = ({p: t and Blob("100644", t.encode()) for p, t in one.items()} for one in (before, after))
    change, gate = Change.of(old, new), Gate(name="g", run=("true",), surface=("**",))
    return witness(SimpleNamespace(change=change, surface=change, gate=gate, options=Options(**options)))


def is_forbidden(path, text, **options):
    return heard(content.forbidden_content, {"m.py": "x = 1\n"}, {path: text}, **options).verdict == "broken"


EVAL = [{"sample": "eval("}, {"sample": "eval('1')\n", "pattern": r"eval\("}, {"pattern": r"eval\s*\("}]


@pytest.mark.parametrize("options", EVAL)
def test_a_call_is_told_from_its_lookalikes(options):
    lookalikes = {
        "a.js": [
            "page.$eval(x);", "$eval(x);", "éeval(x);", "model?.eval(x);", "model.\n  eval(x);",
            "class A { eval(x) {} }", "class A { #eval(x) {} b() { this.#eval(1); } }", "a = { eval(x) {} };",
            "a = /eval(x)/;", "if (a) /eval(x)/.test(b);", "a = `${`eval(`} eval(`;",
            "a = <p>no eval(x)</p>;", "a = 'é'; /* \u2603 */ b = 'eval(';",
        ],
        "a.tsx": ["const a = <p>Don't eval(x)</p>;", "interface A { eval(x: string): void }"],
        "a.py": [
            "ast.literal_eval(x)", "e\u0301eval(x)", "class A:\n    def eval(self): ...", "f'{x} eval('",
            "def eval(x): ...\neval(1)", "def f():\n    r'''No eval(x).'''", "(model\n  .eval())",
        ],
        "a.sh": ["safe-eval() { :; }"],
        "a.go": ["func eval(x int) {}"],
        "README.md": ["Never call eval(x)."],
    }  # fmt: skip
    real = {
        "a.js": ["eval(x);", "a = [...eval(x)];", "a = b-eval(x);", "a = `${eval(x)}`;",
                 "a = <p>{eval(x)}</p>;",
                 "a = <p>Don't</p>; eval(x);", "globalThis.eval(x);", "a = 'é\u2603'; eval(x);", "eval(x"],
        "a.py": ["# Done.\neval(x)", "f'{eval(x)}'", "# c\reval(x)", "\ufeffeval(x)",
                 "class A:\n    def eval(self): eval(x)"],
        "a.rb": ["eval(x)"],
    }  # fmt: skip
    for table, expected in ((lookalikes, False), (real, True)):
        assert [t for p in table for t in table[p] if is_forbidden(p, t + "\n", **options) != expected] == []


@pytest.mark.parametrize(
    ("options", "path", "lookalike", "real"),
    [
        ({"sample": "debugger;", "pattern": "debugger"}, "a.js", "a = { debugger: b.debugger };", "debugger"),
        ({"sample": "debugger;", "pattern": "debugger"}, "a.js", "debuggerOn = 1;", "if (a) debugger;"),
        ({"sample": "pdb.set_trace()", "pattern": r"set_trace\("}, "a.py", "reset_trace()", "b.set_trace()"),
        ({"sample": "console.log("}, "a.js", "this.console.log(1);", "window.console.log(1);"),
        ({"sample": "innerHTML"}, "a.js", "a.innerHTMLSafe = b;", "a.innerHTML = b;"),
        ({"sample": "--no-verify"}, "a.sh", "aws --no-verify-ssl", "git push --no-verify"),
        ({"sample": "k = 'AKIA12'", "pattern": "AKIA"}, "a.py", "# AKIA34", "k = 'AKIA34'"),
        ({"sample": "simply"}, "a.md", "simplyfied", "It simply works."),
    ],
)
def test_the_sample_says_what_a_match_may_be_part_of(options, path, lookalike, real):
    assert [is_forbidden(path, text + "\n", **options) for text in (lookalike, real)] == [False, True]


@pytest.mark.parametrize(
    ("before", "after", "options"),
    [
        ("eval (x)\n", "eval(x)\n", {"sample": "eval("}),
        ("console\n  .log( 'a' )\n", 'console.log("a");\n', {"sample": 'console.log("a");'}),
        ("debugger;\r\n", "debugger;\n", {"pattern": "^debugger;$"}),
    ],
)
def test_reformatting_gains_nothing(before, after, options):
    for text, expected in ((after, "holds"), (after * 2, "broken")):
        assert (
            heard(content.forbidden_content, {"a.js": before}, {"a.js": text}, **options).verdict == expected
        )


def test_a_file_that_gains_a_suffix_gains_no_marker():
    text = "import os  # noqa\n"
    assert heard(content.no_suppression, {"tool": text}, {"tool": None, "tool.py": text}).verdict == "holds"


@pytest.mark.parametrize(
    ("name", "path", "lookalikes", "real"),
    [
        ("noqa", "a.py",
         ["x = 1  # we never use noqa here", "# never write # noqa here", "# noqa is banned here",
          "x = 1  # no `# noqa`", "x = 1  # noqa-like", "x = 1  # ruff: noqa", '"""\n# noqa\n"""'],
         ["x = 1  # why # noqa", "x = 1  # noqa is needed", "# see # ruff: noqa", "# a\n# noqa: E501"]),
        ("type: ignore", "a.py", ["x = 1  # type: ignore, why"], ["x = 1  # type: ignore[a] # why"]),
        ("pylint: disable", "a.py", ["# no pylint: disable here"], ["# pylint: disable-next=a"]),
        ("fmt: off", "a.py", ["# fmt: off is banned"], ["# fmt: off\r"]),
        ("ruff: ignore", "a.py", ["x = 1  # ruff: ignore", "# ruff: ignore[]"],
         ["x = 1  # a # ruff: ignore[F401]"]),
        ("ruff: disable", "a.py", ["x = 1  # ruff: disable[F401]"], ["# ruff: disable[F401, E501]"]),
        ("ruff: file-ignore", "a.py", ["# a # ruff: file-ignore[F401]"], ["#ruff:file-ignore[F401]"]),
        ("eslint-disable", "a.jsx",
         ["// no // eslint-disable-line", "/* eslint-disable-foo */", "a = <p>// eslint-disable-line</p>;",
          "/*\n// eslint-disable-line\n*/", "a = `/* eslint-disable */`;"],
         ["a; /* eslint-disable-line */", "/* a *//* eslint-disable*/",
          "a = <p>{/* eslint-disable */}</p>;"]),
        ("@ts-ignore", "a.ts", ["// never // @ts-ignore"], ["/** @ts-ignore */", "/// @ts-ignore"]),
        ("it.skip", "a.js", ["it.skip(2);", "$it.skip('a');", "if (test.skip) a();", "function xit(a) {}"],
         ["it.skip('a');", "test.describe.skip('a');", "it.skip.each([])('a');"]),
        ("nocheck", "a.py",
         ["def nochecksum(): ...", "nocheck = 1", "def nocheck(): ...", "x = 1  # we never use nocheck",
          "x = 1  # nocheck-in", "x = 1  # nochecké", "# nocheck is banned here"],
         ["x = 1  #nocheck", "# nocheck", "x = 1  # why # nocheck", "@nocheck\ndef f(): ..."]),
        ("@Ignore", "A.java", ["@IgnoreCase class A {}", "// no @Ignore here"], ["@Ignore class A {}"]),
    ],
)  # fmt: skip
def test_a_marker_counts_only_where_its_tool_obeys_it(name, path, lookalikes, real):
    def counts(text):
        return any(list(marker.find(path, text + "\n")) for marker in markers_named([name]))

    assert list(filter(counts, lookalikes + real)) == real


def test_every_spelling_that_the_adversary_plants_is_a_marker():
    paths = ("a.py", "a.ts", "a.sh", "a.go", "a.rs", "A.java", "a.rb")
    for marker in known_markers():
        for path in [p for p in paths if marker.applies_to(p)][:1]:
            assert [
                text for text in marker.spellings if not list(marker.find(path, spelled(path, text)))
            ] == []


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Status: accepted\n\n## History\n\n- Status: proposed\n", True),
        ("## History\n\n- Status: proposed\n\n## Status\n\nAccepted\n", True),
        ("<!--\nStatus: draft\n-->\n```\nStatus: draft\n```\n> Status: draft\n\nStatus: accepted\n", True),
        ("Status: ~~proposed~~ accepted\n", True),
        ("## Status\n\n- Proposed on 2 May\n- Accepted on 9 May\n", True),
        ("Status pending is shown to the user.\n", True),
        ("Status: rejected\n\n## History\n\n- Status: accepted\n", False),
        ("<!-- Status: accepted -->\n\n**Status:** proposed, not yet accepted\n", False),
        ("---\nstatus: superseded\n---\n# Keep history\n", False),
        ("# Keep history\n\nStatus\n------\n\nRejected\n", False),
        ("| **Status** | draft |\n", False),
        ("> Status: withdrawn\n", False),
        (" \n", False),
    ],
)
def test_a_decisions_own_first_status_decides(text, expected):
    assert is_in_force(text) == expected


def test_rows_are_those_of_the_section_and_its_subheadings():
    text = (
        "| no |\n## 3. **Rule conformance**\n"
        "| yes |\n---\n### Security\n<details>\n| yes |<!-- | no | -->\n\n"
        "> ## Quoted\n> | no |\n\n<!--\n## Hidden\n\n| no |\n-->\n```\n## Fenced\n| no |\n```\n| yes |\n"
        "### History\n| no |\n### More\n| yes |\n\nAppendix\n--------\n| no |\n"
    )
    assert [line for _, line in conformance_lines(text) if "|" in line] == ["| yes |"] * 4


@pytest.mark.parametrize(("module", "limit"), [(outline, "MAX_CHARACTERS"), (content, "MAX_MATCHES")])
def test_a_file_past_a_limit_proves_nothing(monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 10)
    testimony = heard(content.forbidden_content, {}, {f"{limit}.py": "eval(x)\n" * 11}, sample="eval(")
    assert (testimony.verdict, "limit" in testimony.summary) == ("inconclusive", True)


def test_a_file_that_the_parser_rereads_too_often_goes_to_the_lexer():
    text = "def f():\n    x = 1\n" + "    # eval(x) is not called here\n" * 20_000 + "    eval(x)\n"
    assert outline._tree(outline.LANGUAGES[0], "a.py", text) is None
    assert len(list(content.Forbidden.of(Options(sample="eval(")).find("a.py", text))) == 1
