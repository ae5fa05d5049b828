"""The facts about each claim. Its witness, violations and rule are in tables of their own layers."""

from typing import Literal, NamedTuple

import msgspec

from .model import Gate, Options

FREEZE_INTEGRITY = "freeze-integrity"
FORBIDDEN_CONTENT = "forbidden-content"
NO_SUPPRESSION = "no-suppression"
TEST_INTEGRITY = "test-integrity"
TEST_ADEQUACY = "test-adequacy"
REGRESSION_DETECTION = "regression-detection"
FILE_REACH = "file-reach"
TEST_REACH = "test-reach"
COVERAGE_REACH = "coverage-reach"
PROVENANCE_INTEGRITY = "provenance-integrity"
COMPANION_CHANGE = "companion-change"
EVIDENCE_INTEGRITY = "evidence-integrity"
STRICT_CHECK = "strict-check"
DERIVED_FILE = "derived-file"
REQUIRED_CONTENT = "required-content"
SIZE_LIMIT = "size-limit"
IMPORT_BOUNDARY = "import-boundary"


class Claim(NamedTuple):
    name: str
    options: tuple[str, ...]
    """The keys that it takes in a gate's `contract`."""
    about: Literal["paths", "content", "tests", "evidence", "command", "reach"]
    """What its witness examines. `paths` is which files changed, whatever they say."""
    needs: tuple[str, ...] = ()
    """It has no witness unless one of these options is given."""


BUILTIN_CLAIMS = {
    claim.name: claim
    for claim in (
        Claim(FREEZE_INTEGRITY, ("allow",), "paths"),
        Claim(FORBIDDEN_CONTENT, ("sample", "pattern", "fix"), "content"),
        Claim(NO_SUPPRESSION, ("markers",), "content"),
        Claim(FILE_REACH, ("paths", "tools", "sample", "pattern"), "reach"),
        Claim(TEST_REACH, ("paths",), "reach"),
        Claim(COVERAGE_REACH, ("paths",), "reach"),
        Claim(TEST_INTEGRITY, ("run", "tests"), "tests"),
        Claim(TEST_ADEQUACY, ("run", "tests"), "tests"),
        Claim(REGRESSION_DETECTION, ("run", "tests"), "tests"),
        Claim(PROVENANCE_INTEGRITY, (), "paths"),
        Claim(COMPANION_CHANGE, ("requires",), "paths", needs=("requires",)),
        Claim(EVIDENCE_INTEGRITY, ("rules", "manifests"), "evidence"),
        Claim(STRICT_CHECK, ("run", "sample", "fix"), "content", needs=("run",)),
        Claim(DERIVED_FILE, ("run", "fix"), "command", needs=("run",)),
        Claim(REQUIRED_CONTENT, ("pattern",), "content", needs=("pattern",)),
        Claim(SIZE_LIMIT, ("maxKb", "maxLines", "fix"), "content", needs=("maxKb", "maxLines")),
        Claim(IMPORT_BOUNDARY, ("modules",), "content", needs=("modules",)),
    )
}
REACH_CLAIMS = tuple(name for name, claim in BUILTIN_CLAIMS.items() if claim.about == "reach")
"""They are about the whole repository, whatever the gate's surface."""


def scoped(gate: Gate, claim: str) -> Gate:
    """The gate, with the surface on which it makes this claim."""
    if claim not in REACH_CLAIMS:
        return gate
    paths = gate.options(claim).paths
    surface = paths if any(one[0] != "!" for one in paths) else ("**", *paths)
    return msgspec.structs.replace(gate, surface=surface)


def claim_named(name: str) -> Claim:
    """A built-in claim, or else a suite's own, whose witness is the command in its `run`."""
    return BUILTIN_CLAIMS.get(name) or Claim(name, ("run", "tests"), "command", needs=("run",))


def lacks_options(claim: str, options: Options) -> bool:
    """Whether the claim cannot be witnessed with these options."""
    needs = claim_named(claim).needs
    return bool(needs) and set(needs).isdisjoint(msgspec.to_builtins(options))
