"""Has the Architect design new software, revise the design after feedback, and patch it after triage."""

from contextlib import suppress

from devloop.concurrency import finish_in_thread
from devloop.engine.calls.call import call_role
from devloop.engine.calls.context import Assignment, refuse_if
from devloop.engine.phases.check_design import checked_revision
from devloop.engine.product.generated import generate, try_out
from devloop.engine.product.product import Product
from devloop.engine.review.repairs import challenge_pm
from devloop.engine.review.rules import is_decided
from devloop.engine.rules.remedies import count_design_round
from devloop.engine.rules.revisions import DesignRevision, committed_files, write_design
from devloop.engine.rules.transitions import move_project
from devloop.engine.services import ProjectContext
from devloop.records.design.model import Design, DesignPatch
from devloop.records.errors import EnvironmentFault
from devloop.records.roles.review import Challenge
from devloop.records.roles.tasks import DesignTask
from devloop.records.text import quotes


async def design(ctx: ProjectContext) -> None:
    sdd, progress, product = ctx.state.sdd, ctx.state.progress, Product(ctx)
    triage, committed = progress.redesign, await committed_files(ctx) if sdd else {}
    task = DesignTask(
        mode="patch" if triage else "revise" if sdd else "generate",
        prd=ctx.prd,
        sdd=sdd,
        changes=progress.changes,
        triage=triage,
        report=progress.redesign_for,
    )
    trigger = "triage_patch" if triage else f"prd@rev{ctx.prd.rev}" if sdd else "init"

    async def check(answer: Design | DesignPatch | Challenge) -> DesignRevision | Challenge:
        if isinstance(answer, Challenge):
            refuse_if(["decision: copy its words from the PRD."] * (not is_decided(ctx.prd, answer)))
            return answer if quotes(ctx.prd.peoples_words, answer.quote) else answer.but(quote="")
        revision = await checked_revision(ctx, committed, trigger, answer)
        # What the machine lacks is no fault of the answer. It is kept, and the phase `scaffold` then stops for that.
        with suppress(EnvironmentFault):
            await try_out(product, await generate(product, revision.design))
        return revision

    answers: list[type[Design | DesignPatch | Challenge]] = [DesignPatch if sdd else Design]
    if not (triage or product.change.reviews.pm_was_challenged):
        answers.append(Challenge)
    async with call_role(ctx, Assignment("architect", task, answers, check)) as (revision, step):
        if isinstance(revision, Challenge):
            step.set_reviews(
                pm_was_challenged=True, challenges=[*product.change.reviews.challenges, revision.but(quote="")]
            )
            challenge_pm(step, "The Architect", [revision])
            return
        move_project(step, "running")
        await finish_in_thread(write_design, step, revision)
        step.set_progress(changes=[], redesign=None, redesign_for=None)
        if triage:
            count_design_round(step, triage, task.report or "")
