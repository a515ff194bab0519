"""What is pushed, and when, as seen on the local GitHub."""

import asyncio
import json
import subprocess
from pathlib import Path

import pytest

from devloop.publish.host import has_code
from devloop.testing.stand_ins import UNIT
from tests.github.site import until
from tests.publish.people import git
from tests.publish.test_on_github import BRANCH, FOLDER, github, plugins, say, settle, site  # noqa: F401
from tests.publish.test_remote import UNDECIDED

# ruff: noqa: F811

CONFIG = ".github/devloop.yml"
LIBRARY = {"package.json": "{}", ".github/workflows/publish.yml": "on: release"}
README = {"README.md": "Ours"}


@pytest.fixture(autouse=True)
def _as_stored_before_there_were_changes(monkeypatch):
    """Such projects have a folder beside other code. New ones there are changes."""
    monkeypatch.setattr("devloop.github.inbound.start.has_code", lambda _: False)


def extended(*repositories):
    return [pytest.param(files, marks=pytest.mark.extended) for files in repositories]


async def asked(site, files, title="Shop"):
    repo = await site.github.create_repo("shop")
    if files:
        await site.github.commit(repo, files)
    issue = await site.github.open_issue(repo, title, labels=["devloop"])
    await settle(site, issue)
    return repo, issue


async def refs(github, repo):
    return {*await github.branches(repo), *await github.tags(repo)}


def all_said(repo):
    threads = [*repo.issues, *repo.pulls]
    return "\n".join(post.body or "" for thread in threads for post in (thread, *thread.app_comments))


@pytest.mark.parametrize(
    ("names", "is_code"),
    [(["pyproject.toml"], True), (["README.md", "cmd/"], True), (["README.md", "LICENSE", ".github/"], False)],
)
def test_anything_but_a_readme_a_licence_and_dotfiles_is_code(names, is_code):
    assert has_code(names) is is_code


@pytest.mark.parametrize(
    "files",
    [LIBRARY, *extended({"pyproject.toml": "[tool.setuptools_scm]"}, {"cmd/main.go": ""})],
)
@pytest.mark.parametrize("end", ["/sign-off", "/abandon"])
async def test_beside_other_code_there_is_no_tag_and_no_release_and_no_word_of_one(github, site, files, end):
    repo, issue = await asked(site, files)
    assert "devloop: shipped" in issue.labels

    await say(site, issue, end)

    assert (await refs(github, repo), repo.releases) == ({"main", BRANCH}, [])
    assert {"devloop: signed off", "devloop: abandoned"} & set(issue.labels)
    assert (await github.branches(repo))[BRANCH] in issue.app_comments[-1].body
    assert not [words for words in ("shipped-v", "final-v", "the tag", "Latest release") if words in all_said(repo)]


async def test_with_no_release_the_proof_is_in_the_pull_request_and_a_check_and_the_commands_work(
    github, site, stand_ins, tmp_path
):
    stand_ins.tests, stand_ins.stack.weak_tests = ["test_ac1_greets", "test_ac1_weak"], {"test_ac1_weak"}
    repo, issue = await asked(site, LIBRARY)
    [pull], commit = repo.pulls, (await github.branches(repo))[BRANCH]
    [notes] = [run.output.text for run in repo.check_runs if run.output.text and run.head_sha == commit]
    for text in (pull.body, notes):
        assert all(words in text for words in ("Not proven", "test_ac1_weak", "test_ac1_greets", commit))
    assert all(words in issue.app_comments[0].body for words in (commit, BRANCH, f"/pull/{pull.number}"))

    await github.merge(pull, squash=True, delete_branch=True)
    script = issue.app_comments[-1].body.partition("```sh\n")[2].partition("./run")[0] + "ls"
    ran = await asyncio.to_thread(subprocess.run, ["sh", "-ec", script], cwd=tmp_path, capture_output=True, check=True)
    assert b"PRD.md" in ran.stdout


@pytest.mark.extended
async def test_with_no_tag_a_bugs_issue_closes_with_the_commit_that_fixed_it(github, site, stand_ins):
    repo, issue = await asked(site, LIBRARY)
    stand_ins.failing_cases["reported"], stand_ins.diagnosis = 1, "infra_flake"

    await say(site, issue, "/bug It waves")

    bug = repo.issues[-1]
    assert (bug is issue, bug.state) == (False, "closed")
    assert (await github.branches(repo))[BRANCH] in bug.body


@pytest.mark.extended
@pytest.mark.parametrize(
    ("files", "tags"),
    [
        (README, ["issue-1/shipped-v1-1"]),
        (LIBRARY | {CONFIG: "tags: true"}, ["issue-1/shipped-v1-1"]),
        (README | {CONFIG: "tags: false"}, []),
    ],
)
async def test_a_repository_can_choose(github, site, files, tags):
    repo, _ = await asked(site, files)

    assert list(await github.tags(repo)) == [release.tag_name for release in repo.releases] == tags


