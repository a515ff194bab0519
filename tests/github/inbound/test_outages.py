import asyncio
import re
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest
from aiohttp import web

from devloop.github.api.link import Link
from devloop.github.inbound.spool import Spool
from devloop.github.settings import Pace
from tests.github.site import PATIENCE_S, Site, until

PATIENT = replace(Pace.quick(), first_retry_s=3600, longest_retry_s=3600, rate_limit_s=3600)  # only news wakes it


@pytest.fixture
def stand_ins(stand_ins):
    stand_ins.may_code.clear()
    return stand_ins


@pytest.fixture
def plugins(stand_ins):
    return [stand_ins]


@pytest.fixture
async def issue(github, repo, site):
    issue = await github.open_issue(repo, "A greeter")
    await until(lambda: issue.app_comments)
    return issue


def fetched(github):
    return [line for line in github.requests if re.search(r"/hook/deliveries/\d", line)]


async def test_what_came_while_it_was_down_is_fetched_in_order_and_only_once(github, repo, site):
    github.page_size = 2
    await github.comment(await github.open_issue(repo, "Stored", by="stranger"), "Held")
    await site.stop()
    issue = await github.open_issue(repo, "A greeter")
    for word in ("/status", "/help", "/budget"):
        await github.comment(issue, word)

    for _ in range(2):
        await site.restart()
        assert [text for _, text in await site.heard(issue)] == ["A greeter", "/status", "/help", "/budget"]

    missed = [a.id for a in github.webhooks.attempts if a.delivery.payload["sender"]["type"] == "User"][2:]
    ids = [int(line.rpartition("/")[2]) for line in fetched(github)]
    from_people = {a.id for a in github.webhooks.attempts if a.delivery.payload["sender"]["type"] == "User"}
    assert [each for each in ids if each in from_people] == missed


