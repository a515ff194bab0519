"""The limit on the disk that cached environments and repositories take."""

import os
from datetime import UTC

from devloop.engine.housekeeping.housekeeper import Housekeeper
from devloop.records.state.project import NewProject
from devloop.sandbox.folder_cache import FolderCache

MB = 10**6


async def fill(folder):
    folder.mkdir(parents=True, exist_ok=True)
    (folder / "data").write_bytes(os.urandom(MB))


async def test_what_nobody_needs_goes_first_then_what_was_used_longest_ago(engine):
    cache_dir = engine.services.environments.cache_dir
    names = ["environments/busy", "repositories/old.git", "checkouts/middle", "environments/new"]
    await engine.create(NewProject(text="Fix it.", owner="ann", repository="kept"))
    stores = [engine.data.repository(key) for key in ("kept", "of a deleted project")]
    folders = [*stores, *(cache_dir / name for name in names)]
    for store in stores:
        await fill(store)
    for folder in folders[2:]:
        async with FolderCache(folder.parent).using(folder.name, fill):
            pass

    async def left_at(megabytes):
        await Housekeeper(engine, UTC, cache_max_gb=megabytes / 1000).make_round()
        return [int(folder.exists()) for folder in folders]

    async with FolderCache(cache_dir / "environments").using("busy", fill):
        for age, folder in enumerate(folders[2:]):
            os.utime(f"{folder}.use", (age, age))
        assert await left_at(6.5) == [1, 1, 1, 1, 1, 1]
        assert await left_at(5.5) == [1, 0, 1, 1, 1, 1]
        assert await left_at(3.5) == [1, 0, 1, 0, 0, 1]
        assert await left_at(0.5) == [1, 0, 1, 0, 0, 0]
