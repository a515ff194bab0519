"""Runs an agent's process in its sandbox, with its gateway, from the handshake to its end."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from typing import Any, cast

import acp
from acp import schema
from acp.core import ClientSideConnection
from pydantic import ValidationError

from devloop.agents.acp.client import Client
from devloop.agents.acp.gateway import TOOLS_PATH, Gateway
from devloop.agents.acp.profiles import TOOL_SERVER, Profile, Setup
from devloop.agents.acp.programs import Installation
from devloop.agents.models.choice import ModelChoice
from devloop.api import Child, EnvironmentFault, SessionSpec, Workspace, one_line

PROTOCOL_VERSION = 1
START_LIMIT_S = 120.0
BREAKDOWNS = (acp.RequestError, ConnectionError, ValidationError)


@dataclass(frozen=True)
class Agent:
    profile: Profile
    setup: Setup
    child: Child
    gateway: Gateway
    client: Client
    connection: ClientSideConnection
    abilities: schema.SessionCapabilities

    @property
    def takes_system_prompt(self) -> bool:
        return self.profile.knows_system_prompt or self.abilities.system_prompt is not None

    async def new_conversation(self) -> str:
        token = schema.HttpHeader(name="Authorization", value=f"Bearer {self.setup.token}")
        tools = schema.HttpMcpServer(type="http", name=TOOL_SERVER, url=self.setup.url + TOOLS_PATH, headers=[token])
        system = schema.SystemPrompt(mode="append", content=[_text(self.setup.system)])
        elsewhere = list(self.child.paths.values()) if self.setup.has_draft else []
        options: dict[str, Any] = self.profile.session_options(self.setup)
        async with _starting(self.profile, self.child):
            opened = await self.connection.new_session(
                cwd=self.child.cwd,
                additional_directories=elsewhere if self.abilities.additional_directories else None,
                mcp_servers=[tools],
                system_prompt=None if self.profile.knows_system_prompt else system,
                **options,
            )
            if self.profile.mode:
                await self.connection.set_session_mode(session_id=opened.session_id, mode_id=self.profile.mode)
        return opened.session_id

    async def take_turn(self, conversation: str, prompt: str) -> None:
        await self.connection.prompt(session_id=conversation, prompt=[_text(prompt)])

    async def interrupt(self, conversation: str) -> None:
        await self.connection.cancel(session_id=conversation)

    async def drop(self, conversation: str) -> None:
        if self.abilities.close:
            await self.connection.close_session(session_id=conversation)


@asynccontextmanager
async def started(
    profile: Profile, program: Installation, workspace: Workspace, spec: SessionSpec, model: ModelChoice
) -> AsyncIterator[Agent]:
    """Starts an agent, and ends it with the block. Raises EnvironmentFault."""
    client = Client()
    gateway = Gateway(model.protocol, lambda: client.advice is not None)

    def setup(port: int) -> Setup:
        return Setup(f"http://127.0.0.1:{port}", gateway.token, model, spec.system, spec.workspace is not None)

    async with AsyncExitStack() as stack:
        spawn = workspace.spawn(
            program.argv, folders=program.folders, env=lambda port: profile.environment(setup(port))
        )
        child = await stack.enter_async_context(spawn)
        await stack.enter_async_context(gateway.serving(child.listener))
        connection = acp.connect_to_agent(cast(acp.Client, client), child.stdin, child.stdout)
        stack.push_async_callback(_hang_up, connection)
        async with _starting(profile, child):
            greeting = await connection.initialize(protocol_version=PROTOCOL_VERSION)
        abilities = greeting.agent_capabilities or schema.AgentCapabilities()
        if not (abilities.mcp_capabilities and abilities.mcp_capabilities.http):
            raise EnvironmentFault(
                f"The agent {profile.name} can't use MCP servers over HTTP, so it has no way to answer.\n"
                "Update it, or choose another."
            )
        of_sessions = abilities.session_capabilities or schema.SessionCapabilities()
        yield Agent(profile, setup(child.listener.getsockname()[1]), child, gateway, client, connection, of_sessions)


async def last_words(child: Child, error: BaseException) -> str:
    """Says why an agent broke down, as far as it said."""
    if isinstance(error, acp.RequestError):
        return one_line(f"{error} {error.data or ''}", 600)
    if not isinstance(error, ConnectionError):
        return one_line(str(error), 600)
    await asyncio.sleep(0.2)  # its error stream may be read later than the end of its output
    return f"it ended, saying: {one_line(child.stderr()[-600:], 600) or 'nothing'}"


@asynccontextmanager
async def _starting(profile: Profile, child: Child) -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(START_LIMIT_S):
            yield
    except (*BREAKDOWNS, TimeoutError) as error:
        cause = (
            f"no answer in {START_LIMIT_S:g} s" if isinstance(error, TimeoutError) else await last_words(child, error)
        )
        raise EnvironmentFault(f"The agent {profile.name} did not start: {cause}\n{profile.fix}") from error


async def _hang_up(connection: ClientSideConnection) -> None:
    with suppress(ConnectionError, TimeoutError):
        async with asyncio.timeout(1):  # it would wait for ever on an agent that reads nothing
            await connection.close()


def _text(text: str) -> schema.TextContentBlock:
    return schema.TextContentBlock(type="text", text=text)
