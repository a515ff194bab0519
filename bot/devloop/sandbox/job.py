"""Running one job on this machine."""

from collections.abc import Sequence
from contextlib import nullcontext
from importlib.resources import files
from pathlib import Path

from devloop.records.errors import Rejected
from devloop.records.jobs import CommandResult, Job, JobResult
from devloop.sandbox import process
from devloop.sandbox.control import controlled
from devloop.sandbox.packages import Installed
from devloop.sandbox.scratch import scratch_folder
from devloop.sandbox.stage import Stage
from devloop.sandbox.trees import read_files, write_tree
from devloop.sandbox.walls import WORK, View, Walls
from devloop.store.stopping import finish_in_thread

MAX_RESULT_FILES = 10_000
MAX_RESULT_BYTES = 64 * 2**20

_CLIENT = "devloop_job.py"


async def run_job(job: Job, walls: Walls, installed: Sequence[Installed]) -> JobResult:
    network = walls.joined() if job.services or job.command else nullcontext(walls)
    async with scratch_folder() as root, network as walls:
        stage = Stage(job, walls, installed, root)
        await finish_in_thread(_prepare, stage)
        driver = await _drive(stage)
        return await finish_in_thread(_collect, stage, driver)


def _prepare(stage: Stage) -> None:
    write_tree(stage.data, stage.job.data)
    (stage.root / "out").mkdir()
    (stage.root / "tmp").mkdir()


async def _drive(stage: Stage) -> CommandResult:
    driver, out, socket = stage.job.driver, stage.root / "out", stage.root / "control"
    client = files("devloop.sandbox").joinpath(_CLIENT).read_bytes()
    work = await stage.unpack(driver.but(files={**driver.files, _CLIENT: client}))
    env = {"OUT_DIR": stage.walls.locate("/out", out), "CONTROL_SOCKET": stage.walls.locate("/control", socket)}
    view = View({WORK: work, "/out": out}, {"/control": socket}, env=env)
    async with controlled(stage, socket):
        return await process.run(stage.launch(driver, view), b"", stage.job.timeout_s)


def _collect(stage: Stage, driver: CommandResult) -> JobResult:
    out, out_note = _read(stage.root / "out", "OUT_DIR")
    data, data_note = _read(stage.data, "DATA_DIR") if stage.job.return_data else ({}, "")
    driver = driver.but(output=driver.output + out_note + data_note)
    return JobResult(driver=driver, files=out, service_logs=stage.logs(), data=data)


def _read(folder: Path, name: str) -> tuple[dict[str, bytes], str]:
    try:
        return read_files(folder, MAX_RESULT_FILES, MAX_RESULT_BYTES), ""
    except Rejected as reason:
        return {}, f"\nNothing in {name} was kept. {reason}\n"
