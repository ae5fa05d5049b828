"""A change as the checks see it, and what they report."""

import bisect
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from ..patterns import Engine
from ..rules import Rule
from . import paths
from .objects import MAX_BYTES, Store
from .snapshot import SUBMODULE, Entry, Snapshot


@dataclass(frozen=True)
class Finding:
    rule: str
    check: str  # the rule's key that was broken, or `rule-file`
    path: str
    message: str
    line: int | None = None


class Edit(NamedTuple):
    """One path that differs. A rename is a deletion and an addition."""

    path: str
    before: Entry | None
    after: Entry | None

    @property
    def action(self) -> str:
        return "add" if not self.before else "edit" if self.after else "delete"

    @property
    def through_link(self) -> bool:
        return any(entry and not entry.regular for entry in (self.before, self.after))


class TooLarge(Exception):
    """A file that a check must read is over MAX_BYTES. The argument is its path."""


class Change:
    def __init__(
        self,
        store: Store,
        engine: Engine,
        before: Snapshot,
        after: Snapshot,
        *,
        landed: Snapshot | None = None,
    ) -> None:
        """`landed` is the base as it is now. What it has already is no part of the change."""
        self._store, self.engine, self.before, self.after = store, engine, before, after
        differing = {path for path, entry in after.items() if before.get(path) != entry}
        self.edits = [
            Edit(path, before.get(path), after.get(path))
            for path in sorted(differing | (before.keys() - after.keys()))
            if landed is None or landed.get(path) != after.get(path)
        ]

    def under(self, rule: Rule, globs: tuple[str, ...], *, any_case: bool = True) -> Iterator[Edit]:
        """The edits that `globs` cover, less the rule's exceptions. No globs means everywhere."""
        covered = paths.matcher(globs or ("**",), folders=True, any_case=any_case)
        excepted = paths.matcher(rule.except_)
        for edit in self.edits:
            if (covered(edit.path) or _holds_submodule(edit, globs)) and not excepted(edit.path):
                yield edit

    def has_folder(self, path: str) -> bool:
        """Whether any file lies below `path` after the change."""
        at = bisect.bisect_left(self._sorted_paths, f"{path}/")
        return any(one.startswith(f"{path}/") for one in self._sorted_paths[at : at + 1])

    @cached_property
    def _sorted_paths(self) -> list[str]:
        return sorted(self.after)

    def read(self, path: str, entry: Entry | None) -> bytes:
        if entry is None or entry.content is None:
            return b""
        data = self._store.read(entry.content, limit=MAX_BYTES)
        if data is None:
            raise TooLarge(path)
        return data


def _holds_submodule(edit: Edit, globs: tuple[str, ...]) -> bool:
    """Whether a glob points into a submodule, whose files are not in this repository's trees."""
    if not any(entry and entry.kind == SUBMODULE for entry in (edit.before, edit.after)):
        return False
    return any(paths.tidy(glob).startswith(f"{edit.path}/") for glob in globs)
