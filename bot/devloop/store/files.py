"""Writes files durably: when a function returns, the bytes are on disk, less any secret of this process."""

import os
import re
import secrets
import shutil
from collections.abc import Sequence
from pathlib import Path

from devloop.records.base import Tree
from devloop.records.errors import UsageError
from devloop.store.redaction import redact

UNFINISHED = re.compile(r"\.[0-9a-f]{8}\.tmp")  # a file's name until it replaces another


def replace(path: Path, content: bytes, *, mode: int = 0o644, verbatim: bool = False) -> None:
    """Replaces a file atomically. Secrets are redacted, unless it is `verbatim` or for its owner alone."""
    _put(path, content if verbatim or mode == 0o600 else redact(content), mode)
    sync(path.parent)


def replace_all(files: Sequence[tuple[Path, bytes, int]]) -> None:
    """Replaces files in this order, each verbatim and with its mode, and syncs each folder once."""
    for path, content, mode in files:
        _put(path, content, mode)
    for folder in {path.parent for path, _, _ in files}:
        sync(folder)


def append(path: Path, content: bytes, *, at: int | None = None) -> None:
    """Add whole lines. With `at`, whatever follows that offset is dropped first, so repeating it is harmless."""
    make_folder(path.parent)
    offset = intact_size(path) if at is None else at
    with path.open("ab") as file:
        file.truncate(min(offset, file.tell()))  # a log that someone has shortened must not be padded
        file.write(redact(content))
        file.flush()
        os.fsync(file.fileno())
    if offset == 0:
        sync(path.parent)


def intact_size(path: Path) -> int:
    """Returns the size of a log, after setting aside in `NAME.torn` a last line that a crash tore."""
    if not path.exists() or (size := path.stat().st_size) == 0:
        return 0
    with path.open("rb") as file:
        file.seek(size - 1)
        if file.read() == b"\n":
            return size
    whole, newline, torn = path.read_bytes().rpartition(b"\n")
    append(path.with_name(path.name + ".torn"), torn + b"\n")
    os.truncate(path, len(whole + newline))
    return len(whole + newline)


def read_text(path: Path, limit: int = -1) -> str:
    """Reads up to `limit` characters of a UTF-8 file that a person saved. Raises UsageError."""
    try:
        with path.open(encoding="utf-8-sig") as file:
            return file.read(limit)
    except OSError as error:
        raise UsageError(f"Can't read {path}: {error.strerror}.") from None
    except UnicodeDecodeError:
        raise UsageError(f"{path} is not UTF-8 text. Save it as plain text in UTF-8.") from None


def read_lines(path: Path) -> list[bytes]:
    """Reads whole lines only: the last one may be torn, or being written."""
    return path.read_bytes().split(b"\n")[:-1] if path.exists() else []


def read_folder(folder: Path) -> Tree:
    """Reads a folder that DevLoop wrote. One that an agent could write to needs `sandbox.trees.read_files`."""
    paths = (path for path in sorted(folder.rglob("*")) if path.is_file() and "__pycache__" not in path.parts)
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


def make_folder(folder: Path) -> None:
    if not folder.is_dir():
        make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        sync(folder.parent)


def move(source: Path, target: Path) -> None:
    """Renames a file or a folder atomically."""
    make_folder(target.parent)
    source.rename(target)
    for folder in (target.parent, source.parent):
        sync(folder)


def empty(folder: Path) -> None:
    """Removes all that is in a folder. The folder itself stays, because a sandbox may have it mounted."""
    make_folder(folder)
    folder.chmod(0o755)
    for path in folder.iterdir():
        remove(path)
    sync(folder)


def remove(path: Path) -> None:
    if path.is_symlink() or not path.is_dir():
        path.unlink(missing_ok=True)
        return
    path.chmod(0o755)
    for parent, folders, _ in os.walk(path):
        for folder in (Path(parent, name) for name in folders):
            if not folder.is_symlink():
                folder.chmod(0o755)  # an agent may have left it read-only
    shutil.rmtree(path)


def _put(path: Path, content: bytes, mode: int) -> None:
    make_folder(path.parent)
    draft = path.with_name(f".{secrets.token_hex(4)}.tmp")
    try:
        with open(draft, "wb", opener=lambda name, flags: os.open(name, flags, mode)) as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)


def sync(path: Path) -> None:
    """Has a file's content, or a folder's entries, written to the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
