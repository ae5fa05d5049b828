"""`init`: trying the drafted gates in the sandbox, and keeping those that pass on the baseline."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractAsyncContextManager, closing
from dataclasses import dataclass, field
from pathlib import Path

from msgspec.structs import replace

from ....sandbox.process import Ending
from ....sandbox.repository import Baseline, Repository
from ....suites.draft.layout import source_roots
from ....suites.draft.origins.hooks import runs_hooks
from ....suites.draft.proposals import Checkout, Proposal, propose
from ....suites.files import Files, is_under, parents
from ....suites.model import DEFAULT_DEPENDENCIES, Suite
from ....suites.pipelines.model import Step
from ....suites.shell.programs import TEST_PROGRAMS
from ....witnesses.conditions import Conditions
from ....witnesses.lab import Lab, open_lab
from ....witnesses.preflight import Failure, try_gates
from ....witnesses.project import Project
from .claims import Claimed, settle_claims

DUPLICATE = "another gate already runs this check"
TRIAL_SECONDS = 900.0
MAX_GATES = 40
MAX_GENERATED = 20
_NOT_INSTALLED = re.compile(
    r"^\S+: No module named (\S+)$|(\S+): (?:command )?not found$|^(?:make:|env:|bwrap: execvp) (\S+): No"
    r" such file",
    re.M,
)
_JUNK = re.compile(r"__pycache__|\.py[co]$|(?:^|/)\.|node_modules|\.(?:log|orig|swp|bak)$|~$")


@dataclass(frozen=True)
class LeftOut:
    name: str
    command: str
    origin: str
    reason: str
    output: str = ""


@dataclass
class Drafted:
    suite: Suite
    kept: list[Claimed] = field(default_factory=list)
    left_out: list[LeftOut] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    programs: list[str] = field(default_factory=list)
    """What `--allow-cmd` should add for the repository's languages."""


async def draft_suite(
    repository: Repository, path: Path, conditions: Conditions, say: Callable[[str], None]
) -> Drafted:
    """The suite for HEAD. It has no gates if nothing usable was found."""
    with closing(Baseline(repository, repository.resolve("auto"))) as baseline:
        return await _Trial(repository, path, conditions, Files(baseline), say).run()


