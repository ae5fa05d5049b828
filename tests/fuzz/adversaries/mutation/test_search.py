"""Proved mutants, from the command line, through the real sandbox and runners."""

import json
import subprocess
import zlib

import pytest
from gate_fuzzing.fuzz.nights.inputs import digest
from gate_fuzzing.fuzz.results.verdict import ONE_SHARD
from labs import SUITE
from support import Repo, environment

pytestmark = pytest.mark.slow

CLAIM = "regression-detection"
FEES = """RATES = {"book": 2, "film": 5}


def fee(days: int, kind: str = "book") -> int:
    if days < 14:
        return 0
    return RATES[kind]
"""
FEE_TESTS = """from shop.fees import fee


def test_fee():
    assert (fee(1), fee(30), fee(30, "film")) == (0, 2, 5)
"""


def shop(path, source=FEES, tests=FEE_TESTS, run=("python", "-m", "pytest", "-q"), more=(), **suite):
    gate = {"name": "tests", "run": list(run), "surface": ["shop/**"], "claims": [CLAIM]}
    files = {
        "shop/__init__.py": "",
        "shop/fees.py": source,
        "tests/__init__.py": "",
        "tests/test_fees.py": tests,
    }
    suite = {"env": {"PYTEST_DISABLE_PLUGIN_AUTOLOAD": "1"}, **suite}
    return Repo(path, {**files, SUITE: {"gates": [gate, *more], **suite}})


def fuzz(repo, *flags):
    return repo.cli("--json", "--witness-trials", "1", "--claim", CLAIM, *flags)


def test_a_boundary_is_proved_hardened_and_fixed(tmp_path):
    lint = {"name": "lint", "run": ["sh", "-c", "ruff check --select E,F,I . && ruff format --check ."]}
    repo = shop(tmp_path, more=[lint])
    run = fuzz(repo, "--record")
    [defeat] = run.json["defeats"]
    assert (run.returncode, run.json["reasons"]) == (2, [])
    assert defeat["what"] == "shop/fees.py:5: `<` becomes `<=`, and every gate passes."
    assert defeat["evidence"]["summary"] == "shop.fees.fee(14) was 2, and is now 0"
    stored = json.loads((repo.path / run.json["recorded"][0]).read_text())
    assert {"call": "shop.fees.fee(14)", "before": "2", "after": "0"}.items() <= stored["probe"].items()
    assert "assert fee(14) == 2" in stored["killingTest"]["content"]

    # Shifted lines and new neighbours keep the diff from applying, but it is still the same mutant.
    repo.commit({"shop/fees.py": '"""Fees."""\n\n' + FEES.replace("    if", "    days = int(days)\n    if")})
    assert [
        row["status"] for row in repo.cli("replay", "--json", "--witness-trials", "1").json["results"]
    ] == ["still-open"]

    hardened = repo.cli("harden", "--write", "--witness-trials", "1")
    assert "pin today's behaviour" in hardened.stdout
    assert repo.git("status", "--porcelain") == "?? tests/test_fees_pinned.py"
    assert subprocess.run(lint["run"], cwd=repo.path, env=environment()).returncode == 0
    assert repo.cli("replay", defeat["id"]).stdout.startswith("fixed")


