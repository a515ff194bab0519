"""Event streams: replay, the heartbeat, and readers that are slow or gone."""

import asyncio
import errno
import socket
from contextlib import asynccontextmanager
from datetime import UTC, datetime, timedelta
from pathlib import Path

import pytest

from devloop.cli import serve
from devloop.cli.wiring import running_engine
from devloop.engine.housekeeping.tidying import trim_stream
from devloop.store import journal
from devloop.testing.driver import Driver
from devloop.web import broker
from devloop.web.routes import streams
from tests.support.events import any_event
from tests.web.support import PROJECTS, REQUIREMENT, Stream, serving

# Events of 50 kB: more than the kernel holds for a reader that takes nothing.
FLOOD = int(Path("/proc/sys/net/ipv4/tcp_wmem").read_text().split()[-1]) // 50_000 + 40


def logged(project, after=0):
    return [(event.id, event.name, event.data) for event in project.folder.events(after)]


def path(project):
    return f"{PROJECTS}/{project.id}/stream"


async def emit(project, count=1, name="agent.stream", size=1):
    """Gives the last id."""
    async with project.engine.borrowed(project.id) as store, store.step() as step:
        for _ in range(count):
            step.emit(any_event(name, {"chunk": "x" * size}))
    return step.events[-1].id


async def until_readers(api, count):
    while f"devloop_stream_readers {count}.0" not in await api.get("/metrics"):
        await asyncio.sleep(0.02)


@asynccontextmanager
async def stalled(api, path):
    """A reader that takes nothing until it is asked for an event."""
    host, port = api.url.removeprefix("http://").split(":")
    with socket.socket() as raw:
        raw.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 65536)
        raw.connect((host, int(port)))
        reader, writer = await asyncio.open_connection(sock=raw)
        writer.write(f"GET {path} HTTP/1.0\r\nAuthorization: Bearer {api.access.token}\r\n\r\n".encode())
        await reader.readuntil(b"\r\n\r\n")
        yield Stream(reader)
        writer.close()


