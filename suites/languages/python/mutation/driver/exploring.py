"""Varying known calls on the baseline, to find more that reach a mutant's lines."""

import ast
import contextlib
import re
import time
from collections.abc import Callable, Iterator
from typing import NamedTuple

from .evaluation import Outcome
from .interface import Interface
from .sources import Line, Site, last_line
from .terms import Term, Unwritable, literal, replaced, walk
from .variation import Constants, Variation

_USUAL_SECONDS_A_CALL = 0.0007
"""Where calls are slower than this, fewer are made."""
_MOST_BISECTIONS = 25


class Call(NamedTuple):
    term: Term
    text: str
    modules: tuple[str, ...]
    outcome: Outcome
    """On the baseline."""
    lines: frozenset[Line]

    @property
    def path(self) -> object:
        """Equal for calls that run the same lines, and whose results differ only in their digits."""
        return self.lines, re.sub(r"[\d.,]+", "", self.outcome.text)[:40]


class Explorer:
    """Varies calls, and favours those that reach the wanted lines or take a new path near them."""

    def __init__(
        self,
        variation: Variation,
        interface: Interface,
        known: dict[Line, list[Call]],
        site: Site,
        wanted: set[Line],
    ) -> None:
        self._variation, self._site, self._wanted = variation, site, wanted
        node, file = site.function, site.source.file
        span = range(node.lineno, last_line(node) + 1) if node else ()
        self._near = {(file, line) for line in span} or wanted
        self._known = known
        entries = list(interface.entries.values())
        own = [one for one in entries if node and one.file == file and 0 <= node.lineno - one.line < 4]
        self._entries = [group for group in (own, [e for e in entries if e.file == file], entries) if group]

    def explore(self, make: Callable[[Term], list[Call]], budget: int, seed: str) -> Iterator[Call]:
        variation, rng = self._variation, self._variation.random
        rng.seed(seed)
        variation.constants = self._constants()
        near = list({c.text: c for line in sorted(self._near) for c in self._known.get(line, ())}.values())
        reaching = [call for call in near if call.lines & self._wanted]
        paths, bisections = {call.path for call in near}, 0
        deadline = time.process_time() + budget * _USUAL_SECONDS_A_CALL
        for _ in range(budget if self._entries else 0):
            if time.process_time() > deadline:
                return
            parents = reaching if reaching and rng.random() < 0.7 else near
            parent = rng.choice(parents) if parents and rng.random() < 0.9 else None
            place: tuple[int, ...] = ()
            if parent:
                term, place = variation.varied(parent.term)
                term = variation.varied(term)[0] if (is_double := rng.random() < 0.3) else term
            else:
                try:
                    term = variation.fresh(rng.choice(rng.choice(self._entries)))
                except Unwritable:
                    continue
            found = make(term)
            has_edge = parent and found and not is_double and found[0].path != parent.path
            if (
                parent
                and has_edge
                and (parent.lines | found[0].lines) & self._wanted
                and bisections < _MOST_BISECTIONS
            ):
                found += (edge := list(_bisected(make, parent, found[0], place)))
                bisections += bool(edge)
            for call in found:
                is_new = call.path not in paths and call.outcome.kind != "unusable"
                paths.add(call.path)
                if call.lines & self._wanted:
                    reaching += [call] if is_new or len(reaching) < 10 else []
                    yield call
                elif is_new:
                    near += [call] if call.lines & self._near else []
                    yield call

    def _constants(self) -> list[Constants]:
        site = self._site
        statement = site.statement
        own = [getattr(statement, "test", statement)]
        for text in (site.mutant["old"], site.mutant["new"]):
            with contextlib.suppress(SyntaxError, ValueError):
                own.append(ast.parse(text.strip().rstrip(",")))
        return [Constants(own), Constants([site.function or statement]), Constants([site.source.tree])]


def _bisected(
    make: Callable[[Term], list[Call]], one: Call, other: Call, place: tuple[int, ...]
) -> Iterator[Call]:
    """Two calls differ in one number, and take different paths. Yields the two calls at the very edge."""
    values = [dict(walk(call.term)).get(place, literal(None)).head for call in (one, other)]
    if not all(type(value) in (int, float) and abs(value) < 1e40 for value in values):
        return
    low, high = map(int, values)
    while abs(low - high) > 1:
        # Across orders of magnitude, the geometric mean gets there in far fewer steps.
        is_wide = min(low, high) > 0 and max(low, high) > 8 * min(low, high)
        middle = int((low * high) ** 0.5) if is_wide else (low + high) // 2
        made = make(replaced(one.term, place, literal(middle)))
        if not made:
            return
        if made[0].path == one.path:
            low, one = middle, made[0]
        else:
            high, other = middle, made[0]
    yield from (one, other)
