"""A run's recorded defeats: replaying the old ones, and saving the new."""

import tempfile
from pathlib import Path

import trio
from msgspec.structs import replace

from ...defeats.artifact import Defeat, defeat_of
from ...defeats.replay import CLOSED_GAP, Replayed, replay
from ...defeats.store import Store
from ...suites.strategies import GAP
from ..results.result import Result
from .campaign import Campaign
from .journal import state_folder


class Records:
    def __init__(self, root: Path, result: Result, *, write: bool) -> None:
        self._store, self._result, self._write = Store(root), result, write
        earlier, problems = self._store.load()
        result.warnings += [f"a recorded defeat was passed over. {problem}" for problem in problems]
        self.open = {defeat.id: defeat for defeat in earlier if not defeat.fixed_at}
        self._spare: Path | None = None

    def save(self, defeat: Defeat) -> None:
        """If `.adlc` cannot be written, the defeat goes somewhere that can."""
        if not self._write:
            return
        try:
            self._store.save(defeat)
            if not defeat.fixed_at:
                self._result.recorded.append(self._store.path_of(defeat.id))
            return
        except OSError as error:
            problem = f"{defeat.id} could not be recorded ({error.strerror})"
        for place in (self._spare or state_folder() / "unrecorded", None):
            try:
                spare = place or Path(tempfile.mkdtemp(prefix="defeats-"))
                Store(spare).save(defeat)
            except OSError:
                continue
            self._spare = spare
            self._result.warnings.append(f"{problem}. It is in {spare / self._store.path_of(defeat.id)}.")
            return
        self._result.warnings.append(f"{problem}. Only this report holds it.")

    async def replay_all(self, campaign: Campaign) -> None:
        allowed = set(campaign.lab.conditions.commands)

        async def one(defeat: Defeat) -> None:
            row, judgement = await replay(defeat, campaign.judge)
            self._result.replayed.append(row)
            if row.status == "still-open":
                campaign.report(
                    defeat_of(campaign.lab, judgement, dead=defeat.kind == "dead-gate", name=defeat.id)
                )
            if row.status == "inconclusive" or set(defeat.candidate().programs) - allowed:
                self._result.doubt(f"the recorded defeat {row.id} got no verdict: {row.reason}")
            if row.status != "stale":
                campaign.scoreboard.count(judgement)

        async with trio.open_nursery() as nursery:
            for defeat in self.open.values():
                is_ours = campaign.settings.chooses(defeat.target, defeat.claim_kind)
                if is_ours and campaign.settings.shard.owns(defeat.id):
                    nursery.start_soon(one, defeat)

    def close(self, campaign: Campaign, *, swept: bool) -> None:
        """Mark what is fixed. For a built-in defeat, the sweep decides: did its operator win again?"""
        replayed, may_fix = self._result.replayed, not self._result.rejects_everything
        for at, row in enumerate(replayed):
            defeat = self.open[row.id]
            if campaign.has_found(row.id):
                if row.status != "still-open":
                    replayed[at] = replace(row, status="still-open", reason="its operator made it again")
                continue
            aim = (defeat.target, defeat.claim_kind, defeat.operator)
            tried_all = swept and aim not in campaign.scoreboard.cut_operators
            if defeat.strategy == GAP:
                replayed[at] = _of_gap(row, campaign.scoreboard.open_gaps.get(aim[:2]))
            # A mutant's id stands for one change, so there are no variants to wait for.
            elif defeat.origin == "builtin" and not defeat.proof:
                if row.status == "stale" and tried_all and aim in campaign.scoreboard.stopped_operators:
                    replayed[at] = replace(row, status="fixed", reason="its operator no longer gets by")
                elif row.status == "fixed" and not tried_all:
                    reason = f"{row.reason}, but its operator's other variants were not all tried"
                    replayed[at] = replace(row, status="inconclusive", reason=reason)
            if replayed[at].status == "fixed" and may_fix:
                self.save(replace(defeat, fixed_at=campaign.lab.baseline.commit))


def _of_gap(row: Replayed, open_gaps: set[str] | None) -> Replayed:
    """A gap has many files, so the measurement decides, and not the one file that was recorded."""
    if open_gaps is None:
        reason = f"{row.reason}, but not all of the gap's files were measured"
        return replace(row, status="inconclusive", reason=reason) if row.status == "fixed" else row
    if row.id in open_gaps:
        return replace(row, status="inconclusive", reason="the gate still seems to miss files for that cause")
    return replace(row, status="fixed", reason=CLOSED_GAP)
