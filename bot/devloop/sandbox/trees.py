"""Carries files into and out of a sandbox."""

import os
import stat
from collections.abc import Callable, Iterator
from pathlib import Path, PurePosixPath

from devloop.records.base import Tree
from devloop.records.errors import Rejected

MAX_FILES = 1000
MAX_BYTES = 8 * 2**20
MAX_DEPTH = 20


def read_files(
    folder: Path, max_files: int, max_bytes: int, skip: Callable[[Path], bool] = lambda _: False
) -> dict[str, bytes]:
    """Reads the regular files in a folder.

    No link is followed, even one that a live agent makes now. Raises Rejected.
    """
    files: dict[str, bytes] = {}
    room = max_bytes
    try:
        for path, parent in _regular_files(folder, None, skip, MAX_DEPTH) if folder.is_dir() else ():
            name = _checked_name(path.relative_to(folder).as_posix())
            if len(files) == max_files:
                raise Rejected(f"There are more than {max_files} files. Remove those that are not needed.")
            files[name] = _read(path.name, parent, room + 1)
            if (room := room - len(files[name])) < 0:
                raise Rejected(f"With {name}, the files exceed {max_bytes // 2**20} MiB. Remove the large ones.")
    except OSError as error:
        name = Path(error.filename or "a file").name
        raise Rejected(f"{name!r} can't be read ({error.strerror}). Make it readable, or remove it.") from error
    return files


def write_tree(folder: Path, tree: Tree) -> None:
    """Fill a new folder. A tree has no modes, so a script is known by its first line."""
    folder.mkdir(parents=True)
    for name, content in tree.items():
        if PurePosixPath(name).is_absolute() or ".." in PurePosixPath(name).parts:
            raise ValueError(f"{name!r} is not a path inside the tree")
        path = folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        if content.startswith(b"#!"):
            path.chmod(0o755)


def _regular_files(
    folder: Path, parent: int | None, skip: Callable[[Path], bool], depth: int
) -> Iterator[tuple[Path, int]]:
    """Yields each regular file with the descriptor of its folder."""
    if depth < 0:
        raise Rejected(f"Folders are nested more than {MAX_DEPTH} deep. Flatten them.")
    place, flags = (folder, 0) if parent is None else (Path(folder.name), os.O_NOFOLLOW)
    here = os.open(place, os.O_RDONLY | os.O_DIRECTORY | flags, dir_fd=parent)
    try:
        for name in sorted(os.listdir(here)):  # noqa: PTH208 - pathlib takes no descriptor
            path, mode = folder / name, os.lstat(name, dir_fd=here).st_mode
            if stat.S_ISDIR(mode) and not skip(path):
                yield from _regular_files(path, here, skip, depth - 1)
            elif stat.S_ISREG(mode) and not skip(path):
                yield path, here
    finally:
        os.close(here)


def _checked_name(name: str) -> str:
    if not name.isprintable() or "\\" in name:
        raise Rejected(f"The file name {name!a} is not plain, printable text. Rename or remove it.")
    return name


def _read(name: str, folder: int, limit: int) -> bytes:
    with os.fdopen(os.open(name, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK, dir_fd=folder), "rb") as file:
        return file.read(min(os.fstat(file.fileno()).st_size, limit)) or b""