class _Trial:
    def __init__(
        self,
        repository: Repository,
        path: Path,
        conditions: Conditions,
        files: Files,
        say: Callable[[str], None],
    ) -> None:
        self._repository, self._path, self._conditions = repository, path, conditions
        self._files, self._say = files, say
        self._proposals = propose(files, repository.default_branch())
        self._ignored = repository.names("ls-files", "-z", "-oi", "--exclude-standard", "--directory")
        self._drafted = Drafted(Suite(gates=(), checkout=_settle_checkout(self._proposals)))
        self._kept: list[Proposal] = []
        self._seconds: dict[str, float] = {}

    async def run(self) -> Drafted:
        drafted = self._drafted
        if environments := [path for path in self._environments() if path not in DEFAULT_DEPENDENCIES]:
            drafted.suite = self._with_dependencies(drafted.suite, environments)
        pending = [proposal for proposal in self._proposals if not proposal.obstacle]
        for proposal in self._proposals:
            if proposal.obstacle:
                self._leave_out(proposal, proposal.obstacle)
        while batch := self._next_batch(pending):
            await self._try(batch)
        for proposal in pending:
            reason = self._why_redundant(proposal, self._kept) or f"a draft holds {MAX_GATES} gates"
            self._leave_out(proposal, reason)
        if self._kept:
            self._say("Finding out what each gate rejects")
            async with self._lab(drafted.suite, self._kept) as lab:
                drafted.kept = await settle_claims(lab, self._kept, self._files, self._seconds)
            drafted.suite = replace(drafted.suite, gates=tuple(one.gate for one in drafted.kept))
        drafted.notes = list(self._notes())
        languages = [language for language in TEST_PROGRAMS if source_roots(self._files, ".", language)]
        languages += [check.tool.language for proposal in self._kept for check in proposal.checks]
        drafted.programs = list(
            dict.fromkeys(name for one in languages for name in TEST_PROGRAMS.get(one, ()))
        )
        return drafted

    def _next_batch(self, pending: list[Proposal]) -> list[Proposal]:
        """Takes from `pending` all that check something new. The rest wait, in case these fail."""
        batch: list[Proposal] = []
        for proposal in list(pending):
            taken = self._kept + batch
            if len(taken) < MAX_GATES and not self._why_redundant(proposal, taken):
                pending.remove(proposal)
                names, stem = {one.name for one in taken}, proposal.name
                options = (stem if number == 1 else f"{stem}-{number}" for number in range(1, MAX_GATES + 2))
                proposal.name = next(name for name in options if name not in names)
                batch.append(proposal)
        return batch

    def _why_redundant(self, proposal: Proposal, taken: Sequence[Proposal]) -> str:
        """Why `proposal` adds nothing to the gates taken, or ""."""
        purposes = proposal.purposes
        if not proposal.step.in_ci:
            at_top = {(check.tool.name, ".") for check in proposal.checks if check.folder != "."}
            if at_top and at_top <= {purpose for one in taken for purpose in one.purposes}:
                return DUPLICATE
        rivals = [one for one in taken if one.purposes & purposes]
        if rivals and purposes <= {purpose for one in rivals for purpose in one.purposes}:
            return DUPLICATE
        if proposal.step.in_ci:
            only_warns = all(check.only_warns for check in proposal.checks)
            return DUPLICATE if rivals and only_warns else ""
        # If CI runs this tool, a second gate for it would catch what CI misses, and so hide CI's holes.
        if any(one.step.in_ci or not proposal.coverage_floor for one in rivals):
            return DUPLICATE
        advisory = (one for one in self._proposals if one.step.advisory)
        return "CI lets this check fail" if any(one.purposes & purposes for one in advisory) else ""

    async def _try(self, batch: list[Proposal]) -> None:
        self._say(f"Trying on the baseline: {', '.join(proposal.name for proposal in batch)}")
        failures = await self._failures(self._drafted.suite, batch)
        self._kept += [proposal for proposal in batch if proposal.name not in failures]
        failing = [proposal for proposal in batch if proposal.name in failures]
        for remedy in (self._with_generated, self._with_builds):
            curable = [one for one in failing if _may_lack_files(one, failures[one.name])]
            suite = remedy(self._drafted.suite, curable) if curable else self._drafted.suite
            if suite == self._drafted.suite:
                continue
            still = await self._failures(suite, curable)
            cured = [proposal for proposal in curable if proposal.name not in still]
            if cured and not await self._failures(suite, self._kept):
                self._drafted.suite = suite
                self._kept += cured
                failing = [proposal for proposal in failing if proposal not in cured]
        for proposal in failing:
            failure = failures[proposal.name]
            if program := _missing_program(proposal, failure):
                self._leave_out(proposal, f"{program} is not installed. Add it to the project's environment")
            else:
                reason = _why_it_failed(proposal, failure, self._drafted.suite)
                self._leave_out(proposal, reason, failure.output)
        self._kept.sort(key=self._proposals.index)

    async def _failures(self, suite: Suite, proposals: Sequence[Proposal]) -> dict[str, Failure]:
        if not proposals:
            return {}
        async with self._lab(suite, proposals) as lab:
            failures = await try_gates(lab)
            self._seconds |= lab.seconds
        return {failure.gate: failure for failure in failures}

    def _lab(self, suite: Suite, proposals: Sequence[Proposal]) -> AbstractAsyncContextManager[Lab]:
        gates = tuple(replace(one.gate, timeout=TRIAL_SECONDS) for one in proposals)
        return open_lab(Project(self._repository, replace(suite, gates=gates), self._path), self._conditions)

    def _with_generated(self, suite: Suite, _failing: Sequence[Proposal]) -> Suite:
        """Adds the ignored files that an install wrote to `dependencies`. Build output would go stale."""
        roots = source_roots(self._files, ".", "python")
        paths = [path.rstrip("/") for path in self._ignored if not _JUNK.search(path)]
        wanted = [
            path
            for path in paths
            if path.endswith((".egg-info", "version.py")) or any(is_under(path, root) for root in roots)
        ]
        # git also lists a folder that holds only ignored files. Judge it by those files instead.
        holders = {folder for path in self._ignored for folder in parents(path.rstrip("/"))}
        wanted = [path for path in wanted if path not in holders]
        return self._with_dependencies(suite, wanted[:MAX_GENERATED]) if wanted else suite

    def _with_builds(self, suite: Suite, failing: Sequence[Proposal]) -> Suite:
        steps = [step for proposal in failing for step in proposal.builds]
        steps = [step for step in steps if not any(step.script == one.step.script for one in failing)]
        return replace(suite, prepare=tuple(dict.fromkeys([*suite.prepare, *map(self._preparing, steps)])))

    def _preparing(self, step: Step) -> tuple[str, ...]:
        """A `prepare` command. If the build is also a gate, it may fail here: that gate will reject."""
        is_gate = any(one.step.script == step.script and one.checks for one in self._kept)
        return step.from_the_top(may_fail=is_gate).argv

    def _with_dependencies(self, suite: Suite, paths: Sequence[str]) -> Suite:
        usual = [Path(path).name for path in self._repository.ignored_folders(DEFAULT_DEPENDENCIES)]
        return replace(suite, dependencies=tuple(dict.fromkeys([*(suite.dependencies or usual), *paths])))

    def _environments(self) -> list[str]:
        """The git-ignored virtual environments at the top, whatever they are called."""
        names = [path.parent.name for path in self._repository.root.glob("*/pyvenv.cfg")]
        return self._repository.ignored_folders(names) if names else []

    def _leave_out(self, proposal: Proposal, reason: str, output: str = "") -> None:
        step = proposal.step
        self._drafted.left_out.append(LeftOut(proposal.name, step.script, step.origin, reason, output))

    def _notes(self) -> Iterator[str]:
        for path, problem in self._files.problems.items():
            yield f"{path} could not be read, and was passed over: {problem}"
        local = [proposal.name for proposal in self._kept if not proposal.step.in_ci]
        if local and any(proposal.step.in_ci for proposal in self._proposals):
            yield f"Not seen in a workflow: {', '.join(local)}. Remove any gate that CI does not enforce."
        dirty = [one for one in self._repository.uncommitted() if self._repository.root / one != self._path]
        for name in DEFAULT_DEPENDENCIES:
            if any(is_under(path, name) for path in dirty):
                yield f"{name} is not git-ignored, so the sandbox did not get it. Add it to .gitignore."
        if dirty:
            yield "The draft is of HEAD. Commit or stash your other changes before a run."


