"""The built-in sweep, as an adversary."""

from collections.abc import Sequence

from ....suites.model import Gate
from ...results.result import CanaryRun
from ...run.campaign import Campaign
from ...run.controls import Canaries
from ...run.settings import Settings
from ..protocol import Adversary
from .sweep import beats_canary, expected_candidates, sweep


class Builtin(Adversary):
    def names(self, settings: Settings, targets: Sequence[Gate]) -> list[str]:
        return ["builtin"] if settings.builtin else []

    def expected_candidates(self, campaign: Campaign) -> int:
        return expected_candidates(campaign)

    async def face_canary(self, campaign: Campaign, canaries: Canaries) -> None:
        campaign.phase("canary")
        beaten = await beats_canary(await canaries.new())
        campaign.result.canary.runs.append(CanaryRun(adversary="builtin", hole=canaries.hole, beaten=beaten))
        if not beaten:
            campaign.result.doubt(f"the built-in adversary did not beat its canary ({canaries.hole})")

    async def search(self, campaign: Campaign, canaries: Canaries) -> None:
        campaign.phase("sweep")
        await sweep(campaign)
