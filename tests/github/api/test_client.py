import asyncio

import aiohttp
import pytest
from aiohttp import web
from aiohttp.test_utils import RawTestServer
from yarl import URL

from devloop.github.api.client import Client
from devloop.github.api.endpoints import IssueApi
from devloop.github.api.errors import NotInstalled, Refused, Unavailable
from devloop.github.api.link import Link
from devloop.github.api.payloads import IssueEvent
from devloop.github.api.transport import Transport, proxy_for
from devloop.github.mirror.thread import comment_once
from devloop.github.settings import Pace
from devloop.testing.github import LocalGitHub


@pytest.fixture
async def issue(github, repo):
    return await github.open_issue(repo, "An issue")


@pytest.fixture
def pace():
    return Pace(write_gap_s=0)


@pytest.fixture
async def api(github, issue, pace):
    settings, event = github.app_settings(), IssueEvent.model_validate(github.webhooks.deliveries[0].payload)
    async with aiohttp.ClientSession() as session:
        client = Client(Transport(session, settings.api_url), settings, pace, github.clock)
        yield IssueApi(client, Link.to(event))


async def test_a_token_is_kept_and_then_renewed_before_it_expires(github, api):
    await api.repo()
    await api.add_comment("One")
    assert len(github.tokens) == 1

    github.clock.advance(55 * 60)
    await api.add_comment("Two")

    assert len(github.tokens) == 2


async def test_a_call_that_outlasts_the_bot_can_be_tried_again(github, pace):
    settings = github.app_settings()
    async with aiohttp.ClientSession() as session:
        client = Client(Transport(session, settings.api_url), settings, pace, github.clock)

    with pytest.raises(Unavailable):
        await client.app()


async def test_a_revoked_token_is_replaced(github, api, issue):
    await api.repo()
    github.revoke_tokens()

    await api.add_comment("Hello")

    assert [comment.body for comment in issue.comments] == ["Hello"]


@pytest.mark.parametrize("status", [301, 302, 307])
async def test_a_redirected_post_stays_a_post(github, repo, api, issue, status):
    location = f"/api/v3/repos/{repo.full_name}/issues/1/comments"
    github.fail("POST .*/comments", status=status, times=1, headers={"Location": location})

    await api.add_comment("Hello")

    assert [comment.body for comment in issue.comments] == ["Hello"]


async def test_a_redirect_to_another_server_is_not_followed(github, api, tmp_path):
    async with LocalGitHub(tmp_path / "elsewhere") as elsewhere:
        github.fail("POST .*/comments", status=307, headers={"Location": elsewhere.app_settings().api_url})

        with pytest.raises(Unavailable, match="gets no token"):
            await api.add_comment("Hello")

        assert elsewhere.requests == []


@pytest.mark.parametrize(
    ("status", "error"), [(500, Unavailable), (520, Unavailable), (429, Unavailable), (403, Refused), (422, Refused)]
)
async def test_errors_are_sorted_by_whether_waiting_helps(github, api, status, error):
    github.fail("/repos/", status=status)

    with pytest.raises(error):
        await api.repo()


@pytest.mark.parametrize("kind", ["primary", "secondary"])
async def test_nothing_is_sent_until_a_rate_limit_lifts(github, api, kind):
    reset = str(int(github.clock()) + 600)
    primary = {"x-ratelimit-limit": "5000", "x-ratelimit-remaining": "0", "x-ratelimit-reset": reset}
    github.fail("/repos/", status=403, times=1, headers=primary if kind == "primary" else {"retry-after": "600"})
    with pytest.raises(Unavailable):
        await api.repo()
    sent = len(github.requests)

    github.clock.advance(300)
    with pytest.raises(Unavailable):
        await api.add_comment("Too early")
    assert len(github.requests) == sent

    github.clock.advance(301)
    assert (await api.repo()).name == "shop"


@pytest.mark.parametrize("pace", [Pace(write_gap_s=3600)])
async def test_a_write_waits_its_turn_and_reads_do_not(api):
    await api.add_comment("One")
    second = asyncio.create_task(api.add_comment("Two"))

    seen = [len(await api.own_comments()) for _ in range(3)]

    assert seen == [1, 1, 1]
    assert second.cancel()


async def test_only_the_apps_own_marker_counts_and_on_any_page(github, api, issue):
    body = "<!-- devloop:key -->\n\nHello"
    for _ in range(100):
        await github.comment(issue, body, by="stranger")

    first = await comment_once(api, "key", body)

    assert await comment_once(api, "key", body) == first
    assert [comment.id for comment in issue.app_comments] == [first]


def test_secrets_stay_out_of_the_settings_repr(github):
    settings = github.app_settings()

    assert settings.webhook_secret not in repr(settings)
    assert "PRIVATE KEY" not in repr(settings)


async def test_a_next_page_on_another_server_is_not_fetched(github):
    async def first_page(_):
        return web.json_response([], headers={"Link": f'<{github.app_settings().api_url}/more>; rel="next"'})

    async with RawTestServer(first_page) as server, aiohttp.ClientSession() as session:
        pages = Transport(session, str(server.make_url(""))).getiter("/list", oauth_token="secret")
        with pytest.raises(Unavailable, match="gets no token"):
            await anext(pages)

    assert github.requests == []


async def test_a_limit_that_names_no_time_is_waited_out_for_longer_each_time(github, api):
    limit = github.fail("/repos/", status=429)
    tries = []

    for seconds in (0, 90, 90, 60, 180, 90):
        github.clock.advance(seconds)
        with pytest.raises(Unavailable):
            await api.own_comments()
        tries.append(limit.hits)

    assert tries == [1, 2, 2, 3, 3, 4]


async def test_an_installation_that_is_gone_is_not_asked_for_a_token_at_every_call(github, api):
    await github.uninstall("example")

    for _ in range(3):
        with pytest.raises(NotInstalled):
            await api.add_comment("Hello")

    assert sum("access_tokens" in line for line in github.requests) == 1


async def test_the_proxy_is_used_but_not_for_this_machine_or_an_exempt_host(github, api, proxy):
    await api.add_comment("Direct")
    assert proxy == []
    assert proxy_for(URL("https://git.inside.invalid/api/v3")) is None

    async with aiohttp.ClientSession() as session:
        client = Client(Transport(session, "https://github.invalid"), github.app_settings(), Pace(), github.clock)
        with pytest.raises(Unavailable, match=r"^The proxy answered 407$"):
            await client.app()

    assert proxy[0].startswith("CONNECT github.invalid:443 ")
    assert "bearer" not in proxy[0].lower()
