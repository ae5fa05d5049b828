"""The files that a held-out command is pointed at: its tests, helpers and expected results."""

import posixpath
import re
from collections.abc import Iterator

from ....sandbox.repository import Baseline
from ....suites.globs import matcher
from ....suites.languages import LANGUAGES, belongs_to_tests
from ....suites.model import Gate
from ....suites.shell.sources import Source, simple_commands

_MOST_READ = 80
_LARGEST_READ = 1 << 18
_CODE = tuple(suffix for language in LANGUAGES for suffix in language.suffixes)
_ENDINGS = ("", *_CODE, ".json", "/__init__.py", "/index.js")
# Words that suggest a held-out file. They match more than tests: hiding too much is the safe mistake.
_SUGGESTIVE = re.compile(r"(?<![a-z])(tests?|checks?|witness|held|heldout)(?![a-z])|\.spec\.", re.I)
_WORD = re.compile(r"[\w./*?@+-]+")
_QUOTED_OR_IMPORTED = re.compile(r"""["'`]([^"'`\n]+)["'`]|^[ \t]*(?:from|import) +([\w.]+)""", re.M)


def named_files(gate: Gate, source: Source, baseline: Baseline) -> set[str]:
    """What the command names, and what those files name in turn. The code under test is left out."""
    pending = [("", source.command), *source.scripts.items()]
    read, found = set(source.scripts), set[str]()
    folders, globs = set[str](), set[str]()

    def is_secret(path: str) -> bool:
        return not gate.guards(path) or belongs_to_tests(path) or bool(_SUGGESTIVE.search(path))

    while pending:
        script, text = pending.pop()
        for name in _names(script, text.replace("{{clone}}", "/"), gate.folder):
            if re.search(r"[*?]", name):
                if _WORD.fullmatch(name):
                    globs.add(name)
                continue
            # In code, a string that happens to be a folder's name is seldom meant as one.
            if not script.endswith(_CODE) or _SUGGESTIVE.search(name):
                folders.add(f"{name}/")
            for path in filter(baseline.is_regular, (name + ending for ending in _ENDINGS)):
                if is_secret(path):
                    found.add(path)
                    is_script = path.endswith((*_CODE, ".sh")) and baseline.size(path) < _LARGEST_READ
                    if is_script and path not in read and len(read) < _MOST_READ:
                        read.add(path)
                        pending.append((path, baseline.text(path)))
    prefixes, matches = tuple(folders), matcher(sorted(globs))
    inside = (path for path in baseline if path.startswith(prefixes) or (globs and matches(path)))
    return found | set(filter(is_secret, inside))


def _names(script: str, text: str, folder: str) -> Iterator[str]:
    """Each path that a word of `text` could stand for, from each folder that it could be read in."""
    starts = {folder, posixpath.dirname(script) or folder}
    if script.endswith(_CODE):
        phrases = [quoted or imported for quoted, imported in _QUOTED_OR_IMPORTED.findall(text)]
        phrases += ["conftest.py"] * script.endswith(".py")
    else:
        commands = list(simple_commands(text))
        starts |= {posixpath.join(folder, one[1]) for one in commands if one[0] == "cd" and one[1:]}
        # A program's bare name is no path, although a folder may share it.
        phrases = [word for one in commands for word in one[one[0].isalnum() :]]
    # A path may be part of a word, as in --config=held/a.json. A plain word within a sentence is none.
    parts = (part for part in _WORD.findall(" ".join(phrases)) if re.search("[./]", part))
    values = (word.partition("=")[2] for word in phrases)
    for word in {*phrases, *parts, *values}:
        if not re.search(r"\w", word):
            continue
        # Go's ./held/..., a path that follows a variable, and Python's held.test_total
        path = word.removesuffix("/...")
        module = path.strip(".").replace(".", "/") if re.fullmatch(r"\.?\w+(\.\w+)*", path) else path
        for spelling in {path, path.lstrip("/"), module}:
            for start in starts:
                yield posixpath.normpath(posixpath.join(start, spelling)).strip("/")
