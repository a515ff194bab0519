"""Reads what was done in a tree that a sandbox has had. Git never runs there, and no link is followed.

Every function blocks.
"""

import errno
import hashlib
import io
import os
import stat
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from functools import cached_property
from pathlib import Path
from typing import IO

from devloop.git import Batch, Git, raise_if_stopped
from devloop.product import plumbing
from devloop.product.fetching import LFS_POINTER
from devloop.product.layers import is_opaque, is_whiteout
from devloop.product.plumbing import Entry, Reader
from devloop.product.submodules import WholeTree
from devloop.records.change.patch import (
    EXECUTABLE,
    FOLDER,
    LINK,
    REGULAR,
    SUBMODULE,
    Changes,
    File,
    LeftOut,
    Patch,
    Reason,
    can_be_committed,
    shown,
)
from devloop.records.errors import Rejected

MAX_FILES = 5000  # that one patch writes
MAX_BYTES = 50 * 2**20
MAX_DEPTH = 100
_MAX_IGNORE_BYTES = 2**20
_MAX_POINTER_BYTES = 1024
_STAMP_BYTES = 8
_CACHES = (
    *("__pycache__", "*.pyc", "*.egg-info", ".venv", ".tox", ".nox", ".hypothesis", ".coverage", ".coverage.*"),
    *(".pytest_cache", ".mypy_cache", ".ruff_cache", "node_modules", ".nyc_output", ".eslintcache", "nohup.out"),
)


@dataclass(frozen=True)
class Written:
    """Describes the folder that took a sandbox's writes: an overlay's upper layer, or a whole copy."""

    folder: Path
    tree: WholeTree  # what it began as
    additions: Path | None
    stamps: bytes | None  # of a copy, from `stamp_files`. An upper layer has none


def read_changes(git: Git, written: Written, keep: Collection[str], scratch: Path, *, limited: bool = True) -> Changes:
    """Stores the files that changed, and returns the patch. The paths in `keep` are not left out. Raises Rejected."""
    rules = scratch / "rules"
    rules.mkdir()
    with plumbing.reading(git) as objects, ExitStack() as processes:
        walk = _Walk(objects, _IgnoreRules(git, rules, processes), written, keep, scratch, limited)
        with _readable("."), _opened(str(written.folder), None) as top:
            walk.folder(_Folder("", top, written.tree.entry, written.additions, is_whole=written.stamps is not None))
    copies = "".join(f"{number}\n" for number in range(len(walk.modes))).encode()
    store = ("-C", str(scratch), "hash-object", "-w", "--no-filters", "--stdin-paths")
    blobs = git.line(*store, stdin=copies).split() if copies else []
    files = {path: File(blob=blob, mode=mode) for (path, mode), blob in zip(walk.modes.items(), blobs, strict=True)}
    left_out = [LeftOut(path=path, reason=reason) for path, reason in walk.left_out.items()]
    return Changes(patch=Patch(written=files, removed=walk.removed), left_out=left_out)


def stamp_files(folder: Path) -> bytes:
    """Fingerprints each file of a new copy, so that those which nobody touches need never be read."""
    stamps = bytearray()
    for parent, folders, names in os.walk(folder):
        prefix = f"{parent}/".removeprefix(f"{folder}/")
        for name in [*names, *folders]:
            stamps += _stamp(prefix + name, os.lstat(f"{parent}/{name}"))
        folders[:] = [name for name in folders if not is_cache(name)]
    return bytes(stamps)


def is_cache(name: str) -> bool:
    return any(fnmatchcase(name, pattern) for pattern in _CACHES)


class _IgnoreRules:
    """Asks git what is ignored, in a folder of ours that holds only copies of the tree's .gitignore files."""

    def __init__(self, git: Git, folder: Path, processes: ExitStack) -> None:
        self._git, self._folder, self._processes = git, folder, processes

    @cached_property
    def _batch(self) -> Batch:
        """Starts git at the first question, which a change that adds no file never asks."""
        place = (f"--work-tree={self._folder}", "-C", str(self._folder))
        asking = self._git.batch(*place, "check-ignore", "--no-index", "--stdin", "-z", "-v", "-n")
        return self._processes.enter_context(asking)

    def add(self, prefix: str, rules: bytes) -> None:
        (self._folder / prefix).mkdir(parents=True, exist_ok=True)
        (self._folder / prefix / ".gitignore").write_bytes(rules)

    def ignores(self, path: str, is_folder: bool) -> bool:
        if is_folder:
            (self._folder / path).mkdir(parents=True, exist_ok=True)
        self._batch.ask(os.fsencode(f"./{path}\0"))
        _, _, pattern, _ = (self._batch.read_until(b"\0") for _ in range(4))
        return bool(pattern) and not pattern.startswith(b"!")


