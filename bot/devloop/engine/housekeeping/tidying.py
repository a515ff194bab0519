"""Does the nightly work in one project's folder. It blocks, and no step may run meanwhile."""

import gzip
import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from pathlib import Path

from pydantic import AwareDatetime, Field

from devloop.records.base import Record
from devloop.records.state.shipment import Shipment
from devloop.records.state.snapshot import Snapshot
from devloop.store import files, layout
from devloop.store.damage import Damaged
from devloop.store.folder import ProjectFolder
from devloop.store.stream import frames_after

ARCHIVE_AFTER = timedelta(days=30)
COMPRESS_AFTER = timedelta(days=14)
EVENTS_KEPT = timedelta(days=7)
SNAPSHOTS_KEPT = timedelta(days=30)
LEFTOVERS_KEPT = timedelta(days=1)  # another process may be writing a younger one
_LEFT_ALONE = (".git", "draft", "projects", "repositories", layout.PRODUCT)


class StreamMarks(Record):
    """Notes each night by when the last event had been written, since events hold no time."""

    written_by: dict[int, AwareDatetime] = Field(default_factory=dict)


def mark_archived(folder: ProjectFolder, state: Snapshot, now: datetime) -> None:
    mark, tag = folder.root / layout.ARCHIVED, state.project.shipped_tag
    is_candidate = tag and state.project.status in ("shipped", "shipped-final") and not mark.exists()
    if is_candidate and now - folder.read(layout.shipment(str(tag)), Shipment).at >= ARCHIVE_AFTER:
        files.replace(mark, f"{now.isoformat()}\n".encode())


def compress_runs(folder: ProjectFolder, state: Snapshot, now: datetime) -> None:
    awaiting_triage = {pending.run_id for pending in state.progress.to_triage}
    for runs in (layout.run("*"), layout.run("*", "*")):
        for output in list(folder.root.glob(f"{runs}/stdout.txt")):
            if output.parent.name not in awaiting_triage and now - _written(output) >= COMPRESS_AFTER:
                files.replace(output.with_name("stdout.txt.gz"), gzip.compress(output.read_bytes()), verbatim=True)
                files.remove(output)


def trim_stream(folder: ProjectFolder, state: Snapshot, now: datetime) -> None:
    """Drops old events from the stream. The last id is kept in `progress.json`, so ids go on rising."""
    stream = folder.root / layout.STREAM
    if not stream.exists() or stream.stat().st_size == 0:
        return
    before = _marks(folder)
    marks = {state.progress.last_event_id: min(now, _written(stream))} | before
    if expired := [event_id for event_id, at in marks.items() if now - at >= EVENTS_KEPT]:
        files.replace(stream, frames_after(stream.read_bytes(), max(expired)))
    if (kept := {event_id: at for event_id, at in marks.items() if event_id not in expired}) != before:
        files.replace(folder.root / layout.STREAM_MARKS, StreamMarks(written_by=kept).to_file())


def drop_snapshots(folder: ProjectFolder, state: Snapshot, now: datetime) -> None:
    named = {folder.root / ref for a in state.agents.values() for ref in (a.last_input_ref, a.last_output_ref) if ref}
    named |= {folder.root / layout.transcript(agent.call_id) for agent in state.agents.values()}
    for snapshot in set(folder.root.glob(f"{layout.SNAPSHOTS}/call-*")) - named:
        if now - _written(snapshot) >= SNAPSHOTS_KEPT:
            files.remove(snapshot)


def drop_leftovers(top: Path, now: datetime) -> None:
    """Removes the temporary files that a kill kept from replacing others."""
    for path in _unfinished_writes(top):
        with suppress(FileNotFoundError):
            if now - _written(path) >= LEFTOVERS_KEPT:
                path.unlink()


def _unfinished_writes(top: Path) -> Iterator[Path]:
    for parent, folders, names in os.walk(top):
        # An agent may be at work in a draft, and each project has its own turn.
        folders[:] = [name for name in folders if name not in _LEFT_ALONE]
        yield from (Path(parent, name) for name in names if files.UNFINISHED.fullmatch(name))


def _marks(folder: ProjectFolder) -> dict[int, datetime]:
    with suppress(FileNotFoundError, Damaged):  # without them, events are only kept for longer
        return folder.read(layout.STREAM_MARKS, StreamMarks).written_by
    return {}


def _written(path: Path) -> datetime:
    return datetime.fromtimestamp(path.lstat().st_mtime, UTC)
