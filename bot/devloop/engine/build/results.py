"""Stores the runs of a unit, and the attempts that end without one."""

from dataclasses import dataclass

from devloop.engine.rules.transitions import change_unit, move_unit, next_run_id
from devloop.engine.rules.verdicts import run_failure
from devloop.engine.services import ProjectContext
from devloop.records import events
from devloop.records.base import FieldOf
from devloop.records.state.runs import Failure, RunResult, Summary
from devloop.records.state.units import FailureReason, Unit
from devloop.store import layout
from devloop.store.step import Step

HISTORY_KEPT = 5


@dataclass(frozen=True)
class UnitRun:
    failures: list[Failure]
    code_digest: str | None = None
    total: int = 0
    passed: int = 0
    duration_ms: int = 0
    notes: tuple[str, ...] = ()


async def failed_runs(ctx: ProjectContext, unit: Unit) -> list[RunResult]:
    return [await ctx.read(layout.result(run, unit.id), RunResult) for run in unit.failed_runs]


def fail(step: Step, unit_id: str, reason: FailureReason, hint: str, detail: str) -> str:
    """Ends an attempt that never came to a verdict. Returns the id of the run that records it."""
    unit = step.state.units[unit_id]
    by_coder = reason in ("timeout", "coder_error", "blame")
    result = store_run(step, unit_id, UnitRun([run_failure(hint, detail)]), by_coder=by_coder)
    timeouts = unit.timeouts + 1 if reason == "timeout" else 0
    move_unit(step, unit_id, "failed", reason=reason, timeouts=timeouts, blamed=unit.blamed or reason == "blame")
    return result.run_id


def give_up(step: Step, unit_id: str, reason: FailureReason, hint: str, detail: str = "") -> None:
    """Blocks a unit for something that another attempt by the Coder would not cure."""
    if step.state.units[unit_id].status == "pending":
        move_unit(step, unit_id, "coding")
    if step.state.units[unit_id].status != "failed":
        fail(step, unit_id, reason, hint, detail)
    block_unit(step, unit_id, reason=reason)


def block_unit(step: Step, unit_id: str, **changes: FieldOf[Unit]) -> None:
    move_unit(step, unit_id, "blocked", **changes)
    step.emit(events.UnitInterventionNeeded(reason="unit_blocked", suggestion=f"/resume {unit_id}", unit_id=unit_id))


def store_run(step: Step, unit_id: str, run: UnitRun, *, by_coder: bool = False) -> RunResult:
    unit = step.state.units[unit_id]
    result = RunResult(
        run_id=next_run_id(step, "run"),
        unit_id=unit_id,
        agent="coder" if by_coder else "tester",
        attempt=unit.retries + 1,
        ok=not run.failures,
        summary=Summary(total=run.total, passed=run.passed, failed=run.total - run.passed),
        failures=run.failures,
        next_action=("retry" if unit.may_retry else "block") if run.failures else None,
        retry_budget_left=max(unit.retry_budget - unit.retries - 1, 0),
        duration_ms=run.duration_ms,
        code=run.code_digest,
        notes=list(run.notes),
    )
    step.write(layout.result(result.run_id, unit_id), result.to_file())
    failed_runs = [] if result.ok else [*unit.failed_runs, result.run_id][-HISTORY_KEPT:]
    change_unit(step, unit_id, last_run=result.run_id, failed_runs=failed_runs)
    first = f"{run.failures[0].test}: {run.failures[0].hint}" if run.failures else None
    step.emit(events.UnitTested(unit_id, result.run_id, result.ok, run.passed, run.total, first_failure=first))
    step.log(
        result.agent, "unit_tested", first or f"{run.passed}/{run.total} passed", layout.run(result.run_id, unit_id)
    )
    return result
