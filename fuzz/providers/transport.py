"""The HTTP client under all three SDKs. It bounds responses and names failures the same way for each."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import httpx2
import trio

from .failures import MAX_REPLY_BYTES, Failure, http_failure, oversized

_CONNECT_TIMEOUT = 15.0
_NEVER_SENT = (httpx2.ConnectError, httpx2.ConnectTimeout, httpx2.ProxyError, httpx2.LocalProtocolError)


class GuardedClient(httpx2.AsyncClient):
    """Returns only complete, successful responses that look like JSON objects; raises Failure otherwise."""

    def __init__(self) -> None:
        # Reuse no connection: a closed one fails like a request that may have been billed.
        super().__init__(limits=httpx2.Limits(max_connections=None, max_keepalive_connections=0))

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        request.headers["accept-encoding"] = "identity"
        request.extensions["timeout"] = {"connect": _CONNECT_TIMEOUT}  # the client's deadline covers the rest
        try:
            response = await super().send(request, **{**options, "stream": True, "follow_redirects": False})
            body = await _read(response)
        except _NEVER_SENT as error:
            place = request.url.netloc.decode()
            raise Failure("transient", f"cannot connect to {place}: {_describe(error)}") from None
        except httpx2.RequestError as error:
            raise Failure("transient", f"connection lost: {_describe(error)}", maybe_billed=True) from None
        text = body.decode(errors="replace").strip()
        if not response.is_success:
            raise http_failure(response.status_code, response.headers, text)
        if not text.startswith("{"):
            message = f"the response is not JSON; check the base URL and any proxy: {text}"
            raise Failure("call", message, maybe_billed=not text.startswith("<"))
        return httpx2.Response(
            200, headers={"content-type": "application/json"}, content=body, request=request
        )


async def _read(response: httpx2.Response) -> bytes:
    body = bytearray()
    try:
        async for chunk in response.aiter_bytes():
            body += chunk
            if len(body) > MAX_REPLY_BYTES:
                raise oversized()
    finally:
        with trio.move_on_after(1, shield=True):
            await response.aclose()
    return bytes(body)


def _describe(error: Exception) -> str:
    return str(error) or type(error).__name__


@contextmanager
def sdk_errors() -> Iterator[None]:
    """Unwraps the Failure inside an SDK's error. Any other is a response that could not be read."""
    try:
        yield
    except Exception as error:
        cause: BaseException | None = error
        while cause is not None:
            if isinstance(cause, Failure):
                raise cause from None
            cause = cause.__cause__
        message = f"the response cannot be read: {type(error).__name__}: {error}"
        raise Failure("call", message, maybe_billed=True) from None
