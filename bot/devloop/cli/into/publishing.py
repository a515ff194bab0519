"""Publishes the projects of `devloop run --into DIR` to their folders."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress

import structlog

from devloop.cli.into.folder import ORIGIN, Folder
from devloop.cli.into.source import FolderSource, save_text, upstream_of
from devloop.cli.into.text import save_trouble, trouble_notice, trouble_of
from devloop.concurrency import finish_in_thread, stop_all
from devloop.engine.engine import Engine
from devloop.git import GitError
from devloop.publish.errors import Delayed, Stopped
from devloop.publish.lookout import Lookout
from devloop.publish.pushing import publish_change
from devloop.records.logs import Event
from devloop.records.messages import Notice
from devloop.store.data_dir import NoSuchProject

log = structlog.get_logger()

_NEWS = ("git.tagged", "project.resume_requested")
_UNREADABLE = (OSError, ValueError, NoSuchProject)  # one such project must not keep the others from being watched


class Folders:
    """Keeps each such project and its folder level, with one task for a project that has news."""

    def __init__(self, engine: Engine) -> None:
        self._engine = engine
        self._lookout = Lookout(self._wake)
        self._tasks: dict[str, asyncio.Task[None]] = {}
        self._woken: set[str] = set()
        self._resumed: set[str] = set()
        self._closed = False

    async def look(self, project_id: str) -> None:
        """Puts the folder's new commits in the project's inbox."""
        if self._looks_after(project_id):
            self._lookout.ask(project_id)
            await asyncio.wait([self._tasks[project_id]])

    async def at_rest(self) -> None:
        """Waits until a project and its folder are both at rest, since each can give the other more to do."""
        await self._engine.at_rest()
        while self._tasks:
            await asyncio.wait(list(self._tasks.values()))
            await self._engine.at_rest()

    async def watch(self, gap_s: float) -> None:
        """Polls the folders, since they send no webhook.

        No such project can be added while this process owns the data folder.
        """
        watched = [each.id for each in self._engine.catalog if each.origin == ORIGIN and self._looks_after(each.id)]
        while True:
            for project_id in watched:
                await self.look(project_id)
            watched = [id_ for id_ in watched if not self._has_ended(id_)]
            await asyncio.sleep(gap_s)

    async def before_round(self, project_id: str) -> None:
        if self._looks_after(project_id):
            await self._lookout.before_round(project_id)

    def on_event(self, event: Event) -> None:
        if event.name in _NEWS and self._looks_after(event.project_id):
            if event.name == "project.resume_requested":
                self._resumed.add(event.project_id)
            self._wake(event.project_id)

    async def close(self) -> None:
        """Stops following the projects. The engine stops after this, and its last events must start nothing."""
        self._closed = True
        self._woken.clear()
        await stop_all(self._tasks.values())

    def _looks_after(self, project_id: str) -> bool:
        with suppress(*_UNREADABLE):
            return not self._closed and Folder.of(self._engine.snapshot(project_id).project) is not None
        return False

    def _has_ended(self, project_id: str) -> bool:
        with suppress(*_UNREADABLE):
            return self._engine.snapshot(project_id).project.ended
        return False

    def _wake(self, project_id: str) -> None:
        self._woken.add(project_id)
        if project_id not in self._tasks:
            self._tasks[project_id] = asyncio.create_task(self._serve(project_id))

    async def _serve(self, project_id: str) -> None:
        while project_id in self._woken:
            self._woken.discard(project_id)
            try:
                await self._note(project_id, await self._try(project_id))
            except Exception:
                log.exception("folder.failed", project=project_id)
        del self._tasks[project_id]

    async def _try(self, project_id: str) -> Notice | None:
        try:
            await self._publish(project_id)
        except (Stopped, Delayed, GitError, OSError) as error:
            return trouble_notice(error)
        return None

    async def _publish(self, project_id: str) -> None:
        project = self._engine.snapshot(project_id).project
        insist = project_id in self._resumed
        self._resumed.discard(project_id)
        with self._lookout.attempt(project_id) as looked:
            await finish_in_thread(save_text, project)
            await publish_change(self._engine, project_id, upstream_of(project), insist=insist, looked=looked)

    async def _note(self, project_id: str, trouble: Notice | None) -> None:
        project = self._engine.snapshot(project_id).project
        if trouble != await asyncio.to_thread(trouble_of, project):
            await finish_in_thread(save_trouble, project, trouble)
            if trouble:
                log.info("folder.not_updated", project=project_id, cause=trouble.log)


@asynccontextmanager
async def publishing(engine: Engine, *, watch_gap_s: float | None = None) -> AsyncIterator[Folders]:
    folders = Folders(engine)
    engine.add_source(ORIGIN, FolderSource(engine))
    engine.subscribe(folders.on_event)
    engine.before_each_round(folders.before_round)
    watches = [] if watch_gap_s is None else [asyncio.create_task(folders.watch(watch_gap_s))]
    try:
        yield folders
    finally:
        await stop_all(watches)
        await folders.close()
