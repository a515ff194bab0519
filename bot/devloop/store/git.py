"""A project's repository. Its commands run one at a time, and a stop waits for the one that is running."""

import io
import os
import re
import tarfile
import threading
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from weakref import WeakValueDictionary

from devloop.concurrency import finish_in_thread
from devloop.git import Git, GitError, readable
from devloop.records.base import Tree
from devloop.store.git_locks import clear_stale

_REF = re.compile(rb"(?P<id>[0-9a-f]{40})\n|ref: (?P<branch>refs/heads/\S+)\n")
_locks: "WeakValueDictionary[Path, threading.Lock]" = WeakValueDictionary()


class Repository:
    def __init__(self, root: Path) -> None:
        self.root = root
        # The ceiling keeps git from adopting a repository that the data folder happens to lie in.
        self._git = Git(root, {"GIT_LITERAL_PATHSPECS": "1", "GIT_CEILING_DIRECTORIES": str(root.parent)})
        self._lock = _locks.setdefault(root, threading.Lock())

    async def run(self, *args: str, env: Mapping[str, str] | None = None, stdin: bytes | None = None) -> bytes:
        return await finish_in_thread(self._run, args, env, stdin)

    async def commit(self, paths: Sequence[str], subject: str, author: str) -> str | None:
        """Commit these paths as they are, and nothing else. None if that changes nothing."""
        return await finish_in_thread(self._commit, paths, subject, author)

    async def head(self) -> str:
        return (await self.refs("HEAD"))["HEAD"]

    async def head_if_called(self, subject: str) -> str | None:
        """Gives the last commit, if it has this subject."""
        sha, _, found = readable(await self.run("log", "-1", "--format=%H %s")).strip().partition(" ")
        return sha if found == subject else None

    async def refs(self, *names: str) -> dict[str, str]:
        """Give the object that each full name stands for. If one is missing, raises GitError with exit code 1."""
        return await finish_in_thread(self._refs, names)

    async def tag(self, name: str, revision: str, message: str) -> str:
        """Tag a commit, unless the tag exists: tags never move. Gives the commit that it names."""
        if not await self.run("tag", "--list", name):
            await self.run("tag", "--annotate", "--message", message, name, f"{revision}^{{commit}}")
        return (await self.run("rev-parse", f"refs/tags/{name}^{{commit}}")).decode().strip()

    async def read(self, *names: str) -> list[bytes]:
        """Give the content of each `revision:path`, with one process. Raises GitError if one is missing."""
        answers = io.BytesIO(await self.run("cat-file", "--batch", stdin="\n".join(names).encode()))
        contents = []
        for name in names:
            if not (size := answers.readline().split()[-1]).isdigit():
                raise GitError(f"{name} is {size.decode()}")
            contents.append(answers.read(int(size) + 1)[:-1])
        return contents

    async def export(self, revision: str) -> Tree:
        return await finish_in_thread(self._export, revision)

    async def dirty_files(self) -> list[str]:
        await finish_in_thread(self._create)  # a kill may have come before the first commit
        status = await self.run("status", "--porcelain", "-z", "--no-renames", "--untracked-files=all")
        return [entry[3:] for entry in readable(status).split("\0") if entry]

    def _commit(self, paths: Sequence[str], subject: str, author: str) -> str | None:
        self._create()
        with self._lock:
            present = [path for path in paths if (self.root / path).exists()]
            if gone := set(paths).difference(present):
                self._execute(["rm", "-r", "--cached", "--force", "--quiet", "--ignore-unmatch", "--", *gone])
            if present:
                self._execute(["add", "--", *present])
            changed = self._execute(["diff", "--cached", "--name-only", "--no-renames", "-z", "--", *paths])
            if not changed:
                return None
            identity = {"GIT_AUTHOR_NAME": author, "GIT_AUTHOR_EMAIL": f"{author}@devloop.invalid"}
            only = ["--only", "--pathspec-from-file=-", "--pathspec-file-nul"]
            self._execute(["commit", "--quiet", "--message", subject, *only], identity, self._without_folders(changed))
            return self._resolve("HEAD")

    def _refs(self, names: Sequence[str]) -> dict[str, str]:
        with self._lock:
            return {name: self._resolve(name) for name in names}

    def _resolve(self, name: str) -> str:
        """Read a ref's own file, which saves a process. Git is asked only for one that has none, as after `git gc`."""
        with suppress(OSError):
            if found := _REF.fullmatch((self.root / ".git" / name).read_bytes()):
                return found["id"].decode() if found["id"] else self._resolve(os.fsdecode(found["branch"]))
        return self._execute(["rev-parse", "--verify", "--quiet", name]).decode().strip()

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
        return self._git.with_env(env or {}).call(*args, stdin=stdin or b"")
