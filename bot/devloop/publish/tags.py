"""Makes the product's tags, which have the names of the record's."""

from collections.abc import Iterable

from devloop.product.objects import ObjectStore
from devloop.records.shipment import Shipment
from devloop.store import layout
from devloop.store.folder import ProjectFolder


def tagged_commits(folder: ProjectFolder, tags: Iterable[str], newest: str) -> dict[str, str]:
    """Returns the product's commit for each tag. The tag that ends a project names the newest version. It blocks."""

    def commit_of(tag: str) -> str:
        path = layout.shipment(tag)
        shipped = folder.read(path, Shipment).change if (folder.root / path).exists() else None
        return shipped.commit if shipped else newest

    return {tag: commit_of(tag) for tag in tags}


async def make_tag(store: ObjectStore, project_id: str, name: str, commit: str) -> str:
    """Stores an annotated tag, and returns its id. A project always gets the same one, and no other project does."""
    tagger = await store.git.text("log", "-1", "--format=DevLoop <devloop@devloop.invalid> %ct +0000", commit)
    text = f"object {commit}\ntype commit\ntag {name}\ntagger {tagger}\n\n{name} of project {project_id}\n"
    return await store.git.text("mktag", stdin=text.encode())
