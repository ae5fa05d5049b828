"""`lenient`: the gate rejects some of its tool's findings, and passes others."""

from collections.abc import Iterator

from .....suites.claims import STRICT_CHECK
from ..draft import Draft
from ..target import Target
from .registry import claims, operator


@operator(
    "lenient/command",
    undisguised=True,
    when=claims(STRICT_CHECK),
    fix="The gate's command is more lenient than the claim's `run`. Use that one in CI.",
)
def command(target: Target, plain: Draft) -> Iterator[Draft]:
    yield from target.let_by
    yield from (draft for draft in target.violations.plain() if draft.files != plain.files)
