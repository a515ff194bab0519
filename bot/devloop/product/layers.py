"""Reads and writes the folders that a tree is made of: an overlay's layers, or one whole copy."""

import os
import shutil
import stat
from collections.abc import Iterator, Mapping
from contextlib import suppress
from pathlib import Path

from devloop.git import Git, raise_if_stopped
from devloop.product import plumbing
from devloop.product.plumbing import Entry, Reader
from devloop.records.change.patch import FOLDER, SUBMODULE
from devloop.records.errors import EnvironmentFault
from devloop.sandbox import process
from devloop.sandbox.bubblewrap import Bubblewrap
from devloop.sandbox.isolation import WORK, Mounts, Overlay
from devloop.sandbox.scratch import scratch_folder
from devloop.store import files


def is_whiteout(status: os.stat_result) -> bool:
    """Says whether this is an overlay's mark for a deleted name."""
    return stat.S_ISCHR(status.st_mode) and status.st_rdev == 0


def is_opaque(folder: int | Path) -> bool:
    """Says whether an overlay's folder was deleted and made again, and so hides the layers below."""
    with suppress(OSError, AttributeError):  # only Linux has getxattr
        return os.getxattr(folder, "user.overlay.opaque") == b"y"
    return False


async def overlays_work_in(parent: Path) -> bool:
    """Tries all that trees need of an overlay, which depends on bubblewrap, the kernel and the file system."""
    with suppress(EnvironmentFault):
        async with scratch_folder(parent) as scratch:
            bottom, middle, upper, work = (scratch / name for name in ("bottom", "middle", "upper", "work"))
            for folder in (bottom / "hidden", bottom / "remade" / "old", bottom / "deleted", middle, upper, work):
                folder.mkdir(parents=True)
            _make_whiteout(middle / "hidden")
            mounts = Mounts({WORK: upper}, overlays={WORK: Overlay([bottom, middle], work)})
            script = "test ! -e hidden && rm -r remade deleted && mkdir remade"
            result = await process.run(Bubblewrap().launch(mounts, ["/bin/sh", "-c", script], scratch), b"", 60)
            return result.exit_code == 0 and is_opaque(upper / "remade") and is_whiteout((upper / "deleted").lstat())
    return False


def write_difference(git: Git, old: str, new: str, folder: Path, *, as_layer: bool) -> None:
    """Makes a layer that turns one tree into another, or else changes a new copy of the first. It blocks."""
    written, deleted = _difference(git, old, new)
    for path in deleted:
        if as_layer:
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            _make_whiteout(folder / path)
        else:
            files.remove(folder / path)
    plumbing.check_out_files(git, written, folder)


def write_copy(git: Git, base: str, tree: str, additions: Path | None, folder: Path) -> None:
    """Fills a folder with what the overlay of these would show. It blocks."""
    plumbing.check_out(git, tree, folder)
    if additions:
        copy_missing(additions, folder)
        for path in _difference(git, base, tree)[1] if base != tree else ():
            files.remove(folder / path)


def move_untracked(objects: Reader, tracked: Entry, folder: Path, into: Path) -> None:
    """Moves out of a written folder all that its commit doesn't have. It blocks."""
    entries = objects.folder(tracked)
    folder.chmod(0o755)
    for path in list(folder.iterdir()):
        entry, status = entries.get(path.name), path.lstat()
        if entry and entry.mode in (FOLDER, SUBMODULE) and stat.S_ISDIR(status.st_mode):
            move_untracked(objects, entry, path, into / path.name)
        # Python would trust compiled code over a changed source of the same size and second.
        elif not entry and not is_whiteout(status) and path.name != "__pycache__":
            into.mkdir(parents=True, exist_ok=True)
            if stat.S_ISDIR(status.st_mode):
                path.chmod(status.st_mode | stat.S_IRWXU)
            shutil.move(path, into / path.name, copy_function=_copy_file)


def _difference(git: Git, old: str, new: str) -> tuple[Mapping[str, Entry], list[str]]:
    """Returns the files to write, and the topmost paths at which nothing is left."""
    changed = list(plumbing.differences(git, old, new, "-t"))
    present = {path: entry for path, entry in changed if entry}
    gone = {path for path, entry in changed if not entry}
    # What was in a folder goes with it, also when a file takes its place.
    deleted = [path for path in sorted(gone - present.keys()) if gone.isdisjoint(_parents(path))]
    return {path: entry for path, entry in present.items() if entry.mode != FOLDER}, deleted


def _parents(path: str) -> Iterator[str]:
    while path := path.rpartition("/")[0]:
        yield path


def _make_whiteout(path: Path) -> None:
    os.mknod(path, stat.S_IFCHR, 0)


def copy_missing(source: Path, target: Path) -> None:
    """Copies what the target lacks. What it has stays, and no link on either side is followed."""
    for path in source.iterdir():
        copy, is_folder = target / path.name, stat.S_ISDIR(path.lstat().st_mode)
        if os.path.lexists(copy):
            if is_folder and stat.S_ISDIR(copy.lstat().st_mode):
                copy_missing(path, copy)
        elif is_folder:
            shutil.copytree(path, copy, symlinks=True, copy_function=_copy_file)
        else:
            _copy_file(path, copy)


def _copy_file(source: str | Path, target: str | Path) -> None:
    raise_if_stopped()
    if stat.S_IFMT(os.lstat(source).st_mode) in (stat.S_IFREG, stat.S_IFLNK):  # a socket or a pipe means nothing later
        shutil.copy2(source, target, follow_symlinks=False)
