"""Says which model a role uses. This module imports no SDK, so settings can name it cheaply."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal
from urllib.parse import parse_qsl, unquote, urlsplit

from devloop.records.agent_state import RoleName
from devloop.records.errors import ProviderError

Provider = Literal["anthropic", "openai"]

DEFAULT_MODELS: dict[Provider, str] = {"anthropic": "claude-sonnet-5-5", "openai": "gpt-6.2-sol"}
PROVIDER_URLS: dict[Provider, str] = {"anthropic": "https://api.anthropic.com", "openai": "https://api.openai.com/v1"}

# People paste the whole endpoint as often as its base.
_ENDPOINT = {"anthropic": re.compile(r"(/v1(/messages)?)?/*$"), "openai": re.compile(r"(/chat/completions)?/*$")}
_SHORTEST_SECRET = 12


@dataclass(frozen=True)
class ModelChoice:
    provider: Provider
    name: str
    api_key: str = field(repr=False)  # may be empty, for a server that wants none
    key_variable: str  # where the key came from, for messages
    base_url: str | None = None  # with `openai`, any Chat Completions server
    context_tokens: int | None = None  # the model's window, if the operator gave it
    tool_calls: Literal["auto", "native", "text"] = "auto"

    def __str__(self) -> str:
        return f"{self.provider}:{self.name}"

    @property
    def api_root(self) -> str:
        """Gives the URL that an endpoint's path is appended to."""
        url = urlsplit(self.base_url or PROVIDER_URLS[self.provider])
        return f"{url.scheme}://{url.netloc}{_ENDPOINT[self.provider].sub('', url.path)}"

    @property
    def query(self) -> dict[str, str]:
        """Gives the base URL's parameters, which go with every request."""
        return dict(parse_qsl(urlsplit(self.base_url or "").query, keep_blank_values=True))

    @property
    def address(self) -> str:
        """Says where the model is, as people may see it: with no login and no query."""
        return re.sub(r"(?<=://)[^/]*@", "", self.api_root, count=1)

    def without_secrets(self, text: str) -> str:
        """Takes the key, and whatever in the base URL may be one, out of a provider's words."""
        in_url = [unquote(urlsplit(self.base_url or "").password or "")]
        in_url += [value for name, value in self.query.items() if name != "api-version"]
        for secret in filter(None, [self.api_key.strip(), *(each for each in in_url if len(each) >= _SHORTEST_SECRET)]):
            text = text.replace(secret, "[key]")
        return text

    def checked_key(self) -> str:
        key = self.api_key.strip()
        if not (key.isascii() and key.isprintable()):
            raise ProviderError(f"{self.key_variable} holds a character that no key has. Copy the key again.")
        return key


def choose(
    role: RoleName, wanted: str | None, by_role: Mapping[RoleName, ModelChoice], on_request: Sequence[ModelChoice]
) -> ModelChoice:
    """Returns the model that a project asks for, or else the role's."""
    known = {str(choice): choice for choice in (*on_request, *by_role.values())}
    if wanted and wanted not in known:
        raise ProviderError(f"This project uses {wanted}, which is no longer in DEVLOOP_ALLOWED_MODELS.")
    if (choice := known[wanted] if wanted else by_role.get(role)) is None:
        raise ProviderError(f"No model is set for the role {role}. Set DEVLOOP_MODEL.")
    return choice
