"""Decides what to do next from the stored state alone. That is why any stop can be resumed."""

from collections.abc import Mapping
from typing import Literal

from devloop.records.base import digest
from devloop.records.design.graph import build_order, chain_lengths, dependencies
from devloop.records.snapshot import Snapshot
from devloop.records.units import Unit, Units, Verdict

Phase = Literal[
    "ship",
    "prepare",
    "merge",
    "answer_threads",
    "specify",
    "design",
    "seek_approval",
    "triage",
    "build",
    "report_stuck",
    "reproduce",
    "follow_up",
    "settle",
    "integrate",
    "tag_final",
]
Move = Literal["begin_attempt", "code", "update_suite", "judge", "judge_again", "block"]


def next_phase(state: Snapshot) -> Phase | None:
    """Decides which phase is due, or returns None if the project has nothing to do by itself."""
    project, progress = state.project, state.progress
    if project.ended:
        return None if closing_tag(state) in progress.tags else "tag_final"
    if not project.at_work:
        return None
    if progress.to_ship:
        return "ship"
    if state.change and (state.change.fetch_due or progress.incoming):
        return "prepare"
    if progress.incoming:
        return "merge"
    if progress.feedback and progress.feedback[0].id in progress.pull.reviews:
        return "answer_threads"
    if state.prd is None or progress.feedback:
        return "specify"
    if not state.is_designed or progress.changes or progress.redesign:
        return "design"
    due: dict[Phase, object] = {
        "seek_approval": project.require_approval and progress.approved_rev < state.prd.rev,
        "triage": progress.to_triage,
        "build": ready_units(state),
        "report_stuck": blocked_units(state),
        "reproduce": progress.reports,
        "follow_up": progress.pull.has_work,
        "settle": release_tag(state) in progress.tags,
    }
    return next((phase for phase, reason in due.items() if reason), "integrate")


def next_move(unit: Unit) -> Move:
    """Decides what is done next with a unit that `ready_units` names."""
    if unit.status == "passed":
        return "judge_again"
    if unit.status == "coding":
        return "code"  # the Tester does what is due meanwhile
    if unit.status == "testing":
        return "update_suite" if needs_tester(unit) else "judge"
    if unit.tester_job:
        return "update_suite"
    return "begin_attempt" if unit.status == "pending" or unit.may_retry else "block"


def needs_tester(unit: Unit) -> bool:
    return unit.tester_job is not None or not suite_is_current(unit)


def suite_is_current(unit: Unit) -> bool:
    return unit.suite is not None and unit.suite.contract_hash == unit.contract_hash


def release_tag(state: Snapshot) -> str:
    return f"shipped-v{state.units.prd_rev}-{state.units.sdd_rev}"


def closing_tag(state: Snapshot) -> str:
    return "abandoned" if state.project.status == "abandoned" else f"final-v{state.units.prd_rev}"


def blocked_units(state: Snapshot) -> list[Unit]:
    return [unit for unit in state.units.units if unit.status == "blocked"]


def ready_units(state: Snapshot) -> list[str]:
    """Lists the units with work to do whose dependencies are settled, the longest chain behind them first."""
    settled = settled_units(state)
    waiting = {pending.unit_id for pending in state.progress.to_triage}
    ready = [
        unit.id
        for unit in state.units.units
        if unit.id not in settled | waiting and unit.status != "blocked" and settled.issuperset(unit.depends_on)
    ]
    return sorted(ready, key=chain_lengths(state.units.graph).__getitem__, reverse=True)


def settled_units(state: Snapshot) -> set[str]:
    """Lists the units that have passed, by a verdict that saw what is there now."""
    if state.change:  # each verdict is on the whole tree, with all the units that passed before it
        return {unit.id for unit in state.units.units if unit.status == "passed"}
    settled: set[str] = set()
    for unit in map(state.units.__getitem__, build_order(state.units.graph)):
        verdict = unit.verdict if unit.status == "passed" and settled.issuperset(unit.depends_on) else None
        if verdict and verdict == verdict_for(state, unit.id, verdict.code, verdict.tests):
            settled.add(unit.id)
    return settled


def verdict_for(state: Snapshot, unit_id: str, code: str, tests: str) -> Verdict:
    """Describes all that a run of this code and these tests would see, as things stand."""
    assert state.sdd
    needs = [state.units[need] for need in sorted(dependencies(state.units.graph, unit_id))]
    packages = [pinned.to_line() for _, pinned in sorted(state.sdd.packages.items())]
    return Verdict(
        code=code,
        tests=tests,
        dependencies=digest(*packages, *(need.verdict.code for need in needs if need.verdict)),
        contracts=digest(state.sdd.design.conventions.to_line(), *(need.contract_hash for need in needs)),
    )


def gate_open(units: Units, contract_hashes: Mapping[str, str]) -> bool:
    """Says whether every unit of the design has passed, under the contract that the design now holds."""
    return contract_hashes == {unit.id: unit.contract_hash for unit in units.units if unit.status == "passed"}
