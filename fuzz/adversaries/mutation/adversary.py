"""The search for proved mutants, as an adversary."""

from collections.abc import Sequence

from ....suites.claims import REGRESSION_DETECTION
from ....suites.model import Gate
from ...results.result import CanaryRun
from ...run.campaign import Campaign
from ...run.controls import Canaries
from ...run.settings import Settings
from ..protocol import Adversary

NAME = "mutation"


class Mutation(Adversary):
    def names(self, settings: Settings, targets: Sequence[Gate]) -> list[str]:
        return [NAME] if settings.builtin and _claiming(targets) else []

    async def search(self, campaign: Campaign, canaries: Canaries) -> None:
        """Its canary is in the repository itself: it must prove a mutant wrong, caught or not."""
        from .search import attack

        campaign.phase("mutants")
        canary = CanaryRun(adversary=NAME, hole="a mutant of this repository", beaten=False)
        campaign.result.canary.runs.append(canary)
        for gate in _claiming(campaign.targets):
            await attack(campaign, gate, canary)


def _claiming(targets: Sequence[Gate]) -> list[Gate]:
    return [gate for gate in targets if REGRESSION_DETECTION in gate.claims and gate.surface]
