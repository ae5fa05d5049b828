"""The screen: run the tests that reach a mutant, each time in a fork, and stop at the first failure.

The first process stays as it was before the project was imported, and directs the others:

- One goes on into the runner, collects the tests, and then forks itself for each mutant.
- For a mutant that must be there at import, a new one goes on into the runner.
- One seeks proofs for the survivors: see proving.py.
"""

import gc
import importlib
import os
import signal
import statistics
import sys
import time
from collections.abc import Iterator
from contextlib import suppress
from functools import partial
from typing import Any, NamedTuple, NoReturn

from .channel import Channel
from .forks import Child, and_exit, in_child, limit_memory
from .planting import Plant, Planter, plant_at_import
from .proving import serve_proofs
from .recording import Lines, Recorder
from .role import Role, Tests
from .sources import Line, Site, Sources, file_of_module
from .terms import Term

_MOST_CONTROL_ATTEMPTS = 40
_BROKEN = (
    "a test file cannot be loaded when the runner is started alone. If an earlier step makes a file that it"
    ' needs, put that step in the suite\'s "prepare"'
)


class Recording(NamedTuple):
    reach: dict[Line, list[int]]
    """The passing tests that reach each line."""
    seconds: dict[int, float]
    """By passing test."""
    calls: list[Term]
    modules: list[str]
    copies: list[str]
    """Modules that have a surface file's name, and were loaded from somewhere else."""


class _Forked(BaseException):
    """Carries a new process out of the director's loop, and back to the runner."""


def take_over(channel: Channel) -> Role:
    """Directs the whole job and exits. It returns only in the processes that it forks."""
    sys.settrace(None)
    sys.dont_write_bytecode = False
    try:
        _Director(channel).run()
    except _Forked as forked:
        role: Role = forked.args[0]
        return role


class _Director:
    def __init__(self, channel: Channel) -> None:
        self._channel, self._job = channel, channel.job
        self._sources = Sources(self._job["root"], self._job["sources"])

    def run(self) -> NoReturn:
        channel, job = self._channel, self._job
        warm = Child()
        if warm.is_inside:
            lines = Lines(self._sources)
            lines.start()
            raise _Forked(Role(lambda tests: _Warm(self._sources, tests, lines).serve(warm, job["mutants"])))
        start = warm.receive()
        if not isinstance(start, tuple):
            channel.give_up(
                start or 'the tests could not be run. Give the claim a "run" that starts the runner'
            )
        path, calls, is_broken = start
        if is_broken:
            channel.send("trouble", reason=_BROKEN)
        prover = Child()
        if prover.is_inside:
            and_exit(partial(serve_proofs, prover, self._sources, job, path, calls))
        controls, attempts = job["controls"], 0
        for number, mutant in enumerate(job["mutants"]):
            status, near = self._try(warm, number)
            is_control = status == "killed" and controls > 0 and attempts < _MOST_CONTROL_ATTEMPTS
            probe = None
            if job["prove"] and (is_control or status in ("survived", "unreached")):
                prover.send(mutant)
                (probe,) = prover.receive() or channel.give_up("the process that seeks proofs died")
                controls, attempts = controls - (is_control and bool(probe)), attempts + is_control
            # A test may notice the mutant only now and then, so a proved survivor must survive again.
            if probe and status == "survived":
                status, _ = self._try(warm, number)
                probe = probe if status == "survived" else None
            channel.send("screened", key=mutant["key"], status=status, probe=probe, near=near)
        warm.end()
        prover.end()
        channel.finish()

    def _try(self, warm: Child, number: int) -> tuple[str, str]:
        """A mutant's status, and the test file that is nearest to it."""
        warm.send(number)
        status, near, plan = warm.receive() or self._channel.give_up("the process that holds the tests died")
        if plan:
            warm.send(self._run_cold(self._sources.site(self._job["mutants"][number]), *plan))
            status = warm.receive()
        return status, near

    def _run_cold(self, site: Site, files: list[str], skipped: set[str], seconds: float) -> tuple[str, str]:
        """The status, and the id of the test that failed."""
        child = Child()

        def play(tests: Tests) -> None:
            if tests.is_broken:
                return child.send(("unviable", ""))
            numbers = [at for at, name in enumerate(tests.ids) if name not in skipped]
            done: list[int] = []

            def failed() -> None:
                child.send(("killed", tests.ids[numbers[min(len(done), len(numbers) - 1)]]))
                os._exit(0)

            tests.run(numbers, failed, done.append)
            return child.send(("survived", ""))

        if child.is_inside:
            limit_memory()
            plant_at_import(self._sources, site)
            os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
            raise _Forked(Role(play, files))
        answer = child.receive(seconds)
        child.end()
        return answer or ("timeout" if child.timed_out else "unviable", "")


