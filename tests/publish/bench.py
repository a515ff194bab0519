"""A real project folder, published for real. Only the building is left out: the test commits, tags and merges."""

from datetime import UTC, datetime

from devloop.publish.publication import publish
from devloop.publish.remote import Remote
from devloop.publish.state import Published
from devloop.publish.survey import Destination
from devloop.records.progress import Progress
from devloop.records.project import Project
from devloop.records.snapshot import Snapshot
from devloop.records.units import Units
from devloop.store.folder import ProjectFolder
from tests.publish import people

CODE = "".join(f"line {n}\n" for n in range(1, 31))


def edited(*lines):
    return "".join(f"LINE {n}\n" if n in lines else f"line {n}\n" for n in range(1, 31))


class Bench:
    def __init__(self, root, remote, mode, *, slug="issue-1", name="Shop"):
        now = datetime.now(UTC)
        self.root, self.remote = people.init(root), remote
        self.data = self
        self._slug, self._tags, self._merged = slug, [], 0
        self.project = Project(
            id=root.name, company_id="local", name=name, mode=mode, root_path=str(root), owner="ann",
            created_at=now, updated_at=now,
        )  # fmt: skip
        self.commit({".gitignore": "/mirror/\n/inbox*\n"})

    # As the engine

    def folder(self, _):
        return ProjectFolder(self.root)

    def snapshot(self, _):
        units = Units(project_id=self.project.id, l2_budget=1)
        return Snapshot(project=self.project, units=units, progress=Progress(tags=self._tags))

    async def send(self, _, message):
        assert ProjectFolder(self.root).deliver(message)

    # As a build

    def git(self, *args):
        return people.git(self.root, *args)

    def commit(self, files):
        return people.commit(self.root, files, f"code: {', '.join(files)}", GIT_AUTHOR_DATE="2020-01-02T03:04:05+06:00")

    def tag(self, name, revision="HEAD"):
        self.git("tag", "--annotate", "--message", "Proof", name, revision)
        self._tags = [*self._tags, name]

    def ship(self, files=None):
        name = f"shipped-v{len(self._tags) + 1}-1"
        self.commit({"DESIGN.md": name, f"runs/{name}": "passed", **(files or {})})
        self.tag(name)
        self.project = self.project.but(shipped_tag=name)

    def end(self, tag):
        self.tag(tag, "HEAD" if tag == "abandoned" else f"{self.project.shipped_tag}^{{commit}}")
        self.project = self.project.but(status="abandoned" if tag == "abandoned" else "shipped-final")

    @property
    def offers(self):
        return [message.commit for message in ProjectFolder(self.root).messages()]

    @property
    def state(self):
        return Published.load(self.root)

    def read(self, path):
        return (self.root / path).read_text()

    async def publish(self, **options):
        remote = self.remote if isinstance(self.remote, Remote) else Remote.in_folder(self.remote, check_out=False)
        await publish(self, self.project.id, Destination(remote, "main", self._slug), **options)

    async def settle(self, **options):
        """Publish, and merge what is offered, until there is no more to do."""
        await self.publish(**options)
        while len(offers := self.offers) > self._merged:
            self._merged = len(offers)
            self.git("merge", "--no-ff", "--no-edit", offers[-1])
            await self.publish()

    async def settle_and_ship(self, **options):
        """As the engine does after people's commits. Only then does a default branch move."""
        await self.settle(**options)
        self.ship()
        await self.settle()

    def is_exactly(self, local, remote):
        """Whether the project's files at a remote revision are those of a local one."""
        there = people.git(self.remote, "ls-tree", f"{remote}:{self.state.place.folder}").splitlines()
        return [line for line in there if "\tdevloop-" not in line] == self.git("ls-tree", local).splitlines()
