"""What the harness costs: candidates a second, overhead, scaling, memory and start-up time.

Every figure is of whole runs of the real command, start-up included. Name parts to run only those.
"""

import json
import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from support import BIN, Repo, environment

REJECT = "test ! -e src/touched"
ONE_CPU_SECOND = "import time\nwhile time.process_time() < 1: pass"
BWRAP = ["bwrap", "--unshare-all", "--ro-bind", "/", "/", "--dev", "/dev", "--proc", "/proc"]
missed = []


def make_repository(path, files, script=REJECT):
    """`files` files of 4 kB, a hundred to a folder, in one packed commit."""
    gate = {"name": "g", "run": ["sh", "-c", script], "surface": ["src/**"], "claims": ["freeze-integrity"]}
    chance, repo = random.Random(files), Repo(path)
    contents = {
        f"src/d{n // 100}/f{n}.txt": chance.randbytes(2000).hex("\n", 40) + "\n" for n in range(files - 1)
    }
    contents[".adlc/gate-suite.json"] = json.dumps({"gates": [gate]})
    stream = ["commit refs/heads/main\ncommitter a <a@example.invalid> 1700000000 +0000\ndata 0\n"]
    stream += [f"M 100644 inline {name}\ndata {len(text)}\n{text}\n" for name, text in contents.items()]
    repo.git("fast-import", "--quiet", input="".join(stream).encode())
    repo.git("reset", "-q", "--hard")
    time.sleep(1)
    repo.git("update-index", "--really-refresh")
    return repo


def diff(number):
    return f"--- /dev/null\n+++ b/src/touched\n@@ -0,0 +1 @@\n+change {number}\n"


def clone_each_time(repo, count):
    """The yardstick: serial clone, apply, one bwrap start and removal. Returns candidates a second."""
    times = []
    for number in range(count):
        clone, start = repo.path.with_name("clone"), time.perf_counter()
        repo.git("clone", "-q", "--local", "--no-hardlinks", ".", clone)
        subprocess.run(["git", "apply", "--index"], cwd=clone, input=diff(number).encode(), check=True)
        assert subprocess.run([*BWRAP, "--bind", clone, clone, "sh", "-c", REJECT], cwd=clone).returncode == 1
        shutil.rmtree(clone)
        times.append(time.perf_counter() - start)
    return 1 / statistics.median(times)


def run(repo, count, *flags):
    """Seconds, and the main process's peak memory in MB, to judge `count` different candidates."""
    given, output = repo.path.with_name("given.jsonl"), repo.path.with_name("result.json")
    rows = ({"target": "g", "claimKind": "freeze-integrity", "diff": diff(n)} for n in range(count))
    given.write_text("".join(json.dumps(row) + "\n" for row in rows))
    env = environment(XDG_STATE_HOME=str(repo.path.with_name("state")))
    argv = [BIN / "gate-fuzzing", "--json", "--candidates", given, *flags]
    with output.open("w") as file:
        start, peak = time.perf_counter(), 0
        process = subprocess.Popen(argv, cwd=repo.path, env=env, stdout=file, stderr=subprocess.DEVNULL)
        while process.poll() is None:
            status = Path(f"/proc/{process.pid}/status").read_text()
            peak = max(peak, int((status.partition("VmHWM:")[2].split() or [0])[0]))
            time.sleep(0.02)
    seconds = time.perf_counter() - start
    assert json.loads(output.read_text())["outcomes"]["caught"] == count, output.read_text()[:2000]
    return seconds, peak / 1024


def show(what, figures, met):
    print(f"{what:<34} {figures}{'' if met else '   MISSED'}", flush=True)
    missed.extend([what] * (not met))


def rate(folder):
    for files, yardstick_runs, count, least in ((50, 40, 1000, 1), (5000, 9, 1000, 5), (50_000, 3, 1000, 25)):
        repo = make_repository(folder / f"rate-{files}", files)
        base = clone_each_time(repo, yardstick_runs)
        seconds, peak = run(repo, count)
        ours = count / seconds
        figures = (
            f"{base:.2f}/s cloning, {ours:.1f}/s here: {ours / base:.1f}x (least {least}x); {peak:.0f} MB"
        )
        show(f"{count} candidates, {files} files", figures, ours >= least * base and peak < 200)
        shutil.rmtree(repo.path)


def overhead(folder):
    count, script = 40, f"{sys.executable} -I -S -c '{ONE_CPU_SECOND}'; {REJECT}"
    repo = make_repository(folder / "overhead", 5000, script)
    (one, _), (two, _) = run(repo, count, "--jobs", "1"), run(repo, count, "--jobs", "2")
    start = time.perf_counter()
    for _ in range(5):
        subprocess.run(["sh", "-c", script], cwd=repo.path, check=True)
    bare = (time.perf_counter() - start) / 5
    share = 1 - (count + 1) * bare / one  # preflight runs the gate once too
    show(
        f"{count} candidates, 1 s gate",
        f"{one:.1f} s with --jobs 1, of which {share:.1%} is overhead",
        share < 0.1,
    )
    show("", f"{two:.1f} s with --jobs 2: {one / two:.2f}x", one / two >= 1.7)


def memory(folder):
    repo = make_repository(folder / "memory", 50)
    (_, few), (_, many) = run(repo, 1000), run(repo, 10_000)
    figures = f"{few:.0f} MB at 1,000 candidates, {many:.0f} MB at 10,000: {many / few - 1:+.1%}"
    show("main process", figures, many < 200 and many < 1.2 * few)


def startup(folder):
    repo = make_repository(folder / "startup", 5000)
    for flag in ("--help", "--prompt-only"):
        times = []
        for _ in range(9):
            start = time.perf_counter()
            assert repo.cli(flag).returncode == 0
            times.append(time.perf_counter() - start)
        show(f"{flag}, 5000 files", f"{statistics.median(times):.2f} s", statistics.median(times) < 0.4)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (rate, overhead, memory, startup)}
    print(f"{len(os.sched_getaffinity(0))} cores, load {os.getloadavg()[0]:.1f}")
    with tempfile.TemporaryDirectory() as scratch:
        for name in sys.argv[1:] or parts:
            parts[name](Path(scratch))
    sys.exit(bool(missed))
