"""The Architect's part: the first design, its revisions after feedback, and patches after triage."""

from devloop.engine.calls.call import call_role
from devloop.engine.calls.context import Assignment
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
    review = DesignReview(ctx, await committed_files(ctx))
    assignment = Assignment("architect", task, (DesignPatch if sdd else Design,), review.problems)
    async with call_role(ctx, assignment) as (answer, step):
        trigger = "triage_patch" if triage else f"prd@rev{ctx.prd.rev}" if sdd else "init"
        move_project(step, "running")
        write_design(step, review.revision(answer, trigger))
        step.set_progress(changes=[], redesign=None, redesign_for=None)
        if triage:
            count_design_round(step, triage, task.report or "", review.committed)


async def seek_approval(ctx: ProjectContext) -> None:
    async with ctx.store.step() as step:
        block(step, stops.approval(ctx.prd, ctx.sdd))


class DesignReview:
    """Checks the Architect's answers, and keeps the pins that checking the last one found."""

    def __init__(self, ctx: ProjectContext, committed: Tree) -> None:
        self._shop = ctx
        self._packages: dict[str, Packages] = {}
        self.committed = committed

    async def problems(self, answer: Design | DesignPatch) -> list[str]:
        design, prd, stacks = self._design(answer), self._shop.prd, self._shop.services.plugins.stacks
        problems = design_problems(design, prd)
        if isinstance(answer, DesignPatch):
            problems += patch_problems(self._shop.sdd.design, answer, prd)
            if self._shop.state.progress.redesign and design == self._shop.sdd.design:
                problems.append("The patch changes nothing, so the failure would come back.")
        problems += [
            f"There is no stack {name!r}. Use: {', '.join(stacks)}." for name in set(design.stacks) - set(stacks)
        ]
        if not problems:
            problems = [problem for name in design.stacks for problem in stacks[name].design_problems(design)]
        if not problems:
            self._packages = {name: await self._pinned(design, name) for name in design.stacks}
        return problems

    def revision(self, answer: Design | DesignPatch, trigger: str) -> DesignRevision:
        return DesignRevision(
            design=self._design(answer),
            packages=self._packages,
            summary=answer.summary if isinstance(answer, DesignPatch) else self._shop.prd.content.title,
            trigger=trigger,
            loosened=answer.loosened if isinstance(answer, DesignPatch) else [],
            committed=self.committed,
            stacks=self._shop.services.plugins.stacks,
        )

    def _design(self, answer: Design | DesignPatch) -> Design:
        design = patched(self._shop.sdd.design, answer) if isinstance(answer, DesignPatch) else answer
        return with_cited_schemas(design, self._shop.prd.latest_requirement)

    async def _pinned(self, design: Design, stack: str) -> Packages:
        """Pins stay while what is asked for stays, so that a revision never upgrades a package unasked."""
        sdd, wanted = self._shop.state.sdd, design.conventions.packages.get(stack)
        if sdd and stack in sdd.packages and sdd.design.conventions.packages.get(stack) == wanted:
            return sdd.packages[stack]
        return await self._shop.services.plugins.stacks[stack].resolve(design)
