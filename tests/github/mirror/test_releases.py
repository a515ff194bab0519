import re

import pytest

from devloop.engine.services import Options
from devloop.records.messages import Message
from devloop.records.state.project import Budgets
from devloop.records.state.shipment import Shipment
from devloop.store import files, layout
from devloop.testing import greeter
from devloop.testing.github.world import Asset
from tests.github.mirror.reading import TAG, bug_issues, page, rows, say

PICTURE = b"\x89PNG\r\n"


async def test_a_version_gets_one_release_with_its_proof_and_one_check_for_each_loop(github, repo, site, stand_ins):
    stand_ins.prd = greeter.PRD.but(scope=greeter.PRD.scope.but(assumptions=["Anyone may greet."]))
    issue = await github.open_issue(repo, "A greeter")
    await site.settle(issue)

    (release,), commit = repo.releases, (await github.branches(repo))["main"]
    assert (release.tag_name, release.name) == (TAG, f"Greeter ({TAG})")
    assert re.match(r"(?s)[^#]*#+ Decisions to check\s+- Anyone may greet", release.body)
    assert f"git clone --branch {TAG} {github.clone_url(repo)}\ncd ./shop\n./test\n./run" in release.body
    assert rows(release.body) == [[["R1", "A", "name", "is", "greeted."], ["app-be:", "test_ac1_greets"], ["greets"]]]
    assert all(f"/blob/{TAG}/{path})" in release.body for path in ("README.md", "docs/PRD.md", "docs/DESIGN.md"))
    assert "Not proven" not in release.body
    assert all(f"/releases/tag/{TAG})" in comment.body for comment in issue.comments)

    await say(site, issue, "/sign-off")

    assert [(run.name, run.head_sha, run.conclusion, run.output.title) for run in repo.check_runs] == [
        ("DevLoop L1: unit tests", commit, "success", "1 test passed"),
        ("DevLoop L2: integration", commit, "success", "1 case passed"),
    ]
    assert (len(repo.releases), set(await github.tags(repo))) == (1, {TAG, "final-v1"})
    assert issue.labels == ["devloop: signed off"]


async def test_screenshots_are_attached_once_although_an_upload_breaks_off(github, repo, site):
    issue = await github.open_issue(repo, "A greeter")
    folder = site.engine.folder((await site.settle(issue)).id)
    shipment = folder.read(layout.shipment(TAG), Shipment)
    shots = [{"case": "greets", "page": "/", "name": name} for name in ("a.png", "b.png")]
    for shot in shots:
        files.replace(folder.root / layout.screenshot(shipment.integration_run, shot["name"]), PICTURE)
    files.replace(folder.root / layout.shipment(TAG), shipment.but(screenshots=shots).to_file())
    broken = Asset(id=99, created_at=repo.releases[0].created_at, name="b.png", content_type="", size=0, digest="")
    repo.releases[0].assets.append(broken.model_copy(update={"state": "open"}))
    github.fail("POST .*/assets", after_effect=True, times=1)

    await say(site, issue, "/status")

    assert [(each.name, each.content_type, each.size) for each in repo.releases[0].assets] == [
        (shot["name"], "image/png", len(PICTURE)) for shot in shots
    ]


@pytest.mark.extended
async def test_a_late_release_describes_its_own_tag_though_the_project_has_moved_on(github, repo, site, stand_ins):
    stand_ins.may_code.clear()
    issue = await github.open_issue(repo, "A greeter")
    project_id, outage = await site.project_id(issue), github.fail()
    stand_ins.may_code.set()
    for wish in ("It waves.", "It bows."):
        await site.engine.at_rest()
        now = site.engine.snapshot(project_id).project.updated_at
        await site.engine.send(project_id, Message(id=wish, kind="comment", author="ann", text=wish, at=now))
    await site.engine.at_rest()

    outage.end()
    await site.settle(issue)

    first, second, third = repo.releases
    assert [[row[0][0] for row in rows(r.body)] for r in repo.releases] == [["R1"], ["R1", "R2"], ["R1", "R2", "R3"]]
    assert "first version" in first.body
    assert ("Now: It waves." in second.body, "bows" in second.body) == (True, False)
    assert ("Now: It waves." in third.body, "Now: It bows." in third.body) == (False, True)
    assert [run.output.title for run in repo.check_runs if "L2" in run.name] == [
        "1 case passed",
        "2 cases passed",
        "3 cases passed",
    ]


