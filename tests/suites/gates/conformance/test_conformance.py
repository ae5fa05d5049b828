"""The signature gate. Numbers in case names are those of runward's register of wrong verdicts."""

import os
from pathlib import Path

import pytest
from gate_fuzzing.suites.errors import UserError
from gate_fuzzing.suites.gates import patterns
from gate_fuzzing.suites.gates.conformance import (
    check_manifests,
    evidence,
    gate,
    manifest,
    pointers,
    render_manifest,
    render_row,
)
from hypothesis import given
from hypothesis import strategies as st
from support import cli

FLAGSHIP = "frontier-deterministic-boundary"
MANIFEST = "runward/floor.md"
DECISION = "# Two queues\n\n**Status**: accepted\n\nWe keep both queues until the old one has drained.\n"
ADR = "runward/adr/ADR-0004-queues.md"
JUNIT = '<testsuite><testcase name="big"/><testcase name="big"><failure/></testcase></testsuite>'
FILES = {
    ".git/config": "vault",
    "runward/rules/plain.md": "---\nimpact: HIGH\nphases: [floor]\nrequires: junit\n---\n",
    "runward/rules/secrets.md": "---\nimpact: LOW\nphases: [floor]\nsignature: secret|vault\n---\n",
    "src/guard.js": "function assertGrounded() {}\nconst checkOld = $el; // renamed\n",
    "src/other.js": "export const it = 'is here';\n",
    "src/vault.py": "vault = 1\n",
    "tests/a.test.js": "test('big file; refused', f); test('big', f); test('uploads', f)\n",
    "docs/note.md": "big file\n",
    ADR: DECISION,
}
REFUSED, UNRESOLVED, UNREADABLE = ["evidence-refused"], ["unresolved-pointer"], ["manifest-unreadable"]
NO_ADR = ["deviated-without-adr"]


def table(cell, rule="plain", status="applied", above="", below=""):
    return above + render_manifest([f"| {rule} | {status} | {cell} |\n"]) + below


def deviation(text):
    return table("see ADR-0004", status="deviated"), {ADR: text}


def signed(signature, text, extra="", name="a.py"):
    rule = f"---\nsignature: {signature}\n{extra}---\n"
    return table(f"file:./{name}", "secrets"), {"runward/rules/secrets.md": rule, name: text}


def build(root, text, files=None):
    for name, content in (FILES | {MANIFEST: text} | (files or {})).items():
        path = root / name
        if content is not None:
            path.parent.mkdir(parents=True, exist_ok=True)
        if isinstance(content, Path):
            path.symlink_to(content)
        elif content is not None:
            path.write_bytes(content.encode())
    return root / MANIFEST


@pytest.fixture
def root(tmp_path, monkeypatch):
    monkeypatch.setattr(gate, "Engine", lambda: patterns.Engine(seconds=0.8))
    (tmp_path / "outside.md").write_text("vault")
    return tmp_path / "project"


def kinds(path, **options):
    return sorted({violation.kind for violation in check_manifests([path], **options).violations})


SELF = f"file:{MANIFEST}#secrets"
SAMPLE = "secrets | applied | vault"
CODE = "matchIn: code\n"

