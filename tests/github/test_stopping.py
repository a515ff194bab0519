"""A bot that has stopped writes no more, so the next owner of the data folder has it to itself."""

import asyncio
import threading
import time

import pytest

from devloop.github.inbound.spool import Spool
from devloop.github.state.posted import Posted
from tests.github.site import until

pytestmark = pytest.mark.usefixtures("held_build")


@pytest.mark.parametrize(("owner", "name"), [(Spool, "_write"), (Spool, "finish"), (Posted, "save")])
async def test_a_stop_waits_for_a_write_that_is_under_way(github, repo, site, monkeypatch, owner, name):
    write, begun, ended = getattr(owner, name), threading.Event(), threading.Event()

    def write_slowly(*arguments):
        begun.set()
        time.sleep(0.3)
        write(*arguments)
        ended.set()

    monkeypatch.setattr(owner, name, write_slowly)
    with github.losing_webhooks():
        await github.open_issue(repo, "A greeter")
    [delivery] = github.webhooks.deliveries
    receiving = asyncio.create_task(
        site.bot.receive(github.webhooks.headers(delivery, delivery.body()), delivery.body())
    )
    await until(begun.is_set)

    await site.stop()

    assert ended.is_set()
    await receiving
