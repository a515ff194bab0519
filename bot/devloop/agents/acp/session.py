"""Asks an outside agent: each ask is a new conversation, which lasts until it submits a valid answer."""

import asyncio
from collections.abc import Callable
from contextlib import AbstractAsyncContextManager, AsyncExitStack, suppress
from typing import Any

from devloop.agents.acp.agent import BREAKDOWNS, Agent, last_words, started
from devloop.agents.acp.open_ask import OpenAsk, Over
from devloop.agents.acp.profiles import TOOL_SERVER, Profile
from devloop.agents.acp.programs import Installation
from devloop.agents.acp.relay import Relay
from devloop.agents.schemas import submit_name
from devloop.api import AnswerT, Ask, EnvironmentFault, InvalidAnswer, SessionSpec, Workspace
from devloop.records.roles.images import without_images

BareWorkspace = Callable[[], AbstractAsyncContextManager[Workspace]]

_SETTLE_S = 5


class AcpSession:
    def __init__(
        self, profile: Profile, program: Installation, relay: Relay, spec: SessionSpec, bare: BareWorkspace
    ) -> None:
        self._profile = profile
        self._program = program
        self._relay = relay
        self._spec = spec
        self._bare = bare
        self._agent: Agent | None = None
        self._process = AsyncExitStack()
        self._asks = 0

    async def ask(self, ask: Ask[AnswerT]) -> AnswerT:
        """Asks until the agent submits a valid answer.

        An agent's tools can't be replayed, so a resumed call keeps only a finished answer, and the draft.
        """
        self._asks += 1
        journal, place = self._spec.journal, f"/acp/{self._asks}/"
        for kind in ask.answers:
            kept = journal.recall(place + submit_name(kind)) if journal else None
            if kept and not await ask.problems(answer := kind.model_validate_json(kept)):
                return answer
        answer = await self._converse(ask)
        if journal:
            await journal.keep(place + submit_name(type(answer)), answer.model_dump_json(exclude_unset=True))
        return answer

    async def reuse(self, spec: SessionSpec) -> bool:
        """Takes on another call if it can.

        A process is bound to its sandbox and, by its profile, to its system prompt.
        """
        if spec.workspace or self._spec.workspace or spec.system != self._spec.system:
            return False
        self._spec, self._asks = spec, 0
        return not (self._agent and self._agent.child.stdout.at_eof())

    async def close(self) -> None:
        try:
            await self._end_process()
        finally:
            await self._relay.close()

    async def _converse(self, ask: Ask[AnswerT]) -> AnswerT:
        await self._spec.meter.admit()  # no process is started for a project that can't pay
        with self._spec.meter.waiting():
            agent = self._agent = self._agent or await self._start()
        open_ask = OpenAsk(self._spec, ask, self._relay)
        agent.gateway.open_ask = open_ask
        try:
            with self._spec.meter.waiting():
                conversation = await agent.new_conversation()
            opening = _opening(agent, open_ask, without_images(ask.prompt, ask.images))
            settled = await _see_through(agent, conversation, open_ask, opening)
        finally:
            agent.gateway.open_ask = None
            await open_ask.wind_up()
        if not settled:
            with self._spec.meter.waiting():
                await self._end_process()
        return open_ask.answer()

    async def _start(self) -> Agent:
        workspace = self._spec.workspace or await self._process.enter_async_context(self._bare())
        start = started(self._profile, self._program, workspace, self._spec, self._relay.choice)
        return await self._process.enter_async_context(start)

    async def _end_process(self) -> None:
        self._agent = None
        await self._process.aclose()


async def _see_through(agent: Agent, conversation: str, open_ask: OpenAsk[Any], prompt: str) -> bool:
    """Prompts the agent until the ask ends. Says whether it is then at rest, and fit for another."""
    turns = asyncio.create_task(_take_turns(agent, conversation, open_ask, prompt))
    shown = asyncio.create_task(_show(agent, open_ask))
    try:
        await open_ask.ended.wait()
        await open_ask.wind_up()
        agent.client.end_line()
        if rest := agent.client.unshown():
            await open_ask.spec.meter.stream(rest)
        with open_ask.spec.meter.waiting(), suppress(*BREAKDOWNS, TimeoutError):
            async with asyncio.timeout(_SETTLE_S):
                await agent.interrupt(conversation)  # its closing words would cost the whole conversation once more
                await turns
                await agent.drop(conversation)
                return True
        return False
    finally:
        for task in (turns, shown):
            task.cancel()
        await asyncio.gather(turns, shown, return_exceptions=True)
        agent.client.forget()


async def _take_turns(agent: Agent, conversation: str, open_ask: OpenAsk[Any], prompt: str) -> None:
    with suppress(Over):
        while not open_ask.ended.is_set():
            (failure,) = await asyncio.gather(agent.take_turn(conversation, prompt), return_exceptions=True)
            prompt = await open_ask.attend(_after_turn(agent, open_ask, failure))


async def _after_turn(agent: Agent, open_ask: OpenAsk[Any], failure: BaseException | None) -> str:
    """Decides what to say to an agent that stopped with no answer.

    Some end a turn as usual after the provider's error.
    """
    agent.client.end_line()
    advice, agent.client.advice = agent.client.advice, None
    if advice and not isinstance(failure, ConnectionError):
        await open_ask.spec.meter.stream("A command with inline JSON was refused.\n")
        return advice
    if open_ask.bad_request:
        open_ask.end(open_ask.bad_request)
    elif not open_ask.requests:
        cause = await last_words(agent.child, failure) if failure else "it ended its turn"
        raise EnvironmentFault(
            f"The agent {agent.profile.name} made no request to DevLoop's gateway: {cause}\n"
            "Point it at the gateway, with `env` in the setting `agents`."
        )
    elif failure:
        raise InvalidAnswer([f"The agent {agent.profile.name} broke down: {await last_words(agent.child, failure)}"])
    problem = f"The reply had no answer. Answer by calling {open_ask.ways_to_answer}."
    if not open_ask.ended.is_set():
        await open_ask.refuse([problem])
    return problem


async def _show(agent: Agent, open_ask: OpenAsk[Any]) -> None:
    with suppress(Over):
        while await agent.client.has_news.wait() and not open_ask.ended.is_set():
            await open_ask.attend(open_ask.spec.meter.stream(agent.client.unshown()))


def _opening(agent: Agent, open_ask: OpenAsk[Any], prompt: str) -> str:
    spec, paths = open_ask.spec, agent.child.paths
    notes = [
        f"DevLoop's tools are those of the MCP server `{TOOL_SERVER}`. End by calling {open_ask.ways_to_answer}: "
        "nothing else that you say counts as an answer."
    ]
    if spec.workspace:
        notes += [f"On this machine, {inside} is at {real}." for inside, real in paths.items() if inside != real]
        notes.append(
            f"Your files belong in {paths['/work']}, where commands start. Give file tools absolute paths. "
            "There is no network. Put JSON in a file, never in a command line."
        )
    system = [] if agent.takes_system_prompt else [spec.system]
    return "\n\n".join([spec.call.heading, *system, prompt, " ".join(notes)])
