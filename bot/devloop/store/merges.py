"""Brings another commit into a project's main. Nothing touches the working tree until `commit_merge`."""

import re
from collections.abc import Collection
from fnmatch import fnmatchcase

from devloop.git import GitError, readable
from devloop.store import layout
from devloop.store.git import Repository

_GENERATED = ("README.md", "run", "test", "runtime", "prd", "PRD.md", "DESIGN.md", "integration", "units")
_STATE = [line.strip("/") for line in layout.GITIGNORE.decode().splitlines() if re.fullmatch(r"/[^/]+/?", line)]
_RESERVED_AT_THE_TOP = (
    *_GENERATED,
    layout.SDD,
    layout.SDD_PAGE,
    layout.CHANGELOG,
    *_STATE,
    ".gitignore",
    ".gitattributes",
)
_RESERVED_IN_UNITS = (".git*", "__pycache__", ".pytest_cache", ".*.tmp")


def is_for_people(path: str, unit_ids: Collection[str]) -> bool:
    """Says whether people may change the path: a unit's code or tests, or what DevLoop doesn't write."""
    match path.split("/"):
        case ["units", unit_id, "code" | "tests", *inside] if inside and unit_id in unit_ids:
            return not any(fnmatchcase(name, pattern) for name in inside for pattern in _RESERVED_IN_UNITS)
        case [top, *_]:
            return not any(fnmatchcase(top, pattern) for pattern in _RESERVED_AT_THE_TOP)
    return False


async def is_merged(git: Repository, commit: str) -> bool:
    return not await git.run("rev-list", "--max-count=1", commit, "--not", "HEAD")


async def try_merge(git: Repository, commit: str) -> tuple[str, list[str]]:
    """Returns the tree that a merge would give, and the files that conflict."""
    try:
        output = await git.run("merge-tree", "--write-tree", "--name-only", "--no-messages", "-z", "HEAD", commit)
    except GitError as error:  # a conflict is a failure too, but one that prints a tree
        if not (output := error.output):
            raise
    tree, *conflicts = filter(None, readable(output).split("\0"))
    return tree, conflicts


async def changes_to(git: Repository, tree: str) -> dict[str, str]:
    """Maps each path that differs from HEAD to its new mode."""
    fields = readable(await git.run("diff-tree", "-r", "-z", "--no-renames", "HEAD", tree)).split("\0")
    return {path: change.split()[1] for change, path in zip(fields[:-1:2], fields[1::2], strict=True)}


async def commit_merge(git: Repository, tree: str, commit: str, subject: str) -> None:
    identity = {"GIT_AUTHOR_NAME": "devloop", "GIT_AUTHOR_EMAIL": "devloop@devloop.invalid"}
    merged = await git.run("commit-tree", tree, "-p", "HEAD", "-p", commit, "-m", subject, env=identity)
    await git.run("merge", "--quiet", "--ff-only", "--no-overwrite-ignore", merged.decode().strip())
