import pytest

from devloop.records.design.checks import pages_problems
from tests.stacks.examples import design, node_unit, unit, with_routes
from tests.stacks.node.examples import pages

ROUTES = unit("notes-be", routes=True)
ENTRY = unit("app-be", "service", needs=["notes-be", "notes-fe"])


def problems(*units):
    plan = design(*units)
    return [problem for each in plan.units for problem in pages_problems(each, plan)]


def test_pages_between_their_back_end_and_the_entry_are_sound():
    assert problems(ROUTES, with_routes(pages("notes-be"), "/", "/admin/", "/item.html"), ENTRY) == []


@pytest.mark.parametrize(
    ("units", "problem"),
    [
        ([pages()], "make the entry a service"),
        ([pages(), unit("app-be", "service")], "in its own depends_on"),
        ([pages().but(id="notes-be"), ENTRY], "ends in -fe"),
        ([node_unit("notes-fe", "pages"), ENTRY], "list each page"),
        ([with_routes(pages(), "/notes/{id}"), ENTRY], "GET /notes/{id} is no file"),
        ([with_routes(pages(), "/admin"), ENTRY], "GET /admin is no file"),
        ([unit("notes-db"), pages("notes-db"), ENTRY], "remove notes-db"),
        ([ROUTES, pages("notes-be"), ENTRY.but(stack="node")], "can't mount the routes of notes-be"),
    ],
)
def test_pages_that_could_not_be_served_say_why(units, problem):
    [found] = problems(*units)
    assert problem in found
