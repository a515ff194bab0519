"""Lists and reads the files of a tree in the object store."""

import asyncio
import posixpath
from collections.abc import Mapping
from typing import Self

from devloop.git import Git, stoppable
from devloop.product import plumbing
from devloop.product.memo import Memo
from devloop.product.plumbing import Entry
from devloop.records.change.patch import LINK, SUBMODULE, shown
from devloop.records.errors import Rejected

MAX_READ_BYTES = 32 * 2**20
_MAX_REMEMBERED_BYTES = 2**18


class Blobs:
    """Reads files' contents. Those that are asked for together share one process."""

    def __init__(self, git: Git, memo: Memo) -> None:
        self.git, self._memo = git, memo
        self._batch: tuple[set[str], dict[str, bytes | None]] = (set(), {})  # the next blobs, and their contents
        self._turn = asyncio.Lock()

    async def content(self, blob: str) -> bytes | None:
        """Returns a blob, unless it is too large. Whoever has the turn reads for all who are waiting."""
        known: bytes | None = self._memo.get(blob)
        if known is not None:
            return known
        wanted, contents = self._batch
        wanted.add(blob)
        async with self._turn:
            if blob not in contents:
                self._batch = (set(), {})
                contents |= await stoppable(self._read_all, wanted)
        if (content := contents[blob]) is not None and len(content) <= _MAX_REMEMBERED_BYTES:
            self._memo.put(blob, content, len(content))
        return content

    def _read_all(self, blobs: set[str]) -> dict[str, bytes | None]:
        with plumbing.reading(self.git) as reader:
            return {blob: reader.content(blob) if reader.size(blob) <= MAX_READ_BYTES else None for blob in blobs}


class CommitFiles:
    """Holds a tree's paths. Contents are read when they are asked for."""

    def __init__(self, blobs: Blobs, tree: str, entries: Mapping[str, Entry]) -> None:
        self._blobs, self.tree, self._entries = blobs, tree, entries
        self._links = tuple(f"{path}/" for path, entry in entries.items() if entry.mode == LINK)
        self.paths = sorted(entries)

    def edited(self, tree: str, differences: Mapping[str, Entry | None]) -> Self:
        """Returns the files of another tree, given how it differs. The two share what they hold of all other files."""
        entries = dict(self._entries)
        for path, entry in differences.items():
            if entry and entry.mode != SUBMODULE:
                entries[path] = entry
            else:
                entries.pop(path, None)
        return type(self)(self._blobs, tree, entries)

    async def read(self, path: str) -> bytes | None:
        path = posixpath.normpath(path)
        if "\0" not in path and f"{path}/".startswith(self._links):
            blob, _ = await stoppable(plumbing.find_blob, self._blobs.git, self.tree, path) or (None, 0)
        else:
            blob = self._entries[path].id if path in self._entries else None
        if blob is None:
            return None
        if (content := await self._blobs.content(blob)) is None:
            raise Rejected(f"{shown(path)} is larger than {MAX_READ_BYTES // 2**20} MiB, which is too large to read.")
        return content
