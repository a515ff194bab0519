"""Starts real, empty PostgreSQL and Redis servers on a job's private loopback."""

import asyncio
import shutil
from collections.abc import AsyncIterator, Mapping, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from dataclasses import dataclass
from pathlib import Path

from devloop.environments.toolchains import how_to_install
from devloop.records.errors import EnvironmentFault
from devloop.records.proof.recipe import ServiceName
from devloop.records.text import trimmed
from devloop.sandbox.isolation import WORK, Isolation, Mounts, NoIsolation
from devloop.sandbox.process import Process, running
from devloop.sandbox.scratch import scratch_folder

START_LIMIT_S = 60

_READY = "ready to accept connections"
_UID = 1000  # PostgreSQL refuses to run as root


@dataclass(frozen=True)
class _Server:
    program: str
    folders: str  # where distributions put it, as a pattern below /usr
    port: int
    command: str
    variables: Mapping[str, str]


_SERVERS: Mapping[ServiceName, _Server] = {
    "postgres": _Server(
        "postgres",
        "lib/postgresql/*/bin",
        5432,
        "initdb --auth=trust --username=postgres --encoding=UTF8 --no-sync data >/dev/null && "
        "exec postgres -D data -h 127.0.0.1 -p {port} -k '' -F",
        {
            "DATABASE_URL": "postgresql://postgres:postgres@127.0.0.1:{port}/postgres",
            "PGHOST": "127.0.0.1",
            "PGPORT": "{port}",
            "PGUSER": "postgres",
        },
    ),
    "redis": _Server(
        "redis-server",
        "bin",
        6379,
        "exec redis-server --bind 127.0.0.1 --port {port} --save ''",
        {"REDIS_URL": "redis://127.0.0.1:{port}/0"},
    ),
}


def server_folder(name: ServiceName, usr: Path = Path("/usr")) -> Path:
    """Returns the folder of a service's programs. Raises EnvironmentFault, with the command that installs them."""
    server = _SERVERS[name]
    for folder in (*sorted(usr.glob(server.folders), reverse=True), usr / "bin"):
        if shutil.which(server.program, path=folder):
            return folder
    raise EnvironmentFault(f"The recipe asks for the service {name}. {how_to_install(server.program)}")


@asynccontextmanager
async def serving(names: Sequence[ServiceName], isolation: Isolation) -> AsyncIterator[dict[str, str]]:
    """Starts the services on the loopback of a joined isolation, and yields the variables that lead to them."""
    async with AsyncExitStack() as stack:
        variables: dict[str, str] = {}
        processes = {}
        for name in names:
            server, scratch = _SERVERS[name], await stack.enter_async_context(scratch_folder())
            # On a private loopback it has its usual port, which many test suites take for granted.
            port = isolation.port(0) if isinstance(isolation, NoIsolation) else server.port
            (scratch / "passwd").write_text(f"sandbox:x:{_UID}:{_UID}::{WORK}:/bin/sh\n")
            path = f"{server_folder(name)}:/usr/bin:/bin"
            mounts = Mounts({WORK: scratch}, {"/etc/passwd": scratch / "passwd"}, env={"PATH": path}, uid=_UID)
            launch = isolation.launch(mounts, ["/bin/sh", "-c", server.command.format(port=port)], scratch)
            processes[name] = await stack.enter_async_context(running(launch))
            variables |= {variable: value.format(port=port) for variable, value in server.variables.items()}
        for name, process in processes.items():
            await _wait_until_ready(name, process)
        yield variables


async def _wait_until_ready(name: str, process: Process) -> None:
    deadline = asyncio.get_running_loop().time() + START_LIMIT_S
    while _READY not in str(process.stdout).lower():
        if await process.exits_within(0.02) or asyncio.get_running_loop().time() > deadline:
            await process.end()
            raise EnvironmentFault(f"The service {name} did not start:\n{trimmed(str(process.stdout), 2000)}")
