"""A pytest plugin that spares the tests work which none of them is about."""

import gc
import os
import shutil
import tempfile
from unittest.mock import AsyncMock

import pytest

from devloop.engine.engine import Engine
from devloop.engine.phases import ship
from devloop.engine.product import generated
from devloop.engine.rules import revisions
from devloop.environments.environments import Environments
from devloop.records.base import digest
from devloop.testing.in_process import LooseObjectStore

_MEMORY = "/dev/shm"
_ROOM_NEEDED = 2 * 2**30
_REAL_FSYNC = os.fsync
_results, _machines = {}, []


def pytest_configure():
    if "TMPDIR" not in os.environ and _is_usable(_MEMORY):
        os.environ["TMPDIR"] = tempfile.tempdir = _MEMORY


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    return len(os.sched_getaffinity(0)) * 3 // 2  # some tests wait more than they compute


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk through all that was imported


def _is_usable(folder):
    """A container's is often small, or forbids running programs."""
    return (
        os.access(folder, os.W_OK)
        and shutil.disk_usage(folder).free >= _ROOM_NEEDED
        and not os.statvfs(folder).f_flag & os.ST_NOEXEC
    )


@pytest.fixture(scope="session", autouse=True)
def _no_syncing():
    """No test cuts the power."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(os, "fsync", lambda _: None)
        yield


@pytest.fixture(scope="session", autouse=True)
def _documents_rendered_once():
    """Most builds have the same PRD and design."""

    def once(render):
        known = {}

        def remembered(*arguments):
            if (key := repr(arguments)) not in known:
                known[key] = render(*arguments)
            return known[key]

        return remembered

    with pytest.MonkeyPatch.context() as patch:
        for module, name in [(revisions, "render_prd"), (revisions, "render_sdd"), (generated, "product_documents")]:
            patch.setattr(module, name, once(getattr(module, name)))
        yield


@pytest.fixture
def no_clone(monkeypatch):
    """Leaves out `product/`, which takes a fifth of the processes of a build with no linked repository."""
    monkeypatch.setattr(ship, "update_clone", AsyncMock())


@pytest.fixture
def syncing(monkeypatch):
    monkeypatch.setattr(os, "fsync", _REAL_FSYNC)


@pytest.fixture
def remembered_jobs(monkeypatch):
    """Runs each distinct tree and recipe only once in this process.

    It is for tests that build the same files again and again, and are not about what the jobs do.
    """
    run, play, machine = Environments.run, Environments.play, Environments.machine

    async def run_once(environments, store, job):
        key = digest(await store.tree(job.commit), job.model_dump_json(exclude={"base", "commit", "timeout_s", "env"}))
        key += job.env.get("PYTHONHASHSEED", "")
        if key not in _results or any(root.test.timed_out for root in _results[key].roots):
            _results[key] = await run(environments, store, job)
        return _results[key]

    async def play_once(environments, store, job):
        trees = [await store.tree(release.commit) for release in job.releases]
        key = digest(*trees, job.model_dump_json(exclude={"base": True, "release": {"commit"}, "previous": {"commit"}}))
        if key not in _results or _results[key].timed_out:
            _results[key] = await play(environments, store, job)
        return _results[key]

    async def machine_once(environments):
        if not _machines:
            _machines.append((await machine(environments), environments._toolchains))
        found, environments._toolchains = _machines[0]
        return found

    monkeypatch.setattr(Engine, "object_store", lambda engine, project: LooseObjectStore(engine.data.objects(project)))
    monkeypatch.setattr(Environments, "run", run_once)
    monkeypatch.setattr(Environments, "play", play_once)
    monkeypatch.setattr(Environments, "machine", machine_once)
