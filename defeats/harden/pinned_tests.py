"""The tests that close proved mutants: one new file for each module, which every gate must pass."""

from collections.abc import Sequence

from ...sandbox.repository import Blob
from ...witnesses.claims.drivers import driver_of
from ...witnesses.gitsteps import Invalid, Unfinished
from ...witnesses.judge import run_chain
from ...witnesses.lab import Lab
from ...witnesses.outcome import printable
from ...witnesses.preflight import harmless_change
from ...witnesses.staging import grafted
from ..artifact import Defeat
from ..killing_test import killing_test
from .proposal import ProposedTest


async def pinned_tests(lab: Lab, defeats: Sequence[Defeat]) -> tuple[list[ProposedTest], dict[str, str]]:
    """The files, and by id the reason for each defeat whose test a gate rejects."""
    refused: dict[str, str] = {}

    async def passing(kept: list[Defeat], rest: Sequence[Defeat]) -> list[Defeat]:
        """Halves `rest` until the tests that a gate objects to are found."""
        if not rest or not (objection := await _objection(lab, await _files(lab, [*kept, *rest]))):
            return [*kept, *rest]
        if len(rest) == 1:
            refused[rest[0].id] = objection
            return kept
        half = len(rest) // 2
        return await passing(await passing(kept, rest[:half]), rest[half:])

    return await _files(lab, await passing([], defeats)), refused


async def _files(lab: Lab, defeats: Sequence[Defeat]) -> list[ProposedTest]:
    by_module: dict[str, list[Defeat]] = {}
    for defeat in sorted(defeats, key=lambda one: (one.evidence.file, one.evidence.line)):
        by_module.setdefault(defeat.evidence.file, []).append(defeat)
    files: list[ProposedTest] = []
    for module, some in by_module.items():
        gate = lab.suite.gate(some[0].target)
        if gate and (driver := driver_of(lab, gate, module)):
            probes = {one.probe.shown: one.probe for one in some if one.probe}
            taken = [file.path for file in files]
            test = await killing_test(driver, module, some[0].near_test, [*probes.values()], "pinned", taken)
            files.append(ProposedTest(path=test.path, text=test.content, closes=[one.id for one in some]))
    return files


async def _objection(lab: Lab, files: Sequence[ProposedTest]) -> str:
    change = {file.path: Blob("100644", file.text.encode()) for file in files}
    for gate in sorted(lab.suite.gates, key=lambda gate: lab.seconds.get(gate.name, 0)):
        try:
            async with grafted(lab, {**harmless_change(lab, gate), **change}, as_gate=gate) as tree:
                step, result = (await run_chain(lab, tree, gate))[-1]
        except (Invalid, Unfinished) as error:
            return printable(str(error))
        if not result.passed:
            return f"gate {step.name} does not pass with its test: {' '.join(result.tail(300).split())}"
    return ""
