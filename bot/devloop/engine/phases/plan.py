"""Has the PM plan a change, and revise that plan. The PRD is derived from the plan."""

from functools import partial

from devloop.engine.calls.context import Assignment, refuse_if
from devloop.engine.phases.specify import Consultation, PmAnswer, begin_specifying
from devloop.engine.product.product import Product
from devloop.engine.product.reading import reading_tools
from devloop.engine.product.survey import survey
from devloop.engine.rules.rounds import due_requirements
from devloop.engine.services import ProjectContext
from devloop.records.change.checks import plan_problems, revision_problems
from devloop.records.change.patch import shown
from devloop.records.change.plan import Plan, PlanRevision
from devloop.records.change.tasks import PlanTask
from devloop.records.prd.model import (
    Answer,
    Decline,
    Feature,
    NoChange,
    PrdDraft,
    PrdRevision,
    Question,
    Requirement,
    Scope,
)
from devloop.store.step import Step

PlanAnswer = Plan | PlanRevision | NoChange | Question | Answer | Decline
_MOST_PATHS = 40


async def plan_change(ctx: ProjectContext) -> None:
    product, asked = Product(ctx), await begin_specifying(ctx)
    task, check = await plan_task(product, asked), partial(check_plan, product, asked)
    answers: list[type[PlanAnswer]] = [PlanRevision if task.plan else Plan, *asked.other_answers]
    assignment = Assignment("pm", task, answers, check, tools=reading_tools(product.objects, product.head))
    await asked.put(assignment, lambda step, answer: store_plan(step, product, asked, answer))


async def plan_task(product: Product, asked: Consultation) -> PlanTask:
    said, plan, head = asked.shown, product.change.plan, product.head
    words = "\n".join([*(each.text for each in said.feedback), *([] if plan else [said.requirement])])
    changed = (await product.objects.diff(product.base.commit, head)).paths
    return PlanTask(
        mode="replan" if plan else "plan",
        requirement=said.requirement,
        feedback=said.feedback,
        survey=await survey(product.objects, head, product.base.commit, words, product.base.recipe.is_test),
        recipe=product.base.recipe,
        prd=said.prd,
        plan=plan,
        situation=f"{said.situation}\nChanged so far: {', '.join(map(shown, changed[:_MOST_PATHS])) or 'nothing'}.",
        is_scattered=said.is_scattered,
        earlier_answer=said.earlier_answer,
        must_build=said.must_build,
        references=said.references,
    )


async def check_plan(product: Product, asked: Consultation, answer: PlanAnswer) -> PlanAnswer:
    """Returns the PM's answer, if nothing is wrong with it. Raises InvalidAnswer."""
    said, plan = asked.task, product.change.plan
    if isinstance(answer, PlanRevision | NoChange):
        refuse_if(asked.audience.problems(answer.reply))
    if isinstance(answer, PlanRevision) and plan and said.prd:
        earlier = said.prd.but(feedback=[*said.prd.feedback, *said.feedback]).peoples_words
        refuse_if(revision_problems(plan, answer, earlier, is_built=not due_requirements(product.change)))
    if isinstance(answer, Plan | PlanRevision):
        paths = set((await product.objects.files(product.head)).paths)
        refuse_if(plan_problems(answer.requirements, answer.places, paths))
    return answer


async def store_plan(step: Step, product: Product, asked: Consultation, answer: PlanAnswer) -> None:
    plan, head = product.change.plan, product.head
    outcome: PmAnswer
    if isinstance(answer, PlanRevision):
        assert plan
        revised = answer.applied_to(plan)
        outcome = as_prd_revision(revised, answer)
        step.set_change(plan=revised, planned_at=head)
    elif isinstance(answer, Plan):
        outcome = as_prd(answer)
        step.set_change(plan=answer, planned_at=head)
    else:
        outcome = answer
        step.set_change(fetch_due=not isinstance(answer, NoChange))  # people may take days to come back
    await asked.store(step, outcome)


def as_prd(plan: Plan) -> PrdDraft:
    requirements = [Requirement(id=each.id, text=each.text) for each in plan.requirements]
    return PrdDraft(
        language=plan.language,
        title=plan.title,
        summary=plan.summary,
        scope=Scope(included=[plan.title], to_check=plan.decisions, cannot_do=plan.cannot_do),
        features=[Feature(name=plan.title, requirements=requirements)],
        reply=plan.reply,
    )


def as_prd_revision(revised: Plan, revision: PlanRevision) -> PrdRevision:
    prd = as_prd(revised)
    return PrdRevision(
        change=revision.change,
        supersedes=revision.supersedes,
        title=prd.title,
        summary=prd.summary,
        scope=prd.scope,
        features=prd.features,
        reply=revision.reply,
    )
