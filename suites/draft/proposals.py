"""From everything that a repository runs to the gates worth trying, the most authoritative first."""

import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from typing import Literal

from msgspec.structs import replace as evolve

from .. import claims
from ..files import Files
from ..model import Gate, Options
from ..pipelines import SYSTEMS
from ..pipelines.model import Step
from ..shell.programs import SHELLS, installs, is_a, pattern, program_words
from ..shell.scripts import written_by
from ..shell.sources import source_of
from ..shell.syntax import simple_commands, words_of
from .floors import coverage_floor
from .handwritten import Guess, guess
from .origins.hooks import hook_checks, pre_commit_steps, runs_hooks
from .origins.tasks import build_steps, configured_steps, expand_task, make_steps, package_steps
from .origins.tox import expand_tox, tox_steps
from .steps import in_turn, parts_of
from .tools import Check, checks_in, commands_in, sure_source, tests_among

Checkout = Literal["full", "shallow"]

SETS_UP = "it installs or sets up"
ONLY_PRINTS = "it checks nothing"
MAX_EXPANSIONS = 4
_NAMES = {
    claims.FREEZE_INTEGRITY: "frozen-paths",
    claims.COMPANION_CHANGE: "changelog",
    claims.FORBIDDEN_CONTENT: "banned-text",
    claims.NO_SUPPRESSION: "banned-markers",
}
_HISTORY = re.compile(r"origin/|\{\{baseline|HEAD[~^]|\.\.HEAD|diff[-_]cover|merge-base")
_COSMETIC_FLAG = re.compile(
    r"-[qvs]+|-r\w+|--(?:quiet|verbose|colou?r|tb|durations|junit-?xml|output-format)\b.*|\."
)


@dataclass
class Proposal:
    step: Step
    name: str
    checks: list[Check] = field(default_factory=list)
    guess: Guess | None = None
    coverage_floor: list[str] = field(default_factory=list)
    """If it enforces a minimum coverage, the arguments that say which code is measured."""
    builds: list[Step] = field(default_factory=list)
    """Earlier steps whose output it may need."""
    obstacle: str = ""
    reads_history: bool = False
    hands_over: bool = False
    """It leaves an output for a later step, which may be the one that fails."""
    checkout: Checkout | None = None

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
        )
        if self.guess and self.guess.claim == claims.COMPANION_CHANGE:
            return claiming(gate, self.guess)
        return gate

    @property
    def purposes(self) -> set[tuple[str, ...]]:
        """What it checks. Two workflow steps that give one tool different arguments are both gates."""
        found: set[tuple[str, ...]] = {("floor", self.step.folder)} if self.coverage_floor else set()
        found |= {(check.tool.name, check.folder) for check in self.checks}
        if self.step.in_ci and self.checks and list(self.checks[0].words) == words_of(self.step.script):
            check = self.checks[0]
            arguments = [word for word in check.arguments if not _COSMETIC_FLAG.fullmatch(word)]
            if "$" not in self.step.script:
                return found | {(check.tool.name, check.folder, "with", *arguments)}
        # A script's tools do not tell all that it checks, so the script itself counts too.
        whole = (shlex.join(self.step.argv), self.step.folder)
        return found | {whole} if self.step.in_ci or not found else found


def claiming(gate: Gate, found: Guess) -> Gate:
    contract = gate.contract | ({found.claim: found.options} if found.options != Options() else {})
    return evolve(gate, surface=found.surface, claims=(*gate.claims, found.claim), contract=contract)


def propose(files: Files, default_branch: str) -> list[Proposal]:
    sources = (package_steps, make_steps, tox_steps, pre_commit_steps, configured_steps)
    steps = [step for system in SYSTEMS for step in system.steps(files, default_branch) if not step.sets_up]
    steps += [step for source in sources for step in source(files)]
    proposals: dict[object, Proposal] = {}
    earlier: dict[str, list[Step]] = {}
    touched: set[str] = set()
    for step in _joined(_expanded(steps, files), files):
        before = earlier.setdefault(step.job, []) if step.job else []
        proposal = _proposal(step, files, before, alone=not before and step.job not in touched)
        if step.job and proposal.obstacle not in ("", ONLY_PRINTS):
            touched.add(step.job)
        if _may_build(proposal):
            before.append(step)
        # Outside CI, propose only commands that are known to check something.
        if step.in_ci or proposal.checks or proposal.guess:
            read = set(re.findall(r"\$[{(]?(\w+)", _unexpanded_text(step, files)))
            env = tuple(pair for pair in step.env if pair[0] in read)
            key = (step.script, step.folder, env, proposal.obstacle, step.shell if "|" in step.script else ())
            proposals.setdefault(key, proposal)
    return list(proposals.values())


def _unexpanded_text(step: Step, files: Files) -> str:
    """A step's script and the files behind it, before any variable in them is filled in."""
    return "\n".join([step.script, *map(files.text, source_of(step.argv, step.folder, files).scripts)])


def _expanded(steps: Iterable[Step], files: Files, depth: int = 0) -> Iterator[Step]:
    for part in (part for step in steps for part in parts_of(step)):
        inner = expand_tox(part, files) or expand_task(part, files) if depth < MAX_EXPANSIONS else None
        yield from _expanded(inner, files, depth + 1) if inner else [part]


