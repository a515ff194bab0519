"""Caps the number of active projects, and queues the others."""

from collections.abc import Callable
from datetime import datetime

from devloop.engine.rules import stops
from devloop.engine.rules.transitions import move_project
from devloop.records import events
from devloop.store.step import Step


class Admission:
    def __init__(self, limit: int | None) -> None:
        self.is_closed = False
        self._limit = limit
        self._active: set[str] = set()
        self._waiting: dict[str, tuple[datetime, Callable[[], None]]] = {}

    def line_up(self, project_id: str, since: datetime, wake: Callable[[], None]) -> None:
        self._waiting.setdefault(project_id, (since, wake))

    def enter(self, project_id: str, since: datetime, wake: Callable[[], None]) -> int:
        """Returns 0 if the project may work, else its place in the queue. `wake` is called when that may change."""
        if self._limit is None or project_id in self._active:
            return 0
        self.line_up(project_id, since, wake)
        ahead = sorted(self._waiting, key=lambda other: self._waiting[other][0]).index(project_id)
        if (place := ahead + 1 - (self._limit - len(self._active))) > 0:
            return place
        del self._waiting[project_id]
        self._active.add(project_id)
        return 0

    def leave(self, project_id: str) -> None:
        if self._waiting.pop(project_id, None) or project_id in self._active:
            self._active.discard(project_id)
            for _, wake in list(self._waiting.values()):
                wake()

    def close(self) -> None:
        """Stops projects from starting, whether for a freed place or a late message, as the engine shuts down."""
        self.is_closed = True


def wait_in_queue(step: Step, place: int, since: datetime) -> None:
    """Blocks the project at its place in the queue. People are told once; later only the number changes."""
    notice, told = stops.queued(place).notice, step.state.stop
    if told is None:
        move_project(step, "blocked", "queued")
        step.set_progress(stop=step.notify(notice), queued_at=since)
    elif told.headline != notice.headline:
        step.set_progress(stop=notice.but(id=told.id))
    else:
        return
    step.emit(events.ProjectQueue(place))
