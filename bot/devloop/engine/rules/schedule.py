"""Decides what to do next from the stored state alone. That is why any stop can be resumed."""

from typing import Literal

from devloop.records.base import digest
from devloop.records.design.graph import chain_lengths
from devloop.records.state.snapshot import Snapshot
from devloop.records.state.units import Unit

Phase = Literal[
    "ship",
    "prepare",
    "answer_threads",
    "specify",
    "design",
    "scaffold",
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
    if (project.repository and state.change.fetch_due) or progress.incoming:
        return "prepare"
    if progress.feedback and progress.feedback[0].id in progress.pull.reviews:
        return "answer_threads"
    if state.prd is None or progress.feedback:
        return "specify"
    if not state.is_designed or progress.changes or progress.redesign:
        return "design"
    due: dict[Phase, object] = {
        "scaffold": project.is_new and state.change.generated_for != generator_inputs(state),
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


def generator_inputs(state: Snapshot) -> str:
    """Digests what the generated files of new software, and the work of its units, depend on."""
    contracts = (unit.contract_hash for unit in state.units.units)
    return digest(state.units.sdd_rev, *contracts, *sorted(bug.id for bug in state.waivers))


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
    """Lists the units that have passed, and whose tests no change to another's contract has put in doubt."""
    stale = {unit_id for unit_id, built in state.change.built.items() if built.is_stale}
    return {unit.id for unit in state.units.units if unit.status == "passed"} - stale
