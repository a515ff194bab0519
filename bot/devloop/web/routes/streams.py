"""Serves server-sent events, with replay and a heartbeat."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Annotated

import structlog
from aiohttp import web
from pydantic import Field, JsonValue

from devloop.projects import Projects
from devloop.records.base import Record
from devloop.records.logs import Event
from devloop.store import layout
from devloop.store.redaction import redact
from devloop.store.stream import event_frame, next_events
from devloop.web.broker import Broker, Reader
from devloop.web.operations import API, PROJECT, Opened, Operations

log = structlog.get_logger()

operations = Operations()

BROKER = web.AppKey("broker", Broker)
HEARTBEAT_S = 25
STALL_LIMIT_S = 120  # a reader that takes nothing for so long is dropped; it loses nothing if it comes back

_KEEPALIVE = b":keepalive\n\n"
_EVENTS = ["text/event-stream"]

EventId = Annotated[int, Field(ge=0, lt=10**18)]


class Replay(Record):
    after: EventId | None = Field(default=None, description="Begin with the event after this one; 0 for all")


class Reconnection(Record):
    last_id: EventId | None = Field(default=None, alias="Last-Event-ID", description="Like `after`, and overrides it")


@operations.get(f"{PROJECT}/stream", media_types=_EVENTS)
async def stream_project(
    request: web.Request, projects: Projects, project: Opened, query: Replay, headers: Reconnection
) -> web.StreamResponse:
    """Follow a project's events.

    With neither `after` nor `Last-Event-ID`, only those still to come.
    """
    asked = query.after if headers.last_id is None else headers.last_id
    with request.app[BROKER].subscribed(project.id, request.transport) as reader:
        state = await asyncio.to_thread(projects.snapshot, project.id)  # again, so that no event falls in between
        reader.latest_id = max(reader.latest_id, state.progress.last_event_id)
        after = project.state.progress.last_event_id if asked is None else asked
        return await _serve(request, reader, _Position(project, after))


@operations.get(f"{API}/stream", media_types=_EVENTS)
async def stream_all_projects(request: web.Request) -> web.StreamResponse:
    """Follow the `project.*` events of all projects, each with its `project_id`.

    They have no ids and no replay: read the list of projects again on connecting.
    """
    with request.app[BROKER].subscribed(None, request.transport) as reader:
        return await _serve(request, reader, None)


@dataclass
class _Position:
    """Tracks how far a reader has come in a project's log."""

    project: Opened
    after: int

    async def advance(self, reader: Reader) -> list[Event]:
        recent = [event for event in reader.recent if event.id > self.after]
        due = _unbroken(recent, self.after, reader.latest_id) or await self._from_the_log(reader.latest_id)
        self.after = due[-1].id
        return due

    async def _from_the_log(self, until: int) -> list[Event]:
        folder = self.project.folder
        logged = await asyncio.to_thread(lambda: next_events(folder.inside(layout.STREAM), self.project.id, self.after))
        return _unbroken(logged, self.after, until) or [self._gap(min(logged[0].id - 1, until) if logged else until)]

    def _gap(self, continues_after: int) -> Event:
        """Make the event that stands for those missing from the log, as after a backup was restored."""
        data: dict[str, JsonValue] = {"asked_after": self.after, "continues_after": continues_after}
        return Event(project_id=self.project.id, id=continues_after, name="stream.gap", data=data)


def _unbroken(logged: Sequence[Event], after: int, until: int) -> list[Event]:
    """Keep the events that follow `after` with no gap, up to `until`. Beyond it a step may still be under way."""
    return [event for event, expected in zip(logged, range(after + 1, until + 1), strict=False) if event.id == expected]


async def _serve(request: web.Request, reader: Reader, position: _Position | None) -> web.StreamResponse:
    response = web.StreamResponse(headers={"Content-Type": _EVENTS[0], "X-Accel-Buffering": "no"})
    clock = asyncio.get_running_loop().time
    next_beat = clock()
    try:
        await response.prepare(request)
        while not reader.is_closed:
            if clock() >= next_beat:
                next_beat, frames = clock() + HEARTBEAT_S, _KEEPALIVE
            else:
                frames = b"".join(map(_frame, await _due(reader, position, next_beat)))
            async with asyncio.timeout(STALL_LIMIT_S):
                await response.write(frames)
    except OSError as error:  # the reader has gone or has stalled, or the log can't be read
        if not isinstance(error, ConnectionError):
            log.warning("stream.dropped", cause=str(error) or "it took nothing for too long")
        if request.transport:
            request.transport.abort()
    return response


def _frame(event: Event) -> bytes:
    """Encode an event for the stream. One that is in a log lost its secrets as it was stored."""
    return event_frame(event) if event.id else redact(event_frame(event))


async def _due(reader: Reader, position: _Position | None, deadline: float) -> list[Event]:
    """Give the events that are due, or none once there may be some or the deadline has come."""
    reader.has_news.clear()
    if position and position.after != reader.latest_id:
        return await position.advance(reader)
    waiting, reader.waiting = reader.waiting, []
    if not waiting:
        with suppress(TimeoutError):
            async with asyncio.timeout_at(deadline):
                await reader.has_news.wait()
    return waiting
