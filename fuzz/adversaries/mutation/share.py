"""Which of a gate's mutants this run screens, in what order, and what earlier runs have seen of them."""

import heapq
import math
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress

from ....suites.errors import UserError
from ....suites.languages.hints import Hint, read_hint
from ....suites.languages.mutation import Mutant, Screened
from ....witnesses.claims.drivers import Driver
from ....witnesses.memo import Key
from ...nights.inputs import digest
from ...run.campaign import Campaign
from .candidates import Unreadable, mutants_in

Line = tuple[str, int]


def _calls_in_unfinished(answers: Sequence[tuple[Mutant, Screened | None]]) -> Iterator[Hint]:
    """A call that proves one mutant often proves its neighbours, and a new search may not find it again."""
    unfinished = {mutant.function for mutant, seen in answers if seen is None}
    probes = (seen.probe for mutant, seen in answers if seen and mutant.function in unfinished)
    for call in dict.fromkeys(probe.call for probe in probes if probe and not probe.setup):
        with suppress(UserError):
            yield read_hint(call)


class Share:
    def __init__(self, campaign: Campaign, gate: str) -> None:
        self._campaign, self._lab, self._gate = campaign, campaign.lab, gate
        self._agenda, self._cache, self._scope = campaign.agenda, campaign.cache, campaign.settings.scope
        self.is_partial = campaign.settings.shard.of > 1 or not campaign.settings.attacks_in_full(gate)
        self._lines: dict[Line, tuple[str, int]] = {}
        """For each line that is under way, its name in the agenda and its turn."""

    def may_have(self, path: str) -> bool:
        scope = self._scope
        return scope is None or scope.may_have_mutants(self._gate, path, self._lab.baseline.text(path))

    def unscreened(
        self,
        driver: Driver,
        gaps: list[str],
        expect: Callable[[Mutant], None],
        hear: Callable[[Mutant, Screened], None],
        hints: list[Hint],
    ) -> Iterator[Mutant]:
        """`expect` is told of each mutant of the share, and `hear` of those that the cache answers for.

        `hints` gains the calls that earlier runs found in the functions that they left unfinished.
        """
        for mutants in self._in_turn(driver, gaps):
            answers = [(one, self._cache.get(self._key(one), Screened)) for one in mutants]
            for mutant in mutants:
                expect(mutant)
            for mutant, seen in answers:
                if seen:
                    hear(mutant, seen)
            hints += _calls_in_unfinished(answers) if driver.mutation.takes_hints else ()
            yield from (mutant for mutant, seen in answers if seen is None)

    def others(self, driver: Driver) -> Iterator[Mutant]:
        return (one for path in driver.own for one in self._mutants(path, []) if not self._has(one))

    def keep(self, mutant: Mutant, seen: Screened) -> None:
        self._cache.put(self._key(mutant), seen)

    def arrival(self, mutant: Mutant) -> float:
        """Sorts mutants as an earlier run heard of them, so that the same ones are judged."""
        return self._cache.position(self._key(mutant))

    def turn(self, line: Line) -> int:
        return self._lines.get(line, ("", 0))[1]

    def tried(self, line: Line) -> None:
        if line in self._lines:
            self._agenda.tried(self._group(line[0]), self._lines.pop(line)[0])

    def _in_turn(self, driver: Driver, gaps: list[str]) -> Iterator[list[Mutant]]:
        """Whole functions, each at its lines' lowest turn. To keep memory flat, files are read again."""
        paths, files = [*filter(self.may_have, driver.own)], ("files", self._gate, driver.command.words)
        edited = self._agenda.turns(files, {path: digest(self._lab.baseline[path].data) for path in paths})
        waiting = [
            (-math.inf if edited[path] < 0 else self._agenda.first_turn(self._group(path)), at, -math.inf)
            for at, path in enumerate(paths)
        ]
        heapq.heapify(waiting)
        while waiting:
            now, at, done = heapq.heappop(waiting)
            mutants = [*self._mutants(path := paths[at], gaps)]
            lines = self._list_lines(path, mutants, is_new=edited[path] < 0)
            self._agenda.tried(files, path)
            mutants = [*filter(self._has, mutants)]
            turns: dict[str, float] = {}
            for one in mutants:
                turns[one.function] = min(turns.get(one.function, math.inf), lines[one.line][1])
            due = [one for one in mutants if done < turns[one.function] <= now]
            self._lines |= {(path, one.line): lines[one.line] for one in due}
            if later := [turn for turn in turns.values() if turn > now]:
                heapq.heappush(waiting, (min(later), at, now))
            yield due

    def _list_lines(
        self, path: str, mutants: Sequence[Mutant], *, is_new: bool
    ) -> dict[int, tuple[str, int]]:
        """A line keeps its name when others move. It counts as changed if any line of its function is."""
        rows, firsts = (
            self._lab.baseline[path].data.split(b"\n"),
            {one.line: one for one in reversed(mutants)},
        )
        texts: dict[str, list[bytes]] = {}
        for number, one in firsts.items():
            texts.setdefault(one.function, []).extend(rows[number - 1 : number])
        stamps = {function: digest(text) for function, text in texts.items()}
        pieces = {one.key: stamps[one.function] for one in firsts.values()}
        turns = self._agenda.turns(self._group(path), pieces, is_new=is_new)
        return {number: (one.key, turns[one.key]) for number, one in firsts.items()}

    def _mutants(self, path: str, gaps: list[str]) -> Iterator[Mutant]:
        try:
            yield from mutants_in(self._lab, path)
        except Unreadable as error:
            gaps.append(f"{path} is not mutated: {error}")

    def _has(self, mutant: Mutant) -> bool:
        is_wanted = self._scope is None or self._scope.has_mutant(self._gate, mutant)
        return is_wanted and self._campaign.settings.shard.owns(ascii((mutant.path, mutant.function)))

    def _group(self, path: str) -> Key:
        return "lines", self._gate, path

    def _key(self, mutant: Mutant) -> Key:
        return "mutants", self._gate, self._campaign.settings.seed or 0, mutant.path, mutant.key