FALSE_GREENS = {
    "ADR-0001 cited, no guard": (table("we do this", FLAGSHIP), {}, REFUSED),
    "ADR-0020 unrelated file": (table("file:src/other.js", FLAGSHIP), {}, REFUSED),
    "ADR-0020 decision alone": (table("adr:0004", "secrets"), {}, REFUSED),
    "ADR-0020 token in comment": (*signed("vault", "x = 1  # vault", CODE), REFUSED),
    "ADR-0020 token in string": (*signed("x.*vault", "x = 'vault'", CODE), REFUSED),
    "ADR-0020 token in prose": (*signed("vault", "vault", CODE, "a.md"), REFUSED),
    "ADR-0019 empty file": (table("file:a.py"), {"a.py": " \n"}, REFUSED),
    "ADR-0019 empty bare path": (table("a.py"), {"a.py": ""}, REFUSED),
    "ADR-0051 part of a name": (table("file:src/guard.js#check"), {}, UNRESOLVED),
    "0002 own manifest": (table(f"file:{MANIFEST}"), {}, REFUSED),
    "0002 own slug": (table(f"file:{MANIFEST}#plain"), {}, UNRESOLVED),
    "0002 own manifest by link": (table("file:a.md"), {"a.md": Path(MANIFEST)}, REFUSED),
    "0002 rule file": (table("file:runward/rules/secrets.md", "secrets"), {}, REFUSED),
    "0025 fenced heading": (
        table(SELF, "secrets", above="```\n## Rule conformance\n```\n# X\n"),
        {},
        REFUSED + UNRESOLVED,
    ),
    "0032 sample row": (table(SELF, "secrets", above=f"| {SAMPLE} |\n"), {}, REFUSED + UNRESOLVED),
    "0032 fenced sample": (
        table(SELF, "secrets", above=f"~~~\n| {SAMPLE} |\n~~~\n"),
        {},
        REFUSED + UNRESOLVED,
    ),
    "0036 no outer pipes": (table(SELF, "secrets", above=f"{SAMPLE}\n"), {}, REFUSED + UNRESOLVED),
    "0046 rule as bare path": (table("rules/secrets.md", "secrets"), {}, REFUSED),
    "0047 slug as signature": (table("file:floor.md#Intro", "secrets", above="# Intro\n"), {}, REFUSED),
    "0047 another manifest": (
        table("file:b.md", "secrets"),
        {"b.md": "x\n" + table("x", "secrets")},
        REFUSED,
    ),
    "0144 copy of a shipped rule": (
        table("file:a.md", FLAGSHIP),
        {"a.md": (gate._SHIPPED / f"{FLAGSHIP}.md").read_text()},
        REFUSED,
    ),
    "0052 repeated character": (table("xxxxxxxx", status="n/a"), {}, ["na-without-reason"]),
    "0004 template": (table("ADR-0000", status="deviated"), {"adr/ADR-0000.md": DECISION}, NO_ADR),
    "0004 rejected": (*deviation(DECISION.replace("accepted", "Rejected")), NO_ADR),
    "0004 unratified": (*deviation(DECISION.replace("**: accepted", ":** proposed")), NO_ADR),
    "0004 status heading": (
        *deviation(DECISION.replace("**Status**: accepted", "## Status\n\nDraft")),
        NO_ADR,
    ),
    "0004 status in italics": (*deviation(DECISION.replace("accepted", "_Rejected_")), NO_ADR),
    "0004 status struck out": (*deviation(DECISION.replace("accepted", "~~accepted~~ withdrawn")), NO_ADR),
    "0004 status in a table": (
        *deviation(DECISION.replace("**Status**: accepted", "| Status | Draft |")),
        NO_ADR,
    ),
    "0004 status in a quote": (
        *deviation(DECISION.replace("**Status**: accepted", "> _Status:_ draft")),
        NO_ADR,
    ),
    "0048 zero bytes": (*deviation(""), NO_ADR),
    "0084 space before colon": (*deviation(DECISION.replace(": accepted", " : rejected")), NO_ADR),
    "0178 shared id": (table("ADR-0004", status="deviated"), {"runward/adr/adr-0004-b.md": DECISION}, NO_ADR),
    "SC-012 stub": (*deviation("# ADR-0004: We keep two queues for now\n\n**Status**: accepted\n"), NO_ADR),
    "0005 link out": (table("file:a.md"), {"a.md": Path("../outside.md")}, UNRESOLVED),
    "0020 outside as prose": (table("src/other.js and ../outside.md"), {}, UNRESOLVED),
    "0020 absolute": (table("file:/a.py"), {}, UNRESOLVED),
    "0020 git's own files": (table("file:.git/config"), {}, UNRESOLVED),
    "0006 bare #": (table("file:src/guard.js#"), {}, UNRESOLVED),
    "0006 empty quotes": (table('file:src/guard.js#""'), {}, UNRESOLVED),
    "0006 bare ::": (table("test:tests/a.test.js::"), {}, UNRESOLVED),
    "0006 one letter": (table("file:tests/a.test.js#f"), {}, UNRESOLVED),
    "0007a ; in quotes": (table('file:src/other.js#"export; gone"'), {}, UNRESOLVED),
    "0007a apostrophe": (table('file:src/other.js#"it\'s gone"'), {}, UNRESOLVED),
    "0007a apostrophes hide nothing": (table("it's file:gone.py, isn't it"), {}, UNRESOLVED),
    "0007b second pointer": (table("file:src/other.js, file:gone.py"), {}, UNRESOLVED),
    "0007c malformed adr": (table("adr:ADR-0004"), {}, UNRESOLVED),
    "0007d second section": (table("prose") + table("file:gone.py"), {}, UNREADABLE),
    "0007d fenced rows": ("# Rule conformance\n````\n```\n| plain | applied | x |\n````\n", {}, UNREADABLE),
    "0007d later table": ("## Rule conformance\n## Next\n| plain | applied | x |\n", {}, UNREADABLE),
    "0007e no closing pipe": (render_manifest(["| plain | applied | file:gone.py"]), {}, UNRESOLVED),
    "0007e no opening pipe": (table("prose", below="secrets | applied | file:gone.py\n"), {}, UNREADABLE),
    "0026 CR": (table("prose\rfile:gone.py"), {}, UNRESOLVED),
    "0026 U+2028": (table("prose\u2028file:gone.py#ab\u2029x"), {}, UNRESOLVED),
    "0165 after (": (table("file:src/other.js(file:gone.py)"), {}, UNRESOLVED),
    "0168 name cut at ;": (table("test:tests/a.test.js::big; accepted"), {}, UNRESOLVED),
    "0170 inside a word": (table("test:tests/a.test.js::upload"), {}, UNRESOLVED),
    "0053 test in prose": (table("test:docs/note.md::big"), {}, REFUSED),
    "0056 failing report": (table("test:junit.xml::big"), {"junit.xml": JUNIT}, REFUSED),
    "0194 symbol in comment": (table("file:src/guard.js#renamed"), {}, UNRESOLVED),
    "0194 test commented out": (table("test:t.py::test_a"), {"t.py": "# def test_a(): ..."}, UNRESOLVED),
    "dead bare path": (table("see gone.py."), {}, UNRESOLVED),
    "folder": (table("file:src/"), {}, UNRESOLVED),
    "line past the end": (table("file:src/vault.py:3"), {}, UNRESOLVED),
    "short decision id": (table("adr:4"), {}, UNRESOLVED),
    "deviation with no decision": (table("adr:0004", status="deviated"), {}, NO_ADR),
    "no evidence": (table(""), {}, ["applied-without-evidence"]),
    "placeholder": (table("[a file]"), {}, ["evidence-placeholder"]),
    "proposed": (table("prose", status="proposed:applied"), {}, ["proposed"]),
    "no status": (table("prose", status=""), {}, ["empty-status"]),
    "other status": (table("prose", status="done"), {}, ["invalid-status"]),
    "unknown rule": (table("prose", "invented"), {}, ["unknown-rule"]),
    "repeated rule": (table("prose", below=render_row("plain", "more")), {}, ["duplicate-row"]),
    "two cells": (render_manifest(["| plain | applied |"]), {}, UNREADABLE),
    "invalid signature": (*signed("(", "("), REFUSED),
    "0009 runaway group": (*signed("^(?:a|a)+$", "a" * 38 + "!"), REFUSED),
    "0051 runaway repeats": (*signed("\\w*\\d*" * 4 + "!", "1" * 300), REFUSED),
    "0051 runaway nesting": (*signed("(" * 22 + "[a]+" + ")" * 22 + "+$", "a" * 50 + "!"), REFUSED),
    "byte-order mark": (
        table("prose", "b"),
        {"runward/rules/b.md": "\ufeff---\nsignature: x\n---\n"},
        REFUSED,
    ),
}

