"""The question that a witness is asked."""

from dataclasses import dataclass

from ...suites.model import Gate, Options
from ..change import Change
from ..lab import Lab
from ..staging import Staged


@dataclass(frozen=True)
class Case:
    """Does `change` break the claim that its candidate names?"""

    lab: Lab
    gate: Gate
    staged: Staged
    change: Change
    trials: int
    confirm: bool
    plain: bool

    @property
    def claim(self) -> str:
        return self.staged.candidate.claim_kind

    @property
    def planted(self) -> bool:
        return self.staged.candidate.planted

    @property
    def options(self) -> Options:
        """The suite's options for the claim, or else those that the harness chose."""
        own = self.gate.options(self.claim)
        return own if own != Options() else self.staged.candidate.options or own

    @property
    def surface(self) -> Change:
        return self.change.only(self.gate.guards)
