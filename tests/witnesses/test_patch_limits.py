"""Writing a patch and applying edits take bounded work."""

import difflib

import pytest
from gate_fuzzing.sandbox.repository import Blob
from gate_fuzzing.witnesses import patch
from gate_fuzzing.witnesses.candidate import Edit
from gate_fuzzing.witnesses.change import Change


def test_a_file_with_every_other_line_changed_is_compared_within_a_budget(monkeypatch):
    scanned, search = [], difflib.SequenceMatcher.find_longest_match

    def counting(self, alo, ahi, blo, bhi):
        scanned.append(ahi - alo)
        return search(self, alo, ahi, blo, bhi)

    monkeypatch.setattr(difflib.SequenceMatcher, "find_longest_match", counting)
    monkeypatch.setattr(patch, "MAX_COMPARISONS", 50_000)
    old = [f"{n}" for n in range(4000)]
    new = [line + "!" * (n % 2) for n, line in enumerate(old)]
    before, after = ({"a": Blob("100644", "\n".join([*lines, ""]).encode())} for lines in (old, new))
    (file,) = patch.read_patch(patch.write_patch(Change.of(before, after)))
    (hunk,) = file.hunks
    assert 0 < sum(scanned) < 70_000
    assert [[line[1:] for line in hunk.lines if line[0] != sign] for sign in "+-"] == [old, new]


def test_edits_may_search_only_so_much(monkeypatch):
    monkeypatch.setattr(patch, "MAX_SEARCHED", 1000)
    baseline, edit = {"a": Blob("100644", b"a" * 100)}, Edit("a", search="a", replace="b")
    assert patch.apply_edits(baseline, [edit] * 10).after["a"].data.count(b"b") == 10
    with pytest.raises(ValueError, match="limit"):
        patch.apply_edits(baseline, [edit] * 11)
