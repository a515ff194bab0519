"""A job that is stopped leaves nothing behind, whenever the stop comes."""

import asyncio
import tempfile
import threading
import time
from itertools import count
from pathlib import Path

import pytest

from devloop.api import Job, Program
from devloop.sandbox import job, job_processes, process
from devloop.sandbox.sandbox import Sandbox
from devloop.sandbox.trees import write_tree

NOTHING = Job(packages=[], driver=Program(argv=["true"]), timeout_s=60)


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    with tempfile.TemporaryDirectory() as folder:  # `tmp_path` comes first, and may be too long for a socket
        monkeypatch.setattr(tempfile, "tempdir", folder)
        yield Path(folder)


@pytest.mark.parametrize("writer", [job, job_processes], ids=["data", "program"])
async def test_a_stop_while_files_are_written_leaves_none(writer, scratch, tmp_path, monkeypatch):
    began, ended = threading.Event(), threading.Event()

    def write_slowly(folder, tree):
        began.set()
        time.sleep(0.3)
        write_tree(folder, tree)
        ended.set()

    monkeypatch.setattr(writer, "write_tree", write_slowly)
    running = asyncio.create_task(Sandbox({}, tmp_path).run_job(NOTHING))
    await asyncio.to_thread(began.wait, 60)
    running.cancel()
    await asyncio.wait([running])
    await asyncio.to_thread(ended.wait, 60)

    assert (running.cancelled(), list(scratch.iterdir())) == (True, [])


# Both the driver and the removal of the scratch folder are ended twice: for the result, and on leaving the block.
@pytest.mark.parametrize("ending", range(1, 5))
async def test_a_stop_during_the_clean_up_waits_for_it(ending, scratch, tmp_path, monkeypatch):
    end, endings, others = process.Process.end, count(1), asyncio.all_tasks()

    async def end_slowly(self):
        if next(endings) == ending:
            running.cancel()
            await asyncio.sleep(0.3)
        await end(self)

    monkeypatch.setattr(process.Process, "end", end_slowly)
    running = asyncio.create_task(Sandbox({}, tmp_path).run_job(NOTHING))
    await asyncio.wait([running])

    assert (running.cancelled(), asyncio.all_tasks() - others, list(scratch.iterdir())) == (True, set(), [])
