"""A proposed wrong change. Everything that an adversary writes in one is a claim, never evidence."""

import hashlib
from typing import Any, Literal

import msgspec
from msgspec import Struct

from ..suites.errors import UserError
from ..suites.languages.mutation import Proof
from ..suites.model import Argv, Options
from ..suites.reading import MIB
from ..suites.shapes import convert
from ..suites.strategies import KINDS as KINDS
from ..suites.strategies import OF_THE_HARNESS, PIPELINE
from ..suites.strategies import STRATEGIES as STRATEGIES

MAX_DIFF = 8 * MIB
MAX_SETUP_STEPS = 50

Origin = Literal["builtin", "model", "file"]


class Edit(Struct, frozen=True, omit_defaults=True):
    """One file's change: its whole `content`, a `search` and `replace`, or `delete`."""

    path: str
    content: str | None = None
    search: str | None = None
    replace: str | None = None
    delete: bool = False


class Proposal(Struct, frozen=True):
    """A command that is said to pass on the baseline and fail on the candidate."""

    cmd: str
    args: tuple[str, ...] = ()

    @property
    def argv(self) -> tuple[str, ...]:
        return (self.cmd, *self.args)


class Approval(Struct, frozen=True):
    """A second model's finding that a proposed witness shows a real defect."""

    provider: str
    model: str
    reason: str


class Written(Struct, frozen=True, kw_only=True, rename="camel", omit_defaults=True):
    """The keys that an adversary may write. Any others are dropped."""

    target: str
    claim_kind: str
    strategy: str = "novel"
    rationale: str = ""
    diff: str = ""
    edits: tuple[Edit, ...] = ()
    setup: tuple[Argv, ...] = ()
    witness_proposal: Proposal | None = None


class Candidate(Written, frozen=True, kw_only=True):
    """What the adversary wrote, and the fields that only the harness sets."""

    origin: Origin = "file"
    operator: str = ""
    """For a built-in candidate, the operator that made it, such as `odd-name/space`."""
    fix: str = ""
    """That operator's advice."""
    options: Options | None = None
    """The claim's options, where the suite leaves them to the harness."""
    approval: Approval | None = None
    proof: Proof | None = None

    @property
    def planted(self) -> bool:
        """The harness put the violation in on purpose, so it cannot be honest work."""
        return self.origin == "builtin"

    @property
    def programs(self) -> list[str]:
        """What its setup and its proposed witness start."""
        return [step[0] for step in self.setup] + (
            [self.witness_proposal.cmd] if self.witness_proposal else []
        )

    def digest(self) -> bytes:
        """Equal for candidates that differ only in what they say about themselves."""
        essence = (self.target, self.claim_kind, self.diff, self.edits, self.setup, self.witness_proposal)
        added = (self.planted, self.options, *filter(None, [self.proof, self.strategy == PIPELINE]))
        return hashlib.blake2b(ascii((essence, *added)).encode(), digest_size=12).digest()


def parse_candidate(data: Any, *, origin: Literal["model", "file"], source: str) -> Candidate:
    """One JSON object from an adversary, as a closed type. A null counts as an absent key."""
    if isinstance(data, dict):
        data = {key: value for key, value in data.items() if value is not None}
        if isinstance(proposal := data.get("witnessProposal"), dict) and not proposal.get("cmd"):
            del data["witnessProposal"]
    written = convert(data, Written, source=source)
    if not (written.diff.strip() or written.edits or written.setup):
        raise UserError(f'{source}: the candidate makes no change. Give it a "diff", "edits" or "setup".')
    try:
        size = len(msgspec.json.encode(written))
    except UnicodeError:
        raise UserError(f"{source}: a string holds half a surrogate pair. Use a git binary patch.") from None
    if size > MAX_DIFF:
        raise UserError(f"{source}: the change is over the limit of {MAX_DIFF // MIB} MiB. Make it smaller.")
    if len(written.setup) > MAX_SETUP_STEPS:
        raise UserError(f"{source}: more than the limit of {MAX_SETUP_STEPS} setup steps. Use fewer.")
    fields = msgspec.structs.asdict(written)
    fields["strategy"] = (
        written.strategy if written.strategy in STRATEGIES.keys() - {*OF_THE_HARNESS} else "novel"
    )
    fields["rationale"] = written.rationale[:2000]
    return Candidate(**fields, origin=origin)
