"""Gives the baseline a Coder's sandbox, with the packages that it asks for."""

import asyncio
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager
from pathlib import Path

from pydantic import Field

from devloop.api import Child, Stack, Tool, Workspace
from devloop.engine.disk_space import with_disk_space
from devloop.engine.services import Services
from devloop.evaluation.attempt import stored
from devloop.evaluation.pinning import pin
from devloop.evaluation.results import Candidate
from devloop.records.base import Record, Tree
from devloop.records.errors import EnvironmentFault, Rejected
from devloop.records.jobs import CommandResult, Packages
from devloop.sandbox.trees import read_tree
from devloop.store import files


class Wanted(Record):
    stack: str = "python"
    packages: list[str] = Field(description="All that you need of this stack: names, with versions if you like")


class _Pinned(Record):
    by_stack: dict[str, Packages] = Field(default_factory=dict)


class BaselineWorkspace:
    def __init__(self, folder: Path, services: Services) -> None:
        self.work = folder / "work"
        self.stacks = {name: stack for name, stack in services.plugins.stacks.items() if _runs_here(stack)}
        self._services = services
        # On disk, because a resumed call is told what its tools answered without running them again.
        self._path = folder / "packages.json"
        self._pinned = (stored(self._path, _Pinned) or _Pinned()).by_stack

    async def prepare(self) -> None:
        files.make_folder(self.work)
        if not self._pinned:
            await self._use(Wanted(packages=[]))

    @property
    def tool(self) -> Tool:
        about = "Install packages from a stack's registry, for your shell and ./run. Replaces that stack's last list."
        return Tool("use_packages", about, Wanted, self._use)

    async def run(self, command: str, *, stdin: bytes = b"", timeout_s: float = 120) -> CommandResult:
        return await with_disk_space(self.work, self._workspace.run(command, stdin=stdin, timeout_s=timeout_s))

    def spawn(
        self, argv: Sequence[str], *, folders: Sequence[Path], env: Callable[[int], Mapping[str, str]]
    ) -> AbstractAsyncContextManager[Child]:
        return self._workspace.spawn(argv, folders=folders, env=env)

    async def files(self) -> Tree:
        """Reads the draft. Raises Rejected."""
        return await asyncio.to_thread(read_tree, self.work)

    async def candidate(self) -> Candidate:
        """Returns the draft as a release. Raises Rejected if there is nothing to start."""
        tree = await self.files()
        if not tree.get("run", b"").startswith(b"#!"):
            raise Rejected("/work/run must be a script whose first line begins with #!")
        return Candidate(files=dict(tree), packages=[*self._pinned.values()])

    @property
    def _workspace(self) -> Workspace:
        return self._services.sandbox.workspace(self.work, code={}, tests=None, packages=[*self._pinned.values()])

    async def _use(self, wanted: Wanted) -> str:
        if wanted.stack not in self.stacks:
            raise Rejected(f"There is no stack {wanted.stack!r} here. There are: {', '.join(self.stacks)}.")
        packages = await pin(self.stacks[wanted.stack], wanted.packages)
        self._pinned = self._pinned | {wanted.stack: packages}
        files.replace(self._path, _Pinned(by_stack=self._pinned).to_file())
        return f"Ready. Pinned: {', '.join(packages.pins) or 'nothing'}"


def _runs_here(stack: Stack) -> bool:
    try:
        stack.toolchain("", ())
    except EnvironmentFault:
        return False
    return True
