"""Why a gate may rightly miss a file or a test. The search and the witnesses of reach both ask here."""

import posixpath
import re
import shlex
from collections.abc import Callable
from functools import cache, cached_property

from ...suites.draft.floors import coverage_floor
from ...suites.draft.layout import is_test
from ...suites.draft.tools import Check, tests_among
from ...suites.files import Files, parents
from ...suites.languages import Language, Runner, language_of
from ...suites.languages.written_tests import WrittenTest, WrittenTests
from ...suites.model import Gate
from ...suites.reach.checks import OtherSteps, checks_of
from ...suites.reach.exclusions import LeftOutTests, is_excluded, names, omitted_from_coverage
from ...suites.reach.roles import Roles
from ..lab import Lab
from .runner_commands import own_commands

EXCLUDED = "excluded by the tool's settings"
SKIPPED = "an open skip"
_ROLE_WORDS = {
    "vendored": "vendored",
    "generated": "generated",
    "fixture": "a fixture or template",
    "documentation": "part of the documentation",
    "example": "an example or benchmark",
    "tool-settings": "a tool's settings",
}


async def intent_of(lab: Lab) -> "Intent":
    async def read() -> Intent:
        return Intent(lab)

    return await lab.memo.get(("intent",), read)


def _left_to(origin: str) -> str:
    return origin and f"left to a step in {origin} that is no gate"


class Intent:
    """Each `excuse` is a reason in a few words, or "" if the team meant the gate to cover it."""

    def __init__(self, lab: Lab) -> None:
        self._lab, self.files = lab, Files(lab.baseline)
        self.roles = Roles(self.files)
        self.role: Callable[[str], str] = cache(lambda path: _ROLE_WORDS.get(self.roles.of(path) or "", ""))
        self._left_out: dict[str, list[LeftOutTests]] = {}
        self._checks: dict[str, list[Check]] = {}
        self._omitted: dict[str, list[str]] = {}

    def excuse_for_file(self, check: Check | None, path: str) -> str:
        if (role := self.role(path)) or check is None:
            return role
        if is_excluded(check, path, self.files):
            return EXCLUDED
        if platform := self._platform(path):
            return platform
        if check.tool.reach.spares_tests and is_test(path):
            return "a test"
        language = language_of(path)
        if check.tool.kind == "types" and language:
            if self.files.is_regular(language.stub_of(path)):
                return "described by a stub"
            if not language.is_typed(path, self._data(path)):
                return "not written with types"
        return self._elsewhere(check, path)

    def excuse_for_test(self, gate: Gate, test: WrittenTest) -> str:
        if role := self.role(test.path):
            return role
        if test.is_skipped:
            return SKIPPED
        return EXCLUDED if any(test in one for one in self.left_out(gate)) else ""

    def excuse_for_test_file(self, gate: Gate, path: str, reader: WrittenTests) -> str:
        """For one that the gate does not even load."""
        if any(re.search(reader.skips_folder, text) for text in self.around(path, reader)):
            return SKIPPED
        if re.search(reader.for_type_checker, self.files.text(path)):
            return "written for a type checker"
        if platform := self._platform(path):
            return platform
        return self._elsewhere(tests, path) if (tests := tests_among(self.checks(gate))) else ""

    def excuse_for_unselected(self, gate: Gate, test: WrittenTest, runner: Runner) -> str:
        """For one in a file that the gate loads."""
        tests = tests_among(self.checks(gate))
        return _left_to(self._other_steps.selecting(test, tests, runner.selects)) if tests else ""

    def excuse_for_coverage(self, gate: Gate, path: str) -> str:
        tests = tests_among(self.checks(gate))
        if tests and gate.name not in self._omitted:
            command = coverage_floor(tests, self._lab.source(gate).text, self.files)
            self._omitted[gate.name] = omitted_from_coverage(tests, command, self.files)
        inner = path.removeprefix(f"{tests.folder}/") if tests else path
        is_omitted = any(names(entry, inner) for entry in self._omitted.get(gate.name, ()))
        return (
            self.role(path)
            or self._platform(path)
            or (EXCLUDED if is_omitted else "a test" if is_test(path) else "")
        )

    def around(self, path: str, reader: WrittenTests) -> list[str]:
        """The text of each file that the runner loads for the folders above `path`."""
        folders = ("", *parents(path))
        return [self.files.text(posixpath.join(one, name)) for one in folders for name in reader.around_tests]

    def written_tests(self, path: str, language: Language) -> list[WrittenTest] | None:
        """None if the file cannot be parsed."""
        reader, data = language.written_tests(), self._data(path)
        root = language.parse(path, data)
        return list(reader.tests(path, data, root)) if reader and root else None

    def left_out(self, gate: Gate) -> list[LeftOutTests]:
        if gate.name not in self._left_out:
            self._left_out[gate.name] = [
                LeftOutTests(one.runner, shlex.join(one.words), one.folder, self.files)
                for one in own_commands(self._lab, gate, (), {})
            ]
        return self._left_out[gate.name]

    def checks(self, gate: Gate) -> list[Check]:
        if gate.name not in self._checks:
            self._checks[gate.name] = checks_of(gate, self.files)
        return self._checks[gate.name]

    def _platform(self, path: str) -> str:
        language = language_of(path)
        is_apart = language and language.is_for_another_platform(path, self.files)
        return "built only for some platforms" if is_apart else ""

    def _elsewhere(self, check: Check, path: str) -> str:
        return _left_to(self._other_steps.covering(path, check))

    @cached_property
    def _other_steps(self) -> OtherSteps:
        return OtherSteps(self._lab.suite.gates, self.files)

    def _data(self, path: str) -> bytes:
        return self._lab.baseline[path].data
