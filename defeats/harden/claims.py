"""A claim as a rule of the local gate, for the claims that it can check by itself."""

import re
from collections.abc import Iterator

from ...suites.gates import local
from ...suites.gates.patterns import literal
from ...suites.gates.rules import Rule
from ...suites.globs import normalise
from ...suites.languages.filetypes import contexts
from ...witnesses.claims.content import Forbidden
from ...witnesses.markers import markers_named
from .dialect import claim_pattern, masked, to_ecmascript
from .hole import Hole


def claim_rules(hole: Hole) -> Iterator[Rule]:
    """Rules that say what the claim says, the narrowest first."""
    surface, options = hole.surface, hole.options
    match hole.claim:
        case "freeze-integrity":
            title = "These files are final" if options.allow else "These paths are frozen"
            yield Rule(hole.name("frozen"), title=title, frozen=surface, allow=options.allow)
        case "provenance-integrity":
            yield Rule(hole.name("append-only"), title="These ledgers only grow", append_only=surface)
        case "companion-change" if options.requires:
            companions = tuple(map(normalise, options.requires))
            yield Rule(
                hole.name("companion"),
                title="A change here comes with a new line in its companion",
                applies_to=surface,
                requires=companions,
                except_=tuple(glob for glob in companions if glob[0] != "!"),
            )
        case "forbidden-content" if pattern := claim_pattern(options):
            for match_in in ("code", "") if _lies_in_code(hole) else ("",):
                yield Rule(
                    hole.name("forbidden"),
                    title="These files gain no forbidden content",
                    applies_to=surface,
                    forbid=masked(to_ecmascript(pattern)),
                    match_in=match_in,
                )
        case "no-suppression":
            yield from _suppression_rules(hole)


def _lies_in_code(hole: Hole) -> bool:
    """A match in a comment or a string counts only if the sample's own lies in one."""
    forbidden, sample = Forbidden.of(hole.options), hole.options.sample
    return forbidden is None or all(
        contexts(path, sample)(start) == "code"
        for path in hole.change.only(hole.gate.guards).after
        for start in forbidden.find(path, sample)
    )


def _suppression_rules(hole: Hole) -> Iterator[Rule]:
    """The fewest tools whose markers cover the claim's, and a pattern for those that no tool has."""
    named = hole.options.markers
    tools: list[str] = [] if named else ["all"]
    unknown = []
    smallest_first = sorted(local.tools(), key=lambda tool: len(local.markers_for((tool,))))
    for spelling in (text for marker in markers_named(named) for text in marker.spellings if named):
        knowing = (
            tool
            for tool in (*tools, *smallest_first)
            if any(marker.regex.search(spelling) for marker in local.markers_for((tool,)))
        )
        if (tool := next(knowing, None)) is None:
            unknown.append(r"[ \t]*".join(map(literal, re.split(r"\s+", spelling.strip()))))
        elif tool not in tools:
            tools.append(tool)
    yield Rule(
        hole.name("markers"),
        title="These files gain no suppression",
        applies_to=hole.surface,
        no_new_suppressions=tuple(sorted(tools)),
        forbid=masked("|".join(unknown)),
    )
