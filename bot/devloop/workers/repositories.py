"""Keeps, on a worker, the commits that coordinators have sent, and runs jobs on them."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager
from datetime import datetime
from pathlib import Path

import structlog

from devloop.environments.environments import ENVIRONMENTS_KEPT
from devloop.product.objects import ObjectStore
from devloop.records.errors import EnvironmentFault
from devloop.records.proof.checks import InstallFailed
from devloop.sandbox.folder_cache import FolderCache
from devloop.store.redaction import for_log
from devloop.workers.protocol import BaseId, BaseMissing, FailedInstall, Job, Result, RunJob, TakeBase

log = structlog.get_logger()

RunOnStore = Callable[[ObjectStore, Job], Awaitable[Result]]

_BASES = "bases"  # has an empty file for each base that arrived whole


class Repositories:
    def __init__(self, cache_dir: Path, run: RunOnStore) -> None:
        self._cache = FolderCache(cache_dir.resolve() / "received")
        self._run = run

    async def take_base(self, request: TakeBase, bundle: Path | None) -> BaseMissing | None:
        """Stores a base. With no bundle, it only says whether the base is missing."""
        async with self._folder(request.repository) as folder:
            if bundle:
                if request.on_top_of and _missing(folder, request.on_top_of):
                    raise EnvironmentFault("Its cache was emptied while the repository was on its way.")
                await _store(folder).unbundle(bundle)
                (folder / _BASES / request.base).touch()
                log.info("Base received", base=request.base[:12], bytes=(await asyncio.to_thread(bundle.stat)).st_size)
            return _missing(folder, request.base)

    async def run(self, request: RunJob, bundle: Path) -> Result | FailedInstall | BaseMissing:
        async with self._folder(request.repository) as folder:
            if missing := _missing(folder, request.base):
                return missing
            await (store := _store(folder)).unbundle(bundle)
            try:
                return await self._run(store, request.job)
            except InstallFailed as failure:
                return FailedInstall(message=for_log(str(failure)))

    async def clean_up(self, now: datetime) -> None:
        """Drops the repositories that have had no job lately."""
        await asyncio.to_thread(self._cache.drop_unused, (now - ENVIRONMENTS_KEPT).timestamp())

    @asynccontextmanager
    async def _folder(self, repository: str) -> AsyncIterator[Path]:
        async def lay_out(folder: Path) -> None:
            (folder / _BASES).mkdir()

        async with self._cache.using(repository, lay_out) as folder:
            yield folder


def _store(folder: Path) -> ObjectStore:
    return ObjectStore(folder / f"{folder.name}.git")  # its name keeps its installs apart from other repositories'


def _missing(folder: Path, base: BaseId) -> BaseMissing | None:
    if (folder / _BASES / base).exists():
        return None
    latest = max((folder / _BASES).iterdir(), key=lambda path: path.stat().st_mtime, default=None)
    return BaseMissing(latest=latest.name if latest else None)
