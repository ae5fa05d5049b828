"""`held` means that the strategy was finished."""

import pytest
from gate_fuzzing.fuzz.results.merge import Part, merge
from gate_fuzzing.fuzz.results.result import Result, SelfTest
from gate_fuzzing.fuzz.results.scoreboard import Scoreboard
from gate_fuzzing.suites.model import Gate

AIM = ("guard", "freeze-integrity")


def closed(*, shared=False, **fields):
    """A run in which the gate rejected some of `pad` and of `opaque`, and `opaque` was finished."""
    gates = [Gate(name="guard", run=("true",), surface=("db/**",), claims=AIM[1:])]
    result = Result(control_self_test=SelfTest(passed=True), **fields)
    board = Scoreboard(result, gates, gates)
    board.claim(*AIM).attacked = True
    board.claim(*AIM).strategies = {"pad": "held", "opaque": "held"}
    board.finished(*AIM, "opaque")
    if shared:
        board.share(*AIM, "pad")
    board.close()
    return result


def standing(result):
    row = result.gates[0].claims[0]
    return row.status, row.strategies["pad"], row.strategies["opaque"]


@pytest.mark.parametrize("stop", ["timeBudget", "interrupted"])
def test_a_run_that_is_cut_short_keeps_only_what_it_finished(stop):
    assert standing(closed(stopped_by=stop)) == ("untested", "untested", "held")
    assert standing(closed()) == ("held", "held", "held")


def test_a_claim_that_the_run_never_reached_does_not_blame_its_gate():
    gates = [Gate(name="guard", run=("true",), surface=("db/**",), claims=AIM[1:])]
    for stop, said in [("interrupted", "the run ended before"), ("exhausted", "rejected no real violation")]:
        result = Result(stopped_by=stop)
        Scoreboard(result, gates, gates).close()
        assert said in result.gates[0].claims[0].reason


def test_a_strategy_that_shards_share_is_held_once_all_have_finished():
    first, second = (closed(shared=True, shard=(number, 2)) for number in (1, 2))
    late = closed(shared=True, shard=(2, 2), stopped_by="timeBudget")

    def merged(*results):
        return standing(merge([Part(str(one.shard), one) for one in results]))

    assert standing(first)[1] == "untested"
    assert merged(first, second) == ("held", "held", "held")
    assert merged(first) == merged(first, late) == ("untested", "untested", "held")
