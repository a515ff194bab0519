import pytest
from lxml import html as lxml_html

from devloop.documents.sdd_page import contract_hashes, render_sdd, sdd_diff, sdd_problems
from devloop.records.base import digest
from devloop.records.logs import Diff
from tests.documents.samples import ADD, APP, BOOKS, case, route, sdd, unit


def page(rev=1, title="Shelf", **changes):
    return render_sdd(sdd(rev, **changes), title)["sdd.html"]


def books_hash(**changes):
    return contract_hashes(page(units=[BOOKS | changes, APP, unit("a-db"), unit("b-db")]))["books-be"]


def test_each_unit_has_a_section_with_its_dependencies_and_origin():
    document = render_sdd(sdd(3).but(derived_from={"books-be": 1, "app-be": 3}), "Shelf")["sdd.html"]
    sections = lxml_html.fromstring(document).xpath("//section[@data-unit]")
    assert [[each.get(f"data-{name}") for name in ("unit", "depends", "derived-from")] for each in sections] == [
        ["books-be", "", "prd@rev1"],
        ["app-be", "books-be", "prd@rev3"],
    ]
    assert sdd_problems(document) == []


def test_hashes_never_change_between_versions_of_devloop():
    """If this fails, an upgrade would rebuild every unit of every project."""
    assert contract_hashes(page()) == {"books-be": "sha256:72ad1e2bcea9c89b", "app-be": "sha256:969c4c9e00a136df"}


def test_a_hash_is_made_of_the_units_own_data_alone():
    contract = '{\n  "stack": "python",\n  "runtime": {\n    "kind": "library"\n  },\n  "exports": {}\n}'
    expected = digest("books-be", "The books-be unit.", contract, "AC1", "It does its part.")
    assert books_hash(exports={}) == expected


@pytest.mark.parametrize(
    "change",
    [
        {"summary": "Something else."},
        {"depends_on": ["a-db"]},
        {"stack": "node"},
        {"runtime": {"kind": "library", "env": [{"name": "LIMIT", "description": "Loans"}]}},
        {"acceptance": [{"id": "AC1", "text": "It does  its part."}]},
        {"exports": {"http": [route("POST /books", 201, 400), route("GET /books/{id}", 200, 404)]}},
        *({"exports": BOOKS["exports"] | {name: ["x"]}} for name in ("api", "tables", "events")),
        {"exports": BOOKS["exports"] | {"ts_types": "type Id = number"}},
    ],
)
def test_any_change_to_a_unit_changes_its_hash_and_no_other(change):
    before, after = contract_hashes(page()), contract_hashes(page(units=[BOOKS | change, APP, unit("a-db")]))
    assert [name for name in before if before[name] != after[name]] == ["books-be"]


def test_what_changes_no_work_changes_no_hash():
    assert contract_hashes(page(7, "Renamed", units=[APP, BOOKS], cases=[case(ADD)])) == contract_hashes(page())
    assert contract_hashes(page().replace(b"<b>", b"\n <i><b>").replace(b"</b>", b"</b></i>")) == contract_hashes(
        page()
    )
    assert books_hash(depends_on=["a-db", "b-db"]) == books_hash(depends_on=["b-db", "a-db"])
    assert books_hash(exports={"http": [route("POST /books", 422, 201), BOOKS["exports"]["http"][1]]}) == books_hash()
    assert books_hash(acceptance=[BOOKS["acceptance"][0] | {"requirements": ["R7"]}]) == books_hash()


def test_the_diff_names_units_and_sections():
    old = page(units=[BOOKS, APP, unit("fines-be")])
    new = page(2, units=[BOOKS | {"summary": "New."}, APP, unit("loans-be")], cases=[case(ADD)])
    assert sdd_diff(old, new) == Diff(
        sections_added=["#loans-be"],
        sections_changed=["#books-be", "#case:lend", "#overview"],
        sections_removed=["#fines-be"],
        units_added=["loans-be"],
        units_changed=["books-be"],
        units_removed=["fines-be"],
    )
    assert sdd_diff(page(1), page(2)) == Diff()
    assert sdd_diff(None, page()).units_added == ["app-be", "books-be"]


@pytest.mark.parametrize(
    ("old", "new", "problem"),
    [
        (b"data-unit=", b"data-x=", "sdd.html has no unit section"),
        (b'class="contract"', b"", "books-be lacks a contract"),
        (b'class="acceptance"', b"", "books-be lacks acceptance criteria"),
        (b"prd@rev1", b"prd", "books-be lacks data-derived-from"),
        (b'data-depends=""', b"", "books-be lacks data-depends"),
        (b'data-depends=""', b'data-depends="x-be"', "x-be, which is not a unit"),
        (b'data-depends=""', b'data-depends="app-be"', "in a cycle"),
        (b'data-unit="app-be"', b'data-unit="books-be"', "books-be has 2 sections"),
    ],
)
def test_a_page_that_breaks_a_rule_is_refused(old, new, problem):
    assert problem in "\n".join(sdd_problems(page().replace(old, new)))


def test_an_invalid_page_is_never_returned():
    with pytest.raises(ValueError, match="books-be, which is not a unit"):
        page(units=[APP])


def test_the_markdown_twin_draws_the_graph_and_lists_what_was_loosened():
    loosened = sdd().but(loosened=[{"case": "fines", "quote": "No more fines"}])
    tree = render_sdd(loosened, "Shelf")
    graph = '```mermaid\nflowchart TD\n  u1["books-be<br>library"]\n  u2["app-be<br>service"]\n  u2 --> u1\n```'
    assert graph in tree["DESIGN.md"].decode()
    assert b"| `GET /books/{id}` | 200, 404 |" in tree["DESIGN.md"]
    assert all(b"No more fines" in content for content in tree.values())
