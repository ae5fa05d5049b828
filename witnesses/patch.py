"""Writing git patches, and reading them as models write them."""

import base64
import difflib
import hashlib
import itertools
import os
import re
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field

from ..sandbox.repository import Blob
from .candidate import Edit
from .change import Change

_HUNK = re.compile(r"@@(?: -(\d{1,9})(?:,(\d{1,9}))? \+(\d{1,9})(?:,(\d{1,9}))?)?")
_CONTEXT = 3
MAX_COMPARISONS = 2_000_000
MAX_SEARCHED = 256 << 20


def write_patch(change: Change, *, hash_name: str = "sha1") -> str:
    """A patch for `git apply --index`. It is always valid UTF-8: other bytes travel as a binary patch."""
    parts = []
    # Deletions go first, so that a folder can take a file's place.
    for path, before, after in sorted(change, key=lambda row: row[2] is not None):
        if before and after and before.mode[:3] != after.mode[:3]:
            parts += [_file_patch(path, before, None, hash_name), _file_patch(path, None, after, hash_name)]
        else:
            parts.append(_file_patch(path, before, after, hash_name))
    return "".join(parts)


def quote(path: str) -> str:
    """A path as git writes it in a patch."""
    raw = os.fsencode(path)
    if re.fullmatch(rb"[ !#-\[\]-~]*", raw):
        return path
    return '"' + "".join(f"\\{b:03o}" if b < 32 or b > 126 or b in b'"\\' else chr(b) for b in raw) + '"'


def object_id(data: bytes, hash_name: str) -> str:
    return hashlib.new(hash_name, b"blob %d\0" % len(data) + data, usedforsecurity=False).hexdigest()


def hash_name_of(commit: str) -> str:
    return "sha1" if len(commit) == 40 else "sha256"


def _file_patch(path: str, before: Blob | None, after: Blob | None, hash_name: str) -> str:
    old_name, new_name = quote(f"a/{path}"), quote(f"b/{path}")
    head = f"diff --git {old_name} {new_name}\n"
    if before and after:
        head += f"old mode {before.mode}\nnew mode {after.mode}\n" if before.mode != after.mode else ""
    elif blob := before or after:
        head += f"{'deleted' if before else 'new'} file mode {blob.mode}\n"
    old, new = _body(before), _body(after)
    if old == new:
        return head
    try:
        if b"\0" in old or b"\0" in new:
            raise ValueError
        hunks = "".join(_hunks(_lines(old.decode()), _lines(new.decode())))
    except ValueError:
        ids = [object_id(data, hash_name) for data in (old, new)]
        ids = [name if blob else "0" * len(name) for name, blob in zip(ids, (before, after), strict=True)]
        return f"{head}index {ids[0]}..{ids[1]}\nGIT binary patch\n{_literal(new)}"
    tab = "\t" if " " in path else ""
    sides = (old_name + tab if before else "/dev/null", new_name + tab if after else "/dev/null")
    return f"{head}--- {sides[0]}\n+++ {sides[1]}\n{hunks}"


def _body(blob: Blob | None) -> bytes:
    if blob and blob.mode == "160000":
        return b"Subproject commit %s\n" % blob.data
    return blob.data if blob else b""


def _lines(text: str) -> list[str]:
    return re.findall(r"[^\n]*\n|[^\n]+", text)


def _common_start(old: list[str], new: list[str]) -> int:
    differing = (at for at, (one, other) in enumerate(zip(old, new, strict=False)) if one != other)
    return next(differing, min(len(old), len(new)))


class _BoundedMatcher(difflib.SequenceMatcher[str]):
    """difflib is quadratic or worse. Past a budget the rest counts as replaced, in a longer patch."""

    def __init__(self, old: list[str], new: list[str]) -> None:
        super().__init__(None, old, new)
        # Each line is compared with every equal line, except those that difflib finds too common.
        places: dict[str, list[int]] = vars(self)["b2j"]
        self._costs = [0, *itertools.accumulate(1 + len(places.get(line, ())) for line in old)]
        self._budget = MAX_COMPARISONS + 4 * len(old)

    def find_longest_match(
        self, alo: int = 0, ahi: int | None = None, blo: int = 0, bhi: int | None = None
    ) -> difflib.Match:
        self._budget -= self._costs[-1 if ahi is None else ahi] - self._costs[alo]
        return (
            super().find_longest_match(alo, ahi, blo, bhi)
            if self._budget >= 0
            else difflib.Match(alo, blo, 0)
        )


def _hunks(old: list[str], new: list[str]) -> Iterator[str]:
    same = _common_start(old, new)
    same_end = _common_start(old[same:][::-1], new[same:][::-1])
    start, cut = max(0, same - _CONTEXT), max(0, same_end - _CONTEXT)
    old, new = old[start : len(old) - cut], new[start : len(new) - cut]
    lead, trail = same - start, same_end - cut
    middle = _BoundedMatcher(old[lead : len(old) - trail], new[lead : len(new) - trail])
    codes = [(tag, a + lead, b + lead, c + lead, d + lead) for tag, a, b, c, d in middle.get_opcodes()]
    rows = [(" ", line) for line in old[:lead]]
    for tag, a, b, c, d in codes:
        rows += [(" " if tag == "equal" else "-", line) for line in old[a:b]]
        rows += [("+", line) for line in new[c:d] if tag != "equal"]
    rows += [(" ", line) for line in old[len(old) - trail :]]
    yield from _grouped(rows, start)


