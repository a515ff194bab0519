"""Has the Architect write the first design, revise it after feedback, and patch it after triage."""

from functools import partial

from devloop.engine.calls.call import call_role
from devloop.engine.calls.context import Assignment, refuse_if
from devloop.engine.phases.remedies import count_design_round
from devloop.engine.rules import stops
from devloop.engine.rules.revisions import DesignRevision, committed_files, write_design
from devloop.engine.rules.transitions import block, move_project
from devloop.engine.services import ProjectContext
from devloop.records.base import Tree
from devloop.records.design.checks import design_problems
from devloop.records.design.model import Design, DesignPatch
from devloop.records.design.openapi import with_cited_schemas
from devloop.records.design.patch import patch_problems, patched
from devloop.records.jobs import Packages
from devloop.records.tasks import DesignTask


async def design(ctx: ProjectContext) -> None:
    sdd, progress = ctx.state.sdd, ctx.state.progress
    triage = progress.redesign
    task = DesignTask(
        mode="patch" if triage else "revise" if sdd else "generate",
        prd=ctx.prd,
        sdd=sdd,
        changes=progress.changes,
        triage=triage,
        report=progress.redesign_for,
    )
    trigger = "triage_patch" if triage else f"prd@rev{ctx.prd.rev}" if sdd else "init"
    check = partial(checked_revision, ctx, await committed_files(ctx), trigger)
    answers: list[type[Design | DesignPatch]] = [DesignPatch if sdd else Design]
    async with call_role(ctx, Assignment("architect", task, answers, check)) as (revision, step):
        move_project(step, "running")
        write_design(step, revision)
        step.set_progress(changes=[], redesign=None, redesign_for=None)
        if triage:
            count_design_round(step, triage, task.report or "", revision.committed)


async def seek_approval(ctx: ProjectContext) -> None:
    async with ctx.store.step() as step:
        block(step, stops.approval(ctx.prd, {unit.id: unit.summary for unit in ctx.sdd.design.units}))


async def checked_revision(
    ctx: ProjectContext, committed: Tree, trigger: str, answer: Design | DesignPatch
) -> DesignRevision:
    """Turns the Architect's answer into a revision with pinned packages. Raises InvalidAnswer or Rejected."""
    design = patched(ctx.sdd.design, answer) if isinstance(answer, DesignPatch) else answer
    design = with_cited_schemas(design, ctx.prd.latest_requirement)
    refuse_if(_problems(ctx, answer, design))
    return DesignRevision(
        design=design,
        packages={name: await _pinned(ctx, design, name) for name in design.stacks},
        summary=answer.summary if isinstance(answer, DesignPatch) else ctx.prd.content.title,
        trigger=trigger,
        loosened=answer.loosened if isinstance(answer, DesignPatch) else [],
        committed=committed,
        stacks=ctx.stacks,
    )


def _problems(ctx: ProjectContext, answer: Design | DesignPatch, design: Design) -> list[str]:
    problems = design_problems(design, ctx.prd)
    if isinstance(answer, DesignPatch):
        problems += patch_problems(ctx.sdd.design, answer, ctx.prd)
        if ctx.state.progress.redesign and design == ctx.sdd.design:
            problems.append("The patch changes nothing, so the failure would come back.")
    unknown = set(design.stacks) - set(ctx.stacks)
    problems += [f"There is no stack {name!r}. Use: {', '.join(ctx.stacks)}." for name in unknown]
    return problems or [problem for name in design.stacks for problem in ctx.stack(name).design_problems(design)]


async def _pinned(ctx: ProjectContext, design: Design, stack: str) -> Packages:
    """Pins a stack's packages. Pins stay while what is asked for stays, so that nothing is upgraded unasked."""
    sdd, wanted = ctx.state.sdd, design.conventions.packages.get(stack)
    if sdd and stack in sdd.packages and sdd.design.conventions.packages.get(stack) == wanted:
        return sdd.packages[stack]
    return await ctx.stack(stack).resolve(design)
