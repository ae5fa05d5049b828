"""The pool against real workers, in this process."""

import dataclasses
import shutil
import signal
from contextlib import asynccontextmanager

import pytest
import trio
from gate_fuzzing.fuzz.cluster import open_cluster, pool
from gate_fuzzing.fuzz.cluster.messages import Patience, identity
from gate_fuzzing.suites.errors import UserError
from gate_fuzzing.witnesses.candidate import Candidate, Edit
from gate_fuzzing.witnesses.conditions import Conditions
from gate_fuzzing.witnesses.judge import CONFIRM, SEARCH
from gate_fuzzing.witnesses.lab import open_lab
from gate_fuzzing.witnesses.outcome import Outcome
from gate_fuzzing.witnesses.project import Project
from support import PATH, Repo

pytestmark = pytest.mark.slow

PATIENT = Patience(worker=120, poll=0.1)
# It runs the candidate's file, so that each test can say what the gate does.
GATE = {
    "name": "g",
    "run": ["bash", "-e", "frozen/step"],
    "surface": ["frozen/**"],
    "claims": ["freeze-integrity"],
}
SLOW = "echo 'sleep 600' > lingering; bash lingering"


def running(script):
    return Candidate(
        target="g", claim_kind="freeze-integrity", edits=(Edit("frozen/step", content=script + "\n"),)
    )


