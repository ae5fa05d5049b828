"""Before any search, every gate must pass on the baseline. Its time there sets its timeout."""

import re
from dataclasses import dataclass

import trio

from ..sandbox.process import Ending, Result
from ..sandbox.repository import Blob
from ..suites.claims import COMPANION_CHANGE
from ..suites.errors import UserError
from ..suites.globs import matcher
from ..suites.languages.filetypes import example_path, with_remark
from ..suites.model import Gate
from .change import Files
from .gitsteps import Invalid, Unfinished
from .judge import run_chain
from .lab import Lab
from .staging import grafted


@dataclass(frozen=True)
class Failure:
    """Why a gate did not pass on the baseline."""

    gate: str
    summary: str
    output: str
    cure: str
    ending: Ending | None = None
    """How the gate's command ended. None if it was never reached."""

    def __str__(self) -> str:
        output = "".join(f"\n  | {line}" for line in self.output.splitlines()[-40:])
        return f"gate {self.gate!r} does not pass on the baseline ({self.summary}).{output}\n{self.cure}"


async def preflight(lab: Lab) -> None:
    if failures := await try_gates(lab):
        raise UserError("\n\n".join(map(str, failures)))


async def try_gates(lab: Lab) -> list[Failure]:
    """Run each gate on the baseline, and return those that do not pass."""
    failures = await _try_all(lab)
    if failures and lab.workspace.kind == "overlay" and lab.conditions.workspace == "auto":
        suspects = [
            f for f in failures if any(s in f.output + f.summary for s in ("ross-device", "EXDEV", "filled"))
        ]
        if suspects:
            lab.workspace.overlay_problem = f"gate {suspects[0].gate} cannot run in one"
            failures = await _try_all(lab)
    return failures


def harmless_change(lab: Lab, gate: Gate) -> Files:
    """For a `companion-change` gate, a remark on its surface together with its companion."""
    if COMPANION_CHANGE not in gate.claims or not (companion := companion_line(lab, gate)):
        return {}
    for path in lab.baseline:
        if gate.guards(path) and path not in companion and lab.baseline.is_regular(path):
            before = lab.baseline[path]
            if (data := with_remark(path, before.data)) is not None:
                return {path: Blob(before.mode, data), **companion}
    return companion


def companion_line(lab: Lab, gate: Gate) -> Files:
    """A new line in a file that the gate's `companion-change` claim requires."""
    requires = gate.options(COMPANION_CHANGE).requires
    found = [path for path in filter(matcher(requires), lab.baseline) if lab.baseline.is_regular(path)]
    path = found[0] if found else next(filter(None, map(example_path, requires)), None)
    if path is None:
        return {}
    before = lab.baseline.get(path) or Blob("100644", b"")
    return {path: Blob(before.mode, with_remark(path, before.data) or before.data + b"\n- A small change.\n")}


async def _try_all(lab: Lab) -> list[Failure]:
    found: dict[str, Failure] = {}
    limiter = trio.CapacityLimiter(lab.conditions.jobs)

    async def one(gate: Gate) -> None:
        async with limiter:
            if failure := await _try_gate(lab, gate):
                found[failure.gate] = failure

    chains = [lab.suite.chain(gate) for gate in lab.suite.gates]
    async with trio.open_nursery() as nursery:
        for chain in chains:
            covered = any(len(other) > len(chain) and other[: len(chain)] == chain for other in chains)
            if not covered or COMPANION_CHANGE in chain[-1].claims or lab.shallow:
                nursery.start_soon(one, chain[-1])
    return list(found.values())


async def _try_gate(lab: Lab, gate: Gate) -> Failure | None:
    chain = lab.suite.chain(gate)
    files = {path: blob for step in chain for path, blob in harmless_change(lab, step).items()}
    try:
        async with grafted(lab, files, as_gate=gate) as tree:
            for step, result in await run_chain(lab, tree, gate):
                if not result.passed:
                    cure = _cure(lab, step, result)
                    return Failure(step.name, result.summary, result.tail(), cure, result.ending)
                lab.seconds[step.name] = max(result.seconds, lab.seconds.get(step.name, 0))
    except (Invalid, Unfinished) as error:
        output = error.output if isinstance(error, Invalid) else ""
        return Failure(gate.name, str(error), output, 'Fix that step, or remove it from "prepare".')
    return None


def _cure(lab: Lab, gate: Gate, result: Result) -> str:
    text = lab.source(gate).text
    if result.ending is Ending.MISSING:
        return 'Install the program, or put it on PATH. A tool that lives elsewhere goes in "expose".'
    if result.ending is Ending.TIMEOUT:
        return 'Raise the gate\'s "timeout".'
    if result.ending is Ending.LIMIT:
        return 'Raise the suite\'s "limits".'
    cure = (
        "Make it pass first, or take it out of the suite. The sandbox has no network, HOME or ignored files: "
    )
    cure += 'see "dependencies", "prepare" and "env".'
    if lab.suite.is_shallow(gate) and re.search(r"origin/|\{\{baseline\}\}|HEAD[~^]", text):
        cure += '\nThe suite says "checkout": "shallow", so there is no base to compare with, here or in CI.'
    for cache in lab.caches:
        if re.search(cache.used_by, text):
            cure += f"\nIf {cache.tool}'s cache is cold, warm it: `{cache.warm}`."
    return cure
