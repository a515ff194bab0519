"""What the GitHub side, the web server and publishing may ask of the engine."""

from collections.abc import Awaitable, Callable, Sequence
from datetime import datetime
from pathlib import Path
from typing import Protocol

from devloop.api import Command
from devloop.product.objects import ObjectStore
from devloop.product.origins import RepositorySource
from devloop.records.logs import Event
from devloop.records.messages import Message
from devloop.records.project import NewProject, Project
from devloop.records.snapshot import Snapshot
from devloop.store.catalog import Cursor, Entry
from devloop.store.folder import ProjectFolder


class Projects(Protocol):
    """Creates projects, sends them messages and reads them. `create` and `send` are the only ways to change one."""

    @property
    def data_path(self) -> Path:
        """Return the data folder, in which callers may keep files of their own."""

    @property
    def commands(self) -> Sequence[Command]:
        """Return the commands that a message may hold."""

    def now(self) -> datetime:
        """Return the time by the engine's clock, which messages are dated with."""

    async def create(self, request: NewProject) -> Project:
        """Start a project, or return the one that already has the request's origin key."""

    async def send(self, project_id: str, message: Message) -> bool:
        """Store a message in a project's inbox, and say whether it is new."""

    def subscribe(self, callback: Callable[[Event], None]) -> None:
        """Have every event passed to `callback` once it is on disk."""

    def before_each_round(self, hook: Callable[[str], Awaitable[None]]) -> None:
        """Have `hook` awaited with a project's id before each of its rounds, which then reads what it sent."""

    def add_source(self, origin_kind: str, source: RepositorySource) -> None:
        """Have `source` fetch for the changes of this kind of origin. Call it before any of them is woken.

        It is asked when a change begins, when it is woken after a version or resumed, and after a `merge` message.
        """

    def object_store(self, repository: str) -> ObjectStore:
        """Return the store that holds the product's commits, for a project's `repository`."""

    def snapshot(self, project_id: str) -> Snapshot:
        """Return a project's whole state. Raises NoSuchProject, as `project` and `folder` do."""

    def project(self, project_id: str) -> Project:
        """Return a project's own record, which is far cheaper than a snapshot."""

    def folder(self, project_id: str) -> ProjectFolder:
        """Return a project's folder, for reading its logs and documents."""

    def find(self, origin_key: str) -> str | None:
        """Return the id of the project that was created with this origin key. It blocks."""

    def ids(self) -> list[str]:
        """List the projects that are on disk. It blocks."""

    def newest(self, limit: int, *, before: Cursor | None = None, status: str | None = None) -> list[Entry]:
        """List projects from memory, newest first."""

    def count(self, status: str | None = None) -> int:
        """Count the projects that have this status, or all of them."""

    def cost_usd(self) -> float:
        """Add up what all projects have spent, where a price is known."""
