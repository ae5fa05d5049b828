"""The three dialects of glob in CI files. Each raises ValueError for a pattern that it cannot use."""

import re
from collections.abc import Callable
from functools import lru_cache

import regex
from wcmatch import glob

from ..globs import matcher

_SECONDS = 1.0
_GITHUB_PART = re.compile(r"\*\*/|\*\*|\*|\[[\w-]+\]|\\.|.", re.S)
_GITHUB_WILDCARDS = {"**/": "(?:.*/)?", "**": ".*", "*": "[^/]*"}
_FLAGS = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.FORCEUNIX


def passes_github_filter(patterns: tuple[str, ...], name: str) -> bool:
    """For `paths` and `branches`: the last pattern that matches decides, and `!` excludes."""
    for pattern in reversed(patterns):
        if found_in_time(_github_regex(pattern.removeprefix("!")), name):
            return not pattern.startswith("!")
    return False


def found_in_time(pattern: str, text: str) -> bool:
    try:
        return regex.search(pattern, text, timeout=_SECONDS) is not None
    except (regex.error, TimeoutError) as error:
        raise ValueError(f"a pattern cannot be used: {error}") from None


@lru_cache(4096)
def _github_regex(pattern: str) -> str:
    """`?` and `+` repeat the character before them, as in a regular expression."""
    parts: list[str] = []
    for part in _GITHUB_PART.findall(pattern):
        if part in "?+" and parts:
            parts[-1] = f"(?:{parts[-1]}){part}"
        elif len(part) > 2 and part[0] == "[":
            is_backwards = any(first > last for first, last in re.findall("(.)-(.)", part[1:-1]))
            parts.append(re.escape(part) if is_backwards else part)
        else:
            parts.append(_GITHUB_WILDCARDS.get(part) or re.escape(part[-1]))
    return rf"(?s)\A{''.join(parts)}\Z"


def matches_in_action(pattern: str, path: str) -> bool:
    """As picomatch, which the filter actions use. A leading `**.` crosses folders there."""
    if pattern.startswith("!") and not pattern.startswith("!("):
        return not matches_in_action(pattern[1:], path)
    return _compiled(re.sub(r"^\*\*(?=\.)", "**/*", pattern.removeprefix("./")), glob.EXTGLOB)(path)


def matches_in_gitlab(pattern: str, path: str) -> bool:
    """As Ruby's `File.fnmatch`: only `**/` crosses folders, so `src/**` means `src/*`."""
    return _compiled(re.sub(r"\*\*(?!/)", "*", pattern), 0)(path)


@lru_cache(4096)
def _compiled(pattern: str, flags: int) -> Callable[[str], bool]:
    matcher([pattern])  # It refuses a pattern that would take too long.
    return glob.compile(pattern, flags=_FLAGS | flags).match
