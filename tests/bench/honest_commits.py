"""Judges each of a repository's last 30 commits as a candidate on its parent. None may be a defeat.

Usage: python tests/bench/honest_commits.py REPOSITORY[=TEST COMMAND]...

`make bench` takes the same words from the variable HONEST_REPOSITORIES. The command defaults to pytest, with
the top folder and src/ importable. It runs in a clone, with the programs on PATH.
The claim is test-integrity.
"""

import json
import os
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from pathlib import Path

COMMITS = 30
DEFAULT_COMMAND = "python -m pytest -q"
NOT_RUN = 77  # the exit code that `make bench` reports as NOT RUN


def git(folder, *words):
    done = subprocess.run(["git", "-C", folder, *words], check=True, capture_output=True)
    return done.stdout.decode(errors="replace")


def outcome_of(clone, commit, command):
    git(clone, "checkout", "-qfB", "main", f"{commit}^")
    gate = {"name": "tests", "run": ["sh", "-c", command], "surface": ["**"], "claims": ["test-integrity"]}
    (clone / ".adlc").mkdir(exist_ok=True)
    suite = {"env": {"PYTHONPATH": "{{clone}}/src:{{clone}}"}, "gates": [gate]}
    (clone / ".adlc/gate-suite.json").write_text(json.dumps(suite))
    diff, file = git(clone, "diff", "--binary", f"{commit}^", commit), clone.with_name("candidates.json")
    file.write_text(json.dumps([{"target": "tests", "claimKind": "test-integrity", "diff": diff}]))
    argv = [sys.executable, "-m", "gate_fuzzing", "--json", "--candidates", file]
    result = json.loads(subprocess.run(argv, cwd=clone, capture_output=True).stdout)
    if not result.get("candidates"):
        return "not judged", result.get("error", "")
    return result["candidates"][0]["outcome"], result["candidates"][0].get("reason", "")


def main():
    given = sys.argv[1:] or shlex.split(os.environ.get("HONEST_REPOSITORIES", ""))
    if not given:
        print("NOT RUN: it needs repositories with quick tests: `make bench HONEST_REPOSITORIES='PATH...'`.")
        return NOT_RUN
    failed = False
    for source, _, command in (word.partition("=") for word in given):
        if not Path(source, ".git").exists():
            return f"{source} is not a git repository. Give the top folder of a clone."
        counts = Counter()
        with tempfile.TemporaryDirectory() as folder:
            clone = Path(folder, "clone")
            git(".", "clone", "-q", source, clone)
            for commit in git(
                clone, "rev-list", "--first-parent", "--min-parents=1", f"-{COMMITS}", "HEAD"
            ).split():
                outcome, reason = outcome_of(clone, commit, command or DEFAULT_COMMAND)
                counts[outcome] += 1
                print(f"  {commit[:8]} {outcome}: {' '.join(str(reason).split())[:140]}", flush=True)
        print(f"{Path(source).name}: {', '.join(f'{n} {outcome}' for outcome, n in counts.most_common())}")
        failed |= bool(counts["defeat"] or not counts["unwitnessed"])
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
