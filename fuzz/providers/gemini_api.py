"""Gemini's generateContent. The SDK works under trio only with this call and a client of our own."""

from google import genai
from google.genai import types

from .messages import Answer, Request, reported_usage
from .settings import Provider
from .transport import GuardedClient, sdk_errors

_REFUSALS = ("SAFETY", "PROHIBITED_CONTENT", "BLOCKLIST", "RECITATION", "SPII")
_TRUNCATIONS = ("MAX_TOKENS", "CONTINUATION")


class GeminiBackend:
    def __init__(self, provider: Provider) -> None:
        self._http = GuardedClient()
        options = types.HttpOptions(
            base_url=provider.base_url,
            httpx_async_client=self._http,
            retry_options=types.HttpRetryOptions(attempts=1),
        )
        self._client = genai.Client(api_key=provider.key, vertexai=False, http_options=options)

    async def send(self, model: str, request: Request) -> Answer:
        with sdk_errors():
            config = types.GenerateContentConfig(
                system_instruction=request.system or None,
                response_mime_type="application/json" if request.schema else None,
                response_json_schema=request.schema,
                max_output_tokens=request.max_output_tokens,
                automatic_continuation=False,  # it would send billed requests that nothing reserved
                automatic_function_calling=types.AutomaticFunctionCallingConfig(disable=True),
            )
            # The service caches a repeated beginning by itself. An explicit cache would store the source.
            models = self._client.aio.models
            return _read(
                await models.generate_content(model=model, contents=request.user_text, config=config)
            )

    async def aclose(self) -> None:
        await self._http.aclose()
        self._client.close()


def _read(response: types.GenerateContentResponse) -> Answer:
    usage = None
    if counts := response.usage_metadata:
        outputs: list[object] = [counts.candidates_token_count, counts.thoughts_token_count]
        usage = reported_usage([counts.prompt_token_count], outputs, counts.cached_content_token_count)
    if response.prompt_feedback and response.prompt_feedback.block_reason:
        return Answer("", "refused", response.prompt_feedback.block_reason.value, usage)
    if not response.candidates:
        return Answer("", "error", "the response holds no message", usage)
    candidate = response.candidates[0]
    parts = candidate.content.parts if candidate.content else None
    text = "".join(part.text or "" for part in parts or [] if not part.thought)
    reason = candidate.finish_reason.value if candidate.finish_reason else "STOP"
    if reason == "STOP":
        return Answer(text, usage=usage)
    if reason in _REFUSALS:
        return Answer(text, "refused", reason, usage)
    return Answer(text, "truncated" if reason in _TRUNCATIONS else "error", reason, usage)
