"""Reaching the remote, and waiting for it."""

import asyncio
from contextlib import suppress

import pytest

from devloop.publish.errors import Delayed, Overtaken
from devloop.publish.lookout import Lookout
from devloop.publish.remote import Remote, failure
from devloop.testing.github import LocalGitHub

REJECTED = " ! [remote rejected] a -> main"
UNDECIDED = (
    "Unable to determine if workflow can be created or updated due to timeout; `workflows` scope may be required."
)


async def test_another_host_is_reached_through_the_proxy_which_never_sees_the_token(proxy):
    with pytest.raises(Delayed, match="407"):
        await Remote.over_http("https://forge.invalid/a/b.git", "secret", 30).refs()

    assert proxy[0].startswith("CONNECT forge.invalid:443")
    assert "\nAuthorization" not in proxy[0]


async def test_this_machine_is_reached_directly(proxy, tmp_path):
    async with LocalGitHub(tmp_path / "github") as github:
        repo = await github.create_repo("shop")
        sha = await github.commit(repo, {"a": "b"})

        refs = await Remote.over_http(github.clone_url(repo), "", 30).refs()

    assert (refs, proxy) == ({"refs/heads/main": sha}, [])


@pytest.mark.parametrize(
    ("printed", "meaning"),
    [
        (" ! [remote rejected] a -> main (protected branch hook declined)", "rule"),
        (
            " ! [remote rejected] a -> v1 (refusing to allow a GitHub App to … without `workflows` permission)",
            "workflows",
        ),
        ("fatal: unable to access 'u': The requested URL returned error: 403", "access"),
        ("fatal: unable to access 'u': The requested URL returned error: 429", Delayed),
        (" ! [remote rejected] a -> main (Internal Server Error)", Delayed),
        (f"{REJECTED} ({UNDECIDED})", Delayed),
        (f"{REJECTED} ({UNDECIDED})\n{REJECTED} (atomic transaction failed)", Delayed),
        (f"remote: {UNDECIDED}\n{REJECTED} (hook declined)", Delayed),
        (f"{REJECTED} (Internal Server Error)\n{REJECTED} (atomic transaction failed)", Delayed),
        (f"{REJECTED} (atomic transaction failed)", Delayed),
        (f"{REJECTED} (failed to update ref)\n{REJECTED} (atomic push failure)", Delayed),
        (f"remote: check.sh: execution exceeded 5s timeout\n{REJECTED} (pre-receive hook declined)", Delayed),
        (f"{REJECTED} (unable to migrate objects to permanent storage)", Delayed),
        (
            f"{REJECTED} (atomic transaction failed)\n{REJECTED} (push declined due to repository rule violations)",
            "rule",
        ),
        (f'remote: Required status check "timeout" is expected.\n{REJECTED} (protected branch hook declined)', "rule"),
        (" ! [rejected]  a -> main (fetch first)", Overtaken),
        (" ! [remote rejected] a -> main (cannot lock ref 'refs/heads/main': is at b but expected c)", Overtaken),
    ],
)
def test_gits_words_say_whether_waiting_can_help(printed, meaning):
    error = failure(printed)

    assert getattr(error, "cause", type(error)) == meaning


async def test_a_round_waits_for_a_look_unless_the_last_one_failed():
    lookout = Lookout(lambda _: None, patience_s=3600)

    async def round_waits():
        waiting = asyncio.create_task(lookout.before_round("p"))
        await asyncio.sleep(0)
        return waiting if not waiting.done() else None

    waiting = await round_waits()
    with suppress(Delayed), lookout.attempt("p"):
        raise Delayed("down")
    await waiting
    assert await round_waits() is None

    with lookout.attempt("p"):
        pass
    waiting = await round_waits()
    with lookout.attempt("p") as looked:
        looked()
        await waiting


async def test_no_round_waits_for_a_lookout_that_is_closed():
    lookout = Lookout(lambda _: None, patience_s=3600)
    waiting = asyncio.create_task(lookout.before_round("p"))
    await asyncio.sleep(0)

    lookout.close()

    await waiting
    await lookout.before_round("another")
