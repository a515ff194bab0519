"""The trouble that the local GitHub makes on request."""

import asyncio

import aiohttp
import pytest

from devloop.testing.github import LocalGitHub
from tests.conformance.caller import SHOP, Caller

COMMENTS = f"{SHOP}/issues/1/comments"


async def test_the_hourly_quota_counts_down_and_comes_back(github, call):
    github.limits.requests_per_hour = 2

    replies = [await call("GET", SHOP) for _ in range(3)]
    github.clock.advance(int(replies[-1].headers["x-ratelimit-reset"]) - github.clock())
    await call.new_token()

    assert [(r.status, r.headers["x-ratelimit-remaining"]) for r in replies] == [(200, "1"), (200, "0"), (403, "0")]
    assert (await call("GET", SHOP)).status == 200


@pytest.mark.parametrize(("limit", "span"), [("writes_per_minute", 60), ("writes_per_hour", 3600)])
async def test_too_many_writes_are_refused_and_reads_are_not(github, issue, call, limit, span):
    setattr(github.limits, limit, 2)

    *_, refusal = [await call("POST", COMMENTS, body="Hello") for _ in range(3)]
    assert (refusal.status, github.limits.refused, (await call("GET", SHOP)).status) == (403, 1, 200)
    github.clock.advance(int(refusal.headers["retry-after"]))
    await call.new_token()
    await call("POST", COMMENTS, body="Hello")

    assert len(github.writes) == len(issue.comments) == 3
    assert github.writes[2].at - github.writes[0].at >= span


@pytest.mark.parametrize("kind", ["primary", "secondary"])
async def test_an_imposed_limit_lasts_as_long_as_it_says(github, call, kind):
    github.rate_limit(kind, 600, status=429)

    refusal = await call("GET", SHOP)
    github.clock.advance(601)

    assert refusal.status == 429
    assert (
        ("retry-after" in refusal.headers) == (refusal.headers["x-ratelimit-remaining"] != "0") == (kind != "primary")
    )
    assert (await call("GET", SHOP)).status == 200


async def test_a_hanging_request_holds_up_no_other(github, issue, call):
    fault = github.hang("POST", after_effect=True)
    hanging = asyncio.create_task(call("POST", COMMENTS, body="Hello"))
    while not (await call("GET", COMMENTS)).body:
        pass
    assert not hanging.done()

    fault.end()

    assert (await hanging).status == 504


async def test_a_connection_can_be_cut_after_the_write(github, issue, call):
    github.fail(status=0, after_effect=True)

    with pytest.raises(aiohttp.ClientConnectionError):
        await call("POST", COMMENTS, body="Hello")

    assert len(issue.comments) == 1


async def test_random_failures_come_before_and_after_the_effect_and_repeat_by_seed(tmp_path):
    async def play(folder):
        async with LocalGitHub(tmp_path / folder) as github:
            issue, call = await github.open_issue(await github.create_repo("shop"), "An issue"), Caller(github)
            await call.new_token()
            github.flake(0.3, seed=7)
            return [(await call("POST", COMMENTS, body="Hello")).status for _ in range(40)], len(issue.comments)

    statuses, written = await play("one")

    assert 20 < statuses.count(201) < written < 40
    assert await play("two") == (statuses, written)
