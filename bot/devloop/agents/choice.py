"""Which model a role uses. This module imports no SDK, so settings can name it cheaply."""

from dataclasses import dataclass, field
from typing import Literal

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
