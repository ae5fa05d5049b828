"""`init --update` takes what the pipeline changed, and keeps what the user changed."""

import copy

from gate_fuzzing.fuzz.tasks.init.update import merge, stamped, users_settings
from gate_fuzzing.suites.load import parse_suite

LINT = {"name": "ruff", "run": ["ruff", "check"], "surface": ["a/**"], "claims": ["forbidden-content"]}
TESTS = {"name": "pytest", "run": ["pytest"]}


def draft(*gates, **top):
    return copy.deepcopy({"version": 1, "checkout": "full", **top, "gates": list(gates)})


def gates(updated):
    parse_suite(updated.document, source="merged")
    return updated.document["gates"]


def test_nothing_changes_if_nothing_has():
    old = stamped(draft(LINT, TESTS))
    updated = merge(copy.deepcopy(old), draft(LINT, TESTS), [])
    assert (updated.document, updated.changes) == (old, [])


def test_a_new_command_comes_in_beside_the_users_keys():
    old = stamped(draft(LINT))
    old["gates"][0] |= {"surface": ["b/**"], "timeout": 5}
    old["accept"] = [{"gate": "ruff", "strategy": "config", "reason": "reviewed"}]
    new = draft(LINT | {"run": ["ruff", "check", "."]}, TESTS, checkout="shallow")
    updated = merge(old, new, [])
    assert gates(updated) == [new["gates"][0] | {"surface": ["b/**"], "timeout": 5}, TESTS]
    assert (updated.document["checkout"], updated.document["accept"]) == ("shallow", old["accept"])
    assert merge(copy.deepcopy(updated.document), new, []).document == updated.document


def test_where_both_changed_a_key_the_users_stands_and_is_named():
    old = stamped(draft(TESTS))
    old["gates"][0]["run"] = ["pytest", "-x"]
    updated = merge(old, draft(TESTS | {"run": ["pytest", "-q"]}), [])
    assert gates(updated)[0]["run"] == ["pytest", "-x"] and 'your "run" is kept' in updated.changes[0]


def test_a_deleted_gate_stays_deleted_and_a_renamed_one_keeps_its_name():
    document = stamped(draft(LINT, TESTS))
    document["gates"] = [TESTS | {"name": "mine"}]
    for _ in range(2):
        document = merge(document, draft(LINT, TESTS | {"validity": True}), []).document
        assert document["gates"] == [TESTS | {"name": "mine", "validity": True}]


def test_a_gate_goes_only_if_the_pipeline_dropped_it_and_the_user_left_it_alone():
    other = {"name": "mypy", "run": ["mypy"]}
    old = stamped(draft(LINT, TESTS, other))
    old["gates"][0]["timeout"] = 5
    old["gates"].append({"name": "own", "run": ["true"], "needs": ["mypy"]})
    kept = gates(merge(old, draft({"name": "own", "run": ["false"]}), [TESTS | {"cwd": "{{clone}}"}]))
    assert [gate["name"] for gate in kept] == ["ruff", "pytest", "own", "own-2"] and kept[2]["needs"] == []


def test_a_suite_that_init_did_not_write_is_only_added_to():
    mine = LINT | {"name": "lint"}
    updated = merge(draft(mine), draft(LINT, TESTS, checkout="shallow"), [])
    assert (
        gates(updated) == [mine, TESTS | {"checkout": "shallow"}] and updated.document["checkout"] == "full"
    )


def test_the_users_settings_outlast_several_updates():
    document = stamped(draft(TESTS, prepare=[["make"]]))
    assert users_settings(parse_suite(document, source="")).prepare == ()
    document["prepare"] = [["make", "all"]]
    for _ in range(2):
        assert users_settings(parse_suite(document, source="")).prepare == (("make", "all"),)
        document = merge(document, draft(TESTS, prepare=[["make", "all"]]), []).document
