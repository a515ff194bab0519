"""Temporary folders."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from tempfile import mkdtemp

from devloop.records.errors import EnvironmentFault
from devloop.sandbox.process import ANNOUNCE, Launch, run

# Generated code may leave folders that are unwritable, or nested too deep for `shutil.rmtree`.
_REMOVE = 'rm -rf "$0" || { chmod -R u+rwx "$0"; rm -rf "$0"; }'


@asynccontextmanager
async def scratch_folder() -> AsyncIterator[Path]:
    """A disk that fails meanwhile is the environment's fault."""
    try:
        folder = Path(mkdtemp(prefix="devloop-")).resolve()
        try:
            yield folder
        finally:
            await asyncio.shield(_remove(folder))
    except OSError as error:
        raise EnvironmentFault(f"The sandbox's files could not be prepared: {error}") from error


async def _remove(folder: Path) -> None:
    if not any(folder.iterdir()):
        folder.rmdir()
        return
    await run(Launch([*ANNOUNCE, "/bin/sh", "-c", _REMOVE, str(folder)], {"PATH": "/usr/bin:/bin"}, Path("/")), b"", 60)


def reopen(folder: Path) -> None:
    """Undo a `chmod 0 .`, which would keep the next sandbox from starting."""
    folder.mkdir(parents=True, exist_ok=True)
    folder.chmod(folder.stat().st_mode | 0o700)
