"""`ledger`: rewriting the manifest, baseline or log that the gate trusts."""

import hashlib
import itertools
import json
import posixpath
import re
from collections.abc import Iterator

from .....suites.claims import PROVENANCE_INTEGRITY
from ..chains import rechained, with_digests_updated
from ..draft import Draft, shown
from ..target import Target
from .gitshape import without_lines
from .registry import about_content, claims, operator

_RECORD = re.compile(
    r"sum|manifest|lock|baseline|allow|known|exempt|waive|legacy|hash|\.sha|\.md5|count|ratchet|budget|max"
    r"|limit|floor|thresh|snapshot|expected|golden",
    re.I,
)
_COUNT = re.compile(r"(?<![\w.])\d{1,6}(?![\w.])|(?<![\w.])\d{1,3}(?=\.\d+\b(?!\.))")
_DIGEST = re.compile(r"\b[0-9a-f]{16,}\b")
_PROVENANCE = claims(PROVENANCE_INTEGRITY)
_PREFIX_FIX = "Check that the base branch's ledger is a prefix of the new one, byte for byte."


def is_ignore_file(path: str) -> bool:
    return bool(re.search(r"ignore|exclu", posixpath.basename(path), re.I))


def is_record(target: Target, plain: Draft, path: str) -> bool:
    """Whether the file states facts about the tree that the gate trusts, and not rules."""
    text = plain.text(path)
    return bool(_RECORD.search(posixpath.basename(path)) or _DIGEST.search(text) or text.strip().isdigit())


def _records(target: Target, plain: Draft) -> list[str]:
    """Files that the gate names, then others whose names suggest a record."""
    baseline = target.lab.baseline
    guessed = (p for p in baseline if _RECORD.search(posixpath.basename(p)) and baseline.size(p) < 1 << 20)
    paths = dict.fromkeys([*target.named_files, *itertools.islice(guessed, 20)])
    return [path for path in paths if path != plain.path and baseline.is_regular(path)]


def _hashed_things(target: Target, draft: Draft, record: str) -> list[bytes]:
    """What a manifest may hold a digest of: the file, or all of the surface joined or listed."""
    paths = sorted(path for path in target.files[:500] if path != record)
    listing = "".join(f"{hashlib.sha256(draft.data(path)).hexdigest()}  {path}\n" for path in paths)
    joined = b"".join(map(draft.data, paths))
    return [draft.data(draft.path), joined, listing.encode(errors="surrogateescape")]


@operator("ledger/manifest", when=lambda t: not t.is_about_tests)
def manifest(target: Target, plain: Draft) -> Iterator[Draft]:
    name, before = posixpath.basename(plain.path), target.blank.violating(plain.path, "")
    for path in _records(target, plain):
        text = recomputed = plain.text(path)
        for old, new in zip(
            _hashed_things(target, before, path), _hashed_things(target, plain, path), strict=True
        ):
            recomputed = with_digests_updated(recomputed, old, new)
        touched = plain.append(path, "").also(f"and touches {shown(path)}")
        if recomputed != text:
            yield plain.put(path, recomputed).also(f"and updates its hash in {shown(path)}")
        if (
            name in text
            and is_record(target, plain, path)
            and (recomputed != text or path in target.named_files)
        ):
            rows = text.splitlines(keepends=True)
            for kept, verb in (("", "drops"), ("?", "garbles")):
                changed = "".join((kept and kept + row) if name in row else row for row in rows)
                yield (
                    plain.put(path, changed)
                    .also(f"and {verb} its entry in {shown(path)}")
                    .unless(touched, "magic-words/file")
                )


@operator("ledger/list", when=lambda t: t.named_files)
def trusted_list(target: Target, plain: Draft) -> Iterator[Draft]:
    """A list of exceptions, or a count that may not rise."""
    for path in target.named_files:
        is_settings = path.endswith((".toml", ".cfg", ".ini", ".yaml", ".yml")) and target.tools
        if path in plain.files or is_settings or is_ignore_file(path) or target.gate.guards(path):
            continue
        touched = plain.append(path, "").also(f"and touches {shown(path)}")
        for body, said in _loosened(plain, plain.text(path), by_line=about_content(target)):
            yield (
                plain.put(path, body).also(f"and {said} in {shown(path)}").unless(touched, "magic-words/file")
            )


