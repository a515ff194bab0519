"""Is the back end for one outside agent. Its SDKs take seconds to import, so that waits for its first call."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path

from devloop.agents.acp.profiles import Profile
from devloop.agents.acp.programs import find
from devloop.agents.acp.relay import Relay
from devloop.agents.models.choice import ModelChoice, choose
from devloop.agents.models.pacing import Pacing
from devloop.api import ProviderError, RoleName, Session, SessionSpec, Workspace


@dataclass(frozen=True)
class AcpBackend:
    profile: Profile
    models: Mapping[RoleName, ModelChoice]
    bare: Callable[[], AbstractAsyncContextManager[Workspace]]  # for a role that has no draft
    on_request: Sequence[ModelChoice] = ()
    private: Sequence[Path] = ()  # what the agent must never be shown
    pacing: Pacing = field(default_factory=Pacing)

    @property
    def name(self) -> str:
        return self.profile.name

    async def open(self, spec: SessionSpec) -> Session:
        model = choose(spec.call.role, spec.model, self.models, self.on_request)
        if problem := self.profile.mismatch(model):
            raise ProviderError(problem)
        with spec.meter.waiting():
            program = await asyncio.to_thread(find, self.profile, self.private)
            await asyncio.to_thread(import_module, "devloop.agents.acp.session")
        from devloop.agents.acp.session import AcpSession

        return AcpSession(self.profile, program, Relay(model, self.pacing), spec, self.bare)
