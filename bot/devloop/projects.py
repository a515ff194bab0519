"""Defines what the GitHub side, the web server and publishing may ask of the engine."""

from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Protocol

from devloop.api import Command
from devloop.product.objects import ObjectStore
from devloop.product.origins import RepositorySource
from devloop.records.logs import Event
from devloop.records.messages import Message
from devloop.records.state.project import NewProject, Project
from devloop.records.state.snapshot import Snapshot
from devloop.store.catalog import Cursor, Entry
from devloop.store.folder import ProjectFolder


class Projects(Protocol):
    """Creates projects, sends them messages and reads them. Only `create`, `send` and `delete` change one."""

    @property
    def data_path(self) -> Path:
        """Returns the data folder, in which callers may keep files of their own."""

    @property
    def commands(self) -> Sequence[Command]:
        """Returns the commands that a message may hold."""

    def now(self) -> datetime:
        """Returns the time by the engine's clock, which messages are dated with."""

    async def create(self, request: NewProject) -> Project:
        """Starts a project, or returns the one that already has the request's origin key."""

    async def send(self, project_id: str, message: Message) -> bool:
        """Stores a message in a project's inbox, and says whether it is new."""

    async def delete(self, project_id: str) -> None:
        """Removes a project from the data folder. Raises ProjectActive unless it has ended or is paused."""

    def on_deletion(self, forget: Callable[[str], Awaitable[None]]) -> None:
        """Has `forget` awaited with the id of each project that is deleted, once it can no longer be read."""

    def subscribe(self, callback: Callable[[Event], None]) -> None:
        """Has every event passed to `callback` once it is on disk."""

    def before_each_round(self, hook: Callable[[str], Awaitable[None]]) -> None:
        """Has `hook` awaited with a project's id before each of its rounds, which then reads what it sent."""

    def add_source(self, origin_kind: str, source: RepositorySource) -> None:
        """Has `source` fetch for the changes of this kind of origin. Call it before any of them is woken.

        It is asked when a change begins, when it is woken after a version or resumed, and after a `merge` message.
        """

    def object_store(self, project: Project) -> ObjectStore:
        """Returns the store that holds the commits of a project's product."""

    def snapshot(self, project_id: str) -> Snapshot:
        """Returns a project's whole state. Raises NoSuchProject, as `project` and `folder` do."""

    def phase(self, project_id: str) -> str | None:
        """Names the phase that a project is running, such as `build`."""

    def project(self, project_id: str) -> Project:
        """Returns a project's own record, which is far cheaper than a snapshot."""

    def folder(self, project_id: str) -> ProjectFolder:
        """Returns a project's folder, for reading its logs and documents."""

    def find(self, origin_key: str) -> str | None:
        """Returns the id of the project that was created with this origin key. It blocks."""

    def newest(self, limit: int, *, before: Cursor | None = None, status: str | None = None) -> list[Entry]:
        """Lists projects from memory, newest first."""

    def count(self, status: str | None = None) -> int:
        """Counts the projects that have this status, or all of them."""

    def cost_usd(self) -> float:
        """Adds up what all projects have spent, where a price is known."""
