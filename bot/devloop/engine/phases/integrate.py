"""Tests the whole product (L2): its recipe against the base, and then its cases, beside the review.

After a first round the recipe's verdict is the last unit's, and nothing runs for it.
"""

import asyncio
import time
from collections.abc import Sequence

from devloop.concurrency import stop_all
from devloop.engine.phases.twins import with_twins
from devloop.engine.product.cases import UNNUMBERED, Played, play
from devloop.engine.product.product import Product
from devloop.engine.review.calls import review
from devloop.engine.review.repairs import act_on_review
from devloop.engine.rules import bugs
from devloop.engine.rules.cases import OLD_DATA, all_cases, with_fixed_inputs
from devloop.engine.rules.rounds import as_failure, claims_for, proven_only_earlier
from devloop.engine.rules.transitions import next_run_id
from devloop.engine.rules.verdicts import WHOLE_INTEGRATION, WHOLE_RUN
from devloop.engine.services import ProjectContext
from devloop.records import events
from devloop.records.change.model import Proof
from devloop.records.integration.cases import Case, IntegrationFailure, IntegrationResult, KeptScreenshot, Playback
from devloop.records.proof.verdict import Claims, Criterion, CriterionResult, Verdict
from devloop.records.state.progress import Commit, PendingTriage
from devloop.store import layout
from devloop.store.step import Step


async def integrate(ctx: ProjectContext) -> None:
    product, began = Product(ctx), time.monotonic()
    verdict = await product.verdict(product.base.commit, product.head, claims_for(ctx.state, None))
    lapsed = await _lapsed_proofs(product, verdict) if verdict.green else {}
    played, sdd, waived = (
        Played(_of_recipe(product, verdict), Playback(cases=[])),
        ctx.state.sdd,
        ctx.state.waived(None),
    )
    cases = [case for case in all_cases(sdd.design) if case.id not in waived] if sdd and verdict.green else []
    has_pages = any(step.is_in_browser for case in cases for step in case.steps)  # then it waits for the screenshots
    reviewing = [asyncio.create_task(review(product, verdict))] if verdict.green and not has_pages else []
    try:
        if verdict.green and sdd:
            played = await play(product, cases, None if OLD_DATA in waived else ctx.state.project.shipped_tag)
            result = await with_twins(product, cases, played.result) if played.result.ok else played.result
            played = Played(result.but(waived=waived), played.playback)
        result = played.result.but(duration_ms=round((time.monotonic() - began) * 1000))
        await asyncio.gather(*reviewing)
        if has_pages and result.ok:
            await review(product, verdict, played.playback.screenshots)
    finally:
        await stop_all(reviewing)
    async with ctx.store.step() as step:
        step.set_change(proofs=product.change.proofs | lapsed)
        run_id = _store(step, result, played.playback, cases)
        step.write(layout.whole_verdict(run_id), verdict.to_file())
        if step.state.progress.to_ship and act_on_review(step, run_id, ctx.options.review_rounds):
            step.set_progress(to_ship=None)


def _of_recipe(product: Product, verdict: Verdict) -> IntegrationResult:
    failures = [
        IntegrationFailure(
            case=WHOLE_INTEGRATION if failure.test == WHOLE_RUN else failure.test,
            failed_step=1,
            expected=failure.expected,
            got=failure.got,
            mismatch=failure.hint,
            involves=[product.change.units[-1].id],
            stderr_excerpt=failure.stack,
        )
        for failure in map(as_failure, verdict.findings)
    ]
    return IntegrationResult(
        run_id=UNNUMBERED,
        ok=verdict.green,
        passed=verdict.after.passed,
        total=verdict.after.passed + verdict.after.failed,
        commit=product.head,
        waived=verdict.waived,
        failures=failures,
        process_log="",
        duration_ms=0,
    )


async def _lapsed_proofs(product: Product, verdict: Verdict) -> dict[str, Proof]:
    """Returns, as unproven, the proofs whose tests have been weakened and now pass on their round's old code."""
    lapsed = {}
    for proof in proven_only_earlier(product.change, verdict):
        name = proof.requirement.id
        claims = Claims(criteria=[Criterion(id=name, tests=proof.tests)])
        findings = await product.prover.try_tests(await product.baseline(proof.since), product.head, claims)
        if any(finding.subject == name for finding in findings):
            lapsed[name] = proof.but(result=CriterionResult(id=name, status="unproven", tests=[]))
    return lapsed


def _store(step: Step, result: IntegrationResult, playback: Playback, cases: Sequence[Case]) -> str:
    """Stores a run and what follows from it, and returns the id that it was given."""
    run_id, kept = next_run_id(step, "run-int"), []
    for number, shot in enumerate(playback.screenshots, 1):
        kept.append(KeptScreenshot(case=shot.case, page=shot.page, name=f"{number}.png"))
        step.write(layout.screenshot(run_id, kept[-1].name), shot.png)
    result, path = result.but(run_id=run_id, screenshots=kept), layout.result(run_id)
    outcome = f"{'pass' if result.ok else 'fail'} · {result.passed}/{result.total}"
    step.write(path, result.to_file())
    step.write(f"{layout.run(run_id)}/stdout.txt", playback.process_log.encode())
    step.commit(Commit(kind="integ", subject=f"integ({run_id}): {outcome}", author="integrator", paths=[path]))
    step.log("integrator", "integration_result", outcome, layout.run(run_id))
    step.emit(events.IntegrationTested(run_id, result.ok, result.passed, result.total, result.failures))
    progress = step.state.progress
    if not result.ok:
        bugs.note_integration_failures(step, result)
        shown = dict.fromkeys(with_fixed_inputs(cases, result.failures), result.commit) | progress.failed_cases
        step.set_progress(to_triage=[*progress.to_triage, PendingTriage(run_id=run_id)], failed_cases=shown)
    elif owed := max(progress.repairs.passes_owed - 1, 0):
        step.set_progress(repairs=progress.repairs.but(passes_owed=owed))
    else:
        step.set_progress(repairs=progress.repairs.but(passes_owed=0), to_ship=run_id, failed_cases={}, twins={})
    return run_id
