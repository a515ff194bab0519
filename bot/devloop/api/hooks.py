"""Lists the hooks, and describes the listeners and clean-ups that two of them register."""

from collections.abc import Sequence
from typing import Any, Protocol

import pluggy

from devloop.api.agents import Backend
from devloop.api.commands import Command
from devloop.api.roles import Reviewer, Role, TriagePolicy
from devloop.api.stacks import RecipeRule, Stack
from devloop.records.logs import Event
from devloop.records.state.snapshot import Snapshot

hookimpl = pluggy.HookimplMarker("devloop")
_hookspec = pluggy.HookspecMarker("devloop")


class Listener(Protocol):
    """Is told each event once it is on disk. If it fails, that is logged and harms nothing else."""

    @property
    def name(self) -> str: ...

    async def on_event(self, event: Event) -> None: ...


class Cleanup(Protocol):
    """Is called for each project in the nightly clean-up. If it fails, that is logged and harms nothing else."""

    @property
    def name(self) -> str: ...

    async def clean_up(self, snapshot: Snapshot) -> None: ...


class Hooks(Protocol):
    """Lists the hooks, any of which a plugin may implement with `@hookimpl`.

    An object replaces a built-in of the same name.
    """

    @_hookspec
    def devloop_roles(self) -> Sequence[Role[Any]]: ...

    @_hookspec
    def devloop_reviewers(self) -> Sequence[Reviewer]: ...

    @_hookspec
    def devloop_backends(self) -> Sequence[Backend]: ...

    @_hookspec
    def devloop_stacks(self) -> Sequence[Stack]: ...

    @_hookspec
    def devloop_recipe_rules(self) -> Sequence[RecipeRule]: ...

    @_hookspec
    def devloop_triage_policies(self) -> Sequence[TriagePolicy]: ...

    @_hookspec
    def devloop_commands(self) -> Sequence[Command]: ...

    @_hookspec
    def devloop_listeners(self) -> Sequence[Listener]: ...

    @_hookspec
    def devloop_cleanups(self) -> Sequence[Cleanup]: ...
