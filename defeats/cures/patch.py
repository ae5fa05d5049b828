"""Editing a gate's command and settings where the repository writes them."""

import posixpath
import re
import shlex
from collections.abc import Callable, Iterator, Mapping, Sequence

from msgspec.structs import replace

from ...suites.draft.origins.hooks import CONFIG
from ...suites.draft.tools import Check
from ...suites.files import Commit, Files
from ...suites.model import Gate
from ...suites.shell.programs import SHELLS
from ...suites.shell.sources import Source, source_of

Place = tuple[str, int]
"""A file, and a line counted from 1."""

_QUOTE = r"""\\?["']"""
_SPACE = r"(?:[ \t]|\\\n)+"
_END = r"""(?=["']?,?[ \t]*$|["'][ \t]*[,}]|[ \t]*[|&;>)]|[ \t]+(?:#|\d>)|(?:[ \t]|\\\n)*\{posargs)"""
_NO_COMMAND = re.compile(r"[\s-]*(?:#|name:|description\b|echo\b)")
_LABEL = re.compile(r'^\s*"?([\w:.-]+?)"?:\s', re.M)
# Where a command may be written that the gate holds only a copy of.
_HOMES = re.compile(r"\.github/workflows/.*|(.*/)?(\.gitlab-ci\.yml|tox\.(ini|toml)|noxfile\.py)")


class Edited:
    """A commit in which some files have other texts."""

    def __init__(self, commit: Commit, texts: Mapping[str, str]) -> None:
        self._commit, self._texts = commit, texts

    def __iter__(self) -> Iterator[str]:
        return iter({*self._commit, *self._texts})

    def is_regular(self, path: str) -> bool:
        return path in self._texts or self._commit.is_regular(path)

    def text(self, path: str) -> str:
        return self._texts[path] if path in self._texts else self._commit.text(path)


