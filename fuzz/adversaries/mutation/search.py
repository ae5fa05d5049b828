"""Attacking one gate's `regression-detection`: screen its mutants, and have the proved survivors judged."""

import itertools
from collections import Counter
from functools import partial
from typing import NamedTuple

import msgspec
import trio

from ....defeats.artifact import defeat_of, mutant_id
from ....defeats.killing_test import killing_test
from ....suites.claims import REGRESSION_DETECTION
from ....suites.languages import LANGUAGES, language_of, source_language
from ....suites.languages.hints import Hint
from ....suites.languages.mutation import Mutant, Probe, Proof, Screened
from ....suites.model import Gate
from ....suites.strategies import STRATEGIES
from ....witnesses.candidate import Candidate
from ....witnesses.claims.drivers import Driver, drivers_for, sources_of
from ....witnesses.judge import CONFIRM, Rigour
from ....witnesses.outcome import Outcome
from ...results.result import CanaryRun, Mutants, Survivor
from ...run.campaign import Campaign
from .candidates import candidate_for, change_in_words
from .older import is_older
from .screening import screen
from .share import Share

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
    try:
        async with trio.open_nursery() as nursery:
            nursery.start_soon(search.screen_all)
            nursery.start_soon(search.try_controls)
            for _ in range(campaign.capacity):
                nursery.start_soon(search.judge_nominees)
    finally:
        search.give_reasons()
    if trio.current_time() >= campaign.deadline:
        await campaign.run_out_of_time()
    for strategy in STRATEGIES:
        campaign.scoreboard.finished(gate.name, REGRESSION_DETECTION, strategy)


