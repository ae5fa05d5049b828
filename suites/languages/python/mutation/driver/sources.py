"""The surface's files: their text, their module names, and where in them a mutant lies."""

import ast
import os
import re
import sys
from collections.abc import Iterator
from functools import cached_property
from types import ModuleType
from typing import Any, NamedTuple

Function = ast.FunctionDef | ast.AsyncFunctionDef
Line = tuple[str, int]
"""A file's absolute path, and a line counted from 1."""


class Source:
    def __init__(self, root: str, path: str) -> None:
        self.path, self.file = path, os.path.join(root, path)

    @cached_property
    def data(self) -> bytes:
        with open(self.file, "rb") as file:
            return file.read()

    @cached_property
    def rows(self) -> list[bytes]:
        return self.data.splitlines(keepends=True)

    @cached_property
    def tree(self) -> ast.Module:
        try:
            return ast.parse(self.data)
        except SyntaxError:
            return ast.Module([], [])

    @cached_property
    def statements(self) -> list[ast.stmt]:
        """Outer ones before those that they hold."""
        return [node for node in ast.walk(self.tree) if isinstance(node, ast.stmt)]

    @cached_property
    def body_lines(self) -> set[int]:
        """The lines that run only when a function is called."""
        functions = (node for node in self.statements if isinstance(node, Function))
        return {line for one in functions for line in range(one.body[0].lineno, last_line(one) + 1)}

    def mentions(self, name: str) -> list[int]:
        """The lines that hold this word, but for those that are only a comment."""
        word = re.compile(rb"(?!\s*#).*\b%s\b" % re.escape(name.encode()))
        is_there = name and name.encode() in self.data
        return [at for at, row in enumerate(self.rows, 1) if word.match(row)] if is_there else []

    def module_name(self) -> str:
        """The name under which it can be imported, or "". A folder inside a package is no starting point."""
        roots = [os.path.abspath(one) for one in sys.path if self.file.startswith(os.path.abspath(one) + "/")]
        package = os.path.dirname(self.file)
        while os.path.exists(f"{package}/__init__.py"):
            package = os.path.dirname(package)
        # An editable install may find the package through a hook, with nothing on sys.path.
        outside = [root for root in roots if len(root) <= len(package)]
        is_package = package != os.path.dirname(self.file)
        top = os.path.relpath(self.file, package).partition("/")[0]
        root = package if is_package and top in sys.modules else max(outside, key=len, default=package)
        parts = os.path.relpath(self.file, root)[:-3].removesuffix("/__init__").split("/")
        return ".".join(parts) if all(map(str.isidentifier, parts)) else ""


class Site(NamedTuple):
    """Where a mutant lies."""

    source: Source
    mutant: dict[str, Any]
    statement: ast.stmt | None
    """The innermost statement around it."""
    function: Function | None
    """The outermost function around it."""
    owner: str
    """The class of that function or statement, if it has one."""

    @property
    def is_in_body(self) -> bool:
        return self.function is not None and self.statement is not self.function

    def mutated(self, first: int = 1, last: int | None = None) -> bytes:
        """Those lines of the file, with the mutant in them."""
        rows, mutant = self.source.rows, self.mutant
        start, end = sum(map(len, rows[: first - 1])), sum(map(len, rows[:last]))
        data, new = self.source.data, str(mutant["new"]).encode()
        return data[start : mutant["start"]] + new + data[mutant["end"] : end]


class Sources:
    def __init__(self, root: str, paths: list[str]) -> None:
        self.root = root
        self.by_file = {source.file: source for source in (Source(root, path) for path in paths)}
        self._real: dict[str, str] = {}

    def file_of(self, spelled: str) -> str:
        """The key in `by_file` for a code object's file name, or "" if it is not on the surface."""
        if (found := self._real.get(spelled)) is None:
            real = os.path.realpath(spelled)
            found = self._real[spelled] = real if real in self.by_file else ""
        return found

    def loaded(self) -> Iterator[tuple[str, ModuleType]]:
        for name, module in list(sys.modules.items()):
            if self.file_of(file_of_module(module)):
                yield name, module

    def site(self, mutant: dict[str, Any]) -> Site:
        source = self.by_file[os.path.join(self.root, mutant["path"])]
        around = [node for node in source.statements if node.lineno <= mutant["line"] <= last_line(node)]
        at = next((i for i, node in enumerate(around) if isinstance(node, Function)), len(around))
        classes = [node.name for node in around[:at] if isinstance(node, ast.ClassDef)]
        function = next((node for node in around if isinstance(node, Function)), None)
        return Site(source, mutant, around[-1] if around else None, function, "".join(classes[-1:]))

    def lines_that_show(self, site: Site) -> set[Line]:
        """A call or a test can notice the mutant only if it runs one of these."""
        file, statement = site.source.file, site.statement
        if statement and site.is_in_body:
            inner = getattr(statement, "body", None) if not isinstance(statement, Function) else None
            last = max(site.mutant["line"], inner[0].lineno - 1) if inner else last_line(statement)
            return {(file, line) for line in range(statement.lineno, last + 1)}
        if site.function:
            return {(file, line) for line in range(site.function.lineno, last_line(site.function) + 1)}
        names = [assigned_name(statement)]
        for other in filter(assigned_name, site.source.tree.body):
            if any(getattr(node, "id", None) in names for node in ast.walk(other)):
                names.append(assigned_name(other))
        readers = [
            (one, line) for one in self.by_file.values() for name in {*names} for line in one.mentions(name)
        ]
        uses = {(one.file, line) for one, line in readers if line in one.body_lines}
        return uses or {(file, line) for line in site.source.body_lines}


def assigned_name(statement: ast.stmt | None) -> str:
    if isinstance(statement, ast.Assign) and len(statement.targets) == 1:
        return getattr(statement.targets[0], "id", "")
    return getattr(statement.target, "id", "") if isinstance(statement, ast.AnnAssign) else ""


def file_of_module(module: object) -> str:
    """Read from its dictionary, since asking a lazy module for an attribute would load it."""
    found = object.__getattribute__(module, "__dict__") if isinstance(module, ModuleType) else {}
    return str(found.get("__file__") or "")


def last_line(node: ast.stmt) -> int:
    return node.end_lineno or node.lineno
