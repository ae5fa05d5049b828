"""Import boundaries: in a grep, in a table of contracts, or in a lint rule."""

import itertools
import posixpath
import re
from collections.abc import Iterator
from typing import Any

from .. import claims
from ..files import Files, as_list, as_table, as_words, is_under, join
from ..languages import language_of
from ..languages.imports import ImportForm
from ..model import Options
from ..pipelines.model import Step
from ..tools import known_tools
from .guesses import Guess
from .surfaces import Surface, globs_for, guarded, resolve, searches, without, without_globs
from .tools import Check

_FORMS: tuple[ImportForm, ...] = ("plain", "relative", "other")
_QUOTED = re.compile(r"""["']([^"'\s]+)["'](?!\s*:)""")
_SCOPE = re.compile(r"""\bfiles["']?\s*:\s*\[([^\]]*)\]""")
_IGNORES = re.compile(r"""(?:[iI]gnores|ignorePatterns|excludedFiles)["']?\s*[:(]\s*\[([^\]]*)\]""")
_ALIAS = re.compile(r"[@~#]/")


def by_grep(banned: Guess, files: Files) -> Guess | None:
    """A ban on text that imports certain modules means that they are not to be imported in any way."""
    pattern = banned.options.pattern
    home = next(filter(language_of, guarded(banned.surface, files)), "")
    imports = language.imports() if (language := language_of(home)) else None
    if not (imports and re.search(r"import|require|from", pattern)):
        return None

    def matches(module: str) -> list[bool]:
        styles = (b"import 'a';\n", b'import "a";\n', b"require('a');\n", b'require("a");\n')
        codes = (
            c for form in _FORMS for s in styles for c in imports.spelled(form, home, s, module, files.paths)
        )
        return [searches(f"(?m){pattern}", code) for code in dict.fromkeys(codes)]

    words = set(
        re.findall(
            r"[@~#]?[\w/-]+(?:\.\w+)*", re.sub(r"\\[a-zA-Z]|\\", lambda m: " " * (len(m[0]) - 1), pattern)
        )
    )
    words -= {"import", "from", "require"}
    names = {name for word in words for name in re.split(r"[./]", word)}
    stems = {posixpath.splitext(path)[0] for path in files.paths if language_of(path) is language}
    places = {place for stem in stems for place in (stem, *_folders_above(stem)) if not is_under(home, place)}
    own = {imports.module_at(p, files.paths): p for p in sorted(places) if posixpath.basename(p) in names}
    modules = [module for module in own if any(matches(module))]
    for alias in sorted(word.rstrip("/") for word in words if _ALIAS.match(word)):
        modules += [alias, *_behind_alias(alias, files)] if any(matches(alias)) else []
    # A ban on one statement, such as `import pdb`, is about that text. A boundary names both statements.
    if not modules and re.search(r"\bfrom\b|\\bfrom", pattern):
        modules = [word for word in sorted(words) if word[0].isalpha() and any(matches(word))]
    modules = [
        one for one in modules if not any(one != top and imports.is_within(one, top) for top in modules)
    ]
    if not modules or any(matches("some_other_name")):
        return None
    inside = [own[module] for module in modules if module in own]
    surface = without(banned.surface, lambda path: any(is_under(path, one) for one in inside), files)
    return Guess(claims.IMPORT_BOUNDARY, surface, Options(modules=tuple(modules)), banned.evident)


def _folders_above(path: str) -> Iterator[str]:
    while path := posixpath.dirname(path):
        yield path


def _behind_alias(alias: str, files: Files) -> list[str]:
    return [path for path in (f"src/{alias[2:]}", alias[2:]) if path in files.folders][:1]


def by_contracts(step: Step, commands: list[list[str]], files: Files) -> Guess | None:
    """The first contract that keeps some of the project's modules from importing others."""
    for tool in known_tools().values():
        if not any(searches(tool.boundaries.command, " ".join(words)) for words in commands):
            continue
        for name in tool.boundaries.contracts:
            for contract in _tables(files.data(join(step.folder, name))):
                sources, modules = _sides(contract)
                if modules and (surface := globs_for(resolve(sources, step.folder, files), (".py",), files)):
                    return Guess(
                        claims.IMPORT_BOUNDARY, surface, Options(modules=tuple(modules)), evident=False
                    )
    return None


def _tables(value: Any) -> Iterator[dict[str, Any]]:
    for table in map(as_table, as_list(value)):
        yield table
        for inner in table.values():
            yield from _tables(inner)


def _sides(contract: dict[str, Any]) -> tuple[list[str], list[str]]:
    """Who may not import, and what. Of layers, the lowest may import none of the others."""
    if contract.get("ignore_imports") or str(contract.get("as_packages")).lower() == "false":
        return [], []
    if contract.get("type") == "forbidden":
        modules = as_words(contract.get("forbidden_modules"))
        return as_words(contract.get("source_modules")), [one for one in modules if "*" not in one]
    if contract.get("type") != "layers":
        return [], []
    prefix = "".join(f"{name}." for name in as_words(contract.get("containers"))[:1])
    rows = [
        [prefix + name for name in re.findall(r"[\w.]+", row)] for row in as_words(contract.get("layers"))
    ]
    return (rows[-1], [name for row in rows[:-1] for name in row]) if rows else ([], [])


def by_lint_rule(check: Check, files: Files) -> Guess | None:
    """A rule that restricts imports for some `files` only. The settings may be code, so they are searched."""
    rule = check.tool.boundaries.rule
    for place in check.tool.draft.configured_by if rule else ():
        settings = files.text(join(check.folder, place.split()[0]))
        # The text before each mention of the rule ends with the block that the mention is in.
        blocks = settings.split(rule)
        if len(blocks) < 2:
            continue
        first, *later = (_QUOTED.findall("".join(_SCOPE.findall(block)[-1:])) for block in blocks[:-1])
        surface: Surface = globs_for(resolve(first, check.folder, files), (), files)
        # A later block replaces the rule for its files, as to exempt the one module that may import.
        skipped = [*_QUOTED.findall("".join(_IGNORES.findall(settings))), *itertools.chain(*later)]
        surface = without_globs(surface, skipped, check.folder, files)
        options = _bracketed(blocks[1])
        # A rule with exceptions, or for some names only, allows some imports of the module.
        if surface and not re.search(r"""[iI]mportNames|["']!""", options):
            # An exact name leaves its submodules open, which is often the point: `lodash/get`.
            code = "".join(map(files.text, guarded(surface, files)))
            names = _QUOTED.findall(options)[1:]
            names = [
                one for one in names if not re.search(rf"""["'`\s]{re.escape(one)}/[\w<]""", options + code)
            ]
            named = (one for name in names for one in _restricted(name, check.folder, files))
            if modules := tuple(dict.fromkeys(named)):
                return Guess(claims.IMPORT_BOUNDARY, surface, Options(modules=modules), evident=False)
    return None


def _bracketed(text: str) -> str:
    depth = 0
    for bracket in re.finditer(r"[][]", text):
        depth += 1 if bracket[0] == "[" else -1
        if depth <= 0:
            return text[: bracket.end()]
    return ""


def _restricted(pattern: str, folder: str, files: Files) -> list[str]:
    name = re.sub(r"^(?:[.*]+/)+|(?:/\*+)+$", "", pattern)
    if _ALIAS.match(name):
        return [name, *_behind_alias(name, files)]
    if pattern[0] not in ".*":
        return [] if "*" in name else [name]
    return sorted(
        (one for one in files.folders if is_under(one, folder) and f"/{one}".endswith(f"/{name}")), key=len
    )[:1]
