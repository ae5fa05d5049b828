"""What a provider must supply, and the one place that imports its SDK."""

from typing import Protocol

from .messages import Answer, Request
from .settings import Environment, Provider


class Backend(Protocol):
    async def send(self, model: str, request: Request) -> Answer:
        """Make exactly one request. Raises only Failure; cancelling it stops the request."""

    async def aclose(self) -> None: ...


def load_backend(provider: Provider, keyless_env: Environment) -> Backend:
    """Blocks for seconds while an SDK is imported: call it in a thread."""
    if provider.name == "anthropic":
        from .anthropic_api import AnthropicBackend

        return AnthropicBackend(provider)
    if provider.name == "openai":
        from .openai_api import ChatBackend, ResponsesBackend

        return ChatBackend(provider) if provider.chat_completions else ResponsesBackend(provider)
    if provider.name == "gemini":
        from .gemini_api import GeminiBackend

        return GeminiBackend(provider)
    from .agy import AgyBackend

    return AgyBackend(provider, keyless_env)
