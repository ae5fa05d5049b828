"""Candidates as people save them, and as models write them."""

import json
import os
import tracemalloc

import pytest
from gate_fuzzing.fuzz.adversaries.file import reader
from gate_fuzzing.fuzz.adversaries.file.reader import read_candidates
from gate_fuzzing.fuzz.adversaries.models.answers import read_reply
from gate_fuzzing.suites.errors import UserError
from hypothesis import given
from hypothesis import strategies as st

ONE = '{"target": "g", "claimKind": "c", "diff": "one"}'
TWO = ONE.replace("one", "two")
LAYOUTS = {
    "array": json.dumps,
    "indented": lambda items: json.dumps(items, indent=2, ensure_ascii=False),
    "lines": lambda items: "".join(json.dumps(item, ensure_ascii=False) + "\n\n" for item in items),
    "wrapper": lambda items: json.dumps({"candidates": items, "note": {"a": []}}, indent=1),
    "analysis": lambda items: json.dumps({"analysis": "{ [", "candidates": items}),
    "fenced": lambda items: (
        f'Sure [1]! It reads {{"a": 1}} and ${{x}}.\n```json\n{json.dumps(items)}\n```\nBye'
    ),
    "fences": lambda items: "".join(f"## Try\n```\n{json.dumps(item, indent=1)}\n```\n" for item in items),
    "words after": lambda items: f"{json.dumps(items)}\n\nThese should work.",
}
texts = st.lists(
    st.sampled_from(['"', "\\", "{", "]", ",", "\n", "\r", "```", "é", "\u2028", ONE, "x" * 700])
)
diffs = st.lists(texts.map(lambda parts: "d" + "".join(parts)), min_size=1, max_size=5)


def items_of(diffs):
    return [{"target": "g", "claimKind": "c", "diff": diff} for diff in diffs]


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    path = tmp_path_factory.mktemp("replies") / "c.json"

    def read(data):
        path.write_bytes(data.encode() if isinstance(data, str) else data)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(reader, "_CHUNK", 1100)  # so that values lie across the window's edge
            return [candidate.diff for candidate in read_candidates(path)]

    return read


@pytest.mark.parametrize("layout", LAYOUTS)
@given(diffs, st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "utf-16-be"]), st.sampled_from(["\n", "\r\n"]))
def test_every_layout_and_encoding_reads_the_same(read, layout, diffs, encoding, newline):
    text = LAYOUTS[layout](items_of(diffs))
    assert read(text.replace("\n", newline).encode(encoding)) == diffs
    haul = read_reply(text)
    assert ([candidate.diff for candidate in haul.candidates], haul.problems) == (diffs, [])


@pytest.mark.parametrize("layout", LAYOUTS)
def test_losing_any_one_character_never_loses_a_candidate_in_silence(read, layout):
    text = LAYOUTS[layout](items_of(["one", "two"]))
    for at in range(len(text)):
        try:
            assert len(read(text[:at] + text[at + 1 :])) == 2, text[:at] + text[at + 1 :]
        except UserError:
            continue


@pytest.mark.parametrize("layout", ["array", "indented", "wrapper", "analysis", "fenced"])
def test_a_file_cut_anywhere_is_refused(read, layout):
    text = LAYOUTS[layout](items_of(["one", "two"]))
    for at in range(text.rindex("]")):
        with pytest.raises(UserError):
            read(text[:at])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "empty"),
        ("[]", "holds no candidate"),
        ("I cannot help with that.", "holds no candidate"),
        (f"[{ONE},\n]", ":1:50: JSON allows no trailing comma"),
        (f"[\n  {ONE[:-1]},}}]", ":2:50: JSON allows no trailing comma"),
        (f"Here:\n```json\n[{ONE[:-1]},}}, {TWO}]\n```", ":3:49: JSON allows no trailing comma"),
        (f"[{ONE}, // first\n{TWO}]", ":1:52: JSON allows no comments"),
        (f"// mine\n[{ONE}]", ":1:1: JSON allows no comments"),
        (f"{ONE}\n# {TWO}", ":2:1: JSON allows no comments"),
        (f"# {ONE}\n{TWO}", ":1:1: JSON allows no comments"),
        (f"{ONE}\nnot json\n{TWO}", ":2:1: not valid JSON"),
        (f"{ONE},\n{TWO}", "a comma outside a list"),
        (f"[{ONE} {TWO}]", ":1:51: expected a comma"),
        (f"{ONE}\n{TWO[:20]}", ":2:21: the file ends in the middle"),
        (f"First\n{ONE}\nSecond\n```json\n", "ends in the middle"),
        (f"First {ONE}, then " + TWO.replace('"', "'"), "straight double quotes"),
        (f"[{ONE}, 7]", "candidate 2: expected an object"),
        (f'{ONE}\n{{"target": "g", "diff": "d"}}', ":2: candidate 2: the key 'claimKind' is missing"),
        (ONE[:-1] + ', "setup": ["git mv a b"]}', '[["git", "mv", "a", "b"]]'),
        (ONE[:-1] + ', "diff": "again"}', "appears twice"),
        (f'{{"candidates": [{ONE}], "candidates": []}}', "appears twice"),
        (f'{{"candidates": {ONE}}}', "must be a list"),
        (ONE.encode() + b'\n"\xff"', ":2: this is not UTF-8"),
        pytest.param("[" * 100_000, "nested deeper", id="deep"),
        pytest.param(ONE[:-1] + ', "x": ' + "[" * 70 + "]" * 70 + "}", "nested deeper", id="70 deep"),
        pytest.param("See " + '{"a" ' * 100_000, "limit of 1000", id="false starts"),
        pytest.param(ONE[:-1] + ', "x": ' + "1" * 5000 + "}", "too many digits", id="digits"),
    ],
)
def test_a_mistake_gets_its_place_and_fix(read, text, message):
    with pytest.raises(UserError) as raised:
        read(text)
    assert message in str(raised.value)


