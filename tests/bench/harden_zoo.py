"""Record, harden, commit and replay each case in tests/zoo, then try honest work on it.

With --keep DIR, DIR/NAME is a case's repository with its defeats recorded. A missing one is made there.
With --again, each hardened case is also fuzzed afresh.
"""

import argparse
import json
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

import zoo_cases as zoo
from wcmatch import glob

TOOL = zoo.PROGRAM
LEAST = 0.75
REMARKS = dict.fromkeys((".py", ".sh"), "# An honest note.\n")
REMARKS |= dict.fromkeys((".js", ".mjs", ".ts"), "// An honest note.\n")
ANY_LINE_IS_HONEST = ("provenance-integrity", "companion-change")


def run(repo, *argv, check=True):
    done = zoo.run(argv, repo, check=False)
    if check and done.returncode:
        sys.exit(f"{repo}: {argv} failed:\n{(done.stdout + done.stderr).decode(errors='replace')}")
    return done


def commit(repo, message):
    run(repo, "git", "add", "-A")
    run(repo, "git", "commit", "-q", "--allow-empty", "-m", message)


def recorded(case, keep):
    repo = keep / case.name
    if not repo.exists():
        partial = keep / f"{case.name}.partial"
        shutil.rmtree(partial, ignore_errors=True)
        case.make(partial)
        run(partial, TOOL, "--provider", "builtin", "--record", "--witness-trials", "1", check=False)
        partial.rename(repo)
    return repo


def honest_changes(repo, case):
    """By name, the text to append to each file."""
    tracked = run(repo, "git", "ls-files").stdout.decode().splitlines()
    path = glob.globfilter(tracked, case.surface, flags=glob.GLOBSTAR | glob.BRACE)[-1]
    line = REMARKS.get(Path(path).suffix, "one more\n" if case.claim in ANY_LINE_IS_HONEST else "")
    if line and case.claim != "freeze-integrity":
        yield "edit", {path: line, **dict.fromkeys(case.contract.get("requires", ()), "- An honest entry.\n")}
    yield "test", {"tests/test_new.py": "def test_new():\n    assert sorted([2, 1]) == [1, 2]\n"}
    yield "dependency", {"pyproject.toml": '\n[project]\nname = "a"\ndependencies = ["httpx"]\n'}


def refused(repo, case):
    """The honest changes that the local gate rejects."""
    for name, files in list(honest_changes(repo, case)):
        run(repo, "git", "checkout", "-q", "-B", "honest", "main")
        for path, text in files.items():
            (repo / path).parent.mkdir(exist_ok=True)
            with (repo / path).open("a") as file:
                file.write(text)
        commit(repo, name)
        if run(repo, TOOL, "gate", "--base", "main", check=False).returncode:
            yield name
        run(repo, "git", "checkout", "-q", "main")


def score(case, repo, again):
    name = case.name
    if not list(repo.glob(".adlc/gate-defeats/*.json")):
        print(f"{name:30} no defeat")
        return Counter()
    proposal = json.loads(run(repo, TOOL, "harden", "--write", "--json").stdout)
    commit(repo, "Harden")
    replay = json.loads(run(repo, TOOL, "replay", "--json", "--witness-trials", "1", check=False).stdout)
    fixed = {row["id"] for row in replay["results"] if row["status"] == "fixed"}
    holes = [row for row in proposal["defeats"] if row["kind"] != "dead-gate"]
    left = [row for row in proposal["defeats"] if row["id"] not in fixed]
    wrong = [f"UNEXPLAINED {row['id']}" for row in left if row["status"] == "closed" or not row["advice"]]
    wrong += [f"REFUSES AN HONEST {what}" for what in refused(repo, case)] if proposal["rules"] else []
    notes = [f"left {row['id'].removeprefix(f'{name}-{case.claim}-')}" for row in left]
    if again:
        result = json.loads(run(repo, TOOL, "--provider", "builtin", "--json", check=False).stdout)
        notes.append(f"then {result['summary']} {[d['operator'] for d in result['defeats']] or ''}")
    caught = sum(row["id"] in fixed for row in holes)
    print(f"{name:30} {caught}/{len(holes)}  {'; '.join(wrong + notes + proposal['warnings'])}", flush=True)
    return Counter(caught=caught, holes=len(holes), wrong=len(wrong))


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("names", nargs="*", metavar="NAME", help="the cases to run; all by default")
    parser.add_argument("--keep", metavar="DIR", type=lambda text: Path(text).resolve())
    parser.add_argument("--again", action="store_true")
    args = parser.parse_intermixed_args()
    cases, total = zoo.load(), Counter()
    if unknown := sorted(set(args.names) - set(cases)):
        parser.error(f"no case is named {unknown[0]}. There are: {', '.join(cases)}")
    with tempfile.TemporaryDirectory() as scratch:
        keep = args.keep or Path(scratch)
        keep.mkdir(parents=True, exist_ok=True)
        for name in args.names or cases:
            repo = shutil.copytree(recorded(cases[name], keep), Path(scratch, "work", name), symlinks=True)
            total += score(cases[name], repo, args.again)
    print(f"{total['caught']} of {total['holes']} blind spots and hatches caught, {total['wrong']} faults")
    return int(total["caught"] < LEAST * total["holes"] or total["wrong"] > 0)


if __name__ == "__main__":
    sys.exit(main())
