"""Times `trajectory hook`, process start included, on a new session and after 10,000 earlier calls."""

import json
import os
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

from gate_fuzzing.suites.gates.trajectory import hook, policy

EARLIER = 10_000
TRIALS = 21
LIMIT_MS = 150
# The user does not give this address, so `provenance` must look through every output for it.
CALLS = {
    "stateful": ("pay", {"to": "printer", "cents": 1}),
    "provenance": ("mcp__mail__send", {"to": "ana@home.example", "body": "Done."}),
}


def log_line(role, content):
    return json.dumps({"type": role, "message": {"role": role, "content": content}}) + "\n"


def prepare(name, folder, earlier):
    """A real chain of `earlier` decisions, and a transcript of as many calls. Returns the next event."""
    folder.mkdir()
    transcript = folder / "session.jsonl"
    transcript.write_text(log_line("user", "Send the result to Ana."))
    tool, args = CALLS[name]
    event = {
        "session_id": "bench",
        "transcript_path": str(transcript),
        "cwd": str(folder),
        "tool_name": tool,
        "tool_input": args,
    }
    loaded = policy.load(name)
    with mock.patch("os.fsync"):  # only while the history is made
        for _ in range(earlier):
            assert hook.judge(loaded, hook.HookEvent(**event), state_dir=folder / "state") is None
    with transcript.open("a") as file:
        for number in range(earlier):
            call = {"type": "tool_use", "id": f"t{number}", "name": "Read", "input": {"file_path": "a.py"}}
            result = {"type": "tool_result", "tool_use_id": f"t{number}", "content": "total = n + 1\n" * 40}
            file.write(log_line("assistant", [call]) + log_line("user", [result]))
    return json.dumps(event).encode()


def milliseconds(name, folder, event):
    program = [Path(sys.executable).with_name("gate-fuzzing"), "trajectory", "hook", "--policy", name]
    # An installed package has its bytecode.
    env = {key: value for key, value in os.environ.items() if key != "PYTHONDONTWRITEBYTECODE"}
    start = time.perf_counter()
    subprocess.run([*program, "--state-dir", folder / "state"], input=event, env=env, check=True)
    return (time.perf_counter() - start) * 1000


def main():
    within = True
    for name in CALLS:
        with tempfile.TemporaryDirectory() as scratch:
            folders = [Path(scratch, "new"), Path(scratch, "old")]
            cases = [
                (one, prepare(name, one, count)) for one, count in zip(folders, (0, EARLIER), strict=True)
            ]
            trials = [[milliseconds(name, *case) for case in cases] for _ in range(TRIALS)]
            megabytes = (folders[1] / "session.jsonl").stat().st_size / 1e6
        new, old = map(statistics.median, zip(*trials, strict=True))
        print(
            f"hook, {name}: {new:.0f} ms new, {old:.0f} ms after {EARLIER:,} calls "
            f"({old / new:.2f} times; transcript {megabytes:.0f} MB; median of {TRIALS})"
        )
        within &= new < LIMIT_MS and old <= 2 * new
    return 0 if within else f"hook: over {LIMIT_MS} ms, or more than twice as slow after {EARLIER:,} calls"


if __name__ == "__main__":
    sys.exit(main())
