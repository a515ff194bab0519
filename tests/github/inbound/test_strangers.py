"""What a stranger writes is looked for in the bodies of the requests that the model gets."""

import json

from tests.github.site import until

SLIPPED = "slipped-in"


def sent(model):
    return json.dumps([request.body for request in model.requests])


async def test_through_a_whole_build_no_model_sees_a_strangers_comments_or_edits(github, repo, site, model):
    issue = await github.open_issue(repo, "A greeter", f"{SLIPPED} at first", by="stranger")
    await github.comment(issue, f"/start\n{SLIPPED}", by="stranger")
    await github.open_issue(repo, SLIPPED, "project: #1", by="stranger")
    await github.edit_issue(issue, body=f"- [ ] as-reviewed<!-- {SLIPPED} -->", by="stranger")
    await site.bot.handed_over()
    assert model.requests == []

    slow = github.fail("/collaborators/writer/")
    await github.comment(issue, "/start", by="writer")
    await github.edit_issue(issue, title=SLIPPED, body=f"- [ ] as-reviewed\n- [ ] {SLIPPED}", by="stranger")
    await until(lambda: slow.hits)
    slow.end()
    await github.comment(issue, f"/bug {SLIPPED}", by="reader")
    await github.edit_issue(issue, body=f"- [x] as-reviewed\n- [x] {SLIPPED}\n- [ ] more", by="writer")
    await github.comment(issue, "from-a-writer", by="writer")

    assert (await site.settle(issue)).status == "shipped"
    assert "as-reviewed" in sent(model)
    assert "from-a-writer" in sent(model)
    assert SLIPPED not in sent(model)
    assert "its author added" in (await site.replies(issue))[-1]


async def test_a_start_whose_payload_shows_a_later_edit_is_refused(github, repo, site, model):
    issue = await github.open_issue(repo, "A greeter", "As reviewed", by="stranger")
    with github.losing_webhooks():
        await github.comment(issue, "/start")
    start = next(d for d in github.webhooks.deliveries if d.payload.get("comment", {}).get("body") == "/start")
    start.payload["issue"] |= {"body": SLIPPED, "updated_at": github.clock.stamp(3)}

    await github.redeliver(start)

    assert "changed just after" in (await site.replies(issue))[-1]
    assert (site.projects(), model.requests) == ([], [])


async def test_a_writer_may_rewrite_what_the_author_has_changed(github, repo, site, held_build):
    issue = await github.open_issue(repo, "A greeter", "As reviewed", by="stranger")
    await github.comment(issue, "/start")
    await github.edit_issue(issue, body=SLIPPED, by="stranger")

    await github.edit_issue(issue, body="As rewritten")

    assert (await site.heard(issue))[1:] == [("edit", "A greeter\n\nAs rewritten")]


async def test_a_strangers_issue_that_a_writer_transfers_starts_nothing(github, repo, site, model):
    issue = await github.open_issue(repo, SLIPPED, by="stranger")

    await github.transfer(issue, await github.create_repo("ideas"))

    await site.bot.handed_over()
    assert (site.projects(), model.requests) == ([], [])
