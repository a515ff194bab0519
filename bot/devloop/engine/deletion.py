"""Deletes a project. Only the data folder's owner does; another process leaves it a request.

One rename takes the project out of sight. Whatever names it elsewhere is removed next, and its files last. So after an
interruption the project is either whole or gone, and the next owner finishes the rest.
"""

from collections.abc import Awaitable, Callable
from contextlib import suppress
from pathlib import Path

from devloop.concurrency import finish_in_thread
from devloop.product.objects import ObjectStore
from devloop.records.errors import ProjectActive
from devloop.records.state.project import Project
from devloop.store import files, layout
from devloop.store.catalog import CACHE, load_idle, save_idle
from devloop.store.data_dir import PROJECT_ID, DataDir

Forget = Callable[[str], Awaitable[None]]  # is given a project's id, perhaps more than once


def check_deletable(project: Project) -> None:
    if project.ended or project.withdrawn or project.blocked_reason == "paused":
        return
    first = "/sign-off or /abandon" if project.status == "shipped" else "/pause or /abandon"
    first = "/abandon" if project.blocked_reason not in (None, "queued") else first
    raise ProjectActive(f"{project.id} is {project.status}. To delete it, first say {first} to it.")


class Deletions:
    def __init__(self, data: DataDir) -> None:
        self._data = data
        self._begun = data.path / "deleted"
        self._requests = data.path / "deletion-requests"
        self.hooks: list[Forget] = []  # the last runs first

    def begin(self, project: Project) -> None:
        check_deletable(project)
        files.move(self._data.folder(project.id).root, self._begun / project.id)

    def unfinished(self) -> list[str]:
        return _ids_in(self._begun)

    async def finish(self, project_id: str) -> None:
        for forget in reversed(self.hooks):
            await forget(project_id)
        if project := await finish_in_thread(self._record, project_id):
            if project.repository:
                await ObjectStore(self._data.repository(project.repository)).forget(project_id)
            await finish_in_thread(self._forget, project)
        await finish_in_thread(files.remove, self._begun / project_id)

    def request(self, project_id: str) -> None:
        files.replace(self._requests / project_id, b"")

    def requested(self) -> list[str]:
        return _ids_in(self._requests)

    def drop_request(self, project_id: str) -> None:
        files.remove(self._requests / project_id)

    def _record(self, project_id: str) -> Project | None:
        with suppress(FileNotFoundError):  # then all but its other files was removed earlier
            return Project.model_validate_json((self._begun / project_id / layout.PROJECT).read_bytes())
        return None

    def _forget(self, project: Project) -> None:
        if project.origin.key:
            self._data.forget_origin(project.origin.key, project.id)
        if (idle := load_idle(cache := self._data.path / CACHE)).pop(project.id, None):
            save_idle(cache, idle.values())
        # A write that was under way at the rename may have made the folder again.
        files.remove(self._data.company(project.company_id) / "projects" / project.id)


def _ids_in(folder: Path) -> list[str]:
    return sorted(path.name for path in folder.glob("p-*") if PROJECT_ID.fullmatch(path.name))
