"""`stream.log` holds events as server-sent events go over the wire. Nothing is rebuilt from it."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from devloop.records.logs import Event

_FRAME = re.compile(rb"id: (?P<id>\d{1,18})\nevent: (?P<name>.*)\ndata: (?P<data>.*)\n")


def event_frame(event: Event) -> bytes:
    frame = f"id: {event.id}\nevent: {event.name}\ndata: {json.dumps(event.data, ensure_ascii=False)}\n\n"
    return frame.encode(errors="backslashreplace")  # which is also how JSON spells a lone surrogate


def events_in(stream: bytes, project_id: str, after: int) -> Iterator[Event]:
    """A frame that is torn or damaged is left out."""
    for frame in _FRAME.finditer(stream):
        if (number := int(frame["id"])) > after:
            with suppress(ValueError):
                yield Event(project_id=project_id, id=number, name=frame["name"], data=json.loads(frame["data"]))


def frames_after(stream: bytes, event_id: int) -> bytes:
    return next((stream[frame.start() :] for frame in _FRAME.finditer(stream) if int(frame["id"]) > event_id), b"")
