"""Has cases whose failure a Coder has seen played again with other inputs, so that no repair passes by heart."""

from collections.abc import Sequence

from devloop.engine.calls.call import call_role
from devloop.engine.calls.context import Assignment, refuse_if
from devloop.engine.product.cases import play
from devloop.engine.product.product import Product
from devloop.records.design.checks import case_problems
from devloop.records.design.model import Design, DesignPatch
from devloop.records.design.patch import request_of
from devloop.records.integration.cases import Case, IntegrationResult
from devloop.records.roles.tasks import DesignTask


async def with_twins(product: Product, cases: Sequence[Case], passed: IntegrationResult) -> IntegrationResult:
    """Returns a green result as the twins of its repaired cases leave it. A twin has its case's id.

    A case that failed on this very commit was not repaired, and so needs none.
    """
    failed_on = product.ctx.state.progress.failed_cases
    repaired = [case for case in cases if failed_on.get(case.id, product.head) != product.head]
    if not repaired:
        return passed
    twins = await _twins(product, repaired)
    passed = passed.but(not_varied=sorted({case.id for case in repaired} - {twin.id for twin in twins}))
    if not twins:
        return passed
    result = (await play(product, twins)).result
    return passed.but(
        ok=result.ok,
        passed=passed.passed - (result.total - result.passed),
        timed_out=result.timed_out,
        failures=[each.but(mismatch=f"with other inputs, {each.mismatch}") for each in result.failures],
        process_log=result.process_log,
        duration_ms=passed.duration_ms + result.duration_ms,
    )


def twin_problems(patch: DesignPatch, design: Design, cases: Sequence[Case], seen: Sequence[Case]) -> list[str]:
    """Lists what is wrong with the twins for `cases`. Those in `seen` may have been shown to a Coder."""
    wanted, known = [case.id for case in cases], [_inputs(case) for case in (*design.cases, *seen)]
    problems = [problem for twin in patch.cases for problem in case_problems(design, twin)]
    for twin in patch.cases:
        if twin.id in wanted:
            wanted.remove(twin.id)
        else:
            problems.append(f"case {twin.id}: give each twin the id of the case that it stands for, once")
        if _inputs(twin) in known:
            problems.append(f"case {twin.id}: these inputs have been played before; choose others")
    return problems


async def _twins(product: Product, cases: Sequence[Case]) -> list[Case]:
    """Asks the Architect, once for each commit and design: a rerun must not get luckier twins."""
    ctx = product.ctx
    key, stored = f"{product.head} {ctx.sdd.rev}", ctx.state.progress.twins
    if key not in stored:
        seen = [twin for twins in stored.values() for twin in twins]

        async def check(patch: DesignPatch) -> list[Case]:
            refuse_if(twin_problems(patch, ctx.sdd.design, cases, seen))
            return patch.cases

        task = DesignTask(mode="vary", prd=ctx.prd, sdd=ctx.sdd, cases=[*cases, *seen])
        async with call_role(ctx, Assignment("architect", task, [DesignPatch], check)) as (twins, step):
            step.set_progress(twins=stored | {key: twins})
    return [twin for twin in ctx.state.progress.twins[key] if any(twin.id == case.id for case in cases)]


def _inputs(case: Case) -> list[str]:
    return [request_of(step) for step in case.steps]
