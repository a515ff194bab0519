"""Finds a recipe that gives a baseline: the written one, else one by the rules, else one by the Integrator."""

from pydantic import ValidationError

from devloop.engine.calls.call import ROLE_FAULTS, call_role
from devloop.engine.calls.context import Assignment
from devloop.engine.product.product import Product
from devloop.engine.product.reading import build_files, outline, reading_tools
from devloop.proof.baseline import NoBaseline
from devloop.proof.choosing import omitted_by
from devloop.records.change.tasks import NoRecipe, RecipeProposal, RecipeTask
from devloop.records.errors import InvalidAnswer
from devloop.records.proof.recipe import Recipe
from devloop.records.proof.reports import Baseline
from devloop.records.text import trimmed


async def find_baseline(product: Product, commit: str) -> Baseline:
    """Returns a commit's baseline. Raises NoBaseline, or UsageError for a mistake in a written recipe."""
    candidates = await product.ctx.services.environments.candidates(product.objects, commit)
    try:
        return await product.prover.baseline(commit, candidates)
    except NoBaseline as failure:
        # People's own recipe is theirs to correct, and a suite that hangs would hang under any other.
        if any(recipe.source == "written" for recipe in candidates) or "ran out of time" in failure.cause:
            raise
        return await _ask_integrator(product, commit, failure, next(iter(candidates), None))


async def _ask_integrator(product: Product, commit: str, failure: NoBaseline, proposed: Recipe | None) -> Baseline:
    ctx, files = product.ctx, await product.objects.files(commit)
    task = RecipeTask(outline=outline(files.paths), files=await build_files(files), failure=_what_happened(failure))
    failures = [failure]

    async def replay(answer: RecipeProposal | NoRecipe) -> Baseline | NoRecipe:
        if isinstance(answer, NoRecipe):
            return answer
        try:
            omitted = omitted_by(answer.environments, proposed)
            recipe = Recipe(environments=answer.environments, source="model", omitted=omitted)
            return await product.prover.baseline(commit, [recipe])
        except ValidationError:
            raise InvalidAnswer(["Give each environment its own root, or its own name."]) from None
        except NoBaseline as error:
            failures.append(error)
            raise InvalidAnswer([_what_happened(error)]) from error

    answers: list[type[RecipeProposal | NoRecipe]] = [RecipeProposal, NoRecipe]
    assignment = Assignment("integrator", task, answers, replay, tools=reading_tools(product.objects, commit))
    try:
        async with call_role(ctx, assignment) as (found, _):
            pass
    except ROLE_FAULTS as fault:
        raise failures[-1] from fault
    if isinstance(found, NoRecipe):
        failure.add_note(f"The Integrator found no other way: {found.reason}")
        raise failure
    return found


def _what_happened(failure: NoBaseline) -> str:
    tried = [failure.block.strip(), f"$ {failure.command}", trimmed(failure.output.strip(), 3000)]
    return "\n".join([failure.cause, *(tried if failure.recipe else [])])
