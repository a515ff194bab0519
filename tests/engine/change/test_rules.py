"""The pure decisions of a change, as tables."""

import pytest

from devloop.engine.phases.split import units_without_architect
from devloop.engine.product.reading import outline
from devloop.engine.product.survey import names_in
from devloop.engine.rules.rounds import as_failure, shipped_change
from devloop.engine.rules.verdicts import WHOLE_RUN
from devloop.records.change.checks import coverage_problems, plan_problems, revision_problems, split_problems
from devloop.records.change.model import Change, Coverage
from devloop.records.change.plan import ChangeUnit, PlanRevision
from devloop.records.proof.verdict import Finding, Verdict
from devloop.testing.library import PLAN

[R1] = PLAN.requirements
R2 = R1.but(id="R2")


def says(problems, words):
    return any(words in problem for problem in problems) if words else not problems


def unit(name, paths=(), requirements=(), needs=()):
    return ChangeUnit(id=f"{name}-be", summary=name, paths=paths, requirements=requirements, depends_on=needs)


def test_a_plan_names_each_requirement_once_and_only_files_that_exist():
    twice, missing = plan_problems([R1, R1], PLAN.places, {"slugs.py"})

    assert "R1 is used twice" in twice
    assert "tests/test_slugs.py" in missing


@pytest.mark.parametrize(
    ("revision", "is_built", "problem"),
    [
        ({"requirements": [R2], "supersedes": ["one  hyphen"]}, True, None),
        ({"decisions": ["A hint."]}, False, None),
        ({"decisions": ["A hint."]}, True, "nothing would be done"),
        ({"requirements": [R1]}, True, "nothing would be done"),
        ({"removed": ["R1"]}, False, "needs a requirement"),
        ({"removed": ["R9"]}, False, "no R9"),
        ({"removed": ["R2"], "requirements": [R2]}, False, "also given"),
        ({"supersedes": ["two hyphens"]}, False, "not in people's earlier words"),
    ],
)
def test_revisions(revision, is_built, problem):
    problems = revision_problems(PLAN, PlanRevision(change="x", **revision), "Use one hyphen.", is_built=is_built)

    assert says(problems, problem)


@pytest.mark.parametrize(
    ("units", "problem"),
    [
        ([unit("a", ["src/a.py"], ["R1"]), unit("b", ["src/ab.py"])], None),
        ([unit("a", ["src/"], ["R1"]), unit("b", ["src/b.py"], needs=["a-be"])], None),
        ([unit("a", ["src"], ["R1"]), unit("b", ["./src/b.py"])], "both own"),
        ([unit("a", [], ["R1"]), unit("b", [], ["R1"])], "exactly one"),
        ([unit("a")], "exactly one"),
        ([unit("a", [], ["R1", "R7"])], "R7 is not"),
        ([unit("a", [], ["R1"], ["b-be"]), unit("b", needs=["a-be"])], "cycle"),
        ([unit("a", [], ["R1"]), unit("a")], "two units"),
    ],
)
def test_splits(units, problem):
    assert says(split_problems(units, ["R1"]), problem)


@pytest.mark.parametrize(
    ("coverage", "problem"),
    [
        ({"tests": {"R2": ["t"], "R1": ["renamed"]}}, None),
        ({"tests": {}, "untested": {"R2": "It needs a screen."}}, None),
        ({"tests": {"R2": []}}, "R2 has no test"),
        ({"tests": {"R2": ["t"], "R3": ["t"]}}, "R3 is not"),
        ({"tests": {"R2": ["t"]}, "edits": [{"test": "t.py::old", "quote": "two", "reason": "x"}]}, "people's words"),
        ({"tests": {"R2": ["t"]}, "edits": [{"test": "t.py", "quote": "one", "reason": "x"}]}, "whole file"),
    ],
)
def test_a_testers_answers(coverage, problem):
    assert says(coverage_problems(Coverage(**coverage), ["R2"], ["R1"], "Use one hyphen.", ["t.py"]), problem)


@pytest.mark.parametrize(
    ("needs_architect", "unfinished", "ids"),
    [
        (False, [], ["change-be"]),
        (True, [], None),
        (True, [unit("a", [], ["R1"]), unit("b", [], ["R2"])], ["a-be", "b-be"]),
        (False, [unit("a", [], ["R1"])], ["a-be"]),
        (False, [unit("a", [], ["R1"]), unit("b")], None),
    ],
)
def test_when_the_architect_is_spared(needs_architect, unfinished, ids):
    plan = PLAN.but(requirements=[R1, R2], needs_architect=needs_architect)
    work = {each.id: {"origin": "c", "requirements": []} for each in unfinished}

    units = units_without_architect(Change(plan=plan, units=unfinished, work=work))

    assert (units and [each.id for each in units]) == ids


@pytest.mark.parametrize(
    ("whole", "earlier", "lists", "status", "is_proven"),
    [
        ("proven", "proven", {"proven": ["t"]}, "proven", True),
        ("unproven", "proven", {"guards": ["t"]}, "proven", True),  # it mends what an earlier round broke
        ("unproven", "proven", {}, "unproven", False),  # a person has removed its test
        ("unproven", "unproven", {"unproven": ["t"]}, "unproven", False),
        ("proven", "proven", {"waived": ["other"]}, "proven", False),
    ],
)
def test_what_a_version_claims(whole, earlier, lists, status, is_proven):
    def result(status):
        return {"id": "R1", "status": status, "tests": [] if status == "unproven" else ["t"]}

    base = {"branch": "main", "commit": "b", "recipe": {"environments": [{"test": "t"}], "source": "rules"}}
    proof = {"requirement": R1, "since": "a", "tests": ["t"], "result": result(earlier)}
    change = Change(plan=PLAN, base=base | {"baseline": {}}, head="h", proofs={"R1": proof})

    shipped = shipped_change(change, Verdict(green=True, criteria=[result(whole)], **lists))

    assert (shipped.criteria[0].status, shipped.is_proven, not shipped.not_proven) == (status, is_proven, is_proven)


@pytest.mark.parametrize(("kind", "test"), [("failed", "x"), ("gone", "x"), ("run", WHOLE_RUN), ("check", WHOLE_RUN)])
def test_only_a_finding_about_one_test_can_be_waived(kind, test):
    assert as_failure(Finding(kind=kind, subject="x", cause="Red.", actor="coder")).test == test


@pytest.mark.parametrize(
    ("words", "names"),
    [
        ("`Table.add_row` drops cells", ["Table", "add_row"]),
        ("parseArgs() and chunk(3) fail on max_size", ["parseArgs", "chunk", "max_size"]),
        ("See https://example.com/some_page, please", []),
        ("`a|b)` (", []),
    ],
)
def test_names_in_peoples_words(words, names):
    assert names_in(words) == names


def test_an_outline_stays_short_however_large_the_tree():
    assert outline(["a.py", "src/pkg/b.py", "src/pkg/c.py"]) == "./: a.py\nsrc/pkg/: b.py c.py"
    large = outline([f"packages/p{number}/src/f{file}.py" for number in range(500) for file in range(20)])
    assert large.startswith("packages/: p0/(20)")
    assert len(large) < 1000
