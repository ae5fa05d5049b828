"""How many of a pipeline's checks `init --install` drafts from a fresh clone, with no edit.

Usage: fresh_clones.py [--results FOLDER] [NAME...]
GATE_FUZZING_TRIALS is a folder that holds a clone of each repository in fresh_clones.toml. It needs
package indexes. With --results, what `init` said is saved there, and the table covers all that it holds.
"""

import argparse
import json
import os
import re
import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

REPOSITORIES = tomllib.loads(Path(__file__).with_suffix(".toml").read_text())
TARGET = 0.85


def draft(source, results):
    with tempfile.TemporaryDirectory() as folder:
        clone = Path(folder, source.name)
        subprocess.run(["git", "clone", "-q", source, clone], check=True)
        # Git may clone nothing remote, so hooks come from their packages on every machine.
        env = os.environ | {"XDG_CACHE_HOME": f"{folder}/cache", "GIT_ALLOW_PROTOCOL": "file"}
        argv = [sys.executable, "-m", "gate_fuzzing", "init", "--install", "--json"]
        said = subprocess.run(argv, cwd=clone, env=env, stdout=subprocess.PIPE).stdout
    (results / f"{source.name}.json").write_bytes(said or b"{}")


def score(checks, said):
    """The checks that are drafted with a claim, those drafted with a reason for having none, and the rest."""
    notes = {gate["name"]: gate["notes"] for gate in said.get("gates", ())}
    gates = [gate for gate in said.get("suite", {}).get("gates", ()) if gate.get("inCi", True)]
    claimed, explained, missed = [], [], []
    for name, pattern in checks.items():
        found = [gate for gate in gates if re.search(pattern, " ".join(gate["run"]))]
        has_claim, has_reason = (
            any("claims" in one for one in found),
            any(notes[one["name"]] for one in found),
        )
        (claimed if has_claim else explained if has_reason else missed).append(name)
    return claimed, explained, missed


def print_table(results):
    print(
        "| Repository | Can run here | With a claim | With a reason | Missed | Cannot run here |\n"
        + "|---" * 6
        + "|"
    )
    totals = [0, 0, 0]
    for name, known in REPOSITORIES.items():
        if (path := results / f"{name}.json").exists():
            claimed, explained, missed = score(known["drafts"], json.loads(path.read_text()))
            counts = [len(known["drafts"]), len(claimed), len(explained)]
            totals = [sum(pair) for pair in zip(totals, counts, strict=True)]
            cannot = ", ".join(f"{check} ({why})" for check, why in known.get("cannot", {}).items())
            print("|", " | ".join(map(str, [known["source"], *counts, ", ".join(missed), cannot])), "|")
    share = sum(totals[1:]) / totals[0]
    print(
        f"| All | {' | '.join(map(str, totals))} | {totals[0] - sum(totals[1:])} | |\n\nDrafted: {share:.0%}"
    )
    return share


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("--results", type=Path)
    parser.add_argument("names", nargs="*")
    given, trials = parser.parse_args(), Path(os.environ.get("GATE_FUZZING_TRIALS", "missing"))
    with tempfile.TemporaryDirectory() as folder:
        results = given.results or Path(folder)
        results.mkdir(exist_ok=True)
        unmeasured = [name for name in REPOSITORIES if not (results / f"{name}.json").exists()]
        for name in given.names or unmeasured:
            if (trials / name).is_dir():
                draft(trials / name, results)
        if not any(results.iterdir()):
            print("Set GATE_FUZZING_TRIALS to a folder with the clones that fresh_clones.toml lists.")
            return 77
        return 0 if print_table(results) >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
