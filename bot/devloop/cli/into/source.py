"""Fetches a repository of this machine for a project, and keeps a change's text."""

import asyncio
from pathlib import Path

from devloop.cli.into.folder import Folder
from devloop.github.text.change import description, title
from devloop.product.objects import ObjectStore
from devloop.product.origins import Tips
from devloop.projects import Projects
from devloop.publish.branch import Branch
from devloop.publish.errors import Delayed, Stopped
from devloop.publish.look import Upstream, fetch_tips
from devloop.publish.remote import Remote
from devloop.records.errors import UsageError
from devloop.records.state.project import Project
from devloop.records.state.shipment import Shipment
from devloop.store import files, layout
from devloop.store.folder import ProjectFolder

PULL_REQUEST = "mirror/pull-request.md"


class FolderSource:
    def __init__(self, projects: Projects) -> None:
        self._projects = projects

    async def fetch(self, project: Project, store: ObjectStore) -> Tips:
        branch = await asyncio.to_thread(Branch.load, Path(project.root_path))
        try:
            return await fetch_tips(store, upstream_of(project), branch, self._projects.snapshot(project.id))
        except (Delayed, Stopped) as error:  # waiting brings no folder back
            raise UsageError(f"Git can't read the repository: {error}") from None


def upstream_of(project: Project) -> Upstream:
    folder = Folder.of(project)
    assert folder
    return Upstream(Remote.in_folder(Path(folder.path), check_out=folder.was_empty), folder.base, project.id)


def save_text(project: Project) -> str:
    """Keeps the title and text that the latest version's pull request would have, and returns them. It blocks."""
    if project.is_new or project.shipped_tag is None:
        return ""
    folder = ProjectFolder(Path(project.root_path))
    shipped = folder.read(layout.shipment(project.shipped_tag), Shipment).change
    assert shipped
    text = f"# {title(shipped)}\n\n{description(shipped, project.total_usage)}\n"
    if not (path := folder.root / PULL_REQUEST).exists() or path.read_bytes() != text.encode():
        files.replace(path, text.encode())
    return text
