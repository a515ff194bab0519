from functools import partial

import pytest

from devloop.github.api.link import Link
from tests.github.site import until

pytestmark = pytest.mark.usefixtures("held_build")


async def test_issues_of_one_number_get_different_names_in_a_named_repository(github, repo, site):
    target, other = await github.create_repo("counter"), await github.create_repo("ideas")

    projects = [
        await site.project(await github.open_issue(home, "A counter", "repo: Example/Counter"))
        for home in (repo, other, target)
    ]

    assert {Link.of(project).target.repo_id for project in projects} == {target.id}
    assert len({Link.of(project).slug for project in projects}) == 3
    assert (await site.project(await github.open_issue(repo, "Its own"))).mode == "linked-new"


@pytest.mark.parametrize(
    ("named", "cause"),
    [
        ("example/missing", "Check the name"),
        ("example/theirs", "writer has write access"),
        ("gone/counter", "the App is installed"),
        ("other/counter", "doesn't serve other"),
    ],
)
async def test_a_repository_that_may_not_be_used_starts_nothing(github, repo, site, named, cause):
    await github.create_repo("theirs", collaborators={"writer": "read"})
    for owner in ("gone", "other"):
        await github.create_repo("counter", owner=owner, collaborators={"writer": "write"})
    await github.uninstall("gone")

    issue = await github.open_issue(repo, "A counter", f"repo: {named}", by="writer")

    assert [cause in reply for reply in await site.replies(issue)] == [True]
    assert site.projects() == []


async def test_another_served_account_is_reached_through_its_own_installation(github, repo, site):
    await site.restart(accounts=["example", "other"])
    await github.create_repo("counter", owner="other", collaborators={"writer": "write"})

    project = await site.project(await github.open_issue(repo, "A counter", "repo: other/counter", by="writer"))

    assert Link.of(project).target.installation_id == github.installation("other").id


@pytest.mark.parametrize("private_issue", [True, False])
async def test_private_and_public_are_joined_only_on_purpose_and_count_as_public(github, site, private_issue):
    home = await github.create_repo("ideas", private=private_issue)
    await github.create_repo("counter", private=not private_issue)
    issue = await github.open_issue(home, "A counter", "repo: example/counter")
    await github.comment(issue, "/start")
    assert ["repo: example/counter (public)" in reply for reply in await site.replies(issue)] == [True, True]
    assert site.projects() == []

    await github.edit_issue(issue, body="repo: example/counter (public)")
    await github.comment(issue, "/start")

    assert not (await site.project(issue)).origin.private


def has_read_all(engine, project_id):
    return engine.snapshot(project_id).progress.messages_read == len(engine.data.folder(project_id).messages())


async def test_a_project_is_private_only_while_all_its_repositories_are(github, site):
    home, target = [await github.create_repo(name, private=True) for name in ("ideas", "counter")]
    issue = await github.open_issue(home, "A counter", "repo: example/counter")
    project = await site.project(issue)

    for repo, private, expected in [
        (home, False, False),
        (target, False, False),
        (home, True, False),
        (target, True, True),
    ]:
        github.set_visibility(repo, private=private)
        await github.webhooks.flush()
        await site.bot.handed_over()
        await until(partial(has_read_all, site.engine, project.id))
        assert (await site.project(issue)).origin.private == expected


async def test_once_the_target_is_made_public_words_wait_for_consent_but_commands_pass(github, site):
    home, target = [await github.create_repo(name, private=True) for name in ("ideas", "counter")]
    issue = await github.open_issue(home, "A counter", "repo: example/counter")
    assert (await site.project(issue)).origin.private
    target.private = False

    await github.comment(issue, "A secret")
    await github.comment(issue, "/status")
    assert ["for all to read" in reply for reply in await site.replies(issue)] == [True]
    await github.edit_issue(issue, body="repo: example/counter (public)")
    await github.comment(issue, "No secret")

    assert [text for kind, text in await site.heard(issue) if kind != "visibility"] == [
        "A counter",
        "/status",
        "No secret",
    ]
    assert ("visibility", "public") in await site.heard(issue)


async def test_changing_the_work_takes_write_access_to_the_target_too(github, repo, site):
    await github.create_repo("counter")
    issue = await github.open_issue(repo, "A counter", "repo: example/counter")

    await github.comment(issue, "Add a back door.", by="writer")
    await github.comment(issue, "/pause", by="writer")

    assert [text for _, text in await site.heard(issue)] == ["A counter", "/pause"]
    assert ["write access there too" in reply for reply in await site.replies(issue)] == [True]


async def test_naming_another_repository_later_moves_nothing_and_says_so(github, repo, site):
    issue = await github.open_issue(repo, "A counter")

    await github.edit_issue(issue, body="repo: example/counter")

    assert ["stays in example/shop" in reply for reply in await site.replies(issue)] == [True]
    assert await site.heard(issue) == [("requirement", "A counter")]


async def test_an_issue_that_names_a_project_is_feedback_to_it_and_so_are_its_comments(github, repo, site):
    issue = await github.open_issue(repo, "A counter")
    await site.project(issue)
    wish = await github.open_issue(repo, "Paging", "project: #1\n\n/abandon", by="stranger")
    assert len(await site.heard(issue)) == 1

    await github.comment(wish, "/start\nTen to a page.")
    await github.comment(wish, "Or a million.", by="stranger")
    await github.close(wish)

    passed_on = [(message.text, message.handled_commands) for message in (await site.messages(issue))[1:]]
    assert passed_on == [("Feedback:\n> Paging\n>\n> /abandon", None), ("/start\nTen to a page.", ["start"])]
    assert "project of issue 1" in (await site.replies(wish))[-1]
    assert len(site.projects()) == 1


async def test_a_writers_rewording_of_feedback_does_not_replace_the_requirement(github, repo, site):
    issue = await github.open_issue(repo, "A counter")
    await site.project(issue)
    wish = await github.open_issue(repo, "Paging", "project: #1")

    await github.edit_issue(wish, body="project: #1\n<!-- unseen -->")
    await github.edit_issue(wish, title="Sorting")

    [_, first, second] = await site.heard(issue)
    assert (first[0], second[0], second[1].splitlines()[-1]) == ("comment", "comment", "> Sorting")


async def test_feedback_to_no_project_gets_a_reply(github, repo, site):
    wish = await github.open_issue(repo, "Paging", "project: #7")

    assert ["Issue 7 has no DevLoop project" in reply for reply in await site.replies(wish)] == [True]
    assert site.projects() == []
