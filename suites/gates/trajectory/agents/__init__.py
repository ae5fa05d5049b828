"""One module for each agent or log format. To add one, write the module and list it here."""

from functools import cache
from importlib import import_module

from .interface import Agent, Format

# These define FORMAT and AGENT.
_AGENTS = ("claude_code",)
# These define FORMAT only, so the hook starts without them. An item goes to the first that knows its shape.
_FORMATS = ("saved_case", "chat", "codex", "anthropic", "openai_responses")


@cache
def agents() -> list[Agent]:
    return [import_module(f".{name}", __name__).AGENT for name in _AGENTS]


@cache
def formats() -> list[Format]:
    return [import_module(f".{name}", __name__).FORMAT for name in (*_AGENTS, *_FORMATS)]
