"""Recognising the usual tools in a command, and behind the scripts and targets that it runs."""

import posixpath
import re
import shlex
import tomllib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Literal

import msgspec

from ..files import Files, as_table, join
from ..shell.sources import SHELLS, Source, program_words, simple_commands, source_of
from .steps import Step, installs, without_branches, without_redirects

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
    is_sure: bool = True
    """False if it stands in a branch of its script, such as one arm of a `case`."""

    @property
    def bare(self) -> tuple[str, ...]:
        """The tool's own command, if it can run apart from its script."""
        if self.words[0] in ("xargs", "find") or any("$" in word for word in self.words):
            return ()
        words = [word for word in self.words if word != "--exit-zero"]
        if "=" in words[0] or any("*" in word for word in words):
            spelled = (w if re.fullmatch(r"[\w=./*-]+", w) else shlex.quote(w) for w in words)
            return ("sh", "-c", " ".join(spelled))
        return tuple(words)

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


class _Unbranched:
    def __init__(self, files: Files) -> None:
        self._files = files

    def is_regular(self, path: str) -> bool:
        return self._files.is_regular(path)

    def text(self, path: str) -> str:
        text = self._files.text(path)
        return text if path.endswith((*_NOT_SHELL, ".json")) else without_branches(text)


def sure_source(step: Step, files: Files) -> Source:
    """What a step runs whichever way its branches go."""
    return source_of((*step.shell, without_branches(step.script)), step.folder, _Unbranched(files))


def commands_in(step: Step, files: Files, *, sure: bool = False) -> Iterator[tuple[list[str], str]]:
    """Each command that a step leads to, with its folder."""
    if step.shell[0] not in SHELLS:
        return
    source = sure_source(step, files) if sure else source_of(step.argv, step.folder, files)
    texts = [(source.command, step.folder, False)]
    for path, text in source.scripts.items():
        is_task_file = re.search(r"(?:package\.json|[mM]akefile)$", path)
        if not path.endswith(_NOT_SHELL):
            folder = posixpath.dirname(path) or "." if is_task_file else step.folder
            texts.append((text, folder, bool(is_task_file) and ".ONESHELL" not in files.text(path)))
    for text, start, shell_per_line in texts:
        for line in text.replace("\\\n", " ").splitlines():
            folder = start
            for words in simple_commands(line):
                if words[0] == "cd" and len(words) == 2 and join(folder, words[1]) in files.folders:
                    folder = join(folder, words[1])
                yield words, folder
            if not shell_per_line and not re.search(r"\( *cd ", line):
                start = folder


def checks_in(step: Step, files: Files) -> list[Check]:
    sure = _checks(step, files, sure=True)
    return [replace(check, is_sure=check in sure) for check in _checks(step, files, sure=False)]


def _checks(step: Step, files: Files, *, sure: bool) -> list[Check]:
    found = []
    for words, folder in commands_in(step, files, sure=sure):
        # `yarn prettier` runs the script of that name, if there is one, and that is among the commands.
        scripts = as_table(files.setting(folder, "package.json scripts"))
        if not (words[0] in ("yarn", "pnpm") and any(word in scripts for word in words[1:3])):
            found.append(recognise(words, folder))
    return list(dict.fromkeys(filter(None, found)))


def recognise(command: Sequence[str], folder: str) -> Check | None:
    words = without_redirects(command)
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
    """`python -m tool`, `bin/tool` and `${PREFIX}tool` as plain `tool`."""
    words = [re.sub(r"^\$\{\w+\}(?=\w)", "", word) for word in words[:1]] + words[1:]
    if words and re.fullmatch(r"(?:.*/)?python[\d.]*|\$\{?PY\w*\}?", words[0]):
        options = re.match(r"\S+ (?:-[XW] \S+ |-\S+ )*?-[A-Zbu]*m ", " ".join(words))
        words = words[options[0].count(" ") :] if options else words
    return [posixpath.basename(word) for word in words[:1]] + words[1:]
