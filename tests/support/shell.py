"""Running `devloop`, and what it ships, as a person would: in another process, with none of our environment."""

import asyncio
import os
import signal
import socket
import sys
from contextlib import ExitStack, asynccontextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import aiohttp

from tests.support import forks

INSTALLED = Path(sys.executable).with_name("devloop")  # for tests of starting up: it gets a new interpreter
DEVLOOP = str(INSTALLED)  # as a command's first word, it is forked: see `forks.py`
_FOR_INSTALLING = ("PIP_", "UV_", "SSL_", "REQUESTS_CA", "HTTP_PROXY", "HTTPS_PROXY", "NO_PROXY")

python_path = []  # `speed.py` adds to it, and the benchmarks don't


@dataclass
class Ended:
    code: int
    out: str
    err: str


def environment(**extra):
    kept = {
        k: v for k, v in os.environ.items() if k in ("PATH", "HOME", "TMPDIR") or k.upper().startswith(_FOR_INSTALLING)
    }
    fixed = {"LANG": "C.UTF-8", "USER": "ann", "GOPROXY": "off"}
    if python_path:
        extra["PYTHONPATH"] = os.pathsep.join(map(str, filter(None, [extra.get("PYTHONPATH"), *python_path])))
    return kept | fixed | {name: str(value) for name, value in extra.items()}


def path_without_devloop():
    return os.pathsep.join(part for part in os.environ["PATH"].split(os.pathsep) if not part.startswith(sys.prefix))


@asynccontextmanager
async def started(*argv, cwd, prepare=None, **env):
    """Give the running process, and kill it afterwards. A fork of `devloop` first calls `prepare`."""
    words, env, pipe = [*map(str, argv)], environment(**env), asyncio.subprocess.PIPE
    with ExitStack() as cleanup:
        if argv[0] == DEVLOOP:
            process = await forks.start(words, cwd, env, prepare, cleanup)
        else:
            process = await asyncio.create_subprocess_exec(
                *words, cwd=cwd, env=env, stdin=pipe, stdout=pipe, stderr=pipe, start_new_session=True
            )
        try:
            yield process
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            if process.returncode is None:
                with suppress(ProcessLookupError):
                    process.send_signal(signal.SIGKILL)  # a fork may not have made its group yet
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
        await asyncio.sleep(0.02)
