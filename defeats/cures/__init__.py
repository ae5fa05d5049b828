"""The exact cure for a defeat: the file and line, the setting or flag, and where it can be made, the edit."""

import re
from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, NamedTuple

from ...suites.claims import COVERAGE_REACH, FILE_REACH, SIZE_LIMIT, STRICT_CHECK, TEST_ADEQUACY, TEST_REACH
from ...suites.draft.tools import Check, tests_among
from ...suites.files import Commit
from ...suites.model import DEFAULT_PATH, Gate
from ...suites.reach.checks import checks_of
from ...suites.strategies import GAP, HATCH, LENIENT, MUTANT, PIPELINE, SOURCE_TRICK
from .commands import failure_kept, pipeline_stops, stricter, with_flag
from .hooks import hooks_enforced
from .patch import Patch, Place
from .reach import counted_by_coverage, cures_of, read_by

if TYPE_CHECKING:
    from ..artifact import Defeat

_MISSED_PLACE = re.compile(
    r"gap/[^/]+/(?:folder|dot-folder|subfolders|entry)\b.*|relocate/(?:unguarded-file|folder)"
)
_UNLOADED = re.compile(r"gap/.*|relocate/(?:unguarded-file|folder)|git-shape/add")
_READS_THE_CHANGE = r"\b(?:git|grep|find)[ \"']"


class Exact(NamedTuple):
    place: Place | None
    advice: str
    """Empty if only the place is known."""
    patch: Patch | None = None


def cure_for(defeat: "Defeat", gate: Gate, commit: Commit, suite_file: str = DEFAULT_PATH) -> Exact:
    """It reads the gate and the path that the witness named, and trusts no stored advice."""
    is_focus = defeat.operator == "suppress/focus"
    if (defeat.kind == HATCH and not is_focus) or defeat.strategy in (MUTANT, SOURCE_TRICK):
        return Exact(None, "")
    patch = Patch(gate, commit, suite_file)
    if defeat.hole and defeat.strategy == PIPELINE:
        pipeline_stops(patch, defeat.hole)
        return Exact((defeat.hole.file, defeat.hole.line), defeat.hole.fix, patch if patch.texts else None)
    checks = _checks_for(defeat, checks_of(gate, patch.files))
    try:
        advice = " ".join(_edits(patch, defeat, checks))
    except ValueError:  # settings that cannot be parsed, or a glob past the limits
        advice = ""
    if not advice:
        return Exact(_where_it_looks(Patch(gate, commit, suite_file), defeat, checks), "")
    is_made = patch.is_whole and (patch.texts or patch.gate != gate)
    return Exact(patch.place, advice, patch if is_made else None)


def _checks_for(defeat: "Defeat", checks: Sequence[Check]) -> list[Check]:
    """The calls that should have rejected the change. A gap names its tool."""
    tool = defeat.operator.split("/")[1] if defeat.operator.startswith(f"{GAP}/") else ""
    if defeat.claim_kind == FILE_REACH:
        return [check for check in checks if check.tool.name == tool]
    if defeat.claim_kind == SIZE_LIMIT:
        return [check for check in checks if check.is_hook and check.tool.hook.size_flag]
    return [check for check in checks if check.tool.kind != "other"]


def _edits(patch: Patch, defeat: "Defeat", checks: Sequence[Check]) -> Iterator[str]:
    claim, path, tests = defeat.claim_kind, defeat.evidence.file, tests_among(checks)
    is_ignored = defeat.kind == "dead-gate" or "/ignored/" in defeat.operator
    if is_ignored:
        yield from failure_kept(patch, checks)
        yield from hooks_enforced(patch, checks)
    if is_ignored or defeat.strategy == LENIENT:
        yield from stricter(patch, checks, warnings=claim == STRICT_CHECK)
    elif tests and defeat.operator == "suppress/focus":
        yield from (with_flag(patch, tests, cure) for cure in cures_of(tests.tool, "focus"))
    elif claim in (TEST_ADEQUACY, COVERAGE_REACH):
        is_unloaded = claim == COVERAGE_REACH or not patch.files.is_regular(path)
        if tests and path and is_unloaded and _UNLOADED.fullmatch(defeat.operator):
            yield from counted_by_coverage(patch, tests, path)
    elif path and _MISSED_PLACE.fullmatch(defeat.operator):
        readers = [one for one in checks if (one.tool.kind == "test") == (claim == TEST_REACH)]
        is_about_text = claim in (FILE_REACH, TEST_REACH) or defeat.evidence.quote
        if is_about_text and len({one.tool for one in readers}) == 1 and not readers[0].is_hook:
            yield from read_by(patch, readers[0], path)


def _where_it_looks(patch: Patch, defeat: "Defeat", checks: Sequence[Check]) -> Place | None:
    """With no edit to point at: the test that cannot fail, the tool's call or the script's search."""
    evidence = defeat.evidence
    if defeat.claim_kind == TEST_REACH and not re.search(r"/(?:name|filter|ignored)\b", defeat.operator):
        focus = re.search(r"`\.only` in (.+?):(\d+) ", defeat.what)
        return (focus[1], int(focus[2])) if focus else (evidence.file, evidence.line or 1)
    if len({check.tool for check in checks}) == 1 or defeat.claim_kind in (TEST_ADEQUACY, COVERAGE_REACH):
        return patch.place_of(checks[-1]) if checks else None
    places = (patch.find(path, _READS_THE_CHANGE) for path in patch.source.scripts if not checks)
    return next(filter(None, places), None)
