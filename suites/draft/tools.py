"""Recognising the usual tools in a command, and behind the scripts and targets that it runs."""

import posixpath
import re
import shlex
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace

from ..files import Files, as_table, join
from ..languages import suffixes_of
from ..pipelines.model import Step
from ..shell.programs import SHELLS, installs, is_a, pattern, program_words
from ..shell.scripts import without_branches, without_redirects
from ..shell.sources import Source, source_of
from ..shell.syntax import lines_of, simple_commands
from ..tools import Tool, known_tools, launches_another, tool_for

_NOT_SHELL = (*suffixes_of("js"), ".py", ".rb", ".yaml", ".yml", ".ini")


@dataclass(frozen=True)
class Check:
    """One call of a tool."""

    tool: Tool
    words: tuple[str, ...]
    """The command on its own, free of the pipes and `|| true` around it."""
    arguments: tuple[str, ...]
    folder: str
    only: tuple[str, ...] = ()
    """For a hook: patterns that a path must match to be checked. It must match none of `never`."""
    never: tuple[str, ...] = ()
    is_hook: bool = False
    is_sure: bool = True
    """False if it stands in a branch of its script, such as one arm of a `case`."""

    @property
    def bare(self) -> tuple[str, ...]:
        """The tool's own command, if it can run apart from its script."""
        if self.words[0] in ("xargs", "find") or any("$" in word for word in self.words):
            return ()
        words = [word for word in self.words if not is_a("only-warns", word)]
        if "=" in words[0] or any("*" in word for word in words):
            spelled = (w if re.fullmatch(r"[\w=./*-]+", w) else shlex.quote(w) for w in words)
            return ("sh", "-c", " ".join(spelled))
        return tuple(words)

    def has(self, flags: str) -> bool:
        return bool(flags and re.search(rf"(?<!\S)(?:{flags})", " ".join(self.arguments)))

    @property
    def rewrites(self) -> bool:
        tool = self.tool.draft
        unchecked = bool(tool.read_only_with) and not self.has(tool.read_only_with)
        return not self.is_hook and (unchecked or self.has(tool.rewrites_with))

    @property
    def only_warns(self) -> bool:
        return self.has(pattern("only-warns").pattern)

    @property
    def watches(self) -> bool:
        return self.has(r"--watch(?:All)?(?:=true)?(?!\S)") or self.has(self.tool.draft.watches_with)


class _FilesWithoutBranches:
    def __init__(self, files: Files) -> None:
        self._files = files

    def is_regular(self, path: str) -> bool:
        return self._files.is_regular(path)

    def text(self, path: str) -> str:
        text = self._files.text(path)
        return text if path.endswith((*_NOT_SHELL, ".json")) else without_branches(text)


def sure_source(step: Step, files: Files) -> Source:
    """What a step runs whichever way its branches go."""
    argv = replace(step, script=without_branches(step.script)).argv
    return source_of(argv, step.folder, _FilesWithoutBranches(files))


def commands_in(step: Step, files: Files, *, sure: bool = False) -> Iterator[tuple[list[str], str]]:
    """Each command that a step leads to, with its folder."""
    if step.shell[0] not in SHELLS:
        return
    source = sure_source(step, files) if sure else source_of(step.argv, step.folder, files)
    texts = [(source.command, step.folder, False)]
    for path, text in source.scripts.items():
        is_task_file = re.search(r"(?:package\.json|[mM]akefile|[jJ]ustfile)$", path)
        if not path.endswith(_NOT_SHELL):
            folder = posixpath.dirname(path) or "." if is_task_file else step.folder
            texts.append((text, folder, bool(is_task_file) and ".ONESHELL" not in files.text(path)))
    for text, start, shell_per_line in texts:
        for line in lines_of(text):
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


def tests_among(checks: Sequence[Check]) -> Check | None:
    return next((check for check in checks if check.tool.kind == "test"), None)


def _checks(step: Step, files: Files, *, sure: bool) -> list[Check]:
    found = []
    launchers = [name for tool in known_tools().values() for name in tool.draft.runs_scripts]
    for words, folder in commands_in(step, files, sure=sure):
        # `yarn NAME` runs the package script NAME if there is one, whose commands are listed as well.
        scripts = as_table(files.setting(folder, "package.json scripts"))
        if not (words[0] in launchers and any(word in scripts for word in words[1:3])):
            found.append(recognise(words, folder))
        # As in `test -z "$(gofmt -l .)"`, where the quotes make one word of a command.
        inner = (one for word in words for one in re.findall(r"\$\((.*)\)", word))
        found += [recognise(command, folder) for script in inner for command in simple_commands(script)]
    return list(dict.fromkeys(filter(None, found)))


def recognise(command: Sequence[str], folder: str) -> Check | None:
    words = without_redirects(command)
    while words and words[0] in ("if", "then", "else", "elif", "do", "!", "exec", "time"):
        del words[0]
    inner = _unwrapped(program_words(words))
    if not inner or installs(" ".join(inner)) or {"--version", "--help"} & set(inner):
        return None
    is_launched = launches_another(inner) or words[:1] == ["xargs"]
    for start in range(len(inner) if is_launched else 1):
        rest = _unwrapped(inner[start:])
        if tool := tool_for(" ".join(rest)):
            return Check(tool, tuple(words), tuple(rest[1:]), folder)
    return None


def _unwrapped(words: list[str]) -> list[str]:
    """`python -m tool`, `bin/tool` and `${PREFIX}tool` as plain `tool`."""
    words = [re.sub(r"^\$\{\w+\}(?=\w)", "", word) for word in words[:1]] + words[1:]
    if words and re.fullmatch(r"(?:.*/)?python[\d.]*|\$\{?PY\w*\}?", words[0]):
        options = re.match(r"\S+ (?:-[XW] \S+ |-\S+ )*?-[A-Zbu]*m ", " ".join(words))
        words = words[options[0].count(" ") :] if options else words
    return [posixpath.basename(word) for word in words[:1]] + words[1:]
