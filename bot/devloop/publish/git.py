"""Runs git in the publisher's own repository.

Not through the store: a fetch that hangs would hold the lock that the build needs for its commits.
"""

import asyncio
import os
from collections.abc import Mapping
from contextlib import nullcontext
from pathlib import Path
from typing import Self

from devloop import git
from devloop.concurrency import FairShare, finish_in_thread
from devloop.publish.errors import Delayed
from devloop.store import files
from devloop.store.git_locks import clear_stale

# Too many at once would take the processors from the webhooks. Those that may wait for a remote take no place.
_local_places = FairShare(os.cpu_count() or 1)
_REMOTE = {"fetch", "push", "ls-remote"}


async def run_git(*args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
    """With nothing of the operator's configuration. Raises GitError."""
    async with _local_places if _REMOTE.isdisjoint(args) else nullcontext():
        try:
            return await git.Git(env=env or {}).run(*args, stdin=stdin)
        except git.GitTimeout as error:
            raise Delayed(str(error)) from None


class Git:
    """A bare repository that sees the project's objects. The remote's history stays out of the project's own."""

    def __init__(self, path: Path) -> None:
        self.path = path

    @classmethod
    async def beside(cls, root: Path) -> Self:
        path = root.absolute() / "mirror" / "git"
        await asyncio.to_thread(clear_stale, path)
        if not (alternates := path / "objects" / "info" / "alternates").exists():
            await run_git("init", "--quiet", "--bare", "--template=", str(path))
            await finish_in_thread(files.replace, alternates, b"../../../.git/objects\n")
        return cls(path)

    async def run(self, *args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
        return await run_git(f"--git-dir={self.path}", *args, stdin=stdin, env=env)

    async def text(self, *args: str, stdin: bytes = b"") -> str:
        return os.fsdecode(await self.run(*args, stdin=stdin)).strip("\n")

    async def store(self, kind: str, content: bytes) -> str:
        return await self.text("hash-object", "-w", "-t", kind, "--stdin", stdin=content)

    async def is_ancestor(self, ancestor: str, commit: str) -> bool:
        return not await self.run("rev-list", "--max-count=1", f"{ancestor}^{{commit}}", "--not", commit)


def read_refs(listing: str) -> dict[str, str]:
    """From lines of an object and a name."""
    return {name: sha for sha, name in (line.split("\t") for line in listing.split("\n") if line)}
