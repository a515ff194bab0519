"""Gives a project its product's commits, and its place in the linked repository.

In format 1 the record was the product too. What was pushed was a copy of each of its commits, in a folder if the
repository had other files. Those copies are the product's history now, so nothing has to be pushed again.
"""

import re
from dataclasses import dataclass, field
from typing import Self

from pydantic import ConfigDict, Field

from devloop.engine.product.generated import within
from devloop.product.objects import ObjectStore
from devloop.product.plumbing import EMPTY_TREE
from devloop.publish.branch import Branch
from devloop.publish.history import contains
from devloop.publish.stored import Stored
from devloop.records.base import Record
from devloop.records.change.patch import Patch
from devloop.records.design.model import Sdd
from devloop.records.state.snapshot import Snapshot
from devloop.store import layout
from devloop.store.project_store import ProjectStore

_RECORD = re.compile(
    r"(prd|integration/runs)/.*|integration/spec\.json|units/[^/]+/contract\.json"
    r"|PRD\.md|DESIGN\.md|sdd\.(json|html)|changelog\.ndjson|\.gitignore"
)


def is_of_record(path: str) -> bool:
    return bool(_RECORD.fullmatch(path))


class Place(Record):
    name: str = ""
    folder: str = ""
    fork: str | None = None  # the commit that its branch began at


class Published(Stored):
    """Holds what format 1 knew of the linked repository."""

    model_config = ConfigDict(extra="ignore")
    file = "published.json"

    place: Place = Place()
    branch: str = ""
    merged_branches: list[str] = Field(default_factory=list)
    tip: str | None = None  # of the branch
    head: str | None = None  # the record's newest commit that had arrived
    tags: dict[str, str] = Field(default_factory=dict)  # that had arrived, with their commits there
    proposed: str | None = None
    twins: dict[str, str] = Field(default_factory=dict)  # by commit there, the record's with the same files


@dataclass
class History:
    store: ProjectStore
    objects: ObjectStore
    published: Published
    head: str | None = None
    commits: dict[str, str] = field(default_factory=dict)  # the product's, by the record's tag

    @classmethod
    async def carried_over(cls, store: ProjectStore, objects: ObjectStore, published: Published) -> Self:
        """Copies the record's commits and the pushed ones to the object store, and adds those never pushed."""
        history = cls(store, objects, published)
        await history._fetch()
        await history._continue_from_pushed()
        return history

    @property
    def state(self) -> Snapshot:
        return self.store.state

    @property
    def root(self) -> str:
        return self.published.place.folder or "."

    @property
    def base_branch(self) -> str:
        """Returns the base branch's name, which format 1 didn't store for a project in a folder on GitHub."""
        old = self.published
        return str(self.state.project.origin.details.get("base") or ("" if old.place.folder else old.branch))

    @property
    def versions(self) -> list[str]:
        return [tag for tag in self.commits if tag.startswith("shipped-")]

    @property
    def pushed(self) -> str | None:
        """Returns the newest commit that arrived. Once its branch was merged, format 1 kept only its twin."""
        old = self.published
        return old.tip or next((there for there, own in old.twins.items() if own == old.head), None)

    @property
    def branch(self) -> Branch:
        old, project = self.published, self.state.project
        place, is_merged = old.place, bool(old.merged_branches) and not old.tip
        return Branch(
            slug=place.name or str(project.origin.details.get("slug", project.id)),
            tag_prefix=place.name and f"{place.name}/",
            owns_base=not place.folder and bool(old.head or old.tags),
            name=old.branch if place.folder else "",
            earlier=old.merged_branches,
            tip=old.tip,
            merged=self.pushed if is_merged else None,
            arrived=old.tags.get(project.shipped_tag or ""),
            versions=list(old.tags),
            commits=old.tags,
            tagged=list(old.tags),
            proposed=old.proposed,
        )

    async def record_files(self) -> list[str]:
        return list((await self.objects.files(await self.store.git.head())).paths)

    async def design_at(self, revision: str) -> Sdd:
        [content] = await self.store.git.read(f"{revision}:{layout.SDD}")
        return Sdd.model_validate_json(content)

    async def commit(self, parent: str | None, patch: Patch, message: str) -> str:
        """Commits a patch whose paths are from the project's root. A second migration gets the same commit."""
        written = {within(self.root, path): file for path, file in patch.written.items()}
        placed = Patch(written=written, removed=[within(self.root, path) for path in patch.removed])
        return await self.objects.commit(parent, placed, message, "DevLoop", when=self.state.project.updated_at)

    async def _fetch(self) -> None:
        root, old = self.store.folder.root, self.published
        await self.objects.add_blob(b"")  # which creates the store
        there = {*old.twins, *old.tags.values(), *filter(None, [old.tip, old.place.fork])}
        sources = {root / ".git": ["HEAD", *self.state.progress.tags], root / "mirror/git": sorted(there)}
        for source, wanted in sources.items():
            if wanted:
                options = ("--quiet", "--no-tags", "--no-write-fetch-head", "--stdin", "--", str(source))
                await self.objects.git.run("fetch", *options, stdin="\n".join(wanted).encode())

    async def _continue_from_pushed(self) -> None:
        old, pushed = self.published, self.pushed
        there, own = (pushed, old.twins.get(pushed, pushed)) if pushed else (old.place.fork, None)
        for name in (*self.state.progress.tags, "HEAD"):
            commit = (await self.store.git.run("rev-parse", f"{name}^{{commit}}")).decode().strip()
            is_newer = commit != own and not await contains(self.objects, own, commit)
            found = old.tags.get(name) or (there if commit == own else await self._copy_of(commit, there, own))
            if is_newer and await contains(self.objects, found, there or found):
                there, own = found, commit
            if name != "HEAD" and found:
                self.commits[name] = found
                await self.objects.keep(f"{self.state.project.id}/{name}", found)
        if there and (self.state.sdd or pushed):
            self.head = there
            await self.objects.keep(f"{self.state.project.id}/head", there)

    async def _copy_of(self, commit: str, there: str | None, own: str | None) -> str:
        """Returns the product's commit for one of the record's. A known one is taken, since it may have been pushed."""
        for known in (each for each, twin in self.published.twins.items() if twin == commit):
            if await contains(self.objects, known, there) or await contains(self.objects, there, known):
                return known
        if self.root == "." and there == own:
            return commit
        patch = await self.objects.diff(own or EMPTY_TREE, commit)
        return await self.commit(there, patch, await self.objects.git.text("log", "-1", "--format=%s", commit))
