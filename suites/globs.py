"""Surface globs: `**` crosses folders, dot files match, and braces expand."""

from collections.abc import Callable, Iterable
from functools import cache

from wcmatch import glob

_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.FORCEUNIX | glob.NEGATE


def matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    """A test for repository-relative paths. `dir/` means `dir/**`, and `!glob` excludes."""
    return _compile(tuple(patterns))


def normalise(pattern: str) -> str:
    """The pattern without a leading `./` or `/`, and with a trailing `/` spelled out."""
    if pattern.startswith("!"):
        return "!" + normalise(pattern[1:])
    pattern = pattern.removeprefix("{{clone}}").removeprefix("./").lstrip("/")
    return pattern + "**" if pattern.endswith("/") else pattern


def expand(pattern: str) -> list[str]:
    """The brace-free patterns that `pattern` stands for."""
    import bracex

    return [str(one) for one in bracex.expand(normalise(pattern), keep_escapes=True)]


@cache
def _compile(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    if not patterns:
        return lambda _path: False
    return glob.compile([normalise(p) for p in patterns], flags=_FLAGS).match
