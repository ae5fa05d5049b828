"""Running a repository's tests so that each test's own result can be read. Exit codes alone can lie."""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial

from ...sandbox.process import MIB, Result
from ...sandbox.tree import Tree
from ...suites.globs import matcher
from ...suites.languages import LANGUAGES, RUNNER_SETTINGS, RUNNERS, TEST_FILES, Runner, belongs_to_tests
from ...suites.languages.runner import Status, Test
from ...suites.model import Gate
from ...suites.shell.sources import simple_commands, source_of
from ..change import Files
from ..lab import Lab, timeout_after
from ..staging import grafted

REPORT = ".git/test-report"
_NOT_AN_ARGUMENT = re.compile(r"(if|then|else|do|!|exec)$|\d?[<>]")
_REPORT_FLAGS = tuple(runner.report_flag for runner in RUNNERS if runner.report_flag)
_NOT_RUNNERS = ("grep", "echo", "import", "from")
# A test's id may hold an object's memory address, which differs from run to run.
_ADDRESS = re.compile(r"(?<=at )0x[0-9a-f]{6,}")

Report = dict[Test, Status]


@dataclass(frozen=True)
class Plan:
    """A way to run the tests. With no runner, the command's exit code is the one test there is."""

    argv: tuple[str, ...]
    folder: str
    runner: Runner | None

    async def run(self, lab: Lab, tree: Tree, timeout: float) -> tuple[Result, Report]:
        runner, where = self.runner, str(tree.path / REPORT)
        if runner is None:
            result = await lab.run(tree, self.argv, timeout=timeout, cwd=self.folder)
            return result, {Test("", "the test command"): "passed" if result.passed else "failed"}
        argv, added = runner.command(self.argv, where)
        env = {key: f"{lab.suite.env.get(key, '')} {value}" for key, value in added.items()}
        result = await lab.run(tree, argv, timeout=timeout, cwd=self.folder, env=env)
        report: Report = {}
        try:
            blob = tree.read(REPORT, 256 * MIB)
            text = (blob.data if blob else result.stderr).decode(errors="replace")
            for test, status in runner.read(_ADDRESS.sub("0x", text.replace(f"{tree.path}/", ""))):
                # Two tests with one id count as passed only if both passed.
                if report.get(test, "passed") == "passed":
                    report[test] = status
        except (ValueError, LookupError, TypeError, OverflowError, RecursionError, SyntaxError):
            report = {}
        return result, report


@dataclass(frozen=True)
class Reference:
    """The tests as they are on the baseline."""

    plan: Plan
    passing: frozenset[Test]
    timeout: float

    async def run(self, lab: Lab, files: Files, *, plain: bool) -> tuple[Result, Report]:
        async with grafted(lab, files, plain=plain) as tree:
            return await self.plan.run(lab, tree, self.timeout)


def is_test(gate: Gate, claim: str) -> Callable[[str], bool]:
    return matcher(gate.options(claim).tests or TEST_FILES)


def is_setting(lab: Lab, gate: Gate) -> Callable[[str], bool]:
    scripts = lab.source(gate).scripts
    return lambda path: matcher(RUNNER_SETTINGS)(path) or (path in scripts and not belongs_to_tests(path))


async def reference(lab: Lab, gate: Gate, run: tuple[str, ...], *, confirm: bool) -> Reference | None:
    """The first way of running the tests under which some pass. It is worked out once for a run."""
    first = await lab.memo.get(("tests", gate.name, run), partial(_first_reference, lab, gate, run))
    if first is None or not confirm:
        return first
    return await lab.memo.get(("tests", gate.name, run, "confirmed"), partial(_confirmed, lab, first))


async def _first_reference(lab: Lab, gate: Gate, run: tuple[str, ...]) -> Reference | None:
    for plan in dict.fromkeys(_plans(lab, gate, run)):
        async with grafted(lab, {}) as tree:
            result, report = await plan.run(lab, tree, 2 * lab.timeout(gate))
        if passing := _passing(report):
            return Reference(plan, passing, max(gate.timeout or 0, timeout_after(result.seconds)))
    return None


async def _confirmed(lab: Lab, first: Reference) -> Reference:
    """Keep only the tests that pass in every trial."""
    passing = first.passing
    for _ in range(lab.conditions.trials):
        passing &= _passing((await first.run(lab, {}, plain=True))[1])
    return Reference(first.plan, passing, first.timeout)


def _passing(report: Report) -> frozenset[Test]:
    return frozenset(test for test, status in report.items() if status == "passed")


def every_plan(lab: Lab, gate: Gate) -> list[Plan]:
    """Each way in which the suite runs tests: any gate's runner with its arguments, and `gate` itself."""
    plans = [p for one in lab.suite.gates for p in _runner_plans(lab, one.run, one.folder, as_given=True)]
    return list({plan.argv: plan for plan in (*plans, Plan(gate.run, gate.folder, None))}.values())


def _plans(lab: Lab, gate: Gate, run: tuple[str, ...]) -> Iterator[Plan]:
    """A gate that runs no tests itself, such as diff-cover, is judged by those that another gate runs."""
    own = list(_runner_plans(lab, run or gate.run, gate.folder, as_given=bool(run)))
    yield from own
    if not own and not run:
        for other in (*lab.suite.chain(gate), *lab.suite.gates):
            yield from _runner_plans(lab, other.run, other.folder, as_given=False)
    yield Plan(run or gate.run, gate.folder, None)


def _runner_plans(lab: Lab, argv: tuple[str, ...], start: str, *, as_given: bool) -> Iterator[Plan]:
    """The bare runner first, since a gate's own arguments may be what leaves tests out."""
    folder = start
    for words in simple_commands(source_of(argv, start, lab.baseline).text):
        if words[0] == "cd" and len(words) == 2 and "$" not in words[1]:
            folder = posixpath.normpath(posixpath.join(folder, words[1]))
        whole = [
            word for word in words if not (_NOT_AN_ARGUMENT.match(word) or word.startswith(_REPORT_FLAGS))
        ]
        for runner in RUNNERS if words[0] not in _NOT_RUNNERS and "install" not in words else ():
            at = next((i for i, word in enumerate(whole) if runner.is_started_by(word)), None)
            if at is None:
                continue
            for chosen in (whole,) if as_given else (whole[: at + 1], whole):
                if not any("$" in word for word in chosen):
                    yield Plan(_as_command(chosen), folder, runner)
            if not runner.args:
                yield Plan(argv, start, runner)
            elif any(argv[0] in language.script_launchers for language in LANGUAGES):
                yield Plan(argv if "--" in argv else (*argv, "--"), start, runner)


def _as_command(words: list[str]) -> tuple[str, ...]:
    """Through a shell, for leading variable settings and globs."""
    spelled = (word if re.fullmatch(r"[\w=./*:,-]+", word) else shlex.quote(word) for word in words)
    return ("sh", "-c", f'{" ".join(spelled)} "$@"', "sh")
