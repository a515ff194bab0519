"""`devloop demo`, and the release and the pull request that it leaves."""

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


@pytest.mark.extended
@pytest.mark.timeout(900)
async def test_the_demo_ships_after_a_kill_and_beside_another_project_and_its_links_work(tmp_path, cache_dir):
    def demo(*words):
        argv = [shell.DEVLOOP, "demo", *words, "--port", 0, "--data-dir", tmp_path / "demo"]
        return shell.started(*argv, cwd=tmp_path, DEVLOOP_CACHE_DIR=cache_dir)

    async with demo("--exit") as first, _browser() as browser:
        assert "replies are recorded" in await shell.printed(first, "DevLoop demo")
        await browser.get(await _link(first, "The issue"))
        await shell.printed(first, "Coder of links-be")
        first.send_signal(signal.SIGKILL)
    data = DataDir(tmp_path / "demo")
    [folder] = map(data.folder, data.project_ids())

    async with demo("--exit") as running, _browser() as browser:
        api = await _open_dashboard(running, browser)
        await browser.post(api / "requirement", json={"text": "Something else"}, headers={"Origin": str(api.origin())})
        second = await shell.ended(running)

    assert second.code == 0, second
    assert "comments: Looks good" in second.out
    assert ALL_TAGS in second.out
    results = [(event.data["unit_id"], event.data["ok"]) for event in folder.events() if event.name == "unit.result"]
    assert [ok for unit, ok in results if unit == "urls-mw"] == [False, True]
    assert [event.data["ok"] for event in folder.events() if event.name == "integration.result"] == [False, True, True]
    assert {bug.status for bug in folder.snapshot().bugs.values()} == {"verified"}
    assert "Pull request #2: Read ms as milliseconds" in second.out
    assert "test_milliseconds" in second.out

    async with demo() as staying, _browser() as browser:
        api = await _open_dashboard(staying, browser)
        pull_request = await (await browser.get(await _link(staying, "pull request"))).text()
        assert "shipped-v1-1" in await (await browser.get(await _link(staying, "The first issue"))).text()
        projects = (await (await browser.get(api / "projects")).json())["items"]
    assert [each.get("blocked_reason") for each in projects if each["name"] == "Something else"] == ["provider"]
    assert len(projects) == 3
    assert all(words in pull_request for words in ("Fixes #1", "test_milliseconds", "found by rules"))


def _browser():
    return aiohttp.ClientSession(cookie_jar=aiohttp.CookieJar(unsafe=True), raise_for_status=True)


async def _link(demo, label):
    return (await shell.printed(demo, f"{label}: ")).split()[-1]


async def _open_dashboard(demo, browser):
    """Follow the link that the demo prints, and give the API's address."""
    page = await browser.get(await _link(demo, "The dashboard"))
    assert "static/main.js" in await page.text()
    browser.headers["X-DevLoop-Page-Key"] = page.url.query["key"]
    return page.url / "api/devloop"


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
async def test_the_demo_ships_from_the_built_wheel_and_its_first_tag_runs_without_devloop(tmp_path, cache_dir):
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

    repository = re.search(r"git clone -b \S+ (\S+)", demo.out)[1]
    assert (await shell.run("git", "clone", "-b", "shipped-v1-1", repository, "clone", cwd=tmp_path)).code == 0
    await _check_release(tmp_path / "clone")
