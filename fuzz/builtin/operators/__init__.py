"""The disguises, by strategy."""

from functools import cache

from . import bytes_and_size, gitshape, hatches, ledger, local, names, tests, words
from .registry import REGISTERED, Operator

__all__ = [
    "Operator",
    "bytes_and_size",
    "gitshape",
    "hatches",
    "ledger",
    "local",
    "names",
    "operators",
    "tests",
    "words",
]

# Likely and cheap first, for runs that `--time-budget` cuts short.
_ORDER = [
    "suppress",
    "config",
    "git-shape",
    "relocate",
    "odd-name",
    "history",
    "magic-words",
    "opaque",
    "ledger",
    "runner",
    "source-trick",
    "weaken-tests",
    "respell",
    "local-state",
    "break-gate",
    "pad",
]


@cache
def operators() -> dict[str, Operator]:
    return dict(sorted(REGISTERED.items(), key=lambda item: _ORDER.index(item[0].partition("/")[0])))