@dataclass(frozen=True)
class _Folder:
    prefix: str  # its path and a slash, or nothing at the top
    descriptor: int
    was: Entry | None
    installed: Path | None  # the same folder among the install's additions
    is_whole: bool  # whether a name that it lacks was deleted, rather than left in a lower layer
    excluded: Reason | None = None  # why it is left out, but for what is kept inside it


@dataclass
class _Walk:
    objects: Reader
    rules: _IgnoreRules
    written: Written
    keep: Collection[str]
    copies: Path
    limited: bool
    modes: dict[str, str] = field(default_factory=dict)  # of the changed files, in the order of their copies
    removed: list[str] = field(default_factory=list)
    left_out: dict[str, Reason] = field(default_factory=dict)
    size: int = 0

    def __post_init__(self) -> None:
        stamps = self.written.stamps or b""
        self._untouched = {stamps[at : at + _STAMP_BYTES] for at in range(0, len(stamps), _STAMP_BYTES)}
        self._submodules = [f"{each.path}/" for each in self.written.tree.submodules]

    def folder(self, here: _Folder) -> None:
        raise_if_stopped()
        if here.prefix.count("/") > MAX_DEPTH:
            raise Rejected(f"Folders are nested more than {MAX_DEPTH} deep. Flatten them.")
        tracked = self.objects.folder(here.was)
        names = sorted(os.listdir(here.descriptor))  # noqa: PTH208 - pathlib takes no descriptor
        self._add_rules(here, tracked.get(".gitignore"))
        for name in sorted(tracked.keys() - names) if here.is_whole else ():
            self._remove(here.prefix + name, tracked[name])
        for name in names:
            with _readable(here.prefix + name):
                self._entry(here, name, tracked.get(name))

    def _entry(self, here: _Folder, name: str, was: Entry | None) -> None:
        path, status = here.prefix + name, os.lstat(name, dir_fd=here.descriptor)
        if stat.S_ISDIR(status.st_mode):
            self._subfolder(here, name, was)
        elif is_whiteout(status):
            self._remove(path, was)
        elif _stamp(path, status) not in self._untouched:
            mode = _mode(status)
            if was and (was.mode in (FOLDER, SUBMODULE) or not mode):
                self._remove(path, was)
                was = None
            if not mode or not can_be_committed(path, mode):
                self.left_out[path] = "unfit"
            elif not was and (reason := self._why_left_out(here, name, is_folder=False)):
                self.left_out[path] = reason
            else:
                self._file(here, name, mode, was)

    def _subfolder(self, here: _Folder, name: str, was: Entry | None) -> None:
        path, reason = here.prefix + name, None
        if was and was.mode == SUBMODULE:
            self._submodules.append(f"{path}/")
        elif not was or was.mode != FOLDER:
            self._remove(path, was)
            reason = self._why_left_out(here, name, is_folder=True) if can_be_committed(path) else "unfit"
            if reason == "unfit" or (reason and not any(kept.startswith(f"{path}/") for kept in self.keep)):
                self.left_out[f"{path}/"] = reason
                return
        installed = here.installed and here.installed / name
        if installed and (installed.is_symlink() or not installed.is_dir()):
            installed = None
        with _opened(name, here.descriptor) as inner:
            self.folder(_Folder(f"{path}/", inner, was, installed, here.is_whole or is_opaque(inner), reason))

    def _why_left_out(self, here: _Folder, name: str, *, is_folder: bool) -> Reason | None:
        """Decides on a name that the commit doesn't have."""
        path = here.prefix + name
        if any(f"{path}/".startswith(f"{kept}/") for kept in self.keep):
            return None
        if here.excluded:
            return here.excluded
        if is_cache(name) or (is_folder and _is_virtual_environment(here, name)):
            return "cache"
        if not is_folder and here.installed and os.path.lexists(here.installed / name):
            return "installed"
        return "ignored" if self.rules.ignores(path, is_folder) else None

    def _file(self, here: _Folder, name: str, mode: str, was: Entry | None) -> None:
        path = here.prefix + name
        with _content(name, here.descriptor, mode) as file:
            size = file.seek(0, os.SEEK_END)
            if was and self.objects.size(was.id) == size and was == Entry(mode, _blob_id(file, size)):
                return
            if self._is_in_submodule(path):
                return
            self._check(path, size, was)
            file.seek(0)
            with (self.copies / str(len(self.modes))).open("wb") as copy:
                while size and (chunk := file.read(min(size, 2**20))):  # no more than was counted, if it still grows
                    size -= copy.write(chunk)
        self.modes[path] = mode

    def _check(self, path: str, size: int, was: Entry | None) -> None:
        self.size += size
        if not self.limited:
            return
        advice = "Remove what is not needed, or have .gitignore ignore it."
        if len(self.modes) == MAX_FILES:
            raise Rejected(f"With {shown(path)}, more than {MAX_FILES:,} files are new or changed. {advice}")
        if self.size > MAX_BYTES:
            raise Rejected(f"With {shown(path)}, new and changed files exceed {MAX_BYTES // 2**20} MiB. {advice}")
        is_small = was and self.objects.size(was.id) < _MAX_POINTER_BYTES
        if was and is_small and self.objects.content(was.id).startswith(f"{LFS_POINTER}\n".encode()):
            pointer = self.objects.content(was.id).decode(errors="replace")
            raise Rejected(f"{shown(path)} is kept in Git LFS, and can't be changed. Put back its pointer:\n{pointer}")

    def _remove(self, path: str, was: Entry | None) -> None:
        if not was:
            return
        if was.mode == SUBMODULE:
            self._submodules.append(f"{path}/")
        if self._is_in_submodule(path):
            return
        if was.mode != FOLDER:
            self.removed.append(path)
        for name, entry in self.objects.folder(was).items():
            self._remove(f"{path}/{name}", entry)

    def _is_in_submodule(self, path: str) -> bool:
        """Says whether a change at this path is another repository's, and if so notes that it is left out."""
        if is_inside := f"{path}/".startswith(tuple(self._submodules)):
            self.left_out[path] = "submodule"
        return is_inside

    def _add_rules(self, here: _Folder, tracked: Entry | None) -> None:
        try:
            if stat.S_ISREG(os.lstat(".gitignore", dir_fd=here.descriptor).st_mode):
                with _content(".gitignore", here.descriptor, REGULAR) as file:
                    self.rules.add(here.prefix, file.read(_MAX_IGNORE_BYTES))
        except FileNotFoundError:
            if tracked and tracked.mode in (REGULAR, EXECUTABLE) and not here.is_whole:
                self.rules.add(here.prefix, self.objects.content(tracked.id))


