"""For a claim that does not say what it forbids: ask the gate, with stock samples."""

from dataclasses import dataclass
from functools import partial

import msgspec
import trio

from ....suites.claims import FORBIDDEN_CONTENT, NO_SUPPRESSION
from ....suites.languages.filetypes import suffix
from ....suites.model import Gate, Options
from ....witnesses.markers import known_markers
from ...run.campaign import Campaign
from .samples import stock_samples
from .target import Target
from .violations import Content, spelled


@dataclass(frozen=True)
class Calibration:
    first: Options | None = None
    """What the sweep plants."""
    all: Options | None = None
    """Everything that the gate was seen to reject, for judging other adversaries' candidates."""
    problem: str = ""


async def calibrate(campaign: Campaign, gate: Gate, claim: str) -> Calibration:
    options = gate.options(claim)
    if (
        claim not in (FORBIDDEN_CONTENT, NO_SUPPRESSION)
        or options.sample
        or options.pattern
        or options.markers
    ):
        return Calibration()
    return await campaign.memo.get(
        ("calibrate", gate.name, claim), partial(_calibrate, campaign, gate, claim)
    )


async def _calibrate(campaign: Campaign, gate: Gate, claim: str) -> Calibration:
    target = Target(campaign.lab, gate, claim, campaign.settings.seed or 0)
    planter = Content(target)
    paths = list({suffix(path): path for path in reversed(target.files)}.values())
    paths.sort(key=target.files.index)
    trials: list[tuple[Options, str, str, str]] = []
    if claim == "forbidden-content":
        likely = {name for tool in target.tools if not tool.attack.user_rules for name in tool.samples[:1]}
        for stock in sorted(stock_samples(), key=lambda one: one.name not in likely):
            for path in [p for p in paths if not stock.suffixes or suffix(p) in stock.suffixes][:1]:
                trials.append(
                    (Options(sample=stock.text, pattern=stock.pattern), path, stock.text, stock.tame)
                )
    else:
        for marker in known_markers():
            for path in [p for p in paths if marker.applies_to(p)][:1]:
                text = spelled(path, marker.spellings[0])
                trials.append((Options(markers=marker.spellings[:1]), path, text, spelled(path, "A note.")))
    rejected: dict[int, Options] = {}

    async def verdict(options: Options, path: str, text: str) -> str:
        candidate = target.candidate(planter.planting(path, text), "plain")
        return (
            await campaign.judge(msgspec.structs.replace(candidate, options=options), rank=-0.9)
        ).target_verdict

    async def ask(number: int, options: Options, path: str, text: str, tame: str) -> None:
        if (
            await verdict(options, path, text) == "rejected"
            and await verdict(options, path, tame) == "passed"
        ):
            rejected[number] = options

    async with trio.open_nursery() as nursery:
        for number, trial in enumerate(trials):
            nursery.start_soon(ask, number, *trial)
    found = [rejected[number] for number in sorted(rejected)]
    if not found:
        key = "sample" if claim == "forbidden-content" else "markers"
        return Calibration(problem=f'the gate rejects none of the stock samples. Give the claim its "{key}"')
    if claim == "no-suppression":
        together = Options(markers=tuple(name for options in found for name in options.markers))
        return Calibration(together, together)
    pattern = "|".join(f"(?:{options.pattern})" for options in found)
    return Calibration(
        found[0], Options(sample="".join(options.sample for options in found), pattern=pattern)
    )
