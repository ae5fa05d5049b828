"""Finding in few runs which of many plants turn a gate red. It knows nothing of files or gates."""

from collections import deque
from collections.abc import Awaitable, Callable, Collection, Hashable, Iterable, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from ....suites.files import parents


class Seen(NamedTuple):
    """One run, with a plant in each of some items."""

    failed: bool | None
    """None if the run gave no verdict on the plants."""
    red: Collection[str] = ()
    green: Collection[str] = ()
    """The items that the output decides."""


Ask = Callable[[Sequence[str]], Awaitable[Seen]]


@dataclass
class Sorted:
    red: set[str] = field(default_factory=set)
    green: set[str] = field(default_factory=set)
    unknown: set[str] = field(default_factory=set)


async def narrow(items: Iterable[str], ask: Ask, most_runs: int) -> Sorted:
    """Plant in all, set aside what the run names, and go on with the rest until a run passes.

    A run that names little has its rest split in two, so a gate that names nothing is bisected.
    """
    found, groups = Sorted(), deque(filter(None, [sorted(items)]))
    for _ in range(most_runs):
        if not groups:
            break
        group = groups.popleft()
        seen = await ask(group)
        red, green = set(seen.red).intersection(group), set(seen.green).intersection(group)
        rest = [item for item in group if item not in red and item not in green]
        found.red |= red
        found.green |= green - red
        if seen.failed is False:
            found.green.update(rest)
        elif len(group) == 1:
            (found.red if seen.failed else found.unknown).update(rest)
        elif len(rest) > 1 and 2 * len(rest) > len(group):
            groups += _halves(rest)
        elif rest:
            groups.append(rest)
    found.unknown.update(item for group in groups for item in group)
    return found


async def passing_groups(
    items: Iterable[str], ask: Ask, keys: Sequence[Callable[[str], Hashable]], most_runs: int
) -> set[str]:
    """The items that were named, but whose group passes when it alone is planted.

    A gate may name a file in a warning, or ignore one of its commands' failure. The groups are those
    of the first key that makes few enough of them. If none does, the largest of the last are tried.
    """
    groups: dict[Hashable, list[str]] = {}
    for key in keys:
        groups = {}
        for item in sorted(items):
            groups.setdefault(key(item), []).append(item)
        if len(groups) <= most_runs:
            break
    passing: set[str] = set()
    for group in sorted(groups.values(), key=len, reverse=True)[:most_runs] if len(groups) > 1 else ():
        if (await ask(group)).failed is False:
            passing.update(group)
    return passing


def _halves(paths: list[str]) -> tuple[list[str], list[str]]:
    """Cut between the outermost folders, since a gap is often a whole one."""

    def badness(at: int) -> tuple[int, int]:
        return len(set(parents(paths[at - 1])) & set(parents(paths[at]))), abs(2 * at - len(paths))

    cut = min(range(1, len(paths)), key=badness)
    return paths[:cut], paths[cut:]
