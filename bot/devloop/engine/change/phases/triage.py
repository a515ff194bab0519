"""Finds why a change failed beyond one unit's tests, and sends a unit to mend it."""

from devloop.engine.calls.call import call_role
from devloop.engine.calls.context import Assignment, refuse_if
from devloop.engine.change.build.tester import without_code
from devloop.engine.change.product import Product
from devloop.engine.change.reading import reading_tools
from devloop.engine.change.rounds import next_requirement_id
from devloop.engine.phases.triage import act_on, diagnosis_problems, what_failed
from devloop.engine.rules.transitions import change_unit
from devloop.engine.services import ProjectContext
from devloop.records.change.model import Work
from devloop.records.change.plan import PlannedRequirement
from devloop.records.change.tasks import BlameTask
from devloop.records.integration.cases import IntegrationResult
from devloop.records.progress import PendingTriage
from devloop.records.runs import RunResult
from devloop.records.text import trimmed
from devloop.records.triage import Diagnosis
from devloop.store import layout
from devloop.store.step import Step

_DIFF_CHARACTERS = 20_000


async def triage(ctx: ProjectContext) -> None:
    pending = ctx.state.progress.to_triage[0]
    await (_weigh_blame if pending.unit_id else _mend_the_whole)(Product(ctx), pending)


async def _mend_the_whole(product: Product, pending: PendingTriage) -> None:
    """Sends a Coder, who may change any file, to mend the head. The failing tests say why, so no model is asked."""
    ctx, path = product.ctx, layout.result(pending.run_id)
    failed = what_failed(await ctx.read(path, IntegrationResult), {})
    theirs = [each.message for each in product.change.commits if each.by_people]
    people = f" It holds people's commits, whose intent must be kept: {'; '.join(theirs)}" if theirs else ""
    diagnosis = Diagnosis(
        root_cause=f"The whole change fails what passed on its base.{people}",
        category="impl_bug",
        affected_units=failed.involves,
        proposed_sdd_patch=None,
        confidence=1,
        evidence=[f'{path}: "ok": false'],
    )
    async with ctx.store.step() as step:
        await act_on(ctx, step, pending, failed, diagnosis)
        _reopen(step, Work(origin=product.head, requirements=[], is_repair=True))


async def _weigh_blame(product: Product, pending: PendingTriage) -> None:
    ctx, change, blamer = product.ctx, product.change, pending.unit_id
    assert blamer
    result, work = await ctx.read(layout.result(pending.run_id, blamer), RunResult), change.work[blamer]
    failed = what_failed(result, {})
    diffs = {
        "passed.diff": (product.base.commit, product.head),
        "draft-code.diff": (work.origin, work.code or work.origin),
        "draft-tests.diff": (work.origin, work.tests or work.origin),
    }
    files = {"blame.txt": failed.report}
    files |= {name: trimmed(await product.objects.diff_text(*ends), _DIFF_CHARACTERS) for name, ends in diffs.items()}
    task = BlameTask(
        prd=ctx.prd, units=change.units, blamer=blamer, files=files, earlier=ctx.state.progress.repairs.diagnoses
    )

    async def check(diagnosis: Diagnosis) -> Diagnosis:
        refuse_if(diagnosis_problems(diagnosis, files, ctx.state.units.graph))
        # The Bug-triager has read the Coder's patch, and its words go on to a Tester.
        return diagnosis.but(root_cause=await without_code(product, work, diagnosis.root_cause))

    async with call_role(
        ctx, Assignment("bug-triager", task, [Diagnosis], check, tools=reading_tools(product.objects, product.head))
    ) as (diagnosis, step):
        await act_on(ctx, step, pending, failed, diagnosis)
        cured = PlannedRequirement(id=next_requirement_id(change), text=f"This fault is gone: {diagnosis.root_cause}")
        _reopen(step, Work(origin=product.head, requirements=[cured]))


def _reopen(step: Step, work: Work) -> None:
    """Gives this work to the units that had passed and were reset. Its tests must fail on the head."""
    change = step.state.change
    assert change
    reset = [unit.id for unit in step.state.units.units if unit.status != "passed" and unit.id not in change.work]
    if reset:
        step.set_change(work=change.work | dict.fromkeys(reset, work), start=change.head)
    for unit_id in reset:
        change_unit(step, unit_id, suite=None, tester_job=None)
