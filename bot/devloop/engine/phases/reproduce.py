"""Turns a person's bug report into a test that fails on the head, and plans a round that makes it pass."""

from devloop.engine.build.briefing import briefing
from devloop.engine.build.tester import open_suite
from devloop.engine.calls.call import call_role
from devloop.engine.calls.context import Assignment
from devloop.engine.phases.plan import as_prd_revision
from devloop.engine.phases.specify import revise
from devloop.engine.product.product import Product
from devloop.engine.rules.rounds import ONLY_UNIT, next_requirement_id
from devloop.engine.rules.stops import not_reproduced
from devloop.engine.rules.transitions import leave_draft
from devloop.engine.services import ProjectContext
from devloop.records.base import Tree
from devloop.records.change.model import Coverage, Work
from devloop.records.change.plan import ChangeUnit, PlannedRequirement, PlanRevision
from devloop.records.change.tasks import NotReproduced, Reproduced
from devloop.records.prd.model import Feedback
from devloop.records.roles.tasks import SuiteTask
from devloop.records.state.bugs import Bug
from devloop.store import layout
from devloop.store.step import Step


async def reproduce(ctx: ProjectContext) -> None:
    product, bug = Product(ctx), ctx.state.bugs[ctx.state.progress.reports[0]]
    name, site = next_requirement_id(product.change), await ctx.read_folder(layout.PRD_SITE)
    work = Work(origin=product.head, requirements=[PlannedRequirement(id=name, text="The bug below is gone.")])
    unit = ChangeUnit(id=ONLY_UNIT, summary=bug.title, paths=[], requirements=[name])
    task = SuiteTask(**await briefing(product, "tester", unit, work), mode="reproduce", concern=bug.detail)
    async with open_suite(product, ONLY_UNIT, work) as suite:

        async def check(answer: Reproduced | NotReproduced) -> Work | NotReproduced:
            if isinstance(answer, NotReproduced):
                return answer
            coverage = Coverage(tests={name: answer.tests}, edits=answer.edits)
            shown = await suite.accept(coverage, f"{ctx.prd.peoples_words}\n{bug.detail}")
            return shown.but(requirements=[PlannedRequirement(id=name, text=answer.requirement)])

        answers: list[type[Reproduced | NotReproduced]] = [Reproduced, NotReproduced]
        assignment = Assignment("tester", task, answers, check, ONLY_UNIT, suite.draft.workspace, suite.draft.tools)
        async with call_role(ctx, assignment) as (outcome, step):
            leave_draft(step, "tester", ONLY_UNIT)
            step.set_progress(reports=[other for other in step.state.progress.reports if other != bug.id])
            if not (bug := step.state.bugs[bug.id]).unresolved:
                return  # it was closed meanwhile
            if isinstance(outcome, NotReproduced):
                step.notify(not_reproduced(bug, [outcome.reason]))
            else:
                _plan_the_fix(step, bug, outcome, site)


def _plan_the_fix(step: Step, bug: Bug, work: Work, site: Tree) -> None:
    """Adds the right behaviour to the plan. No PM is needed for that, and no new approval."""
    change, prd, [requirement] = step.state.change, step.state.prd, work.requirements
    assert change.plan
    assert prd
    revision = PlanRevision(change=f"Fix {bug.id}", requirements=work.requirements, places=change.plan.places)
    plan, test = revision.applied_to(change.plan), work.coverage.tests[requirement.id][0]
    step.set_change(plan=plan, work={ONLY_UNIT: work})
    step.put_bug(bug.but(unit_id=ONLY_UNIT, test_name=test, affected_units=[ONLY_UNIT]))
    step.log("tester", "bug_reproduced", test, bug.id)
    step.set_progress(approved_rev=prd.rev + 1)
    report = Feedback(id=bug.id, author=f"The reporter of {bug.id}", text=bug.detail)
    revise(step, prd.revised(as_prd_revision(plan, revision), [report]), site, revision.change)
