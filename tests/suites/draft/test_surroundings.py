"""The checkout and the services that a drafted gate gets from its job."""

import json

import msgspec
import pytest
from drafting import DIFF, PYTHON, in_ci
from gate_fuzzing.suites.draft.surroundings import with_surroundings
from gate_fuzzing.suites.load import parse_suite
from gate_fuzzing.suites.model import Suite
from gate_fuzzing.suites.shell.programs import pattern

CHECK = f"! {DIFF} | grep ^migrations/"
FETCH = "git fetch origin main"
HEAD = "${{ github.event.pull_request.head.sha }}"


def checkout(**inputs):
    return {
        "uses": "actions/checkout@v4",
        "with": {key.replace("_", "-"): value for key, value in inputs.items()},
    }


def job(*steps, **more):
    return {"steps": [{"run": one} if isinstance(one, str) else one for one in steps], **more}


def drafted(*jobs, on="pull_request", files=()):
    """The suite as JSON, with each gate's own checkout spelled out, and the obstacles."""
    workflow = json.dumps({"on": on, "jobs": {f"job{number}": one for number, one in enumerate(jobs)}})
    found = in_ci(PYTHON, dict(files), {".github/workflows/ci.yml": workflow})
    suite = json.loads(msgspec.json.encode(with_surroundings(Suite(gates=()), found)))
    gates = [json.loads(msgspec.json.encode(one.gate)) for one in found if not one.obstacle]
    suite["gates"] = [
        {"checkout": suite.get("checkout"), **one, "name": str(n)} for n, one in enumerate(gates)
    ]
    if gates:
        parse_suite(suite, source="draft")
    return suite, [one.obstacle for one in found if one.obstacle]


@pytest.mark.parametrize(
    ("on", "steps", "expected"),
    [
        ("pull_request", [checkout()], {}),
        (["push", "pull_request"], [checkout(fetch_depth=0, fetch_tags=True)], {"depth": 0, "tags": True}),
        ("pull_request", [checkout(ref=HEAD, fetch_depth=2)], {"ref": "commit", "depth": 2}),
        ("pull_request", [checkout(ref="${{ github.head_ref || github.ref }}")], {"ref": "branch"}),
        ("pull_request", [checkout(ref="${{ github.sha }}")], {}),
        ("pull_request", [checkout(), checkout(ref="trunk", path="base")], {}),
        ("pull_request", [checkout(), {"uses": "someone/fetch-through-merge-base@v1"}], {"depth": 0}),
        ("pull_request_target", [checkout(ref=HEAD)], {"event": "pull_request_target", "ref": "commit"}),
        ("push", [checkout()], {"event": "push"}),
        ({"push": {"branches": ["trunk"]}}, [checkout()], {"event": "push", "ref": "base"}),
        ("pull_request", [checkout(), f"pip install ruff\n{FETCH}"], {"then": [FETCH.split()]}),
        ("pull_request", [checkout(), "git config user.name x", "git checkout -- ."], {}),
        (
            "pull_request",
            [checkout(ref="trunk"), checkout()],
            {"then": [["git", "fetch", "--depth=1", "origin", "trunk:trunk"]]},
        ),
    ],
)
def test_the_checkout_of_a_job(on, steps, expected):
    gate = drafted(job(*steps, CHECK), on=on)[0]["gates"][-1]
    assert gate["checkout"] == {"system": "github", "depth": 1, **expected}


def test_a_step_with_a_fetch_is_kept_whole_and_later_steps_inherit_the_fetch():
    script = f"{FETCH}\ngit diff --quiet FETCH_HEAD {HEAD} -- migrations"
    first, second = drafted(job(checkout(), f"pip install ruff\n{script}", CHECK))[0]["gates"]
    assert first["run"][-1] == script.replace(HEAD, "{{head}}") and "then" not in first["checkout"]
    assert second["checkout"]["then"] == [FETCH.split()]


def test_a_fetch_behind_a_task_is_not_lost():
    files = {"Makefile": f"check: base\n\truff check\n\t{CHECK}\nbase:\n\t@{FETCH}\n"}
    first, second = drafted(job(checkout(), "make check", CHECK), files=files)[0]["gates"]
    assert first["run"] == ["make", "check"]
    assert second["checkout"]["then"][0][-1].endswith("make check")


