"""`devloop demo`, and the release that it pushes."""

import re
import signal
import sys
from pathlib import Path

import aiohttp
import pytest

from devloop.store.data_dir import DataDir
from tests.support import shell

CHECKOUT = Path(__file__).parents[2]
ALL_TAGS = "Tags that arrived in the repository: shipped-v1-1, shipped-v2-2, final-v2"


@pytest.mark.timeout(900)
async def test_the_demo_ships_after_a_kill_and_its_first_tag_runs_without_devloop(tmp_path, cache_dir):
    demo = [shell.DEVLOOP, "demo", "--exit", "--data-dir", tmp_path / "demo"]
    async with shell.started(*demo, cwd=tmp_path, DEVLOOP_CACHE_DIR=cache_dir) as first:
        assert "replies are recorded" in await shell.printed(first, "DevLoop demo")
        await shell.printed(first, "Coder of links-be")
        first.send_signal(signal.SIGKILL)

    second = await shell.run(*demo, cwd=tmp_path, DEVLOOP_CACHE_DIR=cache_dir)

    assert second.code == 0, second
    assert ALL_TAGS in second.out
    data = DataDir(tmp_path / "demo")
    [folder] = map(data.folder, data.project_ids())
    results = [(event.data["unit_id"], event.data["ok"]) for event in folder.events() if event.name == "unit.result"]
    assert [ok for unit, ok in results if unit == "urls-mw"] == [False, True]
    assert [event.data["ok"] for event in folder.events() if event.name == "integration.result"] == [False, True, True]
    assert {bug.status for bug in folder.snapshot().bugs.values()} == {"verified"}

    repository = re.search(r"git clone -b \S+ (\S+)", second.out)[1]
    assert (await shell.run("git", "clone", "-b", "shipped-v1-1", repository, "clone", cwd=tmp_path)).code == 0
    await _check_release(tmp_path / "clone")


@pytest.mark.timeout(900)
async def test_its_links_open_the_dashboard_and_the_issue_and_another_project_does_not_upset_it(tmp_path, cache_dir):
    demo = [shell.DEVLOOP, "demo", "--port", 0, "--data-dir", tmp_path / "demo"]
    async with (
        shell.started(*demo, cwd=tmp_path, DEVLOOP_CACHE_DIR=cache_dir) as running,
        aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True), raise_for_status=True) as browser,
    ):
        page = await browser.get((await shell.printed(running, "The dashboard: ")).split()[-1])
        assert "static/main.js" in await page.text()
        api, origin = page.url / "api/devloop", {"Origin": str(page.url.origin())}
        browser.headers["X-DevLoop-Page-Key"] = page.url.query["key"]
        await browser.post(api / "requirement", json={"text": "Something else"}, headers=origin)
        issue = (await shell.printed(running, "The issue: ")).split()[-1]

        await shell.printed(running, "comments: Looks good")

        assert "shipped-v1-1" in await (await browser.get(issue)).text()
        projects = (await (await browser.get(api / "projects")).json())["items"]
        assert [each.get("blocked_reason") for each in projects if each["name"] == "Something else"] == ["provider"]


async def _check_release(clone):
    path, port = shell.path_without_devloop(), shell.free_port()
    tested = await shell.run("./test", cwd=clone, PATH=path)
    assert tested.code == 0, tested
    assert sum(map(int, re.findall(r"(\d+) passed", tested.out))) == 11
    assert (await shell.run(".venv/bin/python", "-c", "import devloop", cwd=clone)).code == 1
    async with (
        shell.started("./run", cwd=clone, PATH=path, PORT=port) as service,
        aiohttp.ClientSession(f"http://127.0.0.1:{port}") as session,
    ):
        await shell.until_serving(service, session, "/health")
        link = await (await session.post("/links", json={"url": "https://example.org/a"})).json()
        followed = await session.get(f"/r/{link['code']}", allow_redirects=False)
        assert (followed.status, followed.headers["Location"]) == (302, "https://example.org/a")
    assert (await shell.run("git", "status", "--porcelain", cwd=clone)).out == ""


@pytest.mark.extended
@pytest.mark.timeout(900)
async def test_the_demo_ships_from_the_built_wheel_outside_the_checkout(tmp_path, cache_dir):
    async def uv(*words):
        done = await shell.run("uv", *words, cwd=tmp_path)
        assert done.code == 0, done.err

    await uv("build", "--out-dir", "dist", CHECKOUT)
    await uv("venv", "--python", sys.executable, "venv")
    [wheel] = (tmp_path / "dist").glob("*.whl")
    await uv("pip", "install", "--python", "venv", "--constraint", CHECKOUT / "constraints.txt", wheel)

    demo = await shell.run(
        *["venv/bin/devloop", "demo", "--exit", "--data-dir", "demo"],
        cwd=tmp_path,
        PATH=shell.path_without_devloop(),
        DEVLOOP_CACHE_DIR=cache_dir,
    )

    assert demo.code == 0, demo
    assert ALL_TAGS in demo.out