async def test_replay_is_exact_from_any_id_and_is_the_log_byte_for_byte(api, past):
    events = logged(past)
    last = events[-1][0]

    for after in (0, 1, last // 2, last - 1):
        async with api.stream(path(past), {"Last-Event-ID": str(after)}, after=3) as stream:
            assert await stream.through(last) == events[after:]
    async with api.stream(path(past), after=0) as stream:
        expected = b":keepalive\n\n" + (past.root / "stream.log").read_bytes()
        assert await stream.content.readexactly(len(expected)) == expected


async def test_without_an_id_only_new_events_come(api, past):
    async with api.stream(path(past)) as stream:
        last = await emit(past)

        assert await stream.next() == (last, "agent.stream", {"chunk": "x"})


async def test_no_event_is_missed_or_repeated_by_readers_that_come_and_go_during_a_build(api, engine):
    project = await Driver.start(engine)

    async def follow(events_a_visit):
        seen = []
        while "project.shipped" not in [name for _, name, _ in seen[-1:]]:
            async with api.stream(path(project), {"Last-Event-ID": str(seen[-1][0] if seen else 0)}) as stream:
                for _ in range(events_a_visit):
                    seen.append(await stream.next())
                    assert engine.snapshot(project.id).progress.last_event_id >= seen[-1][0], "the state is not behind"
                    if seen[-1][1] == "project.shipped":
                        break
        return seen

    once, *others = await asyncio.gather(follow(10_000), follow(1), follow(7))

    assert others == [once, once]
    assert once == logged(project)[: len(once)]


async def test_ids_go_on_rising_after_a_restart(data, services):
    seen = []
    for _ in range(2):
        async with running_engine(data.path, services) as engine, serving(engine) as api:
            project = Driver(engine, data.project_ids()[0])
            await project.say("/status")  # while nobody listens
            async with api.stream(path(project), {"Last-Event-ID": str(len(seen))}) as stream:
                seen += await stream.through(await emit(project))

    assert [event_id for event_id, _, _ in seen] == list(range(1, len(seen) + 1))
    assert seen == logged(project)


async def test_replay_is_exact_for_seven_days_and_then_says_what_is_gone(api, past):
    now, old = datetime.now(UTC), logged(past)
    last_old = old[-1][0]
    trim_stream(past.folder, past.state, now)
    trim_stream(past.folder, past.state, now + timedelta(days=6, hours=23))
    async with api.stream(path(past), after=0) as staying:
        assert await staying.through(last_old) == old
        await emit(past)

        trim_stream(past.folder, past.state, now + timedelta(days=7))
        last = await emit(past)

        assert await staying.through(last) == logged(past)
    async with api.stream(path(past), after=5) as late:
        gap = (last_old, "stream.gap", {"asked_after": 5, "continues_after": last_old})
        assert await late.through(last) == [gap, *logged(past)]


async def test_an_id_from_after_a_restored_backup_is_answered_with_a_gap(api, past):
    last = past.state.progress.last_event_id

    async with api.stream(path(past), after=last + 500) as stream:
        assert await stream.next() == (last, "stream.gap", {"asked_after": last + 500, "continues_after": last})
        assert await stream.through(await emit(past)) == logged(past, last)


async def test_a_damaged_frame_is_a_gap_and_the_rest_follows(api, past):
    events, log = logged(past), past.root / "stream.log"
    log.write_bytes(log.read_bytes().replace(b"id: 7\n", b"\xff\0\n"))

    async with api.stream(path(past), after=0) as stream:
        gap = (7, "stream.gap", {"asked_after": 6, "continues_after": 7})
        assert await stream.through(events[-1][0]) == [*events[:6], gap, *events[7:]]


@pytest.mark.extended
async def test_a_stop_that_the_disk_refuses_is_told_without_taking_an_id(api, past, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    last = past.state.progress.last_event_id
    async with api.stream(path(past)) as stream:
        with monkeypatch.context() as patch:
            patch.setattr(journal, "apply", full)
            await past.say("/status")
            event_id, name, notice = await stream.next()
            assert (event_id, name, "No space left" in notice["log"]) == (None, "notice", True)
            assert (await api.get(f"{PROJECTS}/{past.id}"))["last_event_id"] == last
        await past.say("/status")

        assert await stream.through(past.state.progress.last_event_id) == logged(past, last)


async def test_the_heartbeat_comes_again_and_again_and_finds_a_reader_gone(api, past, monkeypatch):
    assert streams.HEARTBEAT_S == 25
    monkeypatch.setattr(streams, "HEARTBEAT_S", 0.02)

    async with api.stream(path(past)) as stream:
        assert await stream.content.readexactly(48) == b":keepalive\n\n" * 4
        await until_readers(api, 1)

    await until_readers(api, 0)


@pytest.mark.extended
async def test_a_slow_reader_holds_up_nobody_and_misses_nothing(api, past):
    before = past.state.progress.last_event_id
    async with stalled(api, path(past)) as slow, api.stream(path(past)) as quick:
        await emit(past, FLOOD, size=50_000)
        await past.say("/status")
        events = logged(past, before)

        assert await quick.through(events[-1][0]) == events
        assert await slow.through(events[-1][0]) == events


async def test_a_reader_that_takes_nothing_is_dropped_in_the_end(api, past, monkeypatch):
    monkeypatch.setattr(streams, "STALL_LIMIT_S", 0.05)
    async with stalled(api, path(past)):
        await emit(past, FLOOD, size=50_000)

        await until_readers(api, 0)


async def test_events_do_not_pile_up_for_a_reader_of_all_projects(api, past):
    async with stalled(api, "/api/devloop/stream"):
        await emit(past, broker.MOST_WAITING + 1, "project.queue")

        await until_readers(api, 0)


@pytest.mark.extended
@pytest.mark.timeout(120)
async def test_the_server_stops_without_waiting_for_its_readers(engine, past, monkeypatch):
    monkeypatch.setattr(serve, "_PATIENCE_AT_THE_END_S", 3600)
    monkeypatch.setattr(streams, "STALL_LIMIT_S", 3600)
    running = serving(engine)
    api = await running.__aenter__()
    async with stalled(api, path(past)), stalled(api, "/api/devloop/stream") as idle, api.stream(path(past)) as quick:
        await quick.through(await emit(past, FLOOD, size=50_000))

        await running.__aexit__(None, None, None)

        assert (await idle.content.read()).replace(b":keepalive\n\n", b"") == b""


async def test_the_stream_of_all_projects_names_each_and_a_projects_own_holds_no_other(api, past, script):
    script["pm/init"] = lambda _: asyncio.Event().wait()
    async with api.stream("/api/devloop/stream") as everything, api.stream(path(past)) as own:
        created = await api.post(REQUIREMENT, 201, json={"text": "Another"})
        await past.say("/sign-off")

        events = await everything.through("project.state")

        assert [(n, name, data["project_id"]) for n, name, data in events] == [
            (None, "project.created", created["id"]),
            (None, "project.state", past.id),
        ]
        assert (await own.next())[1] == "message.received"


async def test_a_reader_that_comes_while_the_server_stops_does_not_hold_it_up():
    stopping = broker.Broker()
    await stopping.close(None)

    with stopping.subscribed("p-000001", None) as reader:
        assert reader.is_closed
