"""Checking an evidence chain: its links, its anchor and, given the policy, its decisions."""

from collections.abc import Iterable, Sequence

from msgspec import Struct

from . import canonical
from .decision import decide
from .evidence import Anchor, BadEntry, Entry, check_link, make_entry, read_entry
from .policy import Policy, State


class Verification(Struct, rename="camel"):
    """`entries` and `last_hash` describe the part that held. `bad_entry` counts from 1."""

    verified: bool = False
    entries: int = 0
    last_hash: str | None = None
    bad_entry: int | None = None
    problem: str | None = None
    anchored: int = 0
    signed: bool = False
    macs_checked: bool = False
    replayed: bool = False


def verify(
    lines: Iterable[bytes],
    *,
    anchor: Anchor | None = None,
    key: bytes | None = None,
    policies: Sequence[Policy] = (),
) -> Verification:
    result = Verification(macs_checked=key is not None, replayed=bool(policies))
    try:
        _walk(lines, anchor, key, policies, result)
    except BadEntry as error:
        result.bad_entry, result.problem = result.entries + 1, str(error)
        return result
    # An anchor typed in as COUNT:HASH has no trajectory id, and no signature to check.
    if key and anchor and anchor.trajectory_id and not anchor.is_signed(key):
        result.problem = "the anchor was not signed with this key"
        return result
    result.verified, result.anchored = True, anchor.count if anchor else 0
    return result


def _walk(
    lines: Iterable[bytes],
    anchor: Anchor | None,
    key: bytes | None,
    policies: Sequence[Policy],
    result: Verification,
) -> None:
    end, previous = None, None
    for line in lines:
        entry = read_entry(line, key)
        end = end or Anchor(
            1, anchor.trajectory_id if anchor and anchor.trajectory_id else entry.trajectory_id
        )
        check_link(end, entry)
        _check_consistent(entry, previous)
        if anchor and anchor.count == entry.sequence:
            _check_anchored(entry, anchor)
        end = end.after(entry, _replay(end, entry, policies) if policies else {})
        previous = entry
        result.entries, result.last_hash = entry.sequence, entry.hash
        result.signed |= entry.mac is not None
    if anchor and anchor.count > result.entries:
        raise BadEntry(f"it is missing: the anchor records {anchor.count} entries, so the tail was cut")
    if not result.entries:
        raise BadEntry("it is missing: an empty chain proves nothing")


def _check_anchored(entry: Entry, anchor: Anchor) -> None:
    if anchor.hash != entry.hash:
        raise BadEntry("it is not the entry that the anchor records: it or an earlier one was rewritten")
    if anchor.trajectory_id and canonical.digest(anchor.state) != entry.post_state_hash:
        raise BadEntry("the state in the anchor is not the one that it left")


def _check_consistent(entry: Entry, previous: Entry | None) -> None:
    allowed = entry.decision == "allow"
    if allowed == bool(entry.hits) or (entry.capability and not allowed):
        raise BadEntry("its decision contradicts its hits or its capability")
    if entry.post_state_hash != (entry.candidate_state_hash if allowed else entry.pre_state_hash):
        raise BadEntry("its decision contradicts its state hashes")
    same_policy = previous and previous.policy_digest == entry.policy_digest
    if previous and same_policy and previous.post_state_hash != entry.pre_state_hash:
        raise BadEntry("it does not start from the state that the entry before it left")


def _replay(end: Anchor, entry: Entry, policies: Sequence[Policy]) -> State:
    policy = next((one for one in policies if one.digest == entry.policy_digest), None)
    if policy is None:
        raise BadEntry(f"it was decided by a policy that was not given (digest {entry.policy_digest[:12]})")
    try:
        decision = decide(policy, policy.adopt(end.state), entry.request)
    except (OverflowError, OSError, ValueError):
        raise BadEntry("its request cannot be replayed") from None
    again = make_entry(end, policy, entry.request, decision, token=entry.capability is not None, key=None)
    if again.decision != entry.decision:
        raise BadEntry(f"it records `{entry.decision}`, but the policy decides `{again.decision}`")
    if again.hash != entry.hash:
        raise BadEntry("its states, effect, hits or capability are not what the policy gives")
    return decision.after
