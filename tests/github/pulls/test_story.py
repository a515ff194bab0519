"""From an issue to the merge of its pull request, through red CI, a review and a base that moves."""

import re
from collections import Counter

import pytest

from devloop.api import CiDiagnosis, Coverage, Done, PlanRevision, ThreadAnswers
from devloop.github.api.markdown import marker_key
from devloop.testing import library as slugs
from tests.github.pulls.conftest import job_log, open_issue, said
from tests.publish import people

SLOPPY = slugs.FIXED.replace("import re\n", "import re  # TODO\n")
REVIEWED = slugs.FIXED.replace("(title):\n", '(title):\n    """Returns the slug."""\n')
SUGGESTED = REVIEWED[REVIEWED.index("def ") :]
SPELT = REVIEWED.replace("title.lower()", 'title.lower().replace("&", " and ")')
THEIRS = slugs.CODE.replace('.strip("-")', '.strip("-")[:60]')
RESOLVED = SPELT.replace('.strip("-")', '.strip("-")[:60]')
THEIR_TEST, OUR_TEST = slugs.method("long", "a" * 61, "a" * 60), slugs.method("ampersand", "A&B", "a-and-b")
DEF_LINE = slugs.FIXED.split("\n").index("def slugify(title):") + 1
ERROR = "slugs.py:1:1: error: a TODO is left"


@pytest.fixture(autouse=True)
def _replies(repo, script):
    """Each depends on its request alone, since a crash may have a request made again."""
    code = [slugs.codes(SLOPPY), slugs.codes(SPELT, message="Spell out ampersands")]
    ampersand = slugs.writes_tests(slugs.NEW_TESTS + OUR_TEST, Coverage(tests={"R2": [slugs.named("ampersand")]}))
    script["coder/implement"] = lambda request: code[request.call.ordinal - 1]
    script["tester/write"] = lambda request: [slugs.writes_tests(), ampersand][request.call.ordinal - 1]
    cause = "A `TODO` is left in `slugs.py`."
    script["bug-triager/ci"] = CiDiagnosis(
        category="change", cause=cause, evidence=ERROR, paths=[slugs.CODE_PATH], command="python -S lint.py"
    )
    script["coder/fix_ci"] = slugs.codes(slugs.FIXED, message="Drop a TODO")
    script["pm/threads"] = ThreadAnswers(
        threads=[{"thread": 1, "reply": "It gives an empty string."}, {"thread": 2, "requirements": ["R2"]}],
        revision=PlanRevision(change="Spell out &.", requirements=[{"id": "R2", "text": "& becomes and."}]),
    )
    script["tester/resolve"] = slugs.writes_tests(slugs.NEW_TESTS + OUR_TEST + THEIR_TEST, Done(summary="-"))
    script["coder/resolve"] = slugs.codes(RESOLVED)


