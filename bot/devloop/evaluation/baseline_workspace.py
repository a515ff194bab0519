"""Gives the baseline a Coder's sandbox on an empty commit, with the packages that it asks for."""

from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from pathlib import Path

from pydantic import Field

from devloop.api import Child, Tool, Workspace
from devloop.engine.disk_space import with_disk_space
from devloop.environments.environments import Environments
from devloop.evaluation.attempt import stored
from devloop.evaluation.packages import recipe_with
from devloop.evaluation.results import Candidate
from devloop.product.checkouts import Draft
from devloop.product.objects import ObjectStore
from devloop.records.base import Record, Tree
from devloop.records.change.patch import Patch
from devloop.records.errors import EnvironmentFault, Rejected
from devloop.records.jobs import CommandResult
from devloop.records.proof.checks import InstallFailed
from devloop.store import files

_VARIABLES = 'export HOST=127.0.0.1 PORT=8000 DATA_DIR="$TMPDIR"'


class Wanted(Record):
    stack: str = "python"
    packages: list[str] = Field(description="All that you need of this stack: names, with versions if you like")


class _Packages(Record):
    by_stack: dict[str, list[str]] = Field(default_factory=dict)


class BaselineWorkspace:
    """Is the baseline's draft. Call `prepare` first."""

    def __init__(self, folder: Path, environments: Environments) -> None:
        self.work = self._home = folder / "draft"  # once it has been opened, `work` holds the files themselves
        self.stacks = ["python"]
        self._environments = environments
        self._store = ObjectStore(folder / "baseline.git")
        # On disk, because a resumed call is told what its tools answered without running them again.
        self._path = folder / "packages.json"
        self._packages = (stored(self._path, _Packages) or _Packages()).by_stack

    async def prepare(self) -> None:
        self.stacks = ["python", "node"] if (await self._environments.machine()).node else ["python"]
        try:
            async with self._opened(self._packages):
                pass
        except InstallFailed as failure:
            raise EnvironmentFault(str(failure)) from failure

    @property
    def tool(self) -> Tool:
        about = "Install packages from a stack's registry, for your shell and ./run. Replaces that stack's last list."
        return Tool("use_packages", about, Wanted, self._use)

    async def run(self, command: str, *, stdin: bytes = b"", timeout_s: float = 120) -> CommandResult:
        async with self._opened(self._packages) as (shell, _):
            running = shell.run(f"{_VARIABLES}; {command}", stdin=stdin, timeout_s=timeout_s)
            return await with_disk_space(self._home, running)

    @asynccontextmanager
    async def spawn(
        self, argv: Sequence[str], *, folders: Sequence[Path], env: Callable[[int], Mapping[str, str]]
    ) -> AsyncIterator[Child]:
        async with self._opened(self._packages) as (shell, _), shell.spawn(argv, folders=folders, env=env) as child:
            yield child

    async def files(self) -> Tree:
        """Reads the draft. Raises Rejected."""
        async with self._opened(self._packages) as (_, draft):
            commit = await self._store.commit(None, (await draft.patch()).patch, "The draft", "coder")
        return await self._store.contents(commit)

    async def candidate(self) -> Candidate:
        """Returns the draft as a release. Raises Rejected if there is nothing to start."""
        tree = await self.files()
        if not tree.get("run", b"").startswith(b"#!"):
            raise Rejected("/work/run must be a script whose first line begins with #!")
        return Candidate(files=dict(tree), recipe=recipe_with(self._packages))

    @asynccontextmanager
    async def _opened(self, packages: Mapping[str, Sequence[str]]) -> AsyncIterator[tuple[Workspace, Draft]]:
        empty = await self._store.commit(None, Patch(), "Nothing", "devloop", when=datetime(2000, 1, 1, tzinfo=UTC))
        recipe = recipe_with(packages, for_tests=["pytest"])
        async with self._environments.workspace(self._store, recipe, base=empty, commit=empty, home=self._home) as both:
            self.work = both[1].folder
            yield both

    async def _use(self, wanted: Wanted) -> str:
        if wanted.stack not in self.stacks:
            raise Rejected(f"There is no stack {wanted.stack!r} here. There are: {', '.join(self.stacks)}.")
        packages = self._packages | {wanted.stack: wanted.packages}
        try:
            async with self._opened(packages):
                self._packages = packages
        except InstallFailed as failure:
            raise Rejected(str(failure)) from failure
        files.replace(self._path, _Packages(by_stack=packages).to_file())
        return "Ready."
