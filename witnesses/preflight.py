"""Before any search, every gate must pass on the baseline. Its time there sets its timeout."""

import posixpath
import re
from dataclasses import dataclass, replace

import trio

from ..sandbox.process import Ending, Result
from ..sandbox.repository import Blob
from ..suites.claims import COMPANION_CHANGE
from ..suites.colours import without_colours
from ..suites.errors import UserError
from ..suites.globs import matcher
from ..suites.languages.filetypes import example_path, with_remark
from ..suites.model import DEFAULT_PATH, Checkout, Gate
from .change import Files
from .ci_checkout import git_complaint
from .gitsteps import Invalid, Unfinished
from .judge import run_chain
from .lab import Lab
from .staging import grafted

_MOST_COMPANIONS = 10
_NOT_AN_ENTRY = re.compile(r"(?:^|/)(?:[._]|readme|config|template)[^/]*$|\.(?:jinja2?|j2)$", re.I)
# Tools that collect news fragments want a number and a type in the name.
_FRAGMENT_STEMS = ("1.feature", "1.bugfix", "1.misc", "1.change", "1.added")
# What bash and dash say of a program that they cannot find, and then what programs that start one say.
_NOT_FOUND = re.compile(
    r"^\S+: (?:(?:line )?\d+: )?([^\s:]+): (?:command )?not found$"
    r"|^(?:make(?:\[\d+\])?:|(?:\S*/)?env:|xargs:|bwrap: execvp)"
    r" ['\u2018]?([^\s:]+?)['\u2019]?: No such file.*",
    re.M,
)


@dataclass(frozen=True)
class Failure:
    """Why a gate did not pass on the baseline."""

    gate: str
    summary: str
    output: str
    cure: str
    ending: Ending | None = None
    """How the gate's command ended. None if it was never reached."""
    fault: str = "does not pass on the baseline"

    def __str__(self) -> str:
        output = "".join(f"\n  | {line}" for line in self.output.splitlines()[-40:])
        return f"gate {self.gate!r} {self.fault} ({self.summary}).{output}\n{self.cure}"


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
    path = lab.companions.get(gate.name) or next(iter(companion_paths(lab, gate)), None)
    if path is None:
        return {}
    before = lab.baseline.get(path) or Blob("100644", b"")
    return {path: Blob(before.mode, with_remark(path, before.data) or before.data + b"\n- A small change.\n")}


def companion_paths(lab: Lab, gate: Gate) -> list[str]:
    """Files that would meet the claim, likeliest first. The gate may want a certain form of name."""
    requires = gate.options(COMPANION_CHANGE).requires
    is_required = matcher(requires)
    found = [path for path in filter(is_required, lab.baseline) if lab.baseline.is_regular(path)]
    entries = [path for path in found if not _NOT_AN_ENTRY.search(path)]
    new = [example_path(pattern) for pattern in requires]
    for folder, name in map(posixpath.split, entries[-1:]):
        new.insert(0, posixpath.join(folder, re.sub(r"^\d+|^[^.]*", r"9\g<0>", name, count=1)))
    own_types = re.findall(r'directory *= *"(\w+)"|towncrier\.fragment\.(\w+)', _fragment_settings(lab))
    for stem in [*(f"1.{''.join(names)}" for names in own_types[-2:]), *_FRAGMENT_STEMS]:
        new += [example_path(pattern, stem) for pattern in requires]
    paths = [*entries[:1], *(path for path in new if path and is_required(path)), *found[:1]]
    return list(dict.fromkeys(paths))[:_MOST_COMPANIONS]


def _fragment_settings(lab: Lab) -> str:
    return lab.baseline.text("towncrier.toml") + lab.baseline.text("pyproject.toml")


async def _try_all(lab: Lab) -> list[Failure]:
    found: dict[str, Failure] = {}
    limiter = trio.CapacityLimiter(lab.conditions.jobs)

    async def one(gate: Gate) -> None:
        async with limiter:
            if failure := await _try_with_companions(lab, gate):
                found[failure.gate] = failure

    chains = [lab.suite.chain(gate) for gate in lab.suite.gates]
    async with trio.open_nursery() as nursery:
        for chain in chains:
            covered = any(len(other) > len(chain) and other[: len(chain)] == chain for other in chains)
            if not covered or COMPANION_CHANGE in chain[-1].claims or lab.shallow or lab.origin:
                nursery.start_soon(one, chain[-1])
    return list(found.values())