async def play(stage, repo, model):
    github, drafts = stage.github, []

    async def rest():
        await stage.rest()
        drafts.append(pull.draft)
        github.clock.advance(3600)
        return pull.head_sha[:7]

    issue = await open_issue(stage, repo)
    [pull] = repo.pulls
    await github.run_job(repo, pull.head_sha, "lint", "failure", log=job_log("python lint.py", ERROR))
    fix = await rest()
    await github.run_job(repo, pull.head_sha, "lint", "success")
    await rest()
    comments = [
        (
            slugs.CODE_PATH,
            (DEF_LINE, DEF_LINE + 1),
            f"```suggestion\r\n{SUGGESTED.replace(chr(10), chr(13) + chr(10))}```",
        ),
        (slugs.TEST_PATH, 1, "What if the title has no letters?"),
        (slugs.CODE_PATH, 1, "Please spell out &."),
    ]
    review = await github.review(pull, state="changes_requested", comments=comments, by="bob")
    done = await rest()
    await github.commit(repo, {"NEWS": "Mine"}, branch=pull.head, message="Add news", by="bob")
    await rest()
    await github.commit(repo, {slugs.CODE_PATH: THEIRS, slugs.TEST_PATH: slugs.TESTS + THEIR_TEST}, message="Cut slugs")
    merge = await rest()
    await github.run_job(repo, pull.head_sha, "lint", "success")
    await rest()
    await github.merge(pull)
    await github.comment(pull, "Thanks!", by="bob")
    await rest()
    await github.comment(issue, "Released in 1.1.", by="bob")
    await rest()

    log = people.git(github.git_dir(repo), "log", "--first-parent", "--format=%h %s", "--abbrev=7", pull.head_sha)
    commits, subjects = zip(*(line.split(" ", 1) for line in log.split("\n")[-2::-1]), strict=True)
    files, applied = await github.files(repo), commits[2]
    assert subjects == (
        *(slugs.PLAN.title, "Drop a TODO", "Apply suggestions from code review", "Spell out ampersands"),
        *("Add news", "Merge branch 'main'"),
    )
    assert (files[slugs.CODE_PATH], files["NEWS"]) == (RESOLVED, "Mine")
    assert re.findall(r"def test_(\w+)", files[slugs.TEST_PATH])[2:] == ["runs_are_collapsed", "ampersand", "long"]
    makers = people.git(github.git_dir(repo), "log", "-1", "--format=%an <%ae>", commits[0])
    assert re.fullmatch(r"devloop\[bot\] <\d+\+devloop\[bot\]@users\.noreply\.127\.0\.0\.1>", makers)
    assert drafts == [True, *[False] * 7]
    assert said(pull.comments) == [
        f"`lint` failed: A `TODO` is left in `slugs.py`. {fix} should fix it. `python -S lint.py` failed before it, "
        "and passes now.",
        f"`main` had moved on, and conflicted in `slugs.py` and `tests/test_slugs.py`. {merge} merges it, and the "
        "whole change was tested again on top.",
    ]
    assert [said(pull.replies_to(first)) for first in review.comments] == [
        [f"Applied in {applied}, and the tests pass with it."],
        ["It gives an empty string."],
        [f"Done in {done}."],
    ]
    everything = [each for each in (*issue.comments, *pull.comments, *pull.line_comments) if each.by_app]
    assert max(Counter(marker_key(each.body) for each in everything).values()) == 1
    assert len({run.head_sha for run in repo.check_runs}) == len(repo.check_runs) == 5
    assert (len(repo.pulls), issue.state, stage.state.project.status) == (1, "closed", "shipped")
    assert {each.call.mode for each in model.requests if each.call.role == "pm"} == {"plan", "threads"}
    assert stage.state.progress.calls["pm/threads"] == 1
    assert stage.state.progress.calls["reviewer/examine"] == 2  # none for the fix for CI, or for the merge
    assert "showed no fault. That was before its latest commits." in pull.body
    return issue


async def test_a_pull_request_is_seen_through_to_its_merge(stage, repo, model):
    issue = await play(stage, repo, model)

    assert len(issue.app_comments) == 2  # the status, and the first version
    assert list(stage.engine.data_path.glob("**/draft/coder-*")) == []  # what was handed in needs no copy


@pytest.mark.extended
async def test_it_comes_to_the_same_end_while_a_third_of_the_calls_fail(stage, repo, model):
    flake = stage.github.flake(0.3, seed=1)

    await play(stage, repo, model)

    assert flake.hits > 50


@pytest.mark.extended
@pytest.mark.timeout(600)
async def test_it_comes_to_the_same_end_with_a_crash_at_each_write(stage, repo, model):
    """DevLoop is killed once each distinct write to GitHub has taken effect, and after each step of the follow-up."""
    seen, github = set(), stage.github

    def crash_once(key):
        if key not in seen and stage.crash():
            seen.add(key)

    def on_call(call):
        if call.method != "GET" and call.status < 300 and "/access_tokens" not in call.path:
            is_progress = call.method == "PATCH" and "/comments/" in call.path  # which each restart changes again
            crash_once((call.method, call.path, is_progress or call.body))

    def on_webhook(sent):
        if sent.payload["sender"]["type"] == "Bot" and sent.event in ("push", "pull_request"):  # git's, and GraphQL's
            crash_once(sent.id)

    github.observers.append(on_call)
    github.webhooks.observers.append(on_webhook)
    stage.after_each_step = lambda: crash_once(stage.state.progress.pull.to_line())

    await play(stage, repo, model)

    assert stage.crashes == len(seen) > 40
