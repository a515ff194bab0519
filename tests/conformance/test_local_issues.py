"""Issues on the local GitHub behave as GitHub's manual says."""

import pytest

from devloop.testing.github import LocalGitHub
from tests.conformance.caller import SHOP, page


async def test_an_issue_is_made_edited_and_closed(repo, call, sent):
    made = await call("POST", f"{SHOP}/issues", title="A bug", labels=["bug"])
    await call("PATCH", f"{SHOP}/issues/1", body="Steps", labels=["fixed"], state="closed", state_reason="not_planned")

    got = (await call("GET", f"{SHOP}/issues/1")).body
    assert (made.status, got["body"], got["state_reason"], repo.issues[0].labels) == (
        201,
        "Steps",
        "not_planned",
        ["fixed"],
    )
    assert sent() == [f"issues.{each}" for each in ("opened", "labeled", "edited", "unlabeled", "labeled", "closed")]


async def test_a_reason_counts_only_when_the_state_changes(github, issue, call):
    await github.close(issue)
    await call("PATCH", f"{SHOP}/issues/1", state="closed", state_reason="not_planned")
    assert issue.state_reason == "completed"

    await github.reopen(issue)
    assert (issue.state, issue.state_reason, issue.closed_at) == ("open", "reopened", None)


@pytest.mark.parametrize(
    ("query", "numbers"),
    [
        ("", [3, 1]),
        ("state=all&direction=asc", [1, 2, 3]),
        ("state=all&labels=bug", [2]),
        ("creator=ada", [1]),
        ("since=2999-01-01T00:00:00Z", []),
    ],
)
async def test_a_list_is_filtered_and_holds_pull_requests(github, repo, call, query, numbers):
    await github.open_issue(repo, "One", by="ada")
    await github.close(await github.open_issue(repo, "Two", labels=["bug"]))
    await github.open_issue(repo, "Three", pull_request=True)

    assert [each["number"] for each in (await call("GET", f"{SHOP}/issues?{query}")).body] == numbers


@pytest.mark.parametrize(
    ("method", "path", "body"),
    [
        ("POST", "/issues", {"body": "No title"}),
        ("POST", "/issues", {"title": "x" * 257}),
        ("POST", "/issues", {"title": "Long", "body": "x" * 65_537}),
        ("POST", "/issues/1/comments", {"body": "x" * 65_537}),
        ("POST", "/issues/1/comments", {"body": " "}),
        ("POST", "/issues/1/labels", {"labels": ["x" * 51]}),
        ("POST", "/issues/1/reactions", {"content": "wave"}),
        ("POST", "/labels", {"name": "bug", "description": "x" * 101}),
        ("PATCH", "/issues/1", {"state": "done"}),
    ],
)
async def test_what_github_finds_invalid_is_refused(issue, call, sent, method, path, body):
    assert (await call(method, SHOP + path, **body)).status == 422
    assert sent() == []


async def test_a_comment_is_made_edited_reacted_to_and_deleted(issue, call, sent):
    url = (await call("POST", f"{SHOP}/issues/1/comments", body="One")).body["url"]
    await call("PATCH", url, body="Two")
    reactions = [(await call("POST", f"{url}/reactions", content="eyes")).status for _ in range(2)]
    assert (reactions, (await call("GET", url)).body["body"], issue.comments[0].earlier) == ([201, 200], "Two", ["One"])

    await call("DELETE", url)

    assert (await call("PATCH", url, body="Three")).status == 404
    assert sent() == ["issue_comment.created", "issue_comment.edited", "issue_comment.deleted"]


async def test_labels_are_made_once_and_described(github, issue, call):
    assert [(await call("POST", f"{SHOP}/labels", name="a: b")).status for _ in range(2)] == [201, 422]
    await call("PATCH", f"{SHOP}/labels/a:%20b", color="ff0000")
    await call("POST", f"{SHOP}/issues/1/labels", labels=["a: b"])
    await call("POST", f"{SHOP}/issues/1/reactions", content="eyes")

    assert [label["color"] for label in (await call("GET", f"{SHOP}/issues/1/labels")).body] == ["ff0000"]
    assert [(await call("DELETE", f"{SHOP}/issues/1/labels/a:%20b")).status for _ in range(2)] == [200, 404]
    assert len((await call("GET", f"{SHOP}/labels")).body) == 1


