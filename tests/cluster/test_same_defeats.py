"""However the work is split, the same defeats are found as on one machine."""

import json
from concurrent.futures import ThreadPoolExecutor

from support import Repo


def essence(result):
    defeats = [(one["id"], one["kind"], one["diff"], one["setup"]) for one in result["defeats"]]
    return result["summary"], result["reasons"], defeats, [gate["claims"] for gate in result["gates"]]


def test_three_merged_shards(shop, tmp_path):
    paths = [tmp_path / f"{number}.json" for number in (1, 2, 3)]
    for number, path in enumerate(paths, 1):
        path.write_text(shop.cli(*shop.flags, "--shard", f"{number}/3").stdout)
    shop.git("clone", "-q", shop.path, tmp_path / "clone")
    clone = Repo(tmp_path / "clone")

    merged = clone.cli("merge", *paths, "--json", "--record")

    assert merged.returncode == 2
    assert essence(merged.json) == essence(shop.alone)
    assert all(
        json.loads(path.read_text())["candidatesGenerated"] < shop.alone["candidatesGenerated"]
        for path in paths
    )
    recorded = sorted(path.stem for path in clone.path.glob(".adlc/gate-defeats/*.json"))
    assert recorded == sorted(one["id"] for one in shop.alone["defeats"])


def test_two_workers_with_one_killed_midway(shop, cluster):
    doomed, survivor = cluster.worker(), cluster.worker()
    assert doomed.address != survivor.address
    with ThreadPoolExecutor() as threads:
        running = threads.submit(shop.cli, *shop.flags, "--scheduler", cluster.address, env=cluster.env)
        # Only judging a candidate applies a patch: preflight does not.
        cluster.wait_until(lambda: doomed.sandboxes("apply") or running.done())
        doomed.stop()
        done = running.result()

    assert done.returncode == 2, done.stderr
    assert essence(done.json) == essence(shop.alone)
    assert done.json["outcomes"] == shop.alone["outcomes"]
    assert sum("was lost" in warning for warning in done.json["warnings"]) == 1
    assert survivor.labs() == survivor.sandboxes() == []
