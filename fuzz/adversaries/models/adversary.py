"""The chosen models, as an adversary. The rest of this folder is imported only if one is chosen."""

from collections.abc import Sequence

from ....suites.model import Gate
from ...run.campaign import Campaign
from ...run.controls import Canaries
from ...run.settings import Settings
from ..protocol import Adversary


class Models(Adversary):
    def names(self, settings: Settings, targets: Sequence[Gate]) -> list[str]:
        return [provider.name for provider in settings.choice.providers]

    async def search(self, campaign: Campaign, canaries: Canaries) -> None:
        """A model's canary costs tokens, so it runs only here, once a claim is known to be left."""
        from .search import search_with_models

        campaign.phase("models")
        await search_with_models(campaign, canaries)