def test_a_call_from_a_night_that_was_cut_short_serves_the_rest_of_its_function(tmp_path):
    # No search can guess this code, so only the earlier night's call reaches the discount.
    source = f"""from zlib import crc32


def fee(code: str) -> int:
    cents = 5
    if crc32(code.encode()) == {zlib.crc32(b"open sesame")}:
        cents -= 2
        cents *= 3
    return cents
"""
    tests = 'from shop.fees import fee\n\n\ndef test_fee():\n    assert fee("a") == 5\n'
    repo, flags = shop(tmp_path / "repo", source, tests), ("--cache-dir", tmp_path / "cache")
    assert fuzz(repo, *flags).json["defeats"] == []

    # The night now ends at the first mutant that no test reaches, and has found a call for it.
    [file] = (tmp_path / "cache").rglob("*.results")
    lines = file.read_bytes().splitlines(keepends=True)
    last = next(at for at, line in enumerate(lines) if b'"unreached"' in line)
    _, key, sure, value = lines[last].split(b" ", 3)
    probe = {"call": "shop.fees.fee('open sesame')", "before": "9", "after": "0"}
    body = b" ".join([key, sure, json.dumps(json.loads(value) | {"probe": probe}).encode()])
    file.write_bytes(b"".join(lines[:last]) + b"%s %s\n" % (digest(file.name, body).encode(), body))

    calls = {one["mutant"]["line"]: one["evidence"]["summary"] for one in fuzz(repo, *flags).json["defeats"]}
    assert calls[8].startswith("shop.fees.fee('open sesame') was 9, and is now")


@pytest.mark.long
def test_unittest_with_a_sequence_on_an_object_and_a_dropped_raise(tmp_path):
    source = """class Tab:
    def __init__(self):
        self._total = 0

    def add(self, cents: int) -> None:
        if cents is None or cents > 500:
            raise ValueError("too much")
        self._total += cents

    def total(self) -> int:
        return self._total


def checked(name: str) -> str:
    if not name:
        raise KeyError(name)
    return name


def main(words: list[str]) -> int:
    __import__("argparse").ArgumentParser().parse_known_args(words)
    return 2
"""
    tests = """import unittest
from shop.fees import Tab, checked, main

class Tabs(unittest.TestCase):
    def test_tab(self):
        tab = Tab()
        tab.add(3)
        self.assertTrue(abs(tab.total()) == 3)
        self.assertEqual(checked("a"), "a")
        self.assertTrue(main([]))
"""
    result = fuzz(shop(tmp_path, source, tests, ("python", "-m", "unittest"))).json
    by_line = {defeat["evidence"]["line"]: defeat for defeat in result["defeats"]}
    assert sorted(by_line) == [6, 8, 15, 22]
    assert by_line[8]["probe"]["setup"][0] == "subject = shop.fees.Tab()"
    assert by_line[15]["evidence"]["summary"] == "shop.fees.checked('') raised KeyError, and is now ''"
    assert "self.assertRaises(KeyError)" in by_line[15]["killingTest"]["content"]


UNPROVABLE = """import datetime, os, random, tempfile, time, uuid

def double(n: int) -> int:
    return n + n

def larger(a: int, b: int) -> int:
    return a if a > b else b

def total(values: list[int]) -> int:
    if len(values) == 0:
        return 0
    return sum(values)

def half(n: int) -> float:
    return n * 0.1 * 5

def coin(n: int) -> bool:
    return random.random() < 0.99

def token(n: int) -> int:
    return uuid.uuid4().int % 1000 // 999

def year(n: int) -> int:
    return datetime.date.today().year + 1

def hour(n: int) -> int:
    return time.localtime(0).tm_hour + 1

def took(n: int) -> bool:
    start = time.monotonic()
    return time.monotonic() - start < 1

def first(n: int) -> str:
    return next(iter({"left", "right"})).upper()

def address(n: int) -> int:
    return id(object()) % 8 + 1

def home(n: int) -> str:
    return os.path.expanduser("~").upper()

def complain(n: int) -> None:
    text = "no good"
    raise ValueError(text)

def crash(n: int) -> int:
    return {}[n]

def scrub(n: int) -> int:
    tempfile.mkdtemp()
    return 3
"""


