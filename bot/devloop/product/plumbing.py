"""Reads and writes git's objects with no working tree. Every function blocks."""

import hashlib
import os
import re
import sys
import tempfile
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from devloop.git import Batch, Git, GitError
from devloop.records.change.patch import FOLDER, SUBMODULE, shown

EMPTY_TREE = "4b825dc642cb6eb9a060e54bf8d69288fbee4904"
_TREE_ENTRY = re.compile(rb"(\d+) ([^\0]+)\0(.{20})", re.DOTALL)
_FOUND = re.compile(r"([0-9a-f]{40}) (\w+) (\d+)")


class Entry(NamedTuple):
    mode: str
    id: str


class Reader:
    """Reads any number of objects through one git process."""

    def __init__(self, batch: Batch) -> None:
        self._batch = batch

    def size(self, object_id: str) -> int:
        return self._ask("info", object_id)

    def content(self, object_id: str) -> bytes:
        return self._batch.read(self._ask("contents", object_id) + 1)[:-1]

    def folder(self, entry: Entry | None) -> dict[str, Entry]:
        """Lists a folder by name. Anything else has no entries."""
        found = _TREE_ENTRY.findall(self.content(entry.id)) if entry and entry.mode == FOLDER else []
        return {os.fsdecode(name): Entry(mode.decode().zfill(6), raw.hex()) for mode, name, raw in found}

    def _ask(self, command: str, object_id: str) -> int:
        self._batch.ask(f"{command} {object_id}\n".encode())
        if found := _FOUND.fullmatch(self._batch.read_until(b"\n").decode()):
            return int(found[3])
        raise GitError(f"The object store lacks {object_id}.")


@contextmanager
def reading(git: Git) -> Iterator[Reader]:
    with git.batch("cat-file", "--batch-command") as batch:
        yield Reader(batch)


def find_blob(git: Git, tree: str, path: str) -> tuple[str, int] | None:
    """Returns a file's id and size. Links are followed while they stay inside the tree."""
    answer = git.line("cat-file", "--batch-check", "--follow-symlinks", "-z", stdin=os.fsencode(f"{tree}:{path}\0"))
    found = _FOUND.fullmatch(answer)
    return (found[1], int(found[3])) if found and found[2] == "blob" else None


def differences(git: Git, old: str, new: str, *options: str) -> Iterator[tuple[str, Entry | None]]:
    """Yields each path that differs, with what is there now."""
    fields = git.entries("diff-tree", "-r", "-z", "--no-renames", *options, "--end-of-options", old, new, "--")
    for change, path in zip(fields, fields, strict=True):
        _, mode, _, object_id, status = change.split()
        yield path, None if status == "D" else Entry(sys.intern(mode), object_id)


def write_objects(git: Git, kind: str, contents: Sequence[bytes]) -> list[str]:
    """Stores contents, and returns their ids in the same order."""
    with tempfile.TemporaryDirectory(prefix="devloop-job-") as folder:
        paths = [Path(folder, str(number)) for number in range(len(contents))]
        for path, content in zip(paths, contents, strict=True):
            path.write_bytes(content)
        names = os.fsencode("\n".join(map(str, paths)))
        options = ("-w", "-t", kind, "--literally", "--no-filters", "--stdin-paths")
        return git.line("hash-object", *options, stdin=names).split()


def edited_tree(git: Git, tree: str, written: Mapping[str, Entry], removed: Iterable[str]) -> str:
    """Makes the tree that has these changes. A written file takes the place of whatever is in its way.

    It reads and writes only the folders on the way to a change, where git's index would take the whole tree.
    """
    folders: list[bytes] = []
    with reading(git) as objects:
        for entry in written.values():
            if entry.mode != SUBMODULE:
                objects.size(entry.id)  # raises if it is missing
        top = Entry(FOLDER, f"{tree}^{{tree}}")
        _edit(objects, top, [*dict.fromkeys(removed).items(), *written.items()], folders)
    return write_objects(git, "tree", folders)[-1]


def check_out(git: Git, tree: str, folder: Path) -> None:
    """Writes a tree's files, byte for byte, into a folder that no sandbox has had."""
    with _index(git) as indexed:
        indexed.call("read-tree", tree)
        indexed.call(f"--work-tree={folder}", "checkout-index", "--all", "--force")


def check_out_files(git: Git, files: Mapping[str, Entry], folder: Path) -> None:
    """Writes these files, replacing whatever is in their way. Git follows no link while it does."""
    if files:
        with _index(git) as indexed:
            _update(indexed, files)
            indexed.call(f"--work-tree={folder}", "checkout-index", "--all", "--force")


def submodule_commit(git: Git, commit: str, path: str) -> str | None:
    listing = git.line("--literal-pathspecs", "ls-tree", "-z", commit, "--", path)
    return listing.split()[2] if listing.startswith(SUBMODULE) else None


def _edit(objects: Reader, old: Entry | None, changes: Iterable[tuple[str, Entry | None]], made: list[bytes]) -> Entry:
    """Returns a folder with these changes, and adds the objects that it needs to `made`, its own last."""
    entries, inner = objects.folder(old), defaultdict(list)
    for path, entry in changes:
        name, _, rest = path.partition("/")
        if rest:
            inner[name].append((rest, entry))
        elif entry:
            entries[name] = entry
        elif name in entries and entries[name].mode != FOLDER:
            del entries[name]
    for name, changed in inner.items():
        if (folder := _edit(objects, entries.get(name), changed, made)).id != EMPTY_TREE:
            entries[name] = folder
        elif name in entries and entries[name].mode == FOLDER:
            del entries[name]
    made.append(content := _tree_object(entries))
    return Entry(FOLDER, hashlib.sha1(b"tree %d\0%b" % (len(content), content), usedforsecurity=False).hexdigest())


def _tree_object(entries: Mapping[str, Entry]) -> bytes:
    """Encodes a folder as git does, which sorts an inner folder as if its name ended with a slash."""
    ordered = sorted(entries.items(), key=lambda item: os.fsencode(item[0] + "/" * (item[1].mode == FOLDER)))
    return b"".join(os.fsencode(f"{mode.lstrip('0')} {name}\0") + bytes.fromhex(id_) for name, (mode, id_) in ordered)


def _update(indexed: Git, written: Mapping[str, Entry]) -> None:
    lines = [f"{entry.mode} {entry.id}\t{path}\0" for path, entry in written.items()]
    added = indexed.line("update-index", "--verbose", "-z", "--index-info", stdin=os.fsencode("".join(lines)))
    if added != "\n".join(f"add '{path}'" for path in written):  # git skips a path that it dislikes, and exits with 0
        refused = [shown(path) for path in written if f"add '{path}'" not in added]
        raise GitError(f"Git refuses these paths: {', '.join(refused)}")


@contextmanager
def _index(git: Git) -> Iterator[Git]:
    with tempfile.TemporaryDirectory(prefix="devloop-job-") as folder:
        yield git.with_env({"GIT_INDEX_FILE": f"{folder}/index"})


def remove_stale(store: Path, *patterns: str) -> None:
    """Removes the lock files and unfinished packs of a git that was killed. The caller holds the store's lock."""
    for path in [path for pattern in patterns for path in store.glob(pattern)]:
        path.unlink(missing_ok=True)
