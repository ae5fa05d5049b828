"""The lab's read-only status page, on loopback."""

import json
from collections.abc import Callable
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any
from urllib.parse import parse_qs

from ...errors import UserError
from .lab import LANGUAGES

ROUTE = "/api/agent-trajectory/status"


def make_server(status: Callable[[str], dict[str, Any]], port: int, language: str) -> ThreadingHTTPServer:
    class Handler(BaseHTTPRequestHandler):
        timeout = 10

        def do_GET(self) -> None:
            path, _, query = self.path.partition("?")
            wanted = parse_qs(query).get("lang", [language])[-1]
            if path != ROUTE:
                self._reply(404, {"error": f"the only page is {ROUTE}"})
            elif wanted not in LANGUAGES:
                self._reply(400, {"error": f"lang is one of: {', '.join(LANGUAGES)}"})
            else:
                self._reply(200, status(wanted))

        def __getattr__(self, name: str) -> Callable[[], None]:
            """The base class looks up `do_METHOD`, and would answer 501 to a method it cannot find."""
            if not name.startswith("do_"):
                raise AttributeError(name)
            return lambda: self._reply(405, {"error": "only GET is allowed"})

        def _reply(self, code: int, document: dict[str, Any]) -> None:
            body = json.dumps(document).encode()
            self.send_response(code)
            self.send_header("Content-Type", "application/json")
            self.send_header("Content-Length", str(len(body)))
            self.send_header("Allow", "GET")
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(body)

        def log_message(self, format: str, *args: Any) -> None:
            pass

    try:
        return ThreadingHTTPServer(("127.0.0.1", port), Handler)
    except OSError as error:
        raise UserError(f"cannot listen on port {port}: {error.strerror}. Choose another --port.") from None
