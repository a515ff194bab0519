"""Tracks one ask from DevLoop's side: the tools on offer, the tries that are left, and how it ends."""

import asyncio
import contextvars
import json
from collections.abc import Coroutine, Mapping, Sequence
from typing import Any, Generic, TypeVar

from pydantic import ValidationError

from devloop.agents.acp.relay import Relay
from devloop.agents.models.mending import Json
from devloop.agents.models.replies import Api
from devloop.agents.models.sender import BadRequest
from devloop.agents.schemas import description, read_arguments, reasons, submit_name
from devloop.api import AgentTimeout, AnswerT, Ask, InvalidAnswer, Record, Rejected, SessionSpec, one_line

T = TypeVar("T")

MAX_REQUESTS = 200


class Over(Exception):
    """The ask has ended, and nothing more is done for it."""


class OpenAsk(Generic[AnswerT]):
    def __init__(self, spec: SessionSpec, ask: Ask[AnswerT], relay: Relay) -> None:
        self.spec = spec
        self.ended = asyncio.Event()
        self.requests = 0
        self.bad_request: BadRequest | None = None  # if that was the fate of the last request
        self._ask = ask
        self._relay = relay
        self._kinds = {submit_name(kind): kind for kind in ask.answers}
        self._outcome: AnswerT | Exception = Over()
        self._strikes = 0
        self._tasks: set[asyncio.Task[Any]] = set()
        self._context = contextvars.copy_context()  # it names the project and the call
        # One at a time: requests, so that each is admitted on what the last one cost; tools, to keep their order.
        self._requesting, self._using_a_tool = asyncio.Lock(), asyncio.Lock()

    @property
    def offered(self) -> list[tuple[str, str, type[Record]]]:
        """Lists the name, description and arguments of each tool."""
        tools = [(tool.name, tool.description, tool.arguments) for tool in self.spec.tools]
        return [*tools, *((name, description(kind), kind) for name, kind in self._kinds.items())]

    @property
    def ways_to_answer(self) -> str:
        return " or ".join(self._kinds)

    def answer(self) -> AnswerT:
        if isinstance(self._outcome, Exception):
            raise self._outcome
        return self._outcome

    def end(self, outcome: AnswerT | Exception) -> None:
        if not self.ended.is_set():
            self._outcome = outcome
            self.ended.set()

    async def wind_up(self) -> None:
        """Ends the ask, after which nothing is spent or stored for it."""
        self.end(Over())
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)

    async def refuse(self, problems: Sequence[str]) -> None:
        await self.spec.meter.stream(f"Answer refused: {one_line('; '.join(problems), 300)}\n")
        self._strikes += 1
        if self._strikes >= self._ask.tries:
            self.end(InvalidAnswer(problems))

    async def request(self, api: Api, body: Json, headers: Mapping[str, str]) -> bytes:
        """Gets the agent one reply of the model. Raises BadRequest or Over."""
        return await self.attend(self._request(api, body, headers))

    async def use_tool(self, name: str, arguments: Json) -> str:
        """Runs a tool, or judges an answer. Raises Rejected or Over."""
        return await self.attend(self._use_tool(name, arguments))

    async def attend(self, work: Coroutine[Any, Any, T]) -> T:
        """Do something for the agent. It stops when the ask does, and a failure that isn't the agent's ends the ask."""
        if self.ended.is_set():
            work.close()
            raise Over
        task = asyncio.create_task(work, context=self._context.copy())
        self._tasks.add(task)
        task.add_done_callback(self._note_end)
        try:
            await asyncio.wait([task])
        finally:
            task.cancel()
        if task.cancelled() or _is_fatal(task.exception()):
            raise Over
        return task.result()

    def _note_end(self, task: asyncio.Task[Any]) -> None:
        self._tasks.discard(task)
        if not task.cancelled() and isinstance(error := task.exception(), Exception) and _is_fatal(error):
            self.end(error)

    async def _request(self, api: Api, body: Json, headers: Mapping[str, str]) -> bytes:
        async with self._requesting:
            if self.ended.is_set():
                raise Over
            if self.requests == MAX_REQUESTS:
                raise AgentTimeout(f"The agent made {MAX_REQUESTS} model requests without giving an answer.")
            self.requests += 1
            self.bad_request = None
            try:
                return await self._relay.reply(api, body, headers, self.spec)
            except BadRequest as refusal:
                self.bad_request = refusal
                raise

    async def _use_tool(self, name: str, arguments: Json) -> str:
        async with self._using_a_tool:
            if self.ended.is_set():
                raise Over
            if name in self._kinds:
                return await self._judge(self._kinds[name], arguments)
            if (tool := next((tool for tool in self.spec.tools if tool.name == name), None)) is None:
                raise Rejected(f"There is no such tool. There are: {', '.join(each[0] for each in self.offered)}.")
            try:
                given = read_arguments(tool.arguments, json.dumps(arguments))
            except ValidationError as error:
                raise Rejected("; ".join(reasons(error))) from error
            return await tool.run(given) or "Done."

    async def _judge(self, kind: type[AnswerT], arguments: Json) -> str:
        try:
            answer = read_arguments(kind, json.dumps(arguments))
        except ValidationError as error:
            problems: Sequence[str] = reasons(error)
        else:
            problems = await self._ask.problems(answer)
        if not problems:
            self.end(answer)
            return "Accepted."
        await self.refuse(problems)
        listed = "".join(f"\n- {problem}" for problem in problems)
        raise Rejected(f"Not accepted. Put this right, then submit the whole answer again:{listed}")


def _is_fatal(error: BaseException | None) -> bool:
    return error is not None and not isinstance(error, Rejected | BadRequest)
