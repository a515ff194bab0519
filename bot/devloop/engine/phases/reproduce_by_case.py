"""Turns a person's bug report into a case that fails, which the loops then fix."""

from contextlib import suppress

from devloop.engine.calls.call import call_role
from devloop.engine.calls.context import Assignment
from devloop.engine.phases.check_design import checked_revision
from devloop.engine.product.cases import play
from devloop.engine.product.product import Product
from devloop.engine.rules.revisions import DesignRevision, committed_files, write_design
from devloop.engine.rules.stops import not_reproduced
from devloop.engine.rules.transitions import move_project
from devloop.engine.services import ProjectContext
from devloop.records.design.model import DesignPatch
from devloop.records.errors import InvalidAnswer
from devloop.records.integration.cases import IntegrationFailure
from devloop.records.messages import Notice
from devloop.records.roles.tasks import DesignTask
from devloop.records.state.bugs import Bug


async def reproduce_by_case(ctx: ProjectContext) -> None:
    product, bug = Product(ctx), ctx.state.bugs[ctx.state.progress.reports[0]]
    patch, revision = await _cases_for(ctx, bug, product.head)
    failures: list[IntegrationFailure] = []
    if patch.cases:
        result = (await play(product, patch.cases)).result
        failures = [] if result.timed_out else result.failures
    async with ctx.store.step() as step:
        step.set_progress(
            reports=[other for other in step.state.progress.reports if other != bug.id], reproduction=None
        )
        bug = step.state.bugs[bug.id]
        if not bug.unresolved:
            return  # it was closed meanwhile
        if failures:
            move_project(step, "running")
            write_design(step, revision)
            step.put_bug(bug.but(test_name=failures[0].case, affected_units=failures[0].involves))
            step.log("system", "bug_reproduced", f"{failures[0].case}: {failures[0].mismatch}", bug.id)
        else:
            step.notify(_no_case_failed(bug, patch))


async def _cases_for(ctx: ProjectContext, bug: Bug, commit: str) -> tuple[DesignPatch, DesignRevision]:
    """Asks the Architect for cases that show the bug, unless its stored answer for this commit still holds."""

    async def check(patch: DesignPatch) -> tuple[DesignPatch, DesignRevision]:
        known = {case.id for case in ctx.sdd.design.cases}
        if patch.removed_cases or patch.removed_units or known & {case.id for case in patch.cases}:
            raise InvalidAnswer(["Only add cases, with new ids. Remove nothing."])
        return patch, await checked_revision(ctx, await committed_files(ctx), "human_bug", patch)

    key, stored = f"{bug.id} {commit}", ctx.state.progress.reproduction
    if stored and stored[0] == key:
        with suppress(InvalidAnswer):
            return await check(stored[1])
    task = DesignTask(mode="reproduce", prd=ctx.prd, sdd=ctx.sdd, report=bug.detail)
    async with call_role(ctx, Assignment("architect", task, [DesignPatch], check)) as ((patch, revision), step):
        step.set_progress(reproduction=(key, patch))
    return patch, revision


def _no_case_failed(bug: Bug, patch: DesignPatch) -> Notice:
    tried = [f"{step.call} → {step.expect.status}" for case in patch.cases for step in case.steps]
    played = ["These steps were played, and none was seen to fail:"] if tried else []
    return not_reproduced(bug, [patch.summary, *played], "\n".join(tried))
