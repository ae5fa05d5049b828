"""Services, started for real inside the sandbox."""

import pytest
from gate_fuzzing.suites.errors import UserError
from labs import change, gate, judged, lab_of, processes_with, project
from support import need_tool

pytestmark = pytest.mark.slow

EDIT = {"db/001.sql": "changed\n"}
COUNTER = {
    "init": ["sh", "-c", "echo seeded > {{data}}/log"],
    "run": ["sh", "-c", "echo started >> {{data}}/log; sh server.sh && touch /tmp/up && exec sleep 9876"],
    "ready": ["test", "-e", "/tmp/up"],
}
FILES = {"db/001.sql": "\n", "server.sh": "true\n"}


async def test_data_starts_afresh_in_each_tree_and_lasts_through_it(tmp_path):
    log = 'test "$(echo $(cat .git/services/own/log))" = '
    first = gate(log + '"seeded started"', claim=None, name="first", services=["own"])
    second = gate(log + '"seeded started started"; git diff-files --quiet', needs=["first"], services=["own"])
    without = gate("test ! -e /tmp/up", claim=None, name="without")
    repo = project(tmp_path / "repo", first, second, without, files=FILES, services={"own": COUNTER})
    async with lab_of(repo) as lab:
        assert (await judged(lab, change(EDIT))).outcome == "defeat"
    assert not processes_with("sleep\x009876")


async def test_a_service_that_fails_is_never_a_catch(tmp_path):
    guard = gate("sleep 0.5; grep -qx true server.sh", services=["own"])
    repo = project(tmp_path / "repo", guard, files=FILES, services={"own": COUNTER | {"timeout": 1}})
    scripts = {
        "false": "ended before it was ready",
        "sleep 60": "was not ready after 1 s",
        "touch /tmp/up; sleep 0.3; false": "ended",
    }
    async with lab_of(repo) as lab:
        for script, reason in scripts.items():
            judgement = await judged(lab, change({**EDIT, "server.sh": script}))
            assert judgement.outcome == "inconclusive" and judgement.unresolved
            assert f"the service own {reason}" in judgement.reason


@pytest.mark.parametrize(
    ("service", "conditions", "said"),
    [
        (
            COUNTER | {"init": ["sh", "-c", "echo no room >&2; false"]},
            {},
            "could not be initialised.*\n.*no room",
        ),
        (COUNTER | {"run": ["no-such-server"]}, {}, "ended before it was ready.*\n.*no-such-server"),
        (COUNTER, {"unsafe": True}, "needs a loopback of its own"),
    ],
)
async def test_preflight_says_why_a_service_cannot_start(tmp_path, service, conditions, said):
    repo = project(tmp_path / "repo", gate("true", services=["own"]), files=FILES, services={"own": service})
    with pytest.raises(UserError, match=said):
        async with lab_of(repo, **conditions):
            pass


async def test_redis_and_a_server_that_is_known_only_by_its_port(tmp_path):
    need_tool("redis-server")
    services = {
        "cache": {"kind": "redis", "hosts": ["cache"], "env": {"REDIS_PASSWORD": "dummy"}},
        "other": {"run": ["redis-server", "--port", "{{port}}", "--dir", "{{data}}"], "port": 7001},
    }
    count = "test $(REDISCLI_AUTH=dummy redis-cli -h cache incr runs) = "
    first = gate(count + "1; redis-cli -p 7001 ping", claim=None, name="first", services=["cache", "other"])
    second = gate(count + "2", needs=["first"], services=["cache"])
    async with lab_of(project(tmp_path / "repo", first, second, services=services)) as lab:
        assert (await judged(lab, change(EDIT))).outcome == "defeat"
