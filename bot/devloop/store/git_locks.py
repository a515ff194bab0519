"""Clears the lock files that a killed git left behind. They name no owner, so /proc is asked who may hold them."""

import time
from contextlib import suppress
from pathlib import Path

import structlog

log = structlog.get_logger()

_SECOND_LOOK_S = 1  # a git in another container can't be seen, but its lock is gone by then


def clear_stale(git_dir: Path) -> None:
    """Removes the locks that no process holds. It may block for a second."""
    if not (locks := _locks(git_dir)) or _may_be_held(git_dir, locks):
        return
    time.sleep(_SECOND_LOOK_S)
    if _may_be_held(git_dir, locks):
        return
    for lock, _ in locks & _locks(git_dir):
        log.warning("removed a stale git lock", path=str(lock))
        lock.unlink(missing_ok=True)


def _locks(git_dir: Path) -> set[tuple[Path, int]]:
    """Lists the lock files, each with its time, which tells it from a later one of the same name."""
    found = set()
    with suppress(FileNotFoundError):  # a live git is at work
        for pattern in ("*.lock", "refs/**/*.lock"):
            found |= {(lock, lock.stat().st_ctime_ns) for lock in git_dir.resolve().glob(pattern)}
    return found


def _may_be_held(git_dir: Path, locks: set[tuple[Path, int]]) -> bool:
    processes = list(Path("/proc").glob("[0-9]*"))
    paths = {lock for lock, _ in locks}
    return not processes or any(_is_git_in(each, git_dir.resolve()) or _has_open(each, paths) for each in processes)


def _is_git_in(process: Path, git_dir: Path) -> bool:
    """Says whether the process is a git in this repository, which may hold a lock whose file it has closed."""
    top = git_dir.parent if git_dir.name == ".git" else git_dir
    try:
        name = (process / "comm").read_bytes().strip()
        if name != b"git" and not name.startswith(b"git-"):
            return False
        return (process / "cwd").readlink().is_relative_to(top) or bytes(git_dir) in (process / "cmdline").read_bytes()
    except PermissionError:  # another user's git, which may be anywhere
        return True
    except OSError:  # it has ended
        return False


def _has_open(process: Path, locks: set[Path]) -> bool:
    """Says whether the process has one of the locks open, as an editor with git built in may."""
    with suppress(OSError):
        for descriptor in list((process / "fd").iterdir()):
            with suppress(OSError):
                if descriptor.readlink() in locks:
                    return True
    return False
