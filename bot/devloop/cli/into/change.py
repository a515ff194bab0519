"""Fetches a repository of this machine for a change, and words the result for the terminal."""

import asyncio
import shlex
from pathlib import Path

from devloop.cli.into.folder import Folder
from devloop.github.text.change import description, title
from devloop.product.objects import ObjectStore
from devloop.product.origins import Tips
from devloop.projects import Projects
from devloop.publish.change.branch import Branch
from devloop.publish.change.look import Upstream, fetch_tips
from devloop.publish.errors import Delayed, Stopped
from devloop.publish.remote import Remote
from devloop.records.errors import UsageError
from devloop.records.project import Project
from devloop.records.shipment import Shipment
from devloop.store import files, layout
from devloop.store.folder import ProjectFolder

_TEXT = "mirror/pull-request.md"


class FolderSource:
    def __init__(self, projects: Projects) -> None:
        self._projects = projects

    async def fetch(self, project: Project, store: ObjectStore) -> Tips:
        change = self._projects.snapshot(project.id).change
        assert change
        branch = await asyncio.to_thread(Branch.load, Path(project.root_path))
        try:
            return await fetch_tips(store, upstream_of(project), branch, change)
        except (Delayed, Stopped) as error:  # waiting brings no folder back
            raise UsageError(f"Git can't read the repository: {error}") from None


def upstream_of(project: Project) -> Upstream:
    folder = Folder.of(project)
    assert folder
    return Upstream(Remote.in_folder(Path(folder.path), check_out=False), folder.base, project.id)


def save_text(project: Project) -> str:
    """Keeps the title and text that the latest version's pull request would have, and returns them. It blocks."""
    if project.shipped_tag is None:
        return ""
    folder = ProjectFolder(Path(project.root_path))
    shipped = folder.read(layout.shipment(project.shipped_tag), Shipment).change
    assert shipped
    text = f"# {title(shipped)}\n\n{description(shipped, project.total_usage)}\n"
    if not (path := folder.root / _TEXT).exists() or path.read_bytes() != text.encode():
        files.replace(path, text.encode())
    return text


def where_the_change_is(project: Project, folder: Folder) -> list[str]:
    branch, git = Branch.load(Path(project.root_path)), ["git", "-C", folder.path]
    lines = [f"Repository: {folder.path}"]
    if branch.proposed:
        is_latest = branch.proposed == project.shipped_tag
        lines += [
            f"Branch: {branch.name}{'' if is_latest else ', with an earlier version'}. Your files were not touched.",
            f"See the diff: {shlex.join([*git, 'diff', f'{folder.base}...{branch.name}'])}",
            f"Take it: {shlex.join([*git, 'merge', branch.name])}",
        ]
    elif branch.name and branch.arrived:
        lines += [f"The branch {branch.name} was deleted. The next version brings it back."]
    elif branch.arrived:
        lines += [f"{folder.base} has the change."]
    else:
        lines += ["Nothing has been put there yet."]
    text = Path(project.root_path, _TEXT)
    return [*lines, f"The pull request's text: {text}"] if text.exists() else lines
