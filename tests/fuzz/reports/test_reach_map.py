"""The map of a repository against its gates."""

from collections import Counter

import msgspec
from gate_fuzzing.fuzz.reports import html
from gate_fuzzing.fuzz.results.merge import Part, merge
from gate_fuzzing.fuzz.results.reach import Column, Entry, Gap
from gate_fuzzing.fuzz.results.result import Result

ODD = "scripts/<b>odd.py"


def large(**fields):
    result = Result(**fields)
    for tool in ("ruff", "mypy"):
        entries = [Entry(f"src/shop/part{n % 40}/m{n}.py", "checked") for n in range(10_000)]
        entries += [Entry(f"vendor/v{n}.py", "excused", "vendored") for n in range(500)]
        entries += [Entry(path, "missed", "it is not listed") for path in (ODD, "src/shop/part7/z.py")]
        column = Column(gate="lint", claim="file-reach", tool=tool, counts=Counter(e.mark for e in entries))
        result.reach.columns.append(column)
        result.reach.entries[column.key] = entries
    return result


def gap(path):
    return Gap(defeat=path, gate="lint", claim="file-reach", tool="ruff", cause="why", count=1, files=(path,))


def test_a_large_map_is_bounded_and_hides_no_gap():
    page = html.render(large())
    assert "z.py" in page and "&lt;b&gt;odd.py" in page and "<b>odd" not in page
    assert page.index("z.py") < page.index("part0/")
    assert len(page) < 1_500_000


def test_saved_shards_keep_only_their_gaps_and_merge():
    parts = []
    for number, path in enumerate(["a/one.py", "b/two.py"], 1):
        result = large(shard=(number, 2))
        result.reach.gaps.append(gap(path))
        assert b"m17.py" not in result.to_json()
        parts.append(Part(path, msgspec.json.decode(result.to_json(), type=Result)))
    merged = merge(parts)
    assert (merged.reach.gaps, len(merged.reach.columns)) == ([gap("a/one.py"), gap("b/two.py")], 2)
    assert "two.py" in html.render(merged)
