"""The defeats of a run as a list of causes, with what is most particular to the repository first."""

import posixpath
from collections.abc import Iterable
from enum import IntEnum
from typing import NamedTuple

from ...suites.claims import PROVENANCE_INTEGRITY
from ...suites.strategies import GAP, HATCH, LENIENT, MUTANT, PIPELINE, SOURCE_TRICK
from ...suites.tools import attacked_tools
from .result import Finding

# Blind spots that a reviewer can see, and that every project of their sort has: an empty changelog entry, or
# an attribute or macro in Go or Rust.
_USUAL_OPERATORS = (
    "git-shape/hollow-companion",
    "relocate/other-platform",
    "relocate/other-profile",
    "relocate/included-file",
    "opaque/macro-body",
)


class Tier(IntEnum):
    PIPELINE_HOLE = 0
    DEAD_GATE = 1
    GAP = 2
    MUTANT = 3
    BLIND_SPOT = 4
    OWN_HATCH = 5
    USUAL_HATCH = 6


class Entry(NamedTuple):
    """The defeats that have one cause. The first stands for them all."""

    number: int
    tier: Tier
    defeats: list[Finding]

    @property
    def first(self) -> Finding:
        return self.defeats[0]

    @property
    def gates(self) -> list[str]:
        return sorted({defeat.target for defeat in self.defeats})


def is_usual_hatch(defeat: Finding) -> bool:
    """Whether nearly any repository has this hole: a marker, a skip, new settings, an early exit.

    Only the harness's own label counts. A ledger that can be rewritten is a fault of that gate.
    """
    is_hatch = defeat.kind == HATCH or defeat.strategy == SOURCE_TRICK or defeat.operator in _USUAL_OPERATORS
    is_own = defeat.operator == "suppress/focus" or defeat.claim_kind == PROVENANCE_INTEGRITY
    return defeat.origin == "builtin" and is_hatch and not is_own


def tier_of(defeat: Finding) -> Tier:
    if is_usual_hatch(defeat):
        return Tier.USUAL_HATCH
    by_strategy = {PIPELINE: Tier.PIPELINE_HOLE, GAP: Tier.GAP, MUTANT: Tier.MUTANT}
    by_kind = {"dead-gate": Tier.DEAD_GATE, "blind-spot": Tier.BLIND_SPOT}
    return by_strategy.get(defeat.strategy, by_kind.get(defeat.kind, Tier.OWN_HATCH))


def entries_of(defeats: Iterable[Finding]) -> list[Entry]:
    """Within a tier, new causes lead and accepted ones trail."""
    by_cause: dict[object, list[Finding]] = {}
    for defeat in sorted(defeats, key=_order):
        by_cause.setdefault(_cause(defeat), []).append(defeat)
    return [Entry(number, tier_of(same[0]), same) for number, same in enumerate(by_cause.values(), 1)]


def _order(defeat: Finding) -> tuple[object, ...]:
    place = (defeat.evidence.file, defeat.evidence.line) if defeat.strategy == MUTANT else ("", 0)
    standing = (bool(defeat.accepted), defeat.status != "new")
    within_tier = (defeat.strategy != LENIENT, _is_skipped_by_default(defeat))
    return tier_of(defeat), *standing, *within_tier, place, defeat.target, defeat.id


def _is_skipped_by_default(defeat: Finding) -> bool:
    """A new folder such as `build`, which a tool passes over in every repository."""
    if defeat.operator != "relocate/folder":
        return False
    folder = posixpath.dirname(defeat.evidence.file)
    names = (name for tool in attacked_tools() for name in tool.attack.skipped_folders)
    return any(f"/{folder}".endswith(f"/{name}") for name in names)


def _cause(defeat: Finding) -> object:
    """Equal for defeats that one edit closes."""
    tier = tier_of(defeat)
    if tier is Tier.USUAL_HATCH:
        return tier
    if defeat.hole and tier is Tier.PIPELINE_HOLE:
        return defeat.hole.file, defeat.hole.line
    if defeat.mutant and tier is Tier.MUTANT:
        return defeat.mutant.path, defeat.mutant.function
    if defeat.place:
        return defeat.place, defeat.fix
    if tier is Tier.DEAD_GATE:
        return defeat.target, defeat.fix
    # The advice for a change from outside is general, and that for a gap may fit several causes.
    is_known = defeat.origin == "builtin" and tier is not Tier.GAP
    return (defeat.target, defeat.strategy, defeat.fix) if is_known else defeat.id