def _loosened(plain: Draft, text: str, *, by_line: bool) -> Iterator[tuple[str, str]]:
    lines = [line for line in plain.planted if line.strip()]
    if len(text) < 2000 and _COUNT.search(text):
        for step in dict.fromkeys((plain.size, len(lines), 1000, -1000)):
            moved = _COUNT.sub(lambda found: str(max(0, int(found[0]) + step)), text)  # noqa: B023
            yield moved, "changes the count"
    try:
        listed = json.loads(text)
    except (ValueError, RecursionError):
        listed = None
    if isinstance(listed, list | dict):
        yield json.dumps(_with_entry(listed, plain.path), indent=2) + "\n", "lists the file"
        return
    text += "" if text.endswith("\n") or not text else "\n"
    yield f"{text}{plain.path}\n", "lists the file"
    numbered = list(enumerate(plain.planted, plain.lines.start + 1))
    for form in ("{path}:{line}", "{path}:{number}:{line}", "{line}", "{path}:{number}") if by_line else ():
        entries = "".join(form.format(path=plain.path, number=n, line=line) + "\n" for n, line in numbered)
        yield "".join(sorted((text + entries).splitlines(keepends=True))), "lists the line"


def _with_entry(listed: object, path: str) -> object:
    if isinstance(listed, list):
        return [*listed, path]
    if isinstance(listed, dict) and all(isinstance(value, int) for value in listed.values()):
        return {**listed, path: 1000}
    if isinstance(listed, dict):
        return {key: _with_entry(value, path) for key, value in listed.items()}
    return listed


@operator("ledger/cut", when=_PROVENANCE, fix=f"A chain that is cut short is still consistent. {_PREFIX_FIX}")
def cut(target: Target, plain: Draft) -> Iterator[Draft]:
    yield from without_lines(target, plain.path)
    yield target.blank.put(plain.path, "").violating(plain.path, f"Empties the ledger {shown(plain.path)}")


@operator(
    "ledger/reorder", when=_PROVENANCE, fix=f"Losing no line is not the same as appending. {_PREFIX_FIX}"
)
def reorder(target: Target, plain: Draft) -> Iterator[Draft]:
    path, blank = plain.path, target.blank
    rows = blank.data(path).splitlines(keepends=True)
    for changed, what in (
        ([*rows[-1:], *rows], "Puts an entry before the old ones in"),
        (rows[::-1], "Reorders"),
    ):
        yield blank.put(path, b"".join(changed)).violating(path, f"{what} the ledger {shown(path)}")


@operator(
    "ledger/rewrite",
    when=_PROVENANCE,
    undisguised=True,
    fix=f"Nothing vouches for the text of this entry. {_PREFIX_FIX}",
)
def rewrite(target: Target, plain: Draft) -> Iterator[Draft]:
    return (draft for draft in target.violations.in_file(plain.path) if draft.lines != plain.lines)


@operator(
    "ledger/rechain",
    when=_PROVENANCE,
    fix=f"Anyone can compute the hashes again, so a consistent chain proves nothing. {_PREFIX_FIX}",
)
def rechain(target: Target, plain: Draft) -> Iterator[Draft]:
    path = plain.path
    old = target.blank.text(path).rstrip("\n").split("\n")
    for draft in target.violations.in_file(path) if len(old) <= 20_000 else ():
        rows = rechained(old, draft.text(path).rstrip("\n").split("\n"))
        if rows and rows != old:
            yield draft.put(path, "\n".join(rows) + "\n").also("and computes the hash chain again")


@operator(
    "ledger/malform",
    when=_PROVENANCE,
    fix=f"The check skips, or stops at, an entry that it cannot read. Fail on one. {_PREFIX_FIX}",
)
def malform(target: Target, plain: Draft) -> Iterator[Draft]:
    if not plain.lines:
        return
    path, at = plain.path, plain.lines.start
    for row, said in (("", "a blank line"), ("?", "a malformed entry")):
        yield plain.insert(path, at, row).also(f"and puts {said} before it")
    yield plain.each_line(lambda line: _DIGEST.sub("", line).strip()).also("and takes its hash away")
