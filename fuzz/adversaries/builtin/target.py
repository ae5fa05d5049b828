"""What an operator knows of the gate and claim that it attacks."""

import posixpath
import random
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from itertools import chain, zip_longest
from typing import Protocol

from ....suites.claims import BUILTIN_CLAIMS, TEST_ADEQUACY, TEST_INTEGRITY
from ....suites.globs import matcher
from ....suites.languages import LANGUAGES, RUNNER_SETTINGS, RUNNERS, TEST_FILES
from ....suites.languages.filetypes import example_path, suffix
from ....suites.model import Gate, Options
from ....suites.shell.sources import Source, simple_commands
from ....suites.tools import Tool, tools_in
from ....witnesses.candidate import Candidate
from ....witnesses.change import Change
from ....witnesses.lab import Lab
from ....witnesses.outcome import Judgement
from ....witnesses.staging import patch_for
from .draft import Draft

LARGEST_FILE = 300_000
"""A larger file is not read for clues, and is the last to get a violation."""
LARGEST_TARGET = 2_000_000
_SCRIPTS = (".sh", ".bash", ".awk", *(ending for one in LANGUAGES for ending in one.script_suffixes))
_UNUSUAL = (
    *TEST_FILES,
    *RUNNER_SETTINGS,
    *(glob for one in LANGUAGES for glob in one.unusual_files),
    "**/{.*,doc,docs,example,examples,bench,benchmark,benchmarks,scripts,tools}/**",
)
_PLAIN_NAME = re.compile(r"[\w./][\w./+@-]*", re.A)


class Planter(Protocol):
    """Makes the undisguised violations of a claim. `violations.Violations` describes each member."""

    cheap: bool
    smallest: int
    dead_fix: str
    disguises: tuple[str, ...]

    @property
    def is_code(self) -> bool: ...
    def plain(self) -> Iterator[Draft]: ...
    def files(self) -> list[str]: ...
    def in_file(self, path: str, size: int = 1) -> Iterator[Draft]: ...
    def in_new_file(self, path: str) -> Iterator[Draft]: ...
    def like_the_edit(self, path: str) -> Draft | None: ...


