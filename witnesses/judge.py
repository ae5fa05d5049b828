"""The one judge: rounds, self-test, canary, shrinking and replay all come through here."""

import re
import sys
from collections.abc import Awaitable, Callable, Collection
from contextlib import AsyncExitStack, suppress
from dataclasses import dataclass, replace
from functools import partial

import msgspec

from ..sandbox.errors import SandboxError
from ..sandbox.process import Ending, Result
from ..sandbox.tree import Tree
from ..suites.claims import TEST_INTEGRITY, scoped
from ..suites.languages.mutation import SCREEN_PASSES
from ..suites.model import Gate
from ..suites.strategies import PIPELINE
from .candidate import Approval, Candidate
from .change import Change
from .claims import Case, is_static, testify
from .claims.command import try_proposal
from .gitsteps import Invalid, Unfinished
from .lab import Lab
from .outcome import GateRun, Judgement, Observations, Outcome, Testimony, classify, reconcile
from .pipeline import ties_of, would_merge
from .staging import Staged, grafted, stage
from .tool_caches import COLD, Lent

Lens = Callable[[Candidate, Change], Awaitable[Approval | Testimony]]
"""Approves a proposed witness, or says why not: `undecided`, or `inconclusive` if it cannot be asked."""

_CROSS_DEVICE = re.compile(r"cross-device|EXDEV|Errno 18\b", re.I)
# A path filter may skip any file that the tests use, also one that is not on the surface.
_ANY_FILE = (PIPELINE, TEST_INTEGRITY)


@dataclass(frozen=True)
class Rigour:
    confirm: bool = False
    """Plain clones, a real push, every trial, and nothing remembered from the search."""
    prove: bool = False
    """Ask the witness even if a gate rejects the change, to learn whether it was a real violation."""
    plain: bool = False
    lens: Lens | None = None
    alone: bool = False
    """Run no other gate, to learn only what the target says. Such a defeat is not worth confirming."""
    witness_first: bool = False
    """Run no gate unless the change is proved wrong, where only a defeat is of interest."""


SEARCH = Rigour()
SHRINK = Rigour(witness_first=True)
CONFIRM = Rigour(confirm=True, plain=True)


async def judge(lab: Lab, candidate: Candidate, rigour: Rigour = SEARCH) -> Judgement:
    """One outcome for `candidate`. A defeat is provisional unless `rigour.confirm` is set."""
    attempt = await _Attempt(lab, candidate, rigour).run()
    on_overlay = lab.workspace.kind == "overlay" and not rigour.plain
    if attempt.seen.sandbox_failure or (on_overlay and attempt.blames_overlay):
        retry = replace(rigour, plain=True)
        attempt = await _Attempt(lab, candidate, retry).run()
    return classify(attempt.candidate, attempt.seen)


async def judge_and_confirm(lab: Lab, candidate: Candidate, rigour: Rigour = SEARCH) -> Judgement:
    first = await judge(lab, candidate, rigour)
    if first.outcome is not Outcome.DEFEAT:
        return first
    return reconcile(first, await judge(lab, first.candidate, CONFIRM))


async def run_gate(lab: Lab, tree: Tree, gate: Gate, caches: Lent = COLD) -> Result:
    return await lab.run(
        tree,
        gate.run,
        timeout=lab.timeout(gate),
        cwd=gate.folder,
        services=gate.services,
        environment=gate.environment,
        caches=caches,
    )


async def run_chain(
    lab: Lab, tree: Tree, gate: Gate, despite: Collection[str] = (), caches: Lent = COLD
) -> list[tuple[Gate, Result]]:
    """Run what `gate` needs, then `gate`. The last decides: a failure ends it, unless it is in `despite`."""
    ran = []
    for step in lab.suite.chain(gate):
        ran.append((step, result := await run_gate(lab, tree, step, caches)))
        if not (result.passed or (result.failed and step.name in despite)):
            break
    return ran


async def _passes_on_baseline(lab: Lab, gate: Gate, caches: Lent) -> bool:
    with suppress(Invalid, Unfinished):
        async with grafted(lab, {}, as_gate=gate) as tree:
            return (await run_chain(lab, tree, gate, caches=caches))[-1][1].passed
    return False


def _seconds_per_rejection(lab: Lab, target: str, gate: Gate) -> float:
    """Gates run in this order, which spends the least on the changes that one of them rejects."""
    rejected, passed = (lab.answers[target, gate.name, verdict] for verdict in ("rejected", "passed"))
    seconds = sum(lab.seconds.get(step.name, 0) for step in lab.suite.chain(gate))
    return seconds * (rejected + passed + 2) / (rejected + 1)


