"""Makes a client for each provider. An SDK takes seconds to import, so only the one in use is, and in a thread."""

import asyncio
import ssl
import threading
from collections.abc import AsyncIterator, Awaitable, Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from typing import Any

import httpx2
from pydantic_ai.models import Model
from pydantic_ai.settings import ModelSettings

from devloop.agents.models.choice import ModelChoice
from devloop.agents.models.replies import CHAT, MESSAGES, RESPONSES, Api, Reply

CONNECT_TIMEOUT_S = 30
_MAX_OUTPUT_TOKENS = 64_000  # lowered by pydantic-ai for a model that it knows to allow fewer
_IMPORTING = threading.Lock()  # the SDKs' modules import each other, which two threads can't do at once

# The reply that this task is waiting for. The SDKs are shown the body only as it has read and mended it.
ARRIVING: ContextVar[Reply | None] = ContextVar("arriving", default=None)


@dataclass(frozen=True)
class Connection:
    choice: ModelChoice
    api: Api
    model: Model
    close: Callable[[], Awaitable[None]]


async def connect(choice: ModelChoice) -> Connection:
    key = choice.checked_key() or "none"  # given no key, an SDK would look for one in the environment
    return await asyncio.to_thread(_connect, choice, key)


def _connect(choice: ModelChoice, key: str) -> Connection:
    with _IMPORTING:
        return {"anthropic": _anthropic, "openai": _openai}[choice.provider](choice, key)


@cache
def _certificates() -> ssl.SSLContext:
    """Loads the certificates once, since that takes longer than all else in opening a session."""
    return ssl.create_default_context()


class _MendedBody(httpx2.AsyncByteStream):
    def __init__(self, original: httpx2.Response, reply: Reply) -> None:
        self._original = original
        self._reply = reply

    def __aiter__(self) -> AsyncIterator[bytes]:
        return self._reply.read(self._original.aiter_bytes())

    async def aclose(self) -> None:
        await self._original.aclose()


async def _read_through_reply(response: httpx2.Response) -> None:
    if response.status_code == 200 and (reply := ARRIVING.get()):
        original = httpx2.Response(200, headers=response.headers, stream=response.stream, request=response.request)
        response.stream = _MendedBody(original, reply)
        response.headers.pop("content-encoding", None)  # the original undoes it


def _client_options(choice: ModelChoice, key: str, http_client: Callable[..., object]) -> dict[str, Any]:
    """Returns the options that every SDK's client gets. Retries and limits on a reply's time are the Sender's."""
    return {
        "api_key": key,
        "base_url": choice.api_root,
        "default_query": choice.query,
        "max_retries": 0,
        "timeout": httpx2.Timeout(None, connect=CONNECT_TIMEOUT_S),
        "http_client": http_client(verify=_certificates(), event_hooks={"response": [_read_through_reply]}),
    }


def _anthropic(choice: ModelChoice, key: str) -> Connection:
    from anthropic import AsyncAnthropic, DefaultAsyncHttpxClient
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    client = AsyncAnthropic(**_client_options(choice, key, DefaultAsyncHttpxClient))
    settings = ModelSettings(cache=True, max_tokens=_MAX_OUTPUT_TOKENS)
    model = AnthropicModel(choice.name, provider=AnthropicProvider(anthropic_client=client), settings=settings)
    return Connection(choice, MESSAGES, model, client.close)


def _openai(choice: ModelChoice, key: str) -> Connection:
    from openai import AsyncOpenAI, DefaultAsyncHttpxClient
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    client = AsyncOpenAI(**_client_options(choice, key, DefaultAsyncHttpxClient))
    if choice.base_url:
        chat = OpenAIChatModel(choice.name, provider=OpenAICompatibleProvider("compatible", openai_client=client))
        return Connection(choice, CHAT, chat, client.close)
    model = OpenAIResponsesModel(choice.name, provider=OpenAIProvider(openai_client=client))
    return Connection(choice, RESPONSES, model, client.close)
