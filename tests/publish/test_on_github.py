"""New software on the local GitHub, with the whole bot and the engine."""

import asyncio
import re
import subprocess
from dataclasses import replace

import pytest

from devloop.github.settings import Pace
from tests.github.conftest import github, site  # noqa: F401
from tests.github.site import until
from tests.publish.bench import BRANCH
from tests.publish.people import git, is_ancestor
from tests.publish.test_remote import UNDECIDED

# ruff: noqa: F811

WORKFLOW, PRD = ".github/workflows/ci.yml", "docs/PRD.md"


@pytest.fixture
def plugins(stand_ins):
    return [stand_ins]


@pytest.fixture
async def empty(github):
    return await github.create_repo("empty")


@pytest.fixture
async def repo(github):
    repo = await github.create_repo("shop", default_branch="trunk")
    await github.commit(repo, {"README.md": "Ours"})
    return repo


async def settle(site, issue):
    """A push can give the engine more to do."""
    last = None
    while (project := await site.settle(issue)) != last:
        last = project
    return project


async def say(site, issue, text):
    await site.github.comment(issue, text)
    return await settle(site, issue)


async def asked(site, repo, title="Shop"):
    issue = await site.github.open_issue(repo, title)
    await settle(site, issue)
    return issue


def shipped_commit(site, project):
    return site.engine.snapshot(project.id).change.shipped


@pytest.mark.extended
async def test_beside_a_readme_one_pull_request_fills_the_root_and_after_its_squash_there_is_another(
    github, repo, site
):
    github.fail("POST .*/pulls$", after_effect=True, times=1)
    github.fail("POST .*receive-pack", after_effect=True, times=1)
    issue = await github.open_issue(repo, "在庫管理 API 📦 fixes #1 @org/everyone")

    project = await settle(site, issue)

    [pull], [release], there, tag = repo.pulls, repo.releases, await github.files(repo, BRANCH), "issue-1/shipped-v1-1"
    assert (pull.head, pull.base, pull.head_sha) == (BRANCH, "trunk", shipped_commit(site, project))
    assert (there["README.md"], "run" in there, issue.labels) == ("Ours", True, ["devloop: shipped"])
    assert (release.tag_name, {run.head_sha for run in repo.check_runs}) == (tag, {pull.head_sha})
    assert '"make_latest": "false"' in next(write.body for write in github.writes if write.line.endswith("/releases"))
    assert all(f"/blob/{tag}/{PRD}" in text for text in (pull.body, release.body))
    assert not re.search(r"@org|fixes #1", pull.title + pull.body + git(github.git_dir(repo), "log", BRANCH))
    assert f"merge [pull request {pull.number}]({github.issue_url(pull)})" in issue.app_comments[0].body

    merged = await github.merge(pull, squash=True, delete_branch=True)
    assert ((await settle(site, issue)).shipped_tag, issue.state) == ("shipped-v1-1", "open")
    assert f"/blob/trunk/{PRD}" in issue.app_comments[0].body
    await say(site, issue, "Add paging")

    assert [(pull.head, pull.state) for pull in repo.pulls] == [(BRANCH, "closed"), (f"{BRANCH}-2", "open")]
    assert is_ancestor(github.git_dir(repo), merged, f"{BRANCH}-2")
    assert "Add paging" in (await github.files(repo, f"{BRANCH}-2"))[PRD]


@pytest.mark.extended
async def test_the_pull_request_follows_each_version_unless_a_person_has_rewritten_or_closed_it(github, repo, site):
    issue = await asked(site, repo)
    theirs = await github.commit(repo, {"NOTES": "Mine"}, branch=BRANCH)
    await settle(site, issue)
    [pull] = repo.pulls
    assert (pull.head_sha, "--branch issue-1/shipped-v1-2" in pull.body) == (theirs, True)

    pull.body = "In my words"
    await say(site, issue, "Add paging")
    assert (repo.pulls, pull.body) == ([pull], "In my words")
    reaction = await github.comment(pull, "/status")
    await github.close(pull)
    await settle(site, issue)
    assert (repo.pulls, reaction.reactions, "is shipped" in pull.comments[-1].body) == ([pull], ["eyes"], True)

    await say(site, issue, "Add sorting")
    assert [each.state for each in repo.pulls] == ["closed", "open"]
    assert is_ancestor(github.git_dir(repo), pull.head_sha, repo.pulls[1].head_sha)


