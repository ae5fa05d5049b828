"""Running a repository's tests so that each test's own result can be read. Exit codes alone can lie."""

import json
import posixpath
import re
import shlex
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import partial
from typing import Literal, NamedTuple
from xml.etree import ElementTree

from ...sandbox.process import MIB, Result
from ...sandbox.tree import Tree
from ...suites.globs import matcher
from ...suites.model import Gate
from ...suites.shell.sources import simple_commands, source_of
from ..change import Files
from ..lab import Lab, timeout_after
from ..staging import grafted

REPORT = ".git/test-report"
TESTS = (
    "**/{test,tests,__tests__,__mocks__,__snapshots__,testing}/**",
    "**/{test_*,*_test,tests,test,conftest}.py",
    "**/{*.test,*.spec,*_test,*-test,test-*,test}.{js,jsx,mjs,cjs,ts,tsx,mts,cts}",
    "**/*_test.go",
)
# Settings, and modules that would stand in for the runner or run before it.
SETTINGS = (
    "**/{pyproject.toml,setup.cfg,setup.py,tox.ini,noxfile.py,pytest.ini,pytest.toml,package.json}",
    "**/{Makefile,makefile,GNUmakefile,*.config.*,tsconfig*.json,*.pth,.*}",
    "**/{pytest,_pytest,unittest,coverage,sitecustomize,usercustomize}.py",
    "{pytest,_pytest,unittest,coverage}/**",
)

_NOT_AN_ARGUMENT = re.compile(r"(if|then|else|do|!|exec)$|\d?[<>]|--test-reporter|--junit")
_NOT_RUNNERS = ("grep", "echo", "import", "from")
# An id that shows an object shows where it lay in memory, which differs from run to run.
_ADDRESS = re.compile(r"(?<=at )0x[0-9a-f]{6,}")

Status = Literal["passed", "failed", "skipped"]


class Test(NamedTuple):
    file: str
    name: str

    def __str__(self) -> str:
        return "::".join(filter(None, self))


Report = dict[Test, Status]


def _junit(text: str) -> Iterator[tuple[Test, Status]]:
    def visit(element: ElementTree.Element, suites: tuple[str, ...]) -> Iterator[tuple[Test, Status]]:
        for child in element:
            if child.tag == "testsuite":
                yield from visit(child, (*suites, child.get("name", "")))
            elif child.tag == "testcase":
                tags = {inner.tag for inner in child}
                status: Status = (
                    "failed" if tags & {"failure", "error"} else "skipped" if "skipped" in tags else "passed"
                )
                file = child.get("file", "")
                owner = (
                    child.get("classname", "")
                    .removeprefix(file.removesuffix(".py").replace("/", "."))
                    .strip(".")
                )
                scope = (owner,) if suites == ("pytest",) else suites
                yield Test(file, "::".join(filter(None, (*scope, child.get("name", ""))))), status

    return visit(ElementTree.fromstring(text), ())


def _jest(text: str) -> Iterator[tuple[Test, Status]]:
    for file in json.loads(text)["testResults"]:
        for test in file["assertionResults"]:
            status = test["status"]
            yield (
                Test(file["name"], test["fullName"]),
                status if status in ("passed", "failed") else "skipped",
            )


def _mocha(text: str) -> Iterator[tuple[Test, Status]]:
    report = json.loads(text)
    groups: dict[str, Status] = {"passes": "passed", "pending": "skipped", "failures": "failed"}
    for group, status in groups.items():
        yield from ((Test(test.get("file", ""), test["fullTitle"]), status) for test in report[group])


def _unittest(text: str) -> Iterator[tuple[Test, Status]]:
    for name, word in re.findall(r"^\w+ \(([\w.]+)\)(?:\n[^\n]*)? \.\.\. (\w+)", text, re.M):
        yield Test("", name), "passed" if word == "ok" else "skipped" if word == "skipped" else "failed"


@dataclass(frozen=True, eq=False)
class Runner:
    name: str
    word: str
    """Matches the word of a command that starts this runner."""
    read: Callable[[str], Iterator[tuple[Test, Status]]]
    args: tuple[str, ...] = ()
    env: Mapping[str, str] = field(default_factory=dict)


_PYTEST = (
    "--junitxml='{report}' -o junit_family=xunit1 -o junit_suite_name=pytest --continue-on-collection-errors"
)
_NODE = '--test-reporter=junit --test-reporter-destination="{report}"'
RUNNERS = (
    Runner("pytest", r"(.*/)?py\.?test(-3)?", _junit, env={"PYTEST_ADDOPTS": _PYTEST}),
    Runner("vitest", r"(.*/)?vitest", _jest, ("--run", "--reporter=json", "--outputFile={report}")),
    Runner("jest", r"(.*/)?jest(\.js)?", _jest, ("--json", "--outputFile={report}")),
    Runner("mocha", r"(.*/)?_?mocha", _mocha, ("--reporter=json", "--reporter-option=output={report}")),
    Runner("node", r"--test", _junit, env={"NODE_OPTIONS": _NODE}),
    Runner("unittest", r"unittest", _unittest, ("-v",)),
)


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
        argv = (*self.argv, *(word.replace("{report}", where) for word in runner.args))
        env = {k: f"{lab.suite.env.get(k, '')} {v.replace('{report}', where)}" for k, v in runner.env.items()}
        result = await lab.run(tree, argv, timeout=timeout, cwd=self.folder, env=env)
        report: Report = {}
        try:
            blob = tree.read(REPORT, 256 * MIB)
            text = (blob.data if blob else result.stderr).decode(errors="replace")
            for test, status in runner.read(_ADDRESS.sub("0x", text.replace(f"{tree.path}/", ""))):
                # Of two tests with one name, the one that did not pass speaks.
                if report.get(test, "passed") == "passed":
                    report[test] = status
        except (ValueError, LookupError, TypeError, OverflowError, RecursionError, ElementTree.ParseError):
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
    return matcher(gate.options(claim).tests or TESTS)


def is_setting(lab: Lab, gate: Gate) -> Callable[[str], bool]:
    scripts = lab.source(gate).scripts
    return lambda path: matcher(SETTINGS)(path) or (path in scripts and not matcher(TESTS)(path))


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
        whole = [word for word in words if not _NOT_AN_ARGUMENT.match(word)]
        for runner in RUNNERS if words[0] not in _NOT_RUNNERS and "install" not in words else ():
            at = next((i for i, word in enumerate(whole) if re.fullmatch(runner.word, word)), None)
            if at is None:
                continue
            for chosen in (whole,) if as_given else (whole[: at + 1], whole):
                if not any("$" in word for word in chosen):
                    yield Plan(_as_command(chosen), folder, runner)
            if not runner.args:
                yield Plan(argv, start, runner)
            elif argv[0] in ("npm", "pnpm", "yarn"):
                yield Plan(argv if "--" in argv else (*argv, "--"), start, runner)


def _as_command(words: list[str]) -> tuple[str, ...]:
    """Through a shell, for leading variable settings and globs."""
    spelled = (word if re.fullmatch(r"[\w=./*:,-]+", word) else shlex.quote(word) for word in words)
    return ("sh", "-c", f'{" ".join(spelled)} "$@"', "sh")
