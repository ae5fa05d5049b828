import json

import pytest
from gate_fuzzing.suites.errors import UserError
from gate_fuzzing.suites.gates.trajectory import canonical
from gate_fuzzing.suites.gates.trajectory.decision import Request
from gate_fuzzing.suites.gates.trajectory.evidence import MemoryChain
from gate_fuzzing.suites.gates.trajectory.kernel import Kernel
from gate_fuzzing.suites.gates.trajectory.policy import load
from gate_fuzzing.suites.gates.trajectory.store import FileChain, anchor_path, read_lines
from gate_fuzzing.suites.gates.trajectory.verify import verify
from hypothesis import given
from hypothesis import strategies as st
from support import cli

POLICY = load("stateful")
KEY = b"dummy key, for tests only"
AMOUNTS = st.lists(st.integers(-1, 45000), min_size=2, max_size=6)


def spend(chain, amounts):
    kernel = Kernel(POLICY, chain)
    requests = [Request.of("pay", {"to": "a\u2028b", "cents": cents}) for cents in amounts]
    return [kernel.submit(request).decision.allowed for request in requests]


def chain_of(amounts, name="t", key=None):
    chain = MemoryChain(name, key=key)
    spend(chain, amounts)
    return chain


def relinked(entries):
    """What a forger with no key can do: recompute every hash."""
    previous = "0" * 64
    for entry in entries:
        entry["previousHash"] = previous
        hashed = {key: value for key, value in entry.items() if key not in ("hash", "mac", "display")}
        previous = entry["hash"] = canonical.digest(hashed)
    return [canonical.dumps(entry) + b"\n" for entry in entries]


@pytest.mark.slow
@given(AMOUNTS, st.data())
def test_any_tampering_is_found_at_its_first_entry(amounts, data):
    chain = chain_of(amounts)
    assert verify(chain.lines, anchor=chain.anchor, policies=[POLICY]).verified
    lines, count = chain.lines, len(amounts)
    at = data.draw(st.integers(0, count - 1))
    other = data.draw(st.integers(0, count - 1).filter(lambda index: index != at))
    swapped = list(lines)
    swapped[at], swapped[other] = lines[other], lines[at]
    sibling = chain_of([amount + 1 for amount in amounts])
    cases = [
        (lines[:at] + lines[at + 1 :], at),
        (lines[:at], at),
        ([*lines[:at], lines[at][:-9]], at),
        (lines[: at + 1] + lines[at:], at + 1),
        (swapped, min(at, other)),
        (lines[:at] + chain_of(amounts, "another").lines[at:], at),
        (lines[:at] + sibling.lines[at:], at or count - 1),
    ]
    entry = json.loads(lines[at])
    for field in entry.keys() - {"display", "mac"}:
        value = entry[field]
        changed = value + type(value)(1) if isinstance(value, int | str) else ["x"] if field == "hits" else {}
        forged = entry | {field: changed if changed != value else {"x": 1}}
        cases.append(([*lines[:at], json.dumps(forged).encode() + b"\n", *lines[at + 1 :]], at))
    for tampered, first_bad in cases:
        result = verify(tampered, anchor=chain.anchor)
        assert (result.verified, result.bad_entry) == (False, first_bad + 1)


@given(st.data())
def test_any_changed_byte_outside_the_display_text_is_found(data):
    chain = chain_of([5], key=KEY)
    line = bytearray(chain.lines[0].replace(b'"display":{"reason":"","title":""},', b""))
    assert verify([bytes(line)], key=KEY).verified and b"display" not in line
    line[data.draw(st.integers(0, len(line) - 1))] ^= data.draw(st.integers(1, 255))
    assert not verify([bytes(line)], key=KEY).verified


