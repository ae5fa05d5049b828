"""Which proposed gates add nothing to those already taken."""

import shlex
from collections.abc import Sequence

from ....suites.draft.layout import is_test
from ....suites.draft.proposals import Proposal
from ....suites.draft.tools import Check, tests_among
from ....suites.files import Files, is_under, join
from ....suites.shell.programs import is_a

DUPLICATE = "another gate already runs this check"
MAX_GATES = 40


def next_batch(
    pending: list[Proposal], kept: Sequence[Proposal], every: Sequence[Proposal], files: Files
) -> list[Proposal]:
    """Takes from `pending` all that check something new. The rest wait, in case these fail."""
    batch: list[Proposal] = []
    for proposal in list(pending):
        taken = [*kept, *batch]
        if len(taken) < MAX_GATES and not why_redundant(proposal, taken, every, files):
            pending.remove(proposal)
            batch.append(proposal)
    return batch


def why_redundant(
    proposal: Proposal, taken: Sequence[Proposal], every: Sequence[Proposal], files: Files
) -> str:
    """Why `proposal` adds nothing to the gates taken, or ""."""
    purposes = proposal.purposes
    rivals = [one for one in taken if one.purposes & purposes]
    is_covered = bool(rivals) and purposes <= {purpose for one in rivals for purpose in one.purposes}
    if proposal.step.in_ci:
        only_warns = all(check.only_warns for check in proposal.checks)
        return DUPLICATE if is_covered or (rivals and only_warns) else ""
    at_top = {(check.tool.name, ".") for check in proposal.checks if check.folder != "."}
    if at_top and at_top <= {purpose for one in taken for purpose in one.purposes}:
        return DUPLICATE
    # Another runner for tests that CI runs already would only draft them twice.
    tests = {_tested(one) for one in taken if one.step.in_ci} - {None}
    if not rivals and _tested(proposal) in tests:
        return DUPLICATE
    narrower = _narrower(proposal, rivals, files)
    # If CI runs this tool, a second gate for it would catch what CI misses, and so hide CI's holes.
    if any(one.step.in_ci for one in rivals):
        return f"CI runs only `{shlex.join(narrower.words)}`, which checks less" if narrower else DUPLICATE
    # A tool's usual command is only our guess, so it does not outrank a narrower one that the team wrote.
    is_teams_own = proposal.step.job or is_a("task-runner", proposal.step.script.split()[0])
    if not (narrower and is_teams_own) and (is_covered or (rivals and not proposal.coverage_floor)):
        return DUPLICATE
    advisory = (one for one in every if one.step.advisory)
    return "CI lets this check fail" if any(one.purposes & purposes for one in advisory) else ""


def _tested(proposal: Proposal) -> tuple[str, str] | None:
    tests = tests_among(proposal.checks)
    return (tests.tool.language, tests.folder) if tests else None


def _narrower(proposal: Proposal, rivals: Sequence[Proposal], files: Files) -> Check | None:
    """A rival's call of the same tool, if the rivals together are given fewer of its files."""
    for check in proposal.checks:
        same = [other for one in rivals for other in one.checks if other.tool is check.tool]
        if same and _given(check, files) - {path for other in same for path in _given(other, files)}:
            return same[0]
    return None


def _given(check: Check, files: Files) -> set[str]:
    """The files that a call names, or with none named, all that the tool could read."""
    paths = [join(check.folder, word.partition("::")[0]) for word in check.arguments]
    named = [path for path in paths if path in files.folders or files.is_regular(path)] or [check.folder]
    found = {
        one for one in files.paths if check.tool.reads(one) and any(is_under(one, path) for path in named)
    }
    return set(filter(is_test, found)) if check.tool.kind == "test" else found
