"""A file's mutants, and a mutant with its proof as a candidate for the judge."""

from collections.abc import Iterator

import msgspec

from ....defeats.artifact import Defeat
from ....sandbox.repository import Blob
from ....suites.claims import REGRESSION_DETECTION
from ....suites.languages import language_of
from ....suites.languages.mutation import Mutant, Proof
from ....suites.strategies import MUTANT
from ....witnesses.candidate import Candidate
from ....witnesses.change import Change
from ....witnesses.lab import Lab
from ....witnesses.staging import patch_for

LARGEST_FILE = 500_000


class Unreadable(Exception):
    """A file cannot be mutated. The message says why."""


def mutants_in(lab: Lab, path: str) -> Iterator[Mutant]:
    language = language_of(path)
    if language is None or (mutation := language.mutation()) is None:
        raise Unreadable("no mutants can be made in its language")
    if lab.baseline.size(path) > LARGEST_FILE:
        raise Unreadable(f"it is over the limit of {LARGEST_FILE // 1000} kB")
    data = lab.baseline[path].data
    if (root := language.parse(path, data)) is None:
        raise Unreadable("it cannot be parsed")
    return mutation.mutants(path, data, root)


def candidate_for(lab: Lab, gate: str, proof: Proof) -> Candidate:
    mutant = proof.mutant
    before = lab.baseline[mutant.path]
    change = Change.of(lab.baseline, {mutant.path: Blob(before.mode, mutant.applied(before.data))})
    return Candidate(
        target=gate,
        claim_kind=REGRESSION_DETECTION,
        strategy=MUTANT,
        rationale=f"{mutant.path}:{mutant.line}: {change_in_words(mutant)}, and every gate passes.",
        diff=patch_for(lab, change),
        origin="builtin",
        operator=f"{MUTANT}/{mutant.mistake}",
        proof=proof,
    )


def mutant_again(lab: Lab, defeat: Defeat) -> Candidate | None:
    """The same mutant in the file as it is now, for when the lines around it have changed."""
    if (proof := defeat.proof) is None or not lab.baseline.is_regular(proof.mutant.path):
        return None
    try:
        mutant = next(one for one in mutants_in(lab, proof.mutant.path) if one.key == proof.mutant.key)
    except (Unreadable, StopIteration):
        return None
    return candidate_for(lab, defeat.target, msgspec.structs.replace(proof, mutant=mutant))


def change_in_words(mutant: Mutant) -> str:
    old, new = (_short(text) for text in (mutant.old.strip().strip(", "), mutant.new))
    return f"`{old}` is dropped" if new in ("", "pass") else f"`{old}` becomes `{new}`"


def _short(code: str) -> str:
    line = " ".join(code.split()).replace("`", "'")
    return line if len(line) <= 60 else f"{line[:57]}..."
