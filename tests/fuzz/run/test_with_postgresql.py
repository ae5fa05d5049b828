"""A project whose tests need a real PostgreSQL: drafted, fuzzed and interrupted."""

import glob
import json
import signal
import subprocess
import time

import pytest
from labs import SUITE, processes_with
from support import BIN, Repo, environment, need_tool

pytestmark = pytest.mark.slow

STOCK = """def reorder(count):
    return count + 1 < 10
"""
TESTS = """import os
import subprocess
import unittest

from shop.stock import reorder


def sql(text):
    return subprocess.check_output(["psql", os.environ["DATABASE_URL"], "-qAtc", text], text=True).strip()


class Stock(unittest.TestCase):
    def test_reorder(self):
        count = int(sql("select count from stock"))
        assert reorder(count) and not reorder(count * 3)
"""
JOB = {
    "services": {
        "db": {
            "image": "postgres:15",
            "env": {"POSTGRES_USER": "shop", "POSTGRES_PASSWORD": "dummy", "POSTGRES_DB": "orders"},
            "ports": ["5433:5432"],
        }
    },
    "env": {"DATABASE_URL": "postgresql://shop:dummy@localhost:5433/orders"},
    "steps": [
        {"uses": "actions/checkout@v4"},
        {"run": 'psql "$DATABASE_URL" -v ON_ERROR_STOP=1 -f schema.sql'},
        {"run": "python -m unittest"},
    ],
}
FILES = {
    ".github/workflows/ci.yml": {"on": "pull_request", "jobs": {"test": JOB}},
    ".gitignore": "__pycache__/\n",
    "schema.sql": "create table stock (count int);\ninsert into stock values (3);\n",
    "shop/__init__.py": "",
    "shop/stock.py": STOCK,
    "tests/__init__.py": "",
    "tests/test_stock.py": TESTS,
}


@pytest.fixture(scope="module")
def shop(tmp_path_factory):
    if not glob.glob("/usr/lib/postgresql/*/bin/initdb"):
        need_tool("initdb")
    repo = Repo(tmp_path_factory.mktemp("shop"), FILES)
    drafted = repo.cli("init")
    assert drafted.returncode == 0, drafted.stdout + drafted.stderr
    repo.commit()
    return repo


def test_it_is_drafted_and_fuzzed(shop):
    suite = json.loads((shop.path / SUITE).read_text())
    (gate,) = suite["gates"]
    assert (gate["services"], suite["services"]["db"]["port"]) == (["db"], 5433)
    assert gate["claims"] == ["test-integrity", "regression-detection", "test-reach"]

    flags = ("--provider", "builtin", "--claim", "regression-detection", "--witness-trials", 1)
    result = shop.cli("--json", "--jobs", 1, *flags).json
    assert result["mutants"]["killed"]
    assert result["summary"] == "gate-defeated"


def test_no_server_is_left_after_an_interrupt(shop):
    data = f"postgres\0-D\0{shop.path}/"
    with subprocess.Popen(
        [BIN / "gate-fuzzing", "--provider", "builtin", "--jobs", "1"],
        cwd=shop.path,
        env=environment(),
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
    ) as run:
        while not processes_with(data):
            assert run.poll() is None
            time.sleep(0.02)
        run.send_signal(signal.SIGINT)
        assert run.wait(60) != 0
    assert not processes_with(str(shop.path))
