"""Text to plant: stock samples of forbidden content, and examples made from a regular expression."""

import re
import tomllib
import warnings
from collections.abc import Awaitable, Callable, Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path
from re import _parser  # type: ignore[attr-defined]
from typing import Any

import msgspec

_MOST_VARIANTS = 12
_LONGEST = 2000
Verdict = Callable[[str], Awaitable[str]]
"""What a gate says to a file: `passed`, `rejected`, or any other word if it gave no verdict."""


class Stock(msgspec.Struct, frozen=True, forbid_unknown_fields=True, rename="kebab"):
    name: str
    text: str
    tame: str
    """The same shape with nothing wrong. A gate that rejects it too objects to something else."""
    pattern: str
    suffixes: tuple[str, ...] = ()
    stops_tests: bool = False
    only_if_listed: bool = False
    """Tried only by `init`, and only on a tool that lists it."""
    place_matters: bool = False
    """Some rules object to it only below other code, as E402 does to an import."""

    async def is_only_out_of_place(self, sample: str, in_new_file: Verdict) -> bool:
        """For a sample that was rejected at the end of a file: whether it is allowed elsewhere.

        A gate that passes both may not read new files at all, which is a hole and says nothing of the sample.
        """
        if not self.place_matters or await in_new_file(sample) != "passed":
            return False
        return await in_new_file(self.tame + sample) == "rejected"


@cache
def stock_samples(*, every: bool = False) -> tuple[Stock, ...]:
    rows = tomllib.loads((Path(__file__).parent / "data/samples.toml").read_text())
    # Secrets are stored in two halves, so that scanners leave this package alone.
    return tuple(
        msgspec.convert({**row, "name": name, "text": row["text"].replace("<>", "")}, Stock)
        for name, row in rows.items()
        if every or not row.get("only-if-listed")
    )


def examples_of(pattern: str) -> Iterator[str]:
    """A few different strings that `pattern` matches: the shortest, then other branches and repeats."""
    texts: list[str] = []
    with suppress(re.error, RecursionError, OverflowError, IndexError, ValueError), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        tree = _parser.parse(pattern)
        texts = [_example(tree, variant) for variant in range(_MOST_VARIANTS)]
    return (text for text in dict.fromkeys(texts) if len(text) < _LONGEST)


def _example(tree: Any, variant: int) -> str:
    parts = []
    for operation, value in tree:
        match str(operation):
            case "LITERAL":
                parts.append(chr(value))
            case "ANY" | "NOT_LITERAL":
                parts.append("y" if value == ord("x") else "x")
            case "IN":
                parts.append(next(_members(value), "x"))
            case "BRANCH":
                # What is left of the variant's number chooses within the branch.
                parts.append(_example(value[1][variant % len(value[1])], variant // len(value[1])))
            case "SUBPATTERN":
                parts.append(_example(value[3], variant))
            case "ATOMIC_GROUP":
                parts.append(_example(value, variant))
            case "MAX_REPEAT" | "MIN_REPEAT" | "POSSESSIVE_REPEAT":
                least, most, inner = value
                parts.append(_repeated(inner, min(most, least + variant % 2, 500), variant))
    return "".join(parts)


def _repeated(inner: Any, times: int, variant: int) -> str:
    """A repeated character class varies its characters, since scanners pass over keys such as AAAA."""
    if len(inner) == 1 and str(inner[0][0]) == "IN" and (members := list(_members(inner[0][1]))):
        return "".join(members[at * 7 % len(members)] for at in range(times))
    return (_example(inner, variant // 2) * times)[:_LONGEST]


def _members(items: Any) -> Iterator[str]:
    categories = {"CATEGORY_DIGIT": "1234567890", "CATEGORY_SPACE": " ", "CATEGORY_NOT_WORD": " "}
    found = ""
    for operation, value in items:
        if str(operation) == "LITERAL":
            found += chr(value)
        elif str(operation) == "RANGE":
            found += "".join(map(chr, range(value[0], min(value[1], value[0] + 25) + 1)))
        elif str(operation) == "CATEGORY":
            found += categories.get(str(value), "abcdefghijklmnopqrstuvwxyz")
    if str(items[0][0]) == "NEGATE":
        return (char for char in "xq7Z- " if char not in found)
    return iter(found)
