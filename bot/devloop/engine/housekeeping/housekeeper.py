"""Runs the scheduled jobs. Each reads the clock and decides for itself, so the scheduler is only an alarm clock."""

import asyncio
import math
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator, Mapping
from contextlib import asynccontextmanager, contextmanager, suppress
from datetime import date, datetime, timedelta, tzinfo

import structlog
from apscheduler.schedulers.asyncio import AsyncIOScheduler

from devloop.concurrency import finish_in_thread
from devloop.engine.engine import Engine
from devloop.engine.housekeeping import tidying
from devloop.engine.housekeeping.cache_limit import CacheLimit
from devloop.engine.housekeeping.nights import HOUR, LastRun, latest_night
from devloop.engine.inbox.resume import expire_tokens
from devloop.records.state.snapshot import Snapshot
from devloop.store import files

log = structlog.get_logger()

Chore = Callable[[datetime], Awaitable[None]]  # is given the time

IDLE_AFTER = timedelta(minutes=30)
HOOK_LIMIT_S = 60
_ROUND_GAP_S = 300


class Housekeeper:
    """Cleans up after a running engine. `chores` are the nightly clean-ups of parts that it doesn't know."""

    def __init__(
        self,
        engine: Engine,
        zone: tzinfo,
        chores: Mapping[str, Chore] | None = None,
        *,
        compress_all: bool = False,
        cache_max_gb: float = math.inf,
    ) -> None:
        self._cache_limit = CacheLimit(engine, cache_max_gb)
        self._compress_all = compress_all
        self._engine = engine
        self._zone = zone
        self._chores = {
            "leftovers": self._drop_leftovers,
            "sandbox": engine.services.sandbox.clean_up,
            "environments": engine.services.environments.clean_up,
            **(chores or {}),
        }
        self._record = engine.data.path / "housekeeping.json"
        self._cleaning, self._on_round = asyncio.Lock(), asyncio.Lock()

    @asynccontextmanager
    async def scheduled(self) -> AsyncIterator[AsyncIOScheduler]:
        """Schedules both jobs, and also runs them at once, to catch up on the time that the server was down."""
        scheduler = AsyncIOScheduler(timezone=self._zone, job_defaults={"misfire_grace_time": None, "coalesce": True})
        now = datetime.now(self._zone)
        scheduler.add_job(_quietly, "cron", [self.clean_up], id="clean-up", hour=HOUR, next_run_time=now)
        scheduler.add_job(_quietly, "interval", [self.make_round], id="round", seconds=_ROUND_GAP_S, next_run_time=now)
        scheduler.start()
        try:
            yield scheduler
        finally:
            scheduler.shutdown()
            await asyncio.sleep(0)  # it cancels its jobs in the loop's next turn
            async with self._cleaning, self._on_round:  # they must have ended before the data folder is let go
                pass

    async def clean_up(self) -> None:
        """Cleans up once for each night. One run makes up for missed nights; one cut short is not recorded."""
        async with self._cleaning:
            now, failed = self._engine.services.clock(), list[str]()
            if (night := latest_night(now, self._zone)) == await asyncio.to_thread(self._last_night):
                return
            for project_id in await asyncio.to_thread(self._engine.data.project_ids):
                with _contained(project_id, failed):
                    await self._run_hooks(await self._tidy(project_id, now, failed), failed)
            for name, chore in self._chores.items():
                with _contained(name, failed):
                    await chore(now)
            run = LastRun(night=night, ended_at=self._engine.services.clock(), failed=failed)
            await finish_in_thread(files.replace, self._record, run.to_file())
            log.info("cleaned up", night=str(night), failed=failed)

    async def make_round(self) -> None:
        async with self._on_round:
            self._engine.release_idle(IDLE_AFTER)
            await self._engine.services.sessions.sweep(self._engine.services.clock() - IDLE_AFTER)
            for project_id in [each.id for each in self._engine.catalog if each.blocked_reason == "recovery"]:
                with _contained(project_id, []):
                    async with self._engine.borrowed(project_id) as store, store.step() as step:
                        expire_tokens(step)
            await self._cache_limit.enforce()

    async def _tidy(self, project_id: str, now: datetime, failed: list[str]) -> Snapshot:
        def tidy(state: Snapshot) -> None:
            store.folder.check()  # the state may have been read before the files were damaged
            compress = [tidying.compress_runs] if self._compress_all or state.project.compress_old_runs else []
            for job in (tidying.mark_archived, tidying.trim_stream, tidying.drop_snapshots, *compress):
                with _contained(f"{project_id} {job.__name__}", failed):
                    job(store.folder, state, now)
            tidying.drop_leftovers(store.folder.root, now)

        async with self._engine.borrowed(project_id) as store, store.between_steps():
            await finish_in_thread(tidy, store.state)
            return store.state

    async def _run_hooks(self, state: Snapshot, failed: list[str]) -> None:
        for name, hook in self._engine.services.plugins.cleanups.items():
            with _contained(f"{state.project.id} {name}", failed):
                async with asyncio.timeout(HOOK_LIMIT_S):
                    await hook.clean_up(state)

    async def _drop_leftovers(self, now: datetime) -> None:
        await finish_in_thread(tidying.drop_leftovers, self._engine.data.path, now)

    def _last_night(self) -> date | None:
        with suppress(OSError, ValueError):
            return LastRun.model_validate_json(self._record.read_bytes()).night
        return None


@contextmanager
def _contained(what: str, failed: list[str]) -> Iterator[None]:
    try:
        yield
    except Exception as error:
        failed.append(what)
        log.error("housekeeping failed", what=what, cause=str(error), exc_info=not isinstance(error, OSError))


async def _quietly(job: Callable[[], Awaitable[None]]) -> None:
    """Runs a job and swallows its cancellation, which APScheduler would log as a failure at shutdown."""
    with suppress(asyncio.CancelledError), _contained(job.__name__, []):
        await job()