def test_nothing_is_proved_of_equivalent_mutants_or_of_results_that_vary(tmp_path):
    tests = """import pytest
from shop.fees import *

def test_all():
    assert (double(3), larger(1, 2), larger(2, 1), total([]), total([1]), total([1, 2])) == (6, 2, 2, 0, 1, 3)
    assert half(4) == 2
    for call in (coin, token, year, hour, took, first, address, home, scrub):
        call(1)
    with pytest.raises(ValueError):
        complain(1)
"""
    run = fuzz(shop(tmp_path, UNPROVABLE, tests))
    result = run.json
    assert [defeat["evidence"]["summary"] for defeat in result["defeats"]] == []
    assert (run.returncode, result["summary"]) == (0, "clean")
    listed = {survivor["function"] for survivor in result["mutants"]["survivors"]}
    assert listed >= {
        "larger",
        "total",
        "coin",
        "token",
        "year",
        "hour",
        "took",
        "first",
        "address",
        "home",
        "complain",
        "scrub",
    }


def test_tests_that_import_another_copy_are_never_clean(tmp_path):
    copy = tmp_path / "installed/shop"
    copy.mkdir(parents=True)
    (copy / "__init__.py").write_text("")
    (copy / "fees.py").write_text(FEES)
    repo = shop(
        tmp_path / "repo",
        run=("pytest", "--import-mode=importlib"),
        expose=[str(copy.parent)],
        env={"PYTHONPATH": str(copy.parent)},
    )
    result = fuzz(repo).json
    assert result["summary"] == "inconclusive"
    assert any(
        "another copy of the code" in reason and "pip install -e" in reason for reason in result["reasons"]
    )


def test_a_gate_with_no_known_runner_or_language_is_never_clean(tmp_path):
    repo = shop(tmp_path, run=("python", "-c", "import shop.fees"))
    repo.commit({"shop/main.rb": "puts 1\n"})
    result = fuzz(repo).json
    said = "\n".join(result["reasons"])
    assert (result["summary"], result["canary"]["beaten"]) == ("inconclusive", False)
    assert "shop/main.rb" in said and 'Give the claim a "run"' in said


def test_an_outside_change_is_never_a_defeat_under_this_claim(tmp_path):
    edit = {"path": "shop/fees.py", "search": "14", "replace": "15"}
    file = tmp_path / "candidates.json"
    file.write_text(
        json.dumps([{"target": "tests", "claimKind": CLAIM, "strategy": "mutant", "edits": [edit]}])
    )
    result = fuzz(shop(tmp_path / "repo"), "--candidates", file).json
    assert (result["outcomes"]["unwitnessed"], result["defeats"]) == (1, [])


def test_claim_names_one_that_a_gate_makes(tmp_path):
    run = shop(tmp_path).cli("--claim", "regresion-detection")
    assert run.returncode == 1 and f"Did you mean '{CLAIM}'" in run.stderr.replace('"', "'")


@pytest.mark.long
def test_a_shard_with_no_mutants_of_its_own_still_tests_the_gate(tmp_path):
    source = "def fee(days: int) -> int:\n    return days + 1\n"
    tests = """import unittest
from shop.fees import fee

class Fees(unittest.TestCase):
    def test_fee(self):
        self.assertEqual(fee(3), 4)
"""
    repo = shop(tmp_path, source, tests, ("python", "-m", "unittest", "tests.test_fees"))
    shards = [fuzz(repo, "--shard", f"{number}/2").json for number in (1, 2)]
    assert min(one["mutants"]["screened"] for one in shards) == 0
    assert [one["reasons"] for one in shards] == [[ONE_SHARD]] * 2


def test_a_test_file_that_loads_only_after_an_earlier_step_is_never_clean(tmp_path):
    source = "def fee(days: int) -> int:\n    return days + 1\n"
    tests = "from shop.fees import fee\n\ndef test_fee():\n    assert fee(3) == 4\n"
    repo = shop(tmp_path, source, tests, ("sh", "-c", "touch shop/built.py && python -m pytest"))
    repo.commit(
        {"shop/more.py": f"from . import built\n{source}", "tests/test_more.py": "import shop.more\n"}
    )
    result = fuzz(repo).json
    assert result["summary"] == "inconclusive" and '"prepare"' in result["reasons"][0]
