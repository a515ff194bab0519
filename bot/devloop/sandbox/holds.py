"""Tells every process on the machine that a folder is in use. The kernel lets go when the holder dies."""

import asyncio
import fcntl
import os
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from pathlib import Path

_RETRY_S = 0.05


@asynccontextmanager
async def held(path: Path) -> AsyncIterator[None]:
    """Holds a folder, as any number of users may. Its time becomes that of the last use."""
    with _opened(path) as descriptor:
        while not _lock(descriptor, fcntl.LOCK_SH):
            await asyncio.sleep(_RETRY_S)
        os.utime(descriptor)
        yield


@asynccontextmanager
async def alone(path: Path) -> AsyncIterator[int]:
    """Wait for the only hold on a file, which is made if need be. A process that inherits the descriptor shares it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch()
    with _opened(path) as descriptor:
        while not _lock(descriptor, fcntl.LOCK_EX):
            await asyncio.sleep(_RETRY_S)
        yield descriptor


@contextmanager
def unused(path: Path, since: float) -> Iterator[bool]:
    """Says whether nobody holds it, or has used it since then. If so, nobody can begin to until the block ends."""
    with _opened(path) as descriptor:
        yield _lock(descriptor, fcntl.LOCK_EX) and os.fstat(descriptor).st_mtime <= since


@contextmanager
def _opened(path: Path) -> Iterator[int]:
    descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


def _lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True
