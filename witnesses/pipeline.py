"""Asking the pipeline whether a change that some gates reject would merge all the same."""

import re
from collections.abc import Collection
from functools import partial
from typing import TYPE_CHECKING

from ..suites.files import Files as CommitFiles
from ..suites.model import Checkout
from ..suites.pipelines.merging import Changes, Decision, NotRunYet, Ran, Script
from .change import Files
from .ci_checkout import check_out
from .lab import TIMEOUT_FLOOR, Lab

if TYPE_CHECKING:
    from ..suites.pipelines.ties import Ties

_MOST_SCRIPTS = 64
_WITH_OUTPUTS = 'export GITHUB_OUTPUT="$(mktemp)"; "$@" >&2; code=$?; cat "$GITHUB_OUTPUT"; exit $code'
_OUTPUT = re.compile(r"^([\w-]+)(?:=(.*)|<<(.+)\n((?s:.*?))\n?\3)$", re.M)
_LACKS_SOMETHING = re.compile(rb"not found|fatal:|No such file|unbound variable|No module named")


async def ties_of(lab: Lab) -> "Ties | None":
    """None for a suite that knows no pipeline. Then every gate's rejection stops a merge."""

    async def read() -> "Ties":
        from ..suites.pipelines.ties import Ties

        return Ties(lab.suite, CommitFiles(lab.baseline), lab.full.default_branch)

    is_tied = lab.suite.pipeline or any(gate.steps for gate in lab.suite.gates)
    return await lab.memo.get("pipeline", read) if is_tied and lab.suite.stage == "ci" else None


async def would_merge(
    lab: Lab, gates: Collection[str], exit_codes: Collection[int], files: Files
) -> Decision:
    """For a change of `files`, which `gates` reject with these codes. The pipeline is the baseline's."""
    if (ties := await ties_of(lab)) is None:
        return Decision(False)
    changes: Changes = {
        path: "deleted" if blob is None else "modified" if path in lab.baseline else "added"
        for path, blob in files.items()
    }
    ran: dict[Script, Ran] = {}
    while len(ran) < _MOST_SCRIPTS:
        try:
            decision = ties.decide(gates, changes, frozenset(exit_codes), ran)
        except NotRunYet as missing:
            script = missing.script
            key = (script, hash(tuple(files.items())) if script.reads_change else 0)
            ran[script] = await lab.memo.get(key, partial(_run, lab, script, files))
            continue
        if decision.merges and (edited := next(filter(ties.is_source, files), "")):
            return Decision(None, decision.hole, f"its own edit of {edited}")
        return decision._replace(ran_on_change=any(script.reads_change for script in ran))
    return Decision(None, unknown=f"more than {_MOST_SCRIPTS} scripts of the pipeline")


async def _run(lab: Lab, script: Script, files: Files) -> Ran:
    async with lab.workspace.fresh(lab.full) as tree:
        if script.reads_change:
            await check_out(lab, tree, Checkout("github", depth=0), files, None)
        argv = ("sh", "-c", _WITH_OUTPUTS, "sh", *script.argv)
        result = await lab.run(
            tree, argv, timeout=TIMEOUT_FLOOR, cwd=script.folder, env=dict(script.env), services=()
        )
    if not (result.passed or result.failed) or _LACKS_SOMETHING.search(result.stderr):
        return Ran(None)
    written = _OUTPUT.findall(result.stdout.decode(errors="replace"))
    return Ran(result.passed, tuple((name, line or block) for name, line, _, block in written))
