"""A command that waits for the network is stopped, and one that merely sleeps is not."""

import sys

import pytest
from gate_fuzzing.sandbox.probe import open_backend
from gate_fuzzing.sandbox.process import Job, Limits, Site
from gate_fuzzing.sandbox.toolchains import Exposure
from gate_fuzzing.sandbox.waiting import WAITS_FOR_NETWORK

pytestmark = [pytest.mark.slow, pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")]


@pytest.mark.parametrize(
    ("script", "reason"),
    # With no name server, a look-up goes to this closed port of the sandbox's own loopback.
    [("echo > /dev/udp/127.0.0.1/53; sleep 60", WAITS_FOR_NETWORK), ("sleep 1.5", "")],
)
async def test_waiting(tmp_path, script, reason):
    backend = await open_backend(Exposure(), Limits(network_wait=0.5), tmp_path, unsafe=False)
    result = await backend.run(Site(tmp_path, tmp_path), Job(["bash", "-c", script], timeout=50))
    assert result.reason == reason
