"""Starts each outside agent that a role uses, and gives it the smallest task there is."""

import asyncio
from collections.abc import AsyncIterator, Sequence

from devloop.agents.pool import IN_PROCESS
from devloop.api import (
    AgentTimeout,
    Ask,
    Backend,
    CallKey,
    EnvironmentFault,
    InvalidAnswer,
    ProviderError,
    Record,
    RoleName,
    SessionSpec,
)
from devloop.cli.doctor.findings import Finding, failed, ok
from devloop.cli.doctor.model import Tally
from devloop.cli.settings import Settings

_PATIENCE_S = 240


class Ready(Record):
    """Say that you are ready."""


async def check_agents(settings: Settings) -> AsyncIterator[Finding]:
    of_roles = (name for setting, name in settings.for_roles.items() if setting.startswith("backend"))
    if {settings.backend, *of_roles} == {IN_PROCESS}:
        return
    from devloop.cli.wiring import (
        services_for,  # it can't be imported without git, which the doctor must live to report
    )

    parts = services_for(settings, model_needed=False)
    for name, role in {name: role for role, name in parts.options.role_backends.items() if name != IN_PROCESS}.items():
        print(f"      Starting the agent {name} for one tiny task, which may be billed.", flush=True)
        yield await check_agent(parts.plugins.backends[name], role)


async def check_agent(backend: Backend, role: RoleName) -> Finding:
    subject, tally = f"agent {backend.name}", Tally()
    try:
        async with asyncio.timeout(_PATIENCE_S):
            await _ask(backend, role, tally)
    except EnvironmentFault as fault:
        seen, _, fix = str(fault).partition("\n")
        return failed(subject, seen, fix or "Put the sandbox right first.")
    except ProviderError as error:
        return failed(subject, str(error), "Check the key, and the model of each role that uses this agent.")
    except (InvalidAnswer, AgentTimeout) as error:
        return failed(subject, str(error), "It answers by calling a tool. Choose a model that can call them.")
    except TimeoutError:
        return failed(subject, f"no answer in {_PATIENCE_S} s", "Check that its model answers.")
    return ok(subject, f"it started and answered, for {tally.spent}")


async def _ask(backend: Backend, role: RoleName, tally: Tally) -> None:
    async def no_problems(_: Ready) -> Sequence[str]:
        return []

    session = await backend.open(SessionSpec(CallKey(role=role, mode="doctor", ordinal=1), "This is a check.", tally))
    try:
        await session.ask(Ask("Call the tool `submit_ready`, and say nothing.", [Ready], no_problems, tries=1))
    finally:
        await session.close()
