"""`devloop demo`, and the release and the pull request that it leaves."""

import asyncio
import re
import shutil
import signal
import sys
from pathlib import Path

import aiohttp
import pytest

from devloop.cli.serve import listening
from devloop.environments.installed import RECORD
from devloop.github.bot import GitHubBot
from devloop.github.settings import Pace
from devloop.records.prd.model import Decline
from devloop.records.roles.agent_state import CallKey
from devloop.store.data_dir import DataDir
from devloop.testing.demo.story import Plot, Story, recorded_reply
from devloop.testing.driver import Driver
from devloop.testing.github import LocalGitHub
from devloop.testing.scripted import ModelRequest
from tests.support import pythons, shell

CHECKOUT = Path(__file__).parents[2]
ALL_TAGS = "Tags that arrived in the repository: shipped-v1-1, shipped-v2-2, final-v2"
UV = shutil.which("uv")


async def test_another_project_is_told_what_the_demo_can_do(engine, script):
    script["pm/init"] = recorded_reply

    project = await Driver.build(engine, "A to-do list")

    assert project.outcome == "declined"
    assert all(words in project.told for words in ("link shortener", "devloop run"))


async def test_feedback_that_was_not_recorded_is_told_what_the_demo_can_do():
    call, prompt = CallKey(role="pm", mode="replan", ordinal=1), Plot.of_the_bug_report().requirement

    answer = await recorded_reply(ModelRequest(call, 1, "", prompt, prompt, [], {}, {}))

    assert answer.status == 400
    assert answer.text.startswith("The demo has no model.")


async def test_the_story_sits_out_a_pause(engine, script, tmp_path):
    asked, told = asyncio.Event(), asyncio.Queue()

    async def think(_):
        asked.set()
        await asyncio.Event().wait()

    script["pm/init"] = [think, Decline(reason="It is only a note.")]
    async with (
        LocalGitHub(tmp_path / "github") as github,
        GitHubBot(github.app_settings(), engine, pace=Pace.quick()) as bot,
        listening(engine, bot, "127.0.0.1", 0) as url,
    ):
        github.webhooks.url = f"{url}/webhook"
        story = Story(Plot("notes", "A note\nOf something.", [], []), github, bot, engine, told.put_nowait)
        playing = asyncio.create_task(story.play())
        playing.add_done_callback(lambda _: told.put_nowait("The end"))
        await asked.wait()
        project = Driver(engine, *engine.data.project_ids())

        await project.send("/pause")
        while not (await told.get()).startswith(("Paused", "The end")):
            pass
        assert not playing.done()
        await project.send("/resume")
        await playing

    assert project.outcome == "declined"


@pytest.mark.extended
@pytest.mark.timeout(900)
async def test_the_built_wheels_demo_outlasts_a_kill_and_ships_what_runs_without_devloop(tmp_path, cache_dir):
    await _install_wheel(tmp_path)

    def demo(*words):
        argv = ["venv/bin/devloop", "demo", *words, "--data-dir", "demo"]
        return shell.started(*argv, cwd=tmp_path, PATH=shell.path_without_devloop(), DEVLOOP_CACHE_DIR=cache_dir)

    async with demo("--exit") as first:
        assert "replies are recorded" in await shell.printed(first, "DevLoop demo")
        issue = await _link(first, "The issue")
        await shell.printed(first, "Coder of links-be")
        first.send_signal(signal.SIGKILL)
    for record in cache_dir.glob(f"environments/*/{RECORD}"):  # the other folders there come and go with other tests
        pythons.hurry(record.parent)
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
        assert "shipped-v1-1" in await (await browser.get(issue)).text()
        assert "Shortens links" in await (await browser.get(await _link(staying, "Its repository"))).text()
        projects = (await (await browser.get(api / "projects")).json())["items"]
    assert sorted(each["status"] for each in projects) == ["declined", "shipped", "shipped-final"]
    assert all(words in pull_request for words in ("Fixes #1", "test_milliseconds", "found by rules"))

    await _output(*re.search(r"Try it: (.*?) &&", second.out)[1].split(), cwd=tmp_path)
    await _check_release(tmp_path / "shortlinks")


async def _output(*argv, cwd):
    done = await shell.run(*argv, cwd=cwd, PATH=shell.path_without_devloop())
    assert done.code == 0, done
    return done.out


async def _install_wheel(folder):
    await _output(UV, "build", "--out-dir", "dist", CHECKOUT, cwd=folder)
    await _output(UV, "venv", "--python", sys.executable, "venv", cwd=folder)
    [wheel] = (folder / "dist").glob("*.whl")
    pins = CHECKOUT / "constraints.txt"
    await _output(UV, "pip", "install", "--python", "venv", "--constraint", pins, wheel, cwd=folder)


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
    files = (await _output("git", "ls-files", cwd=clone)).splitlines()
    assert len(files) <= 25
    assert [path for path in files if "devloop" in (path + (clone / path).read_text()).lower()] == []
    assert "21 passed" in await _output(UV, "run", "pytest", cwd=clone)
    assert "1 passed" in await _output("./test", "tests/test_smoke.py", cwd=clone)
    await _output(UV, "run", "ruff", "check", cwd=clone)
    assert (await shell.run(".venv/bin/python", "-c", "import devloop", cwd=clone)).code == 1

    port = shell.free_port()
    async with (
        shell.started("./run", cwd=clone, PATH=shell.path_without_devloop(), PORT=port) as service,
        aiohttp.ClientSession(f"http://127.0.0.1:{port}") as session,
    ):
        await shell.until_serving(service, session, "/health")
        link = await (await session.post("/links", json={"url": "https://example.org/a"})).json()
        followed = await session.get(f"/r/{link['code']}", allow_redirects=False)
        assert (followed.status, followed.headers["Location"]) == (302, "https://example.org/a")
        assert (await session.delete(f"/links/{link['code']}")).status == 204
    assert await _output("git", "status", "--porcelain", cwd=clone) == ""

    (clone / "src/shortlinks/migrations/0002_broken.sql").write_text("DROP TABLE missing;")
    broken = await shell.run(".venv/bin/pytest", "tests/test_smoke.py", "--show-capture=no", cwd=clone)
    assert re.search(r"(?s)before it listened:\nTraceback.*no such table: missing", broken.out), broken
