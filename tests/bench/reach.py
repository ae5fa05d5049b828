"""How many runs of a gate it takes to measure reach and confirm three gaps, as the files grow tenfold."""

import shutil
import sys
import tempfile
import time
from pathlib import Path
from unittest import mock

import trio
from gate_fuzzing.witnesses.lab import Lab
from labs import project
from reaching import gaps, reach_gate, reached
from support import PATH

MISSED = ["scripts/release.py", ".ci/notify.py", "loose.py"]
MOST_RUNS = 50


def runs_for(size):
    """Every start of Ruff counts: as the gate, in preflight and each trial, and as the witness."""
    files = {f"app/part{n % 40}/module{n}.py": f"VALUE = {n}\n" for n in range(size - len(MISSED))}
    files |= dict.fromkeys(MISSED, "VALUE = 0\n")
    with (
        tempfile.TemporaryDirectory() as folder,
        mock.patch.object(Lab, "run", autospec=True, side_effect=Lab.run) as run,
    ):
        repo = project(Path(folder), reach_gate("ruff check app", "file-reach"), files=files)
        started = time.process_time()
        result = trio.run(reached, repo, 3)
    commands = [" ".join(call.args[2]) for call in run.call_args_list]
    of_gate, of_tool = (sum(words in one for one in commands) for words in ("ruff check app", "ruff check"))
    (column,) = result.reach.columns
    print(
        f"{size:,} files, {column.counts}: {of_gate} runs of the gate, {of_tool} of Ruff in all,"
        f" {time.process_time() - started:.0f} s of the harness's own CPU"
    )
    assert sorted(path for paths in gaps(result).values() for path in paths) == sorted(MISSED), result.reasons
    assert column.counts == {"checked": size - len(MISSED), "missed": len(MISSED)}
    return of_tool


if not shutil.which("ruff", path=PATH):
    print("Ruff is not installed. Run `sh .ci/tools`.")
    sys.exit(77)
small, large = runs_for(1_000), runs_for(10_000)
sys.exit(not (small < MOST_RUNS and large < 2 * small))
