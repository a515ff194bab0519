"""The back end for one outside agent. Its SDKs take seconds to import, so that waits for its first call."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from dataclasses import dataclass, field
from importlib import import_module
from pathlib import Path

from devloop.agents.acp.profiles import Profile
from devloop.agents.acp.programs import find
from devloop.agents.acp.relay import Pacing, Relay
from devloop.agents.choice import ModelChoice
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
        model = self._model(spec)
        if problem := self.profile.mismatch(model):
            raise ProviderError(problem)
        with spec.meter.waiting():
            program = await asyncio.to_thread(find, self.profile, self.private)
            await asyncio.to_thread(import_module, "devloop.agents.acp.session")
        from devloop.agents.acp.session import AcpSession

        return AcpSession(self.profile, program, Relay(model, self.pacing), spec, self.bare)

    def _model(self, spec: SessionSpec) -> ModelChoice:
        known = {str(choice): choice for choice in (*self.on_request, *self.models.values())}
        if spec.model and spec.model not in known:
            raise ProviderError(f"This project uses {spec.model}, which is no longer in DEVLOOP_ALLOWED_MODELS.")
        if (choice := known[spec.model] if spec.model else self.models.get(spec.call.role)) is None:
            raise ProviderError(f"No model is set for the role {spec.call.role}. Set DEVLOOP_MODEL.")
        return choice
