"""Keeps folders that are costly to fill.

Each is made once for all processes, and dropped when nobody has used it lately.
"""

from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from tempfile import mkdtemp

from devloop.concurrency import finish_in_thread
from devloop.sandbox.holds import alone, held, unused
from devloop.store import files


class FolderCache:
    def __init__(self, root: Path) -> None:
        self._root = root

    @asynccontextmanager
    async def using(self, name: str, fill: Callable[[Path], Awaitable[None]]) -> AsyncIterator[Path]:
        """Yields the folder of this name, which appears whole or not at all, and stays until the block ends."""
        folder = self._root / name
        self._root.mkdir(parents=True, exist_ok=True)
        (use := Path(f"{folder}.use")).touch()
        async with held(use):
            if not folder.exists():
                async with alone(Path(f"{folder}.lock")):
                    if not folder.exists():
                        await finish_in_thread(_drop_partial, folder)
                        partial = _new_partial(folder)
                        await fill(partial)
                        partial.rename(folder)
            yield folder

    def drop_unused(self, since: float) -> None:
        """Removes the folders that nobody has used since then, and blocks meanwhile.

        The empty files that users lock stay, because another process may have one open.
        """
        for use in list(self._root.glob("*.use")):
            self.drop(use.stem, since)

    def drop(self, name: str, since: float) -> bool:
        """Removes a folder unless it has been used since then, and says whether it did. It blocks."""
        folder = self._root / name
        with unused(Path(f"{folder}.use"), since) as is_unused:
            if is_unused:
                if folder.exists():
                    folder.rename(_new_partial(folder))  # half a folder must not pass for a whole one
                _drop_partial(folder)
            return is_unused

    def last_uses(self) -> list[tuple[Path, float]]:
        """Lists the folders, each with the time of its last use. It blocks."""
        uses = self._root.glob("*.use")
        return [(folder, use.stat().st_mtime) for use in uses if (folder := use.with_suffix("")).exists()]


def _new_partial(folder: Path) -> Path:
    """Names a partial folder anew, since a program that a killed process started may still be writing to the last."""
    partial = Path(mkdtemp(prefix=f"{folder.name}.partial", dir=folder.parent))
    partial.chmod(0o755)
    return partial


def _drop_partial(folder: Path) -> None:
    for partial in list(folder.parent.glob(f"{folder.name}.partial*")):
        with suppress(OSError):
            files.remove(partial)
