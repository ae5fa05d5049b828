"""Trying the tools' own cures one after another, and keeping those that a replay proves."""

from collections.abc import Callable, Sequence

from ...defeats.artifact import Defeat
from ...defeats.harden.patches import Patched
from ...defeats.harden.proposal import Cured, ProposedPatch
from ...suites.errors import UserError
from ...suites.files import Commit
from ...witnesses.conditions import Conditions
from ...witnesses.project import Project
from ..errors import first_leaf
from .replay import replay_all

_OUTPUT_LINES = 12


async def cure(
    project: Project,
    conditions: Conditions,
    baseline: Commit,
    defeats: Sequence[Defeat],
    say: Callable[[str], None],
) -> Cured:
    """Each is proved alone, so that one which fails on today's code does not take the others with it."""
    cured, state = Cured(), Patched(project, baseline)
    pending = {defeat.id: defeat for defeat in defeats if state.cure(defeat).patch}

    for defeat in list(pending.values()):
        exact = state.cure(defeat)
        if defeat.id not in pending or defeat.id in cured.refused or not (patched := state.after(exact)):
            continue
        # One edit may also close the defeats of other claims and gates.
        same = [one for one in pending.values() if state.cure(one)[:2] == exact[:2]]
        near = [
            one
            for one in pending.values()
            if one in same or patched.cure(one).advice != state.cure(one).advice
        ]
        say(f"Trying the tool's own cure for {defeat.id}...")
        problems = await _problems(patched.project, conditions, near)
        closed = [one.id for one in near if one.id not in problems]
        # The operator's other variants may get by for another cause, such as a second missed folder.
        narrowed = [] if closed else await _stopped(patched.project, conditions, same)
        if closed or narrowed:
            where = f"{exact.place[0]}:{exact.place[1]}: " if exact.place else ""
            diff = "".join(f"{line}\n" for line in patched.diff_from(state))
            advice = where + exact.advice
            cured.patches.append(ProposedPatch(advice=advice, diff=diff, closes=closed, narrows=narrowed))
            state, pending = patched, {name: one for name, one in pending.items() if name not in closed}
        cured.refused |= {one.id: problems[one.id] for one in same if one.id in problems}
    cured.files = state.files
    return cured


async def _stopped(project: Project, conditions: Conditions, defeats: list[Defeat]) -> list[str]:
    """The defeats whose recorded change the patched project rejects."""
    problems = await _problems(project, conditions, defeats, variants=False)
    return [defeat.id for defeat in defeats if defeat.id not in problems]


async def _problems(
    project: Project, conditions: Conditions, defeats: list[Defeat], *, variants: bool = True
) -> dict[str, str]:
    """For each defeat that the patched project does not close, why."""
    try:
        rows = await replay_all(project, conditions, defeats, variants=variants)
        problems = {row.id: f"it is {row.status}: {row.reason}" for row in rows if row.status != "fixed"}
    except* UserError as group:
        said = "\n".join(str(first_leaf(group)).splitlines()[:_OUTPUT_LINES])
        problems = {defeat.id: said for defeat in defeats}
    return {name: f"with its tool's cure in place, {why}" for name, why in problems.items()}
