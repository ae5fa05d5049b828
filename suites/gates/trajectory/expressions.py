"""CEL expressions: compiling them, seeing what they read, and the functions that policies may call."""

import importlib
import importlib.machinery
import importlib.util
import os
import re
import sys
from collections.abc import Callable
from functools import cache
from itertools import accumulate
from typing import Any

from . import canonical

STRING_LITERAL = re.compile(r"""[rR](?:"[^"]*"|'[^']*')|"(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'""", re.S)
_NOT_CODE = re.compile(rf"//[^\n]*|{STRING_LITERAL.pattern}", re.S)
_MAX_NESTING = 32
_MAX_OPERATORS = 1000
_BOUND_NAME = re.compile(r"\.\s*(?:all|exists|exists_one|existsOne|map|filter)\s*\(\s*(\w+)")
_TYPE_NAMES = {"int", "uint", "double", "bool", "string", "bytes", "list", "map", "null_type", "type"}


class ExpressionError(Exception):
    """An expression did not compile, or failed on the values it was given."""


class Expression:
    def __init__(self, source: str) -> None:
        self.source = source
        self.code = _NOT_CODE.sub('""', source)
        _check_size(self.code)
        self._program = _guarded(_cel().compile, source)
        self.variables: set[str] = (
            set(self._program.variables()) - set(_BOUND_NAME.findall(self.code)) - _TYPE_NAMES
        )

    def fields(self, variable: str) -> set[str]:
        """The names that follow `variable.` in the source."""
        return set(re.findall(rf"(?<![\w.]){variable}\s*\.\s*(\w+)\b(?!\s*\()", self.code))

    def reads_whole(self, variable: str) -> bool:
        """Whether it uses `variable` in some way that `fields` does not show."""
        return bool(re.search(rf"(?<![\w.]){variable}\b(?!\s*\.\s*\w+\b(?!\s*\())", self.code))

    def value(self, variables: dict[str, Any]) -> Any:
        used = {name: variables[name] for name in self.variables if name in variables}
        return _guarded(lambda: self._program.execute(_cel().Context(used, _FUNCTIONS)))

    def holds(self, variables: dict[str, Any]) -> bool:
        result = self.value(variables)
        if not isinstance(result, bool):
            raise ExpressionError(f"it gave a {type(result).__name__}, not true or false")
        return result


def _check_size(code: str) -> None:
    """The evaluator recurses, and a stack overflow would end the hook with an exit code that allows."""
    depths = accumulate((char in "([{") - (char in ")]}") for char in code)
    if (
        max(depths, default=0) > _MAX_NESTING
        or len(re.findall(r"[-+*/%.?!<>=[]|\bin\b", code)) > _MAX_OPERATORS
    ):
        raise ExpressionError("it is too long or too deeply nested; split it over several rules")


def _guarded(function: Callable[..., Any], *args: Any) -> Any:
    try:
        return function(*args)
    except KeyError as error:
        raise ExpressionError(f"there is no key {error}") from None
    except BaseException as error:
        # A Rust panic arrives as a BaseException of a class that cannot be imported.
        if not isinstance(error, Exception) and type(error).__name__ != "PanicException":
            raise
        raise ExpressionError(str(error).split("\n|")[0]) from None


@cache
def _cel() -> Any:
    """The evaluator alone: `import cel` also loads that package's command line, which takes 300 ms."""
    if "cel.cel" in sys.modules:
        return sys.modules["cel.cel"]
    package = importlib.util.find_spec("cel")
    folders = package.submodule_search_locations if package else None
    spec = importlib.machinery.PathFinder.find_spec("cel.cel", folders) if folders else None
    if spec is None or not isinstance(spec.loader, importlib.machinery.ExtensionFileLoader):
        return importlib.import_module("cel")
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    sys.modules["cel.cel"] = module  # it panics if a later `import cel` starts it again
    return module


def _distinct(items: list[Any]) -> list[Any]:
    if not isinstance(items, list):
        raise TypeError("it needs a list")
    by_text = {canonical.dumps(item): item for item in items}
    return [by_text[text] for text in sorted(by_text)]


def _plus(items: list[Any], item: Any) -> list[Any]:
    return _distinct([*_distinct(items), item])


def _minus(items: list[Any], item: Any) -> list[Any]:
    return [kept for kept in _distinct(items) if kept != item]


def _glob(path: str, patterns: str | list[str]) -> bool:
    from wcmatch import glob

    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.FORCEUNIX | glob.NEGATE | glob.NEGATEALL
    listed = patterns if isinstance(patterns, list) else [patterns]
    return glob.globmatch(path, list(map(_normalise_glob, listed)), flags=flags)


def _normalise_glob(pattern: str) -> str:
    """Rewrites a leading `./` or `~` and a trailing `/`, which no path has."""
    sign, body = ("!", pattern[1:]) if pattern.startswith("!") else ("", pattern)
    body = os.path.expanduser(body) if body.startswith("~/") else body.removeprefix("./")
    return sign + body + ("**" if body.endswith("/") else "")


def _adds(edit: dict[str, str], pattern: str) -> bool:
    regex = re.compile(pattern, re.MULTILINE)
    return len(regex.findall(edit["added"])) > len(regex.findall(edit["removed"]))


_FUNCTIONS: dict[str, Callable[..., Any]] = {
    "distinct": _distinct,
    "plus": _plus,
    "minus": _minus,
    "glob": _glob,
    "adds": _adds,
    "lower": str.lower,
}