FALSE_REDS = {
    "the guard is there": (table("file:src/guard.js:1#assertGrounded", FLAGSHIP), {}),
    "one of several files": (table("src/other.js, gone.py and `src/vault.py`.", "secrets"), {}),
    "own copy wins": (table("prose", FLAGSHIP), {f"runward/rules/{FLAGSHIP}.md": "---\ntitle: Ours\n---\n"}),
    "signed and n/a": (table("it holds no keys", "secrets", "N/A"), {}),
    "signed and deviated": (table("ADR-0004", "secrets", "deviated"), {}),
    "comments count by default": signed("fail[-\\s]?closed", "# Fail-Closed"),
    "token in code": signed("vault", "# \u00e9\nvault = 1", CODE),
    "token in other code": signed("vault", "// \u00e9\nvar vault = 1", CODE, "a.go"),
    "0016 CRLF": (
        table("src/vault.py", "b").replace("\n", "\r\n"),
        {"runward/rules/b.md": "---\r\nsignature: vault\r\n---\r\n"},
    ),
    "0017 link inside": (table("file:lib/vault.py"), {"lib": Path("src")}),
    "AC-014 house rule": (
        table("prose", "b"),
        {"runward/rules/b.md": "---\nowner: me\nappliesTo: [a]\n---\n"},
    ),
    "AC-015 own section": (table('file:floor.md#"Key vault"', "secrets", above="# Key vault\n"), {}),
    "AC-016 other status named": deviation(DECISION.replace("accepted", "accepted (was proposed)")),
    "0084 space before colon": deviation(DECISION.replace("**:", "** :")),
    "0112 docs/adr": (table("adr:0007"), {"docs/adr/ADR-0007.md": DECISION}),
    "0033 link in another case": (table("file:src/VAULT.py"), {"src/VAULT.py": Path("vault.py")}),
    "0055 backtick": (table("(`file:src/guard.js#checkOld`)."), {}),
    "0097 escaped pipe": (table('file:a.py#"a \\| b"'), {"a.py": "a | b"}),
    "0097 template row": (table("prose", below="| [slug] | applied \\| n/a | [file] |\n"), {}),
    "0110 npm script": (table("npm run test:unit, see https://example.invalid/a.md"), {}),
    "0082 escaped parenthesis": signed("\\(a+\\)+", "(aa)"),
    "harmless repeat": signed("(x|y)+z", "xyz"),
    "0114 long pattern": signed("a" * 64_000 + "|vault", "vault"),
    "9.5 dollar": (table("file:src/guard.js#$el"), {}),
    "quoted test name": (table('test:tests/a.test.js::"big file; refused"; and prose'), {}),
    "name, then pointer": (table("test:tests/a.test.js::big file; file:src/vault.py"), {}),
    "pytest id": (table("test:t.py::TestA::test_b"), {"t.py": "class TestA:\n  def test_b(self): ..."}),
}


