"""From everything that a repository runs to the gates worth trying, the most authoritative first."""

import re
import shlex
from collections.abc import Collection
from dataclasses import dataclass, field, replace

from msgspec.structs import replace as evolve

from .. import claims
from ..files import Files
from ..model import AnyCheckout, Gate, Options
from ..pipelines import SYSTEMS
from ..pipelines.model import Step
from ..shell.programs import is_a
from ..shell.sources import source_of
from ..shell.syntax import words_of
from .assembly import across_jobs, assembled, emits
from .checkouts import READS_GIT, with_checkouts
from .derived import stale_locks
from .floors import coverage_floor, scripted_floor
from .handwritten import Guess, guess
from .installs import installs_in
from .names import name_of
from .obstacles import ONLY_PRINTS, READS_COVERAGE, SETS_UP, obstacle_of, why_no_check
from .origins.hooks import (
    HOSTED,
    hook_checks,
    hook_ids,
    hook_of,
    hosted_steps,
    pre_commit_steps,
    runs_hooks,
    skipped_hooks,
)
from .origins.nox import nox_steps
from .origins.tasks import build_steps, configured_steps, just_steps, make_steps, package_steps
from .origins.tox import tox_steps
from .origins.unread import UNREAD, unread_steps
from .tools import Check, checks_in, sure_source, tests_among

_NAMES = {
    claims.FREEZE_INTEGRITY: "frozen-paths",
    claims.COMPANION_CHANGE: "changelog",
    claims.FORBIDDEN_CONTENT: "banned-text",
    claims.NO_SUPPRESSION: "banned-markers",
    claims.REQUIRED_CONTENT: "required-text",
    claims.SIZE_LIMIT: "file-size",
    claims.IMPORT_BOUNDARY: "imports",
}
_COSMETIC_FLAG = re.compile(
    r"-[qvs]+|-r\w+|--(?:quiet|verbose|colou?r|tb|durations|junit-?xml|output-format)\b.*|\."
)


@dataclass(eq=False)
class Proposal:
    step: Step
    name: str
    checks: list[Check] = field(default_factory=list)
    hooks: frozenset[str] = frozenset()
    """The ids of the pre-commit hooks that it runs."""
    guess: Guess | None = None
    coverage_floor: list[str] = field(default_factory=list)
    """If it enforces a minimum coverage, the arguments that say which code is measured."""
    builds: list[Step] = field(default_factory=list)
    """Earlier steps whose output it may need."""
    obstacle: str = ""
    reads_history: bool = False
    hands_over: bool = False
    """It leaves an output for a later step, which may be the one that fails."""
    checkout: AnyCheckout | None = None
    services: tuple[str, ...] = ()
    stands_for: "Proposal | None" = None
    """Tests that it runs with another job's coverage report. They are tried alone if it fails."""
    environment: str = ""
    """The entry of the suite's `install` that holds its tools."""

    @property
    def gate(self) -> Gate:
        """The gate to try. It has no claim yet, except a companion change, which it needs to pass."""
        kinds = {check.tool.kind for check in self.checks}
        gate = Gate(
            name=self.name,
            run=self.step.argv,
            cwd="{{clone}}" if self.step.folder == "." else f"{{{{clone}}}}/{self.step.folder}",
            validity=bool(kinds) and kinds <= {"lint", "types", "format"},
            needs=(),
            checkout=self.checkout,
            environment=self.environment,
            services=self.services,
            steps=self.step.places,
        )
        if self.guess and self.guess.claim == claims.COMPANION_CHANGE:
            return claiming(gate, self.guess)
        return gate

    @property
    def needs_services(self) -> bool:
        """Whether it may use its job's services. A linter or a check of the diff does not."""
        kinds = {check.tool.kind for check in self.checks}
        return bool(self.step.services) and not self.guess and (not kinds or "test" in kinds)

    @property
    def surroundings(self) -> str:
        """What its job gives it that may change its verdict. With others, it is another gate."""
        images = [one.image.partition(":")[0] for one in self.step.services if self.needs_services]
        checkout = [repr(self.step.checkout)] if self.reads_history and self.step.checkout else []
        return " ".join(images + checkout)

    @property
    def purposes(self) -> set[tuple[str, ...]]:
        """What it checks. Two workflow steps that give one tool different arguments are both gates."""
        found: set[tuple[str, ...]] = {("floor", self.step.folder)} if self.coverage_floor else set()
        found |= {(check.tool.name, check.folder) for check in self.checks}
        found |= {("hook", name) for name in self.hooks}
        if self.surroundings:
            found.add((self.surroundings, shlex.join(self.step.argv)))
        found |= self.stands_for.purposes if self.stands_for else set()
        is_in_a_job = self.step.in_ci and self.step.job
        if is_in_a_job and self.checks and list(self.checks[0].words) == words_of(self.step.script):
            check = self.checks[0]
            arguments = [word for word in check.arguments if not _COSMETIC_FLAG.fullmatch(word)]
            if "$" not in self.step.script:
                return found | {(check.tool.name, check.folder, "with", *arguments)}
        # A script's tools do not tell all that it checks, so the script itself counts too.
        whole = (shlex.join(self.step.argv), self.step.folder)
        return found | {whole} if is_in_a_job or not found else found


