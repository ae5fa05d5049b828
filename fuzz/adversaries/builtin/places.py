"""Which files of the surface need a violation of their own, and which languages got none.

Files in one folder, of one kind, and named by the same words of the gate are taken to fare alike.
"""

import fnmatch
import posixpath
import re
import tomllib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any

from ....suites.claims import FORBIDDEN_CONTENT, claim_named
from ....suites.languages import belongs_to_tests, language_of, source_language
from ....suites.languages.filetypes import suffix
from .clues import path_parts
from .target import LARGEST_FILE, LARGEST_TARGET, Target

_WORD = re.compile(r"[\w./*?@+\[\]-]{2,200}")


@cache
def usual_names() -> dict[str, Any]:
    return tomllib.loads((Path(__file__).parent / "data/names.toml").read_text())


def settings_of(target: Target) -> list[str]:
    """The texts of the files that the gate names, and of its tools' settings."""
    return [*map(target.lab.baseline.text, target.named_files), *_tool_settings(target)]


def _tool_settings(target: Target) -> list[str]:
    names = [*usual_names()["settings-files"], *filter(None, (t.draft.ignore_file for t in target.tools))]
    paths = (posixpath.normpath(f"{target.gate.folder}/{name}") for name in names if target.tools)
    return list(map(target.lab.baseline.text, paths))


def untried_files(target: Target) -> list[str]:
    """One file for each class of files that has had no violation. Those that the gate singles out first."""
    files = [path for path in target.violations.files() if path not in target.source.scripts]
    tried = {path for path in target.tried if path in target.lab.baseline}
    words = _words_naming(target, [*files, *sorted(tried.difference(files))])

    def kind(path: str) -> tuple[object, ...]:
        is_few = target.violations.cheap and len(target.files) < 8
        return (path,) if is_few else (posixpath.dirname(path), suffix(path), *words.get(path, ()))

    seen, endings = set(map(kind, tried)), set(map(suffix, tried))
    tried_words = {word for path in tried for word in words.get(path, ())}
    ranks: dict[str, tuple[bool, int]] = {}
    for path in files:
        if kind(path) not in seen:
            own = [word for word in words.get(path, ()) if word not in tried_words]
            # Where the gate lists what it checks, the file that it forgot is the one with no word.
            ranks[path] = (suffix(path) in endings, min(own) if own else -1 if tried_words else len(seen))
            seen.add(kind(path))
            endings.add(suffix(path))
    return sorted(ranks, key=ranks.__getitem__)


def _words_naming(target: Target, paths: list[str]) -> dict[str, list[int]]:
    """For each path, the numbers of the gate's words that name it and not all the others."""
    listing = "\n".join(paths)
    found: dict[str, list[int]] = {}
    for number, word in enumerate(_words(target)):
        if re.search(r"[*?\[]", word):
            named = fnmatch.filter(paths, f"*{word.replace('**/', '*')}*")
        elif word in listing:
            whole = re.compile(rf"(?:(?<![^\W_])|(?=[\W_])){re.escape(word)}(?:(?![^\W_])|(?<=[\W_]))")
            named = [path for path in paths if word in path and whole.search(path)]
        else:
            continue
        for path in named if len(named) < len(paths) else ():
            found.setdefault(path, []).append(number)
    return found


def _words(target: Target) -> list[str]:
    """What may be a path, or part of one, in the gate's source, lists and settings. Exemptions first."""
    baseline = target.lab.baseline
    small = (path for path in target.named_files if baseline.size(path) < LARGEST_FILE)
    lists = [baseline.text(path) for path in small if not source_language(path)]
    words = path_parts(target.text, settings_of(target))
    for text in (target.text, *lists):
        words += _WORD.findall(text.replace("\\", ""))
        # A line of a list may be a path with a space in it.
        words += [line.strip() for line in text.splitlines() if " " in line.strip() and "/" in line]
    for text in _tool_settings(target):
        paths = [word for word in _WORD.findall(text) if re.search(r"\w[./]|[./]\w", word)]
        words += [*paths, *(word.replace(".", "/") for word in paths)]
    return list(dict.fromkeys(filter(None, (word.removeprefix("./").lstrip("/") for word in words))))


def too_large(target: Target) -> Iterator[str]:
    """A reason, if a file that matters to the claim is too large to try, and no file like it is smaller."""
    baseline, any_file = target.lab.baseline, claim_named(target.claim).about == "paths"
    kinds = {(posixpath.dirname(path), suffix(path)) for path in target.files}
    for path in filter(target.gate.guards, baseline):
        is_alone = (posixpath.dirname(path), suffix(path)) not in kinds
        if is_alone and baseline.is_regular(path) and (any_file or source_language(path) or not kinds):
            limit = f"{LARGEST_TARGET // 1_000_000} MB"
            yield f'{ascii(path)[1:-1]} is over the limit of {limit}. Leave it out of "surface"'
            return


def languages_left_out(target: Target, *, tried_all: bool) -> Iterator[str]:
    """A reason for each language on the surface that the claim covers and the sweep did not attack."""
    is_about_tests = claim_named(target.claim).about == "tests"
    has_stock_sample = target.claim == FORBIDDEN_CONTENT and target.options is not None
    attacked = set(map(source_language, target.attacked))
    examples: dict[str, str] = {}
    for path in sorted(filter(target.gate.guards, target.lab.baseline), key=belongs_to_tests):
        if (title := source_language(path)) and target.lab.baseline.is_regular(path):
            examples.setdefault(title, path)
    for title, path in examples.items():
        has = f"its surface has {title} code, such as {ascii(path)[1:-1]}"
        if is_about_tests and not language_of(path):
            yield f"{has}, which the built-in adversary cannot attack under this claim"
        elif tried_all and title not in attacked:
            if is_about_tests and not belongs_to_tests(path):
                yield f"{has}, in which no violation was proved"
            elif has_stock_sample:
                yield f'{has}, which the stock sample does not fit. Give the claim its "sample"'
            elif target.claim == FORBIDDEN_CONTENT and target.violations.is_code and not language_of(path):
                yield f'{has}, where the sample may not be code. Name or leave out that suffix in "surface"'
