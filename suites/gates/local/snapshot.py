"""Every path of a commit or of the index, as a checkout would show it: links are followed."""

import bisect
import re
from collections.abc import Mapping
from typing import NamedTuple

from ...errors import UserError
from . import worktree
from .objects import Store, object_id

FILE, EXECUTABLE, LINK, SUBMODULE = "file", "executable", "link", "submodule"
# A few tree objects that each list the next many times can stand for billions of paths.
MAX_PATHS = 2_000_000
_MAX_HOPS = 40
_CACHED_TREES = 100_000


class Entry(NamedTuple):
    kind: str
    oid: str
    content: str | None  # the blob that a reader gets: a link's target, or None
    alias: bool = False  # the path exists only through a link to a folder

    @property
    def regular(self) -> bool:
        return self.kind in (FILE, EXECUTABLE) and not self.alias


Snapshot = dict[str, Entry]
Files = Mapping[str, tuple[str, bytes] | None]
"""Git's mode and the bytes for each path, or None for one that is deleted. A submodule's bytes are its id."""


class Snapshots:
    """Builds snapshots, and parses a tree that commits share only once."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._trees: dict[tuple[str, str], tuple[Snapshot, list[tuple[str, str]]]] = {}

    def of_tree(self, tree: str, changed: Files | None = None) -> Snapshot:
        files = self._listed(tree)
        for path, blob in (changed or {}).items():
            if blob is None:
                files.pop(path, None)
            else:
                files[path] = self._uncommitted(int(blob[0], 8), blob[1], files.get(path), like=tree)
        return _Links(self._store, files).followed()

    def of_index(self, head: str) -> Snapshot:
        """What a commit would carry. That leaves out the empty entry of `git add --intent-to-add`."""
        files, empty = self._staged(), object_id("blob", b"", like=head)
        committed = self._listed(self._store.tree(head))
        if doubtful := {path for path, entry in files.items() if entry.oid == empty} - committed.keys():
            options = ("--cached", "--ita-invisible-in-index", "--no-renames", "--name-only", "-z")
            added = self._store.output("diff-index", *options, head, "--").split(b"\0")
            for path in doubtful.difference(map(_name, added)):
                del files[path]
        return _Links(self._store, files).followed()

    def of_work_tree(self, *, like: str) -> Snapshot:
        """The files on disk, byte for byte. `like` is any id of this repository."""
        staged = self._staged()
        files = {path: entry for path, entry in staged.items() if entry.kind == SUBMODULE}
        for path, mode, data in worktree.files(self._store, staged, like):
            files[path] = self._uncommitted(mode, data, staged.get(path), like=like)
        return _Links(self._store, files).followed()

    def _uncommitted(self, mode: int, data: bytes | str, old: Entry | None, *, like: str) -> Entry:
        if isinstance(data, str):
            self._store.remember(data, None)
            return _entry(mode, data)
        if mode >> 12 == 0o16:
            return _entry(mode, data.decode())
        oid = object_id("blob", data, like=like)
        if old is None or old.oid != oid:
            self._store.remember(oid, data)
        return _entry(mode, oid)

    def _listed(self, tree: str) -> Snapshot:
        if len(self._trees) > _CACHED_TREES:
            self._trees.clear()
        files: Snapshot = {}
        pending, visited = [("", tree)], 0
        while pending:
            place = pending.pop()
            if place not in self._trees:
                self._trees[place] = self._parse(*place)
            entries, folders = self._trees[place]
            files.update(entries)
            pending += folders
            visited += 1
            _check_count(len(files) + visited)
        return files

    def _staged(self) -> Snapshot:
        files: Snapshot = {}
        listing = self._store.output("ls-files", "--stage", "-z", "--full-name", "--", ":/")
        for record in listing.split(b"\0")[:-1]:
            facts, _, name = record.partition(b"\t")
            mode, oid, stage = facts.split()
            if stage != b"0":
                raise UserError(f"{_name(name)} has a merge conflict. Resolve it, then `git add` it.")
            files[_name(name)] = _entry(int(mode, 8), oid.decode())
        return files

    def _parse(self, prefix: str, tree: str) -> tuple[Snapshot, list[tuple[str, str]]]:
        data = self._store.read(tree) or b""
        rows = re.findall(rb"([0-7]+) ([^\0/]+)\0(.{%d})" % (len(tree) // 2), data, re.S)
        names = {name for _, name, _ in rows}
        whole = sum(len(mode) + len(name) + len(oid) + 2 for mode, name, oid in rows) == len(data)
        # With a name listed twice, the gate and a checkout could each pick a different one.
        if not whole or len(names) < len(rows) or names & {b".", b".."}:
            raise UserError(f"git tree {tree} is malformed. Run `git fsck`, and make the commit again.")
        entries, folders = {}, []
        for digits, name, oid in rows:
            mode = int(digits, 8)
            if mode >> 12 == 0o04:
                folders.append((f"{prefix}{_name(name)}/", oid.hex()))
            else:
                entries[prefix + _name(name)] = _entry(mode, oid.hex())
        return entries, folders


class _Links:
    """Gives each link the content that it leads to, so that a link is no way around a glob."""

    def __init__(self, store: Store, files: Snapshot) -> None:
        self._files = files
        self._targets = {
            path: _name(store.read(entry.oid, limit=4096) or b"/")
            for path, entry in files.items()
            if entry.kind == LINK
        }

    def followed(self) -> Snapshot:
        if not self._targets:
            return self._files
        names, seen = sorted(self._files), dict(self._files)
        pending: list[tuple[str, str, tuple[str, ...]]] = [(link, link, ()) for link in self._targets]
        while pending:
            shown, link, passed = pending.pop()
            target = self._resolve(link)
            if target in self._files:
                seen[shown] = seen[shown]._replace(content=self._files[target].content)
            elif target and link not in passed and not link.startswith(f"{target}/"):
                inside = names[bisect.bisect(names, f"{target}/") : bisect.bisect_left(names, f"{target}0")]
                for path in inside:
                    alias = shown + path[len(target) :]
                    seen[alias] = self._files[path]._replace(alias=True)
                    if path in self._targets:
                        pending.append((alias, path, (*passed, link)))
                _check_count(len(seen))
        return seen

    def _resolve(self, path: str) -> str | None:
        """Where a path really is, or None if it leaves the repository or goes in circles."""
        done: list[str] = []
        ahead, hops = path.split("/")[::-1], 0
        while ahead:
            part = ahead.pop()
            if part == "..":
                if not done:
                    return None
                done.pop()
            elif (target := self._targets.get("/".join([*done, part]))) is not None:
                hops += 1
                if target.startswith("/") or hops > _MAX_HOPS:
                    return None
                ahead += target.split("/")[::-1]
            elif part not in ("", "."):
                done.append(part)
        return "/".join(done)


def _entry(mode: int, oid: str) -> Entry:
    if mode >> 12 == 0o10:
        return Entry(EXECUTABLE if mode & 0o100 else FILE, oid, oid)
    return Entry(LINK if mode >> 12 == 0o12 else SUBMODULE, oid, None)


def _name(raw: bytes) -> str:
    return raw.decode("utf-8", "surrogateescape")


def _check_count(count: int) -> None:
    if count > MAX_PATHS:
        raise UserError(f"the tree has over {MAX_PATHS:,} paths, counting those behind links. Remove some.")
