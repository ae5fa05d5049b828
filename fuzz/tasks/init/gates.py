"""`init`: trying the drafted gates in the sandbox, and keeping those that pass on the baseline."""

import dataclasses
import re
from collections.abc import Iterator, Sequence
from contextlib import AbstractAsyncContextManager, closing
from dataclasses import dataclass, field
from pathlib import Path

import trio
from msgspec.structs import replace

from ....sandbox.process import Ending
from ....sandbox.repository import Baseline, Repository
from ....sandbox.scratch import scratch_folder
from ....suites.draft.environments import offline_variables, plan_environments, system_installs
from ....suites.draft.layout import source_roots
from ....suites.draft.obstacles import SETS_UP
from ....suites.draft.origins.hooks import failed_hooks, runs_hooks, skipping
from ....suites.draft.proposals import Proposal, propose
from ....suites.draft.surroundings import with_surroundings, without_unused_services
from ....suites.draft.tools import tests_among
from ....suites.errors import UserError
from ....suites.files import Files, is_under
from ....suites.model import Environment, Suite
from ....suites.pipelines.model import Step
from ....suites.pipelines.ties import settings_for, why_it_never_blocks
from ....suites.shell.programs import TEST_PROGRAMS
from ....witnesses.conditions import Conditions
from ....witnesses.installed import Store
from ....witnesses.judge import run_gate
from ....witnesses.lab import Lab, open_lab
from ....witnesses.preflight import Failure, try_gates
from ....witnesses.project import Project
from ....witnesses.staging import grafted
from .claim_trial import Claimed
from .claims import settle_claims
from .dated import as_of, earlier_time, time_of_head
from .install import Failed, install
from .left_out import Omission, after_failure, for_the_suite, missing_program, needs_network
from .lending import with_environments, with_generated
from .progress import Progress
from .reach import claim_reach
from .redundancy import MAX_GATES, next_batch, why_redundant
from .unclaimed import why_unclaimed

TRIAL_SECONDS = 900.0
NETWORK_WAIT_SECONDS = 8.0


@dataclass(frozen=True)
class Request:
    repository: Repository
    path: Path
    conditions: Conditions
    start: Suite
    """The user's own settings, such as variables. It has no gates."""
    installs: bool


@dataclass
class Drafted:
    suite: Suite
    kept: list[Claimed] = field(default_factory=list)
    left_out: list[Omission] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    programs: list[str] = field(default_factory=list)
    """What `--allow-cmd` should add for the repository's languages."""


async def draft_suite(request: Request, progress: Progress) -> Drafted:
    """The suite for HEAD. It has no gates if nothing usable was found."""
    repository, conditions = request.repository, request.conditions
    with closing(Baseline(repository, repository.resolve("auto"))) as baseline, scratch_folder() as builds:
        conditions = dataclasses.replace(conditions, build_cache=conditions.build_cache or builds)
        request = dataclasses.replace(request, conditions=conditions)
        return await _Trial(request, Files(baseline), progress).run()


