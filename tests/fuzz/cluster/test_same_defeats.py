"""However the work is split, the same defeats are found as on one machine."""

import json
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from support import Repo

pytestmark = pytest.mark.slow


def essence(result):
    defeats = [(one["id"], one["kind"], one["diff"], one["setup"]) for one in result["defeats"]]
    return result["summary"], result["reasons"], defeats, [gate["claims"] for gate in result["gates"]]


@pytest.fixture(scope="module")
def alone(shop):
    result = shop.run()
    assert result["summary"] == "gate-defeated" and len(result["defeats"]) > 1
    return result


def test_three_merged_shards(shop, alone, tmp_path):
    paths = [tmp_path / f"{number}.json" for number in (1, 2, 3)]
    for number, path in enumerate(paths, 1):
        result = shop.run("--shard", f"{number}/3")
        assert result["candidatesGenerated"] < alone["candidatesGenerated"]
        path.write_text(json.dumps(result))
    shop.git("clone", "-q", shop.path, tmp_path / "clone")
    clone = Repo(tmp_path / "clone")

    merged = clone.cli("merge", *paths, "--json", "--record")

    assert merged.returncode == 2
    assert essence(merged.json) == essence(alone)
    recorded = sorted(path.stem for path in clone.path.glob(".adlc/gate-defeats/*.json"))
    assert recorded == sorted(one["id"] for one in alone["defeats"])


def test_two_workers_with_one_killed_midway(shop, alone, cluster):
    doomed, survivor, over = cluster.worker(), cluster.worker(), threading.Event()
    assert doomed.address != survivor.address

    def kill():
        # Only judging a candidate applies a patch: preflight does not.
        cluster.wait_until(lambda: doomed.sandboxes("apply") or over.is_set())
        doomed.stop()

    with ThreadPoolExecutor() as threads:
        threads.submit(kill)
        try:
            result = shop.run("--scheduler", cluster.address)
        finally:
            over.set()

    assert essence(result) == essence(alone)
    assert (result["exitCode"], result["outcomes"]) == (2, alone["outcomes"])
    assert sum("was lost" in warning for warning in result["warnings"]) == 1
    assert survivor.labs() == survivor.sandboxes() == []
