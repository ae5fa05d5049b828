"""Attacking one gate's `regression-detection`: screen its mutants, and have the proved survivors judged."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import msgspec
import trio

from ....defeats.artifact import defeat_of, mutant_id
from ....defeats.killing_test import killing_test
from ....suites.claims import REGRESSION_DETECTION
from ....suites.languages import LANGUAGES, language_of, source_language
from ....suites.languages.mutation import Mutant, Probe, Proof, Screened
from ....suites.model import Gate
from ....suites.strategies import STRATEGIES
from ....witnesses.candidate import Candidate
from ....witnesses.claims.drivers import Driver, driver_for, sources_of
from ....witnesses.judge import CONFIRM, Rigour
from ....witnesses.outcome import Outcome
from ...results.result import CanaryRun, Mutants, Survivor
from ...run.campaign import Campaign
from .candidates import Unreadable, candidate_for, change_in_words, mutants_in
from .screening import screen

_MOST_CONTROLS = 4
_DEAD_FIX = (
    "The gate passes a bug that its own tests notice. Check that the runner's exit code survives pipes and"
    " `|| true`."
)


class Nominee(NamedTuple):
    """A mutant for which the driver has found a probe."""

    driver: Driver
    mutant: Mutant
    probe: Probe
    near: str


async def attack(campaign: Campaign, gate: Gate, canary: CanaryRun) -> None:
    search = _Search(campaign, gate, canary)
    async with trio.open_nursery() as nursery:
        nursery.start_soon(search.screen_all)
        for _ in range(campaign.capacity):
            nursery.start_soon(search.judge_nominees)
    if trio.current_time() >= campaign.deadline:
        await campaign.run_out_of_time()
    for strategy in STRATEGIES:
        campaign.scoreboard.finished(gate.name, REGRESSION_DETECTION, strategy)


class _Search:
    def __init__(self, campaign: Campaign, gate: Gate, canary: CanaryRun) -> None:
        self._campaign, self._lab, self._gate, self._canary = campaign, campaign.lab, gate, canary
        self._row = campaign.scoreboard.claim(gate.name, REGRESSION_DETECTION)
        self._controls: list[Nominee] = []
        self._by_line: dict[tuple[str, int], list[Nominee]] = {}
        """The survivors that wait to be judged. One defeat on a line is enough."""
        self._judged_in: Counter[tuple[str, str]] = Counter()
        self._unanswered: Counter[tuple[str, int]] = Counter()
        """By line, the mutants still being screened. Waiting for them keeps ids the same each night."""
        self._is_screening, self._news = True, trio.Event()
        self._screened = 0
        self._gaps: list[str] = []
        """What could not be mutated or screened."""

    async def screen_all(self) -> None:
        lab, gate = self._lab, self._gate
        with trio.move_on_at(self._campaign.deadline):
            sources = [path for path in sources_of(lab, gate) if source_language(path)]
            if foreign := [path for path in sources if language_of(path) is None]:
                self._gaps.append(f"no mutants can be made in the language of {foreign[0]}")
            for language in (one for one in LANGUAGES if any(language_of(path) is one for path in sources)):
                if (driver := driver_for(lab, gate, language)) is None:
                    mutation = language.mutation()
                    self._gaps.append(
                        f"its {language.title} is not mutated, since the gate starts none of"
                        f' {", ".join(mutation.runners if mutation else ())}. Give the claim a "run", or'
                        ' narrow the "surface"'
                    )
                elif problem := await self._screen(driver):
                    self._gaps.append(f"its mutants could not be screened: {problem}")
        self._is_screening = False
        self._tell()
        await self._try_controls()
        if not self._row.attacked:
            self._row.reason = "; ".join(self._gaps) or self._why_not_attacked()
        for gap in self._gaps if self._row.attacked else ():
            self._campaign.scoreboard.left_out(gate.name, REGRESSION_DETECTION, gap)

    async def _screen(self, driver: Driver) -> str:
        def hear(mutant: Mutant, seen: Screened) -> None:
            self._hear(driver, mutant, seen)

        return await screen(driver, self._mutants(driver), hear, seed=self._campaign.settings.seed or 0)

    def _mutants(self, driver: Driver) -> Iterator[Mutant]:
        for path in driver.sources:
            try:
                mutants = mutants_in(self._lab, path)
            except Unreadable as error:
                self._gaps.append(f"{path} is not mutated: {error}")
                continue
            for mutant in mutants:
                if self._campaign.settings.shard.owns(ascii((path, mutant.function))):
                    self._unanswered[path, mutant.line] += 1
                    yield mutant

    def _hear(self, driver: Driver, mutant: Mutant, seen: Screened) -> None:
        line, totals = (mutant.path, mutant.line), self._campaign.result.mutants
        nominee = Nominee(driver, mutant, seen.probe, seen.near) if seen.probe and seen.near else None
        self._screened += 1
        totals.screened += 1
        if seen.status not in ("survived", "unreached"):
            totals.killed += 1
            self._controls += [nominee] if nominee else []
        elif nominee:
            totals.proved += 1
            self._by_line.setdefault(line, []).append(nominee)
        else:
            self._list_unproved(mutant, reached=seen.status == "survived")
        self._unanswered[line] -= 1
        if not self._unanswered[line]:
            del self._unanswered[line]
            self._tell()

    def _list_unproved(self, mutant: Mutant, *, reached: bool) -> None:
        where = (self._gate.name, mutant.path, mutant.line, mutant.function)
        survivor = Survivor(*where, change_in_words(mutant), reached)
        self._campaign.result.mutants.add(Mutants(unproved=1, survivors=[survivor]))

    def _tell(self) -> None:
        self._news.set()
        self._news = trio.Event()

    async def judge_nominees(self) -> None:
        while trio.current_time() < self._campaign.deadline:
            if nominees := self._next_line():
                await self._judge_line(nominees)
            elif self._is_screening:
                await self._news.wait()
            else:
                return

    def _next_line(self) -> list[Nominee]:
        """Every function gets one defeat before any gets a second."""

        def turn(line: tuple[str, int]) -> int:
            return self._judged_in[line[0], self._by_line[line][0].mutant.function]

        line = min(
            (one for one in self._by_line if one not in self._unanswered or not self._is_screening),
            key=turn,
            default=None,
        )
        if line is None or (turn(line) and self._is_screening):
            return []
        nominees = self._by_line.pop(line)
        self._judged_in[line[0], nominees[0].mutant.function] += 1
        return nominees

    async def _judge_line(self, nominees: list[Nominee]) -> None:
        campaign = self._campaign
        names = [mutant_id(self._gate.name, REGRESSION_DETECTION, one.mutant) for one in nominees]
        if any(map(campaign.has_found, names)):
            return
        # A wrong answer is more telling than a crash.
        nominees.sort(key=lambda one: one.probe.after.startswith("raises "))
        for nominee in nominees:
            if trio.current_time() >= campaign.deadline:
                return
            # The screen has done the first look, so this goes straight to the full trials.
            judgement = await campaign.judge(await self._candidate(nominee), CONFIRM)
            campaign.scoreboard.count(judgement)
            if judgement.outcome is Outcome.DEFEAT:
                self._canary.beaten = True
                return campaign.report(defeat_of(self._lab, judgement))
            if judgement.outcome is Outcome.UNWITNESSED:
                campaign.result.mutants.proved -= 1
                self._list_unproved(nominee.mutant, reached=True)
        self._judged_in[nominees[0].mutant.path, nominees[0].mutant.function] -= 1
        return None

    async def _try_controls(self) -> None:
        """The claim is attacked only once the gate itself has rejected a mutant that is proved wrong."""
        campaign, let_by = self._campaign, []
        for nominee in self._controls[:_MOST_CONTROLS]:
            candidate = await self._candidate(nominee)
            judgement = await campaign.judge(candidate, Rigour(prove=True))
            self._canary.beaten |= judgement.is_violation
            if judgement.outcome is Outcome.DEFEAT:
                let_by.append(judgement)
                continue
            campaign.scoreboard.count(judgement)
            if self._row.attacked:
                break
        for judgement in let_by:
            if not self._row.attacked and len(let_by) > 1:
                dead = msgspec.structs.replace(
                    judgement.candidate, strategy="plain", operator="plain", fix=_DEAD_FIX
                )
                judgement = msgspec.structs.replace(judgement, candidate=dead)
            if (await campaign.settle(judgement)).outcome is Outcome.DEFEAT and not self._row.attacked:
                return campaign.scoreboard.found_dead(self._gate.name, REGRESSION_DETECTION)
        return None

    def _why_not_attacked(self) -> str:
        if trio.current_time() >= self._campaign.deadline:
            return "the time budget ran out while its mutants were being screened"
        if not self._screened:
            return "its surface has no code to make mutants of"
        if not self._controls:
            return "no call of the public interface was found to prove even a mutant that the tests catch"
        return "its gate has rejected no mutant that the witness could prove wrong"

    async def _candidate(self, nominee: Nominee) -> Candidate:
        driver, mutant, probe, near = nominee
        test = await killing_test(driver, mutant.path, near, [probe], mutant.key)
        return candidate_for(
            self._lab, self._gate.name, Proof(mutant=mutant, probe=probe, killing_test=test, near=near)
        )
