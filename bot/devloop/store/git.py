"""A project's repository. GitPython only runs the commands, in a thread, one at a time."""

import io
import os
import subprocess
import tarfile
import threading
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import cast
from weakref import WeakValueDictionary

import git

from devloop.concurrency import finish_in_thread
from devloop.records.base import Tree
from devloop.store.git_locks import clear_stale

_SETTINGS = (
    "core.hooksPath=/dev/null",
    "core.excludesFile=/dev/null",  # this and the next are read from the operator's home even with no configuration
    "core.attributesFile=/dev/null",
    "core.fsmonitor=false",
    "core.fsync=committed",
    "gc.auto=0",
)
_ENVIRONMENT = {
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_ATTR_NOSYSTEM": "1",
    "GIT_TERMINAL_PROMPT": "0",
    "GIT_LITERAL_PATHSPECS": "1",
    "GIT_COMMITTER_NAME": "DevLoop",
    "GIT_COMMITTER_EMAIL": "devloop@devloop.invalid",
}
_locks: "WeakValueDictionary[Path, threading.Lock]" = WeakValueDictionary()


class GitError(Exception):
    """Git failed. The message is what it printed."""


def readable(output: bytes) -> str:
    """Turn git's output into text that can be stored and shown, and in which different names stay different."""
    return output.decode(errors="backslashreplace")


class Repository:
    def __init__(self, root: Path) -> None:
        self.root = root
        self._lock = _locks.setdefault(root, threading.Lock())

    async def run(self, *args: str, env: Mapping[str, str] | None = None, stdin: bytes | None = None) -> bytes:
        return await finish_in_thread(self._run, args, env, stdin)

    async def commit(self, paths: Sequence[str], subject: str, author: str) -> str | None:
        """Commit these paths as they are, and nothing else. None if that changes nothing."""
        return await finish_in_thread(self._commit, paths, subject, author)

    async def head(self) -> str:
        return (await self.run("rev-parse", "HEAD")).decode().strip()

    async def tag(self, name: str, revision: str, message: str) -> str:
        """Tag a commit, unless the tag exists: tags never move. Gives the commit that it names."""
        if not await self.run("tag", "--list", name):
            await self.run("tag", "--annotate", "--message", message, name, f"{revision}^{{commit}}")
        return (await self.run("rev-parse", f"refs/tags/{name}^{{commit}}")).decode().strip()

    async def export(self, revision: str) -> Tree:
        return await finish_in_thread(self._export, revision)

    async def dirty_files(self) -> list[str]:
        await finish_in_thread(self._create)  # a kill may have come before the first commit
        status = await self.run("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
        return [entry[3:] for entry in readable(status).split("\0") if entry]

    def _commit(self, paths: Sequence[str], subject: str, author: str) -> str | None:
        self._create()
        with self._lock:
            self._execute(["rm", "-r", "--cached", "--force", "--quiet", "--ignore-unmatch", "--", *paths])
            if present := [path for path in paths if (self.root / path).exists()]:
                self._execute(["add", "--", *present])
            changed = self._execute(["diff", "--cached", "--name-only", "--no-renames", "-z", "--", *paths])
            if not changed:
                return None
            identity = {"GIT_AUTHOR_NAME": author, "GIT_AUTHOR_EMAIL": f"{author}@devloop.invalid"}
            only = ["--only", "--pathspec-from-file=-", "--pathspec-file-nul"]
            self._execute(["commit", "--quiet", "--message", subject, *only], identity, self._without_folders(changed))
            return self._execute(["rev-parse", "HEAD"]).decode().strip()

    def _without_folders(self, names: bytes) -> bytes:
        """Git refuses the name of a file that has become a folder. Committing what is in it removes the file."""
        return b"\0".join(name for name in names.split(b"\0")[:-1] if not (self.root / os.fsdecode(name)).is_dir())

    def _export(self, revision: str) -> Tree:
        with tarfile.open(fileobj=io.BytesIO(self._run(["archive", revision], None, None))) as archive:
            members = ((member.name, archive.extractfile(member)) for member in archive if member.isfile())
            return {name: file.read() for name, file in members if file}

    def _run(self, args: Sequence[str], env: Mapping[str, str] | None, stdin: bytes | None) -> bytes:
        with self._lock:
            clear_stale(self.root / ".git")
            return self._execute(args, env, stdin)

    def _create(self) -> None:
        """Or complete it, if `git init` was killed: that adds what is missing and changes nothing else."""
        with self._lock:
            clear_stale(self.root / ".git")
            if not all((self.root / ".git" / part).exists() for part in ("HEAD", "refs", "objects")):
                self._execute(["init", "--quiet", "--template=", "--initial-branch=main"])

    def _execute(self, args: Sequence[str], env: Mapping[str, str] | None = None, stdin: bytes | None = None) -> bytes:
        # The ceiling keeps git from adopting a repository that the data folder happens to lie in.
        wanted = {**_ENVIRONMENT, "GIT_CEILING_DIRECTORIES": str(self.root.parent), **(env or {})}
        # GitPython hands on our whole environment, in which GIT_DIR and its kin would redirect the command.
        inherited = {name for name in os.environ if name.startswith("GIT_") and not name.startswith("GIT_SSL_")}
        unset = [f"--unset={name}" for name in inherited - wanted.keys()]
        settings = [word for setting in _SETTINGS for word in ("-c", setting)]
        command = ["env", *unset, "git", *settings, *args]
        running = git.Git(self.root).execute(command, istream=subprocess.PIPE, as_process=True, env=wanted)
        process = cast("subprocess.Popen[bytes]", running.proc)
        output, errors = process.communicate(stdin)
        if process.returncode:
            raise GitError(readable(errors or output).strip())
        return output
