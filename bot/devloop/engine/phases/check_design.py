"""Checks the Architect's design of new software, and its patches."""

from devloop.engine.calls.context import refuse_if
from devloop.engine.rules.revisions import DesignRevision
from devloop.engine.services import ProjectContext
from devloop.records.base import Tree
from devloop.records.design.checks import design_problems
from devloop.records.design.model import Design, DesignPatch
from devloop.records.design.openapi import with_cited_schemas
from devloop.records.design.patch import patch_problems, patched


async def checked_revision(
    ctx: ProjectContext, committed: Tree, trigger: str, answer: Design | DesignPatch
) -> DesignRevision:
    """Turns the Architect's answer into a revision. Raises InvalidAnswer."""
    design = patched(ctx.sdd.design, answer) if isinstance(answer, DesignPatch) else answer
    design = with_cited_schemas(design, ctx.prd.latest_requirement)
    refuse_if(_problems(ctx, answer, design))
    return DesignRevision(
        design=design,
        summary=answer.summary if isinstance(answer, DesignPatch) else ctx.prd.content.title,
        trigger=trigger,
        loosened=answer.loosened if isinstance(answer, DesignPatch) else [],
        committed=committed,
    )


def _problems(ctx: ProjectContext, answer: Design | DesignPatch, design: Design) -> list[str]:
    problems = design_problems(design, ctx.prd)
    if isinstance(answer, DesignPatch):
        problems += patch_problems(ctx.sdd.design, answer, ctx.prd)
        if ctx.state.progress.redesign and design == ctx.sdd.design:
            problems.append("The patch changes nothing, so the failure would come back.")
    unknown = set(design.stacks) - set(ctx.stacks)
    problems += [f"There is no stack {name!r}. Use: {', '.join(ctx.stacks)}." for name in unknown]
    return problems or ctx.stack(design).design_problems(design)
