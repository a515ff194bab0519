"""Runs a release as its user would: from a read-only tree, with `PORT`, `HOST` and `DATA_DIR`, and no network."""

import shlex
from asyncio import get_running_loop
from collections.abc import Iterator, Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import dataclass, replace

from devloop.environments.releases.client import Client
from devloop.environments.releases.data import Data
from devloop.environments.shell import RecipeShell
from devloop.records.integration.job import Release
from devloop.records.jobs import CommandResult
from devloop.records.proof.recipe import Recipe
from devloop.records.text import trimmed
from devloop.sandbox.isolation import WORK, Mounts
from devloop.sandbox.process import Launch, Process, argument_problem, running

START_LIMIT_S = 30
BUILD_LIMIT_S = 1800


class DidNotStart(Exception):
    """A release could not be built, or did not answer. The message holds what it printed."""


def for_release(recipe: Recipe) -> Recipe:
    """Returns the recipe that installs run-time packages alone, and none of what only tests need."""
    environments = [each.but(install=each.release or each.install, browser=False) for each in recipe.environments]
    return recipe.but(environments=environments)


class Installation:
    """Is one release, installed. Its service runs from `start` until `stop`."""

    def __init__(self, release: Release, shell: RecipeShell, data: Data, client: Client, ports: Iterator[int]) -> None:
        self.release, self.shell = release, shell
        self.url: str | None = None
        self._data, self._client, self._ports = data, client, ports
        self._running = AsyncExitStack()
        self._service: Process | None = None
        self._is_built = False

    @property
    def log(self) -> str:
        """Returns what the service has printed since it last started."""
        return str(self._service.stdout) if self._service else ""

    async def build(self) -> None:
        """Runs the recipe's builds, once. They alone may write in the tree. Raises DidNotStart."""
        for each in () if self._is_built else self.release.recipe.environments:
            result = each.build and await self.shell.run(each, each.build, Mounts({}), BUILD_LIMIT_S)
            if result and result.exit_code:
                said = trimmed(result.output, 6000)
                raise DidNotStart(f"With run-time packages alone, `{each.build}` failed. It printed:\n{said}")
        self._is_built = True

    async def start(self, env: Mapping[str, str] | None = None) -> None:
        """Starts the service, if the release is one, and waits until it answers. Raises DidNotStart."""
        await self.stop()
        await self.build()
        if self.release.health is None:
            return
        entry = next((each for each in self.release.recipe.environments if each.start), None)
        if not (entry and entry.start):
            raise DidNotStart("The recipe has no `start`.")
        port = self.shell.isolation.port(next(self._ports))
        variables = {**(env or {}), "HOST": "127.0.0.1", "PORT": str(port)}
        launch = self._launch(entry.root, entry.start, Mounts({}, env=variables))
        self._service = await self._running.enter_async_context(running(launch))
        self._service.send(b"")
        await self._wait_for(self._service, url := f"http://127.0.0.1:{port}", f"GET {self.release.health}")
        self.url = url

    async def stop(self) -> None:
        """Kills the service, as a power cut would."""
        self.url = None
        await self._running.aclose()

    async def run(
        self, command: str, stdin: str, timeout_s: float, extra: Mounts | None = None
    ) -> tuple[CommandResult, str]:
        """Runs a shell command in the release's folder. Returns its result, and apart from that its standard error."""
        if problem := argument_problem([command]):
            return CommandResult(exit_code=126, output=""), problem
        async with running(self._launch(self.release.root, command, extra or Mounts({})), split_stderr=True) as process:
            process.send(stdin.encode(errors="replace"))
            return await process.result(timeout_s), str(process.stderr)

    def _launch(self, folder: str, command: str, extra: Mounts) -> Launch:
        data = self._data.mounts
        extra = replace(extra, writable={**data.writable, **extra.writable}, env={**data.env, **extra.env})
        mounts = _with_read_only_tree(self.shell.mounts(self.release.recipe.environments, extra))
        argv = ["/bin/bash", "-c", f"cd {shlex.quote(f'./{folder}')} || exit; {command}"]
        return self.shell.isolation.launch(mounts, argv, self.shell.scratch / "tmp")

    async def _wait_for(self, service: Process, url: str, call: str) -> None:
        deadline = get_running_loop().time() + START_LIMIT_S
        while True:
            reply = await self._client.ask(
                "request", url=url, call=call, body=None, headers={}, cookies={}, timeout_s=5
            )
            if reply.status not in (None, 503):
                return
            if await service.exits_within(0.02):
                ending = f"exited with status {(await service.result(0)).exit_code} before it answered"
                raise DidNotStart(f"The release {ending}. It printed:\n{self.log}")
            if get_running_loop().time() > deadline:
                ending = f"did not answer {call} on PORT within {START_LIMIT_S} s"
                raise DidNotStart(f"The release {ending}. It printed:\n{self.log}")


@dataclass(frozen=True)
class Stage:
    """Holds releases that share one loopback and one set of data."""

    installations: Sequence[Installation]
    data: Data
    client: Client


def _with_read_only_tree(mounts: Mounts) -> Mounts:
    if overlay := mounts.overlays.get(WORK):
        return replace(mounts, overlays={**mounts.overlays, WORK: replace(overlay, is_read_only=True)})
    writable = {inside: outside for inside, outside in mounts.writable.items() if inside != WORK}
    return replace(mounts, writable=writable, readable={**mounts.readable, WORK: mounts.writable[WORK]})
