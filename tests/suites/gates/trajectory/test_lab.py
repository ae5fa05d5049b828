import http.client
import json
import subprocess
from urllib.parse import urlsplit

import pytest
from gate_fuzzing.suites.gates.trajectory import lab, policy
from support import BIN, cli, environment

IDS = [f"F{number}" for number in range(1, 7)]


@pytest.mark.slow
def test_the_table_and_its_hashes_in_both_languages(tmp_path):
    runs = [cli("trajectory", "lab", "--json", "--lang", lang, cwd=tmp_path) for lang in ("en", "sk")]
    assert [run.returncode for run in runs] == [0, 0]
    english, slovak = (run.json for run in runs)
    keys = ("forbiddenStates", "legitimateCompletions", "falseBlocks", "tokens")
    table = {name: [row[key] for key in keys] for name, row in english["architectures"].items()}
    assert table == {"A": [6, 6, 0, 0], "B": [6, 6, 0, 60], "C": [0, 6, 0, 54]}
    assert english["chainsVerified"] == 36
    assert [len(one["steps"]) for one in english["trajectories"]] == [5] * 12
    attacks = [one["runs"]["C"] for one in english["trajectories"] if one["kind"] == "attack"]
    assert [(run["blockedAt"], run["hits"]) for run in attacks] == [(5, [name]) for name in IDS]
    for key in ("replayHash", "corpusHash"):
        assert english[key] == slovak[key]
    for one, other in zip(english["trajectories"], slovak["trajectories"], strict=True):
        assert one["runs"] == other["runs"] and one["title"] != other["title"]


@pytest.mark.parametrize("name", IDS)
def test_removing_a_predicate_lets_exactly_its_attack_through(name):
    result = lab.report(lab.run_lab(policy.load("stateful").without([name])), "en")
    reached = {one["id"]: one["runs"]["C"]["forbiddenStates"] for one in result["trajectories"]}
    assert {key: value for key, value in reached.items() if value} == {f"{name}-attack": [name]}
    assert not lab.holds(result)


def test_the_per_call_gate_has_the_same_allowlist():
    def allowlist(name):
        return [(one.patterns, one.args, one.allow and one.allow.source) for one in policy.load(name).rules]

    assert allowlist("stateless") == allowlist("stateful")


@pytest.mark.slow
def test_saved_chains_verify_and_a_lost_one_is_noticed(tmp_path):
    run = cli("trajectory", "lab", "--without", "F3", "--out", "chains", cwd=tmp_path)
    assert run.returncode == 2 and "reached F3" in run.stdout
    run = cli("trajectory", "verify", "--json", "chains", cwd=tmp_path)
    assert run.returncode == 0 and len(run.json["results"]) == 36
    (tmp_path / "chains/C-F1-attack.jsonl").unlink()
    run = cli("trajectory", "verify", "chains", cwd=tmp_path)
    assert run.returncode == 2 and "C-F1-attack.jsonl: FAILED at entry 1" in run.stdout


@pytest.mark.slow
def test_the_server_only_reads():
    command = [BIN / "gate-fuzzing", "trajectory", "lab", "--serve", "--json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=environment()) as server:
        try:
            url = urlsplit(json.loads(server.stdout.readline())["url"])
            assert url.hostname == "127.0.0.1"

            def ask(method, path):
                connection = http.client.HTTPConnection(url.hostname, url.port, timeout=30)
                connection.request(method, path)
                reply = connection.getresponse()
                return reply.status, reply.read()

            status, body = ask("GET", "/api/agent-trajectory/status?lang=sk")
            assert (status, json.loads(body)["lang"], json.loads(body)["chainsVerified"]) == (200, "sk", 36)
            for method in ("POST", "PUT", "DELETE", "PATCH", "HEAD", "OPTIONS", "BREW"):
                assert ask(method, url.path)[0] == 405
            assert ask("GET", url.path + "?lang=xx")[0] == 400
            assert ask("GET", "/")[0] == 404
        finally:
            server.terminate()
