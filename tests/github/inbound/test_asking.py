"""Among other people's code DevLoop comes only when asked."""

import pytest

from devloop.github.settings import Limits

pytestmark = pytest.mark.usefixtures("held_build")

CONFIG = ".github/devloop.yml"
CODE = {"README.md": "Ours", "src/app.py": "print()"}


async def left_alone(site, model):
    await site.bot.caught_up()
    return (site.projects(), model.requests, list(site.github.writes)) == ([], [], [])


@pytest.mark.parametrize("config", ["", "lable: [build\n", "bug_issues: some\n", "start: sometimes\n"])
async def test_ordinary_issues_comments_and_edits_cause_no_request_and_no_write(github, repo, site, model, config):
    await github.commit(repo, CODE | {CONFIG: config})
    for number in range(12):
        issue = await github.open_issue(repo, f"Meeting notes {number}", by="writer", labels=["notes"])
    for text in (
        "Thanks!",
        "/restart",
        "/stats",
        "/status",
        "@devloop /help",
        "> @devloop build it\n\nNo.",
        "`@devloop`",
    ):
        await github.comment(issue, text, by="writer")
    await github.comment(issue, "@devloop build it", by="stranger")
    await github.edit_issue(issue, body="- [x] Done. Mail ann@devloop.example")
    await github.label(issue, "devloop-ish")
    await github.close(issue)
    await github.reopen(issue)
    await github.open_issue(repo, "It crashes", "repo: stranger/reproduction", by="stranger")

    assert await left_alone(site, model)


@pytest.mark.parametrize("files", [{"license.py": ""}, {"docs/README.md": ""}, {"readme/a": ""}, {"caf\udce9.c": ""}])
async def test_any_other_file_is_code(github, repo, site, model, files):
    await github.commit(repo, files)

    await github.open_issue(repo, "Meeting notes")

    assert await left_alone(site, model)


@pytest.mark.parametrize(
    "way", ["label", "own label", "/start", "@devloop", "Hey @DevLoop[bot], please build this.", "edit"]
)
async def test_each_way_of_asking_starts_an_issue_that_was_left_alone(github, repo, site, model, way):
    await github.commit(repo, CODE | {CONFIG: "label: build" * (way == "own label")})
    issue = await github.open_issue(repo, "A counter", by="writer")
    await github.comment(issue, "Should we?")
    assert await left_alone(site, model)

    if way.endswith("label"):
        await github.label(issue, "build" if way == "own label" else "DevLoop")
    elif way == "edit":
        await github.edit_issue(issue, body="For @devloop")
    else:
        await github.comment(issue, way)

    assert await site.heard(issue) == [("requirement", "A counter" + "\n\nFor @devloop" * (way == "edit"))]


async def test_an_issue_can_ask_as_it_is_opened(github, repo, site):
    await github.commit(repo, CODE)
    asking = [
        await github.open_issue(repo, "A counter", labels=["devloop"]),
        await github.open_issue(repo, "A counter", "One for you, @devloop."),
        await github.open_issue(repo, "@devloop: a counter"),
        await github.open_issue(repo, "A counter", f"repo: {repo.owner}/{repo.name}"),
    ]
    assert all([await site.project(issue) for issue in asking])

    await github.open_issue(repo, "Count down too", "project: #1")

    assert "Count down too" in (await site.heard(asking[0]))[-1][1]
    assert len(site.projects()) == len(asking)


async def test_a_writers_mention_vouches_for_anothers_issue_and_its_words_are_kept(github, repo, site):
    await github.commit(repo, CODE)
    issue = await github.open_issue(repo, "A counter", "@devloop", by="stranger")
    assert ["Waiting for a maintainer" in reply for reply in await site.replies(issue)] == [True]

    await github.comment(issue, "@devloop use port 9000")

    assert (await site.heard(issue))[1:] == [("comment", "@devloop use port 9000")]


@pytest.mark.parametrize(
    ("config", "labels"), [("", ["devloop"]), ("label: build\n", ["build"]), ("start: always\n", [])]
)
async def test_whoever_asks_is_told_of_a_mistake_in_the_settings(github, repo, site, config, labels):
    await github.commit(repo, CODE | {CONFIG: config + "budgets: [\n"})

    issue = await github.open_issue(repo, "A counter", labels=labels)

    assert [CONFIG in reply for reply in await site.replies(issue)] == [True]


@pytest.mark.parametrize(
    ("files", "operator", "starts"),
    [
        ({}, None, True),
        ({"README.md": "", "LICENSE": "", ".gitignore": "", ".github/workflows/ci.yml": ""}, None, True),
        ({"readme.zh-CN.rst": "", "LICENCE-MIT.txt": "", "COPYING": ""}, None, True),
        ({CONFIG: "start: when_asked"}, None, False),
        (CODE | {CONFIG: "start: always"}, None, True),
        ({}, "when_asked", False),
        (CODE, "always", True),
        (CODE | {CONFIG: "start: when_asked"}, "always", False),
        ({CONFIG: "start: always"}, "when_asked", True),
    ],
)
async def test_whether_an_issue_alone_is_enough(github, repo, site, files, operator, starts):
    if operator:
        await site.restart(limits=Limits(start=operator))
    if files:
        await github.commit(repo, files)

    issue = await github.open_issue(repo, "A counter")

    assert (bool(await site.project(issue)), await site.replies(issue)) == (starts, [])
