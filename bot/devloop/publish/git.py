"""Runs git in the publisher's own repository.

Not through the store: a fetch that hangs would hold the lock that the build needs for its commits, and a thread can't
be stopped.
"""

import asyncio
import os
import signal
from collections.abc import Mapping, Sequence
from contextlib import nullcontext, suppress
from pathlib import Path
from typing import Self

from devloop.concurrency import FairShare, finish_in_thread
from devloop.publish.errors import Delayed
from devloop.store import files
from devloop.store.git import GitError, readable
from devloop.store.git_locks import clear_stale

_LONGEST_S = 900
_GRACE_S = 2
_SETTINGS = ("core.hooksPath=/dev/null", "core.fsync=committed", "gc.auto=0", "maintenance.auto=false")
_OPTIONS = [word for setting in _SETTINGS for word in ("-c", setting)]
# Starting a process holds up the event loop, and so the webhooks. Those that may wait for a remote take no place.
_local_places = FairShare(os.cpu_count() or 1)
_REMOTE = {"fetch", "push", "ls-remote"}


async def run_git(*args: str, stdin: bytes = b"", env: Mapping[str, str] | None = None) -> bytes:
    """With nothing of the operator's configuration. Raises GitError."""
    async with _local_places if _REMOTE.isdisjoint(args) else nullcontext():
        return await _run(args, stdin, env)


async def _run(args: Sequence[str], stdin: bytes, env: Mapping[str, str] | None) -> bytes:
    own = {"PATH": os.environ.get("PATH", os.defpath), "GIT_CONFIG_NOSYSTEM": "1", "GIT_TERMINAL_PROMPT": "0"}
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        "git", *_OPTIONS, *args, env={**own, **(env or {})}, stdin=pipe, stdout=pipe, stderr=pipe, process_group=0
    )
    try:
        async with asyncio.timeout(_LONGEST_S):
            output, errors = await process.communicate(stdin)
    except TimeoutError:
        raise Delayed(f"git took longer than {_LONGEST_S} seconds") from None
    finally:
        await _end(process)
    if process.returncode:
        raise GitError(readable(errors).strip())
    return output


async def _end(process: asyncio.subprocess.Process) -> None:
    """With its helpers. Gently at first, so that git removes its lock files."""
    for how in (signal.SIGTERM, signal.SIGKILL):
        if process.returncode is None:
            with suppress(ProcessLookupError, TimeoutError):
                os.killpg(process.pid, how)
                async with asyncio.timeout(_GRACE_S):
                    await process.communicate()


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
