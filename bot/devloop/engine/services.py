"""Gathers what the engine works with."""

import asyncio
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Literal, TypeVar

from devloop.agents.pool import SessionPool
from devloop.api import Backend, Command, Role, Stack, TriagePolicy
from devloop.engine.plugins import Plugins
from devloop.engine.prompts import Prompts
from devloop.environments.environments import Environments
from devloop.product.objects import ObjectStore
from devloop.product.origins import RepositorySource
from devloop.records.base import Record, Tree
from devloop.records.design.model import Design, Sdd
from devloop.records.messages import Message
from devloop.records.prd.model import Prd
from devloop.records.roles.agent_state import RoleName
from devloop.records.state.project import Budgets
from devloop.records.state.snapshot import Snapshot
from devloop.sandbox.sandbox import Sandbox
from devloop.store import files
from devloop.store.git import Repository
from devloop.store.ledger import Ledger
from devloop.store.memory import Memory
from devloop.store.project_store import ProjectStore

RecordT = TypeVar("RecordT", bound=Record)


@dataclass(frozen=True)
class Options:
    """The operator's choices."""

    budgets: Budgets = field(default_factory=Budgets)
    daily_token_cap: int = 50_000_000
    require_approval: bool = False
    max_active_projects: int | None = None
    recovery: Literal["ask", "auto"] = "ask"
    backend: str = "builtin"
    triage_policy: str = "default"
    review: bool = True
    review_rounds: int = 2  # of repairs that reviewers' objections may cost a version
    role_backends: Mapping[RoleName, str] = field(default_factory=dict)  # for the roles that don't use `backend`


@dataclass(frozen=True)
class Services:
    """What all projects share."""

    plugins: Plugins
    sandbox: Sandbox
    environments: Environments
    options: Options = field(default_factory=Options)
    prompts: Prompts = field(default_factory=Prompts)
    clock: Callable[[], datetime] = lambda: datetime.now(UTC)
    sessions: SessionPool = field(default_factory=SessionPool)
    object_store: Callable[[Path], ObjectStore] = ObjectStore
    migrated_stack: Stack | None = None  # lays out the projects that came from format 1


@dataclass(frozen=True)
class Account:
    """What the projects of one company share."""

    memory: Memory
    ledger: Ledger


@dataclass(frozen=True)
class ProjectContext:
    """One project, with all that is needed to work on it."""

    store: ProjectStore
    services: Services
    account: Account
    objects: ObjectStore  # holds the product
    sources: Mapping[str, RepositorySource] = field(default_factory=dict)  # by the kind of origin
    landing: asyncio.Lock = field(default_factory=asyncio.Lock)  # held from a unit's verdict to its commit
    steered: asyncio.Event = field(default_factory=asyncio.Event)  # set when a message has been acted on

    @property
    def state(self) -> Snapshot:
        return self.store.state

    @property
    def prd(self) -> Prd:
        assert self.state.prd, "only the PM runs before there is a PRD"
        return self.state.prd

    @property
    def sdd(self) -> Sdd:
        assert self.state.sdd, "only the PM and the Architect run before there is a design"
        return self.state.sdd

    @property
    def git(self) -> Repository:
        return self.store.git

    @property
    def options(self) -> Options:
        return self.services.options

    @property
    def prompts(self) -> Prompts:
        return self.services.prompts

    @property
    def commands(self) -> list[Command]:
        return list(self.services.plugins.commands.values())

    @property
    def policy(self) -> TriagePolicy:
        return self.services.plugins.triage_policies[self.options.triage_policy]

    @property
    def stacks(self) -> Mapping[str, Stack]:
        if self.state.change.is_migrated and self.services.migrated_stack:
            return dict.fromkeys(self.sdd.design.stacks, self.services.migrated_stack)
        return self.services.plugins.stacks

    def stack(self, design: Design) -> Stack:
        """Returns the stack that lays out a design, which is its entry's."""
        return self.stacks[design.unit(design.entry).stack]

    def role(self, name: RoleName) -> Role[Any]:
        return self.services.plugins.all_roles[name]

    def backend(self, role: RoleName) -> Backend:
        return self.services.plugins.backends[self.options.role_backends.get(role, self.options.backend)]

    def path(self, relative: str) -> Path:
        return self.store.folder.root / relative

    async def read(self, path: str, kind: type[RecordT]) -> RecordT:
        return await asyncio.to_thread(self.store.folder.read, path, kind)

    async def messages(self) -> list[Message]:
        return await asyncio.to_thread(self.store.folder.messages)

    async def read_folder(self, folder: str) -> Tree:
        return await asyncio.to_thread(files.read_folder, self.path(folder))
