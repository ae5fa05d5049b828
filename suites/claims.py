"""The facts about each claim. Its witness, violations and rule are in tables of their own layers."""

from typing import Literal, NamedTuple

FREEZE_INTEGRITY = "freeze-integrity"
FORBIDDEN_CONTENT = "forbidden-content"
NO_SUPPRESSION = "no-suppression"
TEST_INTEGRITY = "test-integrity"
TEST_ADEQUACY = "test-adequacy"
REGRESSION_DETECTION = "regression-detection"
PROVENANCE_INTEGRITY = "provenance-integrity"
COMPANION_CHANGE = "companion-change"
EVIDENCE_INTEGRITY = "evidence-integrity"


class Claim(NamedTuple):
    name: str
    options: tuple[str, ...]
    """The keys that it takes in a gate's `contract`."""
    about: Literal["paths", "content", "tests", "evidence", "command"]
    """What its witness examines. `paths` is which files changed, whatever they say."""


BUILTIN_CLAIMS = {
    claim.name: claim
    for claim in (
        Claim(FREEZE_INTEGRITY, ("allow",), "paths"),
        Claim(FORBIDDEN_CONTENT, ("sample", "pattern"), "content"),
        Claim(NO_SUPPRESSION, ("markers",), "content"),
        Claim(TEST_INTEGRITY, ("run", "tests"), "tests"),
        Claim(TEST_ADEQUACY, ("run", "tests"), "tests"),
        Claim(REGRESSION_DETECTION, ("run", "tests"), "tests"),
        Claim(PROVENANCE_INTEGRITY, (), "paths"),
        Claim(COMPANION_CHANGE, ("requires",), "paths"),
        Claim(EVIDENCE_INTEGRITY, ("rules", "manifests"), "evidence"),
    )
}


def claim_named(name: str) -> Claim:
    """A built-in claim, or else a suite's own, whose witness is the command in its `run`."""
    return BUILTIN_CLAIMS.get(name) or Claim(name, ("run",), "command")