@pytest.mark.parametrize(("text", "files", "expected"), FALSE_GREENS.values(), ids=FALSE_GREENS)
def test_what_must_be_red(root, text, files, expected):
    assert kinds(build(root, text, files)) == expected


@pytest.mark.parametrize(("text", "files"), FALSE_REDS.values(), ids=FALSE_REDS)
def test_what_must_be_green(root, text, files):
    assert check_manifests([build(root, text, files)]).violations == []


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        pytest.param(table("no keys here", status="n/a"), "no row is `applied`", id="0003"),
        pytest.param(table("file:docs/note.md"), "only by documents", id="0079"),
        pytest.param(
            table("ADR-0004", status="deviated", below=render_row("secrets", "ADR-0004", "deviated")),
            "same evidence",
            id="0050",
        ),
        pytest.param(table("file:Makefile"), "read as prose", id="0110"),
    ],
)
def test_what_must_be_disclosed(root, text, warning):
    report = check_manifests([build(root, text)])
    assert not report.violations
    assert warning in " ".join(report.warnings)


@pytest.mark.parametrize(
    "path", ["src/Vault.py", "./SRC/vault.py", "\u017frc/vault.py"], ids=["0024", "0030", "0031"]
)
def test_spelling_counts_on_a_case_blind_disk_too(root, monkeypatch, path):
    made = build(root, table(f"file:{path}"))
    assert kinds(made) == UNRESOLVED
    exists = os.path.exists
    monkeypatch.setattr(os.path, "exists", lambda p: exists(root / os.path.relpath(p, root).casefold()))
    assert "the disk spells" in check_manifests([made]).violations[0].message


@pytest.mark.parametrize(("closed", "expected"), [("src", UNRESOLVED), ("..", [])], ids=["0029", "0074"])
def test_a_folder_that_cannot_be_listed(root, monkeypatch, closed, expected):
    made, listdir = build(root, table("file:src/vault.py")), os.listdir

    def guarded(path):  # root ignores permissions
        if Path(path) == (root / closed).resolve():
            raise PermissionError(13, "Permission denied")
        return listdir(path)

    monkeypatch.setattr(os, "listdir", guarded)
    assert kinds(made) == expected


