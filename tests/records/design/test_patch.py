import pytest

from devloop.records.design.model import DesignPatch
from devloop.records.design.patch import patch_problems, patched
from devloop.records.errors import Rejected
from tests.documents.samples import ADD, BOOKS, READ, case, design, prd, revised, step, unit

PRD = revised(
    revised(prd(), "Nobody needs to look up a single book. 不需要查询单本书", title="Two"), "No ids", title="Three"
)


def patch(**fields):
    return DesignPatch(summary="A change", **fields)


def problems(old=None, **fields):
    return patch_problems(old or design(), patch(**fields), PRD)


def is_loosened(old, new):
    before, after = ([case(step("GET /books/1", 200, json=expected))] for expected in (old, new))
    return bool(problems(design(cases=before), cases=after))


def test_changed_parts_keep_their_place_and_new_ones_go_last():
    new = patched(design(), patch(units=[unit("loans-be"), BOOKS | {"summary": "New."}], readme="Other."))
    assert list(new.graph) == ["books-be", "app-be", "loans-be"]
    assert (new.unit("books-be").summary, new.readme, new.cases) == ("New.", "Other.", design().cases)


def test_parts_are_removed():
    new = patched(
        design(), patch(removed_units=["app-be"], entry="books-be", removed_cases=["lend"], cases=[case(ADD, id="add")])
    )
    assert (list(new.graph), new.entry, [each.id for each in new.cases]) == (["books-be"], "books-be", ["add"])


def test_an_empty_patch_changes_nothing():
    assert (patched(design(), patch()), problems()) == (design(), [])


def test_a_patch_that_leaves_no_design_is_rejected():
    with pytest.raises(Rejected, match="cases and readme empty"):
        patched(design(), patch(removed_cases=["lend"], readme=""))


@pytest.mark.parametrize(
    ("fields", "problem"),
    [
        ({"removed_units": ["x-be"]}, "removed_units: the design has no x-be; it has books-be, app-be"),
        ({"removed_cases": ["x"]}, "removed_cases: the design has no x"),
        ({"units": [BOOKS, BOOKS]}, "books-be is given 2 times"),
        ({"units": [BOOKS], "removed_units": ["books-be"]}, "in both units and removed_units"),
        ({"removed_cases": ["lend"]}, "it is removed"),
        ({"cases": [case(ADD)]}, "step 2 is gone"),
        ({"cases": [case(ADD, ADD, READ)]}, "step 2 makes another call"),
        ({"cases": [case(ADD | {"body": {}}, READ)]}, "step 1 makes another call"),
        ({"cases": [case(ADD, READ | {"headers": {"X": "1"}})]}, "step 2 makes another call"),
        ({"cases": [case(ADD, READ | {"expect": {"status": 404}})]}, "step 2 expects 404 instead of 200"),
        ({"cases": [case(ADD, READ | {"expect": {"status": 200}})]}, "step 2 accepts a reply that it refused"),
        ({"loosened": [{"case": "lend", "quote": "No ids"}]}, "changes no existing case"),
    ],
)
def test_a_faulty_patch_is_told_why(fields, problem):
    [found] = problems(**fields)
    assert problem in found


def test_more_steps_and_new_cases_need_no_quote():
    assert problems(cases=[case(ADD | {"unit": "app-be"}, READ, ADD), case(ADD, id="add")]) == []


def test_a_commands_output_cannot_be_dropped_either():
    old = design(cases=[case(step("$ ./run", 0, stdout="3"))])
    assert "accepts a reply" in problems(old, cases=[case(step("$ ./run", 0))])[0]


@pytest.mark.parametrize(
    ("quote", "problem"),
    [
        ("Nobody needs to look up\na single book.", None),
        ("不需要查询", None),
        ("No ids", None),
        ("a single", "too short"),
        ("Looking up books is not needed", "not in the requirement"),
    ],
)
def test_only_a_persons_words_excuse_a_removal(quote, problem):
    found = problems(removed_cases=["lend"], loosened=[{"case": "lend", "quote": quote}])
    assert [problem in each for each in found] == ([True] if problem else [])


@pytest.mark.parametrize(
    ("lax", "strict"),
    [
        (None, {"a": 1}),
        ({}, {"a": 1}),
        ({"a": 1}, {"a": 1, "b": {"$absent": True}}),
        ([{"a": 1}], [{"a": 1, "b": 2}]),
        ({"$type": "number"}, {"$type": "integer"}),
        ({"$type": "object"}, {"a": 1}),
        ({"$type": "array"}, {"$type": "array", "$length": 1}),
        ({"$pattern": "^E"}, "Emma"),
        ({"$length": 2}, [1, {"$type": "string"}]),
        ({"$contains": {"a": 1}}, [0, {"a": 1}]),
        ({"$contains": {"a": 1}}, {"$contains": {"a": 1, "b": 2}}),
        ({"$unordered": [1, 2]}, [2, 1]),
        ({"$unordered": [{"$type": "integer"}, 1]}, {"$unordered": [1, 2]}),
        ({"a": {"$absent": False}}, {"a": {"$type": "string"}}),
    ],
)
def test_asking_for_more_is_free_and_asking_for_less_is_not(lax, strict):
    assert not is_loosened(lax, strict)
    assert not is_loosened(strict, strict)
    assert is_loosened(strict, lax)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (True, 1),
        ({"a": {"$absent": False}}, {"a": {"$absent": True}}),
        ({"a": {"$absent": True}}, {"a": None}),
        ({"$type": "string"}, "{{step1.id}}"),
        ({"$type": "object"}, {"$length": 1}),
        ({"$contains": "ab"}, {"$contains": "a"}),
        ({"$length": 1}, {"a": 1}),
    ],
)
def test_asking_for_something_else_is_loosening(old, new):
    assert is_loosened(old, new)
