"""Keeps providers' keys out of text, and out of other programs' environments."""

import os
import re
from collections.abc import Iterable
from urllib.parse import quote, unquote

from .catalog import CATALOG
from .settings import Environment, value

# Anything shorter is a placeholder for a local server, such as "x" or "ollama". Hiding it would mangle diffs.
_SHORTEST_SECRET = 8
_URL_PASSWORD = re.compile(r"://[^/:]*:([^/]+)@")


class Redactor:
    """Call it on text to hide every provider's key in `env`, in use or not, and any of `extra`."""

    def __init__(self, env: Environment = os.environ, extra: Iterable[str] = ()) -> None:
        secrets = [*extra, *(value(env, variable) for variable in CATALOG.secret_variables())]
        for entry in CATALOG.providers.values():
            secrets += map(unquote, _URL_PASSWORD.findall(value(env, entry.url_variable)))
        real = [secret for secret in secrets if len(secret) >= _SHORTEST_SECRET]
        quoted = [quote(secret, safe="", errors="replace") for secret in real]
        self._spellings = sorted({*real, *quoted}, key=len, reverse=True)

    def __call__(self, text: str) -> str:
        for spelling in self._spellings:
            text = text.replace(spelling, "[redacted]")
        return text

    def without_keys(self, env: Environment) -> dict[str, str]:
        """`env` with no provider's key, under its own name or another."""
        named = CATALOG.secret_variables()
        return {
            name: text
            for name, text in env.items()
            if name not in named and not name.startswith(("ANTHROPIC_", "OPENAI_")) and self(text) == text
        }
