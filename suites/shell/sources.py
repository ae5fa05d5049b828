"""Following a command to the tracked scripts, make targets and package scripts behind it."""

import itertools
import json
import posixpath
import re
import shlex
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Protocol

from ..languages import language_of
from .justfile import JUSTFILES, Justfile
from .programs import DISPATCHERS, SHELLS, is_a, program_words
from .starters import scripts_named, started_by
from .syntax import simple_commands

__all__ = ["MAKEFILES", "Source", "program_words", "simple_commands", "source_of"]

MAX_SCRIPTS = 40
MAKEFILES = ("GNUmakefile", "makefile", "Makefile")
_PACKAGE_FOLDER = re.compile(r"(?<!\S)(?:--prefix|--dir|--cwd|-C)[ =](\S+)")


class Files(Protocol):
    """A commit's files."""

    def is_regular(self, path: str) -> bool: ...
    def text(self, path: str) -> str: ...


@dataclass
class Source:
    """What a command runs."""

    command: str
    """The command as shell text: for `bash -c`, the script itself."""
    scripts: dict[str, str] = field(default_factory=dict)
    """Each tracked file that it runs, with the part of that file which runs."""
    shell_commands: list[tuple[list[str], str]] = field(default_factory=list)
    """The words of each shell command in all of that, with the folder in which it runs."""
    programs: dict[str, str] = field(default_factory=dict)
    """Each of the scripts that is not shell text, with the folder in which it runs."""

    @property
    def text(self) -> str:
        return "\n".join([self.command, *self.scripts.values()])


def source_of(argv: Sequence[str], folder: str, files: Files) -> Source:
    words = [word.replace("{{clone}}/", "" if folder == "." else "/") for word in argv]
    inline = len(words) > 2 and posixpath.basename(words[0]) in SHELLS
    at = next((i for i, word in enumerate(words[:-1]) if inline and re.fullmatch(r"-\w*c\w*", word)), None)
    source = Source(shlex.join(words) if at is None else words[at + 1])
    _Follower(source, files).shell(source.command, folder)
    return source


