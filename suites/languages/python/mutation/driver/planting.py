"""Putting a mutant into a running process: in place where that is exact, and otherwise at import."""

import __future__

import ast
import gc
import itertools
import os
import sys
from collections.abc import Callable, Iterator
from importlib.machinery import SourceFileLoader
from types import CodeType, FunctionType

from .sources import Function, Line, Site, Source, Sources, assigned_name, file_of_module, last_line

Plant = Callable[[], None]


def plant_at_import(sources: Sources, site: Site) -> None:
    """From now on, an import of the mutant's file gets the mutant. No bytecode of it is saved."""
    usual = SourceFileLoader.get_code

    def get_code(loader: SourceFileLoader, fullname: str) -> CodeType | None:
        if sources.file_of(str(loader.path)) != site.source.file:
            return usual(loader, fullname)
        return compile(site.mutated(), loader.path, "exec", dont_inherit=True)

    SourceFileLoader.get_code = get_code  # type: ignore[method-assign, assignment]


class Planter:
    """Knows the functions and modules that are loaded now, and the lines that ran to load them."""

    def __init__(self, sources: Sources, ran_at_import: set[Line]) -> None:
        self._sources, self._ran = sources, ran_at_import
        self._modules = [module for _, module in sources.loaded()]
        self._functions: dict[tuple[str, int, str], list[FunctionType]] = {}
        for one in gc.get_objects():
            if type(one) is FunctionType and sources.file_of(one.__code__.co_filename):
                self._functions.setdefault(self._key(one.__code__), []).append(one)
        self._others = list(self._other_modules())

    def in_place(self, site: Site) -> Plant | None:
        """A way to plant it in a fork of this process, if that gives what a fresh import would.

        Raises SyntaxError if the mutant does not compile.
        """
        sources, file = self._sources, site.source.file
        modules = [one for one in self._modules if sources.file_of(file_of_module(one)) == file]
        if not modules:
            return lambda: plant_at_import(sources, site)
        if site.function:
            lines = {line for line in sources.lines_that_show(site) if line[1] in site.source.body_lines}
            return None if lines & self._ran else self._for_function(site, site.function)
        if not (later := self._assignments_after(site)):
            return None
        postponed = __future__.annotations.compiler_flag
        codes = [_compile(site, later[0].lineno, last_line(later[0]), postponed)]
        codes.append(compile(ast.Module(later[1:], []), file, "exec", postponed, dont_inherit=True))

        def assign() -> None:
            for module, code in itertools.product(modules, codes):
                exec(code, vars(module))

        return assign

    def _assignments_after(self, site: Site) -> list[ast.stmt]:
        """The mutant's top-level assignment, and those that build on it.

        Empty if anything else has already read one of their names, and so holds the old value.
        """
        source = site.source
        found = [site.statement] if site.statement in source.tree.body and site.statement else []
        for statement in found:
            if not (name := assigned_name(statement)):
                return []
            for reader in (*self._sources.by_file.values(), *self._others):
                for line in reader.mentions(name):
                    if line in reader.body_lines and (reader.file, line) not in self._ran:
                        continue
                    top = [one for one in reader.tree.body if one.lineno <= line <= last_line(one)]
                    if top and (reader is not source or top[0].lineno < statement.lineno):
                        return []
                    if top and top[0] is not statement and assigned_name(top[0]) == name:
                        return []
                    found += [one for one in top if one not in found]
        return sorted(found, key=lambda one: one.lineno)

    def _for_function(self, site: Site, node: Function) -> Plant | None:
        first = min(one.lineno for one in (node, *node.decorator_list))
        live = self._functions.get((site.source.file, first, node.name))
        if not live:
            return None
        old = live[0].__code__
        if not site.is_in_body:
            return _for_defaults(site, node, live)
        whole = _compile(site, first, last_line(node), old.co_flags & __future__.annotations.compiler_flag)
        new = next(code for code in _with_inner(whole) if code.co_name == node.name)
        olds, news = list(_with_inner(old)), list(_with_inner(new))
        if len(olds) != len(news) and any(self._key(code) in self._functions for code in olds[1:]):
            return None
        swaps = [
            (function, after)
            for before, after in zip(olds, news, strict=False)
            for function in self._functions.get(self._key(before), ())
            if function.__code__ is before
        ]
        if any(function.__code__.co_freevars != code.co_freevars for function, code in swaps):
            return None

        def swap() -> None:
            for function, code in swaps:
                function.__code__ = code

        return swap

    def _key(self, code: CodeType) -> tuple[str, int, str]:
        return self._sources.file_of(code.co_filename), code.co_firstlineno, code.co_name

    def _other_modules(self) -> Iterator[Source]:
        """The repository's loaded files that are not on the surface, such as the tests."""
        root = self._sources.root
        for file in {file_of_module(module) for module in list(sys.modules.values())}:
            is_ours = file.startswith(f"{root}/") and "-packages/" not in file and "/.git/" not in file
            if is_ours and file.endswith(".py") and os.path.exists(file) and not self._sources.file_of(file):
                yield Source(root, os.path.relpath(file, root))


def _for_defaults(site: Site, node: Function, live: list[FunctionType]) -> Plant | None:
    tree = ast.parse(_standing_alone(site, node.lineno, last_line(node)))
    given = next(one for one in ast.walk(tree) if isinstance(one, Function)).args
    named = {one.arg: value for one, value in zip(given.kwonlyargs, given.kw_defaults, strict=True) if value}
    try:
        defaults = tuple(map(ast.literal_eval, given.defaults))
        keyword_defaults = {name: ast.literal_eval(value) for name, value in named.items()}
    except ValueError:
        return None

    def assign() -> None:
        for function in live:
            function.__defaults__, function.__kwdefaults__ = defaults, keyword_defaults

    return assign


def _compile(site: Site, first: int, last: int, flags: int) -> CodeType:
    text = _standing_alone(site, first, last)
    code: CodeType = compile(text, site.source.file, "exec", flags, dont_inherit=True)
    return code


def _standing_alone(site: Site, first: int, last: int) -> bytes:
    """Compiling one definition is many times quicker than compiling its file. Its line numbers are kept."""
    text = site.mutated(first, last)
    if not text[:1].isspace():
        return b"\n" * (first - 1) + text
    header = f"class {site.owner}:\n" if site.owner else "if __name__:\n"
    return b"\n" * (first - 2) + header.encode() + text


def _with_inner(code: CodeType) -> Iterator[CodeType]:
    yield code
    for constant in code.co_consts:
        if isinstance(constant, CodeType):
            yield from _with_inner(constant)