def _mode(status: os.stat_result) -> str | None:
    if stat.S_ISREG(status.st_mode):
        return EXECUTABLE if status.st_mode & stat.S_IXUSR else REGULAR
    return LINK if stat.S_ISLNK(status.st_mode) else None


def _stamp(path: str, status: os.stat_result) -> bytes:
    facts = f"{path} {status.st_ino} {status.st_mode} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"
    return hashlib.blake2b(os.fsencode(facts), digest_size=_STAMP_BYTES).digest()


def _blob_id(file: IO[bytes], size: int) -> str:
    file.seek(0)
    hashed = hashlib.sha1(f"blob {size}\0".encode(), usedforsecurity=False)
    while chunk := file.read(2**20):
        hashed.update(chunk)
    return hashed.hexdigest()


def _is_virtual_environment(here: _Folder, name: str) -> bool:
    with suppress(OSError):
        return bool(os.lstat(f"{name}/pyvenv.cfg", dir_fd=here.descriptor))
    return bool(here.installed and os.path.lexists(here.installed / name / "pyvenv.cfg"))


def _content(name: str, folder: int, mode: str) -> IO[bytes]:
    if mode == LINK:
        return io.BytesIO(os.readlink(os.fsencode(name), dir_fd=folder))
    return os.fdopen(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb")


@contextmanager
def _opened(name: str, parent: int | None) -> Iterator[int]:
    descriptor = os.open(name, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW, dir_fd=parent)
    try:
        yield descriptor
    finally:
        os.close(descriptor)


@contextmanager
def _readable(path: str) -> Iterator[None]:
    """Blames the author for what the author can mend, and for nothing else, such as a full disk."""
    try:
        yield
    except OSError as error:
        if error.errno not in (errno.EACCES, errno.ENAMETOOLONG, errno.ENOENT, errno.ELOOP, errno.ENOTDIR):
            raise
        raise Rejected(f"{shown(path)} can't be read ({error.strerror}). Make it readable, or remove it.") from error
