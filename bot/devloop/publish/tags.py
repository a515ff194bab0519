"""Makes the product's tags, which have the names of the record's."""

from collections.abc import Iterable

from devloop.product.objects import ObjectStore
from devloop.records.change.model import Change
from devloop.records.state.shipment import Shipment
from devloop.store import layout
from devloop.store.folder import ProjectFolder

ABANDONED = "abandoned"


def tagged_commits(folder: ProjectFolder, tags: Iterable[str], change: Change) -> dict[str, str]:
    """Returns the product's commit for each tag. Only that of `abandoned` may never have shipped. It blocks."""

    def commit_of(tag: str) -> str | None:
        path = layout.shipment(tag)
        if (folder.root / path).exists() and (shipped := folder.read(path, Shipment).change):
            return shipped.commit
        return change.head if tag == ABANDONED else change.shipped

    return {tag: commit for tag in tags if (commit := commit_of(tag))}


async def make_tag(store: ObjectStore, project_id: str, name: str, commit: str) -> str:
    """Stores an annotated tag, and returns its id. A project always gets the same one, and no other project does."""
    tagger = await store.git.text("log", "-1", "--format=DevLoop <devloop@devloop.invalid> %ct +0000", commit)
    text = f"object {commit}\ntype commit\ntag {name}\ntagger {tagger}\n\n{name} of project {project_id}\n"
    return await store.git.text("mktag", stdin=text.encode())
