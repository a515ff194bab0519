"""Commits, pull requests, releases and checks on the local GitHub behave as GitHub's manual says."""

import base64
import re

import pytest

from devloop.testing.github import Denied, bare
from tests.conformance.caller import SHOP, page


async def test_a_commit_adds_changes_and_deletes_and_is_announced(github, repo):
    before = await github.commit(repo, {"kept": "1", "gone": "1"})
    after = await github.commit(repo, {"kept": "2", "gone": None, "a b/né": "3"}, by="ada")

    push = github.webhooks.deliveries[-1].payload
    assert await github.files(repo) == {"kept": "2", "a b/né": "3"}
    assert (push["before"], push["after"], push["sender"]["login"]) == (before, after, "ada")
    assert [(c["added"], c["modified"], c["removed"]) for c in push["commits"]] == [(["a b/né"], ["kept"], ["gone"])]


async def test_the_apps_push_is_announced_and_moves_its_pull_request(github, repo, call, pull, sent, tmp_path):
    clone, url = tmp_path / "clone.git", github.clone_url(repo).replace("//", f"//x-access-token:{call.token}@")
    await bare.create(clone, "main")
    await bare.git(clone, "fetch", url, pull.head)
    await bare.commit(clone, pull.head, pull.head_sha, {"app.py": "two"}, "More", "bot")

    await bare.git(clone, "push", url, pull.head, f"{pull.head}:refs/tags/v1")

    assert sent() == ["push", "pull_request.synchronize", "push"]
    assert pull.head_sha == await bare.resolve(clone, pull.head)
    assert (await call("GET", f"{SHOP}/git/ref/tags/v1")).body["object"]["sha"] == pull.head_sha
    assert [branch["name"] for branch in (await call("GET", f"{SHOP}/branches")).body] == [pull.head, "main"]


async def test_a_file_is_read_from_the_default_branch_or_a_ref(github, repo, call):
    url = f"{SHOP}/contents/.github/devloop.yml"
    assert (await call("GET", url)).status == 404
    await github.commit(repo, {".github/devloop.yml": "a: 1"})
    await github.commit(repo, {".github/devloop.yml": "a: 2"}, branch="other")

    texts = [base64.b64decode((await call("GET", url + ref)).body["content"]) for ref in ("", "?ref=other")]

    assert texts == [b"a: 1", b"a: 2"]
    assert [each["name"] for each in (await call("GET", f"{SHOP}/contents/.github")).body] == ["devloop.yml"]


@pytest.mark.parametrize(
    ("head", "base", "cause"),
    [
        ("example:devloop/issue-1", "main", "already exists"),
        ("main", "devloop/issue-1", "No commits between"),
        ("missing", "main", "'field': 'head'"),
        ("main", "missing", "'field': 'base'"),
    ],
)
async def test_a_pull_request_that_github_would_refuse_is_refused(call, pull, head, base, cause):
    reply = await call("POST", f"{SHOP}/pulls", title="Again", head=head, base=base)

    assert reply.status == 422
    assert cause in str(reply.body["errors"])


@pytest.mark.parametrize(("head", "found"), [("example:devloop/issue-1", 1), ("example:other", 0), ("other", 1)])
async def test_only_a_head_with_its_owner_filters_the_list(call, pull, head, found):
    assert len((await call("GET", f"{SHOP}/pulls?head={head}")).body) == found


@pytest.mark.parametrize("squash", [False, True])
async def test_a_merge_keeps_both_sides_and_a_squash_drops_the_history(github, repo, call, pull, sent, squash):
    await github.commit(repo, {"README.md": "Store"})

    sha = await github.merge(pull, squash=squash, delete_branch=True)

    assert await github.files(repo) == {"README.md": "Store", "app.py": "one"}
    assert await github.branches(repo) == {"main": sha}
    assert await bare.is_ancestor(github.git_dir(repo), pull.head_sha, sha) is not squash
    assert sent() == ["push", "pull_request.closed", "push", "push"]
    assert (await call("GET", f"{SHOP}/pulls/1")).body["merge_commit_sha"] == sha
    assert (await call("PATCH", f"{SHOP}/pulls/1", state="open")).status == 422


async def test_a_conflict_cannot_be_merged(github, repo, call, pull):
    await github.commit(repo, {"app.py": "theirs"})

    assert (await call("GET", f"{SHOP}/pulls/1")).body["mergeable"] is False
    with pytest.raises(Denied):
        await github.merge(pull)


async def test_closing_words_act_on_reaching_the_default_branch(github, repo, call, pull):
    first, second = await github.open_issue(repo, "First"), await github.open_issue(repo, "Second")
    await call("PATCH", f"{SHOP}/pulls/1", body=f"Closes: #{first.number}")
    await github.commit(repo, {"app.py": "two"}, branch=pull.head, message=f"fixes example/shop#{second.number}")
    assert (first.state, second.state) == ("open", "open")

    await github.merge(pull)

    assert (first.state, second.state) == ("closed", "closed")


async def test_deleting_its_branch_closes_a_pull_request(github, repo, pull):
    await github.delete_branch(repo, pull.head)

    assert (pull.state, pull.merged) == ("closed", False)


