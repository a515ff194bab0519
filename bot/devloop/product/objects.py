"""Manages the bare repository that holds every state of a product's code. All projects on one repository share it.

Objects are only ever added, so reading and committing need no lock. Refs are written under one.
"""

import asyncio
import os
import re
from collections.abc import AsyncIterator, Awaitable, Callable, Hashable, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import TypeVar

from devloop.api import Files
from devloop.concurrency import finish_in_thread, stop_all
from devloop.git import Git, GitError, stoppable
from devloop.product import bundles, fetching, plumbing, submodules
from devloop.product.commit_files import Blobs, CommitFiles
from devloop.product.fetching import Base
from devloop.product.memo import Memo
from devloop.product.plumbing import EMPTY_TREE, Entry
from devloop.product.sources import Source
from devloop.product.submodules import WholeTree
from devloop.records.base import Tree, digest
from devloop.records.change.patch import EXECUTABLE, REGULAR, File, Patch, shown
from devloop.records.errors import Rejected
from devloop.sandbox.holds import alone
from devloop.store import files

T = TypeVar("T")

MAX_TEXT_BYTES = 2**20  # of a diff, or of a search's results
_MAX_LINE = 400
_WATCH_S = 0.1
_PATH_BYTES, _SHARED_PATH_BYTES = 300, 50  # of memory, for a path with its entry
_KEPT = "refs/kept/"
_OWN_TAGS = ("shipped-v*", "final-v*", "*/shipped-v*", "*/final-v*", "*/abandoned")
_OBJECT_ID = re.compile(r"[0-9a-f]{40}")
_MATCH = re.compile(rb"[0-9a-f]{40}:([^\0]+)\0(\d+)\0([^\n]*)\n?")
# Downloads always arrive as packs, which appear whole or not at all, and whose size can be watched.
_CONFIG = b"[core]\n\trepositoryformatversion = 0\n\tbare = true\n\tquotePath = false\n[fetch]\n\tunpackLimit = 1\n"
# These outrank the repository's own attributes, so that files are read and written byte for byte.
_ATTRIBUTES = b"* -text -eol -ident -filter -working-tree-encoding -export-ignore -export-subst !diff !merge\n"


class Conflict(Exception):
    """Reports that two commits can't be merged."""

    def __init__(self, paths: Sequence[str], tree: str) -> None:
        super().__init__(f"Both sides changed {', '.join(map(shown, paths))}.")
        self.paths = paths
        self.tree = tree  # the merge, with conflict markers


@dataclass(frozen=True)
class Match:
    path: str
    line: int
    text: str


