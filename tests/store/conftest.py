from datetime import UTC, datetime

import pytest

from devloop.records.state.progress import Commit, Progress
from devloop.records.state.project import Project
from devloop.records.state.snapshot import Snapshot
from devloop.records.state.units import Units
from devloop.store import layout
from devloop.store.data_dir import DataDir
from devloop.store.project_store import ProjectStore

NOW = datetime(2026, 5, 13, 7, 31, tzinfo=UTC)


@pytest.fixture(autouse=True)
def _really_syncing(syncing):
    """Syncing is part of what the store does."""


@pytest.fixture
def data(tmp_path):
    return DataDir(tmp_path / "data")


@pytest.fixture
def published():
    return []


@pytest.fixture
async def store(data, published):
    """A project that has taken its first step."""
    folder = data.new_folder("local", "issue-7")
    project = Project(
        id=folder.root.name,
        company_id="local",
        name="Notes",
        mode="sandbox",
        root_path=str(folder.root),
        created_at=NOW,
        updated_at=NOW,
        owner="ann",
    )
    state = Snapshot(project=project, units=Units(project_id=project.id), progress=Progress())
    store = ProjectStore(folder, state, lambda: NOW, published.append)
    async with store.step(first=True) as step:
        step.write(".gitignore", layout.GITIGNORE)
        step.commit(Commit(kind="init", subject="init", author="devloop", paths=[".gitignore"]))
    published.clear()
    return store
