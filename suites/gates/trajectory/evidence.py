"""The evidence chain's stored forms: an entry, and the anchor that says where a chain ends."""

import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager
from pathlib import Path
from typing import Any, Literal, Protocol

import msgspec
from msgspec import Struct

from ...errors import UserError
from ...reading import parse_json
from . import canonical, limits
from .decision import Decision, Request
from .policy import Policy, State

PROTOCOL_VERSION = "0.3"
PROFILE_VERSION = 1
GENESIS = "0" * 64
MIN_KEY_BYTES = 16
_UNHASHED = ("hash", "mac", "display")


class BadEntry(Exception):
    """An entry is not what its place in the chain demands."""


class Entry(Struct, rename="camel", forbid_unknown_fields=True):
    protocol_version: str
    evidence_profile_version: int
    trajectory_id: str
    sequence: int
    policy_digest: str
    request: Request
    previous_hash: str
    pre_state_hash: str
    candidate_state_hash: str
    decision: Literal["allow", "block"]
    capability: dict[str, Any] | None
    effect: dict[str, Any]
    post_state_hash: str
    hits: list[str]
    hash: str = ""
    mac: str | None = None
    display: Any = None

    def line(self) -> bytes:
        return canonical.dumps(msgspec.to_builtins(self)) + b"\n"


class Anchor(Struct, rename="camel", frozen=True):
    """Where a chain ends. With the state and the last entry's offset, a writer need not read the rest."""

    version: Literal[1]
    trajectory_id: str
    count: int = 0
    hash: str = GENESIS
    state: State = {}
    offset: int = 0
    mac: str | None = None

    def signed(self, key: bytes | None) -> "Anchor":
        return msgspec.structs.replace(self, mac=key and canonical.sign(key, "anchor", self._claim()))

    def is_signed(self, key: bytes) -> bool:
        return canonical.is_signed(key, "anchor", self._claim(), self.mac)

    def after(self, entry: Entry, state: State, offset: int = 0) -> "Anchor":
        return Anchor(1, self.trajectory_id, entry.sequence, entry.hash, state, offset)

    def _claim(self) -> list[Any]:
        return [self.trajectory_id, self.count, self.hash]


class Chain(Protocol):
    """Where a kernel keeps its evidence. `append` is called only inside `locked`."""

    key: bytes | None

    def locked(self, policy: Policy) -> AbstractContextManager[Anchor]: ...

    def append(self, entry: Entry, state: State) -> None: ...


class MemoryChain:
    def __init__(self, trajectory_id: str, *, key: bytes | None = None) -> None:
        self.key = key
        self.anchor = Anchor(1, trajectory_id).signed(key)
        self.lines: list[bytes] = []
        self._size = 0
        self._lock = threading.Lock()

    @contextmanager
    def locked(self, policy: Policy) -> Iterator[Anchor]:
        with self._lock:
            yield self.anchor

    def append(self, entry: Entry, state: State) -> None:
        self.lines.append(entry.line())
        self.anchor = self.anchor.after(entry, state, self._size).signed(self.key)
        self._size += len(self.lines[-1])


def scope_of(request: Request) -> dict[str, Any]:
    """What a token for `request` permits: this tool, these exact arguments, once."""
    return {"tool": request.tool, "argsHash": canonical.digest(request.args), "uses": 1}


def make_entry(
    end: Anchor, policy: Policy, request: Request, decision: Decision, *, token: bool, key: bytes | None
) -> Entry:
    entry = Entry(
        protocol_version=PROTOCOL_VERSION,
        evidence_profile_version=PROFILE_VERSION,
        trajectory_id=end.trajectory_id,
        sequence=end.count + 1,
        policy_digest=policy.digest,
        request=request,
        previous_hash=end.hash,
        pre_state_hash=canonical.digest(decision.before),
        candidate_state_hash=canonical.digest(decision.candidate),
        decision="allow" if decision.allowed else "block",
        capability=scope_of(request) if token and decision.allowed else None,
        effect=decision.effect,
        post_state_hash=canonical.digest(decision.after),
        hits=list(decision.hits),
    )
    entry.hash = _hash(msgspec.to_builtins(entry))
    entry.mac = canonical.sign(key, "entry", entry.hash) if key else None
    return entry


def read_entry(line: bytes, key: bytes | None) -> Entry:
    """The entry on `line`, if it is whole and matches its own hash and MAC."""
    if len(line) > limits.ENTRY:
        raise BadEntry(f"it is over the limit of {limits.ENTRY >> 20} MiB")
    if not line.endswith(b"\n"):
        raise BadEntry("it is cut short")
    try:
        stored = parse_json(line.decode(), source="the line")
        entry = msgspec.convert(stored, Entry)
        computed = _hash(stored)
    except (UserError, ValueError, msgspec.ValidationError) as error:
        raise BadEntry(f"it is not an evidence entry ({error})") from None
    if entry.evidence_profile_version != PROFILE_VERSION:
        raise BadEntry(f"this release does not know evidence profile {entry.evidence_profile_version}")
    if computed != entry.hash:
        raise BadEntry("its content does not match its hash")
    if key and not canonical.is_signed(key, "entry", entry.hash, entry.mac):
        raise BadEntry("its MAC is missing or was not made with this key")
    return entry


def check_link(end: Anchor, entry: Entry) -> None:
    if entry.trajectory_id != end.trajectory_id:
        raise BadEntry("it belongs to another trajectory")
    if entry.sequence != end.count + 1:
        raise BadEntry(f"it is numbered {entry.sequence}, so entries were dropped, added or reordered")
    if entry.previous_hash != end.hash:
        raise BadEntry("it does not link to the entry before it")


def read_anchor(path: Path) -> Anchor:
    try:
        anchor = msgspec.json.decode(_read(path, limits.ENTRY, "an anchor"), type=Anchor)
        # An empty id marks an anchor typed as COUNT:HASH, whose signature is not checked.
        if not anchor.trajectory_id or min(anchor.count, anchor.offset) < 0:
            raise ValueError("it has no trajectory id, or a negative number")
        canonical.dumps([anchor.count, anchor.offset, anchor.state])
        return anchor
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise UserError(f"{path} is not a version 1 anchor ({error}). Restore it from a copy.") from None


def read_key(path: Path) -> bytes:
    key = _read(path, limits.KEY, "a key").strip()
    if len(key) < MIN_KEY_BYTES:
        raise UserError(f"{path}: a key needs {MIN_KEY_BYTES} bytes or more. Try `openssl rand -hex 32`.")
    return key


def _read(path: Path, limit: int, what: str) -> bytes:
    with path.open("rb") as file:
        data = file.read(limit + 1)
    if len(data) > limit:
        raise UserError(f"{path} is over the limit of {limit:,} bytes for {what}. Check the path.")
    return data


def _hash(stored: dict[str, Any]) -> str:
    return canonical.digest({key: value for key, value in stored.items() if key not in _UNHASHED})
