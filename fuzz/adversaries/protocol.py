"""What a run asks of an adversary."""

from collections.abc import Sequence
from typing import Protocol

from ...suites.model import Gate
from ..run.campaign import Campaign
from ..run.controls import Canaries
from ..run.settings import Settings


class Adversary(Protocol):
    """It hands each candidate to `campaign.judge`, and then to `campaign.settle`."""

    def names(self, settings: Settings, targets: Sequence[Gate]) -> list[str]:
        """Its entries in `result.adversaries`. With none, it takes no part in a search."""
        return []

    def expected_candidates(self, campaign: Campaign) -> int:
        return 0

    async def face_canary(self, campaign: Campaign, canaries: Canaries) -> None:
        """Before any search: add a row to `result.canary.runs`, and a doubt if the hole was not found."""
        return None

    async def search(self, campaign: Campaign, canaries: Canaries) -> None: ...
