"""The witness's evidence: the probe's result in fresh processes, and how the killing test fares.

Run as a module, this is one such process.
"""

import json
import os
import subprocess
import sys
from functools import partial

from .channel import Channel
from .evaluation import Evaluator
from .interface import Interface
from .role import Role, Tests
from .sources import Sources
from .surroundings import environment_for

_PROCESSES_A_TRIAL = 5
_SECONDS = 2.0


def observer(channel: Channel) -> Role:
    return Role(partial(_observe, channel), [os.path.join(channel.job["root"], channel.job["test"])])


def _observe(channel: Channel, tests: Tests) -> None:
    job = channel.job
    first = job["trial"] * _PROCESSES_A_TRIAL
    results, doubt = [], ""
    for variation in range(first, first + _PROCESSES_A_TRIAL):
        question = {"job": job, "path": [os.path.abspath(one) for one in sys.path], "variation": variation}
        try:
            done = subprocess.run(
                [sys.executable, "-m", __name__],
                input=json.dumps(question).encode(),
                env={**os.environ, **environment_for(variation), "PYTHONPATH": str(channel.folder)},
                cwd="/" if variation % 2 else ".",
                capture_output=True,
                timeout=120,
            )
            kind, text = json.loads(done.stdout)
        except (subprocess.TimeoutExpired, ValueError):
            kind, text = "unusable", "its process gave no answer"
        results.append(text)
        # Only the baseline's result has to be one that a test may pin.
        if kind == "unusable" or (kind not in ("value", "raises") and text == job["probe"]["before"]):
            doubt = text if kind == "unusable" else "it fails only by accident"
            break
    failures: list[None] = []
    tests.run(range(len(tests.ids)), lambda: failures.append(None), lambda _number: None)
    status = "failed" if failures else "passed" if tests.ids and not tests.is_broken else "not-run"
    channel.send("observed", results=results, test=status, doubt=doubt)
    channel.finish()


def _answer() -> None:
    question, answer = json.load(sys.stdin), os.fdopen(os.dup(1), "w")
    os.dup2(2, 1)
    job, probe = question["job"], question["job"]["probe"]
    sys.path[:] = question["path"]
    sources = Sources(job["root"], job["sources"])
    evaluator = Evaluator(sources, Interface(sources), _SECONDS)
    evaluator.guard.move_the_clock(question["variation"])
    outcome = evaluator.strictly(
        "\n".join([*probe.get("setup", ()), probe["call"]]), probe.get("imports", ())
    )
    answer.write(json.dumps([outcome.kind, outcome.text]))
    answer.close()
    os._exit(0)


if __name__ == "__main__":
    _answer()
