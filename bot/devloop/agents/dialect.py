"""Whether a model is given its tools through the API or as text. With `auto`, that is learnt from what it does."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import structlog
from pydantic_ai.messages import ModelMessage, ModelResponse
from pydantic_ai.tools import ToolDefinition

from devloop.agents.choice import ModelChoice
from devloop.agents.text_calls import as_text, was_text, with_calls_read

log = structlog.get_logger()

Way = Literal["native", "text"]


@dataclass(frozen=True)
class Wording:
    """One request, as it is sent."""

    messages: Sequence[ModelMessage]
    tools: Sequence[ToolDefinition]
    read_from_text: Sequence[ToolDefinition] = ()

    def understood(self, reply: ModelResponse) -> ModelResponse:
        return with_calls_read(reply, self.read_from_text) if self.read_from_text else reply


class Dialect:
    """Shared by a back end's sessions, so that each model is found out once."""

    def __init__(self) -> None:
        self._learnt: dict[ModelChoice, Way] = {}

    def word(self, choice: ModelChoice, messages: Sequence[ModelMessage], tools: Sequence[ToolDefinition]) -> Wording:
        match self._way(choice):
            case "native":
                return Wording(messages, tools)
            case "text":
                return Wording(as_text(messages, tools), (), tools)
        # A reply without a call may mean that the server drops the tools in silence. Then both ways are offered.
        has_replied = any(isinstance(message, ModelResponse) for message in messages)
        return Wording(as_text(messages, tools) if has_replied else messages, tools, tools)

    def learn(self, choice: ModelChoice, reply: ModelResponse) -> None:
        if reply.tool_calls:
            self._settle(choice, "text" if was_text(reply.tool_calls[0]) else "native")

    def fall_back(self, choice: ModelChoice) -> bool:
        """The server has refused tools. Says whether the next request will do without."""
        self._settle(choice, "text")
        return self._way(choice) == "text"

    def _settle(self, choice: ModelChoice, way: Way) -> None:
        if self._way(choice) is None:
            self._learnt[choice] = way
            if way == "text":
                log.info("tool calls will be written as text", model=str(choice))

    def _way(self, choice: ModelChoice) -> Way | None:
        if choice.tool_calls != "auto":
            return choice.tool_calls
        is_compatible_server = choice.provider == "openai" and choice.base_url
        return self._learnt.get(choice) if is_compatible_server else "native"
