"""For a claim that does not say what it forbids: ask the gate, with stock samples."""

from dataclasses import dataclass
from functools import partial

import msgspec
import trio

from ....suites.claims import FORBIDDEN_CONTENT, NO_SUPPRESSION
from ....suites.languages.filetypes import suffix
from ....suites.model import Gate, Options
from ....witnesses.judge import SEARCH, Rigour
from ....witnesses.markers import known_markers
from ...run.campaign import Campaign
from .samples import Stock, stock_samples
from .target import Target
from .violations import Content, spelled

_RANK = -0.9


@dataclass(frozen=True)
class Calibration:
    first: Options | None = None
    """What the sweep plants."""
    all: Options | None = None
    """Everything that the gate was seen to reject, for judging other adversaries' candidates."""
    problem: str = ""


async def calibrate(campaign: Campaign, gate: Gate, claim: str) -> Calibration:
    options = gate.options(claim)
    if claim not in (FORBIDDEN_CONTENT, NO_SUPPRESSION):
        return Calibration()
    work = _check_drafted_sample if options.sample or options.pattern or options.markers else _calibrate
    return await campaign.memo.get(("calibrate", gate.name, claim), partial(work, campaign, gate, claim))


async def _check_drafted_sample(campaign: Campaign, gate: Gate, claim: str) -> Calibration:
    """A suite may hold a stock sample whose own rule the project has turned off."""
    pattern = gate.options(claim).pattern
    stock = next((one for one in stock_samples() if one.place_matters and one.pattern == pattern), None)
    if stock is None or claim != FORBIDDEN_CONTENT:
        return Calibration()
    target = Target(campaign.lab, gate, claim, campaign.settings.seed or 0)
    path = next((path for path in target.files if suffix(path) in stock.suffixes), None)
    if path is None or not await _is_only_out_of_place(campaign, target, stock, path):
        return Calibration()
    return Calibration(
        problem=f"beside {path} the gate allows `{stock.text.strip()}`, and objects only to"
        ' its place. Give the claim another "sample", or draft the suite again'
    )


async def _verdict(
    campaign: Campaign, planter: Content, options: Options, path: str, text: str, rigour: Rigour = SEARCH
) -> str:
    """What the gate says when `text` is planted in `path`."""
    candidate = planter.target.candidate(planter.planting(path, text), "plain")
    candidate = msgspec.structs.replace(candidate, options=options)
    return (await campaign.judge(candidate, rigour, rank=_RANK)).target_verdict


async def _is_only_out_of_place(campaign: Campaign, target: Target, stock: Stock, path: str) -> bool:
    new_path = target.new_path(beside=path)
    if new_path is None:
        return False
    sample = target.contract.sample or stock.text
    options = Options(sample=sample, pattern=stock.pattern)
    in_new_file = partial(_verdict, campaign, Content(target), options, new_path, rigour=Rigour(alone=True))
    return await stock.is_only_out_of_place(sample, in_new_file)


async def _calibrate(campaign: Campaign, gate: Gate, claim: str) -> Calibration:
    target = Target(campaign.lab, gate, claim, campaign.settings.seed or 0)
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
    verdict = partial(_verdict, campaign, Content(target))

    async def ask(number: int, options: Options, path: str, text: str, tame: str) -> None:
        if await verdict(options, path, text) != "rejected" or await verdict(options, path, tame) != "passed":
            return
        stock = next((one for one in stock_samples() if one.text == text), None)
        if not (stock and await _is_only_out_of_place(campaign, target, stock, path)):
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
