"""The running bot takes the webhooks that Octokit recorded from GitHub."""

import asyncio
import json

import pytest
from structlog.testing import capture_logs

from devloop.testing.github.webhooks import Delivery
from tests.github.site import PATIENCE_S, Site
from tests.support.tools import npm_package

pytestmark = pytest.mark.extended

INDEX = "api.github.com/index.json"
COUNTS = {"issues": 29, "issue_comment": 9, "installation": 7, "installation_repositories": 3, "ping": 4}
INSTALLATION = {"id": 1, "node_id": "IN_1"}  # as in those examples that have one


@pytest.fixture(scope="module")
def index():
    return (npm_package("@octokit/webhooks-examples", "7.6.1", only=[INDEX]) / INDEX).read_text()


@pytest.fixture
async def site(github, engine, script):
    """The examples' repository is there, with its issues, and its owner is served."""
    script["pm/init"] = lambda _: asyncio.Event().wait()
    repo = await github.create_repo("Hello-World", owner="Codertocat")
    github.installation("Codertocat").id = INSTALLATION["id"]
    for title in ("First", "Second"):
        await github.open_issue(repo, title, by="setup[bot]")
    site = Site(github, engine)
    await site.restart(accounts=["Codertocat"])
    yield site
    await site.stop()


def examples(index, event, github):
    """Their addresses are made local, so that nothing can lead the bot off this machine."""
    local = index.replace("https://api.github.com", github.app_settings().api_url)
    (found,) = (
        each for each in json.loads(local.replace("https://github.com", github.web_url)) if each["name"] == event
    )
    return found["examples"]


async def send_all(site, event, payloads):
    deliveries = [Delivery(event, payload) for payload in payloads]
    with capture_logs() as log:
        for delivery in deliveries:
            await site.github.redeliver(delivery)
        await asyncio.wait_for(site.bot.handed_over(), PATIENCE_S)
    return [delivery.status for delivery in deliveries], [line for line in log if line["log_level"] == "error"]


@pytest.mark.parametrize("event", COUNTS)
async def test_each_example_is_taken_as_published(github, site, index, event):
    assert await send_all(site, event, examples(index, event, github)) == ([202] * COUNTS[event], [])


async def test_each_example_is_taken_as_an_app_would_get_it(github, site, index):
    """Most were recorded from a repository's own webhook, which names no installation."""
    for event in ("issues", "issue_comment"):
        payloads = [{"installation": INSTALLATION} | payload for payload in examples(index, event, github)]

        assert await send_all(site, event, payloads) == ([202] * COUNTS[event], [])

    assert site.projects()
