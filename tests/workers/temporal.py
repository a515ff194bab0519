"""Temporal's development server on loopback, and `devloop worker` processes with nothing in common but it."""

import asyncio
import os
import re
import socket
import subprocess
import time
from contextlib import asynccontextmanager, contextmanager
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from temporalio.service import RPCError, RPCStatusCode

from devloop.api import CommandResult, Environment
from devloop.product.objects import ObjectStore
from devloop.records.proof.checks import CheckJob, CheckResult, RootResult
from devloop.records.proof.recipe import Recipe
from devloop.workers.connection import Connection
from devloop.workers.repositories import Repositories
from devloop.workers.worker import JobWorker
from tests.support import shell
from tests.support.tools import conda_program

# It ends with whatever a test puts in its temporary folder.
WAITS = "cd $TMPDIR; touch waiting; until [ -s word ]; do sleep 0.1; done; cat word"


@contextmanager
def running_temporal(home, *options, port=None):
    """Gives the address and the process. It keeps nothing on disk."""
    program, port = conda_program("temporalio-cli", "temporal"), port or shell.free_port()
    command = [program, "server", "start-dev", "--ip", "127.0.0.1", "--port", str(port), "--headless", *options]
    quiet = {"env": {"HOME": str(home)}, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **quiet) as process:
        try:
            ready = [program, "operator", "namespace", "describe", "-n", "default", "--address", f"127.0.0.1:{port}"]
            while not _listens(port) or subprocess.run(ready, **quiet).returncode:
                assert process.poll() is None, "Temporal did not start"
                time.sleep(0.2)
            yield f"127.0.0.1:{port}", process
        finally:
            process.kill()


def _listens(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def settings_of(server):
    return {"DEVLOOP_TEMPORAL_ADDRESS": server.address, "DEVLOOP_TEMPORAL_TASK_QUEUE": server.task_queue}


@dataclass
class WorkerProcess:
    process: asyncio.subprocess.Process
    home: Path

    @property
    def log(self):
        return (self.home / "log").read_text()

    def jobs(self, what):
        """The ids of those that `began`, are `done`, `withdrawn` or `handed back`."""
        return re.findall(rf"Job {what} .*job=(\S+)", self.log)

    def running(self):
        """The temporary folder of each job that has come to `WAITS`."""
        return [path.parent for path in self.home.glob("cache/environments/devloop-job-*/tmp/waiting")]

    def signal(self, number):
        self.process.send_signal(number)


@asynccontextmanager
async def running_worker(server, home, *arguments, **env):
    home.mkdir()
    (home / "log").touch()
    env = {"DEVLOOP_CACHE_DIR": home / "cache", **settings_of(server), **env}
    async with shell.started(shell.DEVLOOP, "worker", *arguments, cwd=home, prepare=_write_to_log, **env) as process:
        worker = WorkerProcess(process, home)
        await until(lambda: "Taking jobs" in worker.log or process.returncode is not None)
        assert process.returncode is None, worker.log
        yield worker


def _write_to_log():
    for stream in (1, 2):
        os.dup2(os.open("log", os.O_WRONLY | os.O_APPEND), stream)


@asynccontextmanager
async def worker_here(server, run, version=None, slots=2):
    """In this process, for a test that decides what the worker does."""
    with TemporaryDirectory() as cache:
        worker = JobWorker(server, Repositories(Path(cache), run), slots, version)
        task = asyncio.create_task(worker.run())
        try:
            yield
        finally:
            task.cancel()
            await asyncio.wait([task])


async def until(condition):
    async with asyncio.timeout(200):
        while not (found := condition()):
            await asyncio.sleep(0.05)
    return found


async def kept(server, query=""):
    """Lists the ids of the activities that Temporal has on this test's queues.

    Its list is an index that is updated later than the activities, so each is also asked for by its id.
    """
    client, ids = await Connection(server).check(), []
    async for each in client.list_activities(f"TaskQueue STARTS_WITH '{server.task_queue}' {query}"):
        try:
            await client.get_activity_handle(each.activity_id).describe()
            ids.append(each.activity_id)
        except RPCError as error:
            if error.status != RPCStatusCode.NOT_FOUND:
                raise
    return ids


async def until_kept(server, count, query=""):
    deadline = time.monotonic() + 60
    while len(ids := await kept(server, query)) != count:
        assert time.monotonic() < deadline, ids
        await asyncio.sleep(0.3)
    return ids


def printing(output, junit=None):
    """Returns the result of a job that printed this."""
    return CheckResult(roots=[RootResult(root=".", test=CommandResult(exit_code=0, output=output), junit=junit)])


def answering(output):
    async def run(store, job):
        return printing(output)

    return run


@dataclass
class Jobs:
    """Sends shell commands out as the test commands of one repository."""

    store: ObjectStore
    base: str

    async def run(self, remote, script="true", *, files=None, timeout_s=250):
        commit = await self.store.commit(self.base, await self.store.add_files(files), "More", "x") if files else None
        recipe = Recipe(environments=[Environment(test=script)], source="written")
        job = CheckJob(base=self.base, commit=commit or self.base, recipe=recipe, timeout_s=timeout_s)
        return (await remote.run_checks(self.store, job)).roots[0]

    async def output(self, remote, script="true", **options):
        return (await self.run(remote, script, **options)).test.output

    def start(self, remote, script="true", **options):
        return asyncio.create_task(self.output(remote, script, **options))
