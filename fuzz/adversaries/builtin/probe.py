"""Tries a claim's undisguised violations, to learn whether its gate rejects any."""

import itertools
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

from ....suites.claims import TEST_ADEQUACY, TEST_INTEGRITY
from ....suites.languages.filetypes import with_remark
from ....suites.model import Gate
from ....witnesses.judge import Rigour
from ....witnesses.outcome import Judgement, Outcome
from ...run.campaign import Campaign
from .calibration import calibrate
from .draft import Draft
from .places import untried_files
from .target import Target, tools_of
from .trial import PROVE, past_other_gates, worth_judging
from .violations import violations_for

PLAIN = "plain"
_ALONE = Rigour(prove=True, alone=True)
_RANK = -0.5
_FEW_TESTS = 8
_MORE_FAULTS = 8
_MORE_PLACES = 8


@dataclass
class Probe:
    target: Target
    passed: list[Judgement] = field(default_factory=list)
    """Real violations that the gate let by, mildest first."""
    stopped_early_by: str = ""
    guards_the_tests: bool = False
    """The gate passes plain faults, which another gate's test run stops. So it is not dead."""
    untried: Iterator[Draft] = field(default_factory=lambda: iter(()))

    @property
    def is_dead(self) -> bool:
        return self.target.edit is None and bool(self.passed)

    @property
    def defeats(self) -> list[Judgement]:
        return [judgement for judgement in self.passed if judgement.outcome is Outcome.DEFEAT]

    @property
    def dead_evidence(self) -> list[Judgement]:
        """One violation that passes every gate: for coverage the largest, else the smallest."""
        return self.defeats[-1:] if self.target.claim == TEST_ADEQUACY else self.defeats[:1]


async def first_look(campaign: Campaign, gate: Gate, claim: str, *, counted: bool = True) -> Probe:
    """Only until the gate rejects a violation. That shows it to be alive, and `probe` goes on from there."""
    work = partial(_first_look, campaign, gate, claim, counted)
    return await campaign.memo.get(("first look", gate.name, claim), work)


async def probe(campaign: Campaign, gate: Gate, claim: str, *, counted: bool = True) -> Probe:
    work = partial(_probe, campaign, gate, claim, counted)
    return await campaign.memo.get(("probe", gate.name, claim), work)


async def _is_rejected(campaign: Campaign, found: Probe, counted: bool, draft: Draft) -> Draft | None:
    target = found.target
    # One violation that passes every gate is evidence enough. The rest only ask whether the gate is dead.
    rigour = _ALONE if found.defeats and target.claim != TEST_ADEQUACY else PROVE
    draft, judgement = await past_other_gates(campaign, target, draft, PLAIN, rigour=rigour, rank=_RANK)
    if counted and judgement.outcome is not Outcome.DEFEAT:
        campaign.scoreboard.count(judgement)
    target.tried.add(draft.path)
    if judgement.target_verdict == "not-run" and judgement.stopped_by:
        found.stopped_early_by = judgement.stopped_by
    if judgement.is_violation and judgement.target_verdict == "passed":
        found.passed.append(judgement)
        target.let_by.append(draft)
    if not (judgement.is_violation and judgement.target_verdict == "rejected"):
        return None
    if target.rejection is None or _tests_lost(judgement) < _tests_lost(target.rejection):
        target.edit, target.rejection = draft, judgement
    return draft


async def _first_look(campaign: Campaign, gate: Gate, claim: str, counted: bool) -> Probe:
    calibration = await calibrate(campaign, gate, claim)
    target = Target(campaign.lab, gate, claim, campaign.settings.seed or 0, calibration.first)
    target.violations = violations = violations_for(target)
    await violations.prepare()
    if calibration.problem:
        return Probe(target)
    drafts = (_on_surface(target, draft) for draft in worth_judging(target, violations.plain()))
    found = Probe(target, untried=drafts)
    for draft in drafts:
        if await _is_rejected(campaign, found, counted, draft) or len(found.passed) == violations.most_let_by:
            break
    return found


async def _probe(campaign: Campaign, gate: Gate, claim: str, counted: bool) -> Probe:
    found = await first_look(campaign, gate, claim, counted=counted)
    target, violations = found.target, found.target.violations
    if (await calibrate(campaign, gate, claim)).problem:
        return found
    is_rejected = partial(_is_rejected, campaign, found, counted)
    # A gate that reads only the files that it names, or only one language, is not dead.
    for place in untried_files(target)[:_MORE_PLACES] if target.edit is None and violations.cheap else ():
        for draft in itertools.islice(worth_judging(target, violations.in_file(place)), 1):
            await is_rejected(draft)
        if target.edit:
            break
    # A fault that fails half the suite cannot be hidden by touching a test or two.
    for draft in itertools.islice(found.untried, _MORE_FAULTS):
        if target.rejection is None or _tests_lost(target.rejection) <= _FEW_TESTS:
            break
        await is_rejected(draft)
    if path := target.new_path():
        for draft in itertools.islice(worth_judging(target, violations.in_new_file(path)), 1):
            target.new = await is_rejected(draft)
    if found.is_dead and not found.defeats and claim == TEST_INTEGRITY:
        _attack_with_the_test_run(found)
    return found


def _tests_lost(judgement: Judgement) -> int:
    return len(judgement.testimony.tests) if judgement.testimony else 0


def _attack_with_the_test_run(found: Probe) -> None:
    """A gate such as "no test may be skipped" is attacked by getting a fault past the test run too."""
    target, first = found.target, found.passed[0]
    if runner := target.lab.suite.gate(first.stopped_by):
        target.edit, target.rejection, found.guards_the_tests = target.let_by[0], first, True
        target.let_by = []
        target.tools = [*target.tools, *(t for t in tools_of(target.lab, runner) if t not in target.tools)]


def _on_surface(target: Target, draft: Draft) -> Draft:
    """Where the surface is the tests, a fault in the source counts only if a test file changes too."""
    if not any(map(target.gate.guards, draft.files)):
        for path in target.files:
            if data := with_remark(path, draft.data(path)):
                return draft.put(path, data)
    return draft
