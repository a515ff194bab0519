"""Temporal's development server on loopback, and `devloop worker` processes with nothing in common but it."""

import asyncio
import os
import re
import signal
import subprocess
import time
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory

from devloop.api import Job, Program
from devloop.workers.repositories import Repositories
from devloop.workers.worker import JobWorker
from tests.support import shell
from tests.support.tools import conda_program


@contextmanager
def running_temporal(home, *options, port=None):
    """Gives the address and the process. It keeps nothing on disk."""
    program, port = conda_program("temporalio-cli", "temporal"), port or shell.free_port()
    command = [program, "server", "start-dev", "--ip", "127.0.0.1", "--port", str(port), "--headless", *options]
    quiet = {"env": {"HOME": str(home)}, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    with subprocess.Popen(command, **quiet) as process:
        try:
            ready = [program, "operator", "namespace", "describe", "-n", "default", "--address", f"127.0.0.1:{port}"]
            while subprocess.run(ready, **quiet).returncode:
                assert process.poll() is None, "Temporal did not start"
                time.sleep(0.2)
            yield f"127.0.0.1:{port}", process
        finally:
            process.kill()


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
        """The files of each driver that is in a sandbox now."""
        return list(self.home.glob("tmp/devloop-job-*/program-0"))

    def signal(self, number):
        self.process.send_signal(number)


@asynccontextmanager
async def running_worker(server, home, *arguments, **env):
    home.mkdir()
    with TemporaryDirectory() as temporary, (home / "log").open("wb") as log:
        (home / "tmp").symlink_to(temporary)  # the path of a socket must be short
        env = shell.environment(
            **{"DEVLOOP_CACHE_DIR": home / "cache", "TMPDIR": temporary, **settings_of(server), **env}
        )
        process = await asyncio.create_subprocess_exec(
            shell.DEVLOOP, "worker", *arguments, cwd=home, env=env, stdout=log, stderr=log, start_new_session=True
        )
        worker = WorkerProcess(process, home)
        try:
            await until(lambda: "Taking jobs" in worker.log or process.returncode is not None)
            assert process.returncode is None, worker.log
            yield worker
        finally:
            with suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)
            await process.wait()


@asynccontextmanager
async def worker_here(server, run_job, version=None, run_checks=None):
    """In this process, for a test that decides what the worker does."""
    with TemporaryDirectory() as cache:
        worker = JobWorker(server, run_job, Repositories(Path(cache), run_checks), 2, version)
        task = asyncio.create_task(worker.run())
        try:
            yield
        finally:
            task.cancel()
            await asyncio.wait([task])


async def until(condition):
    async with asyncio.timeout(200):
        while not (found := condition()):
            await asyncio.sleep(0.02)
    return found


def shell_job(script, *, files=None, **more):
    return Job(packages=[], driver=Program(argv=["sh", "-c", script], files=files or {}), timeout_s=250, **more)