@pytest.mark.extended
@pytest.mark.parametrize("options", [Options(budgets=Budgets(retry_budget=1))])
async def test_a_release_owns_up_to_what_was_not_proven(github, repo, site, stand_ins):
    stand_ins.tests += ["test_ac1_shouts", "test_ac1_hollow"]
    stand_ins.stack.failing_tests, stand_ins.stack.weak_tests = {"test_ac1_shouts"}, {"test_ac1_hollow"}
    stand_ins.settings = [{"name": "WEATHER_URL", "description": "The forecast service"}]
    stand_ins.prd = greeter.PRD.but(scope=greeter.PRD.scope.but(cannot_do=["Sending real mail"]))
    issue = await github.open_issue(repo, "A greeter")
    await site.settle(issue)

    await say(site, issue, "/wontfix too loud", on=bug_issues(repo)[0])
    await say(site, issue, "/resume")

    body = repo.releases[0].body
    assert rows(body)[0][1] == ["app-be:", "test_ac1_greets"]
    assert [item.text_content() for item in page(body).iterfind("ul/li")] == [
        "Waived: test_ac1_shouts of app-be is not known to pass. example said: “too loud”",
        "Never seen to fail: test_ac1_hollow of app-be passes, but may check nothing.",
        "Tested at most against a stand-in: the address in WEATHER_URL (The forecast service). Tests have no network.",
        "Asked for, but not done: Sending real mail",
    ]
    assert [run.conclusion for run in repo.check_runs] == ["neutral", "success"]


@pytest.mark.extended
async def test_a_release_quotes_the_words_that_let_a_case_be_removed(github, repo, site, stand_ins):
    stand_ins.cases, stand_ins.dropped_cases = ["greets", "shouts"], ["shouts"]
    issue = await github.open_issue(repo, "A greeter")
    await site.settle(issue)

    await say(site, issue, "No more shouting.")

    assert "case `shouts`, as allowed by “No more shouting.”" in repo.releases[1].body


@pytest.mark.extended
@pytest.mark.parametrize("options", [Options(budgets=Budgets(retry_budget=1))])
async def test_a_requirement_whose_tests_were_all_waived_is_not_called_proven(github, repo, site, stand_ins):
    stand_ins.stack.failing_tests = set(stand_ins.tests)
    stand_ins.failing_cases["greets"], stand_ins.diagnosis = 9, "spec_ambiguous"
    issue = await github.open_issue(repo, "A greeter")
    await site.settle(issue)

    for _ in ("the unit's test", "the case"):
        await say(site, issue, "/wontfix later", on=bug_issues(repo)[-1])
        await say(site, issue, "/resume")

    assert rows(repo.releases[0].body)[0][1:] == [["none"], ["none"]]
    assert "No test proves R1" in repo.releases[0].body
    assert [run.conclusion for run in repo.check_runs] == ["neutral", "neutral"]


async def test_peoples_and_models_words_stay_text_wherever_they_are_shown(github, repo, site, stand_ins):
    words = "fixes #7 @org/everyone {{7*7}} <script> | `x|y`"
    stand_ins.prd = greeter.PRD.but(title=words, summary=words)
    stand_ins.failing_cases["reported"] = 1
    issue = await github.open_issue(repo, "A greeter", words)
    await site.settle(issue)

    await say(site, issue, words)
    await say(site, issue, f"/bug {words}")

    (bug,) = bug_issues(repo)
    bodies = [*(each.body for each in [*repo.releases, *issue.app_comments, bug]), repo.check_runs[-1].output.summary]
    assert not any(page(body).findall(".//script") for body in bodies)
    assert not re.search(r"@org|#7", "".join([*bodies, bug.title, repo.releases[0].name]))
    assert " ".join(rows(repo.releases[-1].body)[1][0][1:]).replace("\u2060", "") == words.replace("`", "")


@pytest.mark.extended
async def test_a_release_with_too_much_to_tell_still_fits(github, repo, site, stand_ins):
    stand_ins.prd = stand_ins.prd.but(scope=stand_ins.prd.scope.but(cannot_do=["<" * 300] * 500))
    issue = await github.open_issue(repo, "A greeter")

    await site.settle(issue)

    assert re.search(r"- and \d+ more", repo.releases[0].body)
    assert "/sign-off" in repo.releases[0].body


async def test_with_another_target_the_release_goes_there_and_the_thread_stays(github, repo, site, stand_ins):
    stand_ins.failing_cases["greets"] = 1
    target = await github.create_repo("greeter")
    issue = await github.open_issue(repo, "A greeter", "repo: example/greeter")

    await site.settle(issue)

    assert (len(target.releases), len(target.check_runs), target.issues) == (1, 2, [])
    assert (repo.releases, repo.check_runs, len(bug_issues(repo))) == ([], [], 1)
    assert "The code goes to `example/greeter`" in issue.comments[0].body
    assert "In example/shop#1," in target.releases[0].body
