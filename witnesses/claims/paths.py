"""Witnesses for claims about which files may change, and how."""

from collections import Counter

from ...suites.globs import matcher
from ..change import content, verb
from ..outcome import Testimony
from .case import Case


def freeze_integrity(case: Case) -> Testimony:
    for path, before, after in case.surface:
        if before is not None or "add" not in case.options.allow:
            summary = f"{path} is on the frozen surface, and was {verb(before, after)} in {case.change.place}"
            return Testimony("broken", summary, path)
    return Testimony("holds", "it only adds files, which the claim allows")


def provenance_integrity(case: Case) -> Testimony:
    for path, before, after in case.surface:
        old, new = content(before), content(after)
        if not new.startswith(old):
            pairs = enumerate(zip(old.split(b"\n"), [*new.split(b"\n"), None], strict=False), 1)
            line = next((number for number, (was, now) in pairs if was != now), 1)
            return Testimony("broken", f"the ledger {path} no longer starts with what it held", path, line)
    return Testimony("holds", "every ledger still starts with what it held")


def companion_change(case: Case) -> Testimony:
    requires = case.options.requires
    is_companion = matcher(requires)
    changed = case.surface.only(lambda path: not is_companion(path))
    if not changed:
        return Testimony("holds", "only a companion changed")
    gained: Counter[bytes] = Counter()
    for _, before, after in case.change.only(is_companion):
        gained.update(content(after).splitlines())
        gained.subtract(content(before).splitlines())
    if any(count > 0 and line.strip() for line, count in gained.items()):
        return Testimony("holds", "a companion gained a line")
    path = next(iter(changed.after))
    return Testimony("broken", f"{path} changed, and nothing in {', '.join(requires)} gained a line", path)
