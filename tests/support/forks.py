"""Starts `devloop` as a fork of a process that has already imported it, which saves two seconds each time.

It is still a process of its own, with its own folder, environment, pipes, signals and exit code.
"""

import asyncio
import multiprocessing
import os
import sys
import tempfile
from functools import partial

import pytest

_context = multiprocessing.get_context("forkserver")
_context.set_forkserver_preload(["tests.support.preloaded"])

changes = []  # each fork first calls these with a `MonkeyPatch`


class Fork:
    """What tests use of `asyncio.subprocess.Process`."""

    def __init__(self, process, stdin, stdout, stderr):
        self._process, self._stdin = process, stdin
        self.pid, self.stdout, self.stderr = process.pid, stdout, stderr

    @property
    def returncode(self):
        return self._process.exitcode

    def send_signal(self, number):
        os.kill(self.pid, number)

    async def wait(self):
        while self.returncode is None:
            await asyncio.sleep(0.005)
        return self.returncode

    async def communicate(self, stdin):
        self._stdin.write(stdin)
        self._stdin.close()
        output = await asyncio.gather(self.stdout.read(), self.stderr.read())
        await self.wait()
        return output


async def start(argv, cwd, env, prepare, cleanup):
    """Start the command, after calling `prepare` in its process. The pipes close with the exit stack `cleanup`."""
    loop = asyncio.get_running_loop()
    (its_in, our_in), (our_out, its_out), (our_err, its_err) = (_context.Pipe(duplex=False) for _ in range(3))
    with its_in, its_out, its_err:
        pipes = [its_in, its_out, its_err]
        process = _context.Process(target=_become, args=(argv, cwd, env, changes, prepare, pipes))
        await asyncio.to_thread(process.start)
    stdin, _ = await loop.connect_write_pipe(asyncio.Protocol, our_in)
    cleanup.callback(stdin.close)
    return Fork(process, stdin, await _reader(our_out, cleanup), await _reader(our_err, cleanup))


async def _reader(pipe, cleanup):
    reader = asyncio.StreamReader()
    transport, _ = await asyncio.get_running_loop().connect_read_pipe(
        lambda: asyncio.StreamReaderProtocol(reader), pipe
    )
    cleanup.callback(transport.close)
    return reader


def hurry_github():
    """Make `devloop serve` write without the pauses that the real GitHub needs. Give this as `prepare`."""
    from devloop.cli import serve
    from devloop.github.settings import Pace

    serve.GitHubBot = partial(serve.GitHubBot, pace=Pace.quick())


def _become(argv, cwd, env, changes, prepare, pipes):
    from devloop.cli.main import app

    os.setsid()
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    tempfile.tempdir = None  # so that TMPDIR is read again
    for number, pipe in enumerate(pipes):
        os.dup2(pipe.fileno(), number)
        pipe.close()
    sys.stdin = os.fdopen(0, encoding="utf-8", closefd=False)
    sys.stdout = os.fdopen(1, "w", encoding="utf-8", closefd=False)
    sys.stderr = os.fdopen(2, "w", buffering=1, encoding="utf-8", errors="backslashreplace", closefd=False)
    sys.argv = argv
    sys.path[:0] = filter(None, env.get("PYTHONPATH", "").split(os.pathsep))
    for change in changes:
        change(pytest.MonkeyPatch())
    if prepare:
        prepare()
    app(prog_name="devloop")
