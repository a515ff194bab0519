"""A file system that can really be filled: a tmpfs in a mount namespace of its own, which needs no root."""

import ctypes
import errno
import os
from contextlib import asynccontextmanager
from pathlib import Path

from devloop.engine.disk_space import LEAST_FREE
from tests.support import shell

_SIZE = LEAST_FREE + 16 * 2**20


class SmallDisk:
    def __init__(self, path, holder):
        self.path, self._holder = path, holder
        self.from_outside = Path(f"/proc/{holder}/root{path}")
        self.enter = ["nsenter", "--target", holder, "--user", "--mount", "--preserve-credentials", "--wd=.", "--"]

    def enter_here(self):
        """Do for this process, which must have only one thread, what `enter` does for a command."""
        libc, folder = ctypes.CDLL(None, use_errno=True), Path.cwd()
        spaces = Path(f"/proc/{self._holder}/ns")
        with (spaces / "user").open() as user, (spaces / "mnt").open() as mounts:
            for space in (user, mounts):
                assert libc.setns(space.fileno(), 0) == 0, os.strerror(ctypes.get_errno())
        os.chdir(folder)


@asynccontextmanager
async def small_disk(path):
    path.mkdir()
    mounts = ["--dev-bind", "/", "/", "--size", _SIZE, "--tmpfs", path]
    holder = ["bwrap", "--unshare-user", "--die-with-parent", *mounts, "sh", "-c", "echo $$; read -r never"]
    async with shell.started(*holder, cwd=path) as process:
        yield SmallDisk(path, int(await shell.printed(process, "\n")))


def fill(folder, leave=0):
    """Until the kernel refuses another byte."""
    with (folder / "filler").open("ab", buffering=0) as filler:
        try:
            while True:
                filler.write(bytes(2**20))
        except OSError as error:
            if error.errno != errno.ENOSPC:
                raise
        filler.truncate(os.fstat(filler.fileno()).st_size - leave)


def make_room(folder):
    (folder / "filler").unlink()
