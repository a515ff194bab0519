"""Examines the folder that `--into` names: what it is, and whether a project can go there."""

import os
from contextlib import suppress
from pathlib import Path
from typing import Self

from devloop.git import Git, GitError
from devloop.publish.host import has_code
from devloop.publish.names import HEADS
from devloop.records.base import Record
from devloop.records.errors import UsageError
from devloop.records.state.project import NewProject, Origin, Project, ProjectMode

ORIGIN = "folder"
_CHOICES = "Name an empty or missing folder, or the top of a git repository that has commits."


class Folder(Record):
    """Describes the folder, and is stored as the `details` of a project's origin."""

    path: str
    base: str
    was_empty: bool
    has_code: bool = False  # so that the project is a change

    @classmethod
    def of(cls, project: Project) -> Self | None:
        return cls.model_validate(project.origin.details) if project.origin.kind == ORIGIN else None

    def link(self, request: NewProject) -> NewProject:
        mode: ProjectMode = "linked-new" if self.was_empty else "linked-existing"
        origin = Origin(kind=ORIGIN, details=self.model_dump())
        # `devloop check` names its object store for the path too, so the two share their baselines.
        return request.but(mode=mode, origin=origin, repository=self.path, is_new=not self.has_code)


async def examine(into: Path, data_dir: Path) -> Folder:
    """Finds what a folder is, and changes nothing. Raises UsageError."""
    path, data_dir = into.expanduser().resolve(), data_dir.expanduser().resolve()
    if path.is_relative_to(data_dir):
        raise UsageError(f"{path} is in DevLoop's data folder. Name a folder outside {data_dir}.")
    try:
        folder = await _examine(path, {entry.name for entry in path.iterdir()} if path.exists() else set())
    except OSError as error:
        raise UsageError(f"Can't use {path}: {error.strerror}. {_CHOICES}") from None
    except GitError as error:
        raise UsageError(f"Git can't use {path}: {str(error).splitlines()[0]}") from None
    try:
        folder.to_file()
    except ValueError:
        raise UsageError(f"The name of {folder.path!a} or of its branch is not UTF-8. Rename it.") from None
    if folder.was_empty and data_dir.is_relative_to(path):
        raise UsageError(f"DevLoop's data folder would lie in {path}. Choose another --data-dir.")
    return folder


async def prepare(folder: Folder) -> None:
    """Make an empty folder a repository. Raises UsageError."""
    if folder.was_empty and not await _is_repository(Path(folder.path)):
        try:
            await Git().run("init", "--quiet", f"--initial-branch={folder.base}", folder.path)
        except GitError as error:
            raise UsageError(f"Can't make a repository in {folder.path}: {error}") from None


async def has_uncommitted_edits(folder: Path) -> bool:
    """Asks git, without letting it refresh the index or start the repository's filters, which may write."""
    git, options = Git(folder, {"GIT_OPTIONAL_LOCKS": "0"}), []
    with suppress(GitError):  # there are none
        for key in (await git.text("config", "--name-only", "--get-regexp", r"^filter\.")).splitlines():
            options += ["-c", f"{key}="]
    with suppress(GitError):  # it is bare
        return bool(await git.run(*options, "status", "--porcelain", "--ignore-submodules=dirty"))
    return False


async def _examine(path: Path, names: set[str]) -> Folder:
    if not names:
        return Folder(path=str(path), base="main", was_empty=True)
    if not await _is_repository(path):
        outer = await _ask(path, "rev-parse", "--show-toplevel")
        raise UsageError(
            f"{path} is inside the repository {outer}. Name that, and say in the text which folder is meant."
            if outer
            else f"{path} has files, but is no git repository. {_CHOICES}"
        )
    await _check_kind(path)
    if not (base := (await _ask(path, "symbolic-ref", "HEAD")).removeprefix(HEADS)):
        raise UsageError(f"{path} is on no branch. Switch to the one that the project should start from.")
    has_history = bool(await _ask(path, "rev-parse", "--verify", "HEAD"))
    if not has_history and (names != {".git"} or await _ask(path, "for-each-ref")):
        raise UsageError(f"The branch {base} of {path} has no commits to start from. Commit first. {_CHOICES}")
    top = (line.partition("\t") for line in (await _ask(path, "ls-tree", "-z", "HEAD")).split("\0") if line)
    holds_code = has_code(name + "/" * (" blob " not in details) for details, _, name in top)
    return Folder(path=str(path), base=base, was_empty=not has_history, has_code=holds_code)


async def _is_repository(path: Path) -> bool:
    if (path / ".git").exists():
        return bool(await Git().run("-C", str(path), "rev-parse", "--git-dir"))
    return path.name != ".git" and await _ask(path, "rev-parse", "--git-dir") == "."


async def _check_kind(path: Path) -> None:
    if await _ask(path, "rev-parse", "--show-object-format") != "sha1":
        raise UsageError(f"{path} is a SHA-256 repository, and DevLoop can push only to SHA-1 ones.")
    if await _ask(path, "config", "--get-regexp", r"^(remote\..*\.promisor|extensions\.partialclone)$"):
        raise UsageError(f"{path} is a partial clone, which can't be fetched from. Name a full clone.")


async def _ask(path: Path, *args: str) -> str:
    """Asks git about a folder, and returns nothing if the answer is no."""
    with suppress(GitError):
        return os.fsdecode(await Git().run("-C", str(path), *args)).strip("\n")
    return ""
