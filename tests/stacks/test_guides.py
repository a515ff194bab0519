"""What a role is told of its stack, which it pays for in every request."""

import pytest

from devloop.engine.prompts import Prompts
from tests.stacks.examples import NODE, STACKS, node_unit, unit
from tests.stacks.node.examples import pages

SERVICE, LIBRARY = unit("accounts-be", "service"), unit("store-db")


def notes(subject, *dependencies):
    return Prompts().render("shared/dependencies", unit=subject, dependencies=dependencies)


@pytest.mark.parametrize("make", [unit, node_unit])
@pytest.mark.parametrize("kind", ["library", "service", "command"])
def test_a_coders_guide_is_short_even_when_all_of_it_applies(make, kind):
    details = {"routes": kind != "command", "api": ["f()"], "env": [{"name": "A", "description": ""}]}
    subject = make("order-history-fe", kind, needs=["accounts-be", "notes-fe"], **details)
    assert len(STACKS[subject.stack].guide("coder", subject) + notes(subject, SERVICE, pages("accounts-be"))) < 2900


def test_only_a_unit_that_needs_a_service_or_serves_pages_is_told_how():
    subject = unit("app-be", "service", needs=["accounts-be", "store-db", "notes-fe"])
    assert "_URL" not in STACKS["python"].guide("coder", subject) + NODE.guide("coder", subject)
    assert notes(subject, LIBRARY) == notes(pages("accounts-be"), SERVICE) == ""
    assert ("ACCOUNTS_BE_URL" in notes(subject, SERVICE), "_DIR" in notes(subject, SERVICE)) == (True, False)
    assert "NOTES_FE_DIR" in notes(subject, pages())
    assert ["forward" in notes(subject, SERVICE, each) for each in (pages(), pages("accounts-be"))] == [False, True]


@pytest.mark.parametrize(
    ("role", "subject", "expected"),
    [
        ("coder", node_unit("a-be"), set()),
        ("coder", node_unit("a-be", routes=True), {"mount(app)"}),
        ("coder", node_unit("a-be", "command"), {"node a_be.mjs"}),
        ("coder", pages(), {"/work/public/", "happy-dom"}),
        ("coder", node_unit("a-fe", "service"), {"happy-dom"}),
        ("tester", node_unit("a-be"), {'from "a_be"'}),
        ("tester", node_unit("a-be", "command"), {"cli.run"}),
        ("tester", node_unit("a-be", routes=True, api=["f()"]), {"api.restart", 'from "a_be"'}),
        ("tester", pages(), {"api.restart", "page.open"}),
    ],
)
def test_a_node_guide_holds_only_what_applies(role, subject, expected):
    for_coders = {"mount(app)", "node a_be.mjs", "/work/public/", "happy-dom"}
    topics = for_coders | {'from "a_be"', "cli.run", "api.restart", "page.open"}
    assert {topic for topic in topics if topic in NODE.guide(role, subject)} == expected