class _Warm:
    """The process that holds the collected tests. It never runs one itself."""

    def __init__(self, sources: Sources, tests: Tests, at_import: Lines) -> None:
        at_import.stop()
        self._sources, self._tests, self._ran_at_import = sources, tests, at_import.take()
        self._loading = time.process_time()
        self._killers: dict[object, list[int]] = {}
        self._passes: dict[tuple[int, ...], bool] = {}

    def serve(self, director: Child, mutants: list[dict[str, Any]]) -> None:
        recording: Recording | None = next(in_child(self._record, 3600), None)
        if problem := self._problem(recording):
            return director.send(problem)
        assert recording is not None
        self._reach, self._seconds = recording.reach, recording.seconds
        self._slow = max(1.0, 50 * statistics.median(self._seconds.values()))
        # Any test may be the first to need something that is slow to set up.
        self._margin = 0.3 + 2 * min(self._slow, max(self._seconds.values()))
        for name in recording.modules:
            with suppress(Exception):
                importlib.import_module(name)
        planter = Planter(self._sources, self._ran_at_import)
        director.send((list(sys.path), recording.calls, self._tests.is_broken))
        del recording
        gc.collect()
        gc.freeze()
        nearest: dict[tuple[str, str], str] = {}
        while (number := director.receive()) is not None:
            site = self._sources.site(mutants[number])
            place = (site.source.file, site.mutant["function"])
            near = nearest[place] = nearest.get(place) or self._nearest_file(site)
            try:
                plant = planter.in_place(site)
            except (SyntaxError, ValueError):
                director.send(("unviable", near, None))
                continue
            if plant:
                director.send((self._screen(site, plant), near, None))
                continue
            director.send(("", near, self._cold_plan(site)))
            status, killer = director.receive()
            is_doubtful = killer in self._tests.ids and not self._passes_as_is(
                [self._tests.ids.index(killer)]
            )
            director.send("survived" if is_doubtful else status)
        return None

    def _problem(self, recording: Recording | None) -> str:
        if recording is None:
            return "the tests end the process that runs them, so they cannot be watched"
        if not recording.seconds:
            return 'no test passes when the runner is started alone. Give the claim a "run"'
        if recording.copies:
            return (
                f"the tests import another copy of the code, {recording.copies[0]}. Install the project in"
                ' editable mode (`pip install -e .`), or set PYTHONPATH in the suite\'s "env"'
            )
        if not (recording.reach or self._ran_at_import):
            return (
                "the tests load none of the surface's files in their own process, so mutants cannot be"
                ' screened. Correct the gate\'s "surface", or drop the claim'
            )
        return ""

    def _record(self) -> Iterator[Recording]:
        recorder, before = Recorder(self._sources), set(sys.modules)
        reach: dict[Line, list[int]] = {}
        seconds: dict[int, float] = {}
        failures: list[None] = []
        # A test may freeze the clock, but cannot reach a function that is already held.
        clock = time.clock_gettime
        started = [clock(time.CLOCK_MONOTONIC)]

        def ended(number: int) -> None:
            lines, now = recorder.take(), clock(time.CLOCK_MONOTONIC)
            if not failures:
                seconds[number] = now - started[0]
                for line in lines:
                    reach.setdefault(line, []).append(number)
            failures.clear()
            started[0] = now
            recorder.start()

        recorder.start()
        self._tests.run(range(len(self._tests.ids)), lambda: failures.append(None), ended)
        recorder.stop()
        late = [name for name in sys.modules if name.partition(".")[0] in sys.stdlib_module_names]
        calls = [term for terms in recorder.calls.values() for term in terms.values()]
        yield Recording(reach, seconds, calls, [n for n in late if n not in before], list(self._copies()))

    def _copies(self) -> Iterator[str]:
        for source in self._sources.by_file.values():
            file = file_of_module(sys.modules.get(source.module_name()))
            if file.endswith(".py") and os.path.exists(file) and not self._sources.file_of(file):
                is_installed = "-packages/" in file or not file.startswith(self._sources.root + "/")
                if is_installed and source.module_name().partition(".")[0] not in sys.stdlib_module_names:
                    yield file

    def _reaching(self, lines: set[Line]) -> list[int]:
        """Slow tests are left to the real gate, unless they are all there is."""
        numbers = sorted({number for line in lines for number in self._reach.get(line, ())})
        return [number for number in numbers if self._seconds[number] < self._slow] or numbers

    def _screen(self, site: Site, plant: Plant) -> str:
        rest = self._reaching(self._sources.lines_that_show(site))
        places = [(site.source.file, site.mutant["line"]), (site.source.file, site.mutant["function"])]
        likely = [number for place in places for number in self._killers.get(place, ()) if number in rest]
        numbers = list(dict.fromkeys([*likely, *rest]))
        if not numbers:
            return "unreached"
        while numbers:
            status, at = self._attempt(numbers, plant)
            if status == "survived":
                break
            killer = numbers[at]
            # A test may fail only because of the tests that ran, or did not run, before it.
            alone = self._passes_as_is([killer]) and (
                not at or self._attempt([killer], plant)[0] != "survived"
            )
            if alone or self._passes_as_is(numbers[: at + 1]):
                for place in places:
                    self._killers[place] = list(dict.fromkeys([killer, *self._killers.get(place, ())]))[:8]
                return status
            numbers.remove(killer)
        return "survived"

    def _passes_as_is(self, numbers: list[int]) -> bool:
        if (known := self._passes.get(key := tuple(numbers))) is None:
            known = self._attempt(numbers, lambda: None)[0] == "survived"
            # A mutant may leave data in a service that fails this test from then on.
            if len(key) == 1 and "GATE_FUZZING_SERVICES" not in os.environ:
                self._passes[key] = known
        return known

    def _attempt(self, numbers: list[int], plant: Plant) -> tuple[str, int]:
        """The status, and how many of the tests passed."""
        child = Child()
        limits = [self._margin + 10 * self._seconds[number] for number in numbers]

        def run() -> None:
            pending = iter(limits)

            def ended(number: int | None) -> None:
                child.send(True)
                # The limit counts processor time, so that a busy machine does not look like a loop.
                signal.setitimer(signal.ITIMER_PROF, next(pending, 0))

            limit_memory()
            gc.disable()
            plant()
            ended(None)
            self._tests.run(numbers, lambda: os._exit(0), ended)

        if child.is_inside:
            and_exit(run)
        passed = -1
        while passed < len(numbers) and child.receive(5 + 4 * limits[max(0, passed)]):
            passed += 1
        child.end()
        if passed == len(numbers):
            return "survived", passed
        return "timeout" if child.timed_out else "killed", max(0, passed)

    def _cold_plan(self, site: Site) -> tuple[list[str], set[str], float]:
        """The test files to collect, the ids to pass over, and the time to allow."""
        tests = self._tests
        numbers = self._reaching({(site.source.file, line) for line in site.source.body_lines})
        numbers = sorted({*numbers, *self._reaching(self._sources.lines_that_show(site))})
        numbers = numbers or [number for number, seconds in self._seconds.items() if seconds < self._slow]
        skipped = set(tests.ids) - {tests.ids[number] for number in numbers}
        seconds = 10 + 10 * (self._loading + sum(self._seconds[number] for number in numbers))
        return list(dict.fromkeys(tests.files[number] for number in numbers)), skipped, seconds

    def _nearest_file(self, site: Site) -> str:
        """The test file with most tests of the mutant's function, or else of its file, or else at all."""
        node, file = site.function, site.source.file
        own = range(node.lineno, (node.end_lineno or 0) + 1) if node else ()
        for lines in (own, site.source.body_lines, None):
            numbers = list(self._seconds) if lines is None else self._reaching({(file, at) for at in lines})
            files = [self._tests.files[number] for number in numbers]
            if files := [one for one in files if one.endswith(".py") and not self._sources.file_of(one)]:
                return os.path.relpath(statistics.mode(files), self._sources.root)
        return ""
