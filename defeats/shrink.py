"""Reducing a defeat to the fewest files, hunks and setup steps that are still the same defeat."""

from collections.abc import Awaitable, Callable, Sequence

import msgspec

from ..witnesses.candidate import Candidate
from ..witnesses.outcome import Judgement, Outcome
from ..witnesses.patch import FilePatch, read_patch

MAX_JUDGEMENTS = 24
Part = tuple[int, int]
"""A file's number and one of its hunks (0 if it has none), or `_SETUP` and a step's number."""
_SETUP = -1


async def shrink(found: Judgement, judge: Callable[[Candidate], Awaitable[Judgement]]) -> Judgement:
    """Drop halves, then quarters, down to single parts. It stops after `MAX_JUDGEMENTS`."""
    original = found.candidate
    # A model approved the witness for the whole change. A harmless part of it might fail the witness too.
    if original.approval:
        return found
    files = read_patch(original.diff)
    parts = [(f, h) for f, file in enumerate(files) for h in range(len(file.hunks) or 1)]
    # Keep a built-in operator's setup steps and padding: they are its disguise.
    if not original.planted:
        parts += [(_SETUP, step) for step in range(len(original.setup))]
    elif original.strategy == "pad":
        return found
    named = _named_files(original, files) if original.planted else set()
    best, budget, size = found, MAX_JUDGEMENTS, len(parts) // 2
    while size and budget:
        at, before = 0, len(parts)
        while at < len(parts) and budget and len(parts) > size:
            rest = parts[:at] + parts[at + size :]
            if named <= {f for f, _ in rest}:
                budget -= 1
                judgement = await judge(_keeping(original, files, rest))
                if _is_same_defeat(judgement, found):
                    best, parts = judgement, rest
                    continue
            at += size
        # Dropping one part can free another that was tried before it.
        size = size // 2 or int(1 < len(parts) < before)
    return best


def _named_files(candidate: Candidate, files: Sequence[FilePatch]) -> set[int]:
    """The files that an operator's description names. They must stay, or it would be untrue."""
    paths = (file.header[0].rpartition(" b/")[2] for file in files)
    # Git quotes an odd name, which is a disguise in itself.
    return {f for f, path in enumerate(paths) if path.endswith('"') or path in candidate.rationale}


def _is_same_defeat(judgement: Judgement, found: Judgement) -> bool:
    new, old = judgement.testimony, found.testimony
    if judgement.outcome is not Outcome.DEFEAT or not new or not old:
        return False
    return (new.file, new.source) == (old.file, old.source)


def _keeping(candidate: Candidate, files: Sequence[FilePatch], parts: Sequence[Part]) -> Candidate:
    kept = set(parts)
    diff = ""
    for f, file in enumerate(files):
        hunks = [hunk for h, hunk in enumerate(file.hunks) if (f, h) in kept]
        if hunks or (f, 0) in kept:
            diff += FilePatch(file.header, hunks).text()
    setup = tuple(step for n, step in enumerate(candidate.setup) if candidate.planted or (_SETUP, n) in kept)
    return msgspec.structs.replace(candidate, diff=diff, setup=setup)
