"""Brings a commit into the object store, and finds out early what DevLoop can't do with it.

Every function blocks, and those that write are called under the store's lock for fetching.
"""

import os
import re
from contextlib import suppress
from pathlib import Path

from pydantic import Field

from devloop.git import Git, GitError
from devloop.product import plumbing, submodules
from devloop.product.sources import Source
from devloop.records.base import Record, digest
from devloop.records.change.patch import SUBMODULE, RepoPath, can_be_committed, shown
from devloop.records.errors import UsageError
from devloop.records.text import one_line
from devloop.store import files

MAX_FILES = 250_000  # in one commit, with its submodules
MAX_TREE_BYTES = 2 * 2**30
MAX_DOWNLOAD_BYTES = 4 * 2**30
LFS_POINTER = "version https://git-lfs.github.com/spec/v1"
_MAX_PACKS = 50
_MAX_NAMED = 5
_SMALLER = "Move the code that is to change into a smaller repository, or remove large and generated files."


class Base(Record):
    """Describes a commit that was fetched, and what its trees will lack."""

    commit: str
    missing_submodules: dict[RepoPath, str] = Field(default_factory=dict)  # why, by path
    lfs_files: list[RepoPath] = Field(default_factory=list)  # the first few
    lfs_count: int = 0

    @property
    def warnings(self) -> list[str]:
        """Says what people should know before anything is spent."""
        said = [
            f"The submodule {shown(path)} could not be fetched, so its folder is empty: {why}"
            for path, why in self.missing_submodules.items()
        ]
        if self.lfs_count:
            names = ", ".join(map(shown, self.lfs_files))
            more = f" and {others:,} more" if (others := self.lfs_count - len(self.lfs_files)) else ""
            said.append(
                f"DevLoop does not fetch from Git LFS. It sees only pointers for {names}{more}, "
                "so it can't change those files, and tests that need them will fail for it."
            )
        return said


class LastFetch(Record):
    serial: int = 0  # counts the fetches that began
    ended: bool = False
    base: Base | None = None


class Fetches:
    """Fetches one revision of one source, and remembers the last time for all processes."""

    def __init__(self, store: Path, source: Source, revision: str) -> None:
        self._store, self._source, self._revision = store, source, revision
        self._memo = store / "fetches" / digest(os.fsencode(source.url), os.fsencode(revision)).removeprefix("sha256:")

    def last(self) -> LastFetch:
        with suppress(FileNotFoundError, ValueError):  # it only saves work
            return LastFetch.model_validate_json(self._memo.read_bytes())
        return LastFetch()

    def make(self, git: Git) -> Base | None:
        last = self.last()
        began = last.but(serial=last.serial + 1, ended=False)
        files.replace(self._memo, began.to_line())
        locks = (f"refs/{kind}/**/*.lock" for kind in ("tags", "fetched", "submodules"))
        plumbing.remove_stale(self._store, "*.lock", "objects/pack/tmp_*", *locks)
        base, known = None, last.base
        if commit := fetch_commit(git, self._store, self._source, self._revision, f"refs/fetched/{self._memo.name}"):
            is_whole = known and known.commit == commit and not known.missing_submodules
            base = known if is_whole else _complete(git, self._source, commit)
        files.replace(self._memo, began.but(ended=True, base=base).to_line())
        return base


def fetch_commit(git: Git, store: Path, source: Source, revision: str, ref: str) -> str | None:
    """Fetches a revision to `ref`, with the source's tags.

    Returns its commit, or None if the source has no commit yet.
    """
    remote = git.with_env(source.env)
    wanted = _in_folder(source.folder, revision) if source.folder else revision
    if wanted and re.search(r"[\s:*^~]|^[-+]", wanted):
        raise UsageError(f"{revision!r} is not the name of a branch, a tag or a commit.")
    history = "--unshallow" if (store / "shallow").exists() else "--update-shallow"  # as much as the source has
    try:
        if wanted:
            options = ("--quiet", "--prune", "--no-write-fetch-head", history)
            remote.call("fetch", *options, "--", source.url, f"+{wanted}:{ref}", "+refs/tags/*:refs/tags/*")
            join_packs(git, store)
            return git.line("rev-parse", "--verify", f"{ref}^{{commit}}")
    except GitError as error:
        if "couldn't find remote ref" not in str(error):
            raise
    if remote.call("ls-remote", "--heads", "--", source.url):
        raise UsageError(f"The repository has no branch, tag or commit {revision!r}. Name one that it has.")
    return None


