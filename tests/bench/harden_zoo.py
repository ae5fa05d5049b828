"""Record, harden, commit and replay each case of a zoo of gates, then try honest work on it.

    python tests/bench/harden_zoo.py ZOO [NAME...] [--keep DIR] [--again]

ZOO is a folder with `cases.toml` and the program `zoo`. With --keep, each case is recorded once and reused.
With --again, each hardened case is also fuzzed afresh.
"""

import argparse
import json
import os
import shutil
import subprocess
import sys
import tempfile
import tomllib
from collections import Counter
from pathlib import Path

TOOL = Path(sys.executable).with_name("gate-fuzzing")
GIT = ["git", "-c", "user.name=bench", "-c", "user.email=bench@example.invalid"]
LEAST = 0.75
REMARKS = {".py": "# An honest note.\n", ".js": "// An honest note.\n"}
FROZEN = ("freeze-integrity", "generated-current")


def run(repo, *argv, check=True):
    done = subprocess.run(argv, cwd=repo, capture_output=True, text=True, errors="replace")
    if check and done.returncode:
        sys.exit(f"{repo}: {argv} failed:\n{done.stdout}{done.stderr}")
    return done


def commit(repo, message):
    run(repo, *GIT, "add", "-A")
    run(repo, *GIT, "commit", "-q", "--allow-empty", "-m", message)


def recorded(zoo, name, keep):
    repo = keep / name
    if not repo.exists():
        partial = keep / f"{name}.partial"
        shutil.rmtree(partial, ignore_errors=True)
        run(keep, zoo / "zoo", "make", name, partial)
        run(partial, TOOL, "--provider", "builtin", "--record", "--witness-trials", "1", check=False)
        partial.rename(repo)
    return repo


def honest_changes(repo, case):
    """By name, the text to append to each file."""
    surface = run(
        repo, "git", "ls-files", "--", *(f":(glob){glob}" for glob in case["surface"])
    ).stdout.split()
    if case["claim"] not in FROZEN:
        companions = dict.fromkeys(case.get("contract", {}).get("requires", ()), "- An honest entry.\n")
        yield "edit", {surface[-1]: REMARKS.get(Path(surface[-1]).suffix, "one more\n"), **companions}
    yield "test", {"tests/test_new.py": "def test_new():\n    assert sorted([2, 1]) == [1, 2]\n"}
    yield "dependency", {"pyproject.toml": '\n[project]\nname = "a"\ndependencies = ["httpx"]\n'}


def refused(repo, case):
    """The honest changes that the local gate rejects."""
    for name, files in list(honest_changes(repo, case)):
        run(repo, *GIT, "checkout", "-q", "-B", "honest", "main")
        for path, text in files.items():
            (repo / path).parent.mkdir(exist_ok=True)
            with (repo / path).open("a") as file:
                file.write(text)
        commit(repo, name)
        if run(repo, TOOL, "gate", "--base", "main", check=False).returncode:
            yield name
        run(repo, *GIT, "checkout", "-q", "main")


def score(name, case, repo, again):
    if not list(repo.glob(".adlc/gate-defeats/*.json")):
        print(f"{name:22} no defeat")
        return Counter()
    proposal = json.loads(run(repo, TOOL, "harden", "--write", "--json").stdout)
    commit(repo, "Harden")
    replay = json.loads(run(repo, TOOL, "replay", "--json", "--witness-trials", "1", check=False).stdout)
    fixed = {row["id"] for row in replay["results"] if row["status"] == "fixed"}
    holes = [row for row in proposal["defeats"] if row["kind"] != "dead-gate"]
    left = [row for row in proposal["defeats"] if row["id"] not in fixed]
    wrong = [f"UNEXPLAINED {row['id']}" for row in left if row["status"] == "closed" or not row["advice"]]
    wrong += [f"REFUSES AN HONEST {what}" for what in refused(repo, case)] if proposal["rules"] else []
    notes = [f"left {row['id'].removeprefix(f'{name}-' + case['claim'] + '-')}" for row in left]
    if again:
        result = json.loads(run(repo, TOOL, "--provider", "builtin", "--json", check=False).stdout)
        notes.append(f"then {result['summary']} {[d['operator'] for d in result['defeats']] or ''}")
    caught = sum(row["id"] in fixed for row in holes)
    print(f"{name:22} {caught}/{len(holes)}  {'; '.join(wrong + notes + proposal['warnings'])}", flush=True)
    return Counter(caught=caught, holes=len(holes), wrong=len(wrong))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("zoo", type=lambda text: Path(text).resolve(), nargs="?")
    parser.add_argument("names", nargs="*")
    parser.add_argument("--keep", type=lambda text: Path(text).resolve())
    parser.add_argument("--again", action="store_true")
    args = parser.parse_intermixed_args()
    if args.zoo is None:
        print("harden_zoo: skipped, since no zoo was given.")
        return 0
    cases, total = tomllib.loads((args.zoo / "cases.toml").read_text()), Counter()
    os.environ["PATH"] = run(".", args.zoo / "zoo", "path").stdout.strip()
    with tempfile.TemporaryDirectory() as scratch:
        keep = args.keep or Path(scratch)
        keep.mkdir(parents=True, exist_ok=True)
        for name in args.names or cases:
            repo = shutil.copytree(recorded(args.zoo, name, keep), Path(scratch, "work", name), symlinks=True)
            total += score(name, cases[name], repo, args.again)
    print(f"{total['caught']} of {total['holes']} blind spots and hatches caught, {total['wrong']} faults")
    return int(total["caught"] < LEAST * total["holes"] or total["wrong"] > 0)


if __name__ == "__main__":
    sys.exit(main())
