"""Packages, installed once for each set of pins and shown to sandboxes read-only."""

import shutil
import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from pathlib import Path

from filelock import AsyncFileLock

from devloop.api import Stack
from devloop.concurrency import finish_in_thread
from devloop.records.base import digest
from devloop.records.errors import EnvironmentFault
from devloop.records.jobs import Packages
from devloop.sandbox.holds import held, unused
from devloop.sandbox.isolation import Isolation, Mounts


@dataclass(frozen=True)
class Installed:
    stack: Stack
    folder: Path


def equipped(mounts: Mounts, isolation: Isolation, installed: Sequence[Installed], code: Sequence[str]) -> Mounts:
    """The view with these packages and their toolchains, and with the folders `code` importable."""
    readable, toolchains = dict(mounts.readable), []
    for each in installed:
        inside = f"/packages/{each.stack.name}"
        readable[inside] = each.folder
        toolchains.append(each.stack.toolchain(isolation.locate(inside, each.folder), code))
    return replace(mounts, readable=readable, toolchains=toolchains)


class PackageCache:
    def __init__(self, stacks: Mapping[str, Stack], folder: Path) -> None:
        self._stacks = stacks
        self._folder = folder

    @asynccontextmanager
    async def using(self, wanted: Sequence[Packages]) -> AsyncIterator[list[Installed]]:
        async with AsyncExitStack() as holds:
            try:
                installed = [await self._get(packages, holds) for packages in wanted]
            except OSError as error:
                raise EnvironmentFault(f"Packages can't be installed in {self._folder}: {error}") from error
            yield installed

    def drop_unused(self, since: float) -> None:
        """It blocks. The empty files that users lock stay, because another process may have one open."""
        for use in list(self._folder.glob("*.use")):
            folder, partial = use.with_suffix(""), use.with_suffix(".partial")
            with unused(use, since) as is_unused:
                if is_unused:
                    shutil.rmtree(partial, ignore_errors=True)
                    if folder.exists():
                        shutil.rmtree(folder.rename(partial))  # half a folder must not pass for an installed one

    async def _get(self, packages: Packages, holds: AsyncExitStack) -> Installed:
        stack = self._stacks.get(packages.stack)
        if stack is None:
            raise EnvironmentFault(f"No plugin provides the stack {packages.stack!r}.")
        # An installed folder is good only for the interpreter that it was made for.
        key = digest(packages.to_line(), repr(stack.toolchain("", ())), sys.version)
        folder = self._folder / f"{stack.name}-{key.removeprefix('sha256:')}"
        self._folder.mkdir(parents=True, exist_ok=True)
        (use := Path(f"{folder}.use")).touch()
        await holds.enter_async_context(held(use))
        if not folder.exists():
            async with AsyncFileLock(f"{folder}.lock"):
                if not folder.exists():
                    await _install(stack, packages, folder)
        return Installed(stack, folder)


async def _install(stack: Stack, packages: Packages, folder: Path) -> None:
    """The folder appears whole or not at all."""
    partial = Path(f"{folder}.partial")
    await finish_in_thread(shutil.rmtree, partial, ignore_errors=True)
    partial.mkdir()
    await stack.install(packages, partial)
    partial.rename(folder)
