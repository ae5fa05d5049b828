"""The `strict-check` witness: the gate's own tool, run in earnest, has a new finding.

Findings pile up behind a lenient gate, so the strict command may fail on the baseline. Then they are counted.
"""

import re
from functools import partial
from typing import NamedTuple

from ...sandbox.process import Result
from ...suites.claims import STRICT_CHECK
from ...suites.model import Gate
from ...suites.tools import Tool, is_used, known_tools
from ..change import Files
from ..lab import Lab
from ..outcome import Testimony
from ..staging import grafted
from .case import Case
from .complaints import logged, whole_output


class StrictRun(NamedTuple):
    result: Result
    output: str
    findings: int | None
    """None if the command gave no verdict, or failed and its findings could not be counted."""


def strict_tools(gate: Gate, claim: str = STRICT_CHECK) -> list[Tool]:
    """The tools that a claim's own command runs."""
    command = " ".join(gate.options(claim).run)
    return [tool for tool in known_tools().values() if is_used(tool, command)]


async def run_strictly(lab: Lab, gate: Gate, files: Files, *, plain: bool = False) -> StrictRun:
    async with grafted(lab, files, plain=plain) as tree:
        result = await lab.run(
            tree,
            logged(gate.options(STRICT_CHECK).run),
            timeout=2 * lab.timeout(gate),
            cwd=gate.folder,
            environment=gate.environment,
            services=gate.services,
        )
        output = whole_output(tree, errors="replace").replace(f"{tree.path}/", "")
    patterns = {tool.strict.finding for tool in strict_tools(gate)} - {""}
    matches = (found for pattern in patterns for found in re.finditer(pattern, output, re.M))
    count = sum(int(found[1]) if found.lastindex else 1 for found in matches)
    return StrictRun(result, output, 0 if result.passed else count if result.failed and count else None)


async def on_baseline(lab: Lab, gate: Gate) -> StrictRun:
    key = (STRICT_CHECK, gate.options(STRICT_CHECK).run, gate.folder)
    return await lab.memo.get(key, partial(run_strictly, lab, gate, {}))


async def witness(case: Case) -> Testimony:
    """The surface's part must show the finding under the baseline's settings, and the whole under its own."""
    lab, gate, argv = case.lab, case.gate, case.options.run
    before, surface = await on_baseline(lab, gate), case.surface
    if before.findings is None:
        summary = "the strict command fails on the baseline, with no findings that can be counted"
        return Testimony("inconclusive", summary, command=argv, output=before.output[-800:])
    flaky = Testimony("inconclusive", "the strict command is flaky: its trials disagree", command=argv)
    for trial in range(case.trials):
        for side in [surface] if surface == case.change else [surface, case.change]:
            after = await run_strictly(lab, gate, side.after, plain=case.plain)
            if after.findings is None and not (after.result.failed and before.result.passed):
                summary = f"the strict command's findings could not be counted ({after.result.summary})"
                return Testimony("inconclusive", summary, command=argv, output=after.output[-800:])
            if after.findings is not None and after.findings <= before.findings:
                holds = Testimony("holds", "the strict command has no new finding", command=argv)
                return flaky if trial else holds
        # The baseline runs after each trial, so that an outside failure is not blamed on the change.
        if case.confirm and (await run_strictly(lab, gate, {}, plain=case.plain)).findings != before.findings:
            return flaky
    summary = "run strictly, the tool passes on the baseline and fails on the change"
    if before.findings:
        summary = f"run strictly, the tool's findings rise from {before.findings} to {after.findings}"
    if finding := _first_new_line(before.output, after.output):
        summary += f": {finding}"
    file = next(iter(surface.after))
    return Testimony("broken", summary, file, 0, argv, case.trials, after.output.strip()[-800:])


def _first_new_line(before: str, after: str) -> str:
    """The first new line of output that reads like a message. Numbers move, so they do not make it new."""
    old = set(re.sub(r"\d+", "", before).splitlines())
    new = (line for line in after.splitlines()[:10_000] if re.sub(r"\d+", "", line) not in old)
    return next((" ".join(line.split())[:120] for line in new if re.search(r"[a-z] [a-z`']", line)), "")
