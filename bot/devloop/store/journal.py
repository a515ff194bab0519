"""Changes many files as one, by first syncing a record of what will be written."""

from pathlib import Path

from devloop.records.base import Record
from devloop.store import damage, files, layout
from devloop.store.redaction import redact


class Changes(Record):
    """The writes of one step, applied in the order of the fields. Applying them again gives the same files."""

    removed: list[str]
    emptied: list[str]
    written: dict[str, bytes]
    appended: dict[str, bytes]

    @property
    def is_empty(self) -> bool:
        return not (self.removed or self.emptied or self.written or self.appended)

    @property
    def is_one_line(self) -> bool:
        lines = sum(content.count(b"\n") for content in self.appended.values())
        return lines == 1 and not (self.removed or self.emptied or self.written)

    def redacted(self) -> "Changes":
        return self.but(
            written={path: redact(data) for path, data in self.written.items()},
            appended={path: redact(data) for path, data in self.appended.items()},
        )


class StepRecord(Record):
    changes: Changes
    offsets: dict[str, int]  # where each log ended


def apply(root: Path, changes: Changes) -> bool:
    """Writes the changes. Returns False if a secret was left out, so that the files are not as asked."""
    asked_for, changes = changes, changes.redacted()
    if changes.is_one_line:  # which is whole or, if it is torn, set aside
        [(path, line)] = changes.appended.items()
        files.append(root / path, line)
    else:
        offsets = {path: files.intact_size(root / path) for path in changes.appended}
        record = StepRecord(changes=changes, offsets=offsets)
        files.replace(root / layout.STEP, record.to_line(), verbatim=True)
        carry_out(root, record)
    return changes == asked_for


def is_unfinished(root: Path) -> bool:
    return (root / layout.STEP).exists()


def finish(root: Path) -> None:
    """Complete the step that a crash or a failed write interrupted, if there is one."""
    if record := pending(root):
        carry_out(root, record)


def pending(root: Path) -> StepRecord | None:
    """Returns the unfinished step, if any. Raises Unreadable, also if it or the project has another format."""
    damage.refuse_other_format(root)
    try:
        record = damage.parsed(root, layout.STEP, (root / layout.STEP).read_bytes(), StepRecord)
    except FileNotFoundError:
        return None
    damage.refuse_other_format(root, record.changes.written.get(layout.PROJECT))
    return record


def carry_out(root: Path, record: StepRecord) -> None:
    changes = record.changes
    for path in changes.removed:
        files.remove(root / path)
    for path in changes.emptied:
        files.empty(root / path)
    files.replace_all([(root / path, content, 0o644) for path, content in changes.written.items()])
    for path, content in changes.appended.items():
        files.append(root / path, content, at=record.offsets[path])
    (root / layout.STEP).unlink()