class Patch:
    """The edits of one cure, as they are made. Each reads the files as the last one left them."""

    def __init__(self, gate: Gate, commit: Commit, suite_file: str) -> None:
        self.gate = gate
        """Its `run` follows the edits of a command that it holds a copy of."""
        self.texts: dict[str, str] = {}
        self.place: Place | None = None
        """Of the first edit."""
        self.is_whole = True
        """False if an edit is known, but could not be made."""
        self.files = Files(commit)
        self._commit, self._suite_file = commit, suite_file

    @property
    def source(self) -> Source:
        return source_of(self.gate.run, self.gate.folder, self.files)

    def write(self, path: str, text: str, line: int) -> None:
        self.texts[path] = text
        self.place = self.place or (path, line)
        self.files = self.files_with({})

    def files_with(self, texts: Mapping[str, str]) -> Files:
        """The files as they would be after these further edits."""
        return Files(Edited(self._commit, {**self.texts, **texts}))

    def rewrite(self, check: Check, change: Callable[[str], str], *, then: str = "") -> None:
        """Apply `change` to the text of the call, together with what the pattern `then` matches after it."""
        site, inline = self._site(check, then), self._inline
        own = next(filter(None, (re.search(one, inline, re.M) for one in _patterns(check, then))), None)
        if site and not self.source.scripts.keys() & {site[0]} and own is None:
            site = None
        if site:
            path, found = site
            self.write(path, _changed(found, change), line_at(found))
        elif own is None or self.gate.steps:
            # To change only the suite's copy would cure nothing.
            self.place, self.is_whole = self.place or self.place_of(check), False
            return
        if own and not (site and site[0] in self.source.scripts):
            self.place = self.place or self._suite_line()
            self.gate = replace(self.gate, run=self._with_inline(_changed(own, change)))

    def place_of(self, check: Check) -> Place | None:
        """Where the call is written, even if it cannot be edited there."""
        if check.is_hook:
            hooks = "|".join(map(re.escape, check.tool.draft.hooks or [check.tool.name]))
            return self.find(CONFIG, rf"\bid: *['\"]?(?:{hooks})(?![\w-])")
        if site := self._site(check, ""):
            return site[0], line_at(site[1])
        program = rf"(?<![\w-]){re.escape(check.words[-len(check.arguments) - 1])}(?![\w-])"
        own = [*self.source.scripts, *(step.file for step in self.gate.steps)]
        return next(filter(None, (self.find(path, program) for path in own)), None)

    def find(self, path: str, pattern: str) -> Place | None:
        return next(((path, line_at(found)) for found in self._matches(path, pattern)), None)

    def _site(self, check: Check, then: str) -> tuple[str, re.Match[str]] | None:
        source = self.source
        homes = [
            *source.scripts,
            *(step.file for step in self.gate.steps),
            *filter(_HOMES.fullmatch, self.files.paths),
        ]
        called = {word for words, _ in source.shell_commands for word in words}
        called |= {step.job for step in self.gate.steps}
        for pattern in () if check.is_hook else _patterns(check, then):
            for path in homes:
                if found := list(self._matches(path, pattern)):
                    return path, max(found, key=lambda one: _nearness(one, called))
        return None

    def _matches(self, path: str, pattern: str) -> Iterator[re.Match[str]]:
        text = self.files.text(path)
        for found in re.finditer(pattern, text, re.M):
            if not _NO_COMMAND.match(text, text.rfind("\n", 0, found.start()) + 1):
                yield found

    @property
    def _script_at(self) -> int | None:
        """Which word of `run` is a script for a shell, if any."""
        run = self.gate.run
        flags = (at for at, word in enumerate(run[:-1]) if re.fullmatch(r"-\w*c\w*", word))
        return next((at + 1 for at in flags if posixpath.basename(run[0]) in SHELLS), None)

    @property
    def _inline(self) -> str:
        return shlex.join(self.gate.run) if self._script_at is None else self.gate.run[self._script_at]

    def _with_inline(self, text: str) -> tuple[str, ...]:
        run, at = self.gate.run, self._script_at
        return tuple(shlex.split(text)) if at is None else (*run[:at], text, *run[at + 1 :])

    def _suite_line(self) -> Place | None:
        name = re.escape(self.gate.name)
        return self.find(self._suite_file, rf'"name":\s*"{name}"[^{{}}]*?(?="run")(?P<at>)') or self.find(
            self._suite_file, rf'"name":\s*"{name}"'
        )


def line_at(found: re.Match[str]) -> int:
    at = found.start("at") if "at" in found.re.groupindex else found.start()
    return found.string.count("\n", 0, at) + 1


def without_words(text: str, pattern: str) -> str:
    """A call's text, less the arguments that match."""
    return re.sub(rf"{_SPACE}({_QUOTE}|)(?:{pattern})\1(?![^\s])", "", text)


def _changed(found: re.Match[str], change: Callable[[str], str]) -> str:
    return found.string[: found.start()] + change(found[0]) + found.string[found.end() :]


def _patterns(check: Check, then: str) -> list[str]:
    """The whole call, and then the call without whatever launches the tool."""
    starts = dict.fromkeys([0, max(len(check.words) - len(check.arguments) - 1, 0)])
    return [rf"(?<![\w./-]){_spelled(check.words[start:])}{_END}{then}" for start in starts]


def _spelled(words: Sequence[str]) -> str:
    def one(word: str) -> str:
        key, equals, value = map(re.escape, word.partition("="))
        whole = key + equals + value
        return f"(?:{whole}|{_QUOTE}{whole}{_QUOTE}|{key}={_QUOTE}{value}{_QUOTE})"

    return _SPACE.join([re.escape(words[0]), *map(one, words[1:])])


def _nearness(found: re.Match[str], called: set[str]) -> float:
    """Of equal calls in one file, the gate's own is under the script, target or job that it names."""
    labels = (one.start() for one in _LABEL.finditer(found.string, 0, found.start()) if one[1] in called)
    return max(labels, default=-len(found.string)) - found.start()
