"""`devloop delete` removes a project from the data folder, by itself or through the DevLoop that is running."""

import asyncio
import time
from contextlib import suppress
from functools import partial
from pathlib import Path

from devloop.cli.data import open_data
from devloop.cli.output.terminal import printable
from devloop.cli.settings import load_settings
from devloop.engine.deletion import Deletions, check_deletable
from devloop.github.state.thread_index import forget_threads
from devloop.records.errors import UsageError
from devloop.store import journal
from devloop.store.data_dir import DataDir, DataDirBusy

_WAIT_FOR_OWNER_S = 60


def delete_project(project_id: str, data_dir: Path | None, *, confirmed: bool) -> None:
    data = open_data(load_settings(data_dir=data_dir).data_dir)
    deletions = Deletions(data)
    deletions.hooks.append(partial(forget_threads, data.path))
    if project_id not in deletions.unfinished():
        check_deletable(project := data.folder(project_id).project())
        if not confirmed:
            raise UsageError(
                f"This would delete {project_id} ({printable(project.name)}) for good: {project.root_path}. "
                "What was pushed to a repository stays. To go ahead, add --yes."
            )
    if not _delete_as_owner(data, deletions, project_id):
        _ask_owner(data, deletions, project_id)
    print(f"Deleted {project_id}.")


def _delete_as_owner(data: DataDir, deletions: Deletions, project_id: str) -> bool:
    """Deletes the project, unless another process owns the data folder."""
    with suppress(DataDirBusy), data.owned():
        if project_id not in deletions.unfinished():
            journal.finish((folder := data.folder(project_id)).root)
            deletions.begin(folder.project())
        asyncio.run(deletions.finish(project_id))
        return True
    return False


def _ask_owner(data: DataDir, deletions: Deletions, project_id: str) -> None:
    deletions.request(project_id)
    deadline = time.monotonic() + _WAIT_FOR_OWNER_S
    try:
        while project_id in deletions.requested() and time.monotonic() < deadline and data.has_owner():
            time.sleep(0.05)
    finally:
        deletions.drop_request(project_id)
    if project_id in (*data.project_ids(), *deletions.unfinished()):
        raise UsageError(f"The running DevLoop has not deleted {project_id}. See its log, then run this again.")
