"""Recognising the usual tools in a command, and behind the scripts and targets that it runs."""

import posixpath
import re
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec

from ..sources import SHELLS, program_words, simple_commands, source_of
from .files import Files, as_table, join
from .steps import Step, installs

SUFFIXES = {
    "python": (".py",),
    "js": (".js", ".jsx", ".mjs", ".cjs", ".ts", ".tsx", ".mts", ".cts"),
    "typescript": (".ts", ".tsx", ".mts", ".cts"),
    "shell": (".sh", ".bash"),
    "go": (".go",),
    "rust": (".rs",),
}
_NOT_SHELL = (*SUFFIXES["js"], ".py", ".rb", ".yaml", ".yml", ".ini")
# Programs that start another, named somewhere among their arguments.
_HOSTS = re.compile(
    r"(?:c8|nyc|cross-env|dotenv|xvfb-run|timeout|find|coverage run|(?:npm|pnpm|yarn) exec|pnpm|yarn|bunx"
    r"|uv run|poetry run) "
)


class Tool(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    """A place in a settings file is written as its name and then its keys."""

    name: str
    kind: Literal["test", "lint", "types", "secrets", "format", "report"]
    command: str
    """A pattern for the start of its command line."""
    language: str = ""
    samples: tuple[str, ...] = ()
    """Stock samples that it may reject, the likeliest first."""
    read_only_with: str = ""
    """For a formatter, the flags without which it rewrites files."""
    rewrites_with: str = ""
    watches_with: str = ""
    run: str = ""
    """Its command where only its settings are found. <source> is the project's own code."""
    adds: dict[str, tuple[str, ...]] = msgspec.field(default_factory=dict)
    """Flags that `run` needs, each with the places whose being set calls for it."""
    hooks: tuple[str, ...] = ()
    """Its ids in pre-commit."""
    configured_by: tuple[str, ...] = ()
    implied_by: tuple[str, ...] = ()
    """Globs of files that show it is in use, although it has no settings."""
    include: tuple[str, ...] = ()
    """Places that list what it reads when it is given no path."""
    exclude: tuple[str, ...] = ()
    """Places that hold globs of what it is to skip."""
    exclude_patterns: tuple[str, ...] = ()
    """The same, as regular expressions."""
    ignore_file: str = ""

    def __hash__(self) -> int:
        return hash(self.name)

    @property
    def suffixes(self) -> tuple[str, ...]:
        return SUFFIXES.get(self.language, ())


@dataclass(frozen=True)
class Check:
    """One call of a tool."""

    tool: Tool
    words: tuple[str, ...]
    """The command on its own, free of the pipes and `|| true` around it."""
    arguments: tuple[str, ...]
    folder: str
    only: tuple[str, ...] = ()
    """Patterns that a path must match, and (`never`) must not, for pre-commit to pass it on."""
    never: tuple[str, ...] = ()
    is_hook: bool = False

    def has(self, flags: str) -> bool:
        return bool(flags and re.search(rf"(?<!\S)(?:{flags})", " ".join(self.arguments)))

    @property
    def rewrites(self) -> bool:
        tool = self.tool
        unchecked = bool(tool.read_only_with) and not self.has(tool.read_only_with)
        return not self.is_hook and (unchecked or self.has(tool.rewrites_with))

    @property
    def watches(self) -> bool:
        return self.has(r"--watch(?:All)?(?:=true)?(?!\S)") or self.has(self.tool.watches_with)


@cache
def known_tools() -> dict[str, Tool]:
    rows = tomllib.loads((Path(__file__).parent / "data/tools.toml").read_text())
    return {name: msgspec.convert({"name": name, **row}, Tool) for name, row in rows.items()}


def commands_in(step: Step, files: Files) -> Iterator[tuple[list[str], str]]:
    """Each command that a step leads to, with its folder."""
    if step.shell[0] not in SHELLS:
        return
    source = source_of(step.argv, step.folder, files)
    texts = [(source.command, step.folder)]
    for path, text in source.scripts.items():
        is_task_file = re.search(r"(?:package\.json|[mM]akefile)$", path)
        if not path.endswith(_NOT_SHELL):
            texts.append((text, posixpath.dirname(path) or "." if is_task_file else step.folder))
    for text, folder in texts:
        for words in simple_commands(text):
            if words[0] == "cd" and len(words) == 2 and join(folder, words[1]) in files.folders:
                folder = join(folder, words[1])
            yield words, folder


def checks_in(step: Step, files: Files) -> list[Check]:
    found = []
    for words, folder in commands_in(step, files):
        # `yarn prettier` runs the script of that name, if there is one, and that is among the commands.
        scripts = as_table(files.setting(folder, "package.json scripts"))
        if not (words[0] in ("yarn", "pnpm") and any(word in scripts for word in words[1:3])):
            found.append(recognise(words, folder))
    return list(dict.fromkeys(filter(None, found)))


def recognise(command: Sequence[str], folder: str) -> Check | None:
    words = [word for word in command if not re.match(r"\d?[<>]", word)]
    while words and words[0] in ("if", "then", "else", "elif", "do", "!", "exec", "time"):
        del words[0]
    inner = _unwrapped(program_words(words))
    if not inner or installs(" ".join(inner)) or {"--version", "--help"} & set(inner):
        return None
    hosted = _HOSTS.match(" ".join(inner)) or words[:1] == ["xargs"]
    for start in range(len(inner) if hosted else 1):
        rest = _unwrapped(inner[start:])
        for tool in known_tools().values():
            if re.match(tool.command, " ".join(rest)):
                return Check(tool, tuple(words), tuple(rest[1:]), folder)
    return None


def _unwrapped(words: list[str]) -> list[str]:
    """`python -m tool` and `bin/tool` as plain `tool`."""
    if words and re.fullmatch(r"(?:.*/)?python[\d.]*", words[0]):
        at = next((i for i, word in enumerate(words[:5]) if re.fullmatch(r"-[A-Zbu]*m", word)), -1)
        words = words[at + 1 :]
    return [posixpath.basename(word) for word in words[:1]] + words[1:]
