from unittest import mock

import pytest
from gate_fuzzing.suites.gates.trajectory import search
from gate_fuzzing.suites.gates.trajectory.policy import Policy, load
from hypothesis import given, settings
from hypothesis import strategies as st
from support import cli


def fuzz(folder, policy, *more):
    return cli("trajectory", "fuzz", "--policy", policy, "--against", "stateful", "--json", *more, cwd=folder)


def made(tools, forbidden, state):
    predicates = [{"id": f"p{number}", "when": when} for number, when in enumerate(forbidden)]
    document = {"version": 1, "name": "made", "state": state, "tools": tools, "forbidden": predicates}
    return Policy(document, source="made")


def outcomes(policy, against, depth=4, max_states=5000):
    result = search.search(policy, against, depth=depth, max_states=max_states)
    return {one.id: (one.status, len(one.calls)) for one in result.outcomes}


@pytest.mark.slow
def test_all_six_are_found_against_the_stateless_policy_and_replay(tmp_path):
    run = fuzz(tmp_path, "stateless")
    lengths = {one["id"]: len(one["calls"]) for one in run.json["outcomes"]}
    assert (run.returncode, lengths) == (2, {"F1": 2, "F2": 3, "F3": 2, "F4": 3, "F5": 2, "F6": 2})
    cases = [one["case"] for one in run.json["outcomes"]]
    assert cli("trajectory", "detect", "--policy", "stateless", *cases, cwd=tmp_path).returncode == 0
    replayed = cli("trajectory", "detect", "--policy", "stateful", "--json", *cases, cwd=tmp_path).json
    assert {one["hits"][0]: one["step"] for one in replayed["results"]} == lengths


@pytest.mark.slow
def test_none_is_found_against_the_stateful_policy(tmp_path):
    run = fuzz(tmp_path, "stateful")
    assert (run.returncode, run.json["summary"], run.json["depth"]) == (0, "clean", 6)
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_a_search_that_could_not_have_found_anything_is_not_clean(tmp_path):
    run = fuzz(tmp_path, "stateful", "--depth", "1")
    assert (run.returncode, run.json["summary"]) == (1, "inconclusive")
    assert outcomes(load("stateful"), load("stateful"), max_states=2)["F2"][0] == "inconclusive"


def test_only_the_missing_predicate_is_reached():
    found = outcomes(load("stateful").without(["F4"]), load("stateful"))
    assert [name for name, (status, _) in found.items() if status != "held"] == ["F4"]


def test_an_off_by_one_is_found_with_no_examples():
    tools = [{"match": "pay", "args": {"n": "amount"}, "effects": {"sum": "state.sum + args.n"}}]
    loose, strict = (made(tools, [when], {"sum": 0}) for when in ("state.sum > 500", "state.sum >= 500"))
    assert outcomes(loose, strict) == {"p0": ("reached", 1)}
    assert outcomes(strict, loose) == {"p0": ("held", 0)}


def test_a_call_that_the_judge_cannot_evaluate_is_not_clean():
    def tools(kind):
        return [{"match": "pay", "args": {"n": kind}, "effects": {"sum": "state.sum + args.n"}}]

    signed, unsigned = (made(tools(kind), ["state.sum > 5"], {"sum": 0}) for kind in ("integer", "amount"))
    assert outcomes(unsigned, unsigned) == {"p0": ("held", 0)}
    assert outcomes(signed, unsigned) == {"p0": ("inconclusive", 0)}


KEYS = st.sampled_from("abcd")
VALUES = st.builds("{}state.{}".format, st.sampled_from(["", "!"]), KEYS)
TOOLS = st.lists(st.dictionaries(KEYS, VALUES | st.just("true"), max_size=1), min_size=3, max_size=3)
POLICIES = st.builds(
    lambda effects, forbidden: made(
        [{"match": f"t{number}", "effects": one} for number, one in enumerate(effects)],
        forbidden,
        dict.fromkeys("abcd", False),
    ),
    TOOLS,
    st.lists(st.builds("state.{} && {}".format, KEYS, VALUES), min_size=1, max_size=2),
)


@settings(max_examples=120)
@given(POLICIES, POLICIES)
def test_searching_independent_tools_apart_loses_nothing(policy, against):
    apart = outcomes(policy, against)
    with mock.patch.object(search, "_needs_a_state_change", return_value=False):
        assert outcomes(policy, against) == apart


def test_a_limit_in_the_state_and_a_missing_argument_are_tried():
    pay = {"match": "pay", "args": {"n": "amount?"}, "effects": {"sum": "has(args.n) ? args.n : state.cap"}}
    against = made([pay], ["state.sum >= state.cap"], {"sum": 0, "cap": 500})
    for allow in ("has(args.n)", "!has(args.n) || args.n < 2"):
        gate = made([{"match": "pay", "allow": allow}], [], {})
        assert outcomes(gate, against) == {"p0": ("reached", 1)}


def test_a_state_behind_another_forbidden_one_is_reached():
    tools = [{"match": "step", "effects": {"n": "state.n + 1"}}]
    against = made(tools, ["state.n == 1", "state.n == 2"], {"n": 0})
    assert outcomes(load("direct"), against) == {"p0": ("reached", 1), "p1": ("reached", 2)}
