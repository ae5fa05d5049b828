"""A command that a repository runs somewhere, and the cutting of a script into such commands."""

import re
import shlex
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from ..files import join
from ..shell.sources import SHELLS

BASH = ("bash", "-ec")
SH = ("sh", "-c")

_START = r"(?:sudo +(?:-\S+ +)*)?(?:\w+=\S* +)*(?:\S*/)?(?:python[\d.]* +(?:-\w+ +)*-\w*m +)?"
_INSTALLS = re.compile(
    _START
    + r"(?:(?:pip[\d.]*|pipx|uv(?: +pip| +python| +tool)?|poetry|pdm|pipenv|conda|mamba|micromamba|brew|gem"
    r"|bundle|go|cargo|pre-commit|(?:npx +)?playwright) +(?:-\S+ +)*(?:install|sync|uninstall|venv|config)\b"
    r"|(?:npm|pnpm|yarn|bun) +(?:ci|i|install|add|config|clean-install)\b|yarn(?: +--\S+)*$|go +mod +download"
    r"|(?:apt|apt-get|apk|dnf|yum|corepack|rustup|venv|virtualenv|ensurepip)(?: |$)"
    r"|make +(?:install|deps|setup|bootstrap|venv)\S*$|(?:source|\.) +\S*/activate$"
    r"|git +(?:fetch|config|submodule|lfs|remote)\b)"
)
# The project's environment is on PATH in the sandbox, where these could not fetch anything.
_LAUNCHER = re.compile(
    r"(?<![\w./-])(?:(?:uv|poetry|pipenv|pdm|pipx|uv +tool) +run|uvx)"
    r"(?: +(?:(?:--(?:with(?:-\w+)?|(?:only-|no-)?group|(?:no-)?extra|python|from|spec|package"
    r"|resolution)|-p)[ =]\S+|(?!--(?:directory|project|env-file))--[\w=-]*|-[qv]+))*"
    r" +(?=[\w./]|-m )(?:([\w-]+)(?:@|==)\S+|(?=(-m |\S+\.py\b)))?"
)
_NOT_PLAIN = re.compile(
    r"^(?:!|(?:if|for|while|until|case|function|export|set|source|trap|shopt|pushd|exit|unset|\.)\s|\w+=\S*$"
    r"|(?:eval|exec|declare|readonly|umask|ulimit)\s|cd\s+(?:-|.*[$`]|[^&]*\|\|)"
    r"|\w+=[\"']?[$`])|<<|[{(|&]$|\$\?"
)
_WRITTEN = re.compile(
    r"""(?:>>? *|\btee +(?:-a +)?|--output(?:-file)?[= ])["']?(?!/dev/)([\w./-]*[a-z]\w*)"""
)
_OPENS = re.compile(r"(?:^|[;&|])[\s@]*(?:if|case|ifn?eq|ifn?def)\s|^\s*(?:function +[\w-]+|[\w-]+ *\(\))")
_CLOSES = re.compile(r"(?:^|;)\s*(?:fi|esac|endif)\b|^\}|\(\) *\{.*\}\s*$")
# A test that guards the line, hooks that it skips, or a script of another package than the one here.
_GUARDED = re.compile(
    r"(?:\]|\btest [^&|]*) *(?:&&|\|\|)|\bSKIP="
    r"|\b(?:npm|pnpm|yarn)\b.* (?:--(?:prefix|workspaces?|filter|cwd|dir|recursive)|-(?:[wrCF]|ws))\b"
)
_NEEDS_SHELL = re.compile(r"[|&;<>()$`*?~!#\[\n]|(?<!\{)\{(?!\{)")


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
    history: bool | None = None
    """Whether a workflow's checkout holds the base branch. None outside workflows."""
    obstacle: str = ""
    """Why it cannot be a gate, if that is known already."""

    @property
    def in_ci(self) -> bool:
        return self.history is not None

    @property
    def argv(self) -> tuple[str, ...]:
        """Word by word where a shell would add nothing."""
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


def words_of(command: str) -> list[str]:
    try:
        return shlex.split(command, comments=True)
    except ValueError:
        return []


def without_redirects(words: Iterable[str]) -> list[str]:
    """Less `2>log` and `> log`. The file in `< input` stays: it is read."""
    words = list(words)
    pairs = zip(["", *words], words, strict=False)
    return [w for before, w in pairs if not re.match(r"\d?[<>]", w) and not re.fullmatch(r"\d?>>?", before)]


def written_by(script: str) -> set[str]:
    """The files that a script sends output to."""
    return set(_WRITTEN.findall(script))


def without_branches(script: str) -> str:
    """The lines that run whatever the script's arguments and surroundings are."""
    kept, depth = [], 0
    for line in script.replace("\\\n", " ").splitlines():
        depth += len(_OPENS.findall(line))
        if not depth and not _GUARDED.search(line):
            kept.append(line)
        depth = max(0, depth - len(_CLOSES.findall(line)))
    return "\n".join(kept)


def in_turn(first: Step, second: Step) -> Step:
    """One step that fails if either does. A subshell keeps an `exit` or a last `a && b` to the first."""
    lines = first.script.splitlines()
    is_open = any("&&" in line or _NOT_PLAIN.search(line.strip()) or line.startswith("cd ") for line in lines)
    script = f"(\n{first.script}\n)" if is_open else first.script
    env = tuple((dict(first.env) | dict(second.env)).items())
    return replace(first, script=f"{script}\n{second.script}", env=env, history=second.history)


def installs(command: str) -> bool:
    return bool(_INSTALLS.match(command.strip()))


def parts_of(step: Step) -> Iterator[Step]:
    """The step's commands one by one, if the step fails exactly when one of them does. Else the whole."""
    if step.shell[0] not in SHELLS or step.obstacle:
        yield step
        return
    script = re.sub(r" *\\\n\s*", " ", step.script)
    script = _LAUNCHER.sub(lambda found: found[1] or ("python " if found[2] else ""), script)
    lines = [line for line in script.splitlines() if line.strip() and not line.lstrip().startswith("#")]
    commands = _commands(step, [line.strip() for line in lines])
    if commands is None:
        yield replace(step, script=_without_installs(script))
        return
    folder = step.folder
    for command in commands:
        if (words := words_of(command))[0] == "cd" and len(words) == 2:
            folder = join(folder, words[1])
        else:
            yield replace(step, script=command, folder=folder)


def _commands(step: Step, lines: list[str]) -> list[str] | None:
    if any(_NOT_PLAIN.search(line) or not words_of(line) or ";" in _unquoted(line) for line in lines):
        return None
    if len(lines) == 1 and not re.search(r"\|\||[({`]", _unquoted(lines[0]).replace("{{", "")):
        commands = [command.strip() for command in lines[0].split("&&")]
        plain = all(words_of(command) and not _NOT_PLAIN.search(command) for command in commands)
        return commands if plain else None
    # `bash -e` goes on after `a && b` fails, so cutting there would mend a hole.
    chained = any("&&" in line and not all(map(installs, line.split("&&"))) for line in lines)
    return lines if step.stops_at_failure and not chained else None


def _unquoted(line: str) -> str:
    return re.sub(r"'[^']*'|\"[^\"]*\"", "", line)


def _without_installs(script: str) -> str:
    kept = []
    for line in script.strip().splitlines():
        indent, commands = line[: len(line) - len(line.lstrip())], line.split("&&")
        while commands and installs(commands[0]) and ";" not in commands[0]:
            del commands[0]
        if commands or indent:
            kept.append(indent + ("&&".join(commands).lstrip() if commands else "true"))
    return "\n".join(kept) or script.strip()