async def test_a_pull_request_is_talked_about_labelled_closed_and_reopened(github, pull, sent):
    await github.comment(pull, "Nice")
    assert "pull_request" in github.webhooks.deliveries[-1].payload["issue"]

    for act in (github.label(pull, "ok"), github.unlabel(pull, "ok"), github.close(pull), github.reopen(pull)):
        await act

    assert sent()[1:] == [f"pull_request.{action}" for action in ("labeled", "unlabeled", "closed", "reopened")]


async def test_a_review_and_its_comments_are_announced_and_listed(github, call, pull, sent):
    await github.review(pull, comments=[("app.py", 1, "Earlier")])
    review = await github.review(pull, "No", state="changes_requested", comments=[("app.py", 1, "Rename")], by="ada")

    assert sent()[2:] == ["pull_request_review.submitted", "pull_request_review_comment.created"]
    assert [r["state"] for r in (await call("GET", f"{SHOP}/pulls/1/reviews")).body] == [
        "COMMENTED",
        "CHANGES_REQUESTED",
    ]
    assert [c["body"] for c in (await call("GET", f"{SHOP}/pulls/1/reviews/{review.id}/comments")).body] == ["Rename"]
    assert len((await call("GET", f"{SHOP}/pulls/1/comments")).body) == 2


async def test_a_tag_has_one_release_and_a_missing_tag_is_made(github, repo, call):
    assert (await call("POST", f"{SHOP}/releases", tag_name="issue-1/v1")).status == 422
    sha = await github.commit(repo, {"a": "1"})

    made, again = [await call("POST", f"{SHOP}/releases", tag_name="issue-1/v1", body="One") for _ in range(2)]
    await call("PATCH", made.body["url"], body="Two")

    assert (made.status, again.body["errors"][0]["code"]) == (201, "already_exists")
    assert await github.tags(repo) == {"issue-1/v1": sha}
    found = (await call("GET", f"{SHOP}/releases/tags/issue-1%2Fv1")).body
    assert [found] == (await call("GET", f"{SHOP}/releases")).body == [(await call("GET", found["url"])).body]
    assert found["body"] == "Two"


async def test_a_check_run_needs_a_pushed_commit_and_ends_with_a_conclusion(github, repo, call):
    sha, url = await github.commit(repo, {"a": "1"}), f"{SHOP}/check-runs"
    assert (await call("POST", url, name="L1", head_sha="f" * 40)).status == 422
    assert (await call("POST", url, name="L1", head_sha=sha, status="completed")).status == 422

    runs = [(await call("POST", url, name="L1", head_sha=sha)).body for _ in range(2)]
    await call("PATCH", runs[1]["url"], conclusion="success")

    latest, every = [(await call("GET", f"{SHOP}/commits/main/check-runs{q}")).body for q in ("", "?filter=all")]
    assert ([run["status"] for run in latest["check_runs"]], every["total_count"]) == (["completed"], 2)


async def test_the_thread_links_to_all_that_came_of_it(github, repo, call, pull):
    issue, bug = await github.open_issue(repo, "An issue"), await github.open_issue(repo, "A bug", "**Steps**")
    await github.review(pull, "**Fine**")
    await call("POST", f"{SHOP}/issues/{issue.number}/sub_issues", sub_issue_id=bug.id)
    await call("POST", f"{SHOP}/releases", tag_name="issue-1/v1", body="**Notes**")
    output = {"title": "Passed", "summary": "**Green**"}
    await call("POST", f"{SHOP}/check-runs", name="L1", head_sha=pull.head_sha, output=output)

    pages = [await page(url) for url in re.findall('href="(.+?)"', await page(github.issue_url(issue)))]

    assert re.findall("<strong>(.+?)</strong>", "".join(pages)) == ["Steps", "Fine", "Notes", "Green"]
    assert "<pre>one</pre>" in await page(f"{github.web_url}/example/shop/blob/{pull.head}/app.py")


async def test_lines_are_only_in_the_list_of_all_comments_and_a_reply_goes_to_a_threads_first(github, call, pull):
    review, url = await github.review(pull, comments=[("app.py", (8, 11), "Rename")]), f"{SHOP}/pulls/1"

    reply = await call("POST", f"{url}/comments/{review.comments[0].id}/replies", body="Done")

    [of_review], [first, second] = [
        (await call("GET", f"{url}{p}/comments")).body for p in (f"/reviews/{review.id}", "")
    ]
    assert ("line" in of_review, first["start_line"], first["line"]) == (False, 8, 11)
    assert (reply.status, second["in_reply_to_id"]) == (201, first["id"])
    assert (await call("POST", f"{url}/comments/{second['id']}/replies", body="Again")).status == 404


async def test_a_job_and_a_status_are_announced_and_listed_and_the_log_is_elsewhere(github, repo, call, pull, sent):
    job = await github.run_job(repo, pull.head_sha, "lint", "failure", log="No", annotations=[("app.py", 1, "Unused")])
    await github.set_status(repo, pull.head_sha, "docs", "error")

    [run] = (await call("GET", f"{SHOP}/commits/{pull.head_sha}/check-runs")).body["check_runs"]
    [annotation] = (await call("GET", run["output"]["annotations_url"])).body
    log = await call("GET", f"{SHOP}/actions/jobs/{job.job_id}/logs")
    assert sent() == ["check_run.completed", "status"]
    assert (run["app"]["slug"], annotation["message"]) == ("github-actions", "Unused")
    assert (log.status, await page(log.headers["Location"])) == (302, "No")
    assert (await call("GET", f"{SHOP}/commits/{pull.head_sha}/status")).body["state"] == "failure"
