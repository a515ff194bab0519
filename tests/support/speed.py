"""A pytest plugin that spares the tests work which none of them is about."""

import gc
import os
import shutil
import tempfile
from functools import partial
from itertools import groupby, islice
from unittest.mock import AsyncMock

import pytest

from devloop.engine.phases import ship
from devloop.engine.product import generated
from devloop.engine.rules import revisions
from devloop.store import redaction
from tests.support import forks, pythons, sharing, shell, shortcuts

_MEMORY = "/dev/shm"
_ROOM_NEEDED = 2 * 2**30
_REAL_FSYNC = os.fsync


def pytest_configure():
    shell.python_path.append(pythons.HURRY.parent)
    if "TMPDIR" not in os.environ and _is_usable(_MEMORY):
        os.environ["TMPDIR"] = tempfile.tempdir = _MEMORY
    if lighter := shutil.which("chromium-headless-shell"):
        os.environ.setdefault("CHROMIUM_PATH", lighter)


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """Gives more workers than cores, since some tests wait more than they compute. The extended ones often do."""
    cores = len(os.sched_getaffinity(0))
    return cores * 2 if os.environ.get("DEVLOOP_TEST_ALL") else cores * 3 // 2


@pytest.hookimpl(trylast=True)
def pytest_collection_modifyitems(items):
    """Puts extended tests at the front of each worker's share, so that only short ones are left for the end.

    xdist gives each worker an equal run of the list.
    """
    hands = [[] for _ in range(int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1")))]
    long = [item for item in items if item.get_closest_marker("extended")]
    short = (item for item in items if not item.get_closest_marker("extended"))
    # The tests of `workers` mostly wait, so one takes them all while the others keep the cores busy.
    hands[0] += [item for item in long if item.path.parent.name == "workers"]
    files = groupby((item for item in long if item.path.parent.name != "workers"), lambda item: item.path)
    for number, (_, tests) in enumerate(files, 1):
        hands[number % len(hands)] += tests
    share = len(items) // len(hands)
    items[:] = [*(item for hand in hands for item in (*hand, *islice(short, max(0, share - len(hand))))), *short]


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk through all that was imported


def pytest_sessionfinish():
    gc.freeze()  # pytest collects several times as it ends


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


@pytest.fixture(autouse=True)
def _own_secrets():
    """Forgets the secrets that a test has made up, or every later write would be searched for them."""
    known = list(redaction._known)
    yield
    redaction._known[:] = known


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


@pytest.fixture(scope="session", autouse=True)
def _shortcuts():
    with pytest.MonkeyPatch.context() as patch:
        _here_and_in_forks(shortcuts.take, patch)
        yield


@pytest.fixture
def long_way(monkeypatch):
    _here_and_in_forks(shortcuts.leave, monkeypatch)


@pytest.fixture
def syncing(monkeypatch):
    monkeypatch.setattr(os, "fsync", _REAL_FSYNC)


@pytest.fixture(scope="session", autouse=True)
def _shared_installs(request):
    cache_dir = request.config.cache.mkdir("packages")  # not the fixture, which some tests override
    with pytest.MonkeyPatch.context() as patch:
        _here_and_in_forks(sharing.remember_tools, patch)
        _here_and_in_forks(partial(sharing.share_installs, cache_dir), patch)
        _here_and_in_forks(partial(sharing.speed_up_installs, cache_dir), patch)
        yield


@pytest.fixture(scope="session")
def jobs_folder(tmp_path_factory, worker_id):
    """Is the same for all workers, and new in each run."""
    own = tmp_path_factory.getbasetemp()
    return (own if worker_id == "master" else own.parent) / "jobs"


@pytest.fixture
def remembered_jobs(cache_dir, jobs_folder, monkeypatch):
    """Is for tests that build the same files as others do, and are not about what the jobs do."""
    _here_and_in_forks(partial(sharing.remember_jobs, cache_dir, jobs_folder), monkeypatch)


def _here_and_in_forks(change, patch):
    change(patch)
    patch.setattr(forks, "changes", [*forks.changes, change])
