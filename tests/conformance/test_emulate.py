"""From an issue to its status comment, on a GitHub stand-in that shares no code or assumption with ours."""

import asyncio
import uuid

import pytest
import yaml
from aiohttp import web
from aiohttp.test_utils import TestServer

from devloop.engine.phases import prepare
from devloop.github.bot import GitHubBot
from devloop.github.settings import AppSettings, Pace
from devloop.testing.github.credentials import private_key_pem
from devloop.web.app import create_app
from tests.conformance.emulator import APP_ID, Emulator, seed
from tests.github.site import PATIENCE_S

pytestmark = pytest.mark.extended

ISSUES = "/repos/ada/shop/issues"


@web.middleware
async def unique_delivery_ids(request, handler):
    """emulate's are the time in milliseconds, so two can be the same. GitHub's never are."""
    return await handler(request.clone(headers={**request.headers, "X-GitHub-Delivery": str(uuid.uuid4())}))


@pytest.fixture
async def emulator(engine, tmp_path, pytestconfig, aiohttp_server, monkeypatch):
    """The build stays in its first step: emulate serves no git, so the fetch would fail and stop the project."""
    monkeypatch.setattr(prepare, "_fetch", lambda _: asyncio.Event().wait())
    emulator, manifest = Emulator(), yaml.safe_load((pytestconfig.rootpath / "app.yml").read_text())
    front = await aiohttp_server(emulator.front())
    settings = AppSettings(str(APP_ID), private_key_pem(), "secret", str(front.make_url("")))
    async with GitHubBot(settings, engine, pace=Pace.quick()) as bot:
        app = create_app(engine, bot)
        app.middlewares.insert(0, unique_delivery_ids)
        async with TestServer(app) as server:
            world = seed(settings.private_key, str(server.make_url("/webhook")), settings.webhook_secret, manifest)
            async with emulator.running(tmp_path, world):
                yield emulator


async def eventually(emulator, path, condition):
    async with asyncio.timeout(PATIENCE_S):
        while not condition(found := await emulator.call("ada", "GET", path)):
            await asyncio.sleep(0.05)
    return found


def has_label(name):
    return lambda issue: [label["name"] for label in issue["labels"]] == [name]


async def test_an_issue_gets_a_status_comment_that_follows_the_project(emulator):
    """The owner writes: for a collaborator, emulate's permission is `push` where GitHub's is `write`."""
    await emulator.call("ada", "POST", ISSUES, title="Greeter", body="Greet people.")
    await eventually(emulator, f"{ISSUES}/1", has_label("devloop: planning"))
    (status,) = await eventually(emulator, f"{ISSUES}/1/comments", bool)
    assert status["user"]["login"] == "devloop[bot]"

    await emulator.call("ada", "POST", f"{ISSUES}/1/comments", body="/pause")

    await eventually(emulator, f"{ISSUES}/1", has_label("devloop: paused"))
    await eventually(emulator, f"{ISSUES}/comments/{status['id']}", lambda comment: "/resume" in comment["body"])


async def test_a_strangers_issue_waits_for_a_writers_start(emulator, engine):
    await emulator.call("stranger", "POST", ISSUES, title="Greeter", body="Greet people.")
    (notice,) = await eventually(emulator, f"{ISSUES}/1/comments", bool)
    assert "/start" in notice["body"]
    assert not engine.data.project_ids()

    await emulator.call("ada", "POST", f"{ISSUES}/1/comments", body="/start")

    await eventually(emulator, f"{ISSUES}/1", has_label("devloop: planning"))
    assert len(engine.data.project_ids()) == 1
