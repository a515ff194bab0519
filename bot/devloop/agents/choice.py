"""Which model a role uses. This module imports no SDK, so settings can name it cheaply."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Literal

from devloop.records.agent_state import RoleName
from devloop.records.errors import ProviderError

Provider = Literal["anthropic", "openai"]

DEFAULT_MODELS: dict[Provider, str] = {"anthropic": "claude-sonnet-5-5", "openai": "gpt-6.2-sol"}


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

    def checked_key(self) -> str:
        key = self.api_key.strip()
        if not (key.isascii() and key.isprintable()):
            raise ProviderError(f"{self.key_variable} holds a character that no key has. Copy the key again.")
        return key


def choose(
    role: RoleName, wanted: str | None, by_role: Mapping[RoleName, ModelChoice], on_request: Sequence[ModelChoice]
) -> ModelChoice:
    """The model that a project asks for, or else the role's."""
    known = {str(choice): choice for choice in (*on_request, *by_role.values())}
    if wanted and wanted not in known:
        raise ProviderError(f"This project uses {wanted}, which is no longer in DEVLOOP_ALLOWED_MODELS.")
    if (choice := known[wanted] if wanted else by_role.get(role)) is None:
        raise ProviderError(f"No model is set for the role {role}. Set DEVLOOP_MODEL.")
    return choice
