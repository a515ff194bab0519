"""Gives a unit its verdict, and stores what follows from it."""

import time
from dataclasses import dataclass

from devloop.engine.build.draft import Draft
from devloop.engine.rules import bugs
from devloop.engine.rules.revisions import archive_unit, committed_files
from devloop.engine.rules.schedule import verdict_for
from devloop.engine.rules.transitions import change_unit, move_unit, next_run_id
from devloop.engine.rules.verdicts import describe, run_failure, uncovered, unit_failures
from devloop.records import events
from devloop.records.base import FieldOf, Tree, subtree, tree_digest, under
from devloop.records.errors import Rejected
from devloop.records.progress import Commit
from devloop.records.runs import Bench, Failure, RunResult, Summary
from devloop.records.text import trimmed
from devloop.records.units import FailureReason, Suite, TesterJob, Unit
from devloop.store import layout
from devloop.store.step import Step

MAX_SENT_BACK = 2
HISTORY_KEPT = 5


@dataclass(frozen=True)
class UnitRun:
    failures: list[Failure]
    bench: Bench | None = None  # None if there was nothing to test
    code_digest: str | None = None
    total: int = 0
    passed: int = 0
    output: str = ""
    duration_ms: int = 0
    notes: tuple[str, ...] = ()

    @property
    def code(self) -> Tree:
        return self.bench.code[self.bench.unit_id] if self.bench else {}

    @property
    def tests(self) -> Tree:
        return self.bench.tests if self.bench else {}


async def judge(draft: Draft) -> None:
    """Tests the draft of a unit that is `testing`, and passes it, fails it or sends its tests back."""
    unit_id, suite = draft.unit_id, draft.unit.suite
    assert suite
    try:
        run = await _run(draft, await draft.code(), await draft.tests())
    except Rejected as rejection:
        run = UnitRun([run_failure("its files can't be used", str(rejection))])
    newly_proven = not run.failures and not suite.proven
    suite = await _proven(draft, run, suite)
    async with draft.ctx.store.step() as step:
        if run.failures:
            bugs.note_unit_failures(step, store_run(step, unit_id, run))
            move_unit(step, unit_id, "failed", reason="test_red")
        elif newly_proven and suite.unproven:
            _weigh_survivors(step, draft, run, suite)
        else:
            _pass(step, unit_id, run, suite)


async def judge_again(draft: Draft) -> None:
    """Tests a passed unit again, because something that its verdict saw has changed. No model is called."""
    ctx, unit = draft.ctx, draft.unit
    committed = await committed_files(ctx)  # which is what the gate holds the verdict against
    code, tests = subtree(committed, layout.code(unit.id)), subtree(committed, layout.tests(unit.id))
    try:
        run = await _run(draft, code, tests)
    except Rejected as rejection:
        run = UnitRun([run_failure("its files can't be used", str(rejection))])
    suite = unit.suite and await _proven(draft, run, unit.suite)
    async with ctx.store.step() as step:
        result = store_run(step, unit.id, run)
        verdict = verdict_for(step.state, unit.id, tree_digest(code), tree_digest(tests))
        if result.ok:
            change_unit(step, unit.id, verdict=verdict, suite=suite)
            return
        bugs.note_unit_failures(step, result)
        archive_unit(step, unit.id, under("code", code))
        # If a contract that the tests were written against has changed, they may be what is out of date.
        outdated = run.bench is None or (unit.verdict and unit.verdict.contracts != verdict.contracts)
        review = TesterJob(mode="review", concern=describe(run.failures)) if outdated else None
        move_unit(step, unit.id, "pending", tester_job=review)


def fail(step: Step, unit_id: str, reason: FailureReason, hint: str, detail: str) -> str:
    """End an attempt that never came to a verdict. Gives the id of the run that records it."""
    unit = step.state.units[unit_id]
    by_coder = reason in ("timeout", "coder_error", "blame")
    result = store_run(step, unit_id, UnitRun([run_failure(hint, detail)]), by_coder=by_coder)
    timeouts = unit.timeouts + 1 if reason == "timeout" else 0
    move_unit(step, unit_id, "failed", reason=reason, timeouts=timeouts, blamed=unit.blamed or reason == "blame")
    return result.run_id


