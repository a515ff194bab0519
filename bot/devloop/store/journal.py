"""The step record: many files change as one, because what will be written is synced first."""

from pathlib import Path

from devloop.records.base import Record
from devloop.store import files, layout


class Changes(Record):
    """Applied in the order of its fields. Applying it again gives the same files."""

    removed: list[str]
    emptied: list[str]
    written: dict[str, bytes]
    executable: list[str]
    appended: dict[str, bytes]


class StepRecord(Record):
    changes: Changes
    offsets: dict[str, int]  # where each log ended


def apply(root: Path, changes: Changes) -> None:
    offsets = {path: files.intact_size(root / path) for path in changes.appended}
    record = StepRecord(changes=changes, offsets=offsets)
    files.replace(root / layout.STEP, record.to_line())
    _carry_out(root, record)


def is_unfinished(root: Path) -> bool:
    return (root / layout.STEP).exists()


def finish(root: Path) -> None:
    """Complete the step that a crash or a failed write interrupted, if there is one."""
    if is_unfinished(root):
        _carry_out(root, StepRecord.model_validate_json((root / layout.STEP).read_bytes()))


def _carry_out(root: Path, record: StepRecord) -> None:
    changes = record.changes
    for path in changes.removed:
        files.remove(root / path)
    for path in changes.emptied:
        files.empty(root / path)
    for path, content in changes.written.items():
        files.replace(root / path, content, mode=0o755 if path in changes.executable else 0o644)
    for path, content in changes.appended.items():
        files.append(root / path, content, at=record.offsets[path])
    (root / layout.STEP).unlink()