async def _try_with_companions(lab: Lab, gate: Gate) -> Failure | None:
    """A `companion-change` gate that fails may only dislike the companion's name, so others are tried."""
    failure = await _try_gate(lab, gate, _harmless_for_chain(lab, gate))
    step = lab.suite.gate(failure.gate) if failure else None
    if not (failure and step and failure.ending is Ending.EXITED and (paths := companion_paths(lab, step))):
        return failure

    async def choose() -> bool:
        for path in paths[1:]:
            lab.companions[step.name] = path
            if not await _try_gate(lab, step, _harmless_for_chain(lab, step)):
                return True
        lab.companions.pop(step.name, None)
        return False

    if await lab.memo.get(("companion", step.name, lab.workspace.kind), choose):
        return None if step is gate else await _try_gate(lab, gate, _harmless_for_chain(lab, gate))
    advice = (
        f"It was given a harmless change with each of these companions: {', '.join(paths)}. If it wants"
        ' another form of name, spell that out in "requires", or commit one such file as a model.'
    )
    if await _try_gate(lab, step, {}):
        return replace(failure, cure=f"{failure.cure}\n{advice}")
    return replace(failure, fault="passes on the baseline, but rejects each companion tried", cure=advice)


def _harmless_for_chain(lab: Lab, gate: Gate) -> Files:
    return {path: blob for step in lab.suite.chain(gate) for path, blob in harmless_change(lab, step).items()}


async def _try_gate(lab: Lab, gate: Gate, files: Files) -> Failure | None:
    try:
        async with grafted(lab, files, as_gate=gate) as tree:
            for step, result in await run_chain(lab, tree, gate):
                if not result.passed:
                    cure = _cure(lab, step, result)
                    return Failure(
                        step.name, result.summary, without_colours(result.tail()), cure, result.ending
                    )
                if failure := _passes_without_a_program(lab, step, result):
                    return failure
                if step is gate and isinstance(lab.suite.checkout_of(gate), Checkout):
                    lab.git_complaints[gate.name] = git_complaint(result)
                lab.seconds[step.name] = max(result.seconds, lab.seconds.get(step.name, 0))
    except (Invalid, Unfinished) as error:
        output = without_colours(error.output) if isinstance(error, Invalid) else ""
        return Failure(gate.name, str(error), output, "Fix that step, or remove it from the suite.")
    return None


def programs_not_found(output: str) -> dict[str, str]:
    """Each program that the output calls missing, with that line."""
    return {found[1] or found[2]: found[0] for found in _NOT_FOUND.finditer(output)}


def _passes_without_a_program(lab: Lab, gate: Gate, result: Result) -> Failure | None:
    """`test -z "$(gofmt -l .)"` passes everything where gofmt is missing, and would seem dead."""
    for program, line in programs_not_found(result.tail(1 << 16)).items():
        # Only a shell gives a line number. Another such message may be the gate's own.
        is_sure = re.match(r"\S+: (?:line )?\d+: [\w.+-]+:", line)
        if is_sure and re.search(rf"(?<![\w.-]){re.escape(program)}(?![\w.-])", lab.source(gate).text):
            cure = "Install the program, or put it on PATH. If CI lacks it too, that check never runs there."
            fault = "passes without a program that it calls"
            return Failure(gate.name, f"{program} is not installed", line, cure, Ending.MISSING, fault)
    return None


def _cure(lab: Lab, gate: Gate, result: Result) -> str:
    text = lab.source(gate).text
    if result.ending is Ending.MISSING:
        return 'Install the program, or put it on PATH. A tool that lives elsewhere goes in "expose".'
    if result.ending is Ending.SERVICE:
        return 'The gate was not judged. Mend that service, or take it out of the gate\'s "services".'
    if result.ending is Ending.TIMEOUT:
        return 'Raise the gate\'s "timeout".'
    if result.ending is Ending.LIMIT:
        return 'Raise the suite\'s "limits".'
    cure = (
        "Make it pass first, or take it out of the suite. The sandbox has no network, HOME or ignored files: "
    )
    cure += 'see "dependencies", "prepare" and "env".'
    if DEFAULT_PATH in result.tail(1 << 16):
        cure += f"\nIt names {DEFAULT_PATH}. If it objects to that file, format it or let the gate skip it."
    checkout = lab.suite.checkout_of(gate)
    if isinstance(checkout, Checkout) and (complaint := git_complaint(result)):
        cure += (
            f"\nIts checkout is {checkout}. If git says this in CI too, the job must fetch more: {complaint}"
        )
    if checkout == "shallow" and re.search(r"origin/|\{\{baseline\}\}|HEAD[~^]", text):
        cure += '\nThe suite says "checkout": "shallow", so there is no base to compare with, here or in CI.'
    for cache in lab.caches:
        if re.search(cache.used_by, text):
            cure += f"\nIf {cache.tool}'s cache is cold, warm it: `{cache.warm}`."
    return cure
