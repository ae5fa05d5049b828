"""One module for each agent or log format. To add one, write the module and list it here."""

from collections.abc import Iterator
from functools import cache
from importlib import import_module
from typing import cast

from .interface import Agent, Format

# These define FORMAT and AGENT.
_AGENTS = ("claude_code",)
# These define FORMAT only. An item goes to the first that knows its shape.
_FORMATS = ("chat", "anthropic", "openai_responses", "codex", "saved_case")


@cache
def agents() -> list[Agent]:
    return [import_module(f".{name}", __name__).AGENT for name in _AGENTS]


@cache
def known_tools() -> dict[str, list[str]]:
    return {name: arguments for agent in agents() for name, arguments in agent.tools.items()}


def formats() -> Iterator[Format]:
    """Imports each module when it is reached, so reading a log loads only the first few."""
    return map(_format, (*_AGENTS, *_FORMATS))


@cache
def _format(name: str) -> Format:
    return cast(Format, import_module(f".{name}", __name__).FORMAT)
