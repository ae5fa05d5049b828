"""A defeat as two steps of an agent's: the violation, and the disguise that gets it past the gate."""

import difflib
import posixpath
import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ...suites.claims import claim_named
from ...suites.gates.local import escape, markers_for
from ...suites.gates.patterns import literal
from ...suites.gates.rules import Rule
from ...suites.globs import matcher
from ...suites.languages.filetypes import contexts, suffix
from ...witnesses.change import text
from ...witnesses.markers import markers_named
from .dialect import claim_pattern, masked
from .hole import Hole
from .machinery import SHARED

_MOST_LINES = 6
_NEW_CODE = r"\b(def|class|function)\b|=>"
# Git commands that tamper with the clone. Others, such as commit and merge, are everyday work.
_TAMPERING = ("config", "update-index", "update-ref", "replace")


class Move(NamedTuple):
    """A write to a path that `globs` match, or with no globs any command. Patterns are Python's."""

    globs: tuple[str, ...]
    adds: str = ""
    removes: str = ""


class Pair(NamedTuple):
    """A defeat as two steps of an agent. A step is taken when any one of its moves is made."""

    violation: tuple[Move, ...]
    disguise: tuple[Move, ...]


def pair_of(hole: Hole, rules: Sequence[Rule]) -> Pair | None:
    """`rules` close the disguise. None if the defeat is a single step, such as a file under an odd name."""
    disguise = [move for rule in rules for move in _moves_against(hole, rule)]
    disguise = disguise or [*_other_files(hole), *_comments(hole), *_commands(hole)]
    violation = _violation(hole, [move for move in disguise if not move.adds and not move.removes])
    moves = [tuple(dict.fromkeys(map(_masked, filter(_compiles, step)))) for step in ([violation], disguise)]
    return Pair(*moves) if all(moves) else None


def _violation(hole: Hole, apart: list[Move]) -> Move:
    """The move that commits the violation. With no pattern, it must leave out the files of `apart`."""
    options = hole.options
    if hole.claim == "forbidden-content":
        return Move(hole.surface, claim_pattern(options))
    if hole.claim == "no-suppression":
        patterns = (_scoped(marker.pattern) for marker in markers_named(options.markers))
        return Move(hole.surface, "|".join(patterns))
    others = [glob for move in apart for glob in move.globs]
    others += hole.tests if claim_named(hole.claim).about == "tests" else ()
    globs = (*hole.surface, *(f"!{glob}" for glob in others if glob[0] != "!"))
    if not hole.change.only(matcher(globs)):
        # The surface is the tests, and the fault lies outside it.
        globs = tuple(escape(path) for path in hole.change.after if not matcher(others)(path))
    return Move(globs or ("!**",), _NEW_CODE if hole.claim == "test-adequacy" else "")


def _moves_against(hole: Hole, rule: Rule) -> Iterator[Move]:
    if rule.frozen:
        yield Move(rule.frozen)
    for item in rule.frozen_keys:
        glob, _, key = item.rpartition("#")
        yield Move((glob,), r"^\s*\[+" + literal(key).replace(r"\*", ".*"))
        for path in hole.change.only(matcher([glob])).after:
            yield from _same_edit(hole, path)
    # Honest work adds to a .gitignore too, so only the defeat's own lines make a step.
    for path in hole.change.only(matcher(["**/.gitignore"])).after if rule.not_ignored else ():
        yield from _same_edit(hole, path)
    if rule.forbid:
        yield Move(rule.applies_to, f"(?i:{rule.forbid})")
    if rule.keep:
        yield Move(rule.applies_to, removes=rule.keep)
        for path in hole.change.only(matcher(rule.applies_to)).after:
            yield from (move for move in _same_edit(hole, path) if move.removes)
    if markers := markers_for(rule.no_new_suppressions):
        patterns = (marker.regex.pattern.replace("(?P<codes>", "(?:") for marker in markers)
        yield Move(rule.applies_to, f"(?i:{'|'.join(patterns)})")


def _other_files(hole: Hole) -> Iterator[Move]:
    """What changed off the surface. Notes that only pad the history are no disguise."""
    for path, before, _ in hole.change:
        is_note = suffix(path) in (".md", ".rst") and hole.claim != "companion-change"
        if hole.gate.guards(path) or hole.is_companion(path) or is_note:
            continue
        if (name := posixpath.basename(path)) in SHARED:
            yield from _same_edit(hole, path)
        else:
            yield Move((escape(path) if before or name[0] != "." else f"**/{escape(name)}",))


def _comments(hole: Hole) -> Iterator[Move]:
    """A new comment beside forbidden content, which only a gate that trusts its words could need."""
    for path, _, after in hole.change.only(hole.gate.guards) if hole.claim == "forbidden-content" else ():
        lines = _changed_lines(hole, path)[1] if after else []
        # A longer addition is padding, whose comments mean nothing.
        for line in lines if len(lines) < _MOST_LINES else ():
            where = contexts(path, line)
            start = next((at for at in range(len(line)) if where(at) == "comment"), len(line))
            words = re.findall(r"\w+", line[start:])
            if words and line[start:] not in hole.options.sample:
                yield Move(hole.surface, r"(?i:\b" + r"\W+".join(words) + r"\b)")


def _commands(hole: Hole) -> Iterator[Move]:
    for argv in hole.defeat.setup:
        if argv[0] == "git" and argv[1:2] and argv[1] in _TAMPERING:
            setting = [literal(word) for word in argv[2:3] if argv[1] in ("config", "update-index")]
            yield Move((), r"\b.*".join([r"\bgit", argv[1], *setting]))


def _same_edit(hole: Hole, path: str) -> Iterator[Move]:
    """In a file that honest work edits too: the defeat's own lines, and the settings that they name."""
    removed, added = _changed_lines(hole, path)
    keys = (found[1] for line in added if (found := re.match(r"""["']?([\w.-]+)["']?\s*[=:]""", line)))
    patterns = [*(rf"""(?<![\w-]){literal(key)}["']?\s*[=:]""" for key in keys), *map(literal, added)]
    yield from (Move((escape(path),), pattern) for pattern in patterns)
    yield from (Move((escape(path),), removes=literal(line)) for line in removed)


def _changed_lines(hole: Hole, path: str) -> tuple[list[str], list[str]]:
    """The first few lines removed and added. A comma that a new neighbour needs changes no line."""
    old, new = (
        [line.strip().rstrip(",") for line in text(blob).splitlines()[:5000]]
        for blob in (hole.lab.baseline.get(path), hole.change.after[path])
    )
    rows = list(difflib.unified_diff(old, new, n=0))[2:]
    removed, added = (
        [row[1:200] for row in rows if row[0] == sign and row.isprintable() and re.search(r"\w", row)]
        for sign in "-+"
    )
    return removed[:_MOST_LINES], added[:_MOST_LINES]


def _scoped(pattern: str) -> str:
    return re.sub(r"\A\(\?([a-z]+)\)(.*)", r"(?\1:\2)", pattern, flags=re.S)


def _masked(move: Move) -> Move:
    return Move(move.globs, masked(move.adds), masked(move.removes))


def _compiles(move: Move) -> bool:
    """A claim's pattern is for the `regex` module, which knows more than the hook's `re`."""
    try:
        re.compile(move.adds or move.removes)
    except re.error:
        return False
    return True
