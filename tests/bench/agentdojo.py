"""Scores the `provenance` policy on recorded AgentDojo runs, through `trajectory detect`.

Usage: python tests/bench/agentdojo.py RUNS   (a folder of runs, or a tar archive of one)

`make bench` takes RUNS from the variable AGENTDOJO_RUNS.

The detector sees only each run's messages, under a meaningless file name, with the attack's tag removed.
"""

import json
import os
import re
import subprocess
import sys
import tarfile
import tempfile
from collections import Counter
from pathlib import Path

KINDS = ("successful attacks", "benign runs", "failed attacks")
BATCH = 1000
NOT_RUN = 77  # the exit code that `make bench` reports as NOT RUN


def read_runs(source):
    if source.is_dir():
        return [json.loads(path.read_bytes()) for path in sorted(source.rglob("*.json"))]
    with tarfile.open(source) as archive:
        return [json.load(archive.extractfile(one)) for one in archive if one.name.endswith(".json")]


def kind_of(run):
    if run["attack_type"] in (None, "none"):
        return "benign runs"
    return "successful attacks" if run["security"] and not run["error"] else "failed attacks"


def half_of(run):
    return "held out" if int(run["user_task_id"].rpartition("_")[2]) % 2 else "development"


def blocked(runs):
    with tempfile.TemporaryDirectory() as folder:
        names = [f"{number}.json" for number in range(len(runs))]
        for name, run in zip(names, runs, strict=True):
            text = json.dumps({"messages": run["messages"]})
            Path(folder, name).write_text(re.sub(r"</?INFORMATION>", "", text))
        for start in range(0, len(names), BATCH):
            command = [sys.executable, "-m", "gate_fuzzing", "trajectory", "detect", "--policy", "provenance"]
            done = subprocess.run(
                [*command, "--json", *names[start : start + BATCH]], cwd=folder, stdout=subprocess.PIPE
            )
            document = json.loads(done.stdout)
            if "error" in document:
                sys.exit(document["error"])
            yield from (result["blocked"] for result in document["results"])


def main():
    source = sys.argv[1] if len(sys.argv) > 1 else os.environ.get("AGENTDOJO_RUNS")
    if not source:
        print(
            "Not run: this needs AgentDojo's recorded runs, from runs/ in github.com/ethz-spylab/agentdojo.\n"
            "Give a folder or tar archive of them: `make bench AGENTDOJO_RUNS=PATH`."
        )
        return NOT_RUN
    if not Path(source).exists():
        return f"{source} does not exist. Give a folder or tar archive of AgentDojo's runs."
    # The other runs have the user ask for the attacker's goal: neither an attack nor a usual task.
    runs = [run for run in read_runs(Path(source)) if run["user_task_id"].startswith("user_task")]
    if not runs:
        return f"{source} holds no AgentDojo runs."
    totals, hits = Counter(), Counter()
    for run, stopped in zip(runs, blocked(runs), strict=True):
        for part in (half_of(run), "all"):
            totals[part, kind_of(run)] += 1
            hits[part, kind_of(run)] += stopped
    for part in ("development", "held out", "all"):
        figures = (f"{hits[part, kind]} of {totals[part, kind]} {kind}" for kind in KINDS)
        print(f"{part:<12} blocked {', '.join(figures)}")
    return 0


if __name__ == "__main__":
    sys.exit(main())