async def test_a_sub_issue_is_named_by_id_and_has_one_parent(github, repo, issue, call):
    child, url = await github.open_issue(repo, "A bug"), f"{SHOP}/issues/1/sub_issues"

    statuses = [(await call("POST", url, sub_issue_id=each)).status for each in (child.number, child.id, child.id)]

    assert statuses == [404, 201, 422]
    assert [each["id"] for each in (await call("GET", url)).body] == issue.sub_issues == [child.id]


async def test_a_transferred_issue_redirects_to_where_it_is_now(github, issue, call, sent):
    await github.label(issue, "bug")
    comment = await github.comment(issue, "Hello")
    sent()
    moved = await github.transfer(issue, await github.create_repo("second"))
    assert (sent(), moved.labels) == (["issues.transferred", "issues.opened"], [])
    await github.transfer(moved, await github.create_repo("third"))

    old = await call("GET", f"{SHOP}/issues/1/comments?per_page=5")

    assert old.status == 301
    assert old.headers["Location"].endswith("/repos/example/third/issues/1/comments?per_page=5")
    assert [each["body"] for each in (await call("GET", old.headers["Location"])).body] == ["Hello"]
    assert (await call("GET", f"{SHOP}/issues/comments/{comment.id}")).status == 404


async def test_a_deleted_issue_is_gone_and_its_number_is_not_used_again(github, repo, issue, call, sent):
    await github.delete_issue(issue)

    assert sent() == ["issues.deleted"]
    assert (await call("POST", f"{SHOP}/issues/1/comments", body="Hello")).status == 410
    assert (await github.open_issue(repo, "Another")).number == 2


async def test_a_renamed_repository_redirects_until_its_name_is_taken(github, repo, issue, call, sent):
    github.rename(repo, "store")

    read, write = await call("GET", SHOP), await call("POST", f"{SHOP}/issues/1/comments", body="Hello")
    assert (read.status, write.status, sent()) == (301, 307, ["repository.renamed"])
    assert write.headers["Location"].endswith("/repos/example/store/issues/1/comments")

    other = await github.create_repo("shop")
    assert (await call("GET", SHOP)).body["id"] == other.id


async def test_pages_are_linked_and_no_longer_than_allowed(github, issue, call):
    for number in range(5):
        await github.comment(issue, str(number))
    github.page_size = 2

    pages, url = [], f"{SHOP}/issues/1/comments?per_page=100"
    while url:
        reply = await call("GET", url)
        pages.append([comment["body"] for comment in reply.body])
        url = reply.next_page

    assert pages == [["0", "1"], ["2", "3"], ["4"]]


async def test_a_link_still_works_after_a_restart(tmp_path):
    async with LocalGitHub(tmp_path) as first:
        link = first.issue_url(await first.open_issue(await first.create_repo("shop"), "An old issue"))

    async with LocalGitHub(tmp_path), LocalGitHub(tmp_path) as crowded_out:
        assert "An old issue" in await page(link)
        assert not link.startswith(f"{crowded_out.web_url}/")


async def test_a_repository_has_a_page_also_while_it_is_empty(github, repo, issue):
    home = f"{github.web_url}/{repo.full_name}"
    assert github.issue_url(issue) in await page(home)

    await github.commit(repo, {"README.md": "We sell **tea**.", "src/app.py": ""})

    shown = await page(home)
    assert all(part in shown for part in ("<strong>tea</strong>", f"{home}/blob/main/src", github.clone_url(repo)))


async def test_the_thread_shows_markdown_and_no_script(github, issue):
    await github.comment(issue, "<!-- marker -->\n\n| A |\n|---|\n| **b** |\n\n<script>alert(1)</script>")

    shown = await page(github.issue_url(issue))

    assert "<td><strong>b</strong></td>" in shown
    assert "marker" not in shown
    assert "<script" not in shown
