import pytest

from devloop.records.design.checks import pages_problems
from tests.stacks.examples import design, unit

ROUTES = unit("notes-be", routes=["/notes"])
ENTRY = unit("app-be", "service", needs=["notes-be"])
PAGES = unit("notes-fe", "pages", routes=["/"])


def problems(*units):
    plan = design(*units)
    return [problem for each in plan.units for problem in pages_problems(each, plan)]


@pytest.mark.parametrize("needs", [[], ["notes-be"], ["app-be"]])
def test_pages_may_call_a_library_with_routes_or_the_entry(needs):
    assert problems(ROUTES, PAGES.but(depends_on=needs), ENTRY) == []


@pytest.mark.parametrize(
    ("units", "problem"),
    [
        ([PAGES], "make the entry a service"),
        ([PAGES.but(id="notes-be"), ENTRY], "ends in -fe"),
        ([unit("notes-fe", "pages"), ENTRY], "list each page"),
        ([PAGES.but(exports={"http": [{"method": "POST", "path": "/"}]}), ENTRY], "POST / is no page"),
        ([unit("notes-db"), PAGES.but(depends_on=["notes-db"]), ENTRY], "remove notes-db"),
    ],
)
def test_pages_that_could_not_be_served_say_why(units, problem):
    [found] = problems(*units)
    assert problem in found
