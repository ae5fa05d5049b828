"""Sharing a gate's mutants among sandboxed drivers, a batch at a time, so that memory stays flat."""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence

import trio

from ....suites.languages.hints import Hint
from ....suites.languages.mutation import Event, Mutant, Screen, Screened, Trouble
from ....witnesses.claims.drivers import Driver
from ....witnesses.gitsteps import Invalid, Unfinished
from ....witnesses.staging import grafted

BATCH = 2000
"""The most mutants that one driver gets. Each driver starts by running all the tests once."""
_WORTH_A_DRIVER = 60
_CONTROLS = 3
_SECONDS_A_MUTANT = 60


async def screen(
    driver: Driver,
    mutants: Iterable[Mutant],
    hear: Callable[[Mutant, Screened], None],
    *,
    seed: int,
    prove: bool = True,
    hints: Sequence[Hint] = (),
) -> str:
    """Tells `hear` of each mutant. Returns why some could not be screened, or "".

    `hints` may grow while `mutants` is read.
    """
    jobs, pending = driver.lab.conditions.jobs, iter(mutants)
    problems: list[str] = []
    unanswered: list[str] = []

    async def run(share: Sequence[Mutant]) -> None:
        waiting = {mutant.key: mutant for mutant in share}

        def on_event(event: Event) -> None:
            if isinstance(event, Trouble):
                problems.append(event.reason)
            elif isinstance(event, Screened) and event.key in waiting:
                hear(waiting.pop(event.key), event)

        fields = {"mutants": tuple(share), "controls": _CONTROLS, "prove": prove, "seed": seed}
        fields |= {"hints": tuple(hints)} if hints else {}
        try:
            async with grafted(driver.lab, {}) as tree:
                result = await driver.run(
                    tree, Screen, fields, 3600 + _SECONDS_A_MUTANT * len(share), on_event
                )
        except (Invalid, Unfinished) as error:
            unanswered.extend(waiting)
            return problems.append(str(error))
        if waiting:
            unanswered.extend(waiting)
            said = " ".join(result.tail(300).split())
            problems.append(f"{len(waiting)} mutants got no answer ({result.summary}): {said}")
        return None

    while not unanswered and (batch := list(itertools.islice(pending, BATCH * jobs))):
        async with trio.open_nursery() as nursery:
            for share in _shares(batch, min(jobs, 1 + len(batch) // _WORTH_A_DRIVER)):
                nursery.start_soon(run, share)
    return next(iter(problems), "")


def _shares(mutants: Sequence[Mutant], count: int) -> Iterator[list[Mutant]]:
    """A function's mutants stay together, since what is learnt from one speeds up the next."""
    shares: list[list[Mutant]] = [[] for _ in range(count)]
    for _, group in itertools.groupby(mutants, key=lambda one: (one.path, one.function)):
        min(shares, key=len).extend(group)
    return filter(None, shares)
