"""Opens bugs and moves them along as the loops go round."""

import secrets
from collections.abc import Iterator

from devloop.engine.rules.cases import all_cases
from devloop.records import events
from devloop.records.base import FieldOf
from devloop.records.integration.cases import IntegrationResult
from devloop.records.roles.triage import Triage
from devloop.records.state.bugs import Bug, BugStatus
from devloop.records.state.runs import RunResult
from devloop.records.state.snapshot import Snapshot
from devloop.records.text import one_line
from devloop.store import layout
from devloop.store.step import Step


def open_bug(step: Step, *, title: str, **fields: FieldOf[Bug]) -> Bug:
    while (bug_id := f"bug-{step.now:%Y%m%d-%H%M}-{secrets.token_hex(2)}") in step.state.bugs:
        pass
    bug = Bug.model_validate({"id": bug_id, "discovered_at": step.now, "title": one_line(title, 120), **fields})
    step.put_bug(bug)
    step.emit(events.BugOpened(bug_id=bug.id, source=bug.source, unit_id=bug.unit_id, title=bug.title))
    step.log("human" if bug.source == "human" else "system", "bug_opened", bug.title, bug.id)
    return bug


def move_bug(step: Step, bug_id: str, to: BugStatus, by: str, **grounds: str | None) -> None:
    before = step.state.bugs[bug_id]
    step.put_bug(before.moved(to, step.now, by, **grounds))
    step.emit(events.BugTransitioned(bug_id, before.status, to))
    if to == "fixed":
        step.emit(events.BugFixed(bug_id, before.status, to))
    elif to == "verified":
        step.emit(events.BugVerified(bug_id, before.status, to))
    elif to == "open" and before.status in ("fixed", "verified"):
        step.emit(events.BugReopened(bug_id, before.status, to))
    step.log("system", "bug_transitioned", f"{before.title}: {before.status} → {to}", bug_id)


def note_unit_failures(step: Step, result: RunResult) -> None:
    """Opens a bug for each failing test. A test that is still failing is the same bug."""
    for failure in result.failures:
        known = _of_test(step.state, result.unit_id, failure.test)
        if not known or known.status in ("fixed", "verified"):
            open_bug(
                step,
                source="unit_test",
                unit_id=result.unit_id,
                run_id=result.run_id,
                test_name=failure.test,
                title=f"{failure.test}: {failure.hint}",
                detail=failure.model_dump_json(),
                affected_units=[result.unit_id],
            )


def note_integration_failures(step: Step, result: IntegrationResult) -> None:
    """Opens a bug for each failing case that has none. A fixed one is reopened only on triage's evidence."""
    for failure in result.failures:
        if not _of_test(step.state, None, failure.case):
            open_bug(
                step,
                source="integration_test",
                run_id=result.run_id,
                test_name=failure.case,
                title=f"{failure.case}: {failure.mismatch}",
                detail=failure.model_dump_json(),
                affected_units=failure.involves,
            )


def note_triage(step: Step, triage: Triage, cases: list[str]) -> None:
    for bug in filter(None, (_of_test(step.state, None, case) for case in cases)):
        step.put_bug(bug.but(category=triage.category, affected_units=triage.affected_units or bug.affected_units))
        if bug.status in ("fixed", "verified"):
            evidence = {"run_id": triage.run_id, "triage_id": layout.triage(triage.run_id)}
            move_bug(step, bug.id, "open", "system", note=triage.root_cause, **evidence)


def begin_fixing(step: Step, unit_id: str) -> None:
    for bug in _of_unit(step.state, unit_id, "open"):
        move_bug(step, bug.id, "fixing", "coder")


def stop_fixing(step: Step, unit_id: str) -> None:
    for bug in _of_unit(step.state, unit_id, "fixing"):
        move_bug(step, bug.id, "open", "tester")


def note_green(step: Step, unit_id: str, run_id: str) -> None:
    waiting = {unit.id for unit in step.state.units.units if unit.status != "passed"}
    for bug in _of_unit(step.state, unit_id, "fixing"):
        if waiting.isdisjoint(bug.affected_units):
            move_bug(step, bug.id, "fixed", "tester", run_id=run_id, note=_if_gone(step.state, bug))


def note_ship(step: Step, run_id: str) -> None:
    """Verifies the bugs whose tests now pass or are gone, even those that needed no Coder, such as a flake."""
    for bug in [bug for bug in step.state.bugs.values() if bug.test_name]:
        verify(step, bug.id, run_id)


def verify(step: Step, bug_id: str, run_id: str) -> None:
    """Takes a bug to `verified` by way of each state between, unless a person has closed it."""
    next_status: dict[BugStatus, BugStatus] = {"open": "fixing", "fixing": "fixed", "fixed": "verified"}
    while to := next_status.get((bug := step.state.bugs[bug_id]).status):
        move_bug(step, bug_id, to, "system", run_id=run_id, note=_if_gone(step.state, bug))


def _if_gone(state: Snapshot, bug: Bug) -> str | None:
    if not (state.sdd and bug.test_name):
        return None  # a change can't lose a test without saying so
    if bug.unit_id:
        names = [
            test for unit in state.units.units if unit.id == bug.unit_id and unit.suite for test in unit.suite.tests
        ]
    else:
        names = [case.id for case in all_cases(state.sdd.design)]
    named_a_test = not (bug.test_name or "").startswith("(")
    return "The test that showed it no longer exists." if named_a_test and bug.test_name not in names else None


def _of_test(state: Snapshot, unit_id: str | None, test: str) -> Bug | None:
    return next((bug for bug in reversed(state.bugs.values()) if (bug.unit_id, bug.test_name) == (unit_id, test)), None)


def _of_unit(state: Snapshot, unit_id: str, status: BugStatus) -> Iterator[Bug]:
    return (bug for bug in state.bugs.values() if bug.status == status and unit_id in bug.affected_units)