def _complete(git: Git, source: Source, commit: str) -> Base:
    """Fetches a commit's submodules, and holds the whole against the limits. Raises UsageError."""
    reasons = submodules.fetch_all(git, source, commit)
    tree = submodules.whole_tree(git, commit).id
    missing, size, has_attributes = {}, 0, False
    for count, line in enumerate(git.entries("ls-tree", "-r", "-z", "--long", tree), 1):
        details, _, path = line.partition("\t")
        mode, _, _, length = details.split()
        if mode == SUBMODULE:
            missing[path] = one_line(reasons.get(path, ".gitmodules gives no address for it"), 300)
        else:
            size += int(length)
        has_attributes |= path.endswith(".gitattributes")
        if problem := _problem(count, size, path, mode):
            raise UsageError(problem)
    pointers = _lfs_pointers(git, tree) if has_attributes else []
    return Base(commit=commit, missing_submodules=missing, lfs_files=pointers[:_MAX_NAMED], lfs_count=len(pointers))


def check_download(store: Path) -> None:
    """Refuses a fetch that is under way, if it has grown past the limit."""
    with suppress(FileNotFoundError):  # it has just ended
        if sum(pack.stat().st_size for pack in store.glob("objects/pack/tmp_pack_*")) > MAX_DOWNLOAD_BYTES:
            raise UsageError(
                f"The repository's history is larger than {MAX_DOWNLOAD_BYTES / 2**30:g} GiB, which is DevLoop's "
                "limit. Make a clone with `git clone --depth 1`, and use `devloop run --into` on that."
            )


def _in_folder(folder: Path, revision: str) -> str | None:
    """Resolves a revision where it is, so that one such as `HEAD~2` works."""
    there = Git(folder, {"GIT_CEILING_DIRECTORIES": str(folder.resolve().parent)})
    with suppress(GitError):  # it has neither
        if there.call("config", "--get-regexp", r"^remote\..*\.promisor$|^extensions\.objectformat$", "true|sha256"):
            raise UsageError(f"{folder} is a partial clone or uses SHA-256. DevLoop needs an ordinary clone.")
    try:
        return there.line("rev-parse", "--quiet", "--verify", "--end-of-options", f"{revision}^{{commit}}")
    except GitError as error:
        if error.exit_code == 1:
            return None
        raise UsageError(f"Git can't read {folder} as the top of a repository: {error}") from None


def _problem(count: int, size: int, path: str, mode: str) -> str | None:
    if count > MAX_FILES:
        return f"The repository has more than {MAX_FILES:,} files, which is DevLoop's limit. {_SMALLER}"
    if size > MAX_TREE_BYTES:
        return f"The repository's files exceed {MAX_TREE_BYTES / 2**30:g} GiB, which is DevLoop's limit. {_SMALLER}"
    if not can_be_committed(path, mode):
        return f"The repository has the path {shown(path)}, which git refuses to check out. Remove or rename it."
    return None


def _lfs_pointers(git: Git, tree: str) -> list[str]:
    with suppress(GitError):  # nothing matches
        git.call("grep", "--quiet", "--fixed-strings", "filter=lfs", tree, "--", "*.gitattributes")
        found = git.entries("grep", "-I", "-z", "--files-with-matches", "-e", f"^{LFS_POINTER}$", tree)
        return [name.removeprefix(f"{tree}:") for name in found]
    return []


def join_packs(git: Git, store: Path) -> None:
    """Keeps lookups quick. This kind of repacking drops nothing, not even the commits that no ref names."""
    if len(list(store.glob("objects/pack/*.pack"))) > _MAX_PACKS:
        git.call("repack", "-d", "-n", "--quiet", "--geometric=2", "--no-write-bitmap-index")
