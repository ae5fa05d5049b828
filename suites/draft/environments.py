"""The environments that a draft's gates need, with the commands that install each."""

import re
import shlex
from collections.abc import Iterator, Sequence

from ..files import Files, as_text, parents
from ..model import Environment
from ..shell.programs import pattern, program_words
from .installs import INSTALLERS, build_requirements, is_kind
from .origins.hooks import runs_hooks
from .proposals import Proposal
from .tools import commands_in

_SHARED_NAMES = ("programs", "node", "hooks", "build-requirements")
_PNPM_FOR_LOCK = {"5": "7", "6": "8", "9": "10"}


def plan_environments(proposals: Sequence[Proposal], files: Files) -> list[Environment]:
    """What to install for these gates. Each is told which environment is its own."""
    has_ci = any(one.step.in_ci for one in proposals)
    # With a pipeline, only its own installs are run.
    served = [one for one in proposals if one.step.in_ci or not has_ci]
    pythons: dict[tuple[str, ...], Environment] = {}
    for proposal in served:
        if run := tuple(one for one in proposal.step.installs or () if _is_for_python(one)):
            taken = [*_SHARED_NAMES, *(one.name for one in pythons.values())]
            names = (f"{proposal.name}-{n}" if n > 1 else proposal.name for n in range(1, len(taken) + 2))
            made = Environment(
                next(n for n in names if n not in taken), run, at=_folder_used(proposal, files)
            )
            proposal.environment = pythons.setdefault(run, made).name
            if proposal.stands_for:
                proposal.stands_for.environment = proposal.environment
    installs = list(dict.fromkeys(one for proposal in served for one in proposal.step.installs or ()))
    commands = [words for one in served for words, _ in commands_in(one.step, files)]
    used = {word for words in commands for word in words[:1]} | {_program(one) for one in installs}
    found = [
        Environment("programs", tuple(_python_programs(used)), "programs"),
        Environment("node", (*_node_programs(used, files), *_node_installs(installs)), "node"),
        *pythons.values(),
        Environment("build-requirements", tuple(dict.fromkeys(for_builds(served, files))), "programs"),
    ]
    if any(runs_hooks(check) for one in proposals for check in one.checks):
        found.append(Environment("hooks", ("pip install pre-commit", "pre-commit install-hooks"), "hooks"))
    return [one for one in found if one.run]


def system_installs(proposals: Sequence[Proposal]) -> list[str]:
    """The install steps that would change the machine, which we never run."""
    installs = (one for proposal in proposals for one in proposal.step.installs or ())
    return [one for one in dict.fromkeys(installs) if is_kind("system", one)]


def offline_variables(proposals: Sequence[Proposal], files: Files) -> dict[str, str]:
    """A make target may install before it checks. With no index to ask, pip accepts what is there."""
    commands = (" ".join(words) for one in proposals for words, _ in commands_in(one.step, files))
    return {"PIP_NO_INDEX": "1"} if any(re.search(r"\bpip\S* install ", one) for one in commands) else {}


def _is_for_python(command: str) -> bool:
    """The hooks' runner is installed with the hooks, and no gate runs tox or nox themselves."""
    only_runner = re.search(r"install (?:-\S+ )*(?:pre-commit|prek|[tn]ox)(?: --with[ =]\S+)*$", command)
    return is_kind("python", command) and not only_runner


def _program(command: str) -> str:
    return command.rpartition(" && ")[2].split()[0]


def _folder_used(proposal: Proposal, files: Files) -> str:
    """The name by which the gate reaches into its environment, as in `.venv/bin/pytest`."""
    programs = ("".join(words[:1]) for words, _ in commands_in(proposal.step, files))
    names = [found[1] for one in programs if (found := re.match(r"(?:\./)?(\.?v?env)/bin/", one))]
    return next((name for name in names if name not in files.folders), "")


def _python_programs(used: set[str]) -> Iterator[str]:
    packages = {package: name for name, package in INSTALLERS["python-programs"].items() if name in used}
    return (f"command -v {name} || pip install {package}" for package, name in packages.items())


def _node_programs(used: set[str], files: Files) -> Iterator[str]:
    """Each package manager, at the version that the project pins. At another it would fetch that one."""
    pinned = re.match(r"(\w+)@([\w.-]+)", as_text(files.setting(".", "package.json packageManager")))
    for name, package in INSTALLERS["node-programs"].items():
        version = pinned[2] if pinned and pinned[1] == name else ""
        if name == "pnpm" and (lock := re.match(r"lockfileVersion: \W?(\d+)", files.text("pnpm-lock.yaml"))):
            version = version or _PNPM_FOR_LOCK.get(lock[1], "")
        if name == "yarn" and version[:2] not in ("", "1."):
            package = "@yarnpkg/cli-dist"
        if name in used:
            yield f"npm install --global {package}@{version or 'latest'}"


def _node_installs(installs: list[str]) -> Iterator[str]:
    """All gates share one node_modules, so a folder's own packages are installed only once."""
    done = set()
    for command in filter(lambda one: is_kind("node", one), installs):
        moved, _, own = command.rpartition(" && ")
        key = command if any(not word.startswith("-") for word in own.split()[2:]) else moved
        if key not in done:
            done.add(key)
            yield command


def for_builds(proposals: Sequence[Proposal], files: Files) -> Iterator[str]:
    """A gate that builds the package would fetch its build backend. That is fetched beforehand."""
    for proposal in proposals:
        for words, folder in commands_in(proposal.step, files):
            command = " ".join(program_words(words))
            reinstalls = re.search(r"\bpip install .*(?<!\S)\.(?:\[\S*)?(?!\S)", command)
            if reinstalls or any(
                pattern(one).match(command) for one in ("builds-package", "builds-to-check")
            ):
                holders = [folder, *reversed(parents(folder)), "."]
                top = next((one for one in holders if files.setting(one, "pyproject.toml")), ".")
                wanted = [*build_requirements(top, files), *["editables"] * bool(reinstalls)]
                yield f'pip wheel --wheel-dir "$WHEELS" {shlex.join(wanted)}'