@pytest.mark.parametrize(
    "fetch",
    [
        "git fetch --depth=${{ github.event.pull_request.commits }} origin main",
        "git remote add upstream https://example.invalid/shop.git\ngit fetch upstream",
    ],
)
def test_a_gate_is_left_out_if_its_history_cannot_be_rebuilt(fetch):
    suite, _ = drafted(job(checkout(), fetch, CHECK, "ruff check"))
    assert [gate["run"] for gate in suite["gates"]] == [["ruff", "check"]]


def test_one_check_in_two_checkouts_is_two_gates():
    jobs = [job(checkout(fetch_depth=depth), CHECK, "ruff check") for depth in (1, 0)]
    assert [gate["checkout"]["depth"] for gate in drafted(*jobs)[0]["gates"]] == [1, 1, 0]


def test_which_commands_move_refs():
    moving = "fetch|-c a=b fetch -q|checkout -b x|branch main origin/main|merge x|reset --soft origin/main"
    still = "merge-base a b|branch --show-current|branch | cat|checkout .|reset --hard|diff|remote -v".split(
        "|"
    )
    found = [one for one in moving.split("|") + still if pattern("moves-refs").search(f"x && git {one}")]
    assert found == moving.split("|")
    assert not pattern("moves-refs").search("echo 'Run git fetch first'")


def test_services_go_to_the_tests_with_their_ports_and_variables():
    env = {"POSTGRES_DB": "shop", "POSTGRES_PASSWORD": "${{ secrets.DB }}", "PGDATA": "/data"}
    services = {
        "db": {
            "image": "registry.invalid:5000/library/postgres:16-alpine",
            "env": env,
            "ports": ["5433:5432"],
        },
        "cache": {"image": "redis", "ports": ["6379/tcp"]},
    }
    tests = "pytest --db=${{ job.services.db.ports[5432] }} --cache=${{ job.services.cache.ports['6379'] }}"
    suite, _ = drafted(job("ruff check", tests, services=services))
    kept = {"POSTGRES_DB": "shop"}
    assert suite["services"] == {
        "db": {"kind": "postgresql", "version": "16", "port": 5433, "hosts": ["db"], "env": kept},
        "cache": {"kind": "redis", "hosts": ["cache"]},
    }
    assert [gate.get("services") for gate in suite["gates"]] == [None, ["db", "cache"]]
    assert suite["gates"][1]["run"] == ["pytest", "--db=5433", "--cache=6379"]
    inside, _ = drafted(job("pytest", services=services, container="python:3.12"))
    assert "port" not in inside["services"]["db"]


def test_tests_with_and_without_a_service_are_two_gates():
    jobs = [
        job("pytest", services={"db": {"image": "postgres", "env": {"POSTGRES_DB": name}}}) for name in "ab"
    ]
    jobs[1]["steps"][0]["run"] = "pytest tests"
    suite, _ = drafted(job("pytest"), *jobs)
    assert [gate.get("services") for gate in suite["gates"]] == [None, ["db"], ["db-2"]]


def test_tests_are_left_out_if_their_service_is_unknown():
    suite, obstacles = drafted(job("ruff check", "pytest", services={"queue": {"image": "rabbitmq:3"}}))
    assert len(suite["gates"]) == 1 and "the service queue (rabbitmq:3)" in obstacles[0]


@pytest.mark.parametrize(
    ("rule", "expected"),
    [
        ('$CI_PIPELINE_SOURCE == "merge_request_event"', {}),
        ("$CI_COMMIT_BRANCH", {"event": "push"}),
        ("$CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH", {"event": "push", "ref": "base"}),
    ],
)
def test_a_gitlab_job(rule, expected):
    tests = {
        "rules": [{"if": rule}],
        "variables": {"GIT_DEPTH": 5, "POSTGRES_DB": "shop"},
        "services": [{"name": "postgis/postgis:16-3.4", "alias": "db"}],
        "script": [FETCH, "pytest"],
    }
    found = in_ci(PYTHON, {".gitlab-ci.yml": json.dumps({"tests": tests})})
    suite = json.loads(msgspec.json.encode(with_surroundings(Suite(gates=()), found)))
    assert suite["checkout"] == {"system": "gitlab", "depth": 5, **expected}
    hosts = ["db", "postgis-postgis", "postgis__postgis"]
    service = {"kind": "postgresql", "version": "16", "hosts": hosts, "env": {"POSTGRES_DB": "shop"}}
    assert suite["services"] == {"db": service}
    assert [(one.step.script, one.services) for one in found] == [(f"{FETCH}\npytest", ("db",))]
