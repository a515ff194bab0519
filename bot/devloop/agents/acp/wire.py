"""The three model APIs that the gateway speaks: what a request may ask for, and what a reply says of itself."""

import json
import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic_ai.exceptions import (
    ModelAuthenticationError,
    ModelContextWindowExceededError,
    ModelHTTPError,
    ModelQuotaExceededError,
)
from pydantic_ai.usage import RequestUsage

from devloop.agents.choice import ModelChoice, Provider
from devloop.agents.usage import BYTES_PER_TOKEN, priced
from devloop.api import Usage

Json = dict[str, Any]


@dataclass(frozen=True)
class Api:
    provider: Provider
    path: str  # under /v1
    flavor: str  # as the price list names it


MESSAGES = Api("anthropic", "/messages", "default")
CHAT = Api("openai", "/chat/completions", "chat")
RESPONSES = Api("openai", "/responses", "responses")
APIS = (MESSAGES, CHAT, RESPONSES)

# Other tools run at the provider, where they would reach the web and be billed apart from tokens.
_AGENTS_OWN_TOOL = re.compile(r"custom|function|namespace|local_shell|apply_patch|(bash|text_editor)_\d+")
_AT_THE_PROVIDER = ("mcp_servers", "container", "web_search_options", "background")
_LAST_EVENTS = ("message_stop", "response.completed", "response.incomplete")
_WRITTEN = ("text", "content", "delta", "thinking", "partial_json", "arguments")
_NO_CREDIT = re.compile(r"insufficient_quota|billing|credit.balance|(spend|usage).limit", re.IGNORECASE)
_TOO_LONG = re.compile(r"context.(length|window|size)|prompt is too long", re.IGNORECASE)


def confined(api: Api, body: Json, model: str) -> Json:
    """The request as it is sent on: to the operator's model, asking for its usage and for nothing but a reply."""
    sent = {name: value for name, value in body.items() if name not in _AT_THE_PROVIDER} | {"model": model}
    if isinstance(tools := sent.pop("tools", None), list):
        own = [tool for tool in tools if _AGENTS_OWN_TOOL.fullmatch(str(_object(tool).get("type") or "custom"))]
        sent |= {"tools": own} if own else {}
    if api is CHAT and sent.get("stream"):
        sent["stream_options"] = _object(sent.get("stream_options")) | {"include_usage": True}
    return sent


def estimated_tokens(text: bytes) -> int:
    return len(text) // BYTES_PER_TOKEN


class Reply:
    """As much of one as arrived, streamed or not."""

    def __init__(self, api: Api, content: bytes) -> None:
        self._api = api
        whole = parsed(content)
        lines = (line.removeprefix(b"data:") for line in content.splitlines() if line.startswith(b"data:"))
        self._events = [whole] if whole else [parsed(line) for line in lines]
        self.is_whole = bool(whole) or any(map(_is_last, self._events))

    @property
    def error(self) -> Json | None:
        """One that came after the status 200."""
        for event in self._events:
            if error := event.get("error") or _object(event.get("response")).get("error"):
                return {"error": error}
            if event.get("type") == "error":
                return event
        return None

    def usage(self, choice: ModelChoice, request: bytes) -> Usage:
        """As reported or, failing that, as estimated."""
        counted = self._reported(choice)
        if estimated := not (self.is_whole and counted.total_tokens):
            counted.input_tokens = counted.input_tokens or estimated_tokens(request)
            written = "".join(_written(self._events)).encode(errors="replace")
            counted.output_tokens = max(counted.output_tokens, estimated_tokens(written))
        return priced(choice, counted, estimated=estimated)

    def _reported(self, choice: ModelChoice) -> RequestUsage:
        """Counts in a stream are running totals, so the last of each stands."""
        holders = [each for event in self._events for each in (event, event.get("message"), event.get("response"))]
        reports = [_object(_object(each).get("usage")) for each in holders]
        if not (counts := {name: count for each in reports for name, count in each.items() if count is not None}):
            return RequestUsage()
        return RequestUsage.extract(
            {"model": choice.name, "usage": counts},
            provider=choice.provider,
            provider_url="",
            provider_fallback=choice.provider,
            api_flavor=self._api.flavor,
        )


def refusal(
    choice: ModelChoice, status: int, content: bytes, headers: Mapping[str, str], *, in_stream: bool = False
) -> ModelHTTPError:
    """As the built-in agent's client would raise it, so that both wait, and stop, alike."""
    text = content.decode(errors="replace")
    return ModelHTTPError.for_category(
        _category(status, text),
        status_code=status,
        model_name=choice.name,
        body=parsed(content) or text,
        headers=headers,
        in_stream=in_stream,
    )


def status_in_stream(error: Json) -> int:
    """The status that the error would have had before the stream began."""
    said = json.dumps(error)
    return 400 if "invalid_request" in said or _TOO_LONG.search(said) else 429 if _NO_CREDIT.search(said) else 500


def _category(
    status: int, text: str
) -> type[ModelQuotaExceededError | ModelAuthenticationError | ModelContextWindowExceededError] | None:
    if status in (401, 403):
        return ModelAuthenticationError
    if status == 402 or (status in (400, 429) and _NO_CREDIT.search(_without_links(text))):
        return ModelQuotaExceededError
    return ModelContextWindowExceededError if status in (400, 413) and _TOO_LONG.search(text) else None


def _without_links(text: str) -> str:
    """A mere rate limit may point to the billing page."""
    return re.sub(r"https?://\S+", "", text)


def _is_last(event: Json) -> bool:
    choices = event.get("choices")
    finished = isinstance(choices, list) and any(_object(choice).get("finish_reason") for choice in choices)
    return finished or event.get("type") in _LAST_EVENTS


def _written(value: object, name: str = "") -> Iterator[str]:
    if isinstance(value, dict):
        for key, inner in value.items():
            yield from _written(inner, key)
    elif isinstance(value, list):
        for inner in value:
            yield from _written(inner, name)
    elif isinstance(value, str) and name in _WRITTEN:
        yield value


def parsed(content: bytes) -> Json:
    with suppress(ValueError):
        return _object(json.loads(content))
    return {}


def _object(value: object) -> Json:
    return value if isinstance(value, dict) else {}
