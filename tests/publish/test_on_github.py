"""The whole bot against the local GitHub."""

import re
from dataclasses import replace

import pytest

from devloop.github.settings import Pace
from devloop.store import files
from devloop.testing.github import LocalGitHub
from devloop.testing.stand_ins import UNIT
from tests.github.site import Site, until
from tests.publish.people import git, is_ancestor

BRANCH, FOLDER = "devloop/issue-1", "devloop-issue-1-shop"
CODE = f"units/{UNIT}/code"


@pytest.fixture
def plugins(stand_ins):
    return [stand_ins]


@pytest.fixture
async def github(tmp_path):
    async with LocalGitHub(tmp_path / "github") as github:
        yield github


@pytest.fixture
async def site(github, engine):
    site = Site(github, engine)
    await site.restart()
    yield site
    await site.stop()


@pytest.fixture
async def repo(github):
    repo = await github.create_repo("shop", default_branch="trunk")
    await github.commit(repo, {"README.md": "Ours"})
    return repo


@pytest.fixture
async def issue(github, repo, site):
    """Its first version has a pull request."""
    issue = await github.open_issue(repo, "Shop")
    await settle(site, issue)
    return issue


async def settle(site, issue):
    """A push can give the engine more to do."""
    last = None
    while (project := await site.settle(issue)) != last:
        last = project
    return project


async def say(site, issue, text):
    await site.github.comment(issue, text)
    return await settle(site, issue)


async def test_a_repository_with_history_gets_one_pull_request_that_mentions_nobody_and_closes_nothing(
    github, repo, site
):
    github.fail("POST .*/pulls$", after_effect=True, times=1)
    github.fail("POST .*receive-pack", after_effect=True, times=2)
    issue = await github.open_issue(repo, "在庫管理 API 📦 fixes #1 @org/everyone")

    project = await settle(site, issue)

    (pull,) = repo.pulls
    assert (pull.head, pull.base, issue.labels) == (BRANCH, "trunk", ["devloop: shipped"])
    assert list(await github.tags(repo)) == ["issue-1/shipped-v1-1"]
    subjects = git(github.git_dir(repo), "log", "--format=%s", f"trunk..{BRANCH}")
    assert subjects == git(project.root_path, "log", "--format=%s")
    assert not re.search(r"@org|fixes #1", pull.title + pull.body + subjects)
    assert f"/pull/{pull.number}" in issue.app_comments[0].body
    assert files.read_folder(site.engine.data.folder(project.id).root / "mirror/repository") == {"README.md": b"Ours"}
    await github.merge(pull, squash=True)
    assert issue.state == "open"


@pytest.mark.extended
async def test_the_pull_request_follows_each_version_unless_a_person_has_written_their_own_text(repo, site, issue):
    project = await say(site, issue, "Add paging")
    (pull,) = repo.pulls
    assert f"issue-1/{project.shipped_tag}" in pull.body
    assert "shipped-v1-1" not in pull.body

    pull.body = "In my words"
    await say(site, issue, "Add sorting")

    assert (repo.pulls, pull.body) == ([pull], "In my words")


@pytest.mark.extended
@pytest.mark.parametrize("squash", [True, False])
async def test_after_the_merge_the_next_version_has_a_new_branch_and_pull_request(github, repo, site, issue, squash):
    merged = await github.merge(repo.pulls[0], squash=squash, delete_branch=squash)
    assert (await settle(site, issue)).shipped_tag == "shipped-v1-1"
    assert "/blob/trunk/" in issue.app_comments[0].body

    await say(site, issue, "Add paging")

    assert [(pull.head, pull.state) for pull in repo.pulls] == [(BRANCH, "closed"), (f"{BRANCH}-2", "open")]
    assert is_ancestor(github.git_dir(repo), merged, f"{BRANCH}-2")
    await github.merge(repo.pulls[1], squash=squash)
    assert "Add paging" in (await github.files(repo))[f"{FOLDER}/PRD.md"]


@pytest.mark.extended
@pytest.mark.parametrize("delete", [False, True])
async def test_a_closed_pull_request_stays_closed_and_the_next_has_all_its_work(github, repo, site, issue, delete):
    first = repo.pulls[0].head_sha
    await (github.delete_branch(repo, BRANCH) if delete else github.close(repo.pulls[0]))
    await settle(site, issue)
    assert [pull.state for pull in repo.pulls] == ["closed"]

    await say(site, issue, "Add paging")

    assert [pull.state for pull in repo.pulls] == ["closed", "open"]
    assert is_ancestor(github.git_dir(repo), first, repo.pulls[1].head_sha)


async def test_a_persons_commit_is_merged_tested_and_shipped(github, repo, site, issue):
    theirs = await github.commit(repo, {f"{FOLDER}/{CODE}/mine.txt": "Mine"}, branch=BRANCH)

    project = await settle(site, issue)

    assert project.shipped_tag == "shipped-v1-2"
    assert is_ancestor(github.git_dir(repo), theirs, "issue-1/shipped-v1-2")
    assert (await github.files(repo, "issue-1/shipped-v1-2"))[f"{FOLDER}/{CODE}/mine.txt"] == "Mine"


