"""Running `devloop`, and what it ships, as a person would: in another process, with none of our environment."""

import asyncio
import os
import signal
import socket
import sys
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import aiohttp

DEVLOOP = str(Path(sys.executable).with_name("devloop"))
_FOR_INSTALLING = ("PIP_", "UV_", "SSL_", "REQUESTS_CA", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")


@dataclass
class Ended:
    code: int
    out: str
    err: str


def environment(**extra):
    kept = {
        k: v for k, v in os.environ.items() if k in ("PATH", "HOME", "TMPDIR") or k.upper().startswith(_FOR_INSTALLING)
    }
    return kept | {"LANG": "C.UTF-8", "USER": "ann"} | {name: str(value) for name, value in extra.items()}


def path_without_devloop():
    return os.pathsep.join(part for part in os.environ["PATH"].split(os.pathsep) if not part.startswith(sys.prefix))


@asynccontextmanager
async def started(*argv, cwd, **env):
    pipe = asyncio.subprocess.PIPE
    process = await asyncio.create_subprocess_exec(
        *map(str, argv), cwd=cwd, env=environment(**env), stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
    )
    try:
        yield process
    finally:
        with suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        await process.wait()


async def run(*argv, cwd, stdin=b"", **env):
    async with started(*argv, cwd=cwd, **env) as process:
        return await ended(process, stdin)


async def ended(process, stdin=b""):
    out, err = await process.communicate(stdin)
    return Ended(process.returncode, out.decode(), err.decode())


async def printed(process, words):
    """Read until a line holds the words, and give that line."""
    while words not in (line := (await process.stdout.readline()).decode()):
        assert line, (await process.stderr.read()).decode()
    return line


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


async def until_serving(process, session, url):
    while True:
        assert process.returncode is None, (await process.stderr.read()).decode()
        with suppress(aiohttp.ClientConnectionError):
            async with session.get(url):
                return
        await asyncio.sleep(0.1)
