"""Reads and writes `stream.log`, which holds events in the form of server-sent events. Nothing is rebuilt from it."""

import json
import os
import re
from bisect import bisect_left
from collections.abc import Iterator
from contextlib import suppress
from itertools import takewhile
from pathlib import Path
from typing import BinaryIO

from devloop.records.logs import Event

_FRAME = re.compile(rb"id: (?P<id>\d{1,18})\nevent: (?P<name>.*)\ndata: (?P<data>.*)\n")
_ID = re.compile(rb"id: (\d{1,18})\n")
_BATCH_BYTES = 64 * 1024


def event_frame(event: Event) -> bytes:
    """Writes an event as it is sent. One that is in no log has the id 0, and is sent with none."""
    frame = f"id: {event.id}\n" if event.id else ""
    frame += f"event: {event.name}\ndata: {json.dumps(event.data, ensure_ascii=False)}\n\n"
    return frame.encode(errors="backslashreplace")  # which is also how JSON spells a lone surrogate


def events_in(stream: bytes, project_id: str, after: int) -> Iterator[Event]:
    """Yields the events after an id. A frame that is torn or damaged is left out."""
    for frame in _FRAME.finditer(stream):
        if (number := int(frame["id"])) > after:
            with suppress(ValueError):
                yield Event(project_id=project_id, id=number, name=frame["name"], data=json.loads(frame["data"]))


def frames_after(stream: bytes, event_id: int) -> bytes:
    return next((stream[frame.start() :] for frame in _FRAME.finditer(stream) if int(frame["id"]) > event_id), b"")


def next_events(log: Path, project_id: str, after: int) -> list[Event]:
    """Returns the first few events after an id, and none only at the log's end. Ids rise, so it bisects."""
    with suppress(FileNotFoundError), log.open("rb") as file:
        offsets = range(file.seek(0, os.SEEK_END))
        file.seek(bisect_left(offsets, True, key=lambda offset: _next_id(file, offset) > after))
        while batch := file.read(_BATCH_BYTES):
            if events := list(events_in(batch + _rest_of_frame(file), project_id, after)):
                return events
    return []


def _next_id(file: BinaryIO, offset: int) -> float:
    """Returns the id of the first frame that begins at or after the offset."""
    file.seek(max(0, offset - 1))
    if offset:
        file.readline()
    return next((int(found[1]) for line in file if (found := _ID.fullmatch(line))), float("inf"))


def _rest_of_frame(file: BinaryIO) -> bytes:
    return file.readline() + b"".join(takewhile(lambda line: line != b"\n", file))
