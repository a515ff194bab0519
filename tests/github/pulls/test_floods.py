"""A backlog's replies arrive on GitHub beside their comments, and once, whenever DevLoop is killed."""

import re

import pytest

from devloop.api import NoChange, ThreadAnswers
from devloop.testing import library as slugs
from tests.engine.parts import Held
from tests.github.pulls.conftest import open_issue, said
from tests.github.site import until

pytestmark = pytest.mark.extended


def _answer_comments(request):
    asked = re.findall(r"(\[comment \d+\]) \w+ wrote:\n```\nWhy (\d+)", request.prompt)
    return NoChange(reply="\n".join(f"{mark} Because {number}." for mark, number in asked))


def _answer_threads(request):
    asked = enumerate(re.findall(r"Why (\d+)", request.prompt.partition("# A review")[2]), 1)
    return ThreadAnswers(threads=[{"thread": thread, "reply": f"Because {number}."} for thread, number in asked])


def _reasons(comments):
    return [found for each in said(comments) if (found := re.findall(r"Because (\d+)", each))]


@pytest.mark.timeout(600)
async def test_each_reply_is_posted_once_with_a_crash_at_each_step_and_write(stage, repo, script):
    github, issue, seen = stage.github, await open_issue(stage, repo), set()
    [pull] = repo.pulls
    script["pm/replan"], script["pm/threads"] = [thanks := Held(NoChange()), _answer_comments], _answer_threads

    async def heard(saying):
        """Waits until it is feedback, so that each review is a message of its own."""
        before, made = len(stage.state.progress.feedback), await saying
        await until(lambda: thanks.asked and len(stage.state.progress.feedback) > before)
        return made

    def crash_once(key):
        if key not in seen and stage.crash():
            seen.add(key)

    def on_call(call):
        if call.method == "POST" and call.status < 300 and "Because" in str(call.body):
            crash_once((call.path, call.body))

    await heard(github.comment(issue, "Thanks!"))
    for number in range(6):
        await heard(github.comment(pull if number % 2 else issue, f"Why {number}?"))
    reviews = [
        await heard(github.review(pull, comments=[(slugs.TEST_PATH, 1, f"Why {number}?")], by="bob" * (number % 2)))
        for number in range(6, 12)
    ]
    github.observers.append(on_call)
    stage.after_each_step = lambda: (left := len(stage.state.progress.feedback)) < 13 and crash_once(left)
    thanks.let_go()
    await stage.rest()

    assert (_reasons(issue.comments), _reasons(pull.comments)) == ([["0", "2", "4"]], [["1", "3", "5"]])
    assert [_reasons(pull.replies_to(each.comments[0])) for each in reviews] == [[[str(n)]] for n in range(6, 12)]
    assert (stage.state.progress.calls["pm/replan"], stage.state.progress.calls["pm/threads"]) == (2, 1)
    assert stage.crashes == 3 + 8  # after each call, and after each reply
