"""Defines how the engine reaches the repository that a project is for.

Each kind of origin registers one `RepositorySource`.
"""

from dataclasses import dataclass
from typing import Protocol, runtime_checkable

from devloop.product.fetching import Base
from devloop.product.objects import ObjectStore
from devloop.records.state.project import Project


class SourceDown(Exception):
    """Reports that the repository can't be reached just now, and may be later. The message is shown to people."""


@dataclass(frozen=True)
class Tips:
    """Says where a repository's branches stand. All these commits are in the object store."""

    branch: str  # the base branch's short name
    base: Base | None  # its tip. None for an empty repository, which only new software is given
    # What the project must take in and test again: the tip of its own branch, if there is one. New software that the
    # base branch holds has no other branch, so then this is the base's tip, with people's commits to any file.
    own: str | None = None
    # The last commit that DevLoop had put there before this fetch began. If people rewrote it, theirs takes its place.
    pushed: str | None = None
    author: str = "DevLoop"  # of DevLoop's commits: a name, or `Name <address>`
    # Where new software belongs, on top of `base`. It is a folder if other code took the root before the first push.
    root: str = "."
    takes_workflows: bool = True  # if not, a push that changes `.github/workflows/` is refused
    wants_signatures: bool = False  # then the source is a `Signer`


class RepositorySource(Protocol):
    async def fetch(self, project: Project, store: ObjectStore) -> Tips:
        """Fetches the base branch, and the project's own branch if it exists.

        Raises SourceDown, or UsageError if a person must put something right. Until the project has its base, the first
        makes it wait and the second stops it. Afterwards it goes on from what it has.
        """


@runtime_checkable
class Signer(Protocol):
    async def sign(self, project: Project, store: ObjectStore, head: str) -> dict[str, str]:
        """Has DevLoop's unpublished commits up to `head` made again, signed and with the same files.

        It returns the new commits by the old, all in the store. Raises SourceDown or UsageError.
        """