def give_up(step: Step, unit_id: str, reason: FailureReason, hint: str, detail: str = "") -> None:
    """Block a unit for something that another attempt by the Coder would not cure."""
    if step.state.units[unit_id].status == "pending":
        move_unit(step, unit_id, "coding")
    if step.state.units[unit_id].status != "failed":
        fail(step, unit_id, reason, hint, detail)
    block_unit(step, unit_id, reason=reason)


def block_unit(step: Step, unit_id: str, **changes: FieldOf[Unit]) -> None:
    move_unit(step, unit_id, "blocked", **changes)
    step.emit(events.UnitInterventionNeeded(reason="unit_blocked", suggestion=f"/resume {unit_id}", unit_id=unit_id))


async def _run(draft: Draft, code: Tree, tests: Tree) -> UnitRun:
    began = time.monotonic()
    bench, expected = await draft.bench(code, tests), draft.stack.list_tests(tests)
    report = await draft.test(bench)
    failures = unit_failures(expected, report, draft.ctx.state.waived(draft.unit_id))
    results = [(outcome.test, outcome.result == "passed") for outcome in report.outcomes]
    history = await draft.failed_runs()
    unchanged = failures and history and history[-1].code == tree_digest(code)
    return UnitRun(
        failures,
        bench,
        code_digest=tree_digest(code),
        total=len(expected),
        passed=sum((test, True) in results and (test, False) not in results for test in expected),
        output=trimmed(report.output, 20_000),
        duration_ms=round((time.monotonic() - began) * 1000),
        notes=("This attempt changed nothing: its code is that of the one before.",) if unchanged else (),
    )


async def _proven(draft: Draft, run: UnitRun, suite: Suite) -> Suite:
    """Finds the tests that can't be made to fail. It waits for green, since a red test proves nothing."""
    if suite.proven or run.failures or not run.bench:
        return suite
    waived = draft.ctx.state.waived(draft.unit_id)
    survivors = await draft.stack.survivors(run.bench, draft.ctx.run_job)
    unproven = [test for test in survivors if test not in waived]
    return suite.but(tests=draft.stack.list_tests(run.tests), proven=True, unproven=unproven)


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
        output=run.output,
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


def _weigh_survivors(step: Step, draft: Draft, run: UnitRun, suite: Suite) -> None:
    names = "\n".join(suite.unproven)
    step.log("system", "tests_survived", f"These tests could not be made to fail: {names}", f"unit/{draft.unit_id}")
    job = TesterJob(mode="strengthen", concern=names)
    if suite.sent_back < MAX_SENT_BACK:
        sent_back = suite.but(proven=False, unproven=[], sent_back=suite.sent_back + 1)
        change_unit(step, draft.unit_id, suite=sent_back, tester_job=job)
    elif bare := uncovered(draft.design, [test for test in suite.tests if test not in suite.unproven]):
        change_unit(step, draft.unit_id, suite=suite.but(proven=False, unproven=[], sent_back=1), tester_job=job)
        give_up(step, draft.unit_id, "weak_tests", f"no test of {', '.join(bare)} can fail", names)
    else:
        _pass(step, draft.unit_id, run, suite)


def _pass(step: Step, unit_id: str, run: UnitRun, suite: Suite) -> None:
    """Marks the unit as passed, and commits the files that ran rather than those now in the draft."""
    retrying = bool(step.state.units[unit_id].failed_runs or step.state.units[unit_id].evidence)
    result = store_run(step, unit_id, run)
    verdict = verdict_for(step.state, unit_id, tree_digest(run.code), tree_digest(run.tests))
    move_unit(step, unit_id, "passed", verdict=verdict, suite=suite, reason=None, evidence=None)
    bugs.note_green(step, unit_id, result.run_id)
    step.remove(layout.draft(unit_id))
    step.replace_folder(layout.code(unit_id), run.code)
    step.replace_folder(layout.tests(unit_id), run.tests)
    subject = f"code({unit_id}): {'retry' if retrying else 'implement'} · attempt {result.attempt}"
    step.commit(
        Commit(kind="code", subject=subject, author="coder", paths=[layout.code(unit_id), layout.tests(unit_id)])
    )
