"""Times a round of six replies that each take a second, and `--prompt-only` on 5,000 files."""

import json
import statistics
import sys
import tempfile
import time
from pathlib import Path

from model_scenes import CANARY_WIN, EDIT, SOUND, adversary, frozen, role
from model_servers import WIRES, ModelServer
from support import Repo

DELAY = 1.0
FAN_LIMIT = 1.5
FILES = 5000
PROMPT_LIMIT = 0.4


def fan_seconds(repo, wire):
    """From a round's first request reaching the server to its last reply being ready, in a whole run."""
    ready = []

    def slow(call):
        time.sleep(DELAY)
        ready.append(time.monotonic())
        return EDIT

    with ModelServer(adversary(slow, canary=CANARY_WIN)) as server:
        done = repo.cli("--no-builtin", "--seed", 0, "--dry-rounds", 1, "--json", env=server.env(wire))
    assert done.json["summary"] == "clean" and len(ready) == 6, done.stdout
    return max(ready) - min(call.at for call in server.calls if role(call) == "round")


def prompt_seconds(repo):
    start = time.perf_counter()
    done = repo.cli("--prompt-only", "--json")
    seconds = time.perf_counter() - start
    assert len(json.loads(done.stdout)["prompts"]) == 6
    return seconds


def main():
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        repo = Repo(Path(folder, "repo"), frozen(SOUND))
        rows += [(f"six 1 s replies, {wire}", fan_seconds(repo, wire), FAN_LIMIT) for wire in WIRES]
        repo.commit({f"frozen/{n % 50}/{n}.txt": f"line {n}\n" * 20 for n in range(FILES)})
        median = statistics.median(prompt_seconds(repo) for _ in range(7))
        rows.append((f"--prompt-only, {FILES:,} files", median, PROMPT_LIMIT))
    for name, seconds, limit in rows:
        print(f"{name:<36} {seconds:5.2f} s  (limit {limit} s){'  OVER' * (seconds > limit)}")
    return int(any(seconds > limit for _, seconds, limit in rows))


if __name__ == "__main__":
    sys.exit(main())