def _joined(steps: Iterable[Step], files: Files) -> list[Step]:
    """A step that reads what an earlier one wrote, such as a coverage report, makes one gate with it."""
    joined: list[Step] = []
    for step in steps:
        kinds = {check.tool.kind for check in checks_in(step, files)}
        compares = re.match(r"git (?:--no-pager )?diff(?: --\S+| HEAD)*(?: -- .*| [\w./]+/)?$", step.script)
        for at in reversed(range(len(joined))):
            first = joined[at]
            if not step.job or (first.job, first.folder) != (step.job, step.folder) or step.obstacle:
                continue
            if first.stops_at_failure and (
                (compares and _writes(first, files))
                or (kinds == {"report"} and tests_among(checks_in(first, files)))
                or _reads_output(step, first, files)
            ):
                joined[at] = in_turn(first, step)
                break
        else:
            joined.append(step)
    return joined


def _reads_output(step: Step, first: Step, files: Files) -> bool:
    """As in `flake8 > log || true` and then `test ! -s log`, which are one check."""
    shared = written_by(first.script) - written_by(step.script)
    if not shared & set(re.findall(r"[\w./-]+", step.script)) or step.shell[0] not in SHELLS:
        return False
    checks = checks_in(step, files)
    return not _obstacle(step, checks, step.script, files) and not (checks and checks_in(first, files))


def _writes(step: Step, files: Files) -> bool:
    """Whether it may be a generator, a build or a formatter."""
    if checks := checks_in(step, files):
        return any(check.rewrites for check in checks) or _emits(checks)
    return not (_why_no_check(step) or step.obstacle or guess(step, files, alone=True))


def _emits(checks: list[Check]) -> bool:
    return any(pattern("emits-files").match(" ".join([one.tool.name, *one.arguments])) for one in checks)


def _proposal(step: Step, files: Files, before: list[Step], *, alone: bool) -> Proposal:
    checks = checks_in(step, files)
    for check in list(filter(runs_hooks, checks)):
        checks += [replace(hook, is_sure=check.is_sure) for hook in hook_checks(files, check.arguments)]
    text = source_of(step.argv, step.folder, files).text
    proposal = Proposal(step, _name(step, checks), checks, builds=list(before) or list(build_steps(files)))
    proposal.reads_history = bool(_HISTORY.search(text))
    proposal.hands_over = any(system.output.search(text) for system in SYSTEMS)
    proposal.obstacle = _obstacle(step, checks, text, files)
    if not checks and not proposal.obstacle:
        proposal.guess = guess(step, files, alone=alone)
        if proposal.guess and not step.title:
            proposal.name = _NAMES[proposal.guess.claim]
    if tests := tests_among(checks):
        enforced = f"{sure_source(step, files).text}\n{'' if tests.is_sure else shlex.join(tests.words)}"
        proposal.coverage_floor = coverage_floor(tests, enforced, files)
    return proposal


def _obstacle(step: Step, checks: list[Check], text: str, files: Files) -> str:
    commands = [" ".join(program_words(words)) for words, _ in commands_in(step, files)]
    if reason := _why_no_check(step) or step.obstacle:
        return reason
    for system in SYSTEMS:
        if unknown := system.expression.search(step.script + step.folder):
            return f"it needs {unknown[0]}, which only {system.name} knows"
    if step.folder not in files.folders:
        return f"it runs in {step.folder}, which git does not track"
    if not checks and any(map(pattern("ships").match, commands)):
        return "it packages, publishes or needs the network"
    if runner := pattern("builds-environments").match(step.script):
        return f"{runner[1]} installs environments of its own, which takes a network"
    if any(check.watches for check in checks) or any(map(pattern("watches").match, commands)):
        return "it watches for changes and never ends"
    if any(check.rewrites for check in checks) and not re.search(r"git (?:\S+ )?(?:diff|status)", text):
        return "it rewrites files instead of checking them"
    if checks and all(check.tool.kind == "report" for check in checks):
        return "it reads coverage data that another job wrote"
    if not checks and any(one.setup.search(step.script) for one in SYSTEMS) and "exit 1" not in text:
        return ONLY_PRINTS
    return ""


def _why_no_check(step: Step) -> str:
    """Why a step is not even an attempt at a check, or ""."""
    commands = [words for command in simple_commands(step.script) if (words := program_words(command))]
    working = [w for w in commands if not pattern("checks-nothing").match(" ".join(w))]
    arranging = [w for w in working if is_a("arranges-files", w[0]) or installs(" ".join(w))]
    if not working:
        return ONLY_PRINTS
    if arranging and all(words in arranging or words[0] in ("[", "[[", "test") for words in working):
        return SETS_UP
    return ""


def _may_build(proposal: Proposal) -> bool:
    step = proposal.step
    if proposal.obstacle:
        return proposal.obstacle == SETS_UP and is_a("arranges-files", "".join(words_of(step.script)[:1]))
    return _emits(proposal.checks) or not (proposal.checks or proposal.guess)


def _name(step: Step, checks: list[Check]) -> str:
    words = words_of(step.script.lstrip("(\n").partition("\n")[0]) or ["gate"]
    tools = list(dict.fromkeys(check.tool.name for check in checks if check.is_sure and not check.is_hook))
    if is_a("task-runner", words[0]):
        name = " ".join([w for w in words if w not in ("run", "run-script") and w[:1] != "-"][:2])
    else:
        name = tools[0] if tools else step.title or " ".join(words[:2])
    name = name if step.folder == "." else f"{step.folder.rpartition('/')[2]} {name}"
    return "-".join(re.findall(r"[a-z0-9]+", name.lower())[:6])[:48] or "gate"
