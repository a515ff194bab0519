"""Reads commits for people to look at: one folder, file or file's diff at a time. Every function blocks."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal, NamedTuple

from devloop.git import Git
from devloop.product import plumbing
from devloop.product.plumbing import Entry
from devloop.records.change.patch import FOLDER, SUBMODULE

MAX_SHOWN_BYTES = 2**20

Unshown = Literal["binary", "too_large"]
Op = Literal["same", "added", "removed"]

_OPS: dict[bytes, Op] = {b" ": "same", b"+": "added", b"-": "removed"}
_HUNK = re.compile(rb"@@ -(\d+)\S* \+(\d+)\S* @@ ?(.*)")
_NO_MODE = "000000"


@dataclass(frozen=True)
class Changed:
    path: str
    old_path: str
    old: Entry | None
    new: Entry | None
    added: int | None  # lines. None if it is binary or too large
    removed: int | None


class Line(NamedTuple):
    """Places a line of a diff by its numbers, from 1, in the old and the new file."""

    op: Op
    old: int | None
    new: int | None


def find(git: Git, tree: str, path: str) -> Entry | dict[str, Entry] | None:
    """Returns the file at a path, or the folder's entries by name. No link is followed."""
    with plumbing.reading(git) as reader:
        entry: Entry | None = Entry(FOLDER, tree)
        for name in filter(None, path.split("/")):
            entry = reader.folder(entry).get(name)
        return reader.folder(entry) if entry and entry.mode == FOLDER else entry


def contents(git: Git, *entries: Entry | None) -> list[bytes] | Unshown:
    """Returns the files' contents, or why one of them can't be shown. A file that is not there is empty."""
    blobs = [entry.id for entry in entries if entry and entry.mode != SUBMODULE]
    with plumbing.reading(git) as reader:
        if any(reader.size(blob) > MAX_SHOWN_BYTES for blob in blobs):
            return "too_large"
        read = {blob: reader.content(blob) for blob in blobs}
    if any(b"\0" in content for content in read.values()):
        return "binary"
    return [read.get(entry.id, f"Submodule at {entry.id}\n".encode()) if entry else b"" for entry in entries]


def changed_files(git: Git, old: str, new: str) -> list[Changed]:
    options = ("-r", "-z", "--raw", "--numstat", "--find-renames")
    fields = git.entries("-c", f"core.bigFileThreshold={MAX_SHOWN_BYTES}", "diff-tree", *options, old, new)
    files, counts = [], []
    for field in fields:
        if field.startswith(":"):
            old_mode, mode, old_id, new_id, status = field[1:].split()
            old_path = next(fields)
            path = next(fields) if status.startswith("R") else old_path
            files.append((path, old_path, _entry(old_mode, old_id), _entry(mode, new_id)))
        else:
            added, removed, path = field.split("\t", 2)
            counts.append((None, None) if added == "-" else (int(added), int(removed)))
            if not path:  # the two names of a renamed file follow
                next(fields), next(fields)
    return [Changed(*file, *count) for file, count in zip(files, counts, strict=True)]


def hunks(git: Git, file: Changed, old_count: int, new_count: int) -> Iterator[tuple[str, list[Line]]]:
    """Yields each hunk of a text file's diff with its heading, given how many lines the two sides have."""
    if not (file.old and file.new) or SUBMODULE in (file.old.mode, file.new.mode):
        removed = [Line("removed", number + 1, None) for number in range(old_count)]
        if lines := [*removed, *(Line("added", None, number + 1) for number in range(new_count))]:
            yield "", lines
        return
    for hunk in re.split(rb"\n(?=@@ )", git.call("diff", "--text", file.old.id, file.new.id))[1:]:
        head, *body = hunk.split(b"\n")
        found = _HUNK.match(head)
        assert found
        old, new, lines = int(found[1]), int(found[2]), []
        for op in (_OPS[line[:1]] for line in body if line[:1] in _OPS):
            lines.append(Line(op, None if op == "added" else old, None if op == "removed" else new))
            old, new = old + (op != "added"), new + (op != "removed")
        yield found[3].decode(errors="replace").strip(), lines


def _entry(mode: str, object_id: str) -> Entry | None:
    return None if mode == _NO_MODE else Entry(mode, object_id)
