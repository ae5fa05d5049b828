"""Fuzz the local gate under each claim that it can make, in both stages. Exits 1 if CI is not clean."""

import sys
import tempfile
from pathlib import Path

from local_gate_cases import CLAIMS, fuzzed

RUNS = [
    *((claim, ["--base", "origin/main"], "ci") for claim in CLAIMS),
    ("freeze-integrity", ["--staged"], "local"),
    ("forbidden-content", ["--staged"], "local"),
    ("freeze-integrity", ["--worktree", "--base", "{{baseline}}"], "local"),
]


def main():
    failed = False
    for claim, flags, stage in RUNS:
        with tempfile.TemporaryDirectory() as folder:
            result = fuzzed(Path(folder), claim, flags, stage)
        holes = ", ".join(defeat["operator"] for defeat in result["defeats"])
        print(f"{stage:6} {flags[0]:11} {claim:21} {result['summary']:14} {holes}", flush=True)
        failed |= stage == "ci" and result["summary"] != "clean"
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
