"""OpenAI's Responses API, and chat completions for compatible servers."""

import hashlib
from typing import Any

import openai
from openai.types.chat import ChatCompletion
from openai.types.responses import Response

from .catalog import CATALOG
from .failures import Failure
from .messages import Answer, Request, paragraphs, reported_usage
from .settings import Provider
from .transport import GuardedClient, sdk_errors


class _Backend:
    def __init__(self, provider: Provider) -> None:
        self._http = GuardedClient()
        self._client = openai.AsyncOpenAI(
            api_key=provider.key, base_url=provider.base_url, http_client=self._http, max_retries=0
        )

    async def aclose(self) -> None:
        await self._http.aclose()


class ResponsesBackend(_Backend):
    def __init__(self, provider: Provider) -> None:
        super().__init__(provider)
        self._responses = self._client.responses  # the first use imports it, so do that in this thread

    async def send(self, model: str, request: Request) -> Answer:
        options: dict[str, Any] = {}
        if request.schema:
            options["text"] = {"format": {"type": "json_schema", **_named_schema(request)}}
        with sdk_errors():
            response = await self._responses.create(
                model=model,
                instructions=request.system or openai.omit,
                input=request.user_text,
                max_output_tokens=request.max_output_tokens,
                prompt_cache_key=hashlib.sha256(request.shared_text.encode()).hexdigest()[:32],
                store=False,  # prompts hold the user's source
                **options,
            )
            return _read_response(response)


class ChatBackend(_Backend):
    """Starts with the parameters that local servers know, and drops one that a server turns down."""

    def __init__(self, provider: Provider) -> None:
        super().__init__(provider)
        self._completions = self._client.chat.completions
        self._cap_name = "max_tokens"
        self._takes_schema = True

    async def send(self, model: str, request: Request) -> Answer:
        options: dict[str, Any] = {self._cap_name: request.max_output_tokens}
        text = request.user_text
        if request.schema and self._takes_schema:
            options["response_format"] = {"type": "json_schema", "json_schema": _named_schema(request)}
        else:
            text = paragraphs(text, request.format_note)
        messages: list[Any] = [{"role": "system", "content": request.system}] if request.system else []
        messages.append({"role": "user", "content": text})
        try:
            with sdk_errors():
                return _read_chat(await self._completions.create(model=model, messages=messages, **options))
        except Failure as failure:
            if failure.kind == "call" and not failure.maybe_billed and self._adapt(str(failure), options):
                raise Failure("transient", str(failure), retry_after=0) from None
            raise

    def _adapt(self, complaint: str, sent: dict[str, Any]) -> bool:
        if "max_tokens" in sent and "max_completion_tokens" in complaint and "support" in complaint.lower():
            self._cap_name = "max_completion_tokens"
            return True
        if "response_format" in sent and ("response_format" in complaint or "json_schema" in complaint):
            self._takes_schema = False
            return True
        return False


def _named_schema(request: Request) -> dict[str, Any]:
    return {"name": "reply", "strict": True, "schema": request.schema}


def _read_response(response: Response) -> Answer:
    usage = None
    if counts := response.usage:
        cached = counts.input_tokens_details and counts.input_tokens_details.cached_tokens
        usage = reported_usage([counts.input_tokens], [counts.output_tokens], cached)
    parts = [part for item in response.output or [] if item.type == "message" for part in item.content]
    text = "".join(part.text for part in parts if part.type == "output_text")
    if refusals := [part.refusal for part in parts if part.type == "refusal"]:
        return Answer(text, "refused", " ".join(refusals), usage)
    if error := response.error:
        refused = error.code in CATALOG.signs.refusal
        return Answer(text, "refused" if refused else "error", f"{error.code}: {error.message}", usage)
    if response.status == "incomplete":
        reason = str(response.incomplete_details and response.incomplete_details.reason)
        return Answer(text, "refused" if reason == "content_filter" else "truncated", reason, usage)
    if response.output is None or response.status not in ("completed", None):
        return Answer(text, "error", f"the response holds no message (status {response.status})", usage)
    return Answer(text, usage=usage)


def _read_chat(completion: ChatCompletion) -> Answer:
    usage = None
    if counts := completion.usage:
        cached = counts.prompt_tokens_details and counts.prompt_tokens_details.cached_tokens
        usage = reported_usage([counts.prompt_tokens], [counts.completion_tokens], cached)
    if not completion.choices:
        # Some gateways put their error in a 200.
        return Answer("", "error", str(getattr(completion, "error", "the response holds no message")), usage)
    choice = completion.choices[0]
    text = _chat_text(choice.message.content)
    if choice.message.refusal or choice.finish_reason == "content_filter":
        return Answer(text, "refused", str(choice.message.refusal or choice.finish_reason), usage)
    if choice.finish_reason == "length":
        return Answer(text, "truncated", "length", usage)
    return Answer(text, usage=usage)


def _chat_text(content: Any) -> str:
    """Some compatible servers send a list of parts."""
    if isinstance(content, str):
        return content
    return "".join(part["text"] for part in content or [] if part["type"] == "text")