def _settle_checkout(proposals: Sequence[Proposal]) -> Checkout:
    """The suite's checkout. Also sets that of each gate which reads history and needs another."""
    in_ci = [proposal for proposal in proposals if proposal.step.in_ci and not proposal.obstacle]
    usual: Checkout = "shallow" if in_ci and not any(one.step.history for one in in_ci) else "full"
    for proposal in proposals:
        own: Checkout = "shallow" if proposal.step.history is False else "full"
        proposal.checkout = own if proposal.reads_history and own != usual else None
    return usual


def _missing_program(proposal: Proposal, failure: Failure) -> str:
    if found := _NOT_INSTALLED.search(failure.output):
        return "".join(found.groups(""))
    return proposal.gate.run[0] if failure.ending is Ending.MISSING else ""


def _may_lack_files(proposal: Proposal, failure: Failure) -> bool:
    return failure.ending is Ending.EXITED and not _missing_program(proposal, failure)


def _why_it_failed(proposal: Proposal, failure: Failure, suite: Suite) -> str:
    reason = f"it does not pass on the baseline, in a sandbox with no network ({failure.summary})"
    if proposal.reads_history and suite.is_shallow(proposal.gate):
        return f"{reason}. Its job has no `fetch-depth: 0`, so there is no base to compare with"
    if any(map(runs_hooks, proposal.checks)):
        return f"{reason}. If its cache is cold, run `pre-commit install-hooks`"
    return reason
