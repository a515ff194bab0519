"""People's text, from the webhook to the model and back. The rules have tables of their own."""

from devloop.github.api.link import Link
from tests.comments.test_quoted_mail import OUTLOOK, OWN, THEIRS
from tests.github.inbound.test_strangers import sent
from tests.github.mirror.reading import page
from tests.github.site import until


async def test_a_reply_by_mail_gives_only_the_writers_words(github, repo, site, held_build):
    issue = await github.open_issue(repo, "A greeter", "Greet people.")
    await github.comment(issue, f"{OWN}\n\n{OUTLOOK}\n{THEIRS}")
    await github.comment(issue, f"{OUTLOOK}\n{THEIRS}")
    project_id = await site.project_id(issue)
    await until(lambda: site.engine.snapshot(project_id).progress.messages_read >= 3)

    assert not site.engine.snapshot(project_id).project.ended
    assert [each.text for each in site.engine.snapshot(project_id).progress.feedback] == [OWN]
    await until(lambda: any("only quoted mail" in comment.body for comment in issue.app_comments))


async def test_a_list_item_that_names_a_repository_is_text_of_the_requirement(github, repo, site, model, held_build):
    await github.create_repo("legacy")
    body = "Prior art:\n\n- Repository: example/legacy"

    project = await site.project(await github.open_issue(repo, "A greeter", body))
    await until(lambda: model.requests)

    assert Link.of(project).target.repo_name == "shop"
    assert "- Repository: example/legacy" in sent(model)


async def test_ticking_a_box_reaches_no_project(github, repo, site, held_build):
    issue = await github.open_issue(repo, "A greeter", "- [ ] Greet people.")

    await github.edit_issue(issue, body="- [x] Greet people.")

    assert [kind for kind, _ in await site.heard(issue)] == ["requirement"]
    assert await site.replies(issue) == []


async def test_code_that_a_reply_repeats_can_be_copied(github, repo, site, held_build):
    issue = await github.open_issue(repo, "A greeter", "Greet people.")

    await github.comment(issue, "/pause until `npm i @types/node` works")
    await until(lambda: any("no command" in comment.body for comment in issue.app_comments))

    shown = [code.text for comment in issue.app_comments for code in page(comment.body).iter("code")]
    assert "npm i @types/node" in shown
