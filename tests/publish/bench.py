"""A project that is published for real. Only the building is left out: the test commits, ships and merges."""

from datetime import UTC, datetime

import pytest

from devloop.product.objects import ObjectStore
from devloop.publish.branch import Branch
from devloop.publish.errors import Stopped
from devloop.publish.look import Upstream, fetch_tips
from devloop.publish.pushing import publish_change
from devloop.publish.remote import Remote
from devloop.records.change.model import Change, ProductCommit
from devloop.records.change.patch import File, Patch
from devloop.records.state.progress import Progress
from devloop.records.state.project import Project
from devloop.records.state.snapshot import Snapshot
from devloop.records.state.units import Units
from devloop.store.folder import ProjectFolder
from tests.publish import people

BRANCH = "devloop/issue-1"
CODE = "".join(f"line {n}\n" for n in range(1, 31))
NOW = datetime(2027, 1, 1, tzinfo=UTC)


def edited(*lines):
    return "".join(f"LINE {n}\n" if n in lines else f"line {n}\n" for n in range(1, 31))


async def refusal(work):
    with pytest.raises(Stopped) as stop:
        await work
    return stop.value.cause


class Bench:
    """Stands in for the engine."""

    def __init__(self, folder, remote, *, is_new=False, number=1):
        self.store, self.root, self.remote = ObjectStore(folder / "store.git"), folder / f"project-{number}", remote
        self.change, self.progress, self.status, self.merge = Change(), Progress(), "shipped", None
        self._is_new, self._number = is_new, number
        self.root.mkdir()

    def now(self):
        return NOW

    def folder(self, _):
        return ProjectFolder(self.root)

    def object_store(self, _):
        return self.store

    def snapshot(self, _=None):
        project = Project(
            id=f"p-aaaaa{self._number}", company_id="local", name="Shop", mode="linked-existing", owner="ann",
            root_path=str(self.root), created_at=NOW, updated_at=NOW, repository="ours", is_new=self._is_new,
            status=self.status, shipped_tag=self.progress.tags[-1] if self.progress.tags else None,
        )  # fmt: skip
        units = Units(project_id=project.id, l2_budget=1)
        return Snapshot(project=project, units=units, progress=self.progress, change=self.change)

    async def send(self, _, message):
        assert ProjectFolder(self.root).deliver(message)

    @property
    def upstream(self):
        remote = self.remote if isinstance(self.remote, Remote) else Remote.in_folder(self.remote, check_out=False)
        return Upstream(remote, "main", f"issue-{self._number}", self.merge)

    @property
    def branch(self):
        return Branch.load(self.root)

    @property
    def offers(self):
        return [message.commit for message in ProjectFolder(self.root).messages()]

    @property
    def refs(self):
        return people.refs(self.remote)

    async def tips(self):
        return await fetch_tips(self.store, self.upstream, self.branch, self.snapshot())

    async def publish(self, **options):
        await publish_change(self, "", self.upstream, **options)

    async def build(self, text, on=None, path="app.py"):
        parent = on or self.change.head or ((base := (await self.tips()).base) and base.commit)
        file = File(blob=await self.store.add_blob(text.encode()), mode="100644")
        patch = Patch(written={f"{self.change.root}/{path}".removeprefix("./"): file})
        head = await self.store.commit(parent, patch, "Fix it", "DevLoop", when=NOW)
        self.change = self.change.but(head=head, commits=[ProductCommit(commit=head, message="Fix it")])

    async def take_in(self):
        merged = await self.store.merge(self.change.head, (await self.tips()).own, "Merge", "DevLoop")
        self.change = self.change.but(head=merged)

    async def ship(self, text=None, on=None):
        if text:
            await self.build(text, on)
        self.change = self.change.but(shipped=self.change.head)
        self.progress = self.progress.but(tags=[*self.progress.tags, f"shipped-v{len(self.progress.tags) + 1}-1"])
        await self.publish()
        return self.change.shipped

    async def end(self, tag):
        self.status = "abandoned" if tag == "abandoned" else "shipped-final"
        self.progress = self.progress.but(tags=[*self.progress.tags, tag])
        await self.publish()