@pytest.fixture
def repo(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", PATH)
    identity.cache_clear()  # a file may have been edited since the last test, and the workers are new
    files = {"frozen/step": "true\n", ".gitignore": "node_modules/\n"}
    return Repo(tmp_path / "repo", {**files, ".adlc/gate-suite.json": {"gates": [GATE]}})


@asynccontextmanager
async def judging(repo, cluster, warnings, patience=PATIENT, **conditions):
    async with (
        open_lab(Project.discover(repo.path), Conditions(trials=1, **conditions)) as lab,
        open_cluster(cluster.address, lab, warnings.append, patience) as judges,
    ):
        yield judges


async def until(cluster, condition):
    await trio.to_thread.run_sync(cluster.wait_until, condition, abandon_on_cancel=True)


def refused(words):
    return pytest.RaisesGroup(
        pytest.RaisesExc(UserError, match=words), flatten_subgroups=True, allow_unwrapped=True
    )


async def test_a_lab_is_sandboxed_sees_no_variable_and_outlives_no_run(repo, cluster, tmp_path, monkeypatch):
    monkeypatch.setenv("ANTHROPIC_API_KEY", "dummy-of-the-caller")
    monkeypatch.setattr(pool, "CHUNK_BYTES", 200)
    (tmp_path / "outside").write_text("dummy")
    worker, warnings = cluster.worker(WORKER_SECRET="dummy-of-the-worker"), []
    async with judging(repo, cluster, warnings, unsafe=True) as judges:
        seen = await judges.judge(running(f"env | grep dummy || cat {tmp_path}/outside"), SEARCH)
        assert seen.outcome is Outcome.CAUGHT
        assert "No such file" in seen.output
        assert (await judges.judge(running("exit 0"), CONFIRM)).outcome is Outcome.DEFEAT
        assert worker.labs()
    assert warnings == worker.labs() == []

    # A silent run loses its lab, and gets a new one.
    async with judging(repo, cluster, warnings, dataclasses.replace(PATIENT, lease=3)) as judges:
        # Blocks this thread, so that the run is as silent as a killed one.
        cluster.wait_until(lambda: not worker.labs())
        assert (await judges.judge(running("false"), SEARCH)).outcome is Outcome.CAUGHT
    assert "its lab was closed" in warnings[0]


async def test_each_worker_is_checked_and_the_unfit_are_reported(repo, cluster, tmp_path):
    repo.write({"node_modules/where": "caller"})
    theirs, tools = tmp_path / "theirs", tmp_path / "tools"
    (theirs / "node_modules").mkdir(parents=True)
    (theirs / "node_modules/where").write_text("worker")
    tools.mkdir()
    (tools / "git").symlink_to(shutil.which("git"))
    workers = {
        "": cluster.worker(2, GATE_FUZZING_CHECKOUT=str(theirs), GATE_FUZZING_UNSAFE_NO_SANDBOX="1"),
        "it has no node_modules": cluster.worker(GATE_FUZZING_CHECKOUT=str(tools)),
        "bubblewrap (bwrap) is not on PATH": cluster.worker(PATH=str(tools)),
    }
    addresses, warnings = {why: worker.address for why, worker in workers.items()}, []
    async with judging(repo, cluster, warnings) as judges:
        assert judges.capacity == 2
        seen = await judges.judge(
            running("cat node_modules/where; echo changed > node_modules/where; false"), SEARCH
        )
    assert (seen.output, (theirs / "node_modules/where").read_text()) == ("worker", "worker")
    assert len(warnings) == 2
    for why in filter(None, workers):
        assert any(f"{addresses[why]} is not used" in line and why in line for line in warnings), warnings
    assert not any(worker.labs() for worker in workers.values())

    # Now the one good worker fails its own preflight.
    repo.commit({"frozen/step": "grep caller node_modules/where\n"})
    with refused("no worker of .* can work"):
        async with judging(repo, cluster, warnings):
            pass
    assert any("does not pass on the baseline" in line for line in warnings)

    repo.commit({"frozen/step": "true\n"})
    async with judging(repo, cluster, warnings, unsafe=True):
        assert f"worker {addresses['']} runs candidates with NO SANDBOX" in "".join(warnings)


async def test_a_worker_with_another_version_or_none_is_not_used(repo, cluster, tmp_path):
    installs = {"old/gate_fuzzing-0.0.1.dist-info/METADATA": "Version: 0.0.1\n", "none/gate_fuzzing.py": ""}
    for name, text in installs.items():
        (tmp_path / name).parent.mkdir(parents=True)
        (tmp_path / name).write_text(text)
    paths = [f"{cluster.env['PYTHONPATH']}:{tmp_path / name}" for name in ("old", "none")]
    old, none = [cluster.worker(PYTHONPATH=path) for path in paths]
    whys, warnings = (
        {old.address: "it has gate-fuzzing 0.0.1", none.address: "it cannot load gate-fuzzing"},
        [],
    )
    with refused("no worker of .* can work.* Install the same"):
        async with judging(repo, cluster, warnings):
            pass
    for address, why in whys.items():
        assert any(f"{address} is not used: {why}" in line for line in warnings), warnings


async def test_cancelling_a_deadline_and_a_shutdown_each_stop_the_sandbox(repo, cluster, monkeypatch):
    worker = cluster.worker()
    with refused("none joined in 0.5 s"):
        async with judging(repo, cluster, [], PATIENT) as judges:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(judges.judge, running(SLOW), SEARCH)
                await until(cluster, lambda: worker.sandboxes("frozen/step"))
                nursery.cancel_scope.cancel()
            # Its one thread is free again, long before the gate's own timeout.
            assert (await judges.judge(running("false"), SEARCH)).outcome is Outcome.CAUGHT
            assert worker.sandboxes() == []

            with monkeypatch.context() as patch:
                patch.setattr(pool, "task_seconds", lambda *_: 0.5)
                late = await judges.judge(running(SLOW), SEARCH)
            assert (late.outcome, late.unresolved, worker.sandboxes()) == (Outcome.INCONCLUSIVE, True, [])
            assert "deadline" in late.reason

            judges._patience = dataclasses.replace(PATIENT, worker=0.5)
            async with trio.open_nursery() as nursery:
                nursery.start_soon(judges.judge, running(SLOW), SEARCH)
                await until(cluster, lambda: worker.sandboxes("frozen/step"))
                worker.stop(signal.SIGTERM)
    assert worker.labs() == worker.sandboxes() == []


async def test_a_worker_that_joins_later_takes_over_until_the_scheduler_is_lost(repo, own_cluster):
    cluster = own_cluster()
    first, warnings, heard = cluster.worker(), [], []

    async def judge(judges):
        heard.append(await judges.judge(running("sleep 1; false"), SEARCH))

    with refused("the scheduler at .* was lost"):
        async with judging(repo, cluster, warnings, dataclasses.replace(PATIENT, connect=2)) as judges:
            async with trio.open_nursery() as nursery:
                nursery.start_soon(judge, judges)
                await until(cluster, lambda: first.sandboxes("frozen/step"))
                first.stop()
                second = cluster.worker()
            assert [one.outcome for one in heard] == [Outcome.CAUGHT]
            assert ["was lost" in line for line in warnings] == [True]

            async with trio.open_nursery() as nursery:
                nursery.start_soon(judges.judge, running(SLOW), SEARCH)
                await until(cluster, lambda: second.sandboxes("frozen/step"))
                cluster.scheduler.stop()
    cluster.wait_until(lambda: not second.labs() and not second.sandboxes())
