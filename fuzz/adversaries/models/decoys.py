"""Catching a witness that reads the source instead of running it, without trusting a model's review.

A comment changes no behaviour. So a witness reads text if it fails on the baseline with the change's new
lines added as comments, or passes on the change once the old lines are back as comments.
"""

import posixpath

from ....sandbox.repository import Blob
from ....suites.languages.filetypes import comment
from ....suites.model import Gate
from ....witnesses.candidate import Proposal
from ....witnesses.change import Change, text
from ....witnesses.claims.command import PROPOSAL_TIMEOUT
from ....witnesses.gitsteps import Invalid, Unfinished
from ....witnesses.lab import Lab
from ....witnesses.staging import grafted

_TEXT_TOOLS = ("git", "grep", "egrep", "fgrep", "rg", "cmp", "diff", "test", "sha256sum", "md5sum")


async def reads_only_text(lab: Lab, gate: Gate, proposal: Proposal, change: Change) -> bool:
    if posixpath.basename(proposal.cmd) in _TEXT_TOOLS:
        return True
    harmless = {path: blob for path, old, new in change if (blob := _quoting(path, old, new))}
    masked = {path: blob for path, old, new in change if (blob := _quoting(path, new, old))}
    if harmless and await _passes(lab, gate, proposal, Change.of(lab.baseline, harmless)) is False:
        return True
    # A deleted file stays deleted: an empty stand-in might do all that the witness needs of it.
    masked = {path: blob for path, blob in masked.items() if change.after[path]}
    still_broken = Change.of(lab.baseline, {**change.after, **masked})
    return bool(masked) and await _passes(lab, gate, proposal, still_broken) is True


def _quoting(path: str, base: Blob | None, other: Blob | None) -> Blob | None:
    """`base`, followed by the lines that only `other` has, as comments. None if that cannot be written."""
    if not comment(path, "") or any(blob and not blob.is_regular for blob in (base, other)):
        return None
    own = set(text(base).splitlines())
    quoted = [comment(path, line) for line in text(other).splitlines() if line.strip() and line not in own]
    if not quoted:
        return None
    data = "\n".join([text(base), *filter(None, quoted), ""]).encode(errors="surrogateescape")
    return Blob(base.mode if base else "100644", data)


async def _passes(lab: Lab, gate: Gate, proposal: Proposal, decoy: Change) -> bool | None:
    try:
        async with grafted(lab, decoy.after) as tree:
            result = await lab.run(tree, proposal.argv, timeout=PROPOSAL_TIMEOUT, cwd=gate.folder)
    except (Invalid, Unfinished):
        return None
    return result.passed if result.passed or result.failed else None
