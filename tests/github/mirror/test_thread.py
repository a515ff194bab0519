import asyncio
import base64
import re
import subprocess
from dataclasses import replace

import pytest

from devloop.engine.services import Options
from devloop.github.settings import Pace
from devloop.records.state.project import Budgets
from devloop.testing import greeter
from devloop.testing.script import codes
from tests.github.mirror.reading import TAG, keys, prose, say, says_shipped
from tests.github.site import until

with_the_real_roles = pytest.mark.parametrize("plugins", [[]], ids=["real roles"])


async def git(*args):
    return await asyncio.to_thread(subprocess.check_output, ["git", *map(str, args)], text=True)


@with_the_real_roles
async def test_an_issue_becomes_a_tag_and_a_thread_that_says_so(github, site, tmp_path):
    repo = await github.create_repo("shop", default_branch="trunk")
    issue = await github.open_issue(repo, "A counter", "It fixes #1 for @org/everyone: {{7*7}} <script>")

    project = await site.settle(issue)

    await git("clone", "--quiet", "-c", "advice.detachedHead=false", "-b", TAG, github.clone_url(repo), tmp_path / "c")
    assert (tmp_path / "c" / "run").exists()
    assert list(await github.branches(repo)) == ["trunk"]
    status, shipped = issue.app_comments[0], issue.app_comments[-1]
    assert "DevLoop: Shipped" in status.body
    assert "/blob/trunk/docs/PRD.md" in status.body
    assert f"{project.token_used:,} of" in status.body
    assert f"git clone --branch {TAG} {github.clone_url(repo)}" in shipped.body
    assert (issue.labels, issue.reactions) == (["devloop: shipped"], ["eyes"])
    assert repo.labels["devloop: shipped"].description
    written = await git("-C", tmp_path / "c", "log", "--format=%B") + "".join(c.body for c in issue.comments)
    assert not re.search(r"@org|#1\b|<script>", written)


async def test_its_own_comments_and_another_bots_answers_are_no_feedback(github, repo, site):
    repo.collaborators["other[bot]"] = "write"
    issue = await github.open_issue(repo, "A counter")
    before = await site.settle(issue)

    await github.comment(issue, "Thanks! Please add paging.\n/abandon", by="other[bot]")

    assert any(d.payload["sender"]["login"] == "devloop[bot]" and d.status == 202 for d in github.webhooks.deliveries)
    assert await site.heard(issue) == [("requirement", "A counter")]
    assert await site.settle(issue) == before


async def test_a_stop_says_why_and_what_to_type(github, repo, site, stand_ins):
    stand_ins.may_code.clear()
    issue = await github.open_issue(repo, "A counter")
    await github.comment(issue, "/pause")

    await site.settle(issue)

    assert issue.labels == ["devloop: paused"]
    assert "- `/resume`" in issue.app_comments[0].body


@pytest.mark.parametrize("options", [Options(budgets=Budgets(retry_budget=1))])
@with_the_real_roles
async def test_a_blocked_unit_is_shown_with_a_failure_that_fits(github, repo, site, script):
    script["coder"] = codes(greeter.service("'失敗 @org ' * 25_000"))
    issue = await github.open_issue(repo, "A counter")

    await site.settle(issue)

    status, stop = issue.comments
    assert issue.labels == ["devloop: blocked"]
    assert "| `greet-be` | 🛑 blocked |" in status.body
    assert "失敗" in stop.body
    assert "@org" not in prose(stop.body)
    assert "- `/resume`" in stop.body
    assert "All of it" in stop.body
    assert "失敗" in repo.issues[1].body


async def test_a_build_outlasts_its_token_and_no_token_is_written_down(github, repo, site, stand_ins, capfd):
    stand_ins.may_code.clear()
    issue = await github.open_issue(repo, "A counter")
    await site.bot.handed_over()

    github.clock.advance(2 * 3600)
    stand_ins.may_code.set()
    await site.settle(issue)

    assert issue.labels == ["devloop: shipped"]
    assert len(github.tokens) >= 2
    files = [path.read_bytes() for path in site.engine.data.path.rglob("*") if path.is_file()]
    written = b"".join(files) + "".join([*capfd.readouterr(), *github.requests]).encode()
    for token in github.tokens:
        assert token.encode() not in written
        assert base64.b64encode(f"x-access-token:{token}".encode()) not in written


async def test_when_nothing_has_changed_a_restart_sends_nothing(github, repo, site):
    issue = await github.open_issue(repo, "A counter")
    await site.settle(issue)
    github.requests.clear()

    await site.restart()
    await site.settle(issue)

    assert [line for line in github.requests if "/app/" not in line] == []  # it asks for missed deliveries


