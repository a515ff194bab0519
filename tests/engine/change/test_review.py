"""A reviewer must show what it claims. Its commands run in the real sandbox, and the library's tests in process."""

import pytest

from devloop.api import Challenge, Coverage, NoChange, Objection, Review
from devloop.engine.review.runs import Run, compared, is_as_expected
from devloop.engine.services import Options
from devloop.github.text.change import description
from devloop.records.jobs import CommandResult
from devloop.records.state.project import Usage
from devloop.testing import library as slugs
from devloop.testing.scripted import ModelReply, ToolCall, reply, submit

LIMITED = slugs.FIXED.replace("    return", '    if len(title) > 20:\n        raise ValueError("too long")\n    return')
LONG_TITLE = "A perfectly ordinary title"


def objection(title, shows, **more):
    command = f"python -S -c 'import slugs; print(slugs.slugify(\"{title}\"))'"
    return Objection(problem=f"“{title}” gets no right slug.", path="slugs.py", command=command, shows=shows, **more)


TOO_LONG = objection(LONG_TITLE, "ValueError: too long")


def regression_test(title, slug):
    tests = slugs.NEW_TESTS + slugs.method("objection", title, slug)
    return slugs.writes_tests(tests, Coverage(tests={"FIX1": [slugs.named("objection")]}))


@pytest.fixture
def limited(begin, script):
    """The Coder adds a limit that refuses what used to work, and the Reviewer objects once."""
    script["coder/implement"] = slugs.codes(LIMITED)
    script["reviewer"] = [Review(objections=[TOO_LONG]), Review()]
    script["tester/regression"] = regression_test(LONG_TITLE, "a-perfectly-ordinary-title")


def text_of(project):
    return description(project.shipped, Usage())


async def test_a_regression_is_shown_old_beside_new_and_gets_a_test_and_a_repair(change, script, model, limited):
    script["reviewer"] = [
        reply(ToolCall("run", {"command": TOO_LONG.command, "on": "unchanged"}), submit(Review())),
        Review(objections=[TOO_LONG]),
        Review(),
    ]
    script["coder"] = slugs.codes(message="Take the limit out")

    project = await change()

    _, after_the_run, again = (each for each in model.requests if each.call.role == "reviewer")
    assert after_the_run.latest.startswith("Old:\na-perfectly-ordinary-title\n\nNew:\nTraceback")
    [bug] = project.state.bugs.values()
    assert (bug.source, bug.status) == ("review", "verified")
    assert "On the old code it prints:\na-perfectly-ordinary-title\n\nOn the new code it prints:" in bug.detail
    assert [each.call.role for each in model.requests[-3:]] == ["tester", "coder", "reviewer"]
    assert project.history == [slugs.PLAN.title, "Take the limit out"]
    assert project.file("slugs.py") == slugs.FIXED
    assert "test_objection" in project.file(slugs.TEST_PATH)
    tester, coder, _ = model.requests[-3:]
    assert all(LIMITED.strip() in each.prompt for each in (tester, coder))
    assert "Review only this" in again.prompt
    assert "-    if len(title) > 20:" in again.prompt
    assert '0-9]", "-"' not in again.prompt
    assert project.shipped.is_proven
    assert f"Found and fixed: {TOO_LONG.problem}" in text_of(project)


async def test_a_review_may_come_with_the_probes_that_bear_it_out(change, script, model):
    probe = ToolCall("run", {"command": objection("Hello World", "-").command, "on": "unchanged"})
    script["reviewer"] = reply(probe, submit(Review()))

    project = await change()

    assert project.shipped.review.reviewers == ["reviewer"]
    assert [each.call.role for each in model.requests].count("reviewer") == 1


@pytest.mark.parametrize(
    ("on", "new", "old", "is_expected"),
    [
        ("new", (0, ""), None, True),
        ("new", (0, "Traceback"), None, False),
        ("new", (1, ""), None, False),
        ("unchanged", (0, "a"), (0, "a"), True),
        ("unchanged", (0, "a"), (0, "b"), False),
        ("unchanged", (1, "a"), (1, "a"), False),
        ("unchanged", (0, "a"), None, False),
        ("both", (0, "a"), (0, "a"), False),
    ],
)
def test_any_other_result_of_a_probe_must_be_read(on, new, old, is_expected):
    runs = (each and CommandResult(exit_code=each[0], output=each[1]) for each in (new, old))

    assert is_as_expected(Run(command="probe", on=on), *runs) == is_expected


def test_lines_that_old_and_new_both_print_are_shown_once():
    same = "the same line, which is long enough to be worth leaving out"
    new, old = (CommandResult(exit_code=0, output=f"{same}\n{word}") for word in ("new", "old"))

    assert compared(new, old).split("\n")[1:] == [f" {same}", "-old", "+new"]


