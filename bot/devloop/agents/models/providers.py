"""Makes a client for each provider. An SDK takes seconds to import, so only the one in use is, and in a thread."""

import asyncio
import inspect
import os
import ssl
import threading
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, cast
from urllib.parse import urlsplit

import httpx2
from pydantic_ai.exceptions import ContentFilterError, ModelAPIError, UnexpectedModelBehavior, UserError
from pydantic_ai.models import Model
from pydantic_ai.providers import Provider, infer_provider_class
from pydantic_ai.settings import ModelSettings

from devloop.agents.models.choice import ModelChoice, how_to_install
from devloop.agents.models.failures import Failure, Kind, explain_stop
from devloop.agents.models.known_providers import OPENAI_PREFIXES
from devloop.agents.models.replies import CHAT, MESSAGES, RESPONSES, Api, Reply
from devloop.agents.models.sender import LONGEST_REPLY_S
from devloop.records.errors import ProviderError
from devloop.store.redaction import protect

CONNECT_TIMEOUT_S = 30
_MAX_OUTPUT_TOKENS = 64_000  # lowered by pydantic-ai for a model that it knows to allow fewer
_NO_KEY = "none"  # given no key, an SDK would look for one in the environment
_IMPORTING = threading.Lock()  # the SDKs' modules import each other, which two threads can't do at once

# The reply that this task is waiting for. The SDKs are shown the body only as it has read and mended it.
ARRIVING: ContextVar[Reply | None] = ContextVar("arriving", default=None)


@dataclass(frozen=True)
class Connection:
    choice: ModelChoice
    api: Api | None  # None if only the provider's SDK can read its replies
    model: Model
    settings: ModelSettings
    close: Callable[[], Awaitable[object]]


async def connect(choice: ModelChoice) -> Connection:
    """Raises ProviderError if the provider's package, or something that it needs to know, is missing."""
    key = choice.checked_key()
    try:
        with sdk_errors():
            return await asyncio.to_thread(_connect, choice, key)
    except ImportError:
        raise ProviderError(how_to_install(choice), is_resumable=True) from None
    except Failure as failure:
        raise ProviderError(explain_stop(failure, choice, 0), is_resumable=True) from None


@contextmanager
def sdk_errors() -> Iterator[None]:
    """Turns into a Failure what SDKs raise outside pydantic-ai's errors for requests, as when they can't sign in."""
    try:
        yield
    except ModelAPIError:
        raise
    except ContentFilterError as error:
        raise Failure("refusal", error.message) from None
    except UnexpectedModelBehavior as error:
        raise Failure("unavailable", error.message) from None
    except UserError as error:
        raise Failure("set_up", error.message, was_free=True) from None
    except Exception as error:
        if not type(error).__module__.startswith(("botocore.", "google.auth.")):
            raise
        kinds: dict[str, Kind] = {"RefreshError": "bad_key", "TransportError": "unreachable"}
        raise Failure(kinds.get(type(error).__name__, "set_up"), str(error), was_free=True) from None


def _connect(choice: ModelChoice, key: str) -> Connection:
    with _IMPORTING:
        if choice.provider == "anthropic":
            return _anthropic(choice, key or _NO_KEY)
        return _openai(choice, key or _NO_KEY) if choice.provider in OPENAI_PREFIXES else _by_prefix(choice, key)


def _settings(choice: ModelChoice, model: Model, api: Api | None) -> ModelSettings:
    # A server that only resembles OpenAI's may refuse cache points, and caches by itself if it can.
    settings: dict[str, Any] = {"cache": not (choice.vendor == "openai" and choice.base_url), "max_retries": 0}
    if api is MESSAGES:
        settings["max_tokens"] = _MAX_OUTPUT_TOKENS
    thinks = model.profile.get("supports_thinking") or model.profile.get("thinking_always_enabled")
    if choice.thinking and api in (CHAT, RESPONSES) and not thinks:  # pydantic-ai would drop it for an unknown name
        settings["openai_reasoning_effort"] = "none" if choice.thinking == "off" else choice.thinking
    elif choice.thinking:
        settings["thinking"] = choice.thinking != "off" and choice.thinking
    return cast(ModelSettings, {name: settings[name] for name in settings.keys() - model.unsupported_settings})


def _connection(
    choice: ModelChoice, api: Api | None, model: Model, close: Callable[[], Awaitable[object]]
) -> Connection:
    return Connection(choice, api, model, _settings(choice, model, api), close)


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
    model = AnthropicModel(choice.name, provider=AnthropicProvider(anthropic_client=client))
    return _connection(choice, MESSAGES, model, client.close)


