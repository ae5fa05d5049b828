"""Whether a round was dry, and whether the rounds so far make a streak. Pure."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Literal

from .plan import Aim

State = Literal["found", "dry", "inconclusive"]


@dataclass
class Tally:
    """One round, filled in as its replies arrive."""

    calls: int = 0
    """Those that were sent."""
    failures: list[str] = field(default_factory=list)
    """For each call that tested nothing, why."""
    covered: set[Aim] = field(default_factory=set)
    """The claims that the other calls' candidates put to the test, whatever the calls asked for."""
    new_defeats: int = 0
    unpaid: str = ""
    """Set if the budget could not pay for a call."""
    out_of_time: bool = False

    def state(self, max_fail_rate: float) -> State:
        if self.new_defeats:
            return "found"
        whole = self.covered and not self.unpaid and not self.out_of_time
        return "dry" if whole and len(self.failures) / self.calls <= max_fail_rate else "inconclusive"


@dataclass
class Streak:
    length: int = 0
    covered: set[Aim] = field(default_factory=set)

    def after(self, tally: Tally, state: State) -> "Streak":
        return Streak(self.length + 1, self.covered | tally.covered) if state == "dry" else Streak()

    def missing(self, aims: Sequence[Aim]) -> list[Aim]:
        return [aim for aim in aims if aim not in self.covered]


def commonest(failures: Sequence[str]) -> str:
    return "; ".join(
        why if count == 1 else f"{why}, {count} times" for why, count in Counter(failures).most_common(3)
    )
