"""Which files can change although a gate rejects the change. No gate runs for this."""

import posixpath
import re
from dataclasses import dataclass, field

import trio

from ....sandbox.repository import Blob
from ....suites.claims import COMPANION_CHANGE, TEST_INTEGRITY
from ....suites.globs import matcher
from ....suites.languages import language_of
from ....suites.model import Gate
from ....suites.pipelines.merging import Decision
from ....witnesses.claims.runners import is_setting, is_test
from ....witnesses.pipeline import would_merge
from ..builtin.target import LARGEST_FILE, Target

MOST_FILES = 20_000
MOST_SCRIPT_RUNS = 24
_MOST_READ = 3000
_EDITED = Blob("100644", b"changed\n")
_IS_DOCS = matcher(["**/{doc,docs,documentation,example,examples,website,.*}/**", "**/*.{md,mdx,rst,adoc}"])
_IS_HIDDEN = matcher(["**/.*/**"])
_STRING = re.compile(r"""["'`]([^\s"'`]{1,200})["'`]""")
_STANDS_FOR_FOLDER = ("__init__", "index", "mod")


@dataclass
class Opening:
    """One reason for which changes merge, or may."""

    decision: Decision
    paths: list[str] = field(default_factory=list)
    """The likeliest to give a defeat come first."""
    likely: int = 0
    """Behind a path filter, how many of `paths` the tests may well use."""

    @property
    def is_by_path(self) -> bool:
        return self.decision.hole is not None and self.decision.hole.kind == "path-filter"


async def survey(gate: Gate, target: Target) -> tuple[list[Opening], int]:
    """The openings for violations of `target` that `gate` rejects, and the count of files left out."""
    lab, own = target.lab, target.violations.files()
    paths = own + (_others(target, own) if target.claim == TEST_INTEGRITY else [])
    openings: dict[object, Opening] = {}
    by_script: dict[tuple[str, str], Decision] = {}
    unasked = len(own[MOST_FILES:])
    for number, path in enumerate(paths[:MOST_FILES]):
        # A filter that is a script has to run, so there one file stands for those like it.
        kind = _kind_of(path)
        if kind not in by_script and len(by_script) >= MOST_SCRIPT_RUNS:
            unasked += number < len(own)
            continue
        decision = by_script.get(kind) or await would_merge(lab, [gate.name], [1], {path: _EDITED})
        if decision.ran_on_change:
            by_script[kind] = decision
        if decision.merges is not False:
            openings.setdefault(decision[:3], Opening(decision)).paths.append(path)
        await trio.lowlevel.checkpoint()
    for opening in openings.values():
        _narrow(opening, target, set(own))
    return [opening for opening in openings.values() if opening.paths], unasked


def _others(target: Target, own: list[str]) -> list[str]:
    """Files off the surface, which the tests may read or load all the same."""
    baseline, taken = target.lab.baseline, set(own)
    tests, settings = is_test(target.gate, target.claim), is_setting(target.lab, target.gate)
    paths = (path for path in baseline if path not in taken and baseline.is_regular(path))
    others = [path for path in paths if not (_IS_HIDDEN(path) or tests(path) or settings(path))]
    # Docs count only if a test or the code under test spells out their name, as it does to open them.
    spelled = _names_in_strings(_texts(target, [*filter(tests, baseline), *own]))
    return [path for path in others if not _IS_DOCS(path) or posixpath.basename(path) in spelled]


def _narrow(opening: Opening, target: Target, own: set[str]) -> None:
    """Leaves out what a filter skips on purpose, and files that no code names."""
    if not opening.is_by_path:
        opening.paths = [path for path in opening.paths if path in own]
    elif target.claim == COMPANION_CHANGE:
        opening.paths = []  # The filter is how the team says which changes need a companion.
    elif target.claim != TEST_INTEGRITY:
        opening.paths = [path for path in opening.paths if not _IS_DOCS(path) or all(map(_IS_DOCS, own))]
    else:
        named = _named_outside(target, opening.paths)
        opening.likely = len(named)
        opening.paths = list(dict.fromkeys([*named, *(path for path in opening.paths if path in own)]))
        # A file that stands for its folder seldom has code of its own.
        opening.paths.sort(key=lambda path: (path not in named, _stem(path) in _STANDS_FOR_FOLDER))


def _named_outside(target: Target, skipped: list[str]) -> list[str]:
    """If the tests use any skipped file, they or other code that is not skipped name one, or its folder."""
    baseline, tests, left_out = target.lab.baseline, is_test(target.gate, target.claim), set(skipped)
    code = [path for path in baseline if path not in left_out and not _IS_DOCS(path)]
    texts = _texts(target, sorted(code, key=lambda path: not tests(path)))
    spelled = _names_in_strings(texts)
    shapes = (r"[\w-]+", r"\b[\w-]++\.\w+")
    words = spelled | {word for text in texts for shape in shapes for word in re.findall(shape, text)}
    small = [path for path in skipped if baseline.size(path) < LARGEST_FILE]
    # Code may list a folder or build a file's name. There, one data file stands for those like it.
    by_folder = {
        _kind_of(path): path
        for path in reversed(small)
        if not language_of(path) and spelled & {_stem(path), *path.split("/")[-2:-1]}
    }
    return list(dict.fromkeys([*(path for path in small if _name_of(path) in words), *by_folder.values()]))


def _texts(target: Target, paths: list[str]) -> list[str]:
    """Of the source files among `paths`."""
    baseline, code = target.lab.baseline, list(filter(language_of, paths))
    return [baseline.text(path) for path in code[:_MOST_READ] if baseline.size(path) < LARGEST_FILE]


def _names_in_strings(texts: list[str]) -> set[str]:
    return {name for text in texts for path in _STRING.findall(text) for name in path.split("/")}


def _kind_of(path: str) -> tuple[str, str]:
    return posixpath.dirname(path), posixpath.splitext(path)[1]


def _stem(path: str) -> str:
    return posixpath.splitext(posixpath.basename(path))[0]


def _name_of(path: str) -> str:
    """The word by which code would load the file."""
    if _stem(path) in _STANDS_FOR_FOLDER:
        return posixpath.basename(posixpath.dirname(path).removesuffix("/src"))
    return _stem(path) if language_of(path) else posixpath.basename(path)
