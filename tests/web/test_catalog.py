"""The list, the counts and start-up open only the projects that they need."""

import shutil
from datetime import UTC, datetime

import pytest

from devloop.cli.wiring import running_engine
from devloop.engine import catalog_scan
from devloop.engine import engine as engine_module
from devloop.records.messages import Message
from devloop.store import damage
from devloop.testing.driver import Driver
from tests.web.support import PROJECTS, copy_project, serving, until

IDS = [f"p-{number:06}" for number in range(1, 31)]


@pytest.fixture
async def crowd(data, services, monkeypatch):
    """Thirty finished projects, which an earlier start has seen."""
    monkeypatch.setattr(catalog_scan, "SETTLED_AFTER_NS", 0)
    [original] = data.folders()
    for number in range(1, 31):
        copy_project(original, number)
    shutil.rmtree(original.root)
    async with running_engine(data.path, services):
        return data


@pytest.fixture
def opened(monkeypatch):
    """The projects of which a record has been read."""
    names, parsed = set(), damage.parsed
    monkeypatch.setattr(damage, "parsed", lambda root, *rest: names.add(root.name) or parsed(root, *rest))
    return names


async def test_a_start_and_a_scrape_open_no_finished_project_and_a_page_only_its_own(crowd, services, opened):
    async with running_engine(crowd.path, services) as engine, serving(engine) as api:
        await engine.pick_up()
        assert 'devloop_projects{status="shipped"} 30.0' in await api.get("/metrics")
        assert opened == set()

        page = await api.get(PROJECTS)

        assert ([item["id"] for item in page["items"]], page["total"]) == (IDS[:-21:-1], 30)
        assert opened == set(IDS[-20:])


async def test_pages_hold_each_project_once_while_they_change(crowd, services):
    async with running_engine(crowd.path, services) as engine, serving(engine) as api:
        first = await api.get(PROJECTS, status="shipped", limit=7)
        for project_id in (IDS[-7], IDS[3]):
            await Driver(engine, project_id).say("/abandon")

        rest = await api.all(PROJECTS, status="shipped", limit=7, cursor=first["next_cursor"])

        assert [item["id"] for item in first["items"] + rest] == [each for each in IDS[::-1] if each != IDS[3]]
        assert [item["id"] for item in await api.all(PROJECTS, status="abandoned", limit=1)] == [IDS[-7], IDS[3]]
        assert [item["id"] for item in await api.all(PROJECTS, limit=10)] == IDS[::-1]


async def test_what_happened_to_a_folder_while_nothing_ran_is_noticed(crowd, services):
    spoken_to, damaged, removed, copied = map(crowd.folder, IDS[:4])
    spoken_to.deliver(Message(id="m", kind="comment", author="ann", text="/status", at=datetime.now(UTC)))
    (damaged.root / "units.json").unlink()
    shutil.rmtree(removed.root)
    added = copy_project(copied, 99)
    shutil.copytree(added, added.with_suffix(".bak"))

    async with running_engine(crowd.path, services) as engine, serving(engine) as api:
        await engine.pick_up()
        await engine.at_rest()

        assert spoken_to.notices()[-1].reply_to == "m"
        [unreadable] = await api.all(PROJECTS, status="unreadable")
        assert (unreadable["id"], "units.json" in unreadable["error"]) == (IDS[1], True)
        assert [item["id"] for item in await api.all(PROJECTS)] == [added.name, *IDS[:2:-1], *IDS[1::-1]]
        assert engine.catalog.count() == 30


@pytest.mark.parametrize("content", [None, b"", b'[["p-000001", 1', b'{"format": 2}'])
async def test_the_cache_may_be_lost_or_damaged(crowd, services, content):
    cache = crowd.path / "catalog.json"
    cache.unlink() if content is None else cache.write_bytes(content)

    async with running_engine(crowd.path, services) as engine:
        assert engine.catalog.count("shipped") == 30


async def test_a_folder_that_has_only_just_changed_is_not_trusted_to_show_the_next_change(data, services, monkeypatch):
    monkeypatch.setattr(catalog_scan, "SETTLED_AFTER_NS", 10**15)

    async with running_engine(data.path, services) as engine:
        assert [entry.idle_since_ns for entry in engine.catalog] == [0]


async def test_a_running_server_finds_folders_that_are_added_and_keeps_what_it_knows(crowd, services, monkeypatch):
    monkeypatch.setattr(engine_module, "_SCAN_GAP_S", 0.05)
    async with running_engine(crowd.path, services) as engine:
        await Driver(engine, IDS[0]).say("/abandon")
        copy_project(crowd.folder(IDS[1]), 99)

        await until(lambda: engine.catalog.count("shipped") == 30 and engine.catalog.count() == 31)

        assert engine.catalog.count("abandoned") == 1
