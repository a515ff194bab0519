"""Once the data folder is let go, another process may own it, so nothing of the engine's may still be at work."""

import asyncio
import threading
import time

from devloop.cli.wiring import running_engine
from devloop.engine.engine import Engine
from devloop.store import journal
from devloop.store.data_dir import DataDir
from devloop.testing.driver import Driver
from tests.support import words


class Slow:
    """Stands in for blocking work, and notes whether the data folder was still owned when it ended."""

    def __init__(self, data):
        self._data = data
        self.began, self.ended = threading.Event(), threading.Event()
        self.owned_to_the_end = None

    def __call__(self, *_):
        self.began.set()
        time.sleep(0.3)
        self.owned_to_the_end = self._data.has_owner()
        self.ended.set()
        return []


async def stop_during(work, engine):
    async def serve():
        async with engine.running():
            await asyncio.Event().wait()

    serving = asyncio.create_task(serve())
    await asyncio.to_thread(work.began.wait, 60)
    serving.cancel()
    await asyncio.wait([serving])
    await asyncio.to_thread(work.ended.wait, 60)


async def test_a_stop_during_start_up_waits_for_the_step_that_is_being_finished(parts, tmp_path, monkeypatch):
    data = DataDir(tmp_path / "own")
    data.new_folder("local", None).root.mkdir(parents=True)
    monkeypatch.setattr(journal, "finish", finish := Slow(data))

    await stop_during(finish, Engine(data, parts))

    assert finish.owned_to_the_end


async def test_no_bell_is_taken_from_the_next_owner(parts, tmp_path, monkeypatch):
    data = DataDir(tmp_path / "own")
    monkeypatch.setattr(data, "take_rings", take_rings := Slow(data))

    await stop_during(take_rings, Engine(data, parts))

    assert take_rings.owned_to_the_end


async def test_a_message_that_comes_too_late_waits_for_the_next_owner(wordy, parts, tmp_path):
    async with running_engine(tmp_path, parts) as engine:
        project = await Driver.build(engine, words.REQUIREMENT, require_approval=True)

    assert (await project.say("/abandon")).outcome == "approval"

    async with running_engine(tmp_path, parts) as engine:
        await engine.pick_up()
        assert (await Driver(engine, project.id).rest()).outcome == "abandoned"
