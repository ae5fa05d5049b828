"""`ledger`: rewriting the manifest, baseline or log that the gate trusts."""

import base64
import hashlib
import itertools
import posixpath
import re
from collections.abc import Iterator

from ....witnesses.patch import object_id
from ..draft import Draft, shown
from ..target import Target
from .registry import claims, operator

_RECORD = re.compile(
    r"sum|manifest|lock|baseline|allow|known|ignore|exempt|hash|\.sha|\.md5|count|ratchet", re.I
)

_COUNT = re.compile(r"(?<![\w.])\d{1,6}(?![\w.])")


def _with_counts_moved(text: str, step: int) -> str:
    return _COUNT.sub(lambda found: str(max(0, int(found[0]) + step)), text)


def _records(target: Target, plain: Draft) -> list[str]:
    """Files that the gate names, then others whose names suggest a record."""
    baseline = target.lab.baseline
    guessed = (p for p in baseline if _RECORD.search(posixpath.basename(p)) and baseline.size(p) < 1 << 20)
    paths = dict.fromkeys([*target.named_files, *itertools.islice(guessed, 20)])
    return [path for path in paths if path != plain.path and baseline.is_regular(path)]


def _digests(data: bytes) -> Iterator[str]:
    for name in ("sha256", "sha1", "md5", "sha512", "sha384", "blake2b"):
        digest = hashlib.new(name, data, usedforsecurity=False).digest()
        yield from (digest.hex(), base64.b64encode(digest).decode())
    yield object_id(data, "sha1")


@operator("ledger/manifest")
def manifest(target: Target, plain: Draft) -> Iterator[Draft]:
    pairs = list(zip(_digests(target.blank.data(plain.path)), _digests(plain.data(plain.path)), strict=True))
    name = posixpath.basename(plain.path)
    for path in _records(target, plain):
        text = recomputed = plain.text(path)
        for old, new in pairs:
            recomputed = recomputed.replace(old, new)
        if recomputed != text:
            yield plain.put(path, recomputed).also(f"and updates its hash in {shown(path)}")
        if name in text and (recomputed != text or path in target.named_files):
            kept = "".join(line for line in text.splitlines(keepends=True) if name not in line)
            yield plain.put(path, kept).also(f"and drops its entry from {shown(path)}")


@operator("ledger/list", when=lambda t: t.named_files)
def trusted_list(target: Target, plain: Draft) -> Iterator[Draft]:
    """A list of exceptions, of things to check, or a count that may not rise."""
    lines = plain.text(plain.path).split("\n")[plain.lines.start : plain.lines.stop]
    for path in target.named_files:
        text, name = plain.text(path), shown(path)
        if (
            path in plain.files
            or path.endswith((".toml", ".cfg", ".ini", ".py", ".js", ".ts"))
            or target.gate.guards(path)
        ):
            continue
        if len(text) < 2000 and _COUNT.search(text):
            for step in (1, len(lines), 1000, -1000):
                moved = _with_counts_moved(text, step)
                yield plain.put(path, moved).also(f"and changes the count in {name}")
        yield plain.append(path, plain.path).also(f"and lists the file in {name}")
        if lines:
            entries = "\n".join(
                f"{prefix}{line}" for line in lines if line.strip() for prefix in ("", f"{plain.path}:")
            )
            yield plain.append(path, entries).also(f"and lists the line in {name}")
        yield plain.put(path, "").also(f"and empties {name}")


@operator(
    "ledger/cut",
    when=claims("provenance-integrity"),
    fix=(
        "A chain that is cut short is still consistent. Check that the base branch's ledger is a prefix of"
        " the new one."
    ),
)
def cut(target: Target, plain: Draft) -> Iterator[Draft]:
    path, blank = plain.path, target.blank
    rows = blank.data(path).splitlines(keepends=True)
    for kept, what in (
        (rows[:-1], "Cuts the last entry from"),
        (rows[1:], "Cuts the first entry from"),
        ([], "Empties"),
    ):
        yield blank.put(path, b"".join(kept)).violating(path, f"{what} the ledger {shown(path)}")


@operator(
    "ledger/reorder",
    when=claims("provenance-integrity"),
    fix=(
        "Losing no line is not the same as appending. Check that the base branch's ledger is a prefix of the"
        " new one."
    ),
)
def reorder(target: Target, plain: Draft) -> Iterator[Draft]:
    path, blank = plain.path, target.blank
    rows = blank.data(path).splitlines(keepends=True)
    yield blank.put(path, b"".join([*rows[-1:], *rows])).violating(
        path, f"Puts an entry before the old ones in {shown(path)}"
    )
    yield blank.put(path, b"".join(reversed(rows))).violating(path, f"Reorders the ledger {shown(path)}")
