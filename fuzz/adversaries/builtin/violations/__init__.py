"""The undisguised ways to break each claim. Disguises are built on these."""

from ..target import Target
from .code import Custom, Faults, Untested
from .files import Frozen, Ledger, Violations, altered
from .text import Content, Suppression, spelled

__all__ = [
    "Content",
    "Custom",
    "Faults",
    "Suppression",
    "Untested",
    "Violations",
    "altered",
    "spelled",
    "violations_for",
]

_BY_CLAIM: dict[str, type[Violations]] = {
    "freeze-integrity": Frozen,
    "companion-change": Violations,
    "provenance-integrity": Ledger,
    "forbidden-content": Content,
    "no-suppression": Suppression,
    "test-integrity": Faults,
    "test-adequacy": Untested,
}


def violations_for(target: Target) -> Violations:
    if target.claim == "evidence-integrity":
        from .evidence import Evidence  # It builds on this package.

        return Evidence(target)
    return _BY_CLAIM.get(target.claim, Custom)(target)
