"""Installs packages once for each set of pins, and shows them to sandboxes read-only."""

import sys
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from devloop.api import Stack
from devloop.records.base import digest
from devloop.records.errors import EnvironmentFault
from devloop.records.jobs import Packages
from devloop.sandbox.folder_cache import FolderCache
from devloop.sandbox.isolation import Isolation, Mounts


@dataclass(frozen=True)
class Installed:
    stack: Stack
    folder: Path


def equipped(mounts: Mounts, isolation: Isolation, installed: Sequence[Installed], code: Sequence[str]) -> Mounts:
    """Returns the mounts with these packages and their toolchains, and with the folders `code` importable."""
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
        self._folders = FolderCache(folder)

    @asynccontextmanager
    async def using(self, wanted: Sequence[Packages]) -> AsyncIterator[list[Installed]]:
        async with AsyncExitStack() as holds:
            try:
                installed = [await self._get(packages, holds) for packages in wanted]
            except OSError as error:
                raise EnvironmentFault(f"Packages can't be installed in {self._folder}: {error}") from error
            yield installed

    def drop_unused(self, since: float) -> None:
        """Removes the packages that nobody has used since then, and blocks meanwhile."""
        self._folders.drop_unused(since)

    async def _get(self, packages: Packages, holds: AsyncExitStack) -> Installed:
        stack = self._stacks.get(packages.stack)
        if stack is None:
            raise EnvironmentFault(f"No plugin provides the stack {packages.stack!r}.")
        # An installed folder is good only for the interpreter that it was made for.
        key = digest(packages.to_line(), repr(stack.toolchain("", ())), sys.version)
        name = f"{stack.name}-{key.removeprefix('sha256:')}"
        using = self._folders.using(name, partial(stack.install, packages))
        return Installed(stack, await holds.enter_async_context(using))