async def test_progress_edits_wait_but_a_change_of_state_does_not(github, repo, site):
    await site.restart(pace=replace(Pace.quick(), progress_gap_s=3600))

    issue = await github.open_issue(repo, "A counter")

    await until(lambda: issue.labels == ["devloop: shipped"])
    headings = [body.splitlines()[2] for body in (*issue.comments[0].earlier, issue.comments[0].body)]
    assert headings[-1] == "### DevLoop: Shipped"
    assert len(headings) <= len(set(headings)) + 1  # the first progress edit has none to wait behind


async def test_shipped_is_not_said_until_the_push_arrives(github, repo, site):
    fault = github.fail("receive-pack")
    issue = await github.open_issue(repo, "A counter")
    await until(lambda: issue.labels == ["devloop: pushing"] and "keeps trying" in issue.comments[0].body)
    assert not says_shipped(issue)

    fault.end()
    await site.settle(issue)

    assert says_shipped(issue)


@pytest.mark.extended
async def test_a_refused_push_names_the_rule_and_resume_pushes_again(github, repo, site):
    github.protect(repo, "refs/tags/*", "error: GH013: Cannot create ref due to creations being restricted.")
    issue = await github.open_issue(repo, "A counter")
    await site.settle(issue)
    assert issue.labels == ["devloop: push refused"]
    assert "creations being restricted" in issue.comments[-1].body

    await site.restart()
    await github.comment(issue, "/status")
    await site.settle(issue)
    assert [key for key in keys(issue) if "refusal" in key] == ["refusal-1"]
    await github.comment(issue, "/resume")
    await site.settle(issue)
    assert "refusal-2" in keys(issue)
    assert any("Trying the push again" in comment.body for comment in issue.comments)
    assert not any("not blocked" in comment.body for comment in issue.comments)
    assert not says_shipped(issue)

    github.unprotect(repo)
    await github.comment(issue, "/resume")
    await site.settle(issue)

    assert list(await github.tags(repo)) == [TAG]
    assert issue.labels == ["devloop: shipped"]


async def test_without_the_right_to_push_the_work_is_kept_and_no_model_is_asked_about_it(github, repo, site, stand_ins):
    github.app_permissions["contents"] = "read"
    issue = await github.open_issue(repo, "A counter")
    await site.settle(issue)
    calls = stand_ins.calls
    assert "write access to Contents" in issue.comments[-1].body
    assert not says_shipped(issue)

    github.app_permissions["contents"] = "write"
    await say(site, issue, "/resume")

    assert stand_ins.calls == calls
    assert list(await github.tags(repo)) == [TAG]


@pytest.mark.extended
@pytest.mark.parametrize("upset", ["status deleted", "renamed", "tokens revoked"])
async def test_the_mirror_goes_on_after(github, repo, site, upset):
    issue = await github.open_issue(repo, "A counter")
    await site.settle(issue)
    if upset == "status deleted":
        await github.delete_comment(issue, issue.comments[0])
    elif upset == "renamed":
        github.rename(repo, "store")
    else:
        github.revoke_tokens()

    await github.comment(issue, "/sign-off")
    await site.settle(issue)

    assert "final-v1" in await github.tags(repo)
    assert sum("DevLoop: Signed off" in comment.body for comment in issue.comments) == 1


@pytest.mark.extended
@pytest.mark.parametrize("options", [Options(max_active_projects=1)])
async def test_a_queued_project_shows_its_place(github, repo, site, stand_ins):
    stand_ins.may_code.clear()
    first = await github.open_issue(repo, "A counter")
    await until(lambda: first.labels == ["devloop: building"])

    second = await github.open_issue(await github.create_repo("other"), "Another counter")
    await until(lambda: second.labels == ["devloop: queued"])
    assert "DevLoop: Queued" in second.comments[0].body

    stand_ins.may_code.set()
    await until(lambda: second.labels == ["devloop: shipped"])


async def test_the_status_says_that_images_were_not_read(github, repo, site):
    picture = '<img width="90" src="https://example.invalid/a.png">'
    issue = await github.open_issue(repo, "A counter", f"Like ![this](b.gif)\n\n{picture}\n\nbut not `![code](c.png)`")

    await site.settle(issue)

    assert "2 images or attachments were not read" in issue.comments[0].body
    assert issue.labels == ["devloop: shipped"]


async def test_risky_decisions_head_the_status_while_the_work_goes_on_and_then_the_release(
    github, repo, site, stand_ins
):
    risky = "Any member can read every address. Say so to narrow it."
    stand_ins.prd = stand_ins.prd.but(scope=stand_ins.prd.scope.but(to_check=[risky], assumptions=["Ids are numbers."]))
    stand_ins.may_code.clear()
    issue = await github.open_issue(repo, "A directory")

    await until(lambda: issue.app_comments and risky in issue.app_comments[0].body)
    assert re.search(r"### DevLoop: .*\n\n.*Decisions to check", issue.app_comments[0].body)
    stand_ins.may_code.set()
    await site.settle(issue)

    notes = repo.releases[0].body
    assert notes.index(risky) < notes.index("Ids are numbers.") < notes.index("Run it")
