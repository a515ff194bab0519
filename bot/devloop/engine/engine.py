"""The engine as the rest of DevLoop sees it: create a project, send it a message, watch it."""

import asyncio
import secrets
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager
from datetime import datetime, timedelta
from pathlib import Path
from weakref import WeakValueDictionary

import structlog

from devloop.api import Command
from devloop.concurrency import finish_in_thread, stop_all, uninterrupted
from devloop.engine.admission import Admission
from devloop.engine.catalog_scan import has_work, scan_catalog
from devloop.engine.deletion import Deletions, Forget, check_deletable
from devloop.engine.listeners import Listeners
from devloop.engine.runner import Runner
from devloop.engine.services import Account, ProjectContext, Services
from devloop.product.objects import ObjectStore
from devloop.product.origins import RepositorySource
from devloop.records import events
from devloop.records.logs import Event
from devloop.records.messages import Message, check_text
from devloop.records.state.progress import Commit, Progress
from devloop.records.state.project import NewProject, Project
from devloop.records.state.snapshot import Snapshot
from devloop.records.state.units import Units
from devloop.records.text import one_line
from devloop.store import files, journal, layout
from devloop.store.catalog import Catalog, Cursor, Entry
from devloop.store.data_dir import DataDir
from devloop.store.folder import ProjectFolder
from devloop.store.ledger import Ledger
from devloop.store.memory import Memory
from devloop.store.project_store import ProjectStore
from devloop.store.redaction import redact_text

log = structlog.get_logger()

_WAKE_INTERVAL_S = 0.25
_SCAN_GAP_S = 600
_ENDS = ("shipped", "shipped-final", "abandoned", "answered", "declined")