def claiming(gate: Gate, found: Guess) -> Gate:
    contract = gate.contract | ({found.claim: found.options} if found.options != Options() else {})
    return evolve(gate, surface=found.surface, claims=(*gate.claims, found.claim), contract=contract)


def propose(files: Files, default_branch: str, given: Collection[str] = ()) -> list[Proposal]:
    """`given` names the variables whose values the user has supplied."""
    sources = (
        package_steps,
        make_steps,
        just_steps,
        tox_steps,
        nox_steps,
        pre_commit_steps,
        configured_steps,
    )
    steps = [step for system in SYSTEMS for step in system.steps(files, default_branch)]
    # With no pipeline that can be read, the tests are found among the other sources, and all count as CI.
    if steps:
        steps += [*hosted_steps(files), *unread_steps(files)]
    else:
        steps += [replace(step, system="") for step in unread_steps(files)]
    steps += [step for source in sources for step in source(files)]
    proposals: dict[object, Proposal] = {}
    earlier: dict[str, list[Step]] = {}
    touched: set[str] = set()
    known = with_checkouts((_knowing(step, given) for step in steps), files, default_branch)
    for step in assembled(list(known), files):
        before = earlier.setdefault(step.job, []) if step.job else []
        proposal = _proposal(step, files, before, alone=not before and step.job not in touched)
        if step.job and proposal.obstacle not in ("", ONLY_PRINTS):
            touched.add(step.job)
        if _may_build(proposal, files):
            before.append(step)
        # Outside CI, propose only commands that are known to check something.
        if step.in_ci or proposal.checks or proposal.guess or step.obstacle == UNREAD:
            read = set(re.findall(r"\$[{(]?(\w+)", _unexpanded_text(step, files)))
            env = tuple(pair for pair in step.env if pair[0] in read)
            key = (step.script, step.folder, env, proposal.obstacle, step.shell if "|" in step.script else ())
            first = proposals.setdefault((key, proposal.surroundings, proposal.hooks), proposal)
            for one in (first, *(one for one in proposals.values() if _repeats(one, proposal))):
                one.step, proposal.step = _also_at(one.step, step), _also_at(proposal.step, one.step)
    found = _with_hosted_hooks_enforced(list(proposals.values()), steps, files)
    return _with_reports_joined(_with_locks(found, steps, files), files)


def _with_hosted_hooks_enforced(proposals: list[Proposal], steps: list[Step], files: Files) -> list[Proposal]:
    """pre-commit.ci fails a change whatever a workflow does with the failure of the same hooks."""
    for step in (one for one in steps if one.system == HOSTED):
        hosted = hook_ids(files, ()) - skipped_hooks(step)
        for one in proposals:
            only_hooks = one.hooks and all(check.is_hook or runs_hooks(check) for check in one.checks)
            if one.step.advisory and only_hooks and one.hooks <= hosted:
                one.step = replace(one.step, places=(), advisory=False)
    return proposals