def _openai(choice: ModelChoice, key: str) -> Connection:
    from openai import AsyncOpenAI, DefaultAsyncHttpxClient
    from pydantic_ai.models.openai import OpenAIChatModel, OpenAIResponsesModel
    from pydantic_ai.providers.openai import OpenAIProvider
    from pydantic_ai.providers.openai_compatible import OpenAICompatibleProvider

    client = AsyncOpenAI(**_client_options(choice, key, DefaultAsyncHttpxClient))
    if choice.uses_responses:
        model = OpenAIResponsesModel(choice.name, provider=OpenAIProvider(openai_client=client))
        return _connection(choice, RESPONSES, model, client.close)
    compatible = OpenAICompatibleProvider("compatible", openai_client=client)
    provider = compatible if choice.base_url else OpenAIProvider(openai_client=client)
    return _connection(choice, CHAT, OpenAIChatModel(choice.name, provider=provider), client.close)


def _by_prefix(choice: ModelChoice, key: str) -> Connection:
    """Has pydantic-ai make the model. The provider reads from the environment whatever it is not given."""
    from pydantic_ai.models import infer_model

    http = None
    if choice.known.sdk != "other":
        hooks: dict[str, list[Any]] = {"request": [_protect_token], "response": [_read_through_reply]}
        timeout = httpx2.Timeout(LONGEST_REPLY_S, connect=CONNECT_TIMEOUT_S)
        http = httpx2.AsyncClient(verify=_certificates(), timeout=timeout, event_hooks=hooks)
    provider = _provider(choice, key, http)
    model = infer_model(str(choice), lambda _: provider)
    if hasattr(client := provider.client, "_service_model"):  # boto3 has no setting for either
        client.meta.events.register_first("needs-retry.bedrock-runtime", lambda **_: False)
        client.meta.events.register("before-send", lambda request, **_: _protect_headers(request.headers))

    async def close() -> None:
        async with provider:  # leaving it closes the client that it made for itself
            if http:
                await http.aclose()

    if choice.known.sdk != "openai":
        return _connection(choice, None, model, close)
    from pydantic_ai.models.openai import OpenAIResponsesModel

    return _connection(choice, RESPONSES if isinstance(model, OpenAIResponsesModel) else CHAT, model, close)


def _provider(choice: ModelChoice, key: str, http: httpx2.AsyncClient | None) -> Provider[Any]:
    given: dict[str, Any] = {"token" if choice.provider == "snowflake" else "api_key": key, "http_client": http}
    if choice.provider.startswith("gateway/"):
        from pydantic_ai.providers.gateway import gateway_provider

        upstream = choice.provider.removeprefix("gateway/")
        return gateway_provider(upstream, base_url=choice.base_url, **given)
    if choice.vendor == "azure":
        given |= _azure_address(choice)
    elif choice.provider == "bedrock":
        region = os.environ.get("AWS_REGION") or os.environ.get("AWS_DEFAULT_REGION")
        given |= {
            "region_name": region,
            "aws_read_timeout": float(os.environ.get("AWS_READ_TIMEOUT") or LONGEST_REPLY_S),
        }
    kind = infer_provider_class(choice.provider)
    takes = {"base_url", "api_base"} & inspect.signature(kind).parameters.keys()
    given |= dict.fromkeys(takes, choice.base_url and choice.api_root)
    provider = kind(**{name: value for name, value in given.items() if value})
    if choice.base_url and not (takes or choice.vendor == "azure"):
        if choice.known.sdk != "openai":
            raise UserError(f"{choice.provider} takes no other address. Unset DEVLOOP_MODEL_BASE_URL.")
        provider.client.base_url = choice.api_root
    return provider


def _azure_address(choice: ModelChoice) -> dict[str, str | None]:
    """Uses the API version that the address or the environment names, or else the v1 API, which needs none."""
    root = choice.api_root
    if root.endswith("/v1") or (urlsplit(root).hostname or "").endswith(".models.ai.azure.com"):
        return {"azure_endpoint": root}
    version = choice.query.get("api-version") or os.environ.get("OPENAI_API_VERSION")
    return {"azure_endpoint": root if version else f"{root}/openai/v1", "api_version": version}


async def _protect_token(request: httpx2.Request) -> None:
    _protect_headers(request.headers)


def _protect_headers(headers: Mapping[str, str | bytes]) -> None:
    """Learns the tokens that an SDK has fetched for itself, which no setting holds and an error may quote."""
    values = [headers.get(name) or "" for name in ("Authorization", "X-Amz-Security-Token")]
    bearer, session = (value.decode() if isinstance(value, bytes) else value for value in values)
    _protect_once(bearer.partition("Bearer ")[2], session)


_protect_once = lru_cache(maxsize=16)(protect)
