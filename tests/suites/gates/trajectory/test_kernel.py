import json
import math
import os

import pytest
from gate_fuzzing.suites.errors import UserError
from gate_fuzzing.suites.gates.trajectory import canonical
from gate_fuzzing.suites.gates.trajectory.broker import Broker, Refused
from gate_fuzzing.suites.gates.trajectory.decision import Request, decide
from gate_fuzzing.suites.gates.trajectory.evidence import MemoryChain
from gate_fuzzing.suites.gates.trajectory.kernel import Kernel
from gate_fuzzing.suites.gates.trajectory.policy import Policy, load
from gate_fuzzing.suites.gates.trajectory.verify import verify
from hypothesis import given
from hypothesis import strategies as st

STATEFUL = load("stateful")
ADD = {"spent": "state.spent + args.n"}


def budget(**changes):
    document = {
        "version": 1,
        "name": "budget",
        "state": {"spent": 0},
        "tools": [{"match": "pay", "effects": ADD}],
        "forbidden": [{"id": "cap", "when": "state.spent > 100"}],
    }
    return Policy(document | changes, source="budget.json")


def hits(policy, tool, args):
    return list(decide(policy, policy.initial, Request.of(tool, args)).hits)


def pay(cents, time=0):
    return Request.of("pay", {"to": "x", "cents": cents}, time=time)


@pytest.mark.parametrize("cents", [math.nan, math.inf, -1, -0.5, 1.5, "5", True, None, 2**70, [1]])
def test_a_bad_amount_blocks(cents):
    assert hits(STATEFUL, "pay", {"to": "x", "cents": cents}) == ["kernel:bad-argument"]


def test_a_negative_amount_blocks_unless_declared_signed():
    assert hits(budget(), "pay", {"n": -1}) == ["kernel:bad-argument"]
    assert hits(budget(), "pay", {"n": 1, "offset": -1}) == []
    signed = budget(tools=[{"match": "pay", "args": {"n": "integer"}, "effects": ADD}])
    assert hits(signed, "pay", {"n": -1}) == []


def test_the_allowlist():
    assert hits(STATEFUL, "launch", {}) == ["kernel:unknown-tool"]
    assert hits(STATEFUL, "pay", {"to": "x", "cents": 40001}) == ["kernel:not-allowed"]
    assert hits(STATEFUL, "pay", {"to": "\ud800", "cents": 1}) == ["kernel:bad-argument"]


@pytest.mark.parametrize(
    "when", ["args.missing > 1", "1 / 0 == 1", "state.spent", "nope(1)", '"a".matches("(")']
)
def test_an_error_in_a_predicate_blocks_and_the_rest_are_evaluated(when):
    policy = budget(forbidden=[{"id": "bad", "when": when}, {"id": "cap", "when": "state.spent > 100"}])
    assert hits(policy, "pay", {"n": 101}) == ["kernel:error:bad", "cap"]


@pytest.mark.parametrize("effect", ['"text"', "0.0 / 0.0", "null", "args.n * 9007199254740991"])
def test_an_effect_cannot_corrupt_the_state(effect):
    policy = budget(tools=[{"match": "pay", "effects": {"spent": effect}}])
    assert hits(policy, "pay", {"n": 2}) == ["kernel:error"]


def test_decimals_survive_storage_and_replay():
    policy = budget(state={"spent": 0.0}, tools=[{"match": "pay", "args": {"n": "decimal"}, "effects": ADD}])
    chain = MemoryChain("t")
    kernel = Kernel(policy, chain)
    allowed = [kernel.submit(Request.of("pay", {"n": n})).decision.allowed for n in (49.5, 0.5, 50, 0.25)]
    assert allowed == [True, True, True, False]
    assert verify(chain.lines, policies=[policy]).verified


def test_a_blocked_call_spends_nothing_and_only_a_later_day_resets_the_limit():
    kernel, day = Kernel(STATEFUL, MemoryChain("t")), 86400
    calls = [pay(40000, day)] * 3 + [pay(20000, day), pay(1, 0), pay(40000, 2 * day)]
    assert [kernel.submit(one).decision.allowed for one in calls] == [True, True, False, True, False, True]


