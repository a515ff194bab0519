"""Judges the whole change against its base. After a first round that is the last unit's verdict, and nothing runs."""

import time

from devloop.engine.change.product import Product
from devloop.engine.change.rounds import as_failure, claims_for, proven_only_earlier
from devloop.engine.phases.integrate import store_result
from devloop.engine.rules.verdicts import WHOLE_INTEGRATION, WHOLE_RUN
from devloop.engine.services import ProjectContext
from devloop.records.change.model import Proof
from devloop.records.integration.cases import IntegrationFailure, IntegrationResult
from devloop.records.proof.verdict import Claims, Criterion, CriterionResult, Verdict
from devloop.store import layout


async def integrate(ctx: ProjectContext) -> None:
    product, began = Product(ctx), time.monotonic()
    head, unit_id = product.head, product.change.units[-1].id
    verdict = await product.verdict(product.base.commit, head, claims_for(ctx.state, None))
    lapsed = await _lapsed_proofs(product, verdict) if verdict.green else {}
    failures = [
        IntegrationFailure(
            case=WHOLE_INTEGRATION if failure.test == WHOLE_RUN else failure.test,
            failed_step=1,
            expected=failure.expected,
            got=failure.got,
            mismatch=failure.hint,
            involves=[unit_id],
            stderr_excerpt=failure.stack,
        )
        for failure in map(as_failure, verdict.findings)
    ]
    result = IntegrationResult(
        run_id="run-int-00000000-0000",
        ok=verdict.green,
        passed=verdict.after.passed,
        total=verdict.after.passed + verdict.after.failed,
        commit=head,
        waived=verdict.waived,
        failures=failures,
        process_log="",
        duration_ms=round((time.monotonic() - began) * 1000),
    )
    async with ctx.store.step() as step:
        step.set_change(proofs=product.change.proofs | lapsed)
        run_id = store_result(step, result, "")
        step.write(layout.whole_verdict(run_id), verdict.to_file())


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
