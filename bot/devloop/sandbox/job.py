"""Runs one job on this machine."""

from collections.abc import Sequence
from contextlib import nullcontext
from importlib.resources import files
from pathlib import Path

from devloop.concurrency import finish_in_thread
from devloop.records.errors import Rejected
from devloop.records.jobs import CommandResult, Job, JobResult
from devloop.sandbox import process
from devloop.sandbox.control import controlled
from devloop.sandbox.isolation import WORK, Isolation, Mounts
from devloop.sandbox.job_processes import JobProcesses
from devloop.sandbox.packages import Installed
from devloop.sandbox.scratch import scratch_folder
from devloop.sandbox.trees import read_files, write_tree

MAX_RESULT_FILES = 10_000
MAX_RESULT_BYTES = 64 * 2**20

_CLIENT = "devloop_job.py"


async def run_job(job: Job, isolation: Isolation, installed: Sequence[Installed]) -> JobResult:
    network = isolation.joined() if job.services or job.command else nullcontext(isolation)
    async with scratch_folder() as root, network as isolation:
        processes = JobProcesses(job, isolation, installed, root)
        await finish_in_thread(_prepare, processes)
        driver = await _drive(processes)
        return await finish_in_thread(_collect, processes, driver)


def _prepare(processes: JobProcesses) -> None:
    write_tree(processes.data, processes.job.data)
    (processes.root / "out").mkdir()
    (processes.root / "tmp").mkdir()


async def _drive(processes: JobProcesses) -> CommandResult:
    driver, out, socket = processes.job.driver, processes.root / "out", processes.root / "control"
    client = files("devloop.sandbox").joinpath(_CLIENT).read_bytes()
    work = await processes.unpack(driver.but(files={**driver.files, _CLIENT: client}))
    env = {
        "OUT_DIR": processes.isolation.locate("/out", out),
        "CONTROL_SOCKET": processes.isolation.locate("/control", socket),
    }
    mounts = Mounts({WORK: work, "/out": out}, {"/control": socket}, env=env)
    async with controlled(processes, socket):
        return await process.run(processes.launch(driver, mounts), b"", processes.job.timeout_s)


def _collect(processes: JobProcesses, driver: CommandResult) -> JobResult:
    out, out_note = _read(processes.root / "out", "OUT_DIR")
    data, data_note = _read(processes.data, "DATA_DIR") if processes.job.return_data else ({}, "")
    driver = driver.but(output=driver.output + out_note + data_note)
    return JobResult(driver=driver, files=out, service_logs=processes.logs(), data=data)


def _read(folder: Path, name: str) -> tuple[dict[str, bytes], str]:
    try:
        return read_files(folder, MAX_RESULT_FILES, MAX_RESULT_BYTES), ""
    except Rejected as reason:
        return {}, f"\nNothing in {name} was kept. {reason}\n"