async def test_what_was_stored_just_before_a_stop_is_not_fetched(github, repo, site, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(Spool, "next", lambda *_: None)
        issue = await github.open_issue(repo, "A greeter")
        await site.stop()

    await site.restart()

    assert await site.heard(issue) == [("requirement", "A greeter")]
    assert not [line for line in fetched(github) if line.endswith(str(github.webhooks.attempts[0].id))]


async def test_while_it_runs_it_fetches_what_a_relay_swallowed_even_after_a_failure(github, repo, site, aiohttp_server):
    async def swallow(_):
        return web.Response()

    relay = web.Application()
    relay.router.add_post("/", swallow)
    await site.restart(replace(Pace.quick(), sweep_gap_s=0.05))
    github.webhooks.url = str((await aiohttp_server(relay)).make_url("/"))
    fault = github.fail(r"/hook/deliveries/\d", times=2)

    await github.open_issue(repo, "A greeter")

    await until(site.projects)
    assert (github.webhooks.deliveries[0].status, fault.hits) == (200, 2)


async def test_nothing_from_before_the_first_run_is_fetched(github, repo, engine):
    await github.open_issue(repo, "For an earlier DevLoop")
    github.clock.advance(2)
    site = Site(github, engine)

    await site.restart()
    await site.restart()

    await site.bot.handed_over()
    await site.stop()
    assert any("/hook/deliveries?" in line for line in github.requests)
    assert (site.projects(), fetched(github)) == ([], [])


async def test_deliveries_too_old_to_come_again_are_forgotten_unless_they_wait(github, repo, site):
    await github.comment(await github.open_issue(repo, "Talk", by="stranger"), "Held")
    await site.bot.handed_over()
    github.fail("/permission", status=403)
    await github.open_issue(repo, "Waits")
    await site.bot.handed_over()
    await site.bot.forget_deliveries(datetime.now(UTC) + timedelta(days=7))
    assert sorted(path.suffix for path in site.stored_deliveries()) == ["", ".held", ".waiting"]

    await site.bot.forget_deliveries(datetime.now(UTC) + timedelta(days=9))

    assert [path.suffix for path in site.stored_deliveries()] == [".waiting"]


async def test_renames_are_followed_in_whatever_order_they_arrive(github, repo, site, issue):
    with github.losing_webhooks():
        github.rename(repo, "store")
        github.rename(repo, "market")

    for delivery in [delivery for delivery in reversed(github.webhooks.deliveries) if delivery.event == "repository"]:
        await github.redeliver(delivery)

    assert Link.current(await site.project(issue)).repo_name == "market"


async def test_a_rename_that_was_never_heard_of_is_learnt_from_the_next_comment(github, repo, site, issue):
    with github.losing_webhooks():
        github.rename(repo, "store")

    await github.comment(issue, "/status")

    assert Link.current(await site.project(issue)).repo_name == "store"


@pytest.mark.parametrize("order", [1, -1])
async def test_a_transferred_issue_keeps_its_project_and_the_code_stays(github, repo, site, stand_ins, issue, order):
    ideas = await github.create_repo("ideas")
    await github.open_issue(ideas, "Takes the first number", by="stranger")
    with github.losing_webhooks():
        moved = await github.transfer(issue, ideas)
    await github.comment(moved, "/status")
    await site.bot.handed_over()

    for delivery in [d for d in github.webhooks.deliveries if "changes" in d.payload and d.event == "issues"][::order]:
        await github.redeliver(delivery)
    stand_ins.may_code.set()

    await site.settle(issue)
    assert await site.heard(issue) == [("requirement", "A greeter"), ("comment", "/status")]
    assert (len(site.projects()), moved.labels) == (1, ["devloop: shipped"])
    assert (len(await github.tags(repo)), await github.tags(ideas)) == (1, {})


async def test_a_deleted_issue_pauses_its_project(github, site, issue):
    await github.delete_issue(issue)

    project = await site.settle(issue)
    assert (project.blocked_reason, Link.current(project).issue_gone) == ("paused", True)


async def test_a_deleted_status_comment_comes_back(github, site, stand_ins, issue):
    stand_ins.may_code.set()
    await site.settle(issue)
    status = issue.app_comments[0]

    await github.delete_comment(issue, status)

    await site.settle(issue)
    assert issue.app_comments[-1].body == status.body


@pytest.mark.parametrize(("lock_out", "let_in"), [("uninstall", "install"), ("suspend", "unsuspend")])
async def test_locked_out_it_keeps_the_work_and_rests_until_it_is_let_in(
    github, repo, site, stand_ins, lock_out, let_in
):
    issue = await github.open_issue(repo, "A greeter")
    await site.project(issue)
    await site.restart(PATIENT)
    with github.losing_webhooks():
        comment = await github.comment(issue, "/status")
    await getattr(github, lock_out)()
    await github.redeliver(
        next(d for d in github.webhooks.deliveries if d.payload.get("comment", {}).get("id") == comment.id)
    )
    stand_ins.may_code.set()
    assert (await site.settle(issue)).status == "shipped"
    assert (await github.tags(repo), len(await site.heard(issue))) == ({}, 1)

    await getattr(github, let_in)()

    await site.settle(issue)
    assert (len(await github.tags(repo)), issue.labels) == (1, ["devloop: shipped"])
    assert (await site.heard(issue))[1:] == [("comment", "/status")]


async def test_a_repository_that_the_app_cannot_see_for_now_loses_no_comment(github, site, issue):
    hidden = github.fail("/repos/", status=404)
    await github.comment(issue, "/status")
    await asyncio.wait_for(site.bot.handed_over(), PATIENCE_S)

    hidden.end()

    folder = site.engine.data.folder(await site.project_id(issue))
    await until(lambda: [message.text for message in folder.messages()] == ["A greeter", "/status"])


async def test_a_ping_and_a_new_installation_are_acknowledged_and_start_nothing(github, site):
    await github.ping()
    await github.install("other")

    await site.bot.caught_up()
    assert [delivery.status for delivery in github.webhooks.deliveries] == [202, 202]
    assert (site.projects(), github.requests) == ([], [])