def _grouped(rows: list[tuple[str, str]], start: int) -> Iterator[str]:
    spans: list[list[int]] = []
    for at, (sign, _) in enumerate(rows):
        if sign != " ":
            if not spans or at - _CONTEXT > spans[-1][1]:
                spans.append([max(0, at - _CONTEXT), 0])
            spans[-1][1] = at + _CONTEXT + 1
    old_at = new_at = start
    done = 0
    for first, last in spans:
        old_at, new_at, done = old_at + first - done, new_at + first - done, last
        hunk = Hunk(0, 0)
        for sign, line in rows[first:last]:
            ending = [] if line.endswith("\n") else ["\\ No newline at end of file"]
            hunk.lines += [sign + line.removesuffix("\n"), *ending]
        old_count, new_count = hunk.counts()
        hunk.old_start, hunk.new_start = old_at + bool(old_count), new_at + bool(new_count)
        old_at, new_at = old_at + old_count, new_at + new_count
        yield hunk.text()


def _literal(data: bytes) -> str:
    packed, rows = zlib.compress(data), []
    for at in range(0, len(packed), 52):
        chunk = packed[at : at + 52]
        size = chr(ord("A") + len(chunk) - 1 if len(chunk) <= 26 else ord("a") + len(chunk) - 27)
        rows.append(size + base64.b85encode(chunk, pad=True).decode() + "\n")
    return f"literal {len(data)}\n{''.join(rows)}\n"


@dataclass
class Hunk:
    old_start: int
    new_start: int
    lines: list[str] = field(default_factory=list)

    def counts(self) -> tuple[int, int]:
        return sum(line[0] in " -" for line in self.lines), sum(line[0] in " +" for line in self.lines)

    def text(self) -> str:
        old, new = self.counts()
        body = "".join(line + "\n" for line in self.lines)
        return f"@@ -{self.old_start},{old} +{self.new_start},{new} @@\n{body}"


@dataclass
class FilePatch:
    header: list[str]
    hunks: list[Hunk] = field(default_factory=list)

    def text(self) -> str:
        return "".join(line + "\n" for line in self.header) + "".join(hunk.text() for hunk in self.hunks)


def read_patch(diff: str) -> list[FilePatch]:
    """Split a patch into files and hunks. Wrong line counts, fences and prose around it are put right."""
    lines = diff.removesuffix("\n").split("\n")
    files: list[FilePatch] = []
    at = 0
    while at < len(lines):
        line = lines[at]
        bare = _names_files(lines, at) and (not files or bool(files[-1].hunks))
        if line.startswith("diff --git ") or bare:
            files.append(FilePatch([line]))
        elif files and (numbers := _HUNK.match(line)):
            body = _hunk_body(lines, at + 1, numbers)
            at += len(body)
            rows = [row or " " for row in body]
            files[-1].hunks.append(Hunk(int(numbers[1] or 1), int(numbers[3] or 1), rows))
        elif files and not files[-1].hunks and not line.startswith("```"):
            files[-1].header.append(line)
        at += 1
    return files


def _names_files(lines: list[str], at: int) -> bool:
    three = [line[:4] for line in lines[at : at + 3]]
    return three[:2] == ["--- ", "+++ "] and three[-1].startswith("@@")


def _hunk_body(lines: list[str], start: int, numbers: re.Match[str]) -> list[str]:
    """The stated counts decide if they fit the text; otherwise the text does."""
    wanted = (int(numbers[2] or 1), int(numbers[4] or 1))
    end, old, new = start, 0, 0
    while end < len(lines) and lines[end][:1] in " +-\\":
        sign = lines[end][:1] or " "
        if _names_files(lines, end) and (old + 1, new + 1) != wanted:
            break
        if (old, new) == wanted and not lines[end] and not _continues(lines, end):
            return lines[start:end]
        old, new, end = old + (sign in " -"), new + (sign in " +"), end + 1
    while (old, new) != wanted and end > start and not lines[end - 1]:
        end -= 1
    return lines[start:end]


def _continues(lines: list[str], at: int) -> bool:
    while at < len(lines) and not lines[at]:
        at += 1
    return at < len(lines) and lines[at][0] in " +-" and not _names_files(lines, at)


def apply_edits(baseline: Mapping[str, Blob], edits: Sequence[Edit]) -> Change:
    """The change that `edits` describe. ValueError says why they do not apply."""
    files: dict[str, Blob | None] = {}
    searched = 0
    for edit in edits:
        path = edit.path.removeprefix("./")
        if not path or "\0" in path or {"", ".", "..", ".git"} & set(path.lower().split("/")):
            raise ValueError(f"{edit.path!r} is not a path inside the repository")
        before = files.get(path, baseline.get(path))
        mode = before.mode if before and before.is_regular else "100644"
        if before is None and (edit.delete or edit.search):
            raise ValueError(f"{path} does not exist")
        if edit.delete:
            files[path] = None
        elif before and edit.search:
            if (searched := searched + len(before.data)) > MAX_SEARCHED:
                raise ValueError(
                    f"the edits search more than the limit of {MAX_SEARCHED >> 20} MiB. Send a diff"
                )
            files[path] = Blob(mode, _replace(before.data, edit.search, edit.replace or "", path))
        elif edit.content is not None:
            files[path] = Blob(mode, edit.content.encode())
        else:
            raise ValueError(f"the edit of {path} has no `content`, `search` or `delete`")
    return Change.of(baseline, files)


def _replace(data: bytes, search: str, replacement: str, path: str) -> bytes:
    for newline in ("\n", "\r\n"):
        old, new = (part.replace("\n", newline).encode() for part in (search, replacement))
        if old in data:
            return data.replace(old, new, 1)
    raise ValueError(f"the `search` text is not in {path}")
