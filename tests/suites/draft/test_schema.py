"""The published JSON Schema is current, and says what the loader says."""

import json

import jsonschema
import pytest
from gate_fuzzing.suites.draft.render import render
from gate_fuzzing.suites.draft.schema import schema_text
from gate_fuzzing.suites.errors import UserError
from gate_fuzzing.suites.load import parse_suite
from support import PROJECT

PUBLISHED = (PROJECT / "docs/gate-suite.schema.json").read_text()
GATE = {"name": "a", "run": ["true"]}


def with_gate(**keys):
    return {"gates": [GATE | keys]}


def test_it_is_current():
    cure = "run `python -m gate_fuzzing.suites.draft.schema > docs/gate-suite.schema.json`"
    assert schema_text() == PUBLISHED, cure
    jsonschema.Draft202012Validator.check_schema(json.loads(PUBLISHED))


@pytest.mark.parametrize(
    "suite",
    [
        with_gate(),
        with_gate(needs=[], timeout=1.5, checkout="shallow", surface=["src/**"]),
        with_gate(claims=["freeze-integrity"], contract={"freeze-integrity": {"allow": ["add"]}}),
        with_gate(claims=["mine"], contract={"mine": {"run": ["sh", "check.sh"]}}),
        with_gate() | {"$schema": "x.json", "validityGates": ["b"], "limits": {"memoryMb": 1}},
        with_gate() | {"accept": [{"gate": "a", "strategy": "config", "reason": "reviewed"}]},
    ],
)
def test_both_accept(suite):
    loaded = parse_suite(suite, source="suite")
    jsonschema.validate(suite, json.loads(PUBLISHED))
    assert parse_suite(json.loads(render(loaded)), source="again") == loaded


@pytest.mark.parametrize(
    "suite",
    [
        {},
        {"gates": []},
        {"gates": [{"name": "a"}]},
        with_gate(run="true"),
        with_gate(run=[]),
        with_gate(surfaces=[]),
        with_gate(timeout=0),
        with_gate(claims=["freeze-integrity"], contract={"freeze-integrity": {"sample": "x"}}),
        with_gate(claims=["mine"], contract={"mine": {"pattern": "x"}}),
        with_gate() | {"stage": "nightly"},
        with_gate() | {"version": 99},
        with_gate() | {"accept": [{"gate": "a", "reason": "which?"}]},
    ],
)
def test_both_refuse(suite):
    with pytest.raises(UserError):
        parse_suite(suite, source="suite")
    assert not jsonschema.Draft202012Validator(json.loads(PUBLISHED)).is_valid(suite)