class _Follower:
    def __init__(self, source: Source, files: Files) -> None:
        self._source, self._files = source, files
        self._seen: set[tuple[str, str]] = set()
        self._packages: dict[str, dict[str, str]] = {}

    def shell(self, script: str, folder: str) -> None:
        outer: list[str] = []
        previous = folder
        for command in simple_commands(script, parentheses=True):
            if command[0] in ("(", "pushd"):
                outer.append(folder)
            elif command[0] in (")", "popd") and outer:
                folder = outer.pop()
            self._source.shell_commands.append((command, folder))
            if not (words := program_words(command)):
                continue
            program, operands = posixpath.basename(words[0]), [w for w in words[1:] if not w.startswith("-")]
            if words[:2] == ["cd", "-"]:
                folder, previous = previous, folder
            elif program in ("cd", "pushd") and operands:
                folder, previous = _join(folder, operands[0]), folder
            elif is_a("make", program):
                self._make(words[1:], folder)
            elif program == "just":
                self._just(words[1:], folder)
            elif is_a("package-manager", program) and operands:
                self._package_script(words[1:], folder)
            elif started := started_by(words, self._package_scripts(folder)):
                for inner in started:
                    self.shell(inner, folder)
            elif program in SHELLS and operands and any(re.fullmatch(r"-\w*c\w*", w) for w in words):
                self.shell(operands[-1], folder)
            elif is_a("interpreter", program) and operands:
                values = {word for flag, word in itertools.pairwise(words) if is_a("flag-with-value", flag)}
                operands = [word for word in operands if word not in values] or operands
                module = operands[0].replace(".", "/") if "-m" in words else ""
                names = [f"{module}.py", f"{module}/__main__.py"] if module else operands[:1]
                for name in operands if is_a("runs-every-operand", module or program) else names:
                    self._script(_join(folder, name.partition("::")[0]), folder)
            elif "/" in words[0]:
                self._script(_join(folder, words[0]), folder)
            for name in DISPATCHERS.get(program, ()):
                self._script(_join(folder, name), folder)

    def _script(self, path: str, folder: str) -> None:
        if not self._add(path, "", text := self._files.text(path)):
            return
        if language_of(path):
            self._source.programs[path] = folder
            for name in re.findall(r"""^(?:from|import) ([\w]+)|["'](\./[\w./-]+)["']""", text, re.M):
                # Follow only imports beside the script. Others may be the code under test.
                if posixpath.dirname(path):
                    self._script(_join(posixpath.dirname(path), name[1] or f"{name[0]}.py"), folder)
        else:
            self.shell(re.sub(r"^\s*(?:entry:|commands\s*=)", "", text, flags=re.M), folder)

    def _make(self, words: list[str], folder: str) -> None:
        values = dict(itertools.pairwise(words))
        folder = _join(folder, values.get("-C", "."))
        names = [values["-f"]] if "-f" in values else MAKEFILES
        path = next((p for name in names if self._files.is_regular(p := _join(folder, name))), "")
        text = self._files.text(path).replace("\\\n", " ")
        variables = dict(re.findall(r"^(?:export +)?(\w+)\s*[:?+]?=[ \t]*(.*)", text, re.M))
        for _ in range(3):
            text = re.sub(r"\$[({](\w+)[)}]", lambda m: variables.get(m[1], m[0])[:500], text)
        rules = re.findall(r"^([^\s#=:][^\n=:]*):(?!=)([^\n]*)((?:\n+\t[^\n]*)*)", text, re.M)
        given = (values.get("-C"), values.get("-f"))
        goals = [word for word in words if not word.startswith("-") and "=" not in word and word not in given]
        pending = goals or [head.split()[0] for head, _, _ in rules if not head.startswith(".")][:1]
        while pending:
            goal = pending.pop()
            for head, needs, recipe in rules:
                commands = re.sub(r"^\t[@+-]*", "", recipe, flags=re.M).replace("$$", "$")
                commands = commands.replace("$(MAKE)", "make") + "\n" + needs.partition(";")[2]
                if goal in head.split() and self._add(path, goal + needs, commands):
                    pending += needs.partition(";")[0].partition("#")[0].split()
                    # make starts a new shell for each line, so a `cd` lasts for one line.
                    for part in [commands] if ".ONESHELL" in text else commands.splitlines():
                        self.shell(part, folder)

    def _just(self, words: list[str], folder: str) -> None:
        path = next((p for name in JUSTFILES if self._files.is_regular(p := _join(folder, name))), "")
        for call, commands in Justfile(self._files.text(path)).run_by(words):
            if self._add(path, call, commands):
                # Like make, just starts a new shell for each line, unless the recipe is a script.
                for part in [commands] if commands.startswith("#!") else commands.splitlines():
                    self.shell(part, folder)

    def _package_script(self, words: list[str], folder: str) -> None:
        own = " ".join(itertools.takewhile("--".__ne__, words))
        if moved := _PACKAGE_FOLDER.search(own):
            folder, own = _join(folder, moved[1]), own.replace(moved[0], "")
        names = [word for word in own.split() if not word.startswith("-")]
        names = names[1:] if names[:1] in (["run"], ["run-script"]) else names
        scripts = self._package_scripts(folder)
        for wanted in scripts_named(names[0], scripts) if names else ():
            for name in (f"pre{wanted}", wanted, f"post{wanted}"):
                if name in scripts and self._add(_join(folder, "package.json"), name, scripts[name]):
                    self.shell(scripts[name], folder)

    def _package_scripts(self, folder: str) -> dict[str, str]:
        if folder not in self._packages:
            self._packages[folder] = {}
            with suppress(ValueError, LookupError, TypeError, AttributeError):
                scripts = json.loads(self._files.text(_join(folder, "package.json")))["scripts"]
                self._packages[folder] = {name: str(body) for name, body in scripts.items()}
        return self._packages[folder]

    def _add(self, path: str, part: str, text: str) -> bool:
        scripts = self._source.scripts
        if (path, part) in self._seen or not self._files.is_regular(path) or len(scripts) >= MAX_SCRIPTS:
            return False
        self._seen.add((path, part))
        scripts[path] = f"{scripts[path]}\n{text}" if path in scripts else text
        return True


def _join(folder: str, name: str) -> str:
    return posixpath.normpath(posixpath.join(folder, name)).lstrip("/")