async def test_the_issues_repository_cannot_turn_tags_on_in_another(github, site):
    target = await github.create_repo("library")
    await github.commit(target, LIBRARY)
    home = await github.create_repo("ideas")
    await github.commit(home, {CONFIG: "tags: true"})

    await settle(site, await github.open_issue(home, "Shop", f"repo: {target.owner}/library"))

    assert (len(target.pulls), await github.tags(target)) == (1, {})


@pytest.mark.extended
async def test_a_project_that_was_stored_with_tags_beside_code_keeps_them_and_gets_no_more(github, site):
    repo, issue = await asked(site, README)
    await site.stop()
    for name in ("published", "pushed"):
        path = Path(site.projects()[0].root_path, "mirror", f"{name}.json")
        path.write_text(json.dumps({key: v for key, v in json.loads(path.read_text()).items() if key != "untagged"}))
    await github.commit(repo, LIBRARY)
    await site.restart()

    await say(site, issue, "Add paging")

    assert list(await github.tags(repo)) == [release.tag_name for release in repo.releases] == ["issue-1/shipped-v1-1"]
    assert "Before it: [`issue-1/shipped-v1-1`]" in issue.app_comments[0].body
    assert (await github.branches(repo))[BRANCH] in repo.pulls[0].body


@pytest.mark.extended
@pytest.mark.parametrize("files", [{}, LIBRARY, README])
@pytest.mark.parametrize("title", ["Which shop?", "Shop"])
async def test_a_project_with_no_code_leaves_nothing_even_when_abandoned(github, site, stand_ins, files, title):
    stand_ins.stack.failing_tests = set(stand_ins.tests)
    repo, issue = await asked(site, files, title)
    before = {"main"} if files else set()
    assert (await refs(github, repo), site.projects()[0].status) == (before, "blocked")

    await say(site, issue, "/abandon")

    assert (await refs(github, repo), site.projects()[0].status) == (before, "abandoned")
    assert "the tag" not in all_said(repo)


@pytest.mark.extended
async def test_a_default_branch_gets_only_what_has_shipped(github, site, stand_ins):
    stand_ins.diagnosis, stand_ins.failing_cases["greets"] = "spec_ambiguous", 99
    repo, issue = await asked(site, {})
    assert (await refs(github, repo), site.projects()[0].status) == (set(), "blocked")
    stand_ins.failing_cases.clear()
    shipped = (await say(site, issue, "/resume")).shipped_tag

    stand_ins.failing_cases["greets"] = 99
    assert (await say(site, issue, "Add paging")).status == "blocked"
    await say(site, issue, "/abandon")

    assert (await github.branches(repo))["main"] == git(github.git_dir(repo), "rev-parse", f"{shipped}^{{commit}}")
    assert "Add paging" in (await github.files(repo, "abandoned"))["PRD.md"]


async def test_a_project_that_never_ships_keeps_no_other_from_an_empty_repository(github, site):
    repo, _ = await asked(site, {}, "Which shop?")

    await settle(site, await github.open_issue(repo, "Shop"))

    assert await refs(github, repo) == {"main", "shipped-v1-1"}
    assert await site.project(await github.open_issue(repo, "A repository that DevLoop began needs no asking"))


async def test_a_push_that_github_could_not_check_in_time_is_tried_again(github, site):
    repo = await github.create_repo("shop")
    github.protect(repo, "refs/tags/*", UNDECIDED)
    issue = await github.open_issue(repo, "Shop")
    await until(lambda: any("Unable to determine" in comment.body for comment in issue.app_comments))

    github.unprotect(repo)
    await settle(site, issue)

    assert (issue.labels, await refs(github, repo)) == (["devloop: shipped"], {"main", "shipped-v1-1"})


@pytest.mark.extended
async def test_names_that_are_not_utf8_are_kept_outside_the_project_and_named_inside_it(github, site):
    repo, issue = await asked(site, {"caf\udce9.txt": "1", "th\udce9.txt": "2", "\udcff/a": "3", 'a "b"\n': "4"})
    await github.commit(repo, {"a": ""}, branch="caf\udce9\u3000x")
    assert (await github.files(repo, BRANCH)).items() >= {(r"caf\xe9.txt", "1"), (r"th\xe9.txt", "2")}
    theirs = [f"{FOLDER}/units/{UNIT}/code/\udce9.txt", f"{FOLDER}/\udce8", f"{FOLDER}/\udce9"]

    await github.commit(repo, dict.fromkeys(theirs, "Mine"), branch=BRANCH)

    assert (await settle(site, issue)).blocked_reason == "conflict"
    assert issue.app_comments[-1].body.count("must be UTF-8") == len(theirs)
    await github.commit(repo, dict.fromkeys(theirs), branch=BRANCH)
    assert (await settle(site, issue)).status == "shipped"
