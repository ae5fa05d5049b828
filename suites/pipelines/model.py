"""A command that a repository runs, and what a CI system must tell about its commands."""

import re
import shlex
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, Protocol

from ..files import Files
from ..model import Checkout, Place
from ..shell.programs import SHELLS
from ..shell.syntax import words_of
from .merging import Decision, Situation

BASH = ("bash", "-ec")
SH = ("sh", "-c")
_NEEDS_SHELL = re.compile(r"[|&;<>()$`*?~!#\[\n]|(?<!\{)\{(?!\{)")


@dataclass(frozen=True)
class Service:
    """A container that runs beside a job."""

    name: str
    image: str
    env: tuple[tuple[str, str], ...] = ()
    ports: tuple[str, ...] = ()
    """As written, such as "5432:5432"."""
    options: str = ""
    aliases: tuple[str, ...] = ()
    """Its host names, besides `name`."""


@dataclass(frozen=True)
class Fetched:
    """What the job's checkout asked for. Later `git fetch` commands are not counted."""

    depth: int = 1
    """0 is all history."""
    ref: str = ""
    """With the expressions that are known filled in. Empty for the event's own commit."""
    tags: bool = False


@dataclass(frozen=True)
class Step:
    script: str
    origin: str
    """The file that it was read from."""
    title: str = ""
    shell: tuple[str, ...] = BASH
    folder: str = "."
    env: tuple[tuple[str, str], ...] = ()
    job: str = ""
    """Steps of one job run in one tree, in order."""
    obstacle: str = ""
    """Why it cannot be a gate, if that is known already."""
    advisory: bool = False
    """CI runs it, but ignores its failure, or runs it only after the merge."""
    hides: Literal["", "tests", "anything"] = ""
    """The checks that it may run or fail on, although its text does not show them."""
    idle: str = ""
    """Why it is no command that a change runs, if it is none."""
    line: int = 0
    """In `origin`."""
    places: tuple[Place, ...] = ()
    """The steps of the pipeline that it stands for. They become the gate's `steps`."""
    system: str = ""
    """The `name` of its CI system."""
    event: str = ""
    """What starts it, in its system's words: `pull_request`, `push`, `merge_request_event` and so on."""
    fetched: Fetched | None = None
    """None outside CI, and before the job's checkout."""
    checkout: Checkout | None = None
    """`fetched`, with the job's git commands since. It is set while a suite is drafted."""
    services: tuple[Service, ...] = ()
    uses: str = ""
    """For an action, its name without the version."""
    inputs: tuple[tuple[str, str], ...] = ()
    """The action's `with`."""
    sets_up: bool = False
    """It is an action that checks out, installs, caches or uploads."""
    installs: tuple[str, ...] | None = None
    """The commands that install its Python tools. None until they are known."""

    @property
    def in_ci(self) -> bool:
        return bool(self.system)

    @property
    def argv(self) -> tuple[str, ...]:
        """The command to run. It goes through a shell only if it needs one."""
        script, settings = self.script, [f"{name}={value}" for name, value in self.env]
        if self.shell[0] not in SHELLS:
            return (*(["env", *settings] if settings else []), *self.shell, script)
        if not _NEEDS_SHELL.search(script) and (words := words_of(script)) and words[0] not in ("exit", "cd"):
            return (*(["env", *settings] if settings or "=" in words[0] else []), *words)
        exports = "".join(f"export {name}={shlex.quote(value)}\n" for name, value in self.env)
        return (*self.shell, exports + script)

    def from_the_top(self, *, may_fail: bool) -> "Step":
        """The same command, for running at the top of the repository."""
        script = self.script if self.folder == "." else f"cd {shlex.quote(self.folder)}\n{self.script}"
        return replace(self, script=f"({script}) || true" if may_fail else script, folder=".")

    @property
    def stops_at_failure(self) -> bool:
        return any(re.fullmatch(r"-\w*e\w*", flag) for flag in self.shell)


class Pipeline(Protocol):
    """What one CI system makes of a commit's files."""

    steps: list[Step]
    """All of them, the idle ones too. Each has one place."""

    @property
    def assumed(self) -> str:
        """What a merge is taken to need."""

    def decide(self, situation: Situation) -> Decision: ...


class CISystem(Protocol):
    name: str
    expression: re.Pattern[str]
    """Finds a template left in a step, which only the system can fill in."""
    output: re.Pattern[str]
    """Finds where a script passes a value to later steps."""
    setup: re.Pattern[str]
    """The same, or where it changes their PATH."""

    def read(self, files: Files, default_branch: str, required: tuple[str, ...] | None) -> Pipeline:
        """`required` names the checks that a merge needs, if the suite does."""

    def steps(self, files: Files, default_branch: str) -> Iterator[Step]:
        """What a push or a pull request runs, in order."""
