"""A client for each provider. An SDK takes seconds to import, so only the one in use is, and in a thread."""

import asyncio
import ssl
import threading
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from functools import cache

from pydantic_ai.models import Model
from pydantic_ai.settings import ModelSettings

from devloop.agents.choice import ModelChoice

ANTHROPIC_URL = "https://api.anthropic.com"
OPENAI_URL = "https://api.openai.com/v1"
_MAX_OUTPUT_TOKENS = 64_000  # lowered by pydantic-ai for a model that it knows to allow fewer
_CONNECT_TIMEOUT_S = 30  # a reply has no limit here: the engine keeps the wall clock
_IMPORTING = threading.Lock()  # the SDKs' modules import each other, which two threads can't do at once


@dataclass(frozen=True)
class Connection:
    choice: ModelChoice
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
    """Loading them takes longer than all else in opening a session."""
    return ssl.create_default_context()


def _anthropic(choice: ModelChoice, key: str) -> Connection:
    from anthropic import AsyncAnthropic, DefaultAsyncHttpxClient, Timeout
    from pydantic_ai.models.anthropic import AnthropicModel
    from pydantic_ai.providers.anthropic import AnthropicProvider

    timeout, http = Timeout(None, connect=_CONNECT_TIMEOUT_S), DefaultAsyncHttpxClient(verify=_certificates())
    client = AsyncAnthropic(
        api_key=key, base_url=choice.base_url or ANTHROPIC_URL, max_retries=0, timeout=timeout, http_client=http
    )
    settings = ModelSettings(cache=True, max_tokens=_MAX_OUTPUT_TOKENS)
    model = AnthropicModel(choice.name, provider=AnthropicProvider(anthropic_client=client), settings=settings)
    return Connection(choice, model, client.close)


def _openai(choice: ModelChoice, key: str) -> Connection:
    from openai import AsyncOpenAI, DefaultAsyncHttpxClient, Timeout
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    timeout, http = Timeout(None, connect=_CONNECT_TIMEOUT_S), DefaultAsyncHttpxClient(verify=_certificates())
    client = AsyncOpenAI(
        api_key=key, base_url=choice.base_url or OPENAI_URL, max_retries=0, timeout=timeout, http_client=http
    )
    model: Model
    if choice.base_url:
        model = OpenAIChatModel(choice.name, provider=OpenAICompatibleProvider("compatible", openai_client=client))
    else:
        model = OpenAIResponsesModel(choice.name, provider=OpenAIProvider(openai_client=client))
    return Connection(choice, model, client.close)
