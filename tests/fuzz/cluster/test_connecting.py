import json
import socket
import sys

import dask.config
import pytest
from distributed.security import Security
from gate_fuzzing.fuzz.cluster import open_cluster
from gate_fuzzing.fuzz.cluster.link import open_link, parse_address
from gate_fuzzing.fuzz.cluster.messages import Patience, code_hash
from gate_fuzzing.suites.errors import UserError


@pytest.mark.parametrize(
    ("given", "address", "is_exposed"),
    [
        ("127.0.0.1:9", "tcp://127.0.0.1:9", False),
        ("tcp://[::1]:9/", "tcp://[::1]:9", False),
        ("localhost", "tcp://localhost:8786", False),
        ("build.example.invalid:9", "tcp://build.example.invalid:9", True),
        ("tls://build.example.invalid", "tls://build.example.invalid:8786", False),
    ],
)
def test_addresses(given, address, is_exposed):
    assert parse_address(given) == (address, is_exposed)


@pytest.mark.parametrize(
    "given", [" ", "tcp://", ":8786", "inproc://a/1/2", "http://a:1", "a:0", "a:70000", "a b"]
)
def test_what_is_no_address(given):
    with pytest.raises(UserError, match="tcp://HOST:PORT"):
        parse_address(given)


def test_a_packaged_gate_s_data_is_part_of_what_both_ends_must_share(tmp_path):
    before = code_hash(tmp_path)
    (tmp_path / "suites/gates/local/data").mkdir(parents=True)
    (tmp_path / "suites/gates/local/data/markers.toml").write_text("another = 1\n")
    assert code_hash(tmp_path) != before


async def test_without_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    with pytest.raises(UserError, match=r"gate-fuzzing\[cluster\]"):
        async with open_cluster("127.0.0.1:9", None, print):
            pass


async def connect(address):
    async with open_link(address, print, Patience(connect=0.5)):
        pass


async def test_no_scheduler_is_listening():
    with socket.socket() as reserved:
        reserved.bind(("127.0.0.1", 0))
        with pytest.raises(UserError, match="Check that `dask scheduler` runs there"):
            await connect(f"127.0.0.1:{reserved.getsockname()[1]}")


def tls_settings(folder):
    """Dask's settings for one throwaway certificate, which is its own authority."""
    folder.mkdir()
    made = Security.temporary()
    (folder / "cert.pem").write_text(made.tls_client_cert)
    (folder / "key.pem").write_text(made.tls_client_key)
    roles = ("client", "scheduler", "worker")
    settings = {f"{role}.{part}": folder / f"{part}.pem" for role in roles for part in ("cert", "key")}
    return {
        f"distributed.comm.tls.{name}": str(path)
        for name, path in (settings | {"ca-file": folder / "cert.pem"}).items()
    }


@pytest.mark.slow
async def test_tls(shop, own_cluster, tmp_path):
    ours, strangers = tls_settings(tmp_path / "ours"), tls_settings(tmp_path / "strangers")
    env = {"DASK_" + name.upper().replace(".", "__").replace("-", "_"): path for name, path in ours.items()}
    cluster = own_cluster("--protocol", "tls", env=env)
    assert cluster.worker().address.startswith("tls://127.0.0.1:")
    edit = {"path": "migrations/001.sql", "content": "changed\n"}
    (tmp_path / "one.json").write_text(
        json.dumps([{"target": "frozen", "claimKind": "freeze-integrity", "edits": [edit]}])
    )

    flags = ["--candidates", tmp_path / "one.json", "--scheduler", cluster.address]
    result = shop.cli("--json", "--provider", "builtin", *flags, env=cluster.env).json
    assert (result["summary"], result["outcomes"]["caught"]) == ("no-defeats", 1)

    with pytest.raises(UserError, match="no certificate is configured"):
        await connect(cluster.address)
    with pytest.raises(UserError, match="write tls://"):
        await connect(cluster.address.replace("tls", "tcp"))
    # We trust the scheduler, but it does not know us.
    authority = {name: path for name, path in ours.items() if name.endswith("ca-file")}
    with dask.config.set(strangers | authority), pytest.raises(UserError, match=r"client\.cert"):
        await connect(cluster.address)