class Engine:
    """Runs all the projects of one data folder. `devloop.projects.Projects` describes what others may ask of it."""

    def __init__(self, data: DataDir, services: Services) -> None:
        self.data = data
        self.services = services
        self.catalog = Catalog()
        self._runners: dict[str, Runner] = {}
        self._last_used: dict[str, datetime] = {}
        self._lending, self._lent = asyncio.Lock(), set[str]()
        self._sources: dict[str, RepositorySource] = {}
        self._stores: WeakValueDictionary[Path, ObjectStore] = WeakValueDictionary()
        self._accounts: dict[str, Account] = {}
        self._listeners = Listeners(list(services.plugins.listeners.values()))
        self._listeners.subscribe(self._update_catalog)
        self._admission = Admission(services.options.max_active_projects)
        self._creating = asyncio.Lock()
        self._deletions = Deletions(data)

    @property
    def data_path(self) -> Path:
        return self.data.path

    @property
    def commands(self) -> list[Command]:
        return list(self.services.plugins.commands.values())

    def now(self) -> datetime:
        return self.services.clock()

    @asynccontextmanager
    async def running(self) -> AsyncIterator["Engine"]:
        """Own the data folder. On the way out, running agents are paused and their sandboxes ended."""
        with self.data.owned():
            for project_id in await finish_in_thread(self._deletions.unfinished):
                with _contained(project_id, "a deletion could not be finished"):
                    await self._deletions.finish(project_id)
            self.catalog = await finish_in_thread(scan_catalog, self.data, _finish_step)
            async with self._listeners.running():
                watches = [asyncio.create_task(self._wake_on_request()), asyncio.create_task(self._scan_again())]
                try:
                    async with self.stopping_first():
                        yield self
                finally:
                    await stop_all(watches)

    @asynccontextmanager
    async def stopping_first(self) -> AsyncIterator[None]:
        """Stops the projects for good on the way out, so that none takes the closing of its source for an outage."""
        try:
            yield
        finally:
            self._admission.close()
            await stop_all(self._tasks())

    async def create(self, request: NewProject) -> Project:
        check_text(request.text, "requirement")
        request = request.but(text=redact_text(request.text), name=redact_text(request.name))  # before a name is cut
        async with self._creating:
            if request.origin.key and (known := self.data.find(request.origin.key)):
                return self.snapshot(known).project
            folder = await asyncio.to_thread(self.data.new_folder, request.company_id, request.origin.key)
            state = self._first_state(request, folder)
            project = state.project
            first = Message(
                id="requirement",
                kind="requirement",
                author=request.owner,
                text=request.text,
                at=project.created_at,
                references=request.references or None,
            )
            await asyncio.to_thread(folder.deliver, first)
            runner = self._adopt(folder, state, interrupted=False)
            self._last_used[project.id] = project.created_at
            async with runner.ctx.store.step(first=True) as step:
                step.set_progress(feedback=request.comments)
                step.write(".gitignore", layout.GITIGNORE)
                step.commit(Commit(kind="init", subject="init: a new project", author="devloop", paths=[".gitignore"]))
                step.log("human", "project_created", f"{request.owner} created {project.name}")
                step.emit(events.ProjectCreated(name=project.name, owner=project.owner))
        runner.wake()
        return project

    async def send(self, project_id: str, message: Message) -> bool:
        check_text(message.text, "comment")
        is_new = await asyncio.to_thread(self._runner(project_id).ctx.store.folder.deliver, message)
        self._runner(project_id).wake()
        return is_new

    async def delete(self, project_id: str) -> None:
        if project_id in self._deletions.unfinished():
            return await uninterrupted(self._deletions.finish(project_id))
        check_deletable(self.project(project_id))
        async with self._lending:  # housekeeping may be at work in its folder
            # It may still be making its last tag, or reading a message that takes it up again.
            while (runner := self._runners.get(project_id)) and runner.task and not runner.task.done():
                check_deletable(runner.state.project)
                await asyncio.wait([runner.task], timeout=_WAKE_INTERVAL_S)
            self._deletions.begin(self.project(project_id))  # with no await, so that nothing can wake it in between
            self._runners.pop(project_id, None)
            self._last_used.pop(project_id, None)
            self.catalog.forget(project_id)
            self.services.sessions.close_project(project_id)
        return await uninterrupted(self._deletions.finish(project_id))

    async def drop_unused_repositories(self) -> None:
        """Removes the object stores that no project has any more. Raises if a project's record can't be read."""

        def drop() -> None:
            used = {self.data.objects(self.data.folder(each).project()) for each in self.data.project_ids()}
            for store in set(self.data.repositories.glob("*.git")) - used:
                self._stores.pop(store, None)
                files.move(store, store.with_name(f"{store.stem}.{secrets.token_hex(4)}.dropped"))  # whole or gone

        async with self._creating:
            await finish_in_thread(drop)
        for dropped in await asyncio.to_thread(lambda: list(self.data.repositories.glob("*.dropped"))):
            await finish_in_thread(files.remove, dropped)

    def on_deletion(self, forget: Forget) -> None:
        self._deletions.hooks.append(forget)

    def snapshot(self, project_id: str) -> Snapshot:
        runner = self._runners.get(project_id)
        return runner.state if runner else self.data.folder(project_id).snapshot()

    def phase(self, project_id: str) -> str | None:
        runner = self._runners.get(project_id)
        return runner.phase if runner else None

    def project(self, project_id: str) -> Project:
        runner = self._runners.get(project_id)
        return runner.state.project if runner else self.data.folder(project_id).project()

    def folder(self, project_id: str) -> ProjectFolder:
        found, runner = self.data.folder(project_id), self._runners.get(project_id)  # raises if it was removed
        return runner.ctx.store.folder if runner else found  # a runner's has parsed the inbox already

    def find(self, origin_key: str) -> str | None:
        return self.data.find(origin_key)

    def newest(self, limit: int, *, before: Cursor | None = None, status: str | None = None) -> list[Entry]:
        return self.catalog.newest(limit, before=before, status=status)

    def count(self, status: str | None = None) -> int:
        return self.catalog.count(status)

    def cost_usd(self) -> float:
        return self.catalog.cost_usd

    def subscribe(self, callback: Callable[[Event], None]) -> None:
        self._listeners.subscribe(callback)

    def before_each_round(self, hook: Callable[[str], Awaitable[None]]) -> None:
        self._listeners.add_round_hook(hook)

    def add_source(self, origin_kind: str, source: RepositorySource) -> None:
        self._sources[origin_kind] = source

    def object_store(self, project: Project) -> ObjectStore:
        path = self.data.objects(project)  # projects on one repository share what its store remembers
        return self._stores.get(path) or self._stores.setdefault(path, self.services.object_store(path))

    async def restore_queue(self) -> None:
        """Give queued projects their places back, and wake none. Call it before any message can arrive."""
        self._line_up(await self._left_with_work())

    async def pick_up(self) -> None:
        """Look at every project that an earlier owner left with work to do or messages to read."""
        self._line_up(runners := await self._left_with_work())
        for runner in runners:
            runner.wake()

    async def at_rest(self, project_id: str | None = None) -> None:
        """Wait until the project, or every project, has nothing more to do by itself. One in the queue is at rest."""
        while tasks := [task for task in self._tasks() if project_id in (None, task.get_name())]:
            await asyncio.wait(tasks)
            await asyncio.sleep(0)  # a runner that stopped on an error wakes itself if a message came meanwhile

    @asynccontextmanager
    async def borrowed(self, project_id: str) -> AsyncIterator[ProjectStore]:
        """Lends a project's store to housekeeping, without waking the project or keeping it in memory."""
        async with self._lending:
            if project_id not in self._runners:
                folder = await asyncio.to_thread(self.data.folder, project_id)
                state = await asyncio.to_thread(folder.check)
                if project_id not in self._runners:
                    self._adopt(folder, state, interrupted=state.project.at_work)
            self._lent.add(project_id)
            try:
                yield self._runners[project_id].ctx.store
            finally:
                self._lent.discard(project_id)
                if project_id not in self._last_used:
                    del self._runners[project_id]

    def release_idle(self, idle: timedelta) -> list[str]:
        """Forget the projects that have been idle for so long. They are read again when they are next spoken to."""
        now = self.services.clock()
        old = [key for key, at in self._last_used.items() if now - at >= idle and key not in self._lent]
        released = [project_id for project_id in old if _is_all_on_disk(self._runners[project_id])]
        for project_id in released:
            del self._runners[project_id], self._last_used[project_id]
        return released

    def _tasks(self) -> list[asyncio.Task[None]]:
        return [runner.task for runner in self._runners.values() if runner.task and not runner.task.done()]

    def _runner(self, project_id: str) -> Runner:
        if project_id not in self._runners:
            folder = self.data.folder(project_id)
            state = folder.check()
            self._adopt(folder, state, interrupted=state.project.at_work)
        self._last_used[project_id] = self.services.clock()
        return self._runners[project_id]

    def _publish(self, event: Event) -> None:
        self._last_used[event.project_id] = self.services.clock()
        self._listeners.publish(event)

    def _update_catalog(self, event: Event) -> None:
        if event.name.startswith("project.") and (runner := self._runners.get(event.project_id)):
            self.catalog.note(runner.state.project)

    def _adopt(self, folder: ProjectFolder, state: Snapshot, *, interrupted: bool) -> Runner:
        company_id = state.project.company_id
        if company_id not in self._accounts:
            company = self.data.company(company_id)
            self._accounts[company_id] = Account(Memory(company / "memory" / "devloop"), Ledger(company / "spend.json"))
        store = ProjectStore(folder, state, self.services.clock, self._publish)
        objects = self.object_store(state.project)
        ctx = ProjectContext(store, self.services, self._accounts[company_id], objects, self._sources)
        runner = Runner(ctx, self._listeners, self._admission, interrupted=interrupted)
        self._runners[state.project.id] = runner
        return runner

    def _first_state(self, request: NewProject, folder: ProjectFolder) -> Snapshot:
        options, now = self.services.options, self.services.clock()
        project = Project(
            **dict(request.budgets or options.budgets),
            id=folder.root.name,
            company_id=request.company_id,
            name=one_line(request.name or request.text.strip().splitlines()[0].strip("# "), 80),
            mode=request.mode,
            root_path=str(folder.root),
            created_at=now,
            updated_at=now,
            owner=request.owner,
            origin=request.origin,
            repository=request.repository,
            is_new=request.is_new or not request.repository,
            models=request.models,
            require_approval=options.require_approval if request.require_approval is None else request.require_approval,
        )
        units = Units(project_id=project.id, l2_budget=project.l2_budget)
        return Snapshot(project=project, units=units, progress=Progress(messages_read=1))

    async def _left_with_work(self) -> list[Runner]:
        unsettled = sorted(entry.id for entry in self.catalog if not entry.idle_since_ns)
        return [self._runner(project_id) for project_id in await asyncio.to_thread(self._with_work, unsettled)]

    def _line_up(self, runners: list[Runner]) -> None:
        for runner in runners:
            if runner.state.project.blocked_reason == "queued" and (since := runner.state.progress.queued_at):
                self._admission.line_up(runner.state.project.id, since, runner.wake)

    def _with_work(self, project_ids: list[str]) -> list[str]:
        found = []
        for project_id in project_ids:
            with _contained(project_id, "a project could not be read"):
                if has_work(self.data.folder(project_id)):
                    found.append(project_id)
        return found

    async def _scan_again(self) -> None:
        """Rescans the data folder now and then, for added or removed projects and for a quicker next start."""
        while True:
            await asyncio.sleep(_SCAN_GAP_S)
            self.catalog = await finish_in_thread(scan_catalog, self.data)
            for project_id in self._last_used:  # they may have moved on meanwhile
                if (runner := self._runners.get(project_id)) and runner.state.progress.last_event_id:  # it was created
                    self.catalog.note(runner.state.project)

    async def _wake_on_request(self) -> None:
        """Wakes the projects for which another process, such as `devloop say`, has left a message.

        It also deletes those that `devloop delete` has asked it to.
        """
        while True:
            for project_id in await finish_in_thread(self.data.take_wake_requests):
                with _contained(project_id, "a project could not be woken"):
                    self._runner(project_id).wake()
            for project_id in await finish_in_thread(self._deletions.requested):
                with _contained(project_id, "a project could not be deleted"):
                    try:
                        await self.delete(project_id)
                    finally:
                        self._deletions.drop_request(project_id)
            await asyncio.sleep(_WAKE_INTERVAL_S)


@asynccontextmanager
async def closing_sessions(engine: Engine) -> AsyncIterator[None]:
    """Closes a project's sessions when it ends, and all on exit. Enter it before the engine runs."""

    def on_event(event: Event) -> None:
        if event.name == "project.state" and event.data["to"] in _ENDS:
            engine.services.sessions.close_project(event.project_id)

    engine.subscribe(on_event)
    try:
        yield
    finally:
        await engine.services.sessions.close()


def _finish_step(root: Path) -> None:
    with _contained(root.name, "a project could not be opened"):
        journal.finish(root)


def _is_all_on_disk(runner: Runner) -> bool:
    """Says whether the runner can be dropped: it is not at work, queued, or in a stop that was not stored."""
    project, is_busy = runner.state.project, runner.task and not runner.task.done()
    has_unstored_stop = runner.state is not runner.ctx.state
    return not (is_busy or project.at_work or project.blocked_reason == "queued" or has_unstored_stop)


@contextmanager
def _contained(project_id: str, failure: str) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        log.error(failure, project=project_id, cause=str(error), exc_info=not isinstance(error, OSError))
