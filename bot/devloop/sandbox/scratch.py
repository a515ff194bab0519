"""Makes and removes temporary folders."""

import asyncio
import os
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from tempfile import gettempdir, mkdtemp

from devloop.concurrency import uninterrupted
from devloop.records.errors import EnvironmentFault
from devloop.sandbox.holds import held, unused
from devloop.sandbox.process import ANNOUNCE, Launch, run

_PREFIX = "devloop-job-"
# Generated code may leave folders that are unwritable, or nested too deep for `shutil.rmtree`.
_REMOVE = 'rm -rf "$0" || { chmod -R u+rwx "$0"; rm -rf "$0"; }'


@asynccontextmanager
async def scratch_folder(parent: Path | None = None) -> AsyncIterator[Path]:
    """Gives a folder that is removed with the block. A disk that fails meanwhile is the environment's fault."""
    try:
        if parent:
            parent.mkdir(parents=True, exist_ok=True)
        folder = Path(mkdtemp(prefix=_PREFIX, dir=parent)).resolve()
        try:
            async with held(folder):
                yield folder
        finally:
            await uninterrupted(remove_folder(folder))
    except OSError as error:
        raise EnvironmentFault(f"The sandbox's files could not be prepared: {error}") from error


async def drop_abandoned(since: float, parent: Path | None = None) -> None:
    """Removes the scratch folders of processes that were killed."""
    for folder in await asyncio.to_thread(list, Path(parent or gettempdir()).glob(f"{_PREFIX}*")):
        with suppress(OSError), unused(folder, since) as is_unused:  # it may be another user's, or have just gone
            if is_unused and folder.stat().st_uid == os.getuid():
                await remove_folder(folder)


async def remove_folder(folder: Path) -> None:
    if not any(folder.iterdir()):
        folder.rmdir()
        return
    await run(Launch([*ANNOUNCE, "/bin/sh", "-c", _REMOVE, str(folder)], {"PATH": "/usr/bin:/bin"}, Path("/")), b"", 60)


def reopen(folder: Path) -> None:
    """Undo a `chmod 0 .`, which would keep the next sandbox from starting."""
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(folder.stat().st_mode | 0o700)
