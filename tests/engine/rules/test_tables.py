"""The specification's state machines and rules, on the records and pure functions alone."""

from datetime import UTC, datetime
from itertools import product
from typing import get_args

import pytest
from pydantic import ValidationError

from devloop.engine.rules.schedule import next_move, ready_units
from devloop.records.base import digest
from devloop.records.errors import IllegalTransition
from devloop.records.state.bugs import Bug, BugStatus
from devloop.records.state.progress import Progress
from devloop.records.state.project import Project, ProjectStatus
from devloop.records.state.snapshot import Snapshot
from devloop.records.state.units import Suite, Unit, Units, UnitStatus

NOW = datetime(2026, 5, 13, tzinfo=UTC)
HASH = digest("a contract")
PROJECT = Project(
    id="p-abc123",
    company_id="local",
    name="A",
    mode="sandbox",
    root_path="/",
    created_at=NOW,
    updated_at=NOW,
    owner="a",
)
BUG = Bug(id="bug-20260513-0731-7f3a", discovered_at=NOW, source="human", title="t", detail="d", affected_units=[])
GROUNDS = {"note": "why", "run_id": "run", "triage_id": "triage", "duplicate_of": "bug-20260513-0731-0000"}


def unit(unit_id="a-be", *needs, **fields):
    return Unit(id=unit_id, type="be", depends_on=list(needs), contract_hash=HASH, **fields)


def units(*members):
    return Units(project_id=PROJECT.id, units=list(members))


def legal_moves(states, move):
    legal = set()
    for before, after in product(get_args(states), repeat=2):
        try:
            assert move(before, after).status == after
        except IllegalTransition:
            continue
        legal.add(f"{before}>{after}")
    return legal


def test_a_unit_has_the_moves_of_p1_and_no_other():
    assert legal_moves(UnitStatus, lambda before, after: unit(status=before).moved(after)) == {
        *("pending>coding", "coding>testing", "coding>failed", "testing>passed", "testing>failed"),
        *("failed>coding", "failed>blocked", "passed>pending", "blocked>pending"),
    }


def test_a_bug_has_the_moves_of_p9_and_can_be_waived_while_it_is_being_fixed():
    assert legal_moves(BugStatus, lambda before, after: BUG.but(status=before).moved(after, NOW, "x", **GROUNDS)) == {
        *("open>fixing", "open>wontfix", "open>duplicate", "fixing>fixed", "fixing>open", "fixing>wontfix"),
        *("fixed>verified", "fixed>open", "verified>open"),
    }


def test_a_project_never_leaves_its_ends_and_ships_only_from_running():
    def move(before, after):
        return PROJECT.but(status=before).moved(after, NOW, "paused" if after == "blocked" else None)

    legal = legal_moves(ProjectStatus, move)

    assert not [each for each in legal if each.startswith(("shipped-final>", "abandoned>"))]
    assert {each for each in legal if ">shipped" in each} == {"running>shipped", "shipped>shipped-final"}
    assert len([each for each in legal if each.endswith(">abandoned")]) == 4


@pytest.mark.parametrize(
    ("before", "after", "lacking"),
    [
        ("open", "wontfix", "note"),
        ("open", "duplicate", "note"),
        ("open", "duplicate", "duplicate_of"),
        ("fixing", "fixed", "run_id"),
        *product(["fixed", "verified"], ["open"], ["run_id", "triage_id"]),
    ],
)
def test_a_bug_does_not_move_without_its_grounds(before, after, lacking):
    with pytest.raises(IllegalTransition, match="it needs"):
        BUG.but(status=before).moved(after, NOW, "x", **GROUNDS | {lacking: None})


@pytest.mark.parametrize(
    ("members", "problem"),
    [
        ([unit("a-be", "b-be"), unit("b-be", "a-be")], "cycle"),
        ([unit("a-be", "ghost-be")], "ghost-be, which is not a unit"),
        ([unit(), unit()], "same id"),
    ],
)
def test_units_that_form_no_dag_are_refused(members, problem):
    with pytest.raises(ValidationError, match=problem):
        units(*members)


CURRENT, OUTDATED = Suite(contract_hash=HASH, tests=["a"]), Suite(contract_hash=digest("an older one"), tests=["a"])
REVIEW = {"mode": "review", "concern": "It fails."}


@pytest.mark.parametrize(
    ("status", "fields", "move"),
    [
        ("pending", {}, "begin_attempt"),
        ("pending", {"suite": OUTDATED, "retry_budget": 1}, "begin_attempt"),
        ("pending", {"suite": CURRENT, "tester_job": REVIEW}, "update_suite"),
        ("coding", {}, "code"),
        ("coding", {"suite": CURRENT, "tester_job": REVIEW}, "code"),
        ("testing", {}, "update_suite"),
        ("testing", {"suite": OUTDATED}, "update_suite"),
        ("testing", {"suite": CURRENT, "tester_job": REVIEW}, "update_suite"),
        ("testing", {"suite": CURRENT}, "judge"),
        ("failed", {"retries": 3, "timeouts": 1}, "begin_attempt"),
        ("failed", {"retries": 4}, "block"),
        ("failed", {"timeouts": 2}, "block"),
        ("failed", {"retries": 4, "tester_job": REVIEW}, "update_suite"),
    ],
)
def test_a_units_next_move_follows_from_its_record(status, fields, move):
    assert next_move(unit(status=status, **fields)) == move


def test_the_unit_with_the_longest_chain_behind_it_starts_first():
    members = units(unit("leaf-be"), unit("root-be"), unit("mid-be", "root-be"), unit("top-be", "mid-be", "leaf-be"))

    assert ready_units(Snapshot(project=PROJECT, units=members, progress=Progress())) == ["root-be", "leaf-be"]
