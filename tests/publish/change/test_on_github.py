"""From an issue on a library to its pull request, through the local GitHub, git and the engine."""

import pytest

from devloop.api import Coverage, PlanRevision
from devloop.testing import library as slugs
from tests.github.conftest import github, site  # noqa: F401
from tests.github.site import until
from tests.publish import people
from tests.publish.test_on_github import say, settle

# ruff: noqa: F811

BRANCH = "devloop/issue-1"
TITLE, _, BODY = slugs.ISSUE.partition("\n\n")
AND = slugs.FIXED.replace("title.lower()", 'title.lower().replace("&", " and ")')


@pytest.fixture
def cache_dir(tmp_path):
    return tmp_path / "cache"


@pytest.fixture
async def repo(github, script):
    slugs.script_the_fix(script)
    repo = await github.create_repo("slugs", default_branch="trunk")
    await github.commit(repo, slugs.FILES)
    return repo


def script_the_ampersand(script):
    script["pm/replan"] = PlanRevision(change="Spell out &", requirements=[{"id": "R2", "text": "& becomes and."}])
    script["coder/implement"] = slugs.codes(AND, message="Spell out ampersands")
    tests = slugs.NEW_TESTS + slugs.method("ampersand", "A&B", "a-and-b")
    script["tester/write"] = slugs.writes_tests(tests, Coverage(tests={"R2": [slugs.named("ampersand")]}))


def status(issue):
    return issue.app_comments[0].body if issue.app_comments else ""


async def test_an_issue_becomes_a_pull_request_through_an_outage_and_a_refusal(github, repo, site, model):
    outage = github.fail("git-upload-pack")
    github.protect(repo, "refs/heads/devloop/*", "Commits must be signed")
    issue = await github.open_issue(repo, TITLE, BODY, labels=["devloop"])
    await until(lambda: "keeps trying" in status(issue))
    assert model.requests == []
    outage.end()

    await settle(site, issue)
    assert (issue.labels, repo.pulls, repo.check_runs) == (["devloop", "devloop: push refused"], [], [])
    assert not [each for each in issue.app_comments if "Shipped" in each.body or "change is ready" in each.body]
    github.unprotect(repo)
    github.revoke_tokens()
    project = await say(site, issue, "/resume")

    [pull], [check], commit = repo.pulls, repo.check_runs, site.engine.snapshot(project.id).change.shipped
    assert (pull.title, pull.head, pull.base, pull.head_sha, pull.draft) == (
        slugs.PLAN.title,
        BRANCH,
        "trunk",
        commit,
        False,
    )
    assert (check.head_sha, check.conclusion, "devloop: shipped" in issue.labels) == (commit, "success", True)
    assert "test_runs_are_collapsed" in pull.body
    assert f"/pull/{pull.number}" in status(issue)
    assert (await github.tags(repo), repo.releases) == ({}, [])
    await github.merge(pull, squash=True)
    assert ((await settle(site, issue)).status, issue.state) == ("shipped", "closed")

    asked = len(github.requests)
    await github.commit(repo, {"NEWS.md": "Later work"})
    await settle(site, issue)
    assert not [each for each in github.requests[asked:] if "slugs.git" in each], "a merged change looks no more"


@pytest.mark.extended
async def test_peoples_commits_and_feedback_go_on_the_same_branch_and_pull_request(github, repo, site, script):
    issue = await github.open_issue(repo, TITLE, BODY, labels=["devloop"])
    await settle(site, issue)
    script_the_ampersand(script)

    theirs = await github.commit(repo, {"NEWS": "Mine"}, branch=BRANCH)
    await settle(site, issue)
    await github.review(repo.pulls[0], "Please spell out &.")
    await settle(site, issue)

    [pull] = repo.pulls
    assert people.git(github.git_dir(repo), "rev-parse", f"{BRANCH}^") == theirs
    assert all(test in pull.body for test in ("test_runs_are_collapsed", "test_ampersand"))
    assert [run.head_sha for run in repo.check_runs][1:] == [theirs, pull.head_sha]
    await say(site, issue, "/sign-off")
    assert ("devloop: signed off" in issue.labels, await github.tags(repo)) == (True, {})
    assert not [each for each in issue.app_comments if "shipped-v" in each.body or "final-v" in each.body]


@pytest.mark.extended
async def test_from_another_repository_with_tags_and_a_new_pull_request_after_the_merge(github, repo, site, script):
    await github.commit(repo, {".github/devloop.yml": slugs.FILES[".github/devloop.yml"] + "tags: true\n"})
    issue = await github.open_issue(await github.create_repo("ideas"), TITLE, f"{BODY}\n\nrepo: {repo.full_name}")
    await settle(site, issue)
    assert [(each.tag_name, "test_runs_are_collapsed" in each.body) for each in repo.releases] == [
        ("example-ideas-issue-1/shipped-v1-1", True)
    ]
    await github.merge(repo.pulls[0], squash=True, delete_branch=True)
    await settle(site, issue)
    assert issue.state == "closed"
    tip = await github.commit(repo, {slugs.CODE_PATH: slugs.FIXED.replace('strip("-")', 'strip("-")  # theirs')})
    script_the_ampersand(script)

    await github.reopen(issue)
    await say(site, issue, "Please spell out &.")

    _, pull = repo.pulls
    assert (pull.head, "test_runs_are_collapsed" in pull.body) == ("devloop/example-ideas-issue-1-2", False)
    assert people.git(github.git_dir(repo), "rev-parse", f"{pull.head}^") == tip


@pytest.mark.extended
@pytest.mark.parametrize("private", [True, False])
async def test_a_private_submodule_is_fetched_only_for_a_private_repository(github, site, tmp_path, private):
    secret, repo = await github.create_repo("secret", private=True), await github.create_repo("app", private=private)
    pinned, clone = await github.commit(secret, {"a": "1"}), people.init(tmp_path / "clone")
    people.git(clone, "update-index", "--add", "--cacheinfo", f"160000,{pinned},inner")
    modules = '[submodule "inner"]\npath = inner\nurl = ../secret.git\n'
    people.commit(clone, {".gitmodules": modules, ".github/devloop.yml": "environment:\n  test: exit 127\n"})
    people.git(github.git_dir(repo), "fetch", clone, "main:main")

    issue = await github.open_issue(repo, TITLE, labels=["devloop"])
    project = await settle(site, issue)

    assert await site.engine.object_store(project).has(pinned) == private
    assert any("could not be fetched" in each.body for each in issue.app_comments) != private