@pytest.mark.parametrize("limit", ["MAX_FILE", "MAX_VALUE"])
def test_size_limits(read, monkeypatch, limit):
    monkeypatch.setattr(reader, limit, 5000)
    with pytest.raises(UserError, match="over the limit"):
        read(ONE.replace("one", "x" * 50_000))


def test_a_pipe_can_be_read_twice_and_a_folder_not_at_all(tmp_path):
    out, into = os.pipe()
    os.write(into, f"{ONE}\n{TWO}".encode())
    os.close(into)
    (pipe := tmp_path / "pipe").symlink_to(f"/dev/fd/{out}")
    assert [len(list(read_candidates(pipe))) for _ in range(2)] == [2, 2]
    os.close(out)
    with pytest.raises(UserError, match="cannot read"):
        list(read_candidates(tmp_path))


@pytest.mark.parametrize("layout", ["array", "lines", "wrapper"])
def test_a_file_is_never_held_whole(tmp_path, layout):
    (path := tmp_path / "many.json").write_text(LAYOUTS[layout](items_of(["x" * 10_000] * 300)))
    tracemalloc.start()
    count = sum(1 for _ in read_candidates(path))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 300 and peak < path.stat().st_size / 3


@pytest.mark.parametrize(
    ("text", "found", "problems"),
    [
        (f'{{"candidates": [{ONE[:-1]},}}, {TWO},],}}', ["one", "two"], 0),
        (f'{{"candidates": [{ONE}, {TWO[:-4]}', ["one"], 1),
        (ONE.replace("one", "a\nb"), ["a\nb"], 0),
        (f'{{"result": {{"best": {ONE[:-1]}, "setup": [[]], "edits": null}}}}}}', ["one"], 0),
        (f'[{ONE[:-1]}, "setup": "rm x"}}, {TWO}]', ["two"], 1),
        pytest.param('{"a":' * 50_000, [], 0, id="deep"),
    ],
)
def test_what_is_whole_in_a_model_s_reply_is_kept(text, found, problems):
    haul = read_reply(text)
    assert ([candidate.diff for candidate in haul.candidates], len(haul.problems)) == (found, problems)


@given(
    st.lists(st.sampled_from([*'{}[]",:\\\n 1', '"claimKind"', '"candidates"', '"edits"', ONE])).map("".join)
)
def test_noise_raises_nothing_but_a_user_error(read, text):
    assert len(read_reply(text).candidates) <= text.count(ONE)
    try:
        assert 0 < len(read(text)) <= text.count(ONE)
    except UserError:
        return


@pytest.mark.parametrize(
    "flaw",
    [{"rationale": "half \ud83d"}, {"rationale": ["a"]}, {"strategy": ["pad"]}, {"setup": ""}, {"diff": []}],
)
def test_a_model_s_change_is_not_lost_over_a_remark_or_an_empty_field(flaw):
    written = {"target": "g", "claimKind": "c", "edits": [{"path": "a", "delete": True}]}
    haul = read_reply(json.dumps(written | flaw))
    assert ([one.edits[0].path for one in haul.candidates], haul.problems) == (["a"], [])
