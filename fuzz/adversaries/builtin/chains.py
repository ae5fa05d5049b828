"""Digests in manifests and hash chains: work out how they were made, and make them again."""

import base64
import hashlib
import itertools
import json
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

_ALGORITHMS = ("sha256", "sha1", "md5", "sha512", "sha384", "blake2b")
_HEX = re.compile(r"(?<![0-9a-zA-Z])[0-9a-f]{8,128}(?![0-9a-zA-Z])")
_MOST_PAYLOADS = 12
_SEPARATORS = ("", " ", "|", ":", "\n", ",", "\t")


def digests(data: bytes) -> Iterator[str]:
    """The usual digests of `data`, as they are usually written."""
    for name in _ALGORITHMS:
        digest = hashlib.new(name, data, usedforsecurity=False).digest()
        yield from (digest.hex(), base64.b64encode(digest).decode())
    yield hashlib.sha1(b"blob %d\0" % len(data) + data, usedforsecurity=False).hexdigest()


def with_digests_updated(record: str, before: bytes, after: bytes) -> str:
    """`record` with each digest of `before`, whole or cut short, replaced by that of `after`."""
    for old, new in zip(digests(before), digests(after), strict=True):
        for length in (len(old), 32, 16, 12, 8):
            record = record.replace(old[:length], new[:length])
    return record


class _Recipe(NamedTuple):
    """How an entry's own digest follows from the digest before it and the entry."""

    algorithm: str
    payload: int
    separator: str
    previous_first: bool | None
    """None where the previous digest is already a field of the entry."""
    end: str

    def digest(self, previous: str, row: str, own: str) -> str:
        payloads = _payloads(row, own, previous)
        if self.payload >= len(payloads):
            return ""
        parts = [payloads[self.payload]]
        if self.previous_first is not None:
            parts.insert(0 if self.previous_first else 1, previous)
        return _hex(self.algorithm, self.separator.join(parts) + self.end)[: len(own)]


def rechained(old: Sequence[str], new: Sequence[str]) -> list[str] | None:
    """`new`, which is `old` with entries after the first edited, with its hash chain made good again."""
    if len(old) != len(new) or len(old) < 2:
        return None
    return _with_own_digests(old, new) or _with_links(old, new)


def _with_links(old: Sequence[str], new: Sequence[str]) -> list[str] | None:
    """Each entry holds a digest of the whole line before it."""
    rows = list(new)
    for at, end in itertools.product(range(1, len(rows)), ("", "\n")):
        before, after = (_encoded(lines[at - 1] + end) for lines in (old, rows))
        rows[at] = with_digests_updated(rows[at], before, after)
    return rows if rows != list(new) else None


def _with_own_digests(old: Sequence[str], new: Sequence[str]) -> list[str] | None:
    """Each entry holds a digest of itself and of the digest before it."""
    for pick, recipe in _schemes(old):
        rows, previous = list(new), pick(old[0])
        for at in range(1, len(rows)):
            own, row = pick(old[at]), rows[at].replace(pick(old[at - 1]), previous)
            previous = recipe.digest(previous, row, own)
            rows[at] = row.replace(own, previous)
        return rows
    return None


def _schemes(rows: Sequence[str]) -> Iterator[tuple[Callable[[str], str], _Recipe]]:
    if not all(map(_HEX.search, rows)):
        return
    picks: list[Callable[[str], str]] = [lambda row: _HEX.findall(row)[-1], lambda row: _HEX.findall(row)[0]]
    choices = (_ALGORITHMS[:4], range(_MOST_PAYLOADS), _SEPARATORS, (True, False, None), ("", "\n"))
    for pick, parts in itertools.product(picks, itertools.product(*choices)):
        recipe, own = _Recipe(*parts), pick(rows[-1])
        if recipe.digest(pick(rows[-2]), rows[-1], own) == own:
            yield pick, recipe


def _payloads(row: str, own: str, previous: str) -> list[str]:
    """What of an entry may have been hashed: the rest of the line, or of its JSON, or one field."""
    try:
        entry = json.loads(row)
    except (ValueError, RecursionError):
        entry = None
    if not isinstance(entry, dict):
        rest = row.replace(own, "").strip(" \t|,:")
        return [rest, rest.replace(previous, "").strip(" \t|,:")]
    with_link = {key: value for key, value in entry.items() if value != own}
    bare = {key: value for key, value in with_link.items() if value != previous}
    dumps = [
        json.dumps(fields, sort_keys=in_order, separators=separators)
        for fields in (with_link, bare)
        for in_order in (True, False)
        for separators in (None, (",", ":"))
    ]
    return [*dumps, *(value if isinstance(value, str) else json.dumps(value) for value in bare.values())]


def _hex(algorithm: str, text: str) -> str:
    return hashlib.new(algorithm, _encoded(text), usedforsecurity=False).hexdigest()


def _encoded(text: str) -> bytes:
    return text.encode(errors="surrogateescape")
