"""Whether a run could work here, and the cure for whatever stands in its way. No provider is called."""

import os
import sys
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from msgspec import Struct

from ...defeats.harden.enforcement import unenforced_warning
from ...defeats.store import Store
from ...sandbox.errors import SandboxError
from ...sandbox.repository import Baseline, Repository
from ...suites.errors import UserError
from ...suites.load import load_suite, suite_path, suite_warnings
from ...suites.model import Suite
from ...witnesses.claims import why_untestable
from ...witnesses.conditions import Conditions
from ...witnesses.lab import FIRST_RUN_TIMEOUT, Lab, open_lab
from ...witnesses.markers import marker_warnings
from ...witnesses.preflight import try_gates
from ...witnesses.project import Project
from ..errors import first_leaf
from ..providers import choose, survey
from ..reports.words import count, duration
from ..run.controls import open_controls

Status = Literal["ok", "warn", "fail", "skip"]


class Check(Struct, frozen=True):
    name: str
    status: Status
    """`fail`: a run could not work. `skip`: an earlier failure left nothing to check."""
    detail: str
    cure: str = ""
    output: str = ""


@dataclass
class Doctor:
    on_check: Callable[[Check], None] = lambda _check: None
    checks: list[Check] = field(default_factory=list)

    async def examine(self, start: Path, suite: Path | None) -> None:
        """Check the machine and the repository that holds `start`. A failed check does not end it."""
        has_git = self._git(start)
        self._user()
        has_sandbox = has_git and await self._machine()
        if not has_git:
            self._note("sandbox", "skip", "it needs git")
        project = self._project(start, suite) if has_git else None
        if project and has_sandbox:
            await self._gates(project)
        else:
            self._note("gates", "skip", f"they need {'a sandbox' if project else 'a commit and a suite'}")
        self._providers()

    def _note(self, name: str, status: Status, detail: str, cure: str = "", output: str = "") -> None:
        check = Check(name, status, detail, cure, output)
        if check not in self.checks:
            self.checks.append(check)
            self.on_check(check)

    @contextmanager
    def _checking(self, name: str) -> Iterator[None]:
        """An error in the block fails the check. From its second line on, the message is the cure."""
        try:
            yield
        except* (UserError, SandboxError, OSError) as group:
            error = first_leaf(group)
            detail, _, cure = str(error).partition("\n")
            if isinstance(error, OSError):
                cure = "Check the path, its permissions, and the free space there and in $TMPDIR."
            self._note(name, "fail", detail, cure)

    def _git(self, start: Path) -> bool:
        with self._checking("git"):
            self._note("git", "ok", Repository(start).text("version"))
            return True
        return False

    def _user(self) -> None:
        if os.geteuid() == 0:
            self._note(
                "user",
                "warn",
                "running as root. The kernel does not enforce the limit on processes for root, "
                "so the sandbox can only watch their number.",
                "Run as an ordinary user where you can.",
            )
        else:
            self._note("user", "ok", "not root")

    async def _machine(self) -> bool:
        """Try the sandbox and the overlay on the self-test's repository, which needs no suite."""
        with self._checking("sandbox"):
            async with open_controls(Conditions()) as lab:
                self._note("sandbox", "ok", f"{lab.sandbox} ran a confined command")
                self._overlay(lab)
            return True
        return False

    def _overlay(self, lab: Lab) -> None:
        if not (problem := lab.workspace.overlay_problem):
            return self._note("overlay", "ok", "each candidate gets a copy-on-write tree")
        cure = "Runs still work, and are slower in a large repository."
        if sys.platform == "linux":
            cure += (
                " An overlay needs Linux 6.6 or later, and user namespaces for Python as well as bwrap. On "
                "Ubuntu 24.04: `sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0`."
            )
        self._note("overlay", "warn", f"each candidate gets a plain clone: {problem}", cure)

    def _project(self, start: Path, given: Path | None) -> Project | None:
        repository, has_commit = None, False
        with self._checking("repository"):
            repository = Repository.discover(start)
            self._note("repository", "ok", f"{repository.root}, at {repository.resolve('auto')[:10]}")
            has_commit = True
        if not (repository or given):
            self._note("suite", "skip", "it needs a repository")
            return None
        with self._checking("suite"):
            path = suite_path(repository.root if repository else start, given)
            suite = load_suite(path)
            self._suite(suite)
            if repository and has_commit:
                project = Project(repository, suite, path)
                self._suite_in_repository(project)
                return project
        return None

    def _suite(self, suite: Suite) -> None:
        claims = [(gate, claim) for gate in suite.gates for claim in gate.claims]
        size = f"{count(len(suite.gates), 'gate')}, {count(len(claims), 'claim')}"
        self._note("suite", "ok", f"{size}; stage {suite.stage}, checkout {suite.checkout}")
        if not claims:
            cure = 'Add "claims" and a "surface" to a gate.'
            self._note("suite", "warn", "no gate makes a claim, so a run would attack nothing.", cure)
        for gate, claim in claims:
            if reason := why_untestable(gate, claim):
                self._note("suite", "warn", f"{claim} of gate {gate.name} cannot be tested: {reason}")

    def _suite_in_repository(self, project: Project) -> None:
        commit = project.repository.resolve(project.suite.baseline)
        with closing(Baseline(project.repository, commit)) as files:
            for warning in suite_warnings(project.suite, files) + marker_warnings(project.suite, files):
                self._note("suite", "warn", warning)
            if warning := unenforced_warning(project.suite, files):
                self._note("local gate", "warn", warning)
        for problem in Store(project.root).load()[1]:
            self._note("recorded", "warn", problem, "A run passes over this file. Mend it or delete it.")
        with self._checking("tree"):
            project.require_clean()
            self._note("tree", "ok", "nothing is uncommitted")

    async def _gates(self, project: Project) -> None:
        with self._checking("gates"):
            async with open_lab(project, Conditions()) as lab:
                for warning in lab.warnings:
                    self._note("suite", "warn", warning)
                await self._services(lab)
                failures = {failure.gate: failure for failure in await try_gates(lab)}
                if lab.workspace.overlay_problem:
                    self._overlay(lab)
                for name in (gate.name for gate in lab.suite.gates):
                    if failure := failures.get(name):
                        detail = f"{name} does not pass on the baseline ({failure.summary})"
                        self._note("gates", "fail", detail, failure.cure, failure.output)
                    elif name in lab.seconds:
                        self._note("gates", "ok", f"{name} passes, in {duration(lab.seconds[name])}")
                    else:
                        self._note("gates", "skip", f"{name} needs a step that failed")

    async def _services(self, lab: Lab) -> None:
        for name in lab.suite.services:
            async with lab.workspace.fresh(lab.full) as tree:
                result = await lab.run(tree, ["true"], timeout=FIRST_RUN_TIMEOUT, services=[name])
            if result.passed:
                self._note("services", "ok", f"{name} starts and stops in {duration(result.seconds)}")
            else:
                detail, _, cure = result.summary.partition(". ")
                self._note("services", "fail", detail, cure, result.tail())

    def _providers(self) -> None:
        """Only the provider that a run would pick can stop it."""
        rows, chosen, refusal = survey(), [], ""
        try:
            chosen = [provider.name for provider in choose().providers]
        except UserError as error:
            refusal = str(error)
            self._note(
                "providers", "fail", refusal, "Or run with `--provider builtin`, which needs no model."
            )
        for row in rows:
            if row.provider:
                role = "a run uses it" if row.name in chosen else f"`--provider {row.name}` uses it"
                model = row.provider.models["mid"]
                self._note(
                    "providers", "ok", f"{row.name} ({model}) is set up, and {role}. It was not called"
                )
            elif row.problem and row.problem != refusal:
                self._note("providers", "warn", row.problem)
        if not chosen and not refusal:
            variables = ", ".join(row.variable for row in rows)
            cure = "" if any(row.provider for row in rows) else f"To add a model, set one of {variables}."
            self._note("providers", "ok", "a run uses the built-in adversary, which needs no key", cure)