def _with_locks(proposals: list[Proposal], steps: list[Step], files: Files) -> list[Proposal]:
    """An install that passes over a stale lock file gets a gate that stands in for it."""
    for name, step, stale in stale_locks(steps, files):
        of_its_job = [one for one in proposals if one.step.job == step.job]
        for one in of_its_job:
            one.obstacle = SETS_UP if one.step.script == stale.stands_for else one.obstacle
        installs = next((one.step.installs for one in of_its_job), None)
        proposals.append(Proposal(replace(step, installs=installs), name, guess=stale))
    return proposals


def _knowing(step: Step, given: Collection[str]) -> Step:
    """The step without its own values for the given variables, and no longer short of them."""
    needed = re.match(r"it needs \$(\w+),", step.obstacle)
    obstacle = "" if needed and needed[1] in given else step.obstacle
    return replace(step, obstacle=obstacle, env=tuple(pair for pair in step.env if pair[0] not in given))


def _with_reports_joined(proposals: list[Proposal], files: Files) -> list[Proposal]:
    """A coverage floor that a job of its own enforces becomes one gate with the tests, just before them."""
    for report in [one for one in proposals if one.obstacle == READS_COVERAGE]:
        usable = [one for one in proposals if not one.obstacle and not one.stands_for]
        if found := across_jobs(report.step, [one.step for one in usable], files):
            tests = next(one for one in usable if one.step is found[0])
            both = _proposal(found[1], files, tests.builds, alone=False)
            both.stands_for, tests.step = tests, replace(tests.step, installs=both.step.installs)
            proposals.remove(report)
            proposals.insert(proposals.index(tests), both)
    return proposals


def _repeats(one: Proposal, other: Proposal) -> bool:
    return not (one.obstacle or other.obstacle) and one.purposes == other.purposes


def _also_at(step: Step, other: Step) -> Step:
    """One gate stands for every step of the pipeline that runs its check."""
    if not (step.places and other.places):
        return step
    places = tuple(dict.fromkeys(step.places + other.places))
    return replace(step, places=places, advisory=step.advisory and other.advisory)


def _unexpanded_text(step: Step, files: Files) -> str:
    """A step's script and the files behind it, before any variable in them is filled in."""
    return "\n".join([step.script, *map(files.text, source_of(step.argv, step.folder, files).scripts)])


def _proposal(step: Step, files: Files, before: list[Step], *, alone: bool) -> Proposal:
    checks, skipped = checks_in(step, files), skipped_hooks(step)
    callers = list(filter(runs_hooks, checks))
    for check in callers:
        hooks = (hook for hook in hook_checks(files, check.arguments) if hook_of(hook) not in skipped)
        checks += [replace(hook, is_sure=check.is_sure) for hook in hooks]
    text = source_of(step.argv, step.folder, files).text
    proposal = Proposal(step, name_of(step, checks), checks, builds=list(before) or list(build_steps(files)))
    proposal.hooks = frozenset(name for one in callers for name in hook_ids(files, one.arguments)) - skipped
    proposal.reads_history = bool(READS_GIT.search(text))
    proposal.hands_over = any(system.output.search(text) for system in SYSTEMS)
    proposal.obstacle = obstacle_of(step, checks, text, files)
    if not checks and not proposal.obstacle:
        proposal.guess = guess(step, files, alone=alone)
        if proposal.guess:
            titled = name_of(step, checks, is_hand_written=True)
            proposal.name = titled if step.title else _NAMES[proposal.guess.claim]
    if tests := tests_among(checks):
        enforced = f"{sure_source(step, files).text}\n{'' if tests.is_sure else shlex.join(tests.words)}"
        # A script's own comparison is most often an `if`, which the sure text leaves out.
        whole = source_of(step.argv, step.folder, files).text if tests.is_sure else ""
        proposal.coverage_floor = coverage_floor(tests, enforced, files) or scripted_floor(tests, whole)
    return proposal


def _may_build(proposal: Proposal, files: Files) -> bool:
    step = proposal.step
    if proposal.obstacle:
        arranges = is_a("arranges-files", "".join(words_of(step.script)[:1]))
        return proposal.obstacle == SETS_UP and (
            arranges or not (why_no_check(step.script) or installs_in(step, files))
        )
    return emits(proposal.checks) or not (proposal.checks or proposal.guess)
