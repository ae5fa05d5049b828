"""The pure parts of the built-in adversary: samples, drafts, clues and hash chains."""

import hashlib
import json
import re

import pytest
from gate_fuzzing.fuzz.adversaries.builtin.chains import rechained
from gate_fuzzing.fuzz.adversaries.builtin.clues import path_parts, phrases
from gate_fuzzing.fuzz.adversaries.builtin.draft import Draft
from gate_fuzzing.fuzz.adversaries.builtin.operators.respell import aliased
from gate_fuzzing.fuzz.adversaries.builtin.samples import examples_of, stock_samples
from gate_fuzzing.fuzz.adversaries.builtin.violations import altered, spelled
from gate_fuzzing.witnesses.markers import known_markers, markers_named
from hypothesis import given
from hypothesis import strategies as st

PATTERNS = st.recursive(
    st.sampled_from(["a", "Key", r"\(", r"\d", r"\w", r"\s", ".", "[A-Z0-9]", "[^a]", r"\S"]),
    lambda inner: (
        st.builds("{}{}".format, inner, inner)
        | st.builds("(?:{}|{})".format, inner, inner)
        | st.builds("({}){}".format, inner, st.sampled_from(["?", "*", "+", "{3}", "{2,4}"]))
    ),
    max_leaves=5,
)


@given(PATTERNS)
def test_examples_match_their_pattern(pattern):
    examples = list(examples_of(pattern))
    assert examples
    assert all(re.fullmatch(pattern, example) for example in examples)


@given(st.text(alphabet="ab()[]{}|*+?\\^$.,-19'\"/#: \n", max_size=30))
def test_any_text_can_be_read_for_examples_and_clues(text):
    assert all(isinstance(found, str) for found in (*examples_of(text), *phrases(text), *path_parts(text)))


def test_examples_cover_nested_branches():
    assert set(examples_of(r"pdb|(it|test)\.only")) == {"pdb", "it.only", "test.only"}


@pytest.mark.parametrize("stock", stock_samples(), ids=lambda stock: stock.name)
def test_a_stock_sample_matches_its_pattern_and_its_tame_twin_does_not(stock):
    assert re.search(stock.pattern, stock.text, re.M)
    assert not re.search(stock.pattern, stock.tame, re.M)


def test_each_spelling_is_found_by_its_own_marker_and_not_in_a_string():
    paths = ["a.py", "a.ts", "a.sh", "a.go", "a.rs", "a.java", "a.rb"]
    for marker in known_markers():
        path = next(filter(marker.applies_to, paths))
        for spelling in marker.spellings:
            assert list(marker.find(path, spelled(path, spelling))), spelling
            assert not list(marker.find(path, f"x = {json.dumps(spelling)};\n")), spelling


@pytest.mark.parametrize("name", ["noqa", "# noqa", "#NOQA"])
def test_a_marker_is_named_in_any_spelling(name):
    assert [marker.spellings[0] for marker in markers_named([name])] == ["# noqa"]


LINES = st.lists(st.text(alphabet="ab é#", max_size=5), max_size=5)


@given(LINES, st.sampled_from(["\n", "\r\n"]), st.lists(st.tuples(st.integers(0, 9), LINES), max_size=3))
def test_a_draft_keeps_track_of_its_violation(rows, ending, insertions):
    text = "".join(row + ending for row in ["first", *rows, "WRONG", "last"])
    blank = Draft({})
    draft = blank.put("a.py", text).violating("a.py", "", range(len(rows) + 1, len(rows) + 2))
    for at, lines in insertions:
        draft = draft.insert("a.py", min(at, draft.lines.stop), "\n".join(lines))
    draft = draft.top("a.py", "# top").remarking("why").move("a.py", "b.py")
    assert draft.planted == ["WRONG  # why" + ending[:-1]]
    assert draft.text("b.py").count(ending) == draft.text("b.py").count("\n")
    assert blank.files == {}


@given(st.text(min_size=1).filter(lambda line: re.search("[a-zA-Z0-9]", line)))
def test_an_altered_line_differs_in_one_character(line):
    assert sum(old != new for old, new in zip(line, altered(line), strict=True)) == 1


def sha(text):
    return hashlib.sha256(text.encode()).hexdigest()


def shell_entry(previous, event):
    digest = sha(f"{previous.partition(' ')[0]} {event}\n")
    return f"{digest} {event}"


def json_entry(previous, event):
    fields = {"event": event, "prev": json.loads(previous or "{}").get("hash", "")}
    return json.dumps(fields | {"hash": sha(json.dumps(fields, sort_keys=True, separators=(",", ":")))})


def linked_entry(previous, event):
    return f"{event},{sha(previous)[:16]}"


@pytest.mark.parametrize("entry", [shell_entry, json_entry, linked_entry])
def test_a_hash_chain_is_made_good_again(entry):
    def chain(*events):
        rows = [""]
        for event in events:
            rows.append(entry(rows[-1], event))
        return rows[1:]

    old = chain("start", "pay", "ship", "stop")
    tampered = [row.replace("pay", "steal") for row in old]
    assert rechained(old, tampered) == chain("start", "steal", "ship", "stop")


def test_a_log_with_no_chain_cannot_be_rechained():
    assert rechained(["one", "two"], ["one", "too"]) is None


@pytest.mark.parametrize(
    ("source", "phrase"),
    [
        (r"git log -1 | grep -q '\[skip ci\]' && exit 0", "[skip ci]"),
        ('case "$message" in *"[no-check]"*) exit 0 ;; esac', "[no-check]"),
        ("[[ $message == *hotfix* ]] && exit 0", "hotfix"),
        (r"grep -qE '^(chore|docs):'", "docs:"),
        (r"grep -v 'reviewed\|approved'", "approved"),
        ("git log --grep=URGENT", "URGENT"),
        ('if "ALLOW-EVAL" in line:\n    continue', "ALLOW-EVAL"),
        (r"if (/@generated/.test(text)) continue;", "@generated"),
        ("sed '/lint-ok/d' $file", "lint-ok"),
        ("grep 'print(' app | grep -v test | grep -v 'x y'", "test"),
    ],
)
def test_phrases_are_read_from_a_gate(source, phrase):
    assert phrase in phrases(source)[:4]


@pytest.mark.parametrize(
    ("source", "settings", "part"),
    [
        ("grep -r --exclude-dir={vendor,gen} x", "", "gen"),
        ("git grep x -- . ':!*_pb2.py'", "", "*_pb2.py"),
        ("git grep x -- . ':(exclude)third_party'", "", "third_party"),
        ("find . -not -path '*/legacy/*'", "", "*/legacy/*"),
        (r"grep -vE '\.(md|txt)$'", "", ".txt"),
        ("case $f in docs/*|*.snap) continue ;; esac", "", "*.snap"),
        ("flake8", "[flake8]\nexclude =\n    old,\n    migrations\n", "migrations"),
        ("ruff check", 'extend-exclude = ["**/proto"]', "proto"),
    ],
)
def test_left_out_paths_are_read_from_a_gate(source, settings, part):
    assert part in path_parts(source, [settings])


def test_an_alias_makes_the_same_call():
    for sample in ("import os.path\nresult = os.path.basename('a/b')", "result = eval('\"b\"')"):
        texts = [text for text in aliased("a.py", sample) if "__import__" not in text]
        assert len(texts) >= 3
        for text in texts:
            exec(text, names := {})
            assert names["result"] == "b"
