"""The built-in agent: a conversation with a model, in the bot's own process, until it gives a valid answer.

pydantic-ai speaks to the providers. The loop is DevLoop's, because it decides what is metered, in which order
tools run and what counts as a try.
"""

import asyncio
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pydantic import TypeAdapter
from pydantic_ai.messages import (
    ModelMessage,
    ModelRequest,
    ModelRequestPart,
    ModelResponse,
    SystemPromptPart,
    TextPart,
    ToolCallPart,
    UserPromptPart,
)
from pydantic_ai.tools import ToolDefinition

from devloop.agents.choice import ModelChoice
from devloop.agents.providers import connect
from devloop.agents.replay import Place, ReplayedWorkspace
from devloop.agents.requester import Requester, Sleep
from devloop.agents.schemas import compact_schema, description, submit_name
from devloop.agents.turn import Turn
from devloop.agents.workspace_tools import workspace_tools
from devloop.api import (
    AgentTimeout,
    AnswerT,
    Ask,
    InvalidAnswer,
    ProviderError,
    Record,
    RoleName,
    Session,
    SessionSpec,
    Tool,
)

MAX_REQUESTS_PER_CALL = 100

_PROMPT = TypeAdapter(str)


class BuiltinBackend:
    name = "builtin"

    def __init__(
        self,
        models: Mapping[RoleName, ModelChoice],
        *,
        on_request: Sequence[ModelChoice] = (),
        patience_s: float = 900,
        sleep: Sleep = asyncio.sleep,
        max_requests_in_flight: int = 8,
    ) -> None:
        self._models = models
        self._on_request = {str(choice): choice for choice in (*on_request, *models.values())}
        self._patience_s = patience_s
        self._sleep = sleep
        self._slots = asyncio.Semaphore(max_requests_in_flight)

    async def open(self, spec: SessionSpec) -> Session:
        if spec.model and spec.model not in self._on_request:
            raise ProviderError(f"This project uses {spec.model}, which is no longer in DEVLOOP_ALLOWED_MODELS.")
        if (choice := self._on_request[spec.model] if spec.model else self._models.get(spec.call.role)) is None:
            raise ProviderError(f"No model is set for the role {spec.call.role}. Set DEVLOOP_MODEL.")
        with spec.meter.waiting():
            connection = await connect(choice)
        return _Session(spec, Requester(connection, spec.meter, self._slots, self._patience_s, self._sleep))


class _Session:
    def __init__(self, spec: SessionSpec, requester: Requester) -> None:
        self._spec = spec
        self._requester = requester
        self._asks = 0
        # Up to the last accepted answer: an ask that fails leaves nothing half-said behind.
        self._history: list[ModelMessage] = []

    async def ask(self, ask: Ask[AnswerT]) -> AnswerT:
        self._asks += 1
        place = Place(self._spec.journal, self._spec.meter) / self._asks
        # The prompt shows the draft, which has changed if the call is being resumed. The replies are to the first one.
        if (prompt := place.recall(_PROMPT)) is None:
            await place.keep(_PROMPT, prompt := ask.prompt)
        messages = [*self._history, ModelRequest(self._opening(prompt))]
        definitions = _definitions(self._tools(place), ask.answers)
        invalid = 0
        for number in range(MAX_REQUESTS_PER_CALL):
            reply = await self._requester.reply(messages, definitions, place / number)
            turn = Turn(ask, self._tools, self._spec.meter, place / number)
            await turn.take(reply)
            messages += [_as_remembered(reply), ModelRequest(turn.results)]
            if turn.answer is not None:
                self._history = messages
                return turn.answer
            invalid += bool(turn.problems)
            if turn.problems and invalid >= ask.tries:
                raise InvalidAnswer(turn.problems)
        raise AgentTimeout(f"The agent made {MAX_REQUESTS_PER_CALL} model requests without giving an answer.")

    async def close(self) -> None:
        await self._requester.connection.close()

    def _tools(self, place: Place) -> list[Tool]:
        workspace = self._spec.workspace
        return [*(workspace_tools(ReplayedWorkspace(workspace, place)) if workspace else ()), *self._spec.tools]

    def _opening(self, prompt: str) -> list[ModelRequestPart]:
        if self._history:
            return [UserPromptPart(prompt)]
        return [SystemPromptPart(self._spec.system), UserPromptPart(f"{self._spec.call.heading}\n\n{prompt}")]


def _definitions(tools: Sequence[Tool], answers: Sequence[type[Record]]) -> list[ToolDefinition]:
    offered = [
        *((tool.name, tool.description, tool.arguments) for tool in tools),
        *((submit_name(answer), description(answer), answer) for answer in answers),
    ]
    return [
        ToolDefinition(name=name, description=text, parameters_json_schema=compact_schema(record), strict=False)
        for name, text, record in offered
    ]


def _as_remembered(reply: ModelResponse) -> ModelResponse:
    """Providers refuse a history that has an empty message, or half a tool call's arguments."""
    if not reply.tool_calls and not (reply.text or "").strip():
        return replace(reply, parts=[TextPart("(nothing)")])
    if reply.finish_reason != "length":
        return reply
    return replace(reply, parts=[replace(p, args="{}") if isinstance(p, ToolCallPart) else p for p in reply.parts])
