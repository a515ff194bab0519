"""Reads from the settings which back ends there are, and which role uses which."""

import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from difflib import get_close_matches
from pathlib import Path

from devloop.agents.acp.backend import AcpBackend
from devloop.agents.acp.profiles import PROFILES, Profile
from devloop.agents.acp.programs import find
from devloop.agents.builtin.agent import BuiltinBackend
from devloop.agents.models.pacing import Pacing
from devloop.api import Backend, EnvironmentFault, ProviderError, RoleName, Session, SessionSpec, UsageError
from devloop.cli.models import allowed_models, check_priced, choose_models
from devloop.cli.settings import GOOGLE_KEY_FILE, MODEL_ROLES, Settings, variable
from devloop.concurrency import FairShare
from devloop.sandbox.sandbox import Sandbox


@dataclass(frozen=True)
class _NoModel:
    name: str
    cause: str

    async def open(self, spec: SessionSpec) -> Session:
        raise ProviderError(self.cause)


def built_in_backends(settings: Settings) -> list[Backend]:
    """Lists the back ends, the built-in agent first. If no model is set, each says so when it is asked."""
    profiles = _profiles(settings)
    try:
        models, on_request = choose_models(settings), allowed_models(settings)
    except UsageError as lack:
        return [_NoModel(name, str(lack)) for name in ("builtin", *profiles)]
    bare = Sandbox(isolated=settings.sandbox != "none").bare_workspace
    secrets = [settings.data_dir, Path.home(), Path(".env"), Path("devloop.toml"), settings.github_private_key_path]
    private = [Path(path) for path in (*secrets, os.environ.get(GOOGLE_KEY_FILE)) if path]
    slots = FairShare(settings.max_model_requests)
    return [
        BuiltinBackend(models, on_request=on_request, slots=slots),
        *(AcpBackend(profile, models, bare, on_request, private, Pacing(slots=slots)) for profile in profiles.values()),
    ]


def role_backends(
    settings: Settings, backends: Mapping[str, Backend], roles: Iterable[RoleName] = MODEL_ROLES
) -> dict[RoleName, str]:
    asking = [role for role in roles if role != "integrator"]  # which mostly does without a model
    return {role: one_of(*settings.of_role(role, "backend"), list(backends), "back ends") for role in asking}


def check_usable(backend: Backend, role: RoleName, settings: Settings) -> None:
    """Checks what can be known without starting it. Raises UsageError."""
    if isinstance(backend, _NoModel):
        raise UsageError(backend.cause)
    if isinstance(backend, BuiltinBackend | AcpBackend):
        check_priced([backend.models[role], *allowed_models(settings)], settings)
    if isinstance(backend, AcpBackend):
        if problem := backend.profile.mismatch(backend.models[role]):
            raise UsageError(problem)
        try:
            find(backend.profile, backend.private)
        except EnvironmentFault as fault:
            raise UsageError(str(fault)) from None


def _profiles(settings: Settings) -> dict[str, Profile]:
    profiles = dict(PROFILES)
    for name, agent in settings.agents.items():
        if name == "builtin":
            raise UsageError("In the setting `agents`, the name builtin is taken. Choose another.")
        if not (agent.command or name in PROFILES):
            raise UsageError(f"In the setting `agents`, {name} needs a `command`.")
        known = PROFILES.get(name) or Profile(name, agent.command)
        profiles[name] = replace(known, command=agent.command or known.command, env=agent.env, folders=agent.folders)
    return profiles


def one_of(setting: str, value: str | None, names: Sequence[str], kind: str) -> str:
    """Returns the name that a setting means, in whatever case it was typed. Raises UsageError."""
    typed = value or "builtin"
    if name := typed if typed in names else {name.lower(): name for name in names}.get(typed.lower()):
        return name
    near = "".join(f" Did you mean {name}?" for name in get_close_matches(typed.lower(), names, n=1))
    raise UsageError(f"{variable(setting)} is {typed!r}, but the {kind} are {', '.join(names)}.{near}")
