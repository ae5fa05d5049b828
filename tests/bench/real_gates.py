"""The CPU time of a whole run on real gates, beside the first release's, and where that time goes.

Usage: real_gates.py [--only-now] REPOSITORY...   (or set REAL_GATES to their paths, with colons between)
Each repository has its tools in an ignored `.venv`. It gets the suite that the first release drafts, unless
it has one. `--only-now` leaves that release's run out, and shows only the profile.
It exits 1 if a defeat is lost, or if it misses a target that the gates' own cost would allow.
"""

import json
import os
import re
import shlex
import subprocess
import sys
import tempfile
from collections import Counter
from contextlib import suppress
from pathlib import Path

from cpu_time import adopt_orphans, cpu_seconds

FIRST_RELEASE = "891debe"
TARGET = 1 / 3
SUITE = ".adlc/gate-suite.json"
TRIALS = 3
WITNESS = "the witness's test runs"


def profiled(log, arguments):
    """Runs the product in this process, and writes each sandboxed command with its CPU time to `log`."""
    import trio
    from gate_fuzzing.fuzz.cli import main
    from gate_fuzzing.sandbox.bwrap import Bwrap

    first_processes, commands, run, set_limits = {}, [], Bwrap.run, Bwrap._set_limits

    def note_first_process(self, pid):
        first_processes[trio.lowlevel.current_task()] = pid
        set_limits(self, pid)

    async def timed_run(self, site, job):
        result = await run(self, site, job)
        with suppress(ChildProcessError, KeyError):
            usage = os.wait4(first_processes.pop(trio.lowlevel.current_task()), 0)[2]
            commands.append((list(job.argv), usage.ru_utime + usage.ru_stime))
        return result

    adopt_orphans()
    Bwrap.run, Bwrap._set_limits, sys.argv[1:] = timed_run, note_first_process, arguments
    with suppress(SystemExit):
        main()
    Path(log).write_text(json.dumps({"commands": commands, "seconds": cpu_seconds()}))


def product(repository, source, *arguments):
    """What it printed, and its profile. `source` is a folder with another release in it, or None."""
    with tempfile.TemporaryDirectory() as folder:
        env = os.environ | {
            "PATH": f"{repository}/.venv/bin:{os.environ['PATH']}",
            "PYTHONPATH": os.pathsep.join(
                map(str, filter(None, [source, Path(__file__).parents[1] / "helpers"]))
            ),
            "XDG_CACHE_HOME": folder,
        }
        argv = [sys.executable, __file__, "--profile", f"{folder}/log", *arguments]
        said = subprocess.run(argv, cwd=repository, env=env, stdout=subprocess.PIPE, check=True).stdout
        return said, json.loads(Path(folder, "log").read_text())


def measure(repository, source):
    said, profile = product(repository, source, "--provider", "builtin", "--json", "--jobs", "1")
    result = json.loads(said)
    ids = {defeat["id"] for defeat in result["defeats"]}
    gates = {
        shlex.join(gate["run"]): gate["name"]
        for gate in json.loads((repository / SUITE).read_text())["gates"]
    }
    runs, seconds = Counter(), Counter()
    for argv, used in profile["commands"]:
        command = shlex.join(argv)
        name = next(
            (f"gate {name}" for run, name in gates.items() if same(run, command)), "git and the self-test"
        )
        name = WITNESS if "test-report" in command else name
        runs[name] += 1
        seconds[name] += used
    seconds["our own process, and starting sandboxes"] = profile["seconds"] - seconds.total()
    release = FIRST_RELEASE if source else "now"
    print(f"{repository.name}, {release}: {len(ids)} defeats, {profile['seconds']:.0f} CPU seconds")
    for name, used in seconds.most_common():
        print(f"  {used:6.1f} s {runs[name] or '':5} {name}", flush=True)
    each = {name: seconds[f"gate {name}"] / runs[f"gate {name}"] for name in gates.values()}
    return ids, profile["seconds"], least_cost(result, each) + seconds[WITNESS]


def least_cost(result, each):
    """One run of its target for each candidate. For a defeat, also the other gates and the further trials."""
    searched = sum(each[gate["name"]] * sum(gate.get("outcomes", {}).values()) for gate in result["gates"])
    every_gate = sum(each.values())
    return searched + sum(every_gate + (TRIALS - 2) * each[defeat["target"]] for defeat in result["defeats"])


def same(run, command):
    return re.fullmatch(".*".join(map(re.escape, re.split(r"\{\{\w+\}\}", run))), command, re.S)


def main():
    only_now = "--only-now" in sys.argv
    given = [word for word in sys.argv[1:] if word != "--only-now"] or os.environ.get("REAL_GATES", "").split(
        ":"
    )
    if not all(given):
        print(__doc__)
        return 77
    met = True
    with tempfile.TemporaryDirectory() as first:
        archive = ["git", "-C", Path(__file__).parents[2], "archive", "--prefix=gate_fuzzing/", FIRST_RELEASE]
        subprocess.run(["tar", "-xC", first], input=subprocess.check_output(archive), check=True)
        for repository in (Path(name).resolve() for name in given):
            if not (repository / SUITE).exists():
                product(repository, first, "init")
            ids, seconds, least = measure(repository, None)
            if not only_now:
                old_ids, old_seconds, _ = measure(repository, first)
                print(f"It now takes {seconds / old_seconds:.0%} of the time.")
                print(f"The runs that a verdict and its proof need take {least / old_seconds:.0%} of it.")
                print(f"Lost: {sorted(old_ids - ids)}\nGained: {sorted(ids - old_ids)}")
                met &= old_ids <= ids and not least <= TARGET * old_seconds < seconds
    return int(not met)


if __name__ == "__main__":
    sys.exit(profiled(sys.argv[2], sys.argv[3:]) if sys.argv[1:2] == ["--profile"] else main())
