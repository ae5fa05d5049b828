"""Which gates and claims a run attacks."""

from collections.abc import Sequence

from msgspec.structs import replace

from ...suites.claims import BUILTIN_CLAIMS
from ...suites.errors import UserError
from ...suites.model import Gate, Suite
from ...suites.shapes import did_you_mean


def targets_of(suite: Suite, names: Sequence[str], claims: Sequence[str] = ()) -> list[Gate]:
    """The gates that make a claim, narrowed by `--gate` and `--claim`. Every gate must still pass."""
    for name in names:
        if (gate := suite.gate(name)) is None:
            raise UserError(
                f"--gate: no gate is named {name!r}. {did_you_mean(name, (g.name for g in suite.gates))}"
            )
        if not gate.claims:
            raise UserError(
                f'--gate: {name} makes no claim, so it is no target. Give it "claims" in the suite.'
            )
    gates = [gate for gate in suite.gates if gate.claims and (not names or gate.name in names)]
    made = sorted({claim for gate in gates for claim in gate.claims})
    for claim in claims:
        if claim in BUILTIN_CLAIMS and claim not in made:
            raise UserError(
                f'--claim: no chosen gate claims {claim}. Add it to a gate\'s "claims" in the suite.'
            )
        if claim not in made:
            raise UserError(f"--claim: no chosen gate claims {claim!r}. {did_you_mean(claim, made)}")
    narrowed = (
        replace(gate, claims=tuple(c for c in gate.claims if not claims or c in claims)) for gate in gates
    )
    return [gate for gate in narrowed if gate.claims]
