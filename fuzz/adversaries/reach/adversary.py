"""The search for unchecked files and tests that cannot fail, as an adversary."""

from collections.abc import Sequence

from ....suites.claims import REACH_CLAIMS
from ....suites.model import Gate
from ...results.result import CanaryRun
from ...run.campaign import Campaign
from ...run.controls import Canaries
from ...run.settings import Settings
from ..protocol import Adversary

NAME = "reach"


class Reach(Adversary):
    def names(self, settings: Settings, targets: Sequence[Gate]) -> list[str]:
        is_claimed = any(claim in REACH_CLAIMS for gate in targets for claim in gate.claims)
        return [NAME] if settings.builtin and is_claimed else []

    async def search(self, campaign: Campaign, canaries: Canaries) -> None:
        """Its canary is in the repository itself: it must prove a plant wrong, caught or not."""
        from .search import search

        campaign.phase("reach")
        canary = CanaryRun(adversary=NAME, hole="a plant in this repository", beaten=False)
        campaign.result.canary.runs.append(canary)
        await search(campaign, canary)
