"""Sends a model one tiny request, the way the agents send theirs."""

import asyncio
from contextlib import AbstractContextManager, nullcontext

from pydantic_ai.messages import ModelRequest, ModelResponse
from pydantic_ai.tools import ToolDefinition

from devloop.agents.builtin.replay import JournalKey
from devloop.agents.builtin.requester import Requester
from devloop.agents.builtin.text_tools import Dialect, was_text
from devloop.agents.models.choice import ModelChoice
from devloop.agents.models.pacing import Pacing
from devloop.agents.models.providers import connect
from devloop.api import SessionSpec
from devloop.cli.doctor.findings import Finding, failed, ok
from devloop.records.errors import ProviderError
from devloop.records.roles.agent_state import CallKey, RoleName
from devloop.records.state.project import Usage

_PATIENCE_S = 120  # a local server may first have to load the model
_REACH = "that this machine can reach the provider"
_TOOL = ToolDefinition(name="ready", description="Say that you are ready.", strict=False)


class Tally:
    usage = Usage()

    @property
    def spent(self) -> str:
        return f"{self.usage.tokens} tokens ({self.usage.cost_text()})"

    async def admit(self) -> None:
        """Admits every request, since no project's budget pays for this."""

    async def record(self, usage: Usage) -> None:
        self.usage += usage

    async def stream(self, chunk: str) -> None:
        """Drops what the model says."""

    def waiting(self) -> AbstractContextManager[None]:
        return nullcontext()


async def check_model(choice: ModelChoice, role: RoleName) -> Finding:
    subject, tally = f"model {choice}", Tally()
    address = (choice.known.address or "DEVLOOP_MODEL_BASE_URL") if choice.base_url else _REACH
    fix = f"Check {choice.key_variable or choice.credentials}, the model's name, and {address}."
    try:
        async with asyncio.timeout(_PATIENCE_S):
            reply = await _ask(choice, role, tally)
    except ProviderError as error:
        return failed(subject, str(error), fix)
    except TimeoutError:
        return failed(subject, f"no answer in {_PATIENCE_S} s", fix)
    if not reply.tool_calls:
        fix = "The agents work through tools. Choose a model that can call them, or turn that on in its server."
        return failed(subject, "it answered, but did not call the tool that it was asked to", fix)
    how = " written as text" if was_text(reply.tool_calls[0]) else ""
    return ok(subject, f"it answered with a tool call{how}, for {tally.spent}")


async def _ask(choice: ModelChoice, role: RoleName, tally: Tally) -> ModelResponse:
    call = CallKey(role=role, mode="doctor", ordinal=1)
    prompt = f"{call.heading}\n\nCall the tool `ready`, and say nothing."
    connection = await connect(choice)
    try:
        requester = Requester(connection, SessionSpec(call, "", tally), Pacing(patience_s=0), Dialect())
        first = ModelRequest.user_text_prompt(prompt)
        if (reply := await requester.reply([first], [_TOOL], JournalKey(None, tally))).tool_calls:
            return reply
        # Some servers drop the tools in silence. After a reply without a call, they are offered as text too.
        again = ModelRequest.user_text_prompt("Call the tool `ready`.")
        return await requester.reply([first, reply, again], [_TOOL], JournalKey(None, tally))
    finally:
        await connection.close()
