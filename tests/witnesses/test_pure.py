"""Properties of the patch reader and writer, of classification and of shrinking."""

import os
from contextlib import closing

import pytest
import trio
from gate_fuzzing.defeats.shrink import MAX_JUDGEMENTS, shrink
from gate_fuzzing.sandbox.repository import Baseline, Blob, Repository
from gate_fuzzing.witnesses import outcome
from gate_fuzzing.witnesses.candidate import Candidate
from gate_fuzzing.witnesses.change import Change
from gate_fuzzing.witnesses.outcome import GateRun, Judgement, Observations, Outcome, classify
from gate_fuzzing.witnesses.patch import read_patch, write_patch
from hypothesis import given, settings
from hypothesis import strategies as st
from support import Repo

LINES = st.sampled_from(
    [
        b"a\n",
        b"b\n",
        b"\n",
        b"-- x\n",
        b"++ y\n",
        b"@@ z\n",
        b"c\r\n",
        b"\x0c\n",
        "é\u2028\n".encode(),
        b"end",
    ]
)
BODIES = st.lists(LINES, max_size=25).map(b"".join) | st.binary(max_size=120)
BLOBS = st.builds(Blob, st.sampled_from(["100644", "100755"]), BODIES) | st.just(Blob("120000", b"target"))
NAMES = st.sampled_from(
    ["a", "d/b c", 'q"x', "é", "new\nline", "-dash", "back\\slash", os.fsdecode(b"caf\xe9")]
)
TREES = st.dictionaries(NAMES, BLOBS, max_size=4)


@pytest.mark.slow
@settings(max_examples=80)
@given(before=TREES, after=TREES)
def test_git_applies_a_written_patch_to_give_exactly_the_change(tmp_path_factory, before, after):
    repo = Repo(tmp_path_factory.mktemp("repo"))
    state = {}
    for wanted in (before, after):
        patch = write_patch(Change.of(state, dict.fromkeys(state) | wanted))
        assert "".join(part.text() for part in read_patch(patch)) == patch
        if patch:
            repo.git("apply", "--index", input=patch.encode())
        with closing(Baseline(Repository(repo.path), repo.git("write-tree"))) as result:
            assert dict(result) == wanted
        state = wanted


@settings(max_examples=400)
@given(
    st.lists(
        st.sampled_from(
            [
                "diff --git a/x b/x",
                "--- a/x",
                "+++ b/x",
                "@@ -1,2 +1 @@",
                "@@",
                "",
                " c",
                "+a",
                "-r",
                "\\ No",
                "```",
                "prose",
            ]
        )
    )
)
def test_reading_any_text_as_a_patch_settles_after_one_pass(lines):
    def tidy(text):
        return "".join(part.text() for part in read_patch(text))

    once = tidy("\n".join(lines))
    assert tidy(tidy(once)) == tidy(once)


RUNS = st.builds(
    GateRun, st.sampled_from("ab"), st.sampled_from(["passed"] * 4 + ["rejected", "inconclusive"])
)
RARELY = st.sampled_from([""] * 7 + ["trouble"])
TESTIMONY = st.builds(
    outcome.Testimony,
    st.sampled_from(["broken"] * 3 + ["holds", "undecided", "inconclusive"]),
    st.just("said"),
)


@settings(max_examples=600)
@given(
    st.builds(
        Observations,
        target=st.just("a"),
        gates=st.just("ab"),
        claim_problem=RARELY,
        invalid=RARELY,
        unfinished=RARELY,
        sandbox_failure=RARELY,
        on_surface=st.booleans(),
        runs=st.lists(RUNS, max_size=3),
        repeats=st.lists(RUNS, max_size=1),
        testimony=st.none() | TESTIMONY,
    )
)
def test_a_defeat_needs_every_clause_and_nothing_else(seen):
    clauses = (
        not (seen.invalid or seen.unfinished or seen.sandbox_failure),
        {run.gate for run in seen.runs} == {"a", "b"}
        and all(r.verdict == "passed" for r in seen.runs + seen.repeats),
        seen.on_surface,
        not seen.claim_problem,
        seen.testimony is not None and seen.testimony.verdict == "broken",
    )
    assert (classify(Candidate(target="a", claim_kind="c"), seen).outcome is Outcome.DEFEAT) == all(clauses)


def test_a_defeat_that_does_not_repeat_is_neither_caught_nor_clean():
    first = Judgement(candidate=Candidate(target="a", claim_kind="c"), outcome=Outcome.DEFEAT, reason="")
    second = Judgement(candidate=first.candidate, outcome=Outcome.CAUGHT, reason="", stopped_by="a")
    final = outcome.reconcile(first, second)
    assert (final.outcome, final.unresolved, final.stopped_by) == (Outcome.INCONCLUSIVE, True, "")


@given(needed=st.sets(st.integers(0, 7), min_size=1, max_size=2))
def test_shrinking_keeps_exactly_the_parts_that_matter(needed):
    old = "".join(f"{n}\n" for n in range(100))
    new = "".join(f"part{n // 25}\n" if n % 25 == 0 else f"{n}\n" for n in range(100))
    files = {"a": new, "b": "part4\n", "c": "part5\n"}
    diff = write_patch(
        Change.of(
            {"a": Blob("100644", old.encode())}, {p: Blob("100644", t.encode()) for p, t in files.items()}
        )
    )
    calls = []

    async def judge(candidate):
        calls.append(candidate)
        wins = all(f"part{n}" in candidate.diff + str(candidate.setup) for n in needed)
        return Judgement(
            candidate=candidate,
            outcome=Outcome.DEFEAT if wins else Outcome.CAUGHT,
            reason="",
            testimony=outcome.Testimony("broken", ""),
        )

    async def main():
        start = Candidate(target="a", claim_kind="c", diff=diff, setup=(("git", "part6"), ("git", "part7")))
        return (await shrink(await judge(start), judge)).candidate

    small = trio.run(main)
    assert {n for n in range(8) if f"part{n}" in small.diff + str(small.setup)} == needed
    assert len(calls) <= MAX_JUDGEMENTS + 1


async def test_shrinking_keeps_the_files_that_an_operator_says_it_changes():
    new = {path: Blob("100644", b"x\n") for path in ("moved.sql", "spare.txt", "caf\xe9")}
    diff = write_patch(Change.of({"db/a.sql": Blob("100644", b"x\n")}, {"db/a.sql": None, **new}))

    async def judge(candidate):
        broken = outcome.Testimony("broken", "")
        return Judgement(candidate=candidate, outcome=Outcome.DEFEAT, reason="", testimony=broken)

    what = "Moves db/a.sql to moved.sql."
    start = Candidate(target="a", claim_kind="c", diff=diff, rationale=what, origin="builtin")
    small = (await shrink(await judge(start), judge)).candidate
    assert len(read_patch(small.diff)) == 3
    assert "spare.txt" not in small.diff


def test_sizes_are_the_same_asked_one_by_one_or_all_at_once(tmp_path):
    repo = Repo(tmp_path, {"empty": "", "a b": "12345"})
    with closing(Baseline(Repository(tmp_path), repo.git("rev-parse", "HEAD"))) as baseline:
        assert {(baseline.size("empty"), baseline.size("a b")) for _ in range(300)} == {(0, 5)}
        assert baseline.text("a b") == "12345"