class ObjectStore:
    """Reads and writes a repository's commits. It is created by the first write. Methods raise GitError when git fails.

    Its folder's name stands for its repository: stores of one name share their cached installs and baselines.
    """

    def __init__(self, path: Path) -> None:
        self.path = path.absolute()
        self.git = Git(self.path, {"GIT_DIR": str(self.path)})
        self._memo = Memo()
        # Most trees are close to this one, so they are listed by how they differ from it.
        self._reference = CommitFiles(Blobs(self.git, self._memo), EMPTY_TREE, {})

    async def fetch(self, source: Source, revision: str = "HEAD") -> Base | None:
        """Fetches a branch, tag or commit, with all tags and its submodules. None means that the source is empty.

        Those who ask at once share one fetch, but nobody is given one that began before they asked.
        As ever in git, a tag goes before a branch of the same name, so give a branch as `refs/heads/NAME`.
        Raises UsageError if there is no such revision, or the repository is past a limit.
        """
        fetches = fetching.Fetches(self.path, source, revision)
        asked_at = fetches.last().serial
        async with self._writing("fetch") as git:
            if (last := fetches.last()).ended and last.serial > asked_at:
                return last.base
            work = asyncio.create_task(stoppable(fetches.make, git))
            try:
                while not (await asyncio.wait([work], timeout=_WATCH_S))[0]:
                    fetching.check_download(self.path)
            finally:
                await stop_all([work])
                plumbing.remove_stale(self.path, "objects/pack/tmp_*")
            return work.result()

    async def has(self, commit: str) -> bool:
        with suppress(GitError):
            await self._printed([commit], "cat-file", "-e", "--end-of-options", f"{commit}^{{commit}}")
            return True
        return False

    async def fork_point(self, one: str, other: str) -> str | None:
        """Returns the newest commit that two have in common, if they have any."""
        try:
            return await self.git.text("merge-base", "--end-of-options", one, other)
        except GitError as error:
            if error.exit_code != 1:
                raise
        return None

    async def whole_tree(self, commit: str) -> WholeTree:
        tree: WholeTree | None = self._memo.get(("whole", commit))
        if tree is None:
            tree = await stoppable(submodules.whole_tree, self.git, commit)
            if tree.is_complete and _OBJECT_ID.fullmatch(commit):  # then it can never change
                self._memo.put(("whole", commit), tree)
                if not tree.submodules:
                    self._memo.put(("tree", commit), tree.id)
        return tree

    async def files(self, commit: str) -> Files:
        tree = (await self.whole_tree(commit)).id

        async def list_files() -> CommitFiles:
            reference = self._reference
            differences = await self._differences(reference.tree, tree)
            found = await asyncio.to_thread(reference.edited, tree, differences)
            if len(differences) > len(found.paths) / 2:
                self._reference = found
            return found

        if tree == self._reference.tree:
            return self._reference
        return await self._once("files", [tree], list_files, lambda found: _SHARED_PATH_BYTES * len(found.paths))

    async def contents(self, commit: str) -> dict[str, bytes]:
        """Reads all files of a small commit. Raises Rejected for one that is too large to read."""
        found = await self.files(commit)
        read = await asyncio.gather(*map(found.read, found.paths))
        return {path: content or b"" for path, content in zip(found.paths, read, strict=True)}

    async def tree(self, commit: str) -> str:
        return await self._once("tree", [commit], partial(self.git.text, "rev-parse", f"{commit}^{{tree}}"))

    async def search(
        self, commit: str, pattern: str, *, paths: Sequence[str] = (), ignore_case: bool = False, limit: int = 200
    ) -> list[Match]:
        """Finds the first lines of text files that match a regular expression, under `paths`, which may be globs.

        Raises Rejected if the expression or a path is not valid.
        """
        if "\0" in "".join([pattern, *paths]):
            raise Rejected("A search can't hold a NUL character.")
        tree = (await self.whole_tree(commit)).id
        options = ["-I", "-z", "--line-number", "--perl-regexp", *(["--ignore-case"] if ignore_case else [])]
        git = replace(self.git, timeout_s=60).with_env({"LC_ALL": "C.UTF-8"})
        try:
            args = ("grep", *options, "-e", pattern, tree, "--", *paths)
            output = await self._once(args, [tree], partial(stoppable, _found_by, git, args), len)
        except GitError as error:
            raise Rejected(f"The search failed: {error}") from None
        found = _MATCH.findall(output)[:limit]
        return [Match(os.fsdecode(p), int(n), text.decode(errors="replace")[:_MAX_LINE]) for p, n, text in found]

    async def diff(self, old: str, new: str) -> Patch:
        changed = await self._differences(*(self._memo.get(("tree", each)) or each for each in (old, new)))
        written = {path: File(blob=entry.id, mode=entry.mode) for path, entry in changed.items() if entry}
        return Patch(written=written, removed=[path for path, entry in changed.items() if not entry])

    async def diff_text(self, old: str, new: str, paths: Sequence[str] = ()) -> str:
        """Returns a unified diff, for reading. One that is too long is cut, and says so."""
        args = ("--literal-pathspecs", "diff-tree", "--patch", "--find-renames", "--end-of-options", old, new)
        output = await self._printed([old, new], *args, "--", *paths)
        cut = "\n[The rest of the diff is left out.]\n" if len(output) > MAX_TEXT_BYTES else ""
        return output[:MAX_TEXT_BYTES].decode(errors="replace") + cut

    async def add_blob(self, content: bytes) -> str:
        """Stores a file's content, and returns the id by which a patch names it."""
        await self._create()
        return await self.git.text("hash-object", "-w", "--no-filters", "--stdin", stdin=content)

    async def add_files(self, contents: Tree) -> Patch:
        """Stores many files with one process, and returns the patch that writes them. A script is executable."""
        await self._create()
        blobs = await stoppable(plumbing.write_objects, self.git, "blob", list(contents.values()))
        modes = (EXECUTABLE if content.startswith(b"#!") else REGULAR for content in contents.values())
        return Patch(written={p: File(blob=b, mode=m) for p, b, m in zip(contents, blobs, modes, strict=True)})

    async def commit(
        self, parent: str | None, patch: Patch, message: str, author: str, *, when: datetime | None = None
    ) -> str:
        """Commits a patch. `author` is a role, or `Name <address>`. With `when`, a repeat gives the same commit."""
        await self._create()
        written = {path: Entry(file.mode, file.blob) for path, file in patch.written.items()}
        edit = partial(stoppable, plumbing.edited_tree, self.git, parent or EMPTY_TREE, written, patch.removed)
        tree = await self._once(digest(patch.to_line()), [parent or EMPTY_TREE], edit)
        commit = await self._commit_tree(tree, [parent] if parent else [], message, author, when)
        self._memo.put(("tree", commit), tree)
        before = self._memo.get(("whole", parent)) if parent else WholeTree(EMPTY_TREE, [], is_complete=True)
        if before and not before.submodules and not any(map(submodules.may_add_one, written.items())):
            self._memo.put(("whole", commit), replace(before, id=tree))
        return commit

    async def merge(self, ours: str, theirs: str, message: str, author: str, *, when: datetime | None = None) -> str:
        """Merges two commits three-way. If one holds the other already, it is the result. Raises Conflict."""
        match (await self.git.text("merge-base", "--independent", "--end-of-options", ours, theirs)).split():
            case [newer]:
                return newer
        return await self._commit_tree(await self._merged_tree(ours, theirs), [ours, theirs], message, author, when)

    async def commit_merge(
        self, resolved: str, parents: Sequence[str], message: str, author: str, when: datetime
    ) -> str:
        """Commits the files of `resolved` as the merge of its parents."""
        return await self._commit_tree(f"{resolved}^{{tree}}", parents, message, author, when)

    async def rebase(self, patch: Patch, old: str, new: str) -> Patch:
        """Turns a patch to `old` into one to `new`, three-way, however the two are related. Raises Conflict."""
        ours = await self.commit(old, patch, "The patch", "devloop")
        theirs = await self._commit_tree(f"{new}^{{tree}}", [old], "The new base", "devloop", None)
        return await self.diff(new, await self._merged_tree(ours, theirs))

    async def keep(self, ref: str, commit: str) -> None:
        """Gives a commit a name, such as `PID/head`, apart from the repository's branches and tags."""
        async with self._writing("keep") as git:
            await finish_in_thread(plumbing.remove_stale, self.path, f"{_KEPT}**/*.lock")
            await git.run("update-ref", _KEPT + ref, f"{commit}^{{commit}}")

    async def forget(self, project_id: str) -> None:
        """Drops all the names that a project kept. Their objects stay, since other projects may hold them too."""
        if not self.path.exists():
            return
        async with self._writing("keep") as git:
            await finish_in_thread(plumbing.remove_stale, self.path, f"{_KEPT}**/*.lock", "packed-refs.lock")
            for ref in (await git.text("for-each-ref", "--format=%(refname)", f"{_KEPT}{project_id}/")).split():
                await git.run("update-ref", "-d", ref)

    async def kept(self, ref: str) -> str | None:
        await self._create()
        with suppress(GitError):
            return await self.git.text("show-ref", "--verify", "--hash", _KEPT + ref)
        return None

    async def describe(self, commit: str) -> str | None:
        """Names a commit after the nearest version tag, as in `v1.2-3-gabc1234`. DevLoop's own tags don't count."""
        options = ["--tags", "--long", "--match=*[0-9]*", *(f"--exclude={tag}" for tag in _OWN_TAGS)]
        with suppress(GitError):
            return await self.git.text("describe", *options, "--end-of-options", commit)
        return bundles.version_of(self.path, commit)

    async def bundle(self, commits: Sequence[str], file: Path, *, have: Sequence[str] = ()) -> None:
        """Writes what another store needs for trees of these commits: no history, and nothing of those that it has."""
        inner = {each.commit for commit in commits for each in (await self.whole_tree(commit)).submodules}
        known = {each.commit for commit in have for each in (await self.whole_tree(commit)).submodules}
        versions = {commit: await self.describe(commit) for commit in commits}
        header = bundles.Header(versions=versions, submodules=sorted(inner - known))
        await stoppable(bundles.write, self.git, header, have, file)

    async def unbundle(self, file: Path) -> None:
        """Takes in what `bundle` wrote.

        Such a store is for checkouts: it has no history to fetch onto or merge with.
        """
        async with self._writing("fetch") as git:
            await stoppable(bundles.read, git, self.path, file)

    async def _once(
        self,
        question: Hashable,
        objects: Sequence[str],
        ask: Callable[[], Awaitable[T]],
        size: Callable[[T], int] = lambda _: 0,
    ) -> T:
        """Remembers the answer if the objects are named by their ids, since only those never change."""
        if not all(map(_OBJECT_ID.fullmatch, objects)):
            return await ask()
        return await self._memo.once((question, *objects), ask, size)

    async def _printed(self, objects: Sequence[str], *args: str) -> bytes:
        """Returns what a command prints about these objects, up to a byte more than the limit for text."""
        ask = partial(stoppable, self.git.call, *args, max_bytes=MAX_TEXT_BYTES + 1)
        return await self._once(args, objects, ask, len)

    async def _differences(self, old: str, new: str) -> dict[str, Entry | None]:
        if old == new:
            return {}
        read = partial(stoppable, lambda: dict(plumbing.differences(self.git, old, new)))
        return await self._once("diff", [old, new], read, lambda found: _PATH_BYTES * len(found))

    async def _merged_tree(self, ours: str, theirs: str) -> str:
        options = ("--write-tree", "--name-only", "--no-messages", "-z")
        try:
            return (await self.git.text("merge-tree", *options, ours, theirs)).rstrip("\0")
        except GitError as error:
            if error.exit_code != 1 or not error.output:
                raise
            tree, *paths = filter(None, os.fsdecode(error.output).split("\0"))
            raise Conflict(paths, tree) from None

    async def _commit_tree(
        self, tree: str, parents: Sequence[str], message: str, author: str, when: datetime | None
    ) -> str:
        name, _, address = author.removesuffix(">").partition(" <")
        env = {"GIT_AUTHOR_NAME": name, "GIT_AUTHOR_EMAIL": address or f"{name}@devloop.invalid"}
        if address:
            env |= {"GIT_COMMITTER_NAME": name, "GIT_COMMITTER_EMAIL": address}
        if when:
            env |= dict.fromkeys(("GIT_AUTHOR_DATE", "GIT_COMMITTER_DATE"), f"@{int(when.timestamp())} +0000")
        text = (message.replace("\0", "").rstrip("\n") + "\n").encode(errors="replace")
        options = [word for parent in parents for word in ("-p", parent)]
        commit = partial(self.git.with_env(env).text, "commit-tree", *options, tree, stdin=text)
        return await (self._once(digest(repr(env), text), [tree, *parents], commit) if when else commit())

    @asynccontextmanager
    async def _writing(self, what: str) -> AsyncIterator[Git]:
        """Takes one of the store's locks.

        Git inherits it, so any lock file of git's that is found under it is stale.
        """
        await self._create()
        async with alone(self.path / f"{what}.flock") as lock:
            yield replace(self.git, locks=[lock])

    async def _create(self) -> None:
        """Lays out a bare repository. Unlike `git init`, this can be killed, and done by many at once."""

        def lay_out() -> None:
            for folder in ("objects", "refs"):
                files.make_folder(self.path / folder)
            parts = {"config": _CONFIG, "info/attributes": _ATTRIBUTES, "HEAD": b"ref: refs/heads/main\n"}
            files.replace_all([(self.path / name, content, 0o644) for name, content in parts.items()])

        if not (self.path / "HEAD").exists():
            async with alone(Path(f"{self.path}.flock")):
                if not (self.path / "HEAD").exists():
                    await finish_in_thread(lay_out)


def _found_by(git: Git, grep: Sequence[str]) -> bytes:
    try:
        return git.call(*grep, max_bytes=MAX_TEXT_BYTES)
    except GitError as error:
        if error.exit_code != 1:
            raise
    return b""