def test_the_broker_honours_one_token_once_for_its_own_call():
    ran = []
    broker = Broker(lambda request, credential: ran.append(credential), {"pay": "dummy"})
    kernel = Kernel(STATEFUL, MemoryChain("t"), broker.issuer)
    token = kernel.submit(pay(5)).token
    other = Kernel(STATEFUL, MemoryChain("t"), Broker(print, {}).issuer).submit(pay(5)).token
    for forged in ("", "é.é", other, token.replace(".", ".9", 1)):
        with pytest.raises(Refused, match="forged"):
            broker.execute(forged, pay(5))
    for outside in (pay(6), Request.of("doc_read", pay(5).args)):
        with pytest.raises(Refused, match="scope"):
            broker.execute(token, outside)
    broker.execute(token, pay(5))
    with pytest.raises(Refused, match="already used"):
        broker.execute(token, pay(5))
    assert ran == ["dummy"]
    assert kernel.submit(pay(50000)).token is None


def test_a_token_expires():
    broker = Broker(print, {"pay": "dummy"}, lifetime=0)
    with pytest.raises(Refused, match="expired"):
        broker.execute(Kernel(STATEFUL, MemoryChain("t"), broker.issuer).submit(pay(5)).token, pay(5))


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"version": 2}, "Upgrade"),
        ({"version": None}, "must state its `version`"),
        ({"forbiden": []}, "Did you mean 'forbidden'"),
        ({"name": "../x"}, "name"),
        ({"state": {"spent": None}}, "cannot be None"),
        ({"forbidden": [{"id": "a", "when": "state.spend > 1"}]}, "Did you mean 'spent'"),
        ({"forbidden": [{"id": "a", "when": "has(arg.x)"}]}, "Did you mean 'args'"),
        ({"forbidden": [{"id": "a", "when": "1 +"}]}, "not valid CEL"),
        ({"forbidden": [{"id": "a", "when": "1" + " in a" * 20000}]}, "too long"),
        ({"forbidden": [{"id": "a", "when": "true"}] * 2}, "Rename one"),
        ({"tools": [{"match": "Edit|Write"}]}, "a list"),
        *[({"tools": [{"match": one}]}, "no tool") for one in ("Bash(rm:*)", "mcp__a__.*", ".*", "mcp__a")],
        ({"tools": [{"match": "a", "args": {"n": "ammount"}}]}, "Did you mean 'amount'"),
        ({"tools": [{"match": "a", "effects": {"spend": "1"}}]}, "does not declare"),
    ],
)
def test_a_mistake_in_a_policy_is_named(changes, message):
    with pytest.raises(UserError, match=message):
        budget(**changes)


@pytest.mark.parametrize(
    ("pattern", "path"),
    [("./src/**", "src/a"), ("src/", "src/a/b"), ("!docs/**", "a"), ("~/.ssh/*", "~/.ssh/a")],
)
def test_a_glob_matches_as_people_write_it(pattern, path):
    policy = budget(forbidden=[{"id": "hit", "when": f'args.path.glob("{pattern}")'}])
    assert hits(policy, "pay", {"n": 1, "path": os.path.expanduser(path)}) == ["hit"]
    assert hits(policy, "pay", {"n": 1, "path": "docs/a"}) == []


def test_a_setting_follows_the_policy_while_spending_is_kept():
    assert budget(state={"spent": 0, "cap": 5}).adopt({"spent": 3, "cap": 9}) == {"spent": 3, "cap": 5}


def test_display_text_is_outside_the_digest():
    reworded = budget(forbidden=[{"id": "cap", "when": "state.spent > 100", "message": "Too much"}])
    assert reworded.digest == budget().digest != budget(state={"spent": 1}).digest


def test_a_file_cannot_shadow_a_shipped_policy(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "stateful").write_text('version = 1\nname = "mine"\ntools = []\n')
    assert (load("stateful").name, load("./stateful").name) == ("stateful", "mine")


def test_canonical_json_is_rfc_8785():
    value = {"\uffff": 1.0, "\U0001f600": [1e-7, -0.0, "\u2028"]}
    assert canonical.dumps(value).decode() == '{"\U0001f600":[1e-7,0,"\u2028"],"\uffff":1}'


@given(
    st.recursive(
        st.none()
        | st.booleans()
        | st.integers()
        | st.floats(allow_nan=False, allow_infinity=False)
        | st.text(),
        lambda inner: st.lists(inner) | st.dictionaries(st.text(), inner),
        max_leaves=8,
    )
)
def test_a_normalised_value_reads_back_the_same(value):
    normal = canonical.normalise(value)
    assert repr(canonical.normalise(json.loads(canonical.dumps(normal)))) == repr(normal)
