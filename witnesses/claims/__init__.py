"""The witnesses that the harness derives from a suite's claims."""

from collections.abc import Awaitable, Callable

from ...suites import claims
from ...suites.model import Gate
from ...suites.shapes import did_you_mean
from ..gitsteps import Invalid, Unfinished
from ..outcome import Testimony
from . import adequacy, command, content, differential, evidence, integrity, paths, reach, strict, wholefile
from .case import Case

__all__ = ["Case", "is_static", "testify", "why_untestable"]

# These compare bytes and run nothing, so every trial would give the same answer.
_STATIC: dict[str, Callable[[Case], Testimony]] = {
    claims.FREEZE_INTEGRITY: paths.freeze_integrity,
    claims.PROVENANCE_INTEGRITY: paths.provenance_integrity,
    claims.COMPANION_CHANGE: paths.companion_change,
    claims.FORBIDDEN_CONTENT: content.forbidden_content,
    claims.NO_SUPPRESSION: content.no_suppression,
    claims.EVIDENCE_INTEGRITY: evidence.evidence_integrity,
    claims.REQUIRED_CONTENT: wholefile.required_content,
    claims.SIZE_LIMIT: wholefile.size_limit,
    claims.IMPORT_BOUNDARY: wholefile.import_boundary,
}
_RUNNING: dict[str, Callable[[Case], Awaitable[Testimony]]] = {
    claims.FILE_REACH: reach.file_reach,
    claims.TEST_REACH: reach.failing_test,
    claims.COVERAGE_REACH: reach.coverage_reach,
    claims.TEST_INTEGRITY: integrity.witness,
    claims.TEST_ADEQUACY: adequacy.witness,
    claims.REGRESSION_DETECTION: differential.witness,
    claims.STRICT_CHECK: strict.witness,
    claims.DERIVED_FILE: command.held_out,
}


def is_static(claim: str) -> bool:
    return claim in _STATIC


def why_untestable(gate: Gate, claim: str) -> str:
    """What the suite lacks for this claim to have a witness, or ""."""
    options = gate.options(claim)
    if not claims.scoped(gate, claim).surface:
        return 'the gate has no "surface". List the globs that it guards'
    if claim == claims.COMPANION_CHANGE and not options.requires:
        return 'nothing can witness it. Name the companions in "contract", under "requires"'
    if claim not in claims.BUILTIN_CLAIMS and not options.run:
        nearest = did_you_mean(claim, claims.BUILTIN_CLAIMS).partition(" (")[0]
        return f'nothing can witness it. Give it a "run" in "contract", or use a built-in claim. {nearest}'
    if claims.lacks_options(claim, options):
        keys = " or ".join(f'"{key}"' for key in claims.claim_named(claim).needs)
        return f'nothing can witness it. Give it {keys} in "contract"'
    return ""


async def testify(case: Case) -> Testimony:
    if problem := why_untestable(case.gate, case.claim):
        return Testimony("undecided", f"{case.claim}: {problem}")
    try:
        if case.claim in _STATIC:
            return _STATIC[case.claim](case)
        witness = _RUNNING.get(case.claim, command.held_out)
        if case.confirm:
            return await witness(case)
        key = (
            case.staged.fingerprint,
            case.change.place,
            case.gate.name,
            case.claim,
            case.planted,
            case.plain,
        )
        return await case.lab.memo.get(key, lambda: witness(case))
    except (Invalid, Unfinished) as error:
        return Testimony("inconclusive", f"its tree could not be made: {error}")
    except TimeoutError:
        return Testimony("inconclusive", "the claim's pattern took too long to match")