async def test_a_fix_that_misses_the_other_order_is_objected_to_in_peoples_words(change, script):
    script["coder/implement"] = slugs.codes(slugs.CODE.replace("title.lower()", 'title.lower().replace(", ", " ")'))
    other_order = objection("Hello ,World", "hello--world", quote="Slugs have double hyphens")
    script["reviewer"] = [Review(objections=[other_order]), Review()]
    script["tester/regression"] = regression_test("Hello ,World", "hello-world")
    script["coder"] = slugs.codes()

    project = await change()

    assert [(each.status, each.old_output) for each in project.shipped.review.defects] == [("fixed", "hello--world")]


async def test_an_objection_that_its_command_does_not_show_is_a_remark_and_costs_no_round(change, script, model):
    unshown = [
        objection("a, b", "a--b"),
        objection("Café", "caf"),
        objection("x", "wrong", quote="double hyphens").but(command="echo wrong"),
        objection("y", "y").but(path="../other.py"),
    ]
    script["reviewer"] = Review(objections=unshown, remarks=["@ann should close #1."])

    project = await change()

    assert "objections.0: its command does not print what was said" in model.requests[-1].latest
    assert (project.modes("coder"), project.modes("tester"), project.state.bugs) == (["implement"], ["write"], {})
    assert [remark.partition(":")[0] for remark in project.shipped.review.remarks[1:]] == [
        "Not confirmed, since its command does not print what was said",
        "Not confirmed, since the old code does the same, and it quotes no words that ask for anything else",
        "Not confirmed, since its command prints the same without the file at fault",
        "Not confirmed, since the new code has no such file",
    ]
    assert project.shipped.is_proven
    assert "@ann" not in text_of(project)
    assert "#1" not in text_of(project)


@pytest.mark.parametrize(
    ("replies", "why"),
    [
        ({"coder": slugs.codes(LIMITED)}, "The repair did not pass the tests."),
        ({"tester/regression": Coverage(tests={}, untested={"FIX1": "It is meant."})}, "fails for it. It is meant."),
    ],
)
async def test_a_repair_that_fails_leaves_the_green_version_as_a_draft(change, script, limited, replies, why):
    for key, line in replies.items():
        script[key] = line

    project = await change(retry_budget=1)

    assert project.history == [slugs.PLAN.title]
    assert not project.shipped.is_proven
    assert why in project.shipped.not_proven[0]
    assert TOO_LONG.command in text_of(project)
    assert [bug.source for bug in project.state.bugs.values() if bug.status in ("open", "verified")] == ["review"]


async def test_objections_cost_two_rounds_at_most(change, script, limited):
    def passing_only(*titles):
        return slugs.codes(LIMITED.replace("> 20", f"> 20 and title not in {titles}"))

    one, two = "One more title that is long", "Two more titles that are long"
    first = slugs.NEW_TESTS + slugs.method("one", one, one.lower().replace(" ", "-"))
    second = first + slugs.method("two", two, two.lower().replace(" ", "-"))
    script["tester/regression"] = [
        slugs.writes_tests(first, Coverage(tests={"FIX1": [slugs.named("one")]})),
        slugs.writes_tests(second, Coverage(tests={"FIX2": [slugs.named("two")]})),
    ]
    script["coder"] = [passing_only(one), passing_only(one, two)]

    project = await change()

    assert project.modes("tester") == ["write", "regression", "regression"]
    assert project.shipped.not_proven[0].endswith("No round of repairs was left.")
    assert [bug.status for bug in project.state.bugs.values()] == ["open"]


@pytest.mark.parametrize("line", [ModelReply("No such model.", status=404), reply(text="Looks fine.")])
async def test_a_reviewer_that_fails_loses_no_version_and_the_reader_is_told(change, script, logs, line):
    script["reviewer"] = line

    project = await change()

    assert "The Reviewer did not review this: " in text_of(project)
    assert "went over this code" not in text_of(project)


@pytest.mark.parametrize(
    ("options", "files"),
    [
        (Options(review=False), {}),
        (Options(), {".github/devloop.yml": slugs.FILES[".github/devloop.yml"] + "review: No\n"}),
    ],
)
async def test_reviews_can_be_turned_off(change):
    project = await change()

    assert (project.calls("reviewer"), project.shipped.review) == ([], None)


@pytest.mark.parametrize("quote", ["", "words that nobody said", "It should give `hello-world`."])
async def test_a_challenge_goes_to_the_pm_if_people_contradict_the_decision_and_else_to_them(change, script, quote):
    script["reviewer"] = Review(challenges=[Challenge(decision="A run of hyphens", reason="Too bold.", quote=quote)])
    script["pm/replan"] = NoChange()

    project = await change()

    assert project.modes("pm") == ["plan", "replan"][: 1 + ("hello" in quote)]
    assert project.shipped.decisions == [f"{slugs.PLAN.decisions[0]} (Questioned: Too bold.)"]
