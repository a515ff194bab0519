"""One look at both repositories."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Self

from devloop.git import GitError
from devloop.publish.history import Commit
from devloop.publish.incoming import Twins
from devloop.publish.names import HEADS, TAGS
from devloop.publish.remote import Remote
from devloop.records.snapshot import Snapshot
from devloop.store.git import Repository

_MAIN = f"{HEADS}main"
_CODE = re.compile(rb"(?:^|\0)units/[^/\0]+/code/")


@dataclass(frozen=True)
class Destination:
    remote: Remote
    base: str  # the branch that the project has to itself, or starts from
    slug: str  # for its branch, folder and tags, if it needs its own
    merged_branch: str = ""  # one that a forge says was merged, wherever to


@dataclass(frozen=True)
class Work:
    """What the project has to publish."""

    head: str
    tags: Mapping[str, str]  # the tag objects, oldest first
    shipped_tag: str | None
    ended: bool

    @classmethod
    async def of(cls, snapshot: Snapshot) -> Self | None:
        """None before the first commit."""
        project, root = snapshot.project, Path(snapshot.project.root_path)
        if not (root / ".git" / "HEAD").exists():
            return None
        try:
            refs = await Repository(root).refs(_MAIN, *(TAGS + tag for tag in snapshot.progress.tags))
        except GitError as error:
            if error.exit_code != 1 or snapshot.progress.tags:
                raise
            return None
        head, tags = refs[_MAIN], {tag: refs[TAGS + tag] for tag in snapshot.progress.tags}
        return cls(head, tags, project.shipped_tag, project.ended)

    async def has_code(self, root: Path) -> bool:
        """Say whether there is more than documents."""
        if self.shipped_tag:
            return True
        return bool(_CODE.search(await Repository(root).run("ls-tree", "-r", "-z", "--name-only", self.head, "units")))


@dataclass(frozen=True)
class Survey:
    work: Work
    refs: Mapping[str, str]  # of the remote
    twins: Twins
    commits: Mapping[str, Commit]  # of the remote, since the project began there
    tip: str | None  # of the branch; if that was deleted, the last that was seen
    base: str | None  # its tip

    def has(self, commit: str | None, local: str | None) -> bool:
        """Whether a remote commit has all the changes of a local one."""
        return self.twins.local.contains(self.twins.of(commit), local)

    @cached_property
    def incoming(self) -> list[str]:
        """People's changes that the project doesn't have yet, as local commits."""
        twins = filter(None, map(self.twins.of, [self.tip, self.base]))
        return [twin for twin in twins if not self.twins.local.contains(self.work.head, twin)]

    async def commit_of(self, tag: str) -> str:
        """Give the local commit that a local tag names."""
        return await self.twins.git.text("rev-parse", f"{self.work.tags[tag]}^{{commit}}")

    def ancestors(self, tip: str | None) -> list[str]:
        """With the tip itself, oldest first."""
        found = {tip}
        for commit in reversed(list(self.commits.values())):
            if commit.sha in found:
                found.update(commit.parents)
        return [sha for sha in self.commits if sha in found]
