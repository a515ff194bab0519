import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from devloop.records.design.checks import MAX_UNITS, design_problems
from tests.documents.samples import ADD, APP, BOOKS, SERVICE, case, design, prd, route, step, unit

ROUTES = [
    *BOOKS["exports"]["http"],
    route("GET /books/new", 302),
    route("GET /covers/{name}.png", 200, "4XX"),
    route("GET /static/{file:path}", 200, "default"),
]


def problems(**changes):
    return design_problems(design(**changes), prd())


def with_books(**changes):
    return {"units": [BOOKS | changes, APP]}


def with_app(**changes):
    return {"units": [BOOKS, APP | changes]}


def with_route(extra):
    return with_books(exports={"http": [*ROUTES, extra]})


def second_step_problems(second):
    return problems(**with_books(exports={"http": ROUTES}), cases=[case(ADD, second)])


def test_a_sound_design_has_no_problems():
    assert problems() == []


def test_a_page_need_not_say_that_it_answers_200():
    pages = unit("books-fe", route("GET /"), runtime={"kind": "pages"})

    assert problems(units=[BOOKS, APP, pages], cases=[case(ADD, step("OPEN /", 200, "books-fe"))]) == []


def test_each_service_has_its_own_health_route_and_need_not_export_it():
    assert problems(**with_books(runtime=SERVICE, exports={"http": [*ROUTES, route("GET /health", 200)]})) == []
    assert problems(**with_app(exports={}), cases=[case(step("GET /health", 200, "app-be"))]) == []


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        (with_books(depends_on=["app-be"]), "in a cycle"),
        (with_books(depends_on=["x-db"]), "books-be depends on x-db, which is not a unit"),
        ({"entry": "x-be"}, "entry: x-be is not a unit"),
        ({"units": [BOOKS, APP, unit("x-db"), unit("x-db")]}, "units: x-db is used 2 times"),
        ({"cases": [case(ADD), case(ADD)]}, "cases: lend is used 2 times"),
        (with_books(acceptance=BOOKS["acceptance"] * 2), "unit books-be: acceptance: AC1 is used 2 times"),
        (with_app(depends_on=[]), "unit books-be is never used"),
        ({"cases": [case(ADD) | {"requirements": []}]}, "requirement R2 is not covered"),
        ({"cases": [case(ADD) | {"requirements": ["R2", "R9"]}]}, "case lend: the PRD has no requirement R9"),
        (with_app(runtime=SERVICE | {"health": "health"}), "unit app-be: a service needs runtime.health"),
        (with_app(runtime={"kind": "library"}), "step 1: HTTP calls go to the entry, but app-be is a library"),
        (with_route(route("GET /x")), "GET /x lists no status"),
        (with_route(route("GET /x", "default")), "GET /x lists no status"),
        (with_route(route("GET /x", 200, "400/404")), "has 400/404 in `responses`"),
        (with_route(route("GET /x/:id", 200)), "write a parameter as {name}"),
        (with_app(exports={"http": [route("GET /books/{key}", 200)]}), "more than once, by books-be and app-be"),
    ],
)
def test_a_faulty_design_is_told_why(changes, problem):
    assert problem in "\n".join(problems(**changes))


def test_a_table_has_one_owner():
    books = BOOKS | {
        "exports": BOOKS["exports"] | {"tables": ["CREATE TABLE books (id)", "CREATE INDEX i ON books (id)"]}
    }
    app = APP | {"exports": {"tables": ['create table if not exists "Books"(id)']}}
    [found] = problems(units=[books, app])
    assert found.startswith("table books is exported more than once")


