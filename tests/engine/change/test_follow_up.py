"""What the engine makes of news about a pull request. tests/github/pulls has the way of that news from GitHub."""

from unittest.mock import AsyncMock

import pytest

from devloop.api import CannotRepair, CiDiagnosis, Message, ThreadAnswers
from devloop.engine.inbox.actions import act, close, reopen
from devloop.engine.product.product import Product
from devloop.engine.rules.pull_request import ask, note_news
from devloop.engine.rules.transitions import note_commits, wake_for_feedback
from devloop.records.actions import GiveFeedback
from devloop.records.change.pull import CiReport, FailedCheck, LineComment, Review
from devloop.records.proof.checks import InstallFailed
from devloop.store.step import Step
from devloop.testing import library as slugs
from tests.support.commands import NOW, snapshot

BY_EXIT_CODE = {".github/devloop.yml": "environment:\n  test: python -S run_tests.py /dev/null\n"}


def news(kind, **fields):
    return Message(id=f"{kind}-{fields}", kind=kind, author="ann", text="News.", at=NOW, **fields)


async def tell(project, kind, **fields):
    await project.engine.send(project.state.project.id, news(kind, **fields))
    return await project.rest()


async def fail(project, *checks):
    return await tell(project, "ci", ci=CiReport(commit=project.state.change.shipped, failed=checks))


def diagnosis(category, *paths, **more):
    return CiDiagnosis(category=category, cause="A tool is newer.", evidence="", paths=paths, **more)


@pytest.mark.parametrize(
    ("kind", "fields", "is_answered"),
    [
        ("merged", {"commit": "v1"}, True),
        ("merge", {"commit": "theirs"}, True),
        ("ci", {"ci": CiReport(commit="v1")}, True),
        ("ci", {"ci": CiReport(commit="v1", failed=[FailedCheck(name="lint")])}, False),
    ],
)
def test_a_stop_that_is_answered_while_the_pm_reads_a_comment_does_not_come_back(kind, fields, is_answered):
    base = {"branch": "main", "commit": "0", "recipe": {"environments": [{"test": "t"}], "source": "rules"}}
    step = Step(snapshot(status="running").but(change={"shipped": "v1", "base": base | {"baseline": {}}}), NOW)
    ask(step, "ci", "Stopped: CI still fails.", [], {})
    wake_for_feedback(step)

    (note_commits if kind == "merge" else note_news)(step, news(kind, **fields))

    assert (step.state.progress.woken_from is None) == is_answered


@pytest.mark.parametrize(
    ("story", "stops"),
    [
        ("stop close commit reopen", set()),
        ("close stop commit reopen", set()),
        ("close commit stop reopen", set()),
        ("stop close commit comment reopen", set()),
        ("commit stop", set()),
        ("stop close reopen", {"l2_blocked"}),
        ("stop close commit", {"paused", "l2_blocked"}),
    ],
)
def test_a_commit_lifts_a_stop_whenever_it_came_but_not_while_the_issue_is_closed(story, stops):
    step = Step(snapshot(status="running"), NOW)
    happenings = {
        "stop": lambda: ask(step, "ci", "Stopped: CI still fails.", [], {}),
        "close": lambda: close(step, news("closed", addressed=False)),
        "commit": lambda: note_commits(step, news("merge", commit="theirs")),
        "comment": lambda: act(step, GiveFeedback(text="Pushed a fix.", addressed=False), news("comment")),
        "reopen": lambda: reopen(step, news("reopened", addressed=False)),
    }

    for name in story.split():
        happenings[name]()

    assert (step.state.unsettled_stops, step.state.project.at_work) == (stops, not stops)


async def test_the_base_is_blamed_only_where_it_was_seen_to_fail_and_a_suggestion_lifts_a_stop(
    change, script, monkeypatch
):
    project = await change()
    script["bug-triager/ci"] = diagnosis("base")
    lint, docs = FailedCheck(name="lint"), FailedCheck(name="docs", base_details="")

    await fail(project, lint, docs)
    assert [each.headline for each in project.folder.notices()[-2:]] == [
        "`docs` fails on `main` too, so this pull request leaves that alone. A tool is newer.",
        "`lint` failed: A tool is newer. It may be the base's fault, but was not seen to fail there. Nothing was "
        "changed, and until it passes, this stays a draft.",
    ]
    assert project.state.progress.pull.is_red
    assert not (await fail(project, docs)).state.progress.pull.is_red

    script["bug-triager/ci"] = [diagnosis("change", slugs.CODE_PATH, command=each) for each in ("lint", "")]
    script["coder/fix_ci"] = CannotRepair(reason="I see no way.")
    with monkeypatch.context() as patch:  # which the role is told, as it is of any command that can't be run
        patch.setattr(Product, "run", AsyncMock(side_effect=InstallFailed("The install failed")))
        assert (await fail(project, lint)).outcome == "l2_blocked"

    script["pm/threads"] = ThreadAnswers(threads=[{"thread": 1}])
    words, commit = "This should do:\n```suggestion\n# Slugs\n```", project.state.change.shipped
    comment = LineComment(thread="t", text=words, path="README.md", first_line=1, last_line=1, commit=commit)
    await tell(project, "comment", review=Review(comments=[comment]))

    assert project.file("README.md").startswith("# Slugs")
    assert [each.headline[:10] for each in project.folder.notices() if each.reply_to == "t"] == ["Applied in"]
    assert project.shipped.review.is_behind


@pytest.mark.extended
@pytest.mark.parametrize(("sandboxed", "files"), [(True, BY_EXIT_CODE)])
async def test_a_base_on_which_the_tests_give_no_baseline_has_not_fixed_the_issue(change, library):
    project = await change()
    assert (project.statuses, project.shipped.review.is_behind) == ({"R1": "proven"}, False)

    await tell(project, "base", commit=library.commit({slugs.CODE_PATH: slugs.CODE.replace("Turns", "Makes")}, "Word"))

    assert project.outcome == "shipped", project.told