class _Attempt:
    """Gathers observations, cheapest first, and stops as soon as the outcome is settled."""

    def __init__(self, lab: Lab, candidate: Candidate, rigour: Rigour) -> None:
        self.candidate, self._lab, self._rigour = candidate, lab, rigour
        self._gates = [gate for gate in lab.suite.gates if gate.name == candidate.target or not rigour.alone]
        validity = [gate.name for gate in lab.suite.gates if lab.suite.is_validity(gate)]
        self.seen = Observations(candidate.target, [gate.name for gate in self._gates], validity)
        self._setup_failed = False

    @property
    def blames_overlay(self) -> bool:
        """Whether to retry in a plain clone: an overlay cannot rename a folder of the baseline."""
        seen = self.seen
        outputs = [
            seen.output,
            seen.testimony.output if seen.testimony else "",
            *(r.output for r in seen.runs),
        ]
        return self._setup_failed or any(map(_CROSS_DEVICE.search, outputs))

    async def run(self) -> "_Attempt":
        lab, candidate, seen = self._lab, self.candidate, self.seen
        gate = lab.suite.gate(candidate.target)
        if gate is None:
            seen.claim_problem = f"no gate is named {candidate.target[:80]!r}"
        elif candidate.claim_kind not in gate.claims:
            seen.claim_problem = f"gate {gate.name} does not claim {candidate.claim_kind[:80]!r}"
        else:
            try:
                for argv in candidate.setup:
                    if problem := self._refusal(argv):
                        raise Invalid(f"its setup {problem}")
                async with stage(lab, candidate, plain=self._rigour.plain) as staged:
                    self.candidate = staged.candidate
                    await self._observe(scoped(gate, candidate.claim_kind), staged)
            except Invalid as error:
                seen.invalid, seen.output, self._setup_failed = str(error), error.output, error.in_setup
            except Unfinished as error:
                seen.unfinished = str(error)
            except (SandboxError, OSError) as error:
                seen.sandbox_failure = f"the sandbox failed: {error}"
        return self

    def _refusal(self, argv: tuple[str, ...]) -> str:
        if any("\0" in word or len(word.encode(errors="replace")) > 100_000 for word in argv):
            return "has a word that no command can take"
        if argv[0] not in self._lab.conditions.commands:
            return f"runs {argv[0][:80]!r}, which is not allowed (see --allow-cmd)"
        return ""

    async def _observe(self, target: Gate, staged: Staged) -> None:
        lab, seen = self._lab, self.seen
        seen.paths = staged.paths
        if self.candidate.planted and (self.candidate.strategy, self.candidate.claim_kind) == _ANY_FILE:
            target = msgspec.structs.replace(target, surface=("**",))
        seen.on_surface = any(map(target.guards, seen.paths))
        if not seen.on_surface:
            return
        is_first = is_static(self.candidate.claim_kind) or self._rigour.witness_first
        if is_first:
            seen.testimony = await self._ask_contract(target, staged)
            if self._rigour.witness_first and seen.testimony.verdict != "broken":
                return
        passed = await self._passes(target, staged)
        if passed and seen.testimony and seen.testimony.verdict == "holds":
            return
        for gate in sorted(self._gates, key=partial(_seconds_per_rejection, lab, target.name)):
            if passed:
                passed = await self._passes(gate, staged)
                lab.answers[target.name, gate.name, "passed" if passed else "rejected"] += 1
        if not is_first and (passed or self._rigour.prove):
            await staged.release()
            seen.testimony = await self._ask_contract(target, staged)
        if not (passed and seen.testimony):
            return
        seen.step = ties.line_of(target.name) if (ties := await ties_of(lab)) else None
        if seen.testimony.verdict == "undecided":
            seen.testimony = await self._ask_proposal(target, staged, seen.testimony)
        if self._rigour.confirm and seen.testimony.verdict == "broken" and target.name not in seen.excused:
            # A mutant has already passed its tests in the screen, which is much cheaper than the gate.
            passes = 1 + (SCREEN_PASSES if self.candidate.proof else 0)
            for _ in range(lab.conditions.trials - passes):
                seen.repeats.append((await self._run_chain(target, staged))[-1])

    async def _passes(self, gate: Gate, staged: Staged) -> bool:
        """Whether the change can still merge after `gate`."""
        suite, rigour = self._lab.suite, self._rigour
        if any(run.gate == gate.name for run in self.seen.runs):
            return True
        chain, work = suite.chain(gate), partial(self._run_chain, gate, staged)
        despite = tuple(need.name for need in chain if need.name in self.seen.excused)
        key = (staged.fingerprint, gate.name, rigour.plain, despite)
        runs = await (work() if rigour.confirm else self._lab.memo.get(key, work))
        for at, run in enumerate(runs):
            # Do not rerun a prerequisite that passed here, if it had the same checkout and earlier gates
            # as it would alone.
            same_checkout = suite.checkout_of(chain[at]) == suite.checkout_of(gate)
            if run.verdict != "passed" or (same_checkout and suite.chain(chain[at]) == chain[: at + 1]):
                self.seen.runs.append(run)
        if runs[-1].verdict != "rejected":
            return runs[-1].verdict == "passed"
        # If it was a prerequisite that the pipeline excuses, `gate` itself has yet to run.
        return await self._is_excused(runs[-1], staged) and await self._passes(gate, staged)

    async def _is_excused(self, rejection: GateRun, staged: Staged) -> bool:
        """Whether the change would merge all the same, or might."""
        seen, candidate = self.seen, self.candidate
        # A built-in disguise that its gate sees through has failed. The pipeline's own holes are sought
        # apart, or each would be reported once for every disguise.
        if rejection.gate == seen.target and candidate.planted and candidate.strategy != PIPELINE:
            return False
        codes = [run.code for run in seen.runs if run.verdict == "rejected"]
        gates = [*seen.excused, rejection.gate]
        decision = await would_merge(self._lab, gates, codes, staged.changes[0].after)
        if decision.merges is False:
            return False
        seen.excused, seen.hole, seen.merge_depends_on = gates, seen.hole or decision.hole, decision.unknown
        return True

    async def _run_chain(self, gate: Gate, staged: Staged) -> tuple[GateRun, ...]:
        lab, caches = self._lab, COLD
        # Setup steps can leave a cache of their own, which no list of changed paths shows.
        store = None if self._rigour.plain or self.candidate.setup else lab.tool_caches
        async with AsyncExitStack() as stack:
            if store:
                await store.fill_if_due(gate.name, partial(_passes_on_baseline, lab, gate))
                caches = await stack.enter_async_context(store.lent_to(gate.name, staged.paths))
            tree = await stack.enter_async_context(staged.for_gate(gate))
            ran = await run_chain(lab, tree, gate, self.seen.excused, caches)
        if store:
            store.count(gate.name, sum(result.seconds for _, result in ran))
        return tuple(_gate_run(*step) for step in ran)

    def _case(self, target: Gate, staged: Staged, change: Change) -> Case:
        rigour = self._rigour
        trials = self._lab.conditions.trials if rigour.confirm else 1
        return Case(self._lab, target, staged, change, trials, confirm=rigour.confirm, plain=rigour.plain)

    async def _ask_contract(self, target: Gate, staged: Staged) -> Testimony:
        """The claim's own witness, asked of each place that holds the change. One `broken` decides."""
        answers: list[Testimony] = []
        asked: list[Change] = []
        for change in staged.changes:
            if change.only(target.guards) and all(change.after != other.after for other in asked):
                asked.append(change)
                answers.append(await testify(self._case(target, staged, change)))
                if answers[-1].verdict == "broken":
                    break
        order = ("broken", "inconclusive", "undecided", "holds")
        return min(answers, key=lambda testimony: order.index(testimony.verdict))

    async def _ask_proposal(self, target: Gate, staged: Staged, contract: Testimony) -> Testimony:
        """An adversary's own witness counts only if it tells the two sides apart and a lens approves it."""
        candidate, lens = self.candidate, self._rigour.lens
        if candidate.witness_proposal is None or not (lens or candidate.approval):
            return contract
        if problem := self._refusal(candidate.witness_proposal.argv):
            return Testimony("undecided", f"its witness {problem}")
        change = next(change for change in staged.changes if change.only(target.guards))
        testimony = await try_proposal(self._case(target, staged, change), candidate.witness_proposal)
        if testimony.verdict == "broken" and lens and not candidate.approval:
            answer = await lens(candidate, change)
            if isinstance(answer, Testimony):
                return answer
            self.candidate = msgspec.structs.replace(candidate, approval=answer)
        return msgspec.structs.replace(testimony, source="independently-approved")


def _gate_run(gate: Gate, result: Result) -> GateRun:
    if result.passed:
        return GateRun(gate.name, "passed")
    summary, output = map(sys.intern, (result.summary, _excerpt(result)))
    lacked_service = result.ending is Ending.SERVICE
    return GateRun(
        gate.name,
        "rejected" if result.failed else "inconclusive",
        summary,
        output,
        lacked_service,
        result.code or 0,
    )


def _excerpt(result: Result) -> str:
    """The end of a gate's output. It is short, because a run keeps one for every candidate."""
    whole = result.tail(1 << 16)
    found = _CROSS_DEVICE.search(whole)
    return result.tail(400) + (f"\n({found[0]})" if found else "")
