"""Reads the transcripts of a project's calls. Every function blocks, and any process may call it."""

from contextlib import suppress

from pydantic import TypeAdapter, ValidationError

from devloop.records.roles.transcript import CallTranscript, Line, Sent, assembled
from devloop.store import files, layout
from devloop.store.damage import Damaged
from devloop.store.folder import ProjectFolder

_LINE = TypeAdapter[Line](Line, config={"defer_build": True})


def call_ids(folder: ProjectFolder) -> list[str]:
    """Lists the calls that have a transcript, oldest first. Only each one's first line is read."""
    places = {}
    for path in folder.root.glob(layout.transcript("*")):
        call_id, place = path.name.rpartition("-")[0], 0
        # One that is damaged comes first, and says so when it is read.
        with suppress(OSError, ValueError), folder.inside(layout.transcript(call_id)).open("rb") as file:
            if not (first := file.readline()).endswith(b"\n"):
                continue  # it is being written, or a crash tore it
            place = Sent.model_validate_json(first).after_event
        places[call_id] = place
    return sorted(places, key=lambda call_id: (places[call_id], call_id))


def lines_of(folder: ProjectFolder, call_id: str) -> list[Line]:
    path = layout.transcript(call_id)
    try:
        return [_LINE.validate_json(line) for line in files.read_lines(folder.inside(path))]
    except ValidationError:
        raise Damaged(folder.root, path, "a line can't be read") from None


def transcript_of(folder: ProjectFolder, call_id: str) -> CallTranscript | None:
    return assembled(call_id, lines_of(folder, call_id))
