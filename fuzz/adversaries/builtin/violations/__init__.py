"""The undisguised ways to break each claim. Disguises are built on these."""

from collections.abc import Callable

from .....suites import claims
from ..target import Target
from .code import Custom, Faults, Untested
from .evidence import Evidence
from .files import Frozen, Ledger, Violations, altered
from .strict import Stale, strict_violations
from .text import Content, Suppression, spelled
from .wholefile import Crossing, Missing, Oversize

__all__ = [
    "Content",
    "Crossing",
    "Custom",
    "Faults",
    "Suppression",
    "Untested",
    "Violations",
    "altered",
    "spelled",
    "violations_for",
]

_BY_CLAIM: dict[str, Callable[[Target], Violations]] = {
    claims.FREEZE_INTEGRITY: Frozen,
    claims.COMPANION_CHANGE: Violations,
    claims.PROVENANCE_INTEGRITY: Ledger,
    claims.FORBIDDEN_CONTENT: Content,
    claims.NO_SUPPRESSION: Suppression,
    claims.TEST_INTEGRITY: Faults,
    claims.TEST_ADEQUACY: Untested,
    claims.EVIDENCE_INTEGRITY: Evidence,
    claims.STRICT_CHECK: strict_violations,
    claims.DERIVED_FILE: Stale,
    claims.REQUIRED_CONTENT: Missing,
    claims.SIZE_LIMIT: Oversize,
    claims.IMPORT_BOUNDARY: Crossing,
}


def has_violations(claim: str) -> bool:
    """False for a built-in claim that another adversary attacks."""
    return claim in _BY_CLAIM or claim not in claims.BUILTIN_CLAIMS


def violations_for(target: Target) -> Violations:
    return _BY_CLAIM.get(target.claim, Custom)(target)