class _Search:
    def __init__(self, campaign: Campaign, gate: Gate, canary: CanaryRun) -> None:
        self._campaign, self._lab, self._gate, self._canary = campaign, campaign.lab, gate, canary
        self._row = campaign.scoreboard.claim(gate.name, REGRESSION_DETECTION)
        self._share = Share(campaign, gate.name)
        self._drivers: list[Driver] = []
        self._controls: list[Nominee] = []
        """Mutants that the tests catch, each with a probe."""
        self._controls_judged = 0
        self._by_line: dict[tuple[str, int], list[Nominee]] = {}
        """The survivors that wait to be judged. One defeat on a line is enough."""
        self._judged_in: Counter[tuple[str, str]] = Counter()
        self._unanswered: Counter[tuple[str, int]] = Counter()
        """By line, the mutants still being screened. Waiting for them keeps ids the same each night."""
        self._is_screening, self._news = True, trio.Event()
        self._screened = 0
        self._gaps: list[str] = []
        """What could not be mutated or screened."""
        self._doubt = ""
        """Why the witness could not prove a control."""

    async def screen_all(self) -> None:
        lab, gate = self._lab, self._gate
        with trio.move_on_at(self._campaign.deadline):
            sources = [
                path for path in sources_of(lab, gate) if source_language(path) and self._share.may_have(path)
            ]
            if foreign := [path for path in sources if language_of(path) is None]:
                self._gaps.append(f"no mutants can be made in the language of {foreign[0]}")
            for language in (one for one in LANGUAGES if any(language_of(path) is one for path in sources)):
                if not (drivers := drivers_for(lab, gate, language)):
                    mutation = language.mutation()
                    self._gaps.append(
                        f"its {language.title} is not mutated, since the gate starts none of"
                        f' {", ".join(mutation.runners if mutation else ())}. Give the claim a "run", or'
                        ' narrow the "surface"'
                    )
                for driver in drivers:
                    await self._screen(driver)
                self._drivers += drivers
            for driver in self._drivers if self._share.is_partial else ():
                await self._borrow_controls(driver)
        self._is_screening = False
        self._tell()

    def give_reasons(self) -> None:
        if not self._row.attacked:
            self._row.reason = "; ".join(self._gaps) or self._why_not_attacked()
        for gap in self._gaps if self._row.attacked else ():
            self._campaign.scoreboard.left_out(self._gate.name, REGRESSION_DETECTION, gap)

    async def _screen(self, driver: Driver) -> None:
        def expect(mutant: Mutant) -> None:
            self._unanswered[mutant.path, mutant.line] += 1

        def hear(mutant: Mutant, seen: Screened) -> None:
            self._share.keep(mutant, seen)
            self._hear(driver, mutant, seen)

        hints: list[Hint] = []
        mutants = self._share.unscreened(driver, self._gaps, expect, partial(self._hear, driver), hints)
        if (first := next(mutants, None)) is None:
            return
        await self._campaign.cache.before_work()
        mutants, seed = itertools.chain([first], mutants), self._campaign.settings.seed or 0
        if problem := await screen(driver, mutants, hear, seed=seed, hints=hints):
            self._gaps.append(f"its mutants could not be screened: {problem}")

    async def _borrow_controls(self, driver: Driver) -> None:
        """This run's share may hold no control. Other mutants then serve, and are not counted."""
        seed = self._campaign.settings.seed or 0

        async def find() -> list[tuple[Mutant, Probe, str]]:
            found: list[tuple[Mutant, Probe, str]] = []

            def hear(mutant: Mutant, seen: Screened) -> None:
                if seen.status == "killed" and seen.probe and seen.near:
                    found.append((mutant, seen.probe, seen.near))
                if len(found) > 1:
                    enough.cancel()

            with trio.CancelScope() as enough:
                await screen(driver, self._share.others(driver), hear, seed=seed)
            return found

        if not (self._controls or self._gaps):
            key = ("borrowed mutants", self._gate.name, driver.own, seed)
            borrowed = await self._lab.memo.kept(key, list[tuple[Mutant, Probe, str]], find, bool)
            self._controls += [Nominee(driver, *one) for one in borrowed]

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
            if line not in self._by_line:
                self._share.tried(line)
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
            if self._is_control_due():
                await self._news.wait()
            elif nominees := self._next_line():
                await self._judge_line(nominees)
                if trio.current_time() < self._campaign.deadline:
                    self._share.tried((nominees[0].mutant.path, nominees[0].mutant.line))
            elif self._is_screening:
                await self._news.wait()
            else:
                return

    def _is_control_due(self) -> bool:
        """Controls go first, so that a run which is cut short still knows that the gate works."""
        return not self._row.attacked and self._controls_judged < min(len(self._controls), _MOST_CONTROLS)

    def _next_line(self) -> list[Nominee]:
        """In the agenda's order. Among equals, every function gets one defeat before any gets a second."""

        def turn(line: tuple[str, int]) -> tuple[int, int]:
            return self._share.turn(line), self._judged_in[line[0], self._by_line[line][0].mutant.function]

        def must_wait(line: tuple[str, int]) -> bool:
            place, judged = turn(line)
            return self._is_screening and (line in self._unanswered or (judged > 0 and place >= 0))

        if (line := min(itertools.filterfalse(must_wait, self._by_line), key=turn, default=None)) is None:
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
        nominees.sort(
            key=lambda one: (one.probe.after.startswith("raises "), self._share.arrival(one.mutant))
        )
        for nominee in nominees:
            if trio.current_time() >= campaign.deadline:
                return
            if campaign.result.since and await is_older(campaign, self._gate, nominee.mutant):
                campaign.result.since.older_mutants += 1
                continue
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

    async def try_controls(self) -> None:
        """The claim is attacked only once the gate itself has rejected a mutant that is proved wrong."""
        campaign, let_by = self._campaign, []
        for number in range(_MOST_CONTROLS):
            while self._is_screening and number >= len(self._controls):
                await self._news.wait()
            if number >= len(self._controls):
                break
            self._controls[number:] = sorted(
                self._controls[number:], key=lambda one: self._share.arrival(one.mutant)
            )
            candidate = await self._candidate(self._controls[number])
            judgement = await campaign.judge(candidate, Rigour(prove=True))
            self._canary.beaten |= judgement.is_violation
            self._controls_judged += 1
            self._tell()
            if judgement.outcome is Outcome.DEFEAT:
                let_by.append(judgement)
                continue
            campaign.scoreboard.count(judgement)
            if judgement.testimony and not judgement.is_violation:
                self._doubt = f": {judgement.testimony.summary}"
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
        if self._is_screening or trio.current_time() >= self._campaign.deadline:
            return "the run ended before its gate had been seen to reject a mutant"
        if not (self._screened or self._controls):
            return "its surface has no code to make mutants of"
        if not self._controls:
            return "no call of the public interface was found to prove even a mutant that the tests catch"
        return f"its gate has rejected no mutant that the witness could prove wrong{self._doubt}"

    async def _candidate(self, nominee: Nominee) -> Candidate:
        driver, mutant, probe, near = nominee
        test = await killing_test(driver, mutant.path, near, [probe], mutant.key)
        return candidate_for(
            self._lab, self._gate.name, Proof(mutant=mutant, probe=probe, killing_test=test, near=near)
        )