@pytest.mark.extended
async def test_peoples_commits_to_any_file_of_the_default_branch_are_merged_and_tested_again(github, empty, site):
    issue = await asked(site, empty)
    theirs = {"README.md": (await github.files(empty))["README.md"] + "\n## Ours\n", ".gitignore": ".env\n"}
    commit = await github.commit(empty, theirs | {"docs/DESIGN.md": None})

    project = await settle(site, issue)

    assert (project.shipped_tag, shipped_commit(site, project)) == ("shipped-v1-2", commit)
    assert "DESIGN.md" not in empty.releases[-1].body
    with github.losing_webhooks():
        await github.commit(empty, {"caf\udce9": "Mine", ".github/devloop.yml": "pull_requests: always"})
    before = await github.branches(empty)
    project = await say(site, issue, "Add paging")

    [pull], there = empty.pulls, await github.files(empty, project.shipped_tag)
    assert await github.branches(empty) == before | {pull.head: shipped_commit(site, project)}
    assert there.items() >= {*theirs.items(), (r"caf\xe9", "Mine")}
    assert ("Add paging" in there[PRD], "docs/DESIGN.md" in there) == (True, False)


@pytest.mark.extended
async def test_a_default_branch_gets_only_what_has_shipped(github, empty, site, stand_ins):
    stand_ins.diagnosis, stand_ins.failing_cases["greets"] = "spec_ambiguous", 99
    given_up, issue = await asked(site, empty), await asked(site, empty)
    await say(site, given_up, "/abandon")
    assert (await github.branches(empty), await github.tags(empty)) == ({}, {})
    assert "Nothing was pushed" in given_up.app_comments[-1].body
    stand_ins.failing_cases.clear()
    project = await say(site, issue, "/resume")

    stand_ins.failing_cases["greets"] = 99
    assert (await say(site, issue, "Add paging")).status == "blocked"
    await say(site, issue, "/abandon")

    assert await github.branches(empty) == {"main": shipped_commit(site, project)}
    assert "Add paging" in (await github.files(empty, "abandoned"))[PRD]


async def test_a_later_issue_starts_at_once_and_is_a_change(github, empty, site):
    await asked(site, empty)

    project = await site.project(await github.open_issue(empty, "Add paging"))

    assert not project.is_new


@pytest.mark.extended
async def test_of_two_issues_at_once_in_an_empty_repository_the_second_gets_a_folder(github, empty, site, tmp_path):
    outage = github.fail("receive-pack")
    issues = [await github.open_issue(empty, "Shop") for _ in range(2)]
    await until(lambda: [project.status for project in site.projects()] == ["shipped"] * 2)
    outage.end()
    for issue in issues * 2:
        await settle(site, issue)

    [pull], [release] = empty.pulls, empty.releases
    second, first = sorted(issues, key=lambda issue: pull.head != f"devloop/issue-{issue.number}")
    folder, project = f"devloop-issue-{second.number}-shop", await site.project(second)
    assert (pull.head_sha, list(await github.tags(empty))) == (shipped_commit(site, project), [release.tag_name])
    assert git(github.git_dir(empty), "diff-tree", "--name-only", "main", pull.head) == folder
    [notes] = [run.output.text for run in empty.check_runs if run.output.text]
    assert all(words in text for text in (pull.body, notes) for words in ("test_ac1_greets", f"/{folder}/{PRD}"))
    assert all(words in second.app_comments[0].body for words in (pull.head_sha, f"`{folder}` in this repository"))
    assert not [each for each in [pull, *second.app_comments] if re.search("shipped-v|Latest release", each.body)]

    await github.merge(pull, squash=True, delete_branch=True)
    script = second.app_comments[-1].body.partition("```sh\n")[2].partition("```")[0]
    ran = await asyncio.to_thread(subprocess.run, ["sh", "-ec", script], cwd=tmp_path, capture_output=True, check=True)
    assert b"AC1" in ran.stdout
    assert (await settle(site, first)).shipped_tag == "shipped-v1-1"
    await say(site, first, "Add paging")
    there = await github.files(empty)
    assert ("Add paging" in there[PRD], "Add paging" in there[f"{folder}/{PRD}"]) == (True, False)


