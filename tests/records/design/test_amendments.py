"""Parts of a unit, or of the PRD, change without the rest being written again."""

import pytest

from devloop.records.design.model import DesignPatch
from devloop.records.design.patch import patch_problems, patched
from devloop.records.errors import Rejected
from devloop.records.prd.checks import revision_problems
from devloop.records.prd.model import PrdRevision
from tests.documents.samples import APP, BOOKS, design, prd, revised, route

DESIGN = design(units=[BOOKS | {"exports": BOOKS["exports"] | {"api": ["a()", "b()"], "ts_types": "Book"}}, APP])


def patch(id="books-be", **amendment):
    return DesignPatch(summary="A change", amended_units=[{"id": id, **amendment}])


def feature(name, **requirements):
    return {"name": name, "requirements": [{"id": id, "text": text} for id, text in requirements.items()]}


def outline(prd):
    return [(each.name, [requirement.id for requirement in each.requirements]) for each in prd.content.features]


def test_an_amendment_gives_the_same_design_as_the_whole_unit():
    http = [route("DELETE /books/{id}", 204), route("POST /books", 201, 409)]
    new = {"id": "AC2", "text": "A book can be removed."}
    amendment = patch(exports={"http": http, "api": ["c()"]}, acceptance=[new], removed=["a()", "GET /books/{id}"])

    exports = {"http": http[::-1], "api": ["b()", "c()"], "ts_types": "Book"}
    whole = BOOKS | {"exports": exports, "acceptance": [*BOOKS["acceptance"], new]}
    assert patched(DESIGN, amendment) == design(units=[whole, APP])
    assert patch_problems(DESIGN, amendment, prd()) == []


def test_a_criterion_is_replaced_by_its_id_and_an_empty_amendment_changes_nothing():
    unit = patched(DESIGN, patch(summary="Books.", acceptance=[{"id": "AC1", "text": "New."}])).unit("books-be")
    assert (unit.summary, [each.text for each in unit.acceptance]) == ("Books.", ["New."])
    assert patched(DESIGN, patch()) == DESIGN


@pytest.mark.parametrize(
    ("amendment", "problem"),
    [
        ({"id": "loans-be"}, "the design has no loans-be"),
        ({"removed": ["GET /book"]}, 'no "GET /book" to remove'),
        ({"removed": ["AC1"]}, "no criterion is left"),
        ({"removed": ["a()"], "exports": {"api": ["a()"]}}, r"a\(\) is named 2 times"),
        ({"acceptance": [{"id": "AC2", "text": text} for text in "ab"]}, "AC2 is named 2 times"),
    ],
)
def test_an_amendment_that_is_unclear_is_rejected(amendment, problem):
    with pytest.raises(Rejected, match=problem):
        patched(DESIGN, patch(**amendment))


def test_conventions_and_the_readme_are_amended_in_part():
    old = DESIGN.but(conventions=DESIGN.conventions.but(notes=["a", "b"]), readme="Lends books.\n")
    amendment = {"auth": "A key", "added_notes": ["c"], "removed_notes": ["a"]}
    edits = [{"old": "books", "new": "maps"}, {"old": "", "new": "It is free."}]

    new = patched(old, DesignPatch(summary="Maps.", amended_conventions=amendment, readme_edits=edits))

    conventions = old.conventions.but(auth="A key", notes=["b", "c"])
    assert new == old.but(conventions=conventions, readme="Lends maps.\n\nIt is free.")


@pytest.mark.parametrize(
    ("change", "problem"),
    [
        ({"amended_conventions": {"removed_notes": ["x"]}}, 'no note "x"'),
        ({"readme_edits": [{"old": "maps", "new": ""}]}, "stands 0 times"),
        ({"readme_edits": [{"old": "o", "new": ""}]}, "stands 2 times"),
        ({"readme_edits": [{"old": "Lends books.", "new": ""}]}, "readme empty"),
    ],
)
def test_an_unclear_edit_of_the_conventions_or_the_readme_is_rejected(change, problem):
    with pytest.raises(Rejected, match=problem):
        patched(DESIGN.but(readme="Lends books."), DesignPatch(summary="A change", **change))


def test_a_unit_is_not_both_amended_and_given_whole():
    [problem] = patch_problems(DESIGN, patch().but(units=[BOOKS]), prd())
    assert "books-be is given 2 times" in problem


def test_requirements_are_added_to_their_feature_and_reworded_in_place():
    amended = [feature("Fines", R4="A day costs 1.", R2="Reworded."), feature("Books", R3="Books are listed.")]
    new = revised(prd(), amended_features=amended)
    assert outline(new) == [("Books", ["R1", "R3"]), ("Loans", ["R2"]), ("Fines", ["R4"])]
    assert new.content.requirements[2].text == "Reworded."
    assert new.changed_at == dict.fromkeys(["features", "feedback", "R2", "R3", "R4"], 2)


def test_removing_takes_requirements_lines_of_the_scope_and_emptied_features():
    new = revised(
        prd(), removed=["R2", "Loans", "Fines"], added_to_scope={"excluded": ["Loans"], "included": ["Books"]}
    )
    assert outline(new) == [("Books", ["R1"])]
    assert new.content.scope == prd().content.scope.but(included=["Books"], excluded=["Loans"])


@pytest.mark.parametrize(
    ("revision", "problem"),
    [
        ({"removed": ["R1", "R9"]}, 'the PRD has no "R9"'),
        ({"removed": ["R1"], "amended_features": [feature("Books", R1="New.")]}, "R1 is also amended"),
        ({"amended_features": [feature("Books", R3="a"), feature("Loans", R3="b")]}, "R3 is used 2 times"),
    ],
)
def test_a_revision_that_is_unclear_has_a_problem(revision, problem):
    [found] = revision_problems(prd(), PrdRevision(change="A change", **revision))
    assert problem in found


@pytest.mark.parametrize("removed", [["R1", "R2"], ["Books", "Loans"]])
def test_a_revision_leaves_something_to_build(removed):
    with pytest.raises(Rejected, match="keep one of each"):
        revision_problems(prd(), PrdRevision(change="A change", removed=removed))