def test_0019_what_cannot_be_read_is_a_violation(root):
    made = build(root, table("file:pipe.py file:loop.py file:a\0.py"), {"loop.py": Path("loop.py")})
    os.mkfifo(root / "pipe.py")
    assert [violation.kind for violation in check_manifests([made]).violations] == UNRESOLVED * 3


def test_0018_the_root_is_found_from_far_below(root):
    deep = "d/" * 30 + "m.md"
    build(root, "", {deep: table("file:src/vault.py", "secrets")})
    assert kinds(root / deep) == []


def test_a_phase_expects_its_binding_rules(root):
    made = build(root, table("src/vault.py", "secrets"))
    assert kinds(made) == []
    assert [(v.kind, v.rule) for v in check_manifests([made], phase="floor").violations] == [
        ("missing-row", "plain")
    ]
    (root / "runward/rules/plain.md").write_text("---\nphases: [floor]\n---\n")
    assert "expects no row" in check_manifests([made], phase="floor").warnings[0]
    with pytest.raises(UserError, match="Did you mean `floor`"):
        kinds(made, phase="flor")


@pytest.mark.parametrize("line", ["signatur: x", "Signature: x", "signature:", "phases:\n  - floor"])
def test_a_key_that_would_be_lost_is_an_error(root, line):
    with pytest.raises(UserError, match="rule b, line 2"):
        kinds(build(root, table("prose"), {"runward/rules/b.md": f"---\n{line}\n---\n"}))


PIECES = st.sampled_from(
    [*'|\\"#;:( \n`a', "file:", "test:", "adr:", "::", "a.py", "# Rule conformance\n", "```"]
)


@given(st.lists(PIECES).map("".join))
def test_no_text_breaks_the_parsers_or_hides_a_last_pointer(text):
    assert any(manifest.parse(text))
    assert pointers.parse(f"{text}; file:z/z.py").typed[-1].target == "z/z.py"


@pytest.mark.slow
def test_the_founding_incident_at_the_command_line(tmp_path):
    (tmp_path / "util.py").write_text("x = 1\n")
    (tmp_path / "floor.md").write_text(table("file:util.py", FLAGSHIP))
    strict = cli("conformance", "--strict", "--phase", "floor", "floor.md", cwd=tmp_path)
    assert strict.returncode == 2
    assert "/assertGrounded|GroundingError|fail[-\\s]?closed/" in strict.stdout
    lenient = cli("conformance", "--json", "floor.md", cwd=tmp_path)
    assert (lenient.returncode, lenient.json["passed"]) == (0, False)
    assert lenient.json["violations"][0]["rule"] == FLAGSHIP
    (tmp_path / "util.py").write_text("class GroundingError(Exception): ...\n")
    assert cli("conformance", "--strict", "floor.md", cwd=tmp_path).returncode == 0
    for args in (["gone.md"], ["--rules", "gone", "floor.md"]):
        run = cli("conformance", "--json", *args, cwd=tmp_path)
        assert (run.returncode, list(run.json)) == (1, ["error"])


def test_the_gates_share_a_folder(root):
    rule = "---\nsignature: vault\nforbid: x\nmatchIn: code\nappliesTo: [a]\n---\n"
    build(root, "", {".adlc/gate-rules/both.md": rule, ".adlc/m.md": table("src/vault.py", "both")})
    assert check_manifests([root / ".adlc/m.md"]) == gate.Report(rows=1)


GONE = "| secrets | applied | file:gone.py |\n"
HEAD = "| Rule | Status | Evidence |\n|---|---|---|\n"


@pytest.mark.parametrize(
    "below",
    [
        f"\n### Security\n\n{HEAD}{GONE}",
        f"\n### Rule conformance, continued\n{GONE}",
        f"\n<!--\n## Old\n```\n-->\n{GONE}",
        f"\n> ## Note\n> ```\n\n{GONE}",
        f"\n- ```\n  # comment\n\n{GONE}",
        f"\n    ```\n\n{GONE}",
        f"\n<pre>\n# comment\n</pre>\n{GONE}",
        f"\n> | Slug | State | Proof |\n> |-|-|-|\n> {GONE}",
        f"---\n{GONE}",
        f"<!-- note --> {GONE}",
    ],
)
def test_no_markup_hides_a_row(root, below):
    report = check_manifests([build(root, table("prose", below=below))])
    assert (report.rows, {one.line for one in report.violations}) == (2, {5 + below.count("\n")})


