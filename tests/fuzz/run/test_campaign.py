"""Sharing out time between candidates."""

import pytest
import trio
from gate_fuzzing.fuzz.providers import Choice
from gate_fuzzing.fuzz.run.campaign import Campaign, OutOfTime
from gate_fuzzing.fuzz.run.judges import Turns
from gate_fuzzing.fuzz.run.settings import Settings
from gate_fuzzing.witnesses.candidate import parse_candidate
from gate_fuzzing.witnesses.judge import judge
from labs import MISSES_DELETIONS, change, gate, lab_of, project


@pytest.mark.slow
async def test_a_confirmation_under_way_outlasts_the_time_budget(tmp_path):
    defeat, other = (
        parse_candidate(change({"db/001.sql": text}), origin="file", source="test") for text in (None, "x")
    )
    async with lab_of(project(tmp_path / "repo", gate(MISSES_DELETIONS))) as lab:
        settings = Settings(conditions=lab.conditions, choice=Choice(tier="mid"))
        campaign = Campaign(lab, settings, lab.suite.gates, deadline=trio.current_time() + 0.001)
        provisional = await judge(lab, defeat)
        with pytest.RaisesGroup(OutOfTime):
            async with trio.open_nursery() as nursery:
                nursery.start_soon(campaign.settle, provisional)
                nursery.start_soon(campaign.judge, other)
    assert len(campaign.result.defeats) == 1


async def test_the_lowest_rank_goes_first_and_a_cancelled_waiter_frees_nothing(autojump_clock):
    turns, order = Turns(lambda: 1), []

    async def work(rank, patience=100):
        with trio.move_on_after(patience):
            async with turns.take(rank):
                await trio.sleep(1)
                order.append((rank, trio.current_time()))

    async with trio.open_nursery() as nursery:
        for arguments in ((3,), (1,), (2, 0.5), (0,)):
            nursery.start_soon(work, *arguments)
    assert order == [(0, 1), (1, 2), (3, 3)]
