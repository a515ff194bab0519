import pytest
from lxml import html as lxml_html

from devloop.documents.contract_hashes import contract_hashes
from devloop.documents.sdd.page import render_sdd, sdd_diff, sdd_problems
from devloop.records.base import digest
from devloop.records.logs import Diff
from tests.documents.samples import ADD, APP, BOOKS, case, design, route, sdd, unit


def page(rev=1, title="Shelf", **changes):
    return render_sdd(sdd(rev, **changes), title)["sdd.html"]


def hashes(rev=1, **changes):
    return contract_hashes(sdd(rev, **changes).design)


def diff(old, new):
    return sdd_diff(old.design, new.design, *(render_sdd(each, "Shelf")["sdd.html"] for each in (old, new)))


def books_hash(**changes):
    return hashes(units=[BOOKS | changes, APP, unit("a-db"), unit("b-db")])["books-be"]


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
    assert hashes() == {"books-be": "sha256:72ad1e2bcea9c89b", "app-be": "sha256:969c4c9e00a136df"}


def test_line_ends_and_white_space_around_a_text_change_no_hash():
    assert books_hash(summary=" One.\r\nTwo.\n") == books_hash(summary="One.\nTwo.") != books_hash()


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
    before, after = hashes(), hashes(units=[BOOKS | change, APP, unit("a-db")])
    assert [name for name in before if before[name] != after[name]] == ["books-be"]


def test_what_changes_no_work_changes_no_hash():
    assert hashes(7, units=[APP, BOOKS], cases=[case(ADD)]) == hashes()
    assert books_hash(depends_on=["a-db", "b-db"]) == books_hash(depends_on=["b-db", "a-db"])
    assert books_hash(exports={"http": [route("POST /books", 422, 201), BOOKS["exports"]["http"][1]]}) == books_hash()
    assert books_hash(acceptance=[BOOKS["acceptance"][0] | {"requirements": ["R7"]}]) == books_hash()


def test_the_diff_names_units_and_sections():
    old = sdd(units=[BOOKS, APP, unit("fines-be")])
    new = sdd(2, units=[BOOKS | {"summary": "New."}, APP, unit("loans-be")], cases=[case(ADD)])
    assert diff(old, new) == Diff(
        sections_added=["#loans-be"],
        sections_changed=["#books-be", "#case:lend", "#overview"],
        sections_removed=["#fines-be"],
        units_added=["loans-be"],
        units_changed=["books-be"],
        units_removed=["fines-be"],
    )
    assert diff(sdd(1), sdd(2)) == Diff()
    assert sdd_diff(None, sdd().design, None, page()).units_added == ["app-be", "books-be"]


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


def test_the_markdown_twin_draws_the_graph_in_words_and_the_page_lists_what_was_loosened():
    loosened = sdd().but(loosened=[{"case": "fines", "quote": "No more fines"}])
    loosened = loosened.but(design=design(name="shelf", units=[BOOKS | {"paths": ['src/"books".py']}, APP]))
    tree = render_sdd(loosened, "Shelf")
    nodes = 'u1["src/#34;books#34;.py<br>library"]\n  u2["shelf<br>service"]'
    graph = f"```mermaid\nflowchart TD\n  {nodes}\n  u2 --> u1\n```"
    assert graph in tree["DESIGN.md"].decode()
    assert b"| `GET /books/{id}` | 200, 404 |" in tree["DESIGN.md"]
    assert (b"No more fines" in tree["sdd.html"], b'### `src/"books".py`' in tree["DESIGN.md"]) == (True, True)
