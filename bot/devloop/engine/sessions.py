"""Agents' sessions end with their project, and with the engine."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from devloop.engine.engine import Engine
from devloop.records.logs import Event

_ENDS = ("shipped", "shipped-final", "abandoned", "answered", "declined")


@asynccontextmanager
async def closing_sessions(engine: Engine) -> AsyncIterator[None]:
    """Enter it before the engine runs, so that it is left when no call is running."""

    def on_event(event: Event) -> None:
        if event.name == "project.state" and event.data["to"] in _ENDS:
            engine.parts.sessions.close_project(event.project_id)

    engine.subscribe(on_event)
    try:
        yield
    finally:
        await engine.parts.sessions.close()
