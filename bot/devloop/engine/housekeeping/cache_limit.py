"""Keeps cached environments, checkouts and repositories within the operator's limit on their disk."""

import asyncio
import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import structlog

from devloop.concurrency import finish_in_thread
from devloop.engine.engine import Engine
from devloop.sandbox.folder_cache import FolderCache

log = structlog.get_logger()

_CACHES = ("environments", "checkouts", "repositories")


class CacheLimit:
    def __init__(self, engine: Engine, max_gb: float = math.inf) -> None:
        self._engine = engine
        self._max_bytes = max_gb * 10**9
        self._caches = [FolderCache(engine.services.environments.cache_dir / name) for name in _CACHES]
        self._sizes: dict[tuple[Path, float], int] = {}  # by folder and last use, since measuring one is slow

    async def enforce(self) -> None:
        """Drops the repositories of deleted projects, and then what was used longest ago, until the rest fits."""
        if self._max_bytes == math.inf or await asyncio.to_thread(self._excess) <= 0:
            return
        with suppress(OSError):  # a project that can't be read may need any of them
            await self._engine.drop_unused_repositories()
        if (excess := await finish_in_thread(self._drop_oldest)) > 0:
            log.warning("cache.over_limit", by_gb=round(excess / 10**9, 2), cause="Projects need all that is left")

    def _excess(self) -> float:
        used = [(folder, at) for cache in self._caches for folder, at in cache.last_uses()]
        self._sizes = {key: self._sizes.get(key) or _size(key[0]) for key in used}
        return sum(self._sizes.values()) + _size(self._engine.data.repositories) - self._max_bytes

    def _drop_oldest(self) -> float:
        excess = self._excess()
        for (folder, at), size in sorted(self._sizes.items(), key=lambda item: item[0][1]):
            if excess > 0 and FolderCache(folder.parent).drop(folder.name, since=at):
                excess -= size
        return excess


def _size(top: Path) -> int:
    return sum(_blocks(top)) * 512


def _blocks(top: Path) -> Iterator[int]:
    for parent, folders, names in os.walk(top):
        for name in (*folders, *names):
            with suppress(OSError):  # it is in use, and the file has gone
                yield os.lstat(Path(parent, name)).st_blocks