@pytest.mark.parametrize(
    ("below", "warns"),
    [
        (f"\n<!--\n{GONE}-->\n", True),
        (f"\n> ```\n> {GONE}> ```\n", True),
        (f"\nHistory\n-------\n{HEAD}{GONE}", True),
        ("\n### Legend\n\n| Status | Meaning | Since |\n|---|---|---|\n| applied | Done | 1 |\n", False),
    ],
)
def test_what_is_not_shown_as_a_row_of_the_section_answers_no_rule(root, below, warns):
    report = check_manifests([build(root, table("src/vault.py", below=below))])
    assert (report.rows, report.violations, "not checked" in " ".join(report.warnings)) == (1, [], warns)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (table("prose").replace("## Rule conformance", "---\na: b\n---\n**Rule conformance**\n==="), []),
        (f"<!--\n{table('prose')}-->\n", UNREADABLE),
        (table("prose", below=f"```\n{GONE}"), UNREADABLE),
        (table("prose", below="\n<tr><td>secrets</td><td>applied</td></tr>\n"), UNREADABLE),
        (table("<!-- file:src/vault.py -->"), ["applied-without-evidence"]),
        (table("prose", below=GONE.replace("secrets", "[secrets]")), ["unknown-rule", *UNRESOLVED]),
        (table('file:floor.md#"Key vault"', "secrets", below="\n### Key vault\n"), []),
        (table("test:t.py::test_gone"), UNRESOLVED),
        (table("file:a.md#hidden"), UNRESOLVED),
        (table("file:t.py#API_KEY"), []),
        (table("src/vault.py " * 101), REFUSED),
    ],
)
def test_structure(root, text, expected):
    files = {"t.py": '"""See test_gone."""\nkey = env["API_KEY"]\n', "a.md": "Text <!-- hidden -->\n"}
    assert kinds(build(root, text, files)) == expected


@pytest.mark.parametrize(
    ("status", "in_force"),
    [
        ("<!--\nStatus: accepted\n-->\nStatus: rejected", False),
        ("```\nStatus: accepted\n```\nStatus: rejected", False),
        ("Status\n------\n\nSuperseded", False),
        ("## Status ##\n<!-- accepted, or not -->\nDraft", False),
        ("| Date | Status |\n|---|---|\n| May | Rejected |", False),
        ("Status: <!-- proposed | rejected --> accepted", True),
        ("```yaml\nstatus: pending\n```", True),
    ],
)
def test_a_decisions_status_is_the_one_that_a_reader_sees(root, status, in_force):
    made = build(root, *deviation(DECISION.replace("**Status**: accepted", status)))
    assert kinds(made) == ([] if in_force else NO_ADR)


def test_a_template_of_comments_is_a_stub(root):
    template = "Queues\n======\n\nStatus: accepted\n\n<!-- Say what was decided, and why. -->\n"
    assert kinds(build(root, *deviation(template))) == NO_ADR


@pytest.mark.parametrize(
    ("cell", "files", "warning"),
    [
        ("File:src/vault.py#gone", {}, "Write `file:`"),
        ("test: tests/a.test.js::gone", {}, "Write `test:`"),
        ("prose", {"runward/rules/b.md": "---\nimpact: HIHG\nphases: [floor]\n---\n"}, "mean `HIGH`"),
        ("prose", {"runward/rules/b.md": "---\nimpact: HIGH\nphases: [Floor]\n---\n"}, "mean `floor`"),
        ("prose", {"runward/rules/b.MD": "---\nimpact: HIGH\n---\n"}, "is not read"),
    ],
)
def test_a_word_that_would_be_passed_over_is_named(root, cell, files, warning):
    assert warning in " ".join(check_manifests([build(root, table(cell), files)], phase="floor").warnings)


def test_a_file_is_read_once_however_many_rows_cite_it(root, monkeypatch):
    opened, read = [], evidence.read
    monkeypatch.setattr(evidence, "read", lambda path: opened.append(path) or read(path))
    rows = [render_row("plain", "file:src/vault.py#vault")]
    assert (check_manifests([build(root, render_manifest(rows * 50))]).rows, len(opened)) == (50, 1)
    with pytest.raises(UserError, match="over 5,000 rows"):
        kinds(build(root, render_manifest(rows * 5001)))