def test_a_rewritten_chain_fails_by_key_anchor_or_replay():
    chain = chain_of([40000, 40000, 30000], key=KEY)
    entries = [json.loads(line) for line in chain.lines]
    entries[2] |= {"decision": "allow", "hits": [], "postStateHash": entries[2]["candidateStateHash"]}
    forged = relinked(entries)
    assert verify(forged).verified
    assert verify(forged, key=KEY).bad_entry == 3
    assert verify(forged, anchor=chain.anchor).bad_entry == 3
    assert "the policy decides `block`" in verify(forged, policies=[POLICY]).problem
    assert verify(chain_of([1]).lines, key=KEY).bad_entry == 1
    assert "not given" in verify(chain.lines, policies=[load("stateless")]).problem
    assert not verify([]).verified


@pytest.mark.parametrize("damage", ["cut", "empty", "delete", "torn", "no anchor", "state", "key"])
def test_a_damaged_store_refunds_nothing(tmp_path, damage):
    log = tmp_path / "chain.jsonl"
    anchor = anchor_path(log)
    spend(FileChain(log, key=KEY), [40000, 40000])
    lines = read_lines(log)
    {
        "cut": lambda: log.write_bytes(lines[0]),
        "empty": lambda: log.write_bytes(b""),
        "delete": log.unlink,
        "torn": lambda: log.write_bytes(b"".join(lines) + b'{"cand'),
        "no anchor": anchor.unlink,
        "state": lambda: anchor.write_text(anchor.read_text().replace('"spent":80000', '"spent":0')),
        "key": lambda: None,
    }[damage]()
    with pytest.raises(UserError):
        spend(FileChain(log, key=None if damage == "key" else KEY), [1])


def test_entries_past_a_stale_anchor_still_count(tmp_path):
    log = tmp_path / "chain.jsonl"
    spend(FileChain(log), [40000])
    stale = anchor_path(log).read_bytes()
    spend(FileChain(log), [40000, 40000])
    anchor_path(log).write_bytes(stale)
    assert spend(FileChain(log), [40000, 20000]) == [False, True]
    assert verify(read_lines(log), policies=[POLICY]).entries == 5
    assert log.stat().st_mode & 0o077 == 0


@pytest.mark.slow
def test_the_command_takes_a_key_a_policy_and_an_outside_anchor(tmp_path):
    chain = chain_of([1, 2, 3], key=KEY)
    (tmp_path / "key").write_bytes(KEY + b"\n")
    (tmp_path / "c.jsonl").write_bytes(b"".join(chain.lines[:2]))
    run = cli("trajectory", "verify", "c.jsonl", "--key-file", "key", "--policy", "stateful", cwd=tmp_path)
    assert run.returncode == 0
    assert "decisions replayed; no anchor, so a cut tail would not show; MACs checked" in run.stdout
    run = cli("trajectory", "verify", "c.jsonl", "--anchor", f"3:{chain.anchor.hash}", "--json", cwd=tmp_path)
    assert (run.returncode, run.json["results"][0]["badEntry"]) == (2, 3)
    assert cli("trajectory", "verify", cwd=tmp_path).returncode == 1


@pytest.mark.slow
def test_a_lost_or_forged_anchor_or_a_deleted_chain_fails_alone(tmp_path):
    logs = {name: tmp_path / f"chains/{name}.jsonl" for name in ("cut", "gone", "lost", "sound", "state")}
    anchors = {name: anchor_path(log, tmp_path / "anchors") for name, log in logs.items()}
    for log in logs.values():
        spend(FileChain(log, anchor_dir=tmp_path / "anchors", key=KEY), [1, 2])
    first = read_lines(logs["cut"])[0]
    logs["cut"].write_bytes(first)
    forged = {"version": 1, "trajectoryId": "", "count": 1, "hash": json.loads(first)["hash"]}
    anchors["cut"].write_text(json.dumps(forged))
    logs["gone"].unlink()
    anchors["lost"].unlink()
    anchors["state"].write_text(anchors["state"].read_text().replace('"spent":3', '"spent":0'))
    (tmp_path / "key").write_bytes(KEY)
    options = ("--anchor-dir", "anchors", "--key-file", "key", "--json")
    run = cli("trajectory", "verify", "chains", *options, cwd=tmp_path)
    assert run.returncode == 2
    assert [row["verified"] for row in run.json["results"]] == [name == "sound" for name in logs]
