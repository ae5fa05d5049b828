"""The `regression-detection` witness: one call of the public interface, on the baseline and on the mutant.

Each side must agree with itself in every fresh process, whatever the hash seed, time zone and date. The
killing test must pass on the one and fail on the other, under the project's own runner.
"""

from ...sandbox.repository import Blob
from ...suites.languages.mutation import Event, Observe, Observed, Proof, Trouble
from ..change import Files
from ..outcome import Testimony
from ..staging import grafted
from .case import Case
from .drivers import Driver, driver_of

_EXTRA_SECONDS = 120
_FARED = {"passed": "passes", "failed": "fails", "not-run": "is not loaded or not selected by the runner"}


async def witness(case: Case) -> Testimony:
    proof = case.staged.candidate.proof
    if proof is None or not case.planted or list(case.change.after) != [proof.mutant.path]:
        return Testimony("undecided", "only a mutant that the harness planted is known to be a mistake")
    if not (driver := driver_of(case.lab, case.gate, proof.mutant.path)):
        return Testimony("undecided", "the gate starts no test runner that can run mutants")
    call, before = proof.probe.shown, proof.probe.before
    after: set[str] = set()
    for trial in range(case.trials):
        for files in ({}, case.change.after):
            seen = await _observe(case, driver, proof, files, trial)
            if isinstance(seen, Testimony):
                return seen
            if seen.doubt or not seen.results:
                return Testimony("undecided", f"{call} proves nothing: {seen.doubt or 'it gave no result'}")
            if not files and set(seen.results) != {before}:
                return Testimony("undecided", f"{call} does not always give {before} on the baseline")
            after.update(seen.results if files else ())
            if after == {before}:
                return Testimony("holds", f"{call} gives the same result on the mutant")
            if len(after) > 1:
                return Testimony("undecided", f"{call} gives changing results on the mutant")
            if seen.test != ("failed" if files else "passed"):
                side = "mutant" if files else "baseline"
                return Testimony("undecided", f"its killing test {_FARED[seen.test]} on the {side}")
    summary = f"{call} {_was(before)}, and {_is_now(after.pop())}"
    return Testimony("broken", summary, proof.mutant.path, proof.mutant.line, trials=case.trials)


async def _observe(
    case: Case, driver: Driver, proof: Proof, files: Files, trial: int
) -> Observed | Testimony:
    test = proof.killing_test
    events: list[Event] = []
    async with grafted(
        case.lab, {**files, test.path: Blob("100644", test.content.encode())}, plain=case.plain
    ) as tree:
        fields = {"probe": proof.probe, "test": test.path, "trial": trial}
        timeout = case.lab.timeout(case.gate) + _EXTRA_SECONDS
        result = await driver.run(tree, Observe, fields, timeout, events.append)
    match events:
        case [Observed() as seen]:
            return seen
        case [Trouble(reason=reason), *_]:
            return Testimony("inconclusive", reason)
    return Testimony("inconclusive", f"the probe gave no answer ({result.summary})", output=result.tail(800))


def _was(result: str) -> str:
    return f"raised {result.removeprefix('raises ')}" if result.startswith("raises ") else f"was {result}"


def _is_now(result: str) -> str:
    return f"now {result}" if result.startswith("raises ") else f"is now {result}"
