"""Finds what is wrong with a well-formed answer about a change. Each message names the place and the fix."""

from collections import Counter
from collections.abc import Collection, Sequence
from itertools import combinations

from devloop.records.change.model import Coverage
from devloop.records.change.plan import ChangeUnit, Place, Plan, PlannedRequirement, PlanRevision
from devloop.records.design.graph import dependencies, graph_problems
from devloop.records.text import one_line, quotes


def plan_problems(
    requirements: Sequence[PlannedRequirement], places: Sequence[Place], paths: Collection[str]
) -> list[str]:
    """Checks the requirements and the places that a PM has just given, against a commit's paths."""
    return [
        *(f"requirements: {name} is used twice; give each its own id" for name in _twice([r.id for r in requirements])),
        *(
            f"places: there is no file {one_line(place.path, 200)}; name only files that exist, from the top"
            for place in places
            if place.path not in paths
        ),
    ]


def revision_problems(plan: Plan, revision: PlanRevision, peoples_words: str, *, is_built: bool) -> list[str]:
    """Checks a revision of a plan. Once all is built, only a new or reworded requirement gives anyone work."""
    known = {each.id for each in plan.requirements}
    given = {each.id for each in revision.requirements}
    problems = [f"removed: there is no {one_line(name, 40)}" for name in revision.removed if name not in known]
    problems += [f"removed: {name} is also given; do one or the other" for name in revision.removed if name in given]
    if not (known | given) - set(revision.removed):
        problems.append("removed: a plan needs a requirement; state the behaviour that is wanted now")
    elif is_built and all(each in plan.requirements for each in revision.requirements):
        problems.append(
            "requirements: none is new or reworded, so nothing would be done. State what is wanted now, even if it "
            "undoes something, or answer that nothing changes"
        )
    return problems + [
        f'supersedes: "{one_line(words, 120)}" is not in people\'s earlier words; copy them exactly, or leave it out'
        for words in revision.supersedes
        if not quotes(peoples_words, words)
    ]


def split_problems(units: Sequence[ChangeUnit], due: Collection[str]) -> list[str]:
    """Checks that the units form a graph, share out the requirements, and can't write over each other."""
    graph = {unit.id: unit.depends_on for unit in units}
    problems = [f"two units have the id {name}" for name in _twice([unit.id for unit in units])]
    if problems := problems + graph_problems(graph):
        return problems
    given = Counter(name for unit in units for name in unit.requirements)
    problems += [f"{name} must be in exactly one unit" for name in due if given[name] != 1]
    problems += [f"{one_line(name, 40)} is not one of the requirements to be met" for name in given if name not in due]
    for one, other in combinations(units, 2):
        shared = [path for a, b in ((one, other), (other, one)) for path in a.paths if b.owns(path.removeprefix("./"))]
        if shared and may_run_together(units, one, other):
            problems.append(
                f"{one.id} and {other.id} may run together, and both own {shared[0]}. Give it to one, or to "
                "neither, or make one depend on the other"
            )
    return problems


def may_run_together(units: Sequence[ChangeUnit], one: ChangeUnit, other: ChangeUnit) -> bool:
    """Tells whether two different units are free of each other, directly and through others."""
    graph = {unit.id: unit.depends_on for unit in units}
    return one.id != other.id and not (
        one.id in dependencies(graph, other.id) or other.id in dependencies(graph, one.id)
    )


def coverage_problems(
    coverage: Coverage, due: Collection[str], known: Collection[str], peoples_words: str, written: Collection[str]
) -> list[str]:
    """Checks a Tester's answer. `due` and `known` hold requirements' ids, and `written` the files of its patch."""
    problems = [
        f"{name} has no test. Name its tests, or say under `untested` why there can be none."
        for name in due
        if not (coverage.tests.get(name) or coverage.untested.get(name, "").strip())
    ]
    problems += [
        f"{one_line(name, 40)} is not one of your requirements."
        for name in coverage.tests
        if name not in {*due, *known}
    ]
    for edit in coverage.edits:
        if edit.test in written:
            problems.append(f"edits: {edit.test} is a whole file. Name each test that you reversed or removed.")
        if not quotes(peoples_words, edit.quote):
            problems.append(
                f'edits: "{one_line(edit.quote, 120)}" is not in people\'s words. Copy them exactly, or keep the old '
                "test as it was."
            )
    return problems


def _twice(names: Sequence[str]) -> list[str]:
    return [name for name, count in Counter(names).items() if count > 1]