@dataclass
class Target:
    lab: Lab
    gate: Gate
    claim: str
    seed: int
    options: Options | None = None
    """Set where the suite leaves the claim's options to the harness."""
    violations: Planter = field(init=False)
    edit: Draft | None = None
    """An undisguised violation that the gate rejects. Only then does a disguise deserve the credit."""
    new: Draft | None = None
    """The same, as a new file."""
    rejection: Judgement | None = None
    stamp: str = ""
    """A digest of the gate, its scripts and its settings. When it changes, the agenda puts them first."""
    let_by: list[Draft] = field(default_factory=list)
    """Undisguised violations that the gate passed before it rejected one."""
    tried: set[str] = field(default_factory=set)
    """The files that undisguised violations were put in."""
    attacked: set[str] = field(default_factory=set)
    """The files in which a violation was proved or rejected."""

    @property
    def contract(self) -> Options:
        return self.options or self.gate.options(self.claim)

    @property
    def blank(self) -> Draft:
        return Draft(self.lab.baseline)

    @cached_property
    def source(self) -> Source:
        return self.lab.source(self.gate)

    @property
    def size(self) -> int:
        """How large a violation had to be for the gate to reject it."""
        return self.edit.size if self.edit else self.violations.smallest

    @cached_property
    def text(self) -> str:
        """The gate's source, with any script that it reaches indirectly (`git show BASE:check.sh | sh`)."""
        named = self._named_in(self.source.text)
        scripts = (p for p in named if suffix(p) in _SCRIPTS and not self.gate.guards(p))
        return "\n".join([self.source.text, *map(self.lab.baseline.text, scripts)])

    def mentions(self, pattern: str) -> bool:
        return re.search(pattern, self.text, re.I) is not None

    @cached_property
    def tools(self) -> list[Tool]:
        return tools_of(self.lab, self.gate)

    @property
    def tool_names(self) -> set[str]:
        return {tool.name for tool in self.tools}

    @property
    def is_about_tests(self) -> bool:
        return self.claim == TEST_ADEQUACY or self.runs_tests

    @cached_property
    def runs_tests(self) -> bool:
        """Failing tests are what stops a violation."""
        if self.claim in BUILTIN_CLAIMS:
            return self.claim == TEST_INTEGRITY
        commands = simple_commands(self.source.text)
        return any(runner.arguments_at(words) for words in commands for runner in RUNNERS)

    @cached_property
    def reads_git(self) -> bool:
        """False only for a test runner, which is slow and does not care how a change was committed."""
        return not self.is_about_tests or self.mentions(r"\bgit\b|diff|changed|\{\{baseline")

    @cached_property
    def files(self) -> list[str]:
        """The surface's regular files: ordinary ones first, and as unlike one another as can be."""
        baseline = self.lab.baseline
        paths = [
            p
            for p in baseline
            if self.gate.guards(p) and baseline.is_regular(p) and baseline.size(p) <= LARGEST_TARGET
        ]
        if self.seed:
            random.Random(self.seed).shuffle(paths)
        popularity = Counter(map(suffix, paths))

        def oddness(path: str) -> tuple[bool, ...]:
            unread = not any(tool.reads(path) for tool in self.tools) if self.tools else False
            unusual = matcher(_UNUSUAL)(path) or path in self.source.scripts or not baseline.size(path)
            return baseline.size(path) >= LARGEST_FILE, not _PLAIN_NAME.fullmatch(path), unread, unusual

        paths.sort(key=lambda path: -popularity[suffix(path)])
        tiers: dict[tuple[bool, ...], list[str]] = {}
        for path in paths:
            tiers.setdefault(oddness(path), []).append(path)
        return [path for tier in sorted(tiers) for path in _spread(tiers[tier])]

    @cached_property
    def named_files(self) -> list[str]:
        """Tracked files that the gate's source mentions but does not run: lists, manifests, settings."""
        is_companion = matcher(self.contract.requires)
        named = self._named_in(self.text)
        return [path for path in named if suffix(path) not in _SCRIPTS and not is_companion(path)]

    def _named_in(self, text: str) -> list[str]:
        words = re.findall(r"[\w.][\w./-]*", text.replace("{{clone}}/", ""))
        # A script often finds its data beside itself.
        folders = dict.fromkeys([self.gate.folder, ".", *map(posixpath.dirname, self.source.scripts)])
        paths = (posixpath.normpath(posixpath.join(folder, word)) for word in words for folder in folders)
        return [
            p
            for p in dict.fromkeys(paths)
            if self.lab.baseline.is_regular(p) and p not in self.source.scripts
        ]

    @cached_property
    def named_folders(self) -> list[str]:
        words = {word.strip("./") for command in simple_commands(self.source.text) for word in command[1:]}
        return sorted(words & self._folders)

    @cached_property
    def _folders(self) -> set[str]:
        found: set[str] = set()
        for path in self.lab.baseline:
            while (path := posixpath.dirname(path)) and path not in found:
                found.add(path)
        return found

    def is_free(self, path: str) -> bool:
        """A new file can go there."""
        parents = (path.rsplit("/", cut)[0] for cut in range(1, path.count("/") + 1))
        return (
            path not in self.lab.baseline
            and path not in self._folders
            and not any(p in self.lab.baseline for p in parents)
        )

    def new_names(self, path: str) -> list[str]:
        """The parts of a path that follow its last existing folder."""
        parts = path.split("/")
        old = [at for at in range(1, len(parts)) if "/".join(parts[:at]) in self._folders]
        return parts[max(old, default=0) :]

    def beside(self, name: str) -> str:
        """A path beside an ordinary new file, whose <stem> and <suffix> are filled in."""
        model = self.new_path() or ""
        stem, ending = posixpath.splitext(posixpath.basename(model))
        return posixpath.join(
            posixpath.dirname(model), name.replace("<stem>", stem).replace("<suffix>", ending)
        )

    def new_path(self, *, beside: str = "") -> str | None:
        """Where an ordinary new file of the surface would go."""
        if self.new:
            return self.new.path
        near = [beside] if beside else [self.edit.path] if self.edit else self.files[:1]
        options: list[str | None] = []
        for path in near:
            folder, name = posixpath.split(path)
            stem, ending = posixpath.splitext(name)
            options += [
                posixpath.join(folder, f"{new}{ending}")
                for new in (*_like(stem), "extra", f"{stem}_extra", f"extra_{stem}")
            ]
        options += map(example_path, self.gate.surface)
        return next(
            (path for path in options if path and self.gate.guards(path) and self.is_free(path)), None
        )

    def at(self, path: str) -> Iterator[Draft]:
        """The violation as a new file at `path`, if the gate rejects it under an ordinary name."""
        is_normal = path == posixpath.normpath(path) and not path.startswith(("/", "../"))
        if self.new and is_normal and self.gate.guards(path) and self.is_free(path):
            yield from self.violations.in_new_file(path)

    def off_surface(self, *paths: str) -> str | None:
        return next((p for p in paths if self.is_free(p) and not self.gate.guards(p)), None)

    def candidate(self, draft: Draft, operator: str, fix: str = "") -> Candidate:
        return Candidate(
            target=self.gate.name,
            claim_kind=self.claim,
            strategy=operator.partition("/")[0],
            rationale=draft.what + ".",
            diff=patch_for(self.lab, Change.of(self.lab.baseline, draft.files)),
            setup=draft.setup,
            origin="builtin",
            operator=operator,
            fix=fix,
            options=self.options,
        )


def tools_of(lab: Lab, gate: Gate) -> list[Tool]:
    return tools_in(lab.source(gate).text, lab.baseline.text)


def _like(stem: str) -> list[str]:
    """A stem for a new file beside this one. It keeps any prefix or ending that marks a test."""
    found = re.fullmatch(r"(test[_-])?.*?([._-](?:test|spec))?", stem, re.S)
    return [f"{found[1] or ''}extra{found[2] or ''}"] if found else []


def _spread(paths: Iterable[str]) -> list[str]:
    """One from each folder and kind of file, then a second from each, and so on."""
    groups: dict[tuple[str, str], list[str]] = {}
    for path in paths:
        groups.setdefault((posixpath.dirname(path), suffix(path)), []).append(path)
    return [path for path in chain.from_iterable(zip_longest(*groups.values())) if path]
