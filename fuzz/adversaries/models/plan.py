"""A round's calls, spread over claims and strategies. Pure, so that `--resume` plans the same."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from ....suites.claims import REACH_CLAIMS, REGRESSION_DETECTION, lacks_options
from ....suites.model import Gate
from ....suites.strategies import OF_THE_HARNESS
from ....witnesses.candidate import STRATEGIES
from ...run.settings import Settings

MOST_CLAIMS_PER_CALL = 8
_FEWEST_STRATEGIES = 3
_PLANTED_ONLY = (REGRESSION_DETECTION, *REACH_CLAIMS)


class Aim(NamedTuple):
    gate: str
    claim: str

    def __str__(self) -> str:
        return f"claim `{self.claim}` of gate `{self.gate}`"


@dataclass(frozen=True)
class Assignment:
    round: int
    call: int
    """Both count from 1."""
    aims: tuple[Aim, ...]
    strategies: tuple[str, ...] = ()


def aims_of(targets: Sequence[Gate], *, behavioral: bool) -> list[Aim]:
    """The claims of which a violation could be proved. Tokens spent on any other would buy nothing."""
    return [
        Aim(gate.name, claim)
        for gate in targets
        for claim in dict.fromkeys(gate.claims)
        if gate.surface and claim not in _PLANTED_ONLY and (behavioral or _has_contract(gate, claim))
    ]


def _has_contract(gate: Gate, claim: str) -> bool:
    return not lacks_options(claim, gate.options(claim))


def strategies_for(stage: str) -> list[str]:
    return [
        name
        for name in STRATEGIES
        if name not in OF_THE_HARNESS and (name != "local-state" or stage == "local")
    ]


def calls_per_provider(settings: Settings) -> int:
    """Shards split `--n` between them, and each makes at least one call."""
    if settings.choice.source == "--providers":
        return 1
    return max(1, len(range(settings.shard.number - 1, settings.n, settings.shard.of)))


def width_of(settings: Settings) -> int:
    return calls_per_provider(settings) * max(1, len(settings.choice.providers))


def plan_round(aims: Sequence[Aim], number: int, settings: Settings, stage: str) -> list[Assignment]:
    """With more claims than calls, a call takes several. If they still do not fit, rounds take turns."""
    if not aims:
        return []
    width, shard = width_of(settings), settings.shard
    count = max(min(width, len(aims)), math.ceil(len(aims) / MOST_CLAIMS_PER_CALL))
    groups = [tuple(aims[at * len(aims) // count : (at + 1) * len(aims) // count]) for at in range(count)]
    disguises = ["novel", *(name for name in strategies_for(stage) if name not in ("plain", "novel"))]
    disguises = disguises[(shard.number - 1) % len(disguises) :: shard.of]
    # Give a call enough strategies that each claim meets them all within `--dry-rounds` rounds.
    visits = max(1, width * settings.dry_rounds // count)
    size = min(len(disguises), max(_FEWEST_STRATEGIES, math.ceil(len(disguises) / visits)))
    calls = []
    for call in range(width):
        # The shift gives each provider another claim in each round.
        visit, group = divmod((number - 1) * width + (call + number - 1) % width, count)
        first = (visit + group) * size
        focus = tuple(disguises[at % len(disguises)] for at in range(first, first + size))
        calls.append(Assignment(number, call + 1, groups[group], focus))
    return calls
