"""What `init` leaves out: why, and what the suite keeps of it."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from ....sandbox.process import Ending
from ....sandbox.waiting import WAITS_FOR_NETWORK
from ....suites.claims import BUILTIN_CLAIMS
from ....suites.draft.obstacles import ONLY_PRINTS, SETS_UP, SHIPS
from ....suites.draft.origins.hook_packages import READS
from ....suites.draft.origins.hooks import runs_hooks
from ....suites.draft.proposals import Proposal
from ....suites.draft.tools import Check
from ....suites.languages import suffixes_of
from ....suites.model import LeftOut, Suite
from ....witnesses.preflight import Failure, programs_not_found
from .install import Failed
from .redundancy import DUPLICATE

ROUTINE = (DUPLICATE, SETS_UP, ONLY_PRINTS)
_NO_MODULE = re.compile(r"^\S+: No module named '?([^\s']+)'?$", re.M)
_NO_NETWORK = re.compile(
    r"failure in name resolution|Network is unreachable|EAI_AGAIN|ENOTFOUND|Could not resolve host|dns error"
    r"|\(from versions: none\)|requests\.exceptions\.ConnectionError'>"
)
_JUDGES_NO_CHANGE = re.compile(
    r"publish|release|deploy|label|bench|codspeed|alls-green|upload|comment|codecov|coveralls", re.I
)
OTHER_PLATFORM = re.compile(r"Windows|macOS|another kind of Python")
_ABOUT_TESTS = tuple(name for name, claim in BUILTIN_CLAIMS.items() if claim.about == "tests")


@dataclass(frozen=True)
class Omission:
    proposal: Proposal
    reason: str
    output: str = ""
    hook: str = ""
    """It is only this hook of the proposal that is left out."""
    was_tried: bool = False

    @property
    def command(self) -> str:
        return f"hook {self.hook}" if self.hook else self.proposal.step.script


def missing_program(proposal: Proposal, failure: Failure) -> str:
    if named := [*programs_not_found(failure.output), *_NO_MODULE.findall(failure.output)]:
        return str(named[0])
    return proposal.gate.run[0] if failure.ending is Ending.MISSING else ""


def needs_network(failure: Failure) -> bool:
    return failure.summary == WAITS_FOR_NETWORK or bool(_NO_NETWORK.search(failure.output))


def after_failure(
    proposal: Proposal, failure: Failure, suite: Suite, lacking: Sequence[str], failed: Sequence[Failed]
) -> Omission:
    """`lacking` are the gate's install commands that have not been run, and `failed` those that failed."""
    if failed:
        return Omission(
            proposal, f"its install failed: `{failed[0].command}`", failed[0].output, was_tried=True
        )
    if failure.ending is Ending.SERVICE:
        return Omission(proposal, failure.summary, failure.output, was_tried=True)
    cure = f"`gate-fuzzing init --install` runs what is missing: `{' && '.join(lacking)}`" if lacking else ""
    if program := missing_program(proposal, failure):
        cure = cure or "Add it to the project's environment"
        return Omission(proposal, f"{program} is not installed. {cure}", was_tried=True)
    reason = f"it does not pass on the baseline, in a sandbox with no network ({failure.summary})"
    if needs_network(failure):
        reason = "it needs the network, which no gate has"
    elif proposal.reads_history and suite.is_shallow(proposal.gate):
        cure = "Its job has no `fetch-depth: 0`, so there is no base to compare with"
    elif proposal.stands_for:
        cure = cure or "Its floor may count on the coverage of several jobs"
    return Omission(proposal, ". ".join(filter(None, (reason, cure))), failure.output, was_tried=True)


def for_the_suite(omissions: Sequence[Omission], kept: Sequence[Proposal]) -> Iterator[LeftOut]:
    """The pipeline's checks among them. Another row of a matrix is none, if one row is a gate."""
    has_ci = any(one.step.in_ci for one in [*kept, *(omission.proposal for omission in omissions)])
    seen = {one.step.script for one in kept}
    places = {place for one in kept for place in one.step.places}
    for omission in omissions:
        proposal, step = omission.proposal, omission.proposal.step
        is_other_row = OTHER_PLATFORM.search(proposal.obstacle) and places.intersection(step.places)
        if omission.reason in ROUTINE or omission.command in seen or is_other_row:
            continue
        if step.in_ci or omission.hook or not has_ci:
            seen.add(omission.command)
            only_tests = proposal.checks and all(
                one.tool.kind in ("test", "report") for one in proposal.checks
            )
            claims = _ABOUT_TESTS if only_tests else ()
            yield LeftOut(omission.command, step.origin, omission.reason, _reads(omission), claims)


def _reads(omission: Omission) -> tuple[str, ...]:
    """Globs of the changes that it might reject. An unknown check might reject any."""
    proposal, step = omission.proposal, omission.proposal.step
    is_no_judge = not proposal.checks and _JUDGES_NO_CHANGE.search(
        step.uses or step.script.partition("\n")[0]
    )
    if step.advisory or omission.reason == SHIPS or is_no_judge:
        return ()
    if omission.hook in READS:
        return tuple(READS[omission.hook])
    checks = [one for one in proposal.checks if not omission.hook or one.words[-1] == omission.hook]
    suffixes = [_suffixes(check) for check in checks if not runs_hooks(check)]
    if not suffixes or not all(suffixes):
        return ("**",)
    return tuple(dict.fromkeys(f"**/*{suffix}" for some in suffixes for suffix in some))


def _suffixes(check: Check) -> tuple[str, ...]:
    return check.tool.attack.suffixes or tuple(suffixes_of(check.tool.language))
