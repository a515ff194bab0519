"""Says which model a role uses. This module imports no SDK, so settings can name it cheaply."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Annotated, Literal
from urllib.parse import parse_qsl, unquote, urlsplit

from pydantic import Field

from devloop.agents.models.known_providers import PROVIDERS, KnownProvider, Protocol
from devloop.records.base import Record
from devloop.records.errors import ProviderError, UsageError
from devloop.records.roles.agent_state import RoleName
from devloop.store.redaction import redact_text

Thinking = Literal["off", "minimal", "low", "medium", "high", "xhigh", "max"]
_PerMillion = Annotated[float, Field(ge=0, allow_inf_nan=False)]

DEFAULT_MODELS = {"anthropic": "claude-sonnet-5-5", "openai": "gpt-6.2-sol"}
PROVIDER_URLS = {
    "anthropic": "https://api.anthropic.com",
    "openai": "https://api.openai.com/v1",
    "openrouter": "https://openrouter.ai/api/v1",
}

# People paste the whole endpoint as often as its base.
_ENDPOINT = re.compile(r"(/chat/completions|/responses)?/*$")
_ENDPOINTS = {
    "anthropic": re.compile(r"(/v1(/messages)?)?/*$"),
    "azure": re.compile(r"(/openai(/deployments/.*|/responses)?|/chat/completions|/responses)?/*$"),
}
_SHORTEST_SECRET = 12


class Price(Record):
    """Gives dollars for a million tokens. Tokens that are read from a cache, or written to it, are input by default."""

    input: _PerMillion
    output: _PerMillion
    cache_read: _PerMillion | None = None
    cache_write: _PerMillion | None = None


@dataclass(frozen=True)
class ModelChoice:
    provider: str  # the model's prefix
    name: str
    api_key: str = field(repr=False)  # may be empty, for a server that wants none or an SDK that finds its own
    key_variable: str  # where the key came from, for messages; empty if the SDK finds its own
    base_url: str | None = None  # with `openai`, any Chat Completions server
    context_tokens: int | None = None  # the model's window, if the operator gave it
    tool_calls: Literal["auto", "native", "text"] = "auto"
    thinking: Thinking | None = None  # None leaves it to the provider
    price: Price | None = None  # in place of the list's

    def __str__(self) -> str:
        return f"{self.provider}:{self.name}"

    @property
    def known(self) -> KnownProvider:
        return PROVIDERS[self.provider]

    @property
    def vendor(self) -> str:
        return self.known.vendor or self.provider

    @property
    def protocol(self) -> Protocol | None:
        return self.known.protocol

    @property
    def uses_responses(self) -> bool:
        return self.provider.endswith("-responses") or (self.provider == "openai" and not self.base_url)

    @property
    def may_lack_tools(self) -> bool:
        """Says whether the server is one of the many that only resemble OpenAI's."""
        return self.protocol == "openai" and bool(self.base_url) and not self.uses_responses

    @property
    def credentials(self) -> str:
        """Names what signs a request, as it stands within a sentence."""
        return f"the key in {self.key_variable}" if self.key_variable else f"the login that {self.provider} found"

    @property
    def api_root(self) -> str:
        """Gives the URL that an endpoint's path is appended to, or nothing if only the provider's SDK knows it."""
        if not (typed := self.base_url or PROVIDER_URLS.get(self.vendor)):
            return ""
        url = urlsplit(typed)
        path = _ENDPOINTS.get(self.vendor, _ENDPOINT).sub("", url.path, count=1)
        return f"{url.scheme}://{url.netloc}{path or ('/v1' if self.provider in ('ollama', 'vllm') else '')}"

    @property
    def query(self) -> dict[str, str]:
        """Gives the base URL's parameters, which go with every request."""
        return dict(parse_qsl(urlsplit(self.base_url or "").query, keep_blank_values=True))

    @property
    def address(self) -> str:
        """Says where the model is, as people may see it: with no login and no query."""
        return re.sub(r"(?<=://)[^/]*@", "", self.api_root, count=1) or "its usual address"

    def without_secrets(self, text: str) -> str:
        """Takes the key, and whatever in the base URL may be one, out of a provider's words."""
        in_url = [unquote(urlsplit(self.base_url or "").password or "")]
        in_url += [value for name, value in self.query.items() if name != "api-version"]
        for secret in filter(None, [self.api_key.strip(), *(each for each in in_url if len(each) >= _SHORTEST_SECRET)]):
            text = text.replace(secret, "[key]")
        return redact_text(text)

    def checked_key(self) -> str:
        key = self.api_key.strip()
        if not (key.isascii() and key.isprintable()):
            raise ProviderError(f"{self.key_variable} holds a character that no key has. Copy the key again.")
        return key


def how_to_install(choice: ModelChoice) -> str:
    extra = choice.known.extra or choice.provider
    return f"{choice} needs a package that is not installed. Install DevLoop with its extra: devloop-bot[{extra}]"


def choose(
    role: RoleName, wanted: str | None, by_role: Mapping[RoleName, ModelChoice], on_request: Sequence[ModelChoice]
) -> ModelChoice:
    """Returns the model that a project asks for, or else the role's. Either thinks as hard as the role is set to."""
    known = {str(choice): choice for choice in (*on_request, *by_role.values())}
    if wanted and wanted not in known:
        raise ProviderError(f"This project uses {wanted}, which is no longer in DEVLOOP_ALLOWED_MODELS.")
    try:
        own = by_role[role]
    except (KeyError, UsageError):
        if wanted:
            return known[wanted]
        raise ProviderError(f"No model is set for the role {role}. Set DEVLOOP_MODEL.") from None
    return replace(known[wanted], thinking=own.thinking) if wanted else own
