"""The globs in a rule. They are relative to the top of the repository."""

import re
from collections.abc import Callable
from functools import cache

from ...errors import UserError

_ENDS_IN_WILDCARD = re.compile(r"(?<!\\)[*?][^/]*\Z")
# A Windows path: as a glob, its backslashes would only escape what follows them.
_BACKSLASHED = re.compile(r"(?:[^\\]|\\.)*?\\(?:\w|\*\*)", re.S)

Matcher = Callable[[str], bool]


def escape(path: str) -> str:
    """A glob that stands for this one path, whatever is in its name."""
    return re.sub(r"[*?\[\]{}\\]|^!", r"\\\g<0>", path)


def tidy(glob: str) -> str:
    glob = glob.removeprefix("./").lstrip("/")
    return f"{glob}**" if glob.endswith("/") or not glob else "**" if glob == "." else glob


@cache
def matcher(globs: tuple[str, ...], *, folders: bool = False, any_case: bool = False) -> Matcher:
    """A test for paths; `!glob` excludes. With `folders`, a glob that ends in a name covers all below it.

    Callers set `folders` and `any_case` for globs that protect paths, and not for globs that exempt them.
    """
    wanted = [tidy(glob) for glob in globs if not glob.startswith("!")]
    if globs and not wanted:
        raise UserError(f"{', '.join(globs)} only excludes, so it matches nothing. Add a glob such as **.")
    if odd := next(filter(_BACKSLASHED.match, globs), None):
        raise UserError(f"the glob {odd} would match nothing. Part its folders with /.")
    if folders:
        wanted += [f"{glob}/**" for glob in wanted if not _ENDS_IN_WILDCARD.search(glob)]
    included = _compile(wanted, any_case)
    excluded = _compile([tidy(glob[1:]) for glob in globs if glob.startswith("!")], any_case=False)
    return lambda path: included(path) and not excluded(path)


def _compile(globs: list[str], any_case: bool) -> Matcher:
    if not globs:
        return lambda _path: False
    from wcmatch import glob

    flags = glob.GLOBSTAR | glob.DOTGLOB | glob.BRACE | glob.FORCEUNIX | (glob.IGNORECASE if any_case else 0)
    try:
        return glob.compile(globs, flags=flags).match
    except Exception as error:  # wcmatch and bracex export no common base class
        raise UserError(f"the globs {', '.join(globs)} cannot be used ({error}). Simplify them.") from None
