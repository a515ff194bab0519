"""Tracks the programs of one job: their folders, their ports, and which of them are running."""

from collections.abc import Mapping, Sequence
from contextlib import AsyncExitStack
from dataclasses import replace
from itertools import count
from pathlib import Path

from pydantic import JsonValue

from devloop.concurrency import finish_in_thread
from devloop.records.jobs import Job, Program
from devloop.sandbox.isolation import WORK, Isolation, Mounts
from devloop.sandbox.packages import Installed, equipped
from devloop.sandbox.process import Launch, Process, argument_problem, running
from devloop.sandbox.scratch import reopen
from devloop.sandbox.trees import write_tree


class BadRequest(Exception):
    """The driver asked for what the job doesn't have, or what no process could be given."""


class JobProcesses:
    def __init__(self, job: Job, isolation: Isolation, installed: Sequence[Installed], root: Path) -> None:
        self.job, self.isolation, self.root = job, isolation, root
        self.data = root / "data"
        self._installed = installed
        self._serial = count()
        self._running = AsyncExitStack()
        self._services: dict[str, Process] = {}
        self._urls: dict[str, str] = {}
        self._command_folder: Path | None = None

    async def unpack(self, program: Program) -> Path:
        """Writes a program's files into a new folder: one that a program has had may hold links that lead anywhere."""
        folder = self.root / f"program-{next(self._serial)}"
        await finish_in_thread(write_tree, folder, program.files)
        return folder

    def launch(self, program: Program, mounts: Mounts) -> Launch:
        work = mounts.writable[WORK]
        reopen(work)
        env = {**program.env, **self._urls, **mounts.env, "DATA_DIR": self.isolation.locate("/data", self.data)}
        mounts = replace(mounts, writable={**mounts.writable, "/data": self.data}, env=env)
        code = [f"{self.isolation.locate(WORK, work)}/{folder}" for folder in program.code]
        return self.isolation.launch(
            equipped(mounts, self.isolation, self._installed, code), program.argv, self.root / "tmp"
        )

    async def start(self, name: str, env: Mapping[str, str]) -> dict[str, JsonValue]:
        service = next((service for service in self.job.services if service.name == name), None)
        if service is None or _url_variable(name) in self._urls:
            raise BadRequest(f"{name!r} is not a service that can be started now.")
        _check([], env)
        port = self.isolation.port(next(self._serial))
        mounts = Mounts({WORK: await self.unpack(service)}, env={**env, "HOST": "127.0.0.1", "PORT": str(port)})
        self._services[name] = await self._running.enter_async_context(running(self.launch(service, mounts)))
        self._services[name].send(b"")
        url = self._urls[_url_variable(name)] = f"http://127.0.0.1:{port}"
        return {"url": url, "health": service.health}

    async def exit_code(self, name: str) -> int | None:
        if name not in self._services:
            raise BadRequest(f"{name!r} was never started.")
        process = self._services[name]
        return (await process.result(0)).exit_code if process.has_exited else None

    async def stop(self) -> None:
        """End the services, and forget the files that commands left beside their own."""
        await self._running.aclose()
        self._urls.clear()
        self._command_folder = None

    def logs(self) -> dict[str, str]:
        return {name: str(process.stdout) for name, process in self._services.items()}

    async def run(
        self, args: Sequence[str], stdin: str, env: Mapping[str, str], timeout_s: float
    ) -> dict[str, JsonValue]:
        command = self.job.command
        if command is None:
            raise BadRequest("This job has no command.")
        _check(args, env)
        self._command_folder = self._command_folder or await self.unpack(command)
        launch = self.launch(command.but(argv=[*command.argv, *args]), Mounts({WORK: self._command_folder}, env=env))
        async with running(launch, split_stderr=True) as process:
            process.send(stdin.encode())
            result = await process.result(timeout_s)
        streams = {"stdout": result.output, "stderr": str(process.stderr)}
        return {"exit_code": result.exit_code, "timed_out": result.timed_out, **streams}


def _url_variable(name: str) -> str:
    return name.upper().replace("-", "_") + "_URL"


def _check(args: Sequence[str], env: Mapping[str, str]) -> None:
    if problem := argument_problem([*args, *env, *env.values()]):
        raise BadRequest(problem)
    if len(args) + len(env) > 1000 or not all(name.isidentifier() for name in env):
        raise BadRequest("There are over 1000 arguments and variables, or a variable has an impossible name.")
