"""Once the data folder is let go, another process may own it, so nothing of the engine's may still be at work."""

import asyncio
import threading
import time

import pytest

from devloop.cli.wiring import running_engine
from devloop.engine.engine import Engine
from devloop.store import journal
from devloop.store.data_dir import DataDir
from devloop.store.memory import Memory
from devloop.testing.driver import Driver
from devloop.testing.scripted import ToolCall, reply
from tests.engine.parts import Held, with_plugin
from tests.support import words


class Slow:
    """Stands in for blocking work, and notes whether the data folder was still owned when it ended."""

    def __init__(self, data):
        self._data = data
        self.began, self.ended = threading.Event(), threading.Event()
        self.owned_to_the_end = None

    def __call__(self, *_, **__):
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


async def test_a_stop_during_start_up_waits_for_the_step_that_is_being_finished(services, tmp_path, monkeypatch):
    data = DataDir(tmp_path / "own")
    data.new_folder("local", None).root.mkdir(parents=True)
    monkeypatch.setattr(journal, "finish", finish := Slow(data))

    await stop_during(finish, Engine(data, services))

    assert finish.owned_to_the_end


async def test_no_bell_is_taken_from_the_next_owner(services, tmp_path, monkeypatch):
    data = DataDir(tmp_path / "own")
    monkeypatch.setattr(data, "take_wake_requests", take_wake_requests := Slow(data))

    await stop_during(take_wake_requests, Engine(data, services))

    assert take_wake_requests.owned_to_the_end


@pytest.mark.parametrize("write", ["record", "recall"])  # a recall counts a hit
async def test_a_stop_waits_for_a_memory_that_is_being_written(wordy, script, services, tmp_path, monkeypatch, write):
    script["pm/init"] = reply(ToolCall("record_memory", {"topic": "Style", "content": "Short.", "relevance": 1}))
    monkeypatch.setattr(Memory, write, writing := Slow(DataDir(tmp_path)))

    async with running_engine(tmp_path, services) as engine:
        await Driver.start(engine, words.REQUIREMENT)
        await asyncio.to_thread(writing.began.wait, 60)

    await asyncio.to_thread(writing.ended.wait, 60)
    assert writing.owned_to_the_end


class SlowListener:
    name = "slow"

    def __init__(self):
        self.heard = []

    async def on_event(self, event):
        await asyncio.sleep(0.02)
        self.heard.append(event)


@with_plugin(listeners=[SlowListener()])
async def test_a_listener_hears_the_events_of_a_stop(wordy, script, services, tmp_path):
    script["pm/init"] = held = Held()

    async def serve():
        async with running_engine(tmp_path, services) as engine:
            project = await Driver.start(engine, words.REQUIREMENT)
            await project.until(lambda: held.asked)
            asyncio.current_task().cancel()  # as SIGTERM does
            await asyncio.Event().wait()

    await asyncio.wait([asyncio.create_task(serve())])

    assert "agent.paused" in [event.name for event in services.plugins.listeners["slow"].heard]


async def test_a_message_that_comes_too_late_waits_for_the_next_owner(wordy, services, tmp_path):
    async with running_engine(tmp_path, services) as engine:
        project = await Driver.build(engine, words.REQUIREMENT, require_approval=True)

    assert (await project.say("/abandon")).outcome == "approval"

    async with running_engine(tmp_path, services) as engine:
        await engine.pick_up()
        assert (await Driver(engine, project.id).rest()).outcome == "abandoned"
