import asyncio
import json

import aiohttp
import pytest

from devloop.github.bot import GitHubBot
from devloop.github.inbound.spool import Spool
from devloop.github.inbound.webhook import identify, read_delivery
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


async def flood_of_wishes(github, issue):
    """Twenty comments whose deliveries have not been sent, each with its body."""
    with github.losing_webhooks():
        for number in range(20):
            await github.comment(issue, f"Wish {number}")
    flood = [(each, json.dumps(each.payload).encode()) for each in github.webhooks.deliveries]
    github.fail("/hook/deliveries")
    return [(each, body) for each, body in flood if b'"Wish ' in body]  # the bot's own comments come in between


async def test_a_flood_keeps_its_order_and_what_was_answered_outlives_the_bot(github, repo, site, monkeypatch):
    issue = await github.open_issue(repo, "A counter")
    await site.bot.handed_over()
    flood = await flood_of_wishes(github, issue)

    with monkeypatch.context() as patch:
        patch.setattr(Spool, "next", lambda *_: None)
        await asyncio.gather(*(site.bot.receive(github.webhooks.headers(*each), each[1]) for each in flood))
        await site.stop()
    await site.restart()

    assert [text for _, text in (await site.heard(issue))[1:]] == [f"Wish {number}" for number in range(20)]


async def test_deliveries_that_an_earlier_release_left_unsorted_are_handled_once_and_in_order(github, repo, site):
    issue = await github.open_issue(repo, "A counter")
    await site.bot.handed_over()
    flood = await flood_of_wishes(github, issue)
    lines = [read_delivery(*identify(github.webhooks.headers(*each)), each[1]).to_line() for each in flood]
    arrivals = site.engine.data_path / "github/deliveries/arrivals"
    await site.stop()
    arrivals.mkdir()
    (arrivals / "000000000001.ndjson").write_bytes(b"".join([b"damaged\n", *lines[:12]]))
    (arrivals / "000000000002.ndjson").write_bytes(b"".join(lines[10:]))

    await site.restart()

    assert [text for _, text in (await site.heard(issue))[1:]] == [f"Wish {number}" for number in range(20)]
    assert [path.name for path in arrivals.iterdir()] == ["000000000001.damaged"]