@pytest.mark.extended
async def test_an_edit_of_a_generated_file_stops_the_project_until_it_is_undone(github, repo, site, issue):
    path = f"{FOLDER}/PRD.md"
    original = (await github.files(repo, BRANCH))[path]
    theirs = await github.commit(repo, {path: "Mine"}, branch=BRANCH)

    assert (await settle(site, issue)).blocked_reason == "conflict"
    assert "PRD.md" in issue.comments[-1].body
    assert (await github.branches(repo))[BRANCH] == theirs

    await github.commit(repo, {path: original}, branch=BRANCH)
    assert (await settle(site, issue)).status == "shipped"
    assert issue.labels == ["devloop: shipped"]


@pytest.mark.extended
async def test_a_commit_whose_webhook_was_lost_is_fetched_before_the_next_round(github, repo, site, issue):
    with github.losing_webhooks():
        await github.commit(repo, {f"{FOLDER}/NOTES": "Mine"}, branch=BRANCH)

    project = await say(site, issue, "Add paging")

    assert git(project.root_path, "show", f"{git(project.root_path, 'tag').split()[1]}:NOTES") == "Mine"


async def test_a_remote_that_hangs_does_not_hold_the_build(github, repo, site):
    await site.restart(pace=replace(Pace.quick(), look_s=0.05))
    hang = github.hang(r"\.git/")
    issue = await github.open_issue(repo, "Shop")

    await until(lambda: [project.status for project in site.projects()] == ["shipped"])
    assert await github.tags(repo) == {}
    hang.end()
    await settle(site, issue)

    assert len(repo.pulls) == 1


@pytest.mark.extended
async def test_two_issues_at_once_in_an_empty_repository_share_nothing(github, site):
    repo = await github.create_repo("empty")
    outage = github.fail("receive-pack")
    issues = [await github.open_issue(repo, "Shop") for _ in range(2)]
    await until(lambda: [project.status for project in site.projects()] == ["shipped"] * 2)
    outage.end()
    for issue in issues:
        await settle(site, issue)
    slug = repo.pulls[0].head.removeprefix("devloop/")
    [first] = [issue for issue in issues if slug != f"issue-{issue.number}"]
    assert set(await github.branches(repo)) == {"main", f"devloop/{slug}"}
    assert set(await github.tags(repo)) == {"shipped-v1-1"}

    await github.merge(repo.pulls[0])
    assert (await settle(site, first)).shipped_tag == "shipped-v1-1"
    await say(site, first, "Add paging")

    there = await github.files(repo)
    assert "Add paging" in there["PRD.md"]
    assert "Add paging" not in there[f"devloop-{slug}-shop/PRD.md"]
    assert first.labels == ["devloop: shipped"]


@pytest.mark.extended
async def test_issues_of_the_same_number_in_two_repositories_do_not_clash(github, repo, site, issue):
    other = await github.open_issue(await github.create_repo("ideas"), "Shop", f"repo: {repo.owner}/shop")

    await settle(site, other)

    assert (other.number, len({pull.head for pull in repo.pulls}), len(await github.tags(repo))) == (issue.number, 2, 2)
    assert f"{repo.owner}/ideas#1" in repo.pulls[1].body
    for pull in repo.pulls:
        await github.merge(pull)
    assert sum(path.endswith("/PRD.md") for path in await github.files(repo)) == 2


async def test_a_missing_workflows_permission_is_named_and_resume_pushes_again(github, repo, site):
    words = "refusing to allow a GitHub App to create or update workflow .github/workflows/ci.yml"
    github.protect(repo, "refs/tags/*", f"{words} without `workflows` permission")
    issue = await github.open_issue(repo, "Shop")
    await settle(site, issue)
    assert (issue.labels, repo.pulls) == (["devloop: push refused"], [])
    assert "lacks the Workflows permission" in issue.comments[-1].body

    github.unprotect(repo)
    await say(site, issue, "/resume")

    assert (issue.labels, len(repo.pulls)) == (["devloop: shipped"], 1)


async def test_a_refused_pull_request_is_named_and_resume_opens_it(github, repo, site):
    github.app_permissions["pull_requests"] = "read"
    issue = await github.open_issue(repo, "Shop")
    await settle(site, issue)
    assert any("write access to Pull requests" in comment.body for comment in issue.comments)

    github.app_permissions["pull_requests"] = "write"
    await say(site, issue, "/resume")

    assert len(repo.pulls) == 1


@pytest.mark.extended
async def test_a_rewritten_branch_is_named_and_resume_goes_on(github, repo, site, issue):
    git(github.git_dir(repo), "update-ref", f"refs/heads/{BRANCH}", f"{BRANCH}~2")
    project = await say(site, issue, "Add paging")
    assert issue.labels == ["devloop: push refused"]
    assert "took commits" in issue.comments[-1].body

    await say(site, issue, "/resume")

    assert f"issue-1/{project.shipped_tag}" in await github.tags(repo)
    assert issue.labels == ["devloop: shipped"]
