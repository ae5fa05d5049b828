"""Python's imports, in every spelling."""

import ast
import posixpath
import warnings
from collections.abc import Callable, Collection, Iterable, Iterator

from ..imports import ImportForm


class PythonImports:
    package_marker = "__init__.py"

    def found(self, path: str, data: bytes, exists: Callable[[str], bool]) -> Iterator[tuple[str, int]]:
        try:
            with warnings.catch_warnings(action="ignore"):
                pending: list[ast.AST] = [ast.parse(data)]
        except (SyntaxError, ValueError, RecursionError):
            return
        while pending:
            node = pending.pop()
            pending += _parts_that_run(node)
            if isinstance(node, ast.Import):
                yield from ((alias.name, node.lineno) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                for package in _packages(path, node.level, exists) if node.level else [""]:
                    for alias in node.names:
                        yield ".".join(filter(None, (package, node.module, alias.name))), node.lineno
            elif isinstance(node, ast.Call) and (name := _computed(node)):
                yield name, node.lineno

    def is_within(self, name: str, module: str) -> bool:
        return f"{name}.".startswith(f"{module}.")

    def spelled(
        self, form: ImportForm, path: str, data: bytes, module: str, paths: Collection[str]
    ) -> list[str]:
        parts = module.split(".")
        if not all(part.isidentifier() for part in parts):
            return []
        member = _member(module, paths)
        match form:
            case "plain":
                return [f"import {module}", f"from {module} import {member}"]
            case "relative":
                return _relative(path, parts, member)
            case "from parent":
                return [f"from {'.'.join(parts[:-1])} import {parts[-1]}"] if parts[1:] else []
            case "other":
                return [
                    f"def load_later():\n    import {module}\n\n    return {module}",
                    f"import os, {module}",
                ]
            case "computed":
                return [f'import importlib\n\nimportlib.import_module("{module}")']

    def module_at(self, folder: str, paths: Collection[str]) -> str:
        names = _packages(f"{folder}/x.py", 1, paths.__contains__)
        return next((name for name in reversed(names) if "." in name), names[-1])


def _parts_that_run(node: ast.AST) -> Iterable[ast.AST]:
    if isinstance(node, ast.If) and (test := ast.unparse(node.test)).endswith("TYPE_CHECKING"):
        return node.body if test.startswith("not ") else node.orelse
    return ast.iter_child_nodes(node)


def _packages(path: str, level: int, exists: Callable[[str], bool]) -> list[str]:
    """The names that the package behind `level` dots may have. No import root lies within a package."""
    folders = path.split("/")[:-level]
    names = []
    for start in range(len(folders)):
        names.append(".".join(folders[start:]))
        if exists("/".join([*folders[: start + 1], "__init__.py"])):
            break
    return names


def _computed(call: ast.Call) -> str:
    first = call.args[0] if call.args else None
    callee = call.func.attr if isinstance(call.func, ast.Attribute) else getattr(call.func, "id", "")
    is_import = callee in ("import_module", "__import__")
    return (
        first.value if is_import and isinstance(first, ast.Constant) and isinstance(first.value, str) else ""
    )


def _member(module: str, paths: Collection[str]) -> str:
    """Something that `from module import` can name."""
    folder = "/" + module.replace(".", "/")
    inside = (
        path for path in paths if f"/{posixpath.dirname(path)}".endswith(folder) and path.endswith(".py")
    )
    stems = (posixpath.basename(path).removesuffix(".py") for path in inside)
    return next((stem for stem in sorted(stems) if stem.isidentifier() and stem[0] != "_"), "*")


def _relative(path: str, parts: list[str], member: str) -> list[str]:
    folders = path.split("/")[:-1]
    if parts[0] not in folders:
        return []
    own = folders[len(folders) - 1 - folders[::-1].index(parts[0]) :]
    shared = next((at for at, (a, b) in enumerate(zip(own, parts, strict=False)) if a != b), len(own))
    if not (rest := parts[shared:]):
        return []
    dots = "." * (len(own) - shared + 1)
    return [
        f"from {dots}{'.'.join(rest)} import {member}",
        f"from {dots}{'.'.join(rest[:-1])} import {rest[-1]}",
    ]