def test_there_is_a_limit_on_units():
    extras = [unit("x" * (1 + n // 26) + chr(97 + n % 26) + "-db") for n in range(MAX_UNITS - 1)]
    app = APP | {"depends_on": ["books-be", *(each["id"] for each in extras[1:])]}
    assert problems(units=[BOOKS, app, *extras[1:]]) == []
    assert problems(units=[BOOKS, app, *extras]) == ["the design has 101 units; merge them into 100 at most"]


@pytest.mark.parametrize(
    "second",
    [
        step("GET /books/7?full=1&next=/a/b", 404),
        step("GET /books/new", 302),
        step("GET /covers/{{ step1.cover.name }}.png", 410),
        step("GET /static/css/site.css", 500),
        step("GET {{step1.url}}", 200),
        step("GET /nothing", 404),
        step("DELETE /books", 405),
        step("POST /books", 201, body={"title": "{{7*7}}"}, headers={"X": "Bearer {{step1.token}}"}),
        step("GET /books/1", 200, json={"$schema": {"$pattern": "^{{step1.id}}$"}, "$length": "{{step1.n}}"}),
        step("$ ./run list", 0, stdout={"$contains": "Emma"}),
    ],
)
def test_steps_that_the_contracts_allow(second):
    assert second_step_problems(second) == []


@pytest.mark.parametrize(
    ("second", "problem"),
    [
        (step("GET /authors", 200), "no contract exports GET /authors; add it, or call one of the routes of books-be"),
        (step("PUT /books/1", 200), "no contract exports PUT /books/1"),
        (step("GET /books/1/loans", 200), "no contract exports"),
        (step("GET /books/", 200), "no contract exports"),
        (step("POST /{{step1.id}}", 201), "no contract exports"),
        (step("POST /books", 404), "it expects 404, but POST /books lists only 201, 422"),
        (step("GET /books/new", 200), "GET /books/new lists only 302"),
        (step("GET /books/1", 404, "app-be"), "exported by books-be, not app-be"),
        (step("GET /books/1", 200, "x-be"), "x-be is not a unit"),
        (step("add_book()", 200), "must be a method and a path"),
        (step("GET /books/{{step2.id}}", 200), "{{step2.id}} must refer to an earlier step"),
        (step("POST /books", 201, body=[{"a": "{{step0.id}}"}]), "steps count from 1"),
        (step("GET /books/{{step1.items[0].id}}", 404), "write it like {{step1.items.0.id}}"),
        (step("GET /books/1", 200, json="{{steps.1.id}}"), "is not a placeholder"),
        (step("GET /books/1", 200, json={"id": {"$type": "int"}}), "expect.json.id: $type takes one of string"),
        (step("GET /books/1", 200, json=[{"$regex": "a"}]), "expect.json[0]: $regex is not a matcher"),
        (step("GET /books/1", 200, json={"$contains": {"$pattern": "(?=a)"}}), "no look-around"),
        (step("GET /books/1", 200, json={"$length": True}), "$length takes a whole number"),
        (step("GET /books/1", 200, json={"$absent": True}), "as the value of a field"),
        (step("GET /books/1", 200, stdout="x"), "an HTTP call has no stdout"),
        (step("$ ./run", 404), "404 is no exit code"),
        (step("$  ", 0), "the command is empty"),
        (step("$ ./run", 0, stdout={"a": 1}), "use expect.json"),
    ],
)
def test_a_faulty_step_is_named_with_its_fix(second, problem):
    [found] = second_step_problems(second)
    assert found.startswith("case lend, step 2: ")
    assert problem in found


TEXT = st.lists(st.sampled_from([*"/{}*[]?%(\\$.\0é", "{id}", "{{step1.a}}", "a"]), max_size=6).map("".join)
IDS = st.sampled_from(["a-be", "b-be", "c-db"])
KEYS = st.sampled_from(["a", "$type", "$pattern", "$length", "$unordered", "$absent"])
JSON = st.recursive(st.none() | st.integers() | TEXT, lambda v: st.lists(v) | st.dictionaries(KEYS, v), max_leaves=4)
UNITS = st.builds(
    unit,
    IDS,
    st.builds(route, TEXT.map("GET /{}".format), TEXT),
    depends_on=st.lists(IDS, max_size=2),
    runtime=st.fixed_dictionaries({"kind": st.sampled_from(["service", "library"]), "health": st.none() | TEXT}),
)
STEPS = st.builds(step, TEXT | TEXT.map("GET /{}".format), st.integers(), IDS, json=JSON)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(UNITS, min_size=1, max_size=3), IDS, STEPS)
def test_any_well_formed_design_gets_printable_messages(units, entry, only_step):
    found = problems(units=units, entry=entry, cases=[case(only_step)])
    assert found  # no generated route lists a status
    assert all(problem.isprintable() for problem in found)