class _Trial:
    def __init__(self, request: Request, files: Files, progress: Progress) -> None:
        self._request, self._repository = request, request.repository
        self._files, self._progress = files, progress
        self._proposals = propose(files, self._repository.default_branch(), request.start.env)
        self._has_ci = any(one.step.in_ci for one in self._proposals)
        pipeline = settings_for(files, self._repository.default_branch())
        suite = with_surroundings(replace(request.start, pipeline=pipeline), self._proposals)
        self._drafted = Drafted(with_environments(suite, self._repository, files))
        self._kept: list[Proposal] = []
        self._seconds: dict[str, float] = {}
        self._lacking: list[Environment] = []
        self._failed: list[Failed] = []

    async def run(self) -> Drafted:
        drafted, every = self._drafted, self._proposals
        pending = [proposal for proposal in every if not proposal.obstacle]
        drafted.left_out = [Omission(one, one.obstacle) for one in every if one.obstacle]
        await self._provide_tools(next_batch(list(pending), [], every, self._files))
        while batch := next_batch(pending, self._kept, every, self._files):
            await self._try(batch)
        for proposal in pending:
            reason = why_redundant(proposal, self._kept, every, self._files)
            drafted.left_out.append(Omission(proposal, reason or f"a draft holds {MAX_GATES} gates"))
        if self._kept:
            await self._settle_claims()
        self._finish()
        return drafted

    async def _provide_tools(self, proposals: Sequence[Proposal]) -> None:
        request, drafted = self._request, self._drafted
        planned = plan_environments(proposals, self._files)
        if request.installs:
            self._failed = await self._install(planned)
        store = Store(self._repository.root)
        self._lacking = [one for one in planned if not store.holds(one)]
        if self._lacking and request.start.install:
            commands = "\n  ".join(run for one in self._lacking for run in one.run)
            raise UserError(
                f"the pipeline's tools are not all installed. Add --install, to run:\n  {commands}"
            )
        held = tuple(one for one in planned if one not in self._lacking)
        drafted.suite = replace(drafted.suite, install=held)
        if not held:
            drafted.suite = replace(
                drafted.suite, env=offline_variables(proposals, self._files) | drafted.suite.env
            )

    async def _try(self, batch: list[Proposal]) -> None:
        for at, proposal in enumerate(batch):
            names, stem = {one.name for one in (*self._kept, *batch[:at])}, proposal.name
            options = (stem if number == 1 else f"{stem}-{number}" for number in range(1, MAX_GATES + 2))
            proposal.name = next(name for name in options if name not in names)
        self._progress.say(f"Trying on the baseline: {', '.join(proposal.name for proposal in batch)}")
        failures = await self._failures(self._drafted.suite, batch)
        for proposal in batch:
            if proposal.name in failures and await self._skips_failing_hooks(
                proposal, failures[proposal.name]
            ):
                del failures[proposal.name]
        self._kept += [proposal for proposal in batch if proposal.name not in failures]
        failing = [proposal for proposal in batch if proposal.name in failures]
        for remedy in (self._with_generated, self._with_builds):
            curable = [one for one in failing if self._may_lack_files(one, failures[one.name])]
            suite = remedy(self._drafted.suite, curable) if curable else self._drafted.suite
            if suite == self._drafted.suite:
                continue
            still = await self._failures(suite, curable)
            cured = [proposal for proposal in curable if proposal.name not in still]
            # A step that fills a database may fail if it runs twice.
            loaders = [one for one in self._kept if one.services and not one.checks]
            loaders = [one for one in loaders if self._preparing(one.step) in suite.prepare]
            others = [one for one in self._kept if one not in loaders]
            if cured and not await self._failures(suite, others):
                self._drafted.suite, self._kept = suite, others + cured
                self._drafted.left_out += [Omission(one, SETS_UP) for one in loaders]
                failing = [proposal for proposal in failing if proposal not in cured]
        for environment in self._drafted.suite.install:
            own = [one for one in failing if one.environment == environment.name]
            curable = [one for one in own if self._may_lack_files(one, failures[one.name])]
            failures |= await self._retry_by_date(environment, curable) if curable else {}
        for proposal in (one for one in failing if one not in self._kept):
            lacking = [run for one in self._lacking if _serves(one, proposal) for run in one.run]
            omission = after_failure(
                proposal, failures[proposal.name], self._drafted.suite, lacking, self._failed_for(proposal)
            )
            branch = self._repository.default_branch()
            if proposal.step.advisory and (hole := why_it_never_blocks(proposal.gate, self._files, branch)):
                reason = f"CI ignores its failure ({hole}), and {omission.reason}"
                omission = dataclasses.replace(omission, reason=reason)
            self._drafted.left_out.append(omission)
        self._kept.sort(key=self._proposals.index)

    async def _retry_by_date(self, environment: Environment, failing: list[Proposal]) -> dict[str, Failure]:
        """Keep those that pass with the packages of HEAD's date. Every other gate keeps today's, as in CI.

        Returns the new failures of those that get as far as needing the network, since no install cures that.
        """
        request, suite = self._request, self._drafted.suite
        time = time_of_head(self._repository) if request.installs else ""
        time = time or earlier_time(environment, request.start.install)
        users = [one for one in self._proposals if one.environment == environment.name]
        if not (dated := time and as_of(time, environment, users, self._files)):
            return {}
        if request.installs:
            self._progress.say(f"Trying again with the packages of {time[:10]}")
            if await self._install([*(one for one in suite.install if one.kind == "programs"), dated]):
                return {}
        if not Store(self._repository.root).holds(dated):
            return {}
        suite = replace(suite, install=tuple(dict.fromkeys([*suite.install, dated])))
        still = await self._failures(
            suite, [dataclasses.replace(one, environment=dated.name) for one in failing]
        )
        for proposal in (one for one in failing if one.name not in still):
            self._drafted.suite, proposal.environment = suite, dated.name
            self._kept.append(proposal)
        return {name: failure for name, failure in still.items() if needs_network(failure)}

    async def _install(self, environments: Sequence[Environment]) -> list[Failed]:
        variables, unsafe = self._request.start.env, self._request.conditions.unsafe
        return await install(
            self._repository, self._files, environments, variables, self._progress, unsafe=unsafe
        )

    async def _failures(self, suite: Suite, proposals: Sequence[Proposal]) -> dict[str, Failure]:
        failures: dict[str, Failure] = {}
        limiter = trio.CapacityLimiter(self._request.conditions.jobs)

        async def try_alone(lab: Lab, at: int) -> None:
            alone = dataclasses.replace(lab, suite=replace(lab.suite, gates=(lab.suite.gates[at],)))
            async with limiter:
                with self._progress.doing(proposals[at].name) as task:
                    found = await try_gates(alone)
                    task.outcome = f"fails, {found[0].summary}" if found else "passes"
            failures.update({failure.gate: failure for failure in found})

        if proposals:
            async with self._lab(suite, proposals) as lab:
                async with trio.open_nursery() as nursery:
                    for at in range(len(proposals)):
                        nursery.start_soon(try_alone, lab, at)
                self._seconds |= lab.seconds
        return failures

    def _lab(self, suite: Suite, proposals: Sequence[Proposal]) -> AbstractAsyncContextManager[Lab]:
        request, held = self._request, {one.name for one in suite.install}
        gates = tuple(
            replace(one.gate, timeout=TRIAL_SECONDS, environment=one.environment * (one.environment in held))
            for one in proposals
        )
        conditions = dataclasses.replace(request.conditions, network_wait=NETWORK_WAIT_SECONDS)
        return open_lab(Project(self._repository, replace(suite, gates=gates), request.path), conditions)

    async def _skips_failing_hooks(self, proposal: Proposal, failure: Failure) -> bool:
        """A hook that cannot pass here, for want of a network say, need not cost us all the others."""
        if failure.ending is not Ending.EXITED or not any(map(runs_hooks, proposal.checks)):
            return False
        async with (
            self._lab(self._drafted.suite, [proposal]) as lab,
            grafted(lab, {}, as_gate=lab.suite.gates[0]) as tree,
        ):
            result = await run_gate(lab, tree, lab.suite.gates[0])
        hooks, step = failed_hooks(result.stdout.decode(errors="replace")), proposal.step
        proposal.step = skipping(step, list(hooks))
        if not hooks or await self._failures(self._drafted.suite, [proposal]):
            proposal.step = step
            return False
        reason = "it does not pass on the baseline, in a sandbox with no network"
        self._drafted.left_out += [Omission(proposal, reason, said, hook) for hook, said in hooks.items()]
        return True

    def _may_lack_files(self, proposal: Proposal, failure: Failure) -> bool:
        has_other_cause = missing_program(proposal, failure) or needs_network(failure) or proposal.stands_for
        return failure.ending is Ending.EXITED and not has_other_cause and not self._failed_for(proposal)

    def _failed_for(self, proposal: Proposal) -> list[Failed]:
        own = {one.name for one in self._drafted.suite.install if _serves(one, proposal)}
        return [one for one in self._failed if one.environment in own]

    def _with_generated(self, suite: Suite, _failing: Sequence[Proposal]) -> Suite:
        return with_generated(suite, self._repository, self._files)

    def _with_builds(self, suite: Suite, failing: Sequence[Proposal]) -> Suite:
        steps = [step for proposal in failing for step in proposal.builds]
        steps = [step for step in steps if not any(step.script == one.step.script for one in failing)]
        return replace(suite, prepare=tuple(dict.fromkeys([*suite.prepare, *map(self._preparing, steps)])))

    def _preparing(self, step: Step) -> tuple[str, ...]:
        """A `prepare` command. If the build is also a gate, it may fail here: that gate will reject."""
        is_gate = any(one.step.script == step.script and one.checks for one in self._kept)
        return step.from_the_top(may_fail=is_gate).argv

    async def _settle_claims(self) -> None:
        drafted, held = self._drafted, {one.name for one in self._drafted.suite.install}
        for proposal in self._kept:
            proposal.environment *= proposal.environment in held
        # Of several gates that could make one claim, the first gets it.
        ordered = sorted(self._kept, key=lambda one: (not one.step.in_ci, _picks_tests(one, self._files)))
        self._progress.say("Finding out what each gate rejects")
        with self._progress.doing("claims"):
            async with self._lab(drafted.suite, ordered) as lab:
                claimed = await settle_claims(lab, ordered, self._files, self._seconds)
                await claim_reach(lab, claimed)
        drafted.kept = sorted(claimed, key=lambda one: self._kept.index(one.proposal))
        for one in drafted.kept:
            one.gate = replace(one.gate, in_ci=one.proposal.step.in_ci or not self._has_ci)
            if not one.gate.claims and not one.notes:
                one.notes.append(why_unclaimed(one.proposal, self._files))

    def _finish(self) -> None:
        drafted, suite, store = self._drafted, self._drafted.suite, Store(self._repository.root)
        for environment in (one for one in suite.install if one.kind == "hooks"):
            missing = store.record.environments[environment.name].left_out
            for proposal in [one for one in self._kept if _serves(environment, one)][:1]:
                drafted.left_out += [Omission(proposal, why, hook=hook) for hook, why in missing.items()]
        drafted.suite = replace(
            suite,
            gates=tuple(one.gate for one in drafted.kept),
            install=tuple(
                one
                for one in suite.install
                if one.kind != "python" or any(_serves(one, p) for p in self._kept)
            ),
            left_out=tuple(for_the_suite(drafted.left_out, self._kept)),
        )
        drafted.suite = without_unused_services(drafted.suite)
        drafted.notes = list(self._notes())
        languages = [language for language in TEST_PROGRAMS if source_roots(self._files, ".", language)]
        languages += [check.tool.language for proposal in self._kept for check in proposal.checks]
        drafted.programs = list(
            dict.fromkeys(name for one in languages for name in TEST_PROGRAMS.get(one, ()))
        )

    def _notes(self) -> Iterator[str]:
        for path, problem in self._files.problems.items():
            yield f"{path} could not be read, and was passed over: {problem}"
        for failed in self._failed:
            yield f"`{failed.command}` failed: {' '.join(failed.output.split())[-200:]}"
        for dated in (one for one in self._drafted.suite.install if one.before):
            names = ", ".join(one.name for one in self._kept if one.environment == dated.name)
            yield (
                f"Failing with today's packages, as CI may be too: {names}. The suite installs those of"
                f" {dated.before[:10]} instead."
            )
        if commands := system_installs([one for one in self._proposals if not one.obstacle]):
            yield f"CI also runs {', '.join(f'`{one}`' for one in commands)}. init never changes the machine."
        if local := [gate.name for gate in self._drafted.suite.gates if not gate.in_ci]:
            yield f"Not seen in a workflow: {', '.join(local)}. Remove any gate that CI does not enforce."
        lent, root = self._drafted.suite.dependencies or (), self._repository.root
        dirty = (one for one in self._repository.uncommitted() if root / one != self._request.path)
        if any(not any(is_under(path, folder) for folder in lent) for path in dirty):
            yield "The draft is of HEAD. Commit or stash your other changes before a run."


def _serves(environment: Environment, proposal: Proposal) -> bool:
    """Whether the gate's tools come from there."""
    if environment.kind == "hooks":
        return any(map(runs_hooks, proposal.checks))
    if environment.kind == "node":
        return bool({*environment.run} & {*(proposal.step.installs or ())})
    return environment.name == proposal.environment


def _picks_tests(proposal: Proposal, files: Files) -> bool:
    """Whether it runs only some of the tests."""
    arguments = tests.arguments if (tests := tests_among(proposal.checks)) else ()
    return any(
        re.fullmatch(r"-[kmt]|.*::.*", word) or (files.is_regular(word) and "test" in word)
        for word in arguments
    )
