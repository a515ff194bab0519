"""Acts on a diagnosis, within the round budget and the caps that no policy can lift."""

from dataclasses import dataclass, field

from devloop.engine.rules import stops
from devloop.engine.rules.transitions import block, change_unit, reset_unit
from devloop.records import events
from devloop.records.roles.triage import Remedy, Triage
from devloop.records.state.progress import Repairs
from devloop.records.state.units import TesterJob
from devloop.store.step import Step

MAX_FLAKES_IN_A_ROW = 3
MAX_SAME_FAILURE = 3
MAX_IMPL_BUG_ROUNDS = 10
PASSES_THAT_PROVE_A_FLAKE = 3


@dataclass(frozen=True)
class FailedRun:
    report: str  # what failed, in words
    signature: str  # the same for the same failure
    involves: list[str]
    cases: list[str] = field(default_factory=list)
    failed_assertion: bool = False
    blamer: str | None = None  # the unit whose Coder raised it, if it did not come from L2


def apply_remedy(step: Step, remedy: Remedy, triage: Triage, failed: FailedRun) -> None:
    repairs = _counted(step.state.progress.repairs, remedy, failed)
    step.set_progress(repairs=repairs)
    if why := _reason_to_stop(repairs, remedy, triage, failed):
        block(step, stops.needs_a_person(why, triage, failed.report, step.state.project))
    elif remedy == "redesign":
        step.set_progress(redesign=triage, redesign_for=failed.report)
    elif remedy == "repair":
        _repair(step, triage, failed)


def count_design_round(step: Step, triage: Triage, report: str) -> None:
    """Spends a round on the Architect's patch, and resets the affected units that the patch did not."""
    for unit in step.state.units.units:
        if unit.id in triage.affected_units and unit.status != "pending":
            reset_unit(step, unit.id, evidence=_evidence(triage, report))
    units = step.state.units.but(l2_rounds=step.state.units.l2_rounds + 1)
    step.set(units=units)
    if units.l2_rounds >= units.l2_budget:
        step.emit(events.ProjectExhausted(last_triage=triage))
        headline = f"Stopped: the design has been patched {units.l2_rounds} times, which is its budget."
        block(step, stops.needs_a_person(headline, triage, report, step.state.project, "l2_exhausted"))


def _counted(repairs: Repairs, remedy: Remedy, failed: FailedRun) -> Repairs:
    if remedy == "rerun":
        owed = PASSES_THAT_PROVE_A_FLAKE if failed.failed_assertion or repairs.passes_owed else 0
        return repairs.but(flakes=repairs.flakes + 1, passes_owed=owed)
    repairs = repairs.but(flakes=0, passes_owed=0)
    if remedy != "repair":
        return repairs
    seen = repairs.failures.get(failed.signature, 0) + 1
    return repairs.but(impl_bugs=repairs.impl_bugs + 1, failures=repairs.failures | {failed.signature: seen})


def _reason_to_stop(repairs: Repairs, remedy: Remedy, triage: Triage, failed: FailedRun) -> str | None:
    if remedy == "ask":
        unclear = triage.category == "spec_ambiguous"
        return "Stopped: the requirement can be read in two ways." if unclear else "Stopped: the cause is not clear."
    if remedy == "rerun" and repairs.flakes >= MAX_FLAKES_IN_A_ROW:
        return f"Stopped: {repairs.flakes} runs in a row failed for reasons outside the code."
    if remedy == "repair" and repairs.failures[failed.signature] >= MAX_SAME_FAILURE:
        return f"Stopped: the same failure has come {MAX_SAME_FAILURE} times, and repairs have not cured it."
    if remedy == "repair" and repairs.impl_bugs > MAX_IMPL_BUG_ROUNDS:
        return f"Stopped: it still fails after {MAX_IMPL_BUG_ROUNDS} rounds of repairs."
    return None


def _repair(step: Step, triage: Triage, failed: FailedRun) -> None:
    evidence = _evidence(triage, failed.report)
    culprits = triage.affected_units or failed.involves
    for unit_id in dict.fromkeys(culprits):
        if unit_id == failed.blamer:
            change_unit(step, unit_id, evidence=evidence)  # blaming others earns no fresh retries
        else:
            has_code = step.state.units[unit_id].status == "passed"
            job = TesterJob(mode="regression", concern=evidence) if has_code else None
            reset_unit(step, unit_id, evidence=evidence, tester_job=job)
    if failed.blamer and failed.blamer not in culprits:
        reset_unit(step, failed.blamer)


def _evidence(triage: Triage, report: str) -> str:
    return f"Diagnosis: {triage.root_cause}\n\n{report}"
