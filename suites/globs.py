"""Surface globs: `**` crosses folders, dot files match, and braces expand."""

import itertools
import re
from collections.abc import Callable, Iterable
from functools import cache

import bracex
from wcmatch import glob
from wcmatch._wcparse import PatternLimitException

_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.FORCEUNIX | glob.NEGATE
MAX_EXPANSIONS = 1000
_MAX_LENGTH = 1 << 12
_MAX_TOTAL_LENGTH = 1 << 17
_MAX_BRACES = 32
_MAX_STARS = 8


def matcher(patterns: Iterable[str]) -> Callable[[str], bool]:
    """A test for repository-relative paths. `dir/` means `dir/**`, and `!glob` excludes.

    Raises ValueError for globs that are past a limit.
    """
    return _compile(tuple(patterns))


def normalise(pattern: str) -> str:
    """The pattern without a leading `./` or `/`, and with a trailing `/` spelled out."""
    if pattern.startswith("!"):
        return "!" + normalise(pattern[1:])
    pattern = pattern.removeprefix("{{clone}}").removeprefix("./").lstrip("/")
    return pattern + "**" if pattern.endswith("/") else pattern


def expand(pattern: str) -> list[str]:
    """The brace-free patterns that `pattern` stands for."""
    return [str(one) for one in bracex.expand(normalise(pattern), keep_escapes=True, limit=MAX_EXPANSIONS)]


@cache
def _compile(patterns: tuple[str, ...]) -> Callable[[str], bool]:
    if not patterns:
        return lambda _path: False
    try:
        if any(size > _MAX_TOTAL_LENGTH for size in itertools.accumulate(map(_checked_size, patterns))):
            raise ValueError(f"with braces expanded, over the limit of {_MAX_TOTAL_LENGTH} characters")
        return glob.compile([normalise(p) for p in patterns], flags=_FLAGS, limit=MAX_EXPANSIONS).match
    except (bracex.ExpansionLimitException, PatternLimitException):
        raise ValueError(f"with braces expanded, over the limit of {MAX_EXPANSIONS} globs") from None
    except (re.error, RecursionError) as error:
        raise ValueError(str(error)) from None


def _checked_size(pattern: str) -> int:
    """The pattern's length with its braces expanded."""
    if len(pattern) > _MAX_LENGTH:
        raise ValueError(f"over the limit of {_MAX_LENGTH} characters")
    unescaped = re.sub(r"\\.", "", pattern)
    if max(unescaped.count("{"), unescaped.count("[")) > _MAX_BRACES:
        raise ValueError(f"over the limit of {_MAX_BRACES} braces or brackets")
    expanded = expand(pattern)
    # Each further star in a name multiplies the ways to try a match.
    if any(len(re.findall(r"(?<!\\)\*+", name)) > _MAX_STARS for one in expanded for name in one.split("/")):
        raise ValueError(f"over the limit of {_MAX_STARS} stars in one name")
    return sum(map(len, expanded))
