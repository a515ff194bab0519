"""Runs the built-in agent, which talks to a model in the bot's own process until it gives a valid answer.

pydantic-ai speaks to the providers. The loop is DevLoop's, because it decides what is metered, in which order
tools run and what counts as a try.
"""

import asyncio
from collections.abc import Mapping, Sequence

from pydantic import TypeAdapter
from pydantic_ai.messages import ModelMessage, UserPromptPart
from pydantic_ai.tools import ToolDefinition

from devloop.agents.builtin.conversation import Conversation, Window
from devloop.agents.builtin.loop_guard import LoopGuard
from devloop.agents.builtin.replay import JournalKey, ReplayedWorkspace
from devloop.agents.builtin.requester import Requester
from devloop.agents.builtin.text_tools import Dialect
from devloop.agents.builtin.turn import RUN_TESTS, Turn
from devloop.agents.models.choice import ModelChoice, choose
from devloop.agents.models.pacing import MAX_REQUESTS_IN_FLIGHT, PATIENCE_S, Pacing, Sleep
from devloop.agents.models.providers import connect
from devloop.agents.schemas import compact_schema, description, submit_name
from devloop.agents.workspace_tools import workspace_tools
from devloop.api import (
    AgentTimeout,
    AnswerT,
    Ask,
    InvalidAnswer,
    Record,
    RoleName,
    Session,
    SessionSpec,
    Tool,
)
from devloop.concurrency import FairShare

MAX_REQUESTS_PER_CALL = 200

_PROMPT = TypeAdapter(str)
_SUBMIT_WITH_IT = " Submit in the same reply: red holds it back."


class BuiltinBackend:
    name = "builtin"

    def __init__(
        self,
        models: Mapping[RoleName, ModelChoice],
        *,
        on_request: Sequence[ModelChoice] = (),
        patience_s: float = PATIENCE_S,
        sleep: Sleep = asyncio.sleep,
        slots: FairShare | None = None,
    ) -> None:
        self.models = models
        self._on_request = on_request
        self._pacing = Pacing(patience_s, sleep, slots or FairShare(MAX_REQUESTS_IN_FLIGHT))
        self._dialect = Dialect()

    async def open(self, spec: SessionSpec) -> Session:
        choice = choose(spec.call.role, spec.model, self.models, self._on_request)
        with spec.meter.waiting():
            connection = await connect(choice)
        return _Session(spec, Requester(connection, spec, self._pacing, self._dialect))


class _Session:
    def __init__(self, spec: SessionSpec, requester: Requester) -> None:
        self._requester = requester
        self._take_on(spec)

    def _take_on(self, spec: SessionSpec) -> None:
        connection = self._requester.connection
        self._spec = self._requester.spec = spec
        self._window = Window.of(connection.choice.context_tokens, connection.model.context_window)
        self._asks = 0
        # Up to the last accepted answer: an ask that fails leaves nothing half-said behind.
        self._history: list[ModelMessage] = []

    async def ask(self, ask: Ask[AnswerT]) -> AnswerT:
        self._asks += 1
        place = JournalKey(self._spec.journal, self._spec.meter) / self._asks
        # The prompt shows the draft, which has changed if the call is being resumed. The replies are to the first one.
        if (prompt := place.recall(_PROMPT)) is None:
            await place.keep(_PROMPT, prompt := ask.prompt)
        conversation = Conversation(self._requester, self._window, self._spec.system, self._spec.call.heading)
        conversation.begin(self._history, prompt, _definitions(self._tools(place), ask.answers), ask.images)
        loop_guard, invalid = LoopGuard(), 0
        for number in range(MAX_REQUESTS_PER_CALL):
            reply = await conversation.reply(place / number)
            if conversation.was_just_compacted:
                loop_guard.excuse_once()
            turn = Turn(ask, self._tools, self._spec.meter, place / number)
            await turn.take(reply)
            if turn.answer is not None:
                conversation.add(reply, turn.tool_results, turn.results)
                self._history = conversation.messages
                ask.note_seen(conversation.shown)
                return turn.answer
            invalid += bool(turn.problems)
            if turn.problems and invalid >= ask.tries:
                raise InvalidAnswer(turn.problems)
            if warning := loop_guard.warning(turn.tool_results):
                await self._spec.meter.stream(f"{warning}\n")
            conversation.add(reply, turn.tool_results, turn.results + ([UserPromptPart(warning)] if warning else []))
        raise AgentTimeout(f"The agent made {MAX_REQUESTS_PER_CALL} model requests without giving an answer.")

    async def reuse(self, spec: SessionSpec) -> bool:
        """Takes on another call. Only the connection carries over."""
        self._take_on(spec)
        return True

    async def close(self) -> None:
        await self._requester.connection.close()

    def _tools(self, place: JournalKey) -> list[Tool]:
        if (workspace := self._spec.workspace) is None:
            return list(self._spec.tools)
        return [*workspace_tools(ReplayedWorkspace(workspace, place), self._window.page_characters), *self._spec.tools]


def _definitions(tools: Sequence[Tool], answers: Sequence[type[Record]]) -> list[ToolDefinition]:
    offered = [
        *(
            (tool.name, tool.description + _SUBMIT_WITH_IT * (tool.name == RUN_TESTS), tool.arguments)
            for tool in tools
            if not tool.is_for_long_calls
        ),
        *((submit_name(answer), description(answer), answer) for answer in answers),
    ]
    return [
        ToolDefinition(name=name, description=text, parameters_json_schema=compact_schema(record), strict=False)
        for name, text, record in offered
    ]
