"""Streamed text is stored in batches, and shown without waiting for the call to end."""

import asyncio
from datetime import UTC, datetime

from devloop.engine.calls import meter
from devloop.records.roles.agent_state import CallKey
from devloop.records.state.progress import Progress
from devloop.records.state.snapshot import Snapshot
from devloop.records.state.units import Units
from devloop.store.folder import ProjectFolder
from devloop.store.project_store import ProjectStore
from tests.engine.rules.test_tables import PROJECT


async def test_many_chunks_are_one_write_and_each_stays_its_own_event(tmp_path, monkeypatch):
    monkeypatch.setattr(meter, "STREAM_DELAY_S", 0)
    state = Snapshot(project=PROJECT, units=Units(project_id=PROJECT.id), progress=Progress())
    stored_up_to = asyncio.Queue()
    store = ProjectStore(
        ProjectFolder(tmp_path),
        state,
        lambda: datetime.now(UTC),
        lambda _: stored_up_to.put_nowait(store.state.progress.last_event_id),
    )
    call = meter.CallMeter(store, None, 0, CallKey(role="pm", mode="init", ordinal=1), meter.WallClock(60))

    async with call.streaming():
        for number in range(50):
            await call.stream(str(number))
        assert await stored_up_to.get() == 50

    assert [event.data["chunk"] for event in store.folder.events()] == [str(number) for number in range(50)]
