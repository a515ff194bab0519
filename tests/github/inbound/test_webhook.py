import asyncio
import json

import aiohttp
import pytest

from devloop.github.bot import GitHubBot
from devloop.github.inbound.spool import Spool
from devloop.github.settings import AppSettings
from devloop.records.errors import UsageError
from devloop.web.app import create_app

pytestmark = pytest.mark.usefixtures("held_build")


@pytest.fixture
async def opened(github, repo):
    """A delivery that has not been sent."""
    with github.losing_webhooks():
        await github.open_issue(repo, "A counter")
    return github.webhooks.deliveries[-1]


@pytest.fixture
def post(github, site, opened):
    async def post(body=None, **changes):
        body = json.dumps(opened.payload).encode() if body is None else body
        headers = github.webhooks.headers(opened, body) | {k.replace("_", "-"): v for k, v in changes.items()}
        headers = {name: value for name, value in headers.items() if value is not None}
        async with aiohttp.request(
            "POST", github.webhooks.url, data=aiohttp.BytesPayload(body), headers=headers
        ) as got:
            await site.bot.handed_over()
            return got.status

    return post


@pytest.mark.parametrize("signature", [None, "", "sha256=" + "0" * 64, "sha256=é"])
async def test_a_wrong_or_missing_signature_gets_401_and_stores_nothing(site, post, signature):
    assert await post(X_Hub_Signature_256=signature) == 401  # though its SHA-1 signature is right
    assert site.stored_deliveries() == []
    assert site.projects() == []


async def test_a_signed_request_that_is_no_webhook_gets_400(site, post):
    for body in [b"", b"{", b"[]", b"null", b"\xff", b'{"action": "opened"}', b'{"action": {}}', b"[" * 100_000]:
        assert await post(body) == 400
    assert await post(X_GitHub_Event=None) == 400
    assert await post(X_GitHub_Delivery=None) == 400
    assert site.stored_deliveries() == []


async def test_other_events_are_acknowledged_whatever_their_size(site, post):
    assert await post(b'{"zen": "Keep it simple."}', X_GitHub_Event="ping") == 202
    assert await post(json.dumps({"pages": "x" * 3_000_000}).encode(), X_GitHub_Event="gollum") == 202
    assert site.stored_deliveries() == []


async def test_a_repositorys_own_webhook_is_acknowledged_and_starts_nothing(site, post, opened):
    del opened.payload["installation"]

    assert await post() == 202
    assert site.projects() == []


async def test_a_repeated_delivery_starts_nothing(site, post):
    assert [await post(), await post(), await post(X_GitHub_Delivery="another")] == [202, 202, 202]

    assert len(site.projects()) == 1
    assert len(site.stored_deliveries()) == 2


async def test_a_delivery_that_cannot_be_stored_is_not_acknowledged(site, post):
    (site.engine.data.path / "github" / "deliveries").write_text("in the way")

    assert await post() == 503


async def test_without_github_settings_only_the_health_check_answers(engine, aiohttp_client):
    client = await aiohttp_client(create_app(engine, None))

    assert (await client.get("/healthz")).status == 200
    assert (await client.post("/webhook", json={})).status == 404


async def test_settings_that_cannot_work_are_refused_at_the_start(github, engine):
    key, url = github.app_settings().private_key, github.app_settings().api_url
    for settings, cause in [(AppSettings("1", key, "", url), "secret"), (AppSettings("1", "no", "s", url), "key")]:
        with pytest.raises(UsageError, match=cause):
            await GitHubBot(settings, engine).__aenter__()


async def test_a_flood_is_stored_in_groups_and_what_was_answered_outlives_the_bot(github, repo, site, monkeypatch):
    issue = await github.open_issue(repo, "A counter")
    await site.bot.handed_over()
    with github.losing_webhooks():
        for number in range(20):
            await github.comment(issue, f"Wish {number}")
    flood = [(each, json.dumps(each.payload).encode()) for each in github.webhooks.deliveries]
    flood = [(each, body) for each, body in flood if b'"Wish ' in body]  # the bot's own comments come in between
    arrivals = site.engine.data.path / "github/deliveries/arrivals"

    with monkeypatch.context() as patch:
        patch.setattr(Spool, "add", lambda *_: (arrivals / "missing").stat())
        await asyncio.gather(*(site.bot.receive(github.webhooks.headers(*each), each[1]) for each in flood))
        await site.stop()
    assert len(list(arrivals.iterdir())) == 1
    (arrivals / "000000000000.ndjson").write_text("damaged")
    github.fail("/hook/deliveries")
    await site.restart()

    assert [text for _, text in (await site.heard(issue))[1:]] == [f"Wish {number}" for number in range(20)]
    assert [path.name for path in arrivals.iterdir()] == ["000000000000.damaged"]
