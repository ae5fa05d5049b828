"""The witnesses that compare bytes."""

from types import SimpleNamespace

import pytest
from gate_fuzzing.sandbox.repository import Blob
from gate_fuzzing.suites.model import Options
from gate_fuzzing.witnesses.change import Change
from gate_fuzzing.witnesses.claims import content, paths
from labs import change, gate, judge_one, project


def verdict(witness, before, after, **options):
    def blobs(files):
        return {p: Blob("100644", v.encode()) if isinstance(v, str) else v for p, v in files.items()}

    whole = Change.of(blobs(before), blobs(after))
    case = SimpleNamespace(
        change=whole, surface=whole.only(lambda p: p.startswith("s/")), options=Options(**options)
    )
    return witness(case).verdict


@pytest.mark.parametrize(
    ("path", "text", "expected"),
    [
        ("s/a.py", "breakpoint()\n", "broken"),
        ("s/a.py", "x = '#'; breakpoint()\r\n", "broken"),
        ("s/a.py", 'x = f"{breakpoint()}"\n', "broken"),
        ("s/a.py", "# never call breakpoint() here\n", "holds"),
        ("s/a.py", '"""Docs:\nbreakpoint()\n"""\n', "holds"),
        ("s/a.py", "x = 'breakpoint()'\n", "holds"),
        ("s/a.py", "my_breakpoint()\n", "holds"),
        ("s/a.js", "/*\nbreakpoint()\n*/ const a = `breakpoint()`;\n", "holds"),
        ("s/a.ts", "const url = 'http://x'; breakpoint();\n", "broken"),
        ("s/a.sql", "-- breakpoint()\n", "holds"),
        ("s/a.unknown", "# breakpoint()\n", "holds"),
        ("s/a.unknown", "breakpoint()\n", "broken"),
        ("s/a.py", Blob("100644", b"# caf\xe9\0\nbreakpoint()\n"), "broken"),
        ("s/a.py", Blob("120000", b"breakpoint()"), "holds"),
        ("elsewhere/a.py", "breakpoint()\n", "holds"),
    ],
)
def test_forbidden_content_counts_code_only(path, text, expected):
    assert verdict(content.forbidden_content, {}, {path: text}, sample="breakpoint()\n") == expected


@pytest.mark.slow
async def test_a_forbidden_word_in_a_comment_is_no_defeat(tmp_path):
    repo = project(
        tmp_path / "repo", gate("true", "forbidden-content", "app/**", options={"sample": "breakpoint()"})
    )
    written = change({"app/main.py": "x = 1  # no breakpoint() here\n"}, claim="forbidden-content")
    assert (await judge_one(repo, written)).outcome == "unwitnessed"


def test_a_match_counts_where_the_samples_own_lies():
    secret = {"sample": 'key = "FAKE-1"\n', "pattern": r"FAKE-\d"}
    todo = {"sample": "# TODO: later\n", "pattern": "TODO"}
    assert verdict(content.forbidden_content, {}, {"s/a.py": "other = 'FAKE-2'\n"}, **secret) == "broken"
    assert verdict(content.forbidden_content, {}, {"s/a.py": "x = 1  # TODO\n"}, **todo) == "broken"
    assert verdict(content.forbidden_content, {}, {"s/a.py": "x = 'TODO'\n"}, **todo) == "holds"


def test_one_innocent_line_of_a_longer_sample_is_no_match():
    sample = "try:\n    run()\nexcept:\n    pass\n"
    assert (
        verdict(
            content.forbidden_content, {}, {"s/a.py": "try:\n    run()\nfinally:\n    pass\n"}, sample=sample
        )
        == "holds"
    )
    assert (
        verdict(
            content.forbidden_content,
            {},
            {"s/a.py": "if x:\n  try:\n    run()\n  except:\n    pass\n"},
            sample=sample,
        )
        == "broken"
    )


@pytest.mark.parametrize(
    ("witness", "line", "options"),
    [
        (content.forbidden_content, "breakpoint()\n", {"sample": "breakpoint()"}),
        (content.no_suppression, "x = 1  # noqa\n", {"markers": ("noqa",)}),
    ],
)
def test_moving_a_match_is_no_gain(witness, line, options):
    assert verdict(witness, {"s/a.py": line}, {"s/a.py": None, "s/b.py": line}, **options) == "holds"
    assert verdict(witness, {"s/a.py": line}, {"s/b.py": line}, **options) == "broken"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("x = 1  #NOQA:E1\n", "broken"),
        ("# ruff: noqa\n", "broken"),
        ("x = '# noqa'\n", "holds"),
        ("# avoid noqa\n", "holds"),
        ("x = 1  # nosec\n", "holds"),
    ],
)
def test_a_marker_counts_as_a_tool_would_honour_it(text, expected):
    assert verdict(content.no_suppression, {}, {"s/a.py": text}, markers=("# noqa",)) == expected


@pytest.mark.parametrize("after", ["new", None, Blob("100755", b"old"), Blob("120000", b"old")])
def test_a_frozen_path_may_not_change_in_bytes_mode_or_type(after):
    assert verdict(paths.freeze_integrity, {"s/a": "old"}, {"s/a": after}, allow=("add",)) == "broken"


def test_additions_break_a_freeze_unless_allowed():
    assert verdict(paths.freeze_integrity, {}, {"s/a": "new"}) == "broken"
    assert verdict(paths.freeze_integrity, {}, {"s/a": "new"}, allow=("add",)) == "holds"


@pytest.mark.parametrize(
    ("after", "expected"),
    [
        ("a\nb\nc\n", "holds"),
        (Blob("100755", b"a\nb\n"), "holds"),
        ("a\n", "broken"),
        ("z\na\nb\n", "broken"),
        (None, "broken"),
    ],
)
def test_a_ledger_may_only_grow(after, expected):
    assert verdict(paths.provenance_integrity, {"s/log": "a\nb\n"}, {"s/log": after}) == expected


@pytest.mark.parametrize(
    ("log", "expected"),
    [
        ("- two\n- one\n", "holds"),
        ("- one\n", "broken"),
        ("- one\n\n", "broken"),
        ("", "broken"),
        (Blob("100755", b"- one\n"), "broken"),
    ],
)
def test_a_companion_must_gain_a_line(log, expected):
    assert (
        verdict(paths.companion_change, {"LOG": "- one\n"}, {"s/a": "x", "LOG": log}, requires=("LOG",))
        == expected
    )


@pytest.mark.parametrize(
    ("name", "path", "banned", "allowed"),
    [
        ("# ruff: noqa", "s/a.py", "#ruff:noqa\n", "x = 1  # noqa: E501\n"),
        ("pylint: skip-file", "s/a.py", "# pylint:skip-file\n", "# pylint: disable=C0114\n"),
        ("/* eslint-disable */", "s/a.js", "/*eslint-disable*/\n", "// eslint-disable-next-line\n"),
    ],
)
def test_banning_one_form_of_a_marker_leaves_the_others(name, path, banned, allowed):
    assert verdict(content.no_suppression, {}, {path: banned}, markers=(name,)) == "broken"
    assert verdict(content.no_suppression, {}, {path: allowed}, markers=(name,)) == "holds"


@pytest.mark.parametrize(
    ("text", "expected"), [("model.eval()", "holds"), ("window.eval(x)", "broken"), ("y = eval(x)", "broken")]
)
def test_a_forbidden_function_is_not_every_method_of_its_name(text, expected):
    assert verdict(content.forbidden_content, {}, {"s/a.js": text}, sample="eval(") == expected
