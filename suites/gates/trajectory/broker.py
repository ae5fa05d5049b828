"""One-shot tokens, and the broker that trades one for a single use of a credential."""

import secrets
import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

from . import canonical
from .decision import Request
from .evidence import scope_of

Service = Callable[[Request, str], Any]  # runs a call, given the credential for it


class Refused(Exception):
    """The broker ran nothing."""


class Issuer:
    """Makes tokens for the kernel. It never sees a credential."""

    def __init__(self, key: bytes, lifetime: float) -> None:
        self._key, self._lifetime = key, lifetime

    def issue(self, scope: dict[str, Any]) -> str:
        expires = int((time.time() + self._lifetime) * 1000)
        claim = f"{secrets.token_hex(16)}.{expires}.{canonical.digest(scope)}"
        return f"{claim}.{canonical.sign(self._key, 'token', claim)}"


class Broker:
    """Holds each tool's credential. Its key is never stored, so a restart cannot revive a spent token."""

    def __init__(self, service: Service, credentials: Mapping[str, str], *, lifetime: float = 60) -> None:
        self._service, self._credentials = service, dict(credentials)
        self._key = secrets.token_bytes(32)
        self._spent: set[str] = set()
        self._lock = threading.Lock()
        self.issuer = Issuer(self._key, lifetime)

    def execute(self, token: str, request: Request) -> Any:
        claim, _, mac = token.rpartition(".")
        if not claim.isascii() or not canonical.is_signed(self._key, "token", claim, mac):
            raise Refused("the token is forged")
        nonce, expires, scope = claim.split(".")
        if time.time() * 1000 >= int(expires):
            raise Refused("the token has expired")
        if scope != canonical.digest(scope_of(request)):
            raise Refused("the call is outside the token's scope")
        if request.tool not in self._credentials:
            raise Refused(f"the broker has no credential for {request.tool!r}")
        with self._lock:
            if nonce in self._spent:
                raise Refused("the token was already used")
            self._spent.add(nonce)
        return self._service(request, self._credentials[request.tool])
