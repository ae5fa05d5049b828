"""Which gates a run attacks."""

from collections.abc import Sequence

from ...suites.errors import UserError
from ...suites.model import Gate, Suite
from ...suites.shapes import did_you_mean


def targets_of(suite: Suite, names: Sequence[str]) -> list[Gate]:
    """The gates that make a claim, or those of them that `--gate` names. Every gate must still pass."""
    for name in names:
        if (gate := suite.gate(name)) is None:
            raise UserError(
                f"--gate: no gate is named {name!r}. {did_you_mean(name, (g.name for g in suite.gates))}"
            )
        if not gate.claims:
            raise UserError(
                f'--gate: {name} makes no claim, so it is no target. Give it "claims" in the suite.'
            )
    return [gate for gate in suite.gates if gate.claims and (not names or gate.name in names)]