@pytest.mark.extended
async def test_issues_of_the_same_number_in_two_repositories_do_not_clash(github, repo, site):
    issue = await asked(site, repo)
    home = await github.create_repo("ideas")
    await github.commit(home, {".github/devloop.yml": "tags: false"})  # which says nothing of another repository

    await settle(site, other := await github.open_issue(home, "Shop", f"repo: {repo.owner}/shop"))

    assert (other.number, len({pull.head for pull in repo.pulls}), len(await github.tags(repo))) == (issue.number, 2, 2)
    assert f"{repo.owner}/ideas#1" in repo.pulls[1].body
    for pull in repo.pulls:
        await github.merge(pull)
    assert sum(path.endswith(PRD) for path in await github.files(repo)) == 2


@pytest.mark.parametrize("may_push", [False, True])
async def test_the_ci_workflow_is_pushed_or_else_offered(github, empty, site, stand_ins, monkeypatch, may_push):
    plain, text = stand_ins.stack.scaffold, "steps:\n  - uses: actions/checkout@v4\n"
    monkeypatch.setattr(
        stand_ins.stack,
        "scaffold",
        lambda *args: replace(s := plain(*args), files={**s.files, WORKFLOW: text.encode()}),
    )
    github.app_permissions |= {"workflows": "write"} if may_push else {}

    project = await site.project(await asked(site, empty))

    assert await github.branches(empty) == {"main": shipped_commit(site, project)}
    assert (WORKFLOW in await github.files(empty), text in empty.releases[0].body) == (may_push, not may_push)


async def test_a_remote_that_hangs_does_not_hold_a_build_that_has_its_base(github, repo, site, stand_ins):
    await site.restart(pace=replace(Pace.quick(), look_s=0.05))
    stand_ins.may_code.clear()
    issue = await github.open_issue(repo, "Shop")
    await until(lambda: stand_ins.calls)
    hang = github.hang(r"\.git/")
    stand_ins.may_code.set()

    await until(lambda: [project.status for project in site.projects()] == ["shipped"])
    assert await github.tags(repo) == {}
    hang.end()
    await settle(site, issue)

    assert len(repo.pulls) == 1


async def test_each_thing_that_holds_a_version_up_is_named_and_resume_goes_on(github, repo, site):
    github.app_permissions["pull_requests"] = "read"
    github.protect(repo, "refs/tags/*", UNDECIDED)
    issue = await github.open_issue(repo, "Shop")
    await until(lambda: any("Unable to determine" in comment.body for comment in issue.app_comments))

    github.protect(repo, "refs/tags/*", f"refusing to update workflow {WORKFLOW} without `workflows` permission")
    await settle(site, issue)
    assert (issue.labels, repo.pulls) == (["devloop: push refused"], [])
    assert "lacks the Workflows permission" in issue.comments[-1].body

    github.unprotect(repo)
    await say(site, issue, "/resume")
    assert any("write access to Pull requests" in comment.body for comment in issue.comments)

    github.app_permissions["pull_requests"] = "write"
    await say(site, issue, "/resume")
    assert (issue.labels, len(repo.pulls)) == (["devloop: shipped"], 1)


@pytest.mark.extended
async def test_a_rewritten_branch_is_named_and_resume_goes_on(github, repo, site):
    issue = await asked(site, repo)
    git(github.git_dir(repo), "update-ref", f"refs/heads/{BRANCH}", f"{BRANCH}^")
    project = await say(site, issue, "Add paging")
    assert issue.labels == ["devloop: push refused"]
    assert "took commits" in issue.comments[-1].body

    await say(site, issue, "/resume")

    assert f"issue-1/{project.shipped_tag}" in await github.tags(repo)
    assert issue.labels == ["devloop: shipped"]
