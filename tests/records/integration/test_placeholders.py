"""Fresh values, and the rules for steps that use them or a browser."""

import pytest

from devloop.records.design.checks import case_problems
from devloop.records.integration.placeholders import with_fresh_values
from tests.environments.releases import case
from tests.stacks.examples import design, unit

FRESH = case(
    "fresh",
    {"call": "POST /{{word1}}", "body": {"n": "{{number1}}", "words": "{{word1}} {{ word2 }} {{step1.id}}"}},
    {"call": "$ echo '{{number1}}'", "expect": {"status": 0, "stdout": "{{number1}}"}},
    {"call": "CLICK {{word2}}", "expect": {"status": 200, "text": "{{word1}}"}},
)


def test_a_fresh_value_is_the_same_throughout_its_case_and_follows_from_the_seed():
    filled = with_fresh_values(FRESH, "a")

    post, echo, click = filled.steps
    number, (one, other, earlier) = post.body["n"], post.body["words"].split()
    assert (post.call, click.call, click.expect.text, earlier) == (
        f"POST /{one}",
        f"CLICK {other}",
        one,
        "{{step1.id}}",
    )
    assert (echo.call, echo.expect.stdout) == (f"$ echo '{number}'", str(number))
    assert (one != other, 100 <= number <= 999) == (True, True)
    assert with_fresh_values(FRESH, "a") == filled != with_fresh_values(FRESH, "b")


@pytest.mark.parametrize(
    ("steps", "problem"),
    [
        (["GET /notes/{{word1}}", "OPEN /", {"call": "FILL Title", "body": "{{word1}}"}, "CLICK Add"], ""),
        (["GET /notes/{{word1.id}}"], "is not a placeholder"),
        (["OPEN /nowhere"], "no contract exports GET /nowhere"),
        (["GET /", "CLICK Add"], "OPEN one in an earlier step"),
        (["OPEN /", "FILL Title"], "its text in `body`"),
        ([{"call": "OPEN /", "expect": {"status": 200, "json": {}}}], "say in expect.text"),
        ([{"call": "GET /", "expect": {"status": 200, "text": "a"}}], "only a page has expect.text"),
    ],
)
def test_a_step_that_cannot_be_played_is_explained(steps, problem):
    plan = design(unit("app-be", "service", routes=["/", "/notes/{id}"]))

    said = " ".join(case_problems(plan, case("a", *steps)))

    assert problem in said if problem else said == ""
