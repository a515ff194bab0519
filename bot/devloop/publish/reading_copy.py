"""`mirror/repository/`: the base branch's regular files, for agents to read."""

import asyncio
import io
import os
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

import structlog

from devloop.concurrency import finish_in_thread
from devloop.publish.git import Git
from devloop.publish.place import is_project_folder
from devloop.records.base import Tree
from devloop.store import files

log = structlog.get_logger()

MOST_FILES = 10_000
MOST_BYTES = 50 * 2**20
MOST_BYTES_EACH = 2**20
_MOST_BYTES_OF_NAME = 255
_MOST_BYTES_OF_PATH = 1024
_LEFT_OUT = "DEVLOOP-LEFT-OUT.txt"
_MOST_LISTED = 1000


@dataclass(frozen=True)
class Blob:
    path: str
    sha: str
    size: int


async def refresh(git: Git, base: str, root: Path) -> None:
    copy, stamp = root / "mirror" / "repository", root / "mirror" / "repository.commit"
    if stamp.exists() and await asyncio.to_thread(stamp.read_text) == base:
        return
    listing = await git.run("ls-tree", "-r", "-l", "-z", base)
    kept, left_out = await asyncio.to_thread(choose, _blobs(listing))
    contents = await git.run("cat-file", "--batch", stdin="".join(f"{blob.sha}\n" for blob in kept).encode())
    try:
        await finish_in_thread(lambda: _replace(copy, {**_note(left_out), **dict(_split(kept, contents))}))
        await finish_in_thread(files.replace, stamp, base.encode())
    except OSError as error:  # it is only an aid, and must hold up no push
        log.warning("publish.copy_not_written", cause=str(error))


def choose(blobs: Iterable[Blob]) -> tuple[list[Blob], list[Blob]]:
    """What fits the limits, and what doesn't. Files near the top say the most about a repository."""
    kept: list[Blob] = []
    left_out, room = [], MOST_BYTES
    for blob in sorted(blobs, key=lambda blob: (blob.path.count("/"), blob.path)):
        if len(kept) < MOST_FILES and blob.size <= min(room, MOST_BYTES_EACH) and _can_be_written(blob.path):
            kept.append(blob)
            room -= blob.size
        else:
            left_out.append(blob)
    return kept, left_out


def _blobs(listing: bytes) -> Iterator[Blob]:
    for line in listing.split(b"\0")[:-1]:
        facts, _, path = os.fsdecode(line).partition("\t")
        mode, _, sha, size = facts.split()
        if mode.startswith("100") and not is_project_folder(path.partition("/")[0]):
            yield Blob(path, sha, int(size))


def _can_be_written(path: str) -> bool:
    """A tree can name anything, `..` too."""
    parts = os.fsencode(path).lower().split(b"/")
    is_plain = all(part not in (b"", b".", b"..", b".git") and len(part) <= _MOST_BYTES_OF_NAME for part in parts)
    return is_plain and path.isprintable() and len(path.encode()) <= _MOST_BYTES_OF_PATH


def _split(blobs: Iterable[Blob], batch: bytes) -> Iterator[tuple[str, bytes]]:
    stream = io.BytesIO(batch)
    for blob in blobs:
        stream.readline()
        yield blob.path, stream.read(blob.size + 1)[:-1]


def _note(left_out: list[Blob]) -> Tree:
    lines = [f"Files that are not in this copy, because of their size, number or names: {len(left_out):,}", ""]
    lines += [blob.path for blob in left_out[:_MOST_LISTED]]
    return {_LEFT_OUT: os.fsencode("\n".join([*lines, ""]))} if left_out else {}


def _replace(copy: Path, tree: Tree) -> None:
    new, old = copy.with_suffix(".new"), copy.with_suffix(".old")
    files.remove(new)
    for path, content in tree.items():
        (new / path).parent.mkdir(parents=True, exist_ok=True)
        (new / path).write_bytes(content)
    files.remove(old)
    for source, target in ((copy, old), (new, copy)):
        if source.exists():
            source.rename(target)
    files.remove(old)
