"""Keeps lock files in step with the manifests that a Coder edits, which it can't do itself without a network."""

from collections.abc import Sequence

from devloop.engine.product.product import Product
from devloop.engine.services import ProjectContext
from devloop.environments.locks import Lock, locks_behind
from devloop.records.proof.checks import InstallFailed
from devloop.records.proof.recipe import Recipe
from devloop.records.proof.verdict import Finding


async def with_locks(product: Product, origin: str, commit: str) -> tuple[str, list[Finding]]:
    """Returns the commit with its locks brought up to date, and why any could not be."""
    patches, failures = [], []
    for lock in await _behind(product, origin, commit):
        try:
            update = product.ctx.services.environments.update_lock
            patches.append(await update(product.objects, product.base.recipe, product.base.commit, commit, lock))
        except InstallFailed as error:
            cause = "It could not be brought up to date with its manifest."
            failures.append(Finding(kind="run", subject=lock.path, cause=cause, actor="coder", log=str(error)))
    return await product.draft_commit(commit, patches) if patches else commit, failures


async def with_new_locks(ctx: ProjectContext, commit: str, recipe: Recipe, paths: Sequence[str]) -> str:
    """Returns a commit on top of this one, in which these locks are made or brought up to date.

    Raises InstallFailed if a package can't be had, and EnvironmentFault if the machine or an index is at fault.
    """
    product = Product(ctx)
    patches = [await ctx.services.environments.make_lock(product.objects, recipe, commit, path) for path in paths]
    return await product.draft_commit(commit, patches) if any(each.written for each in patches) else commit


async def lock_warnings(product: Product) -> list[str]:
    """Returns a sentence for each lock that the whole change leaves out of date."""
    locked, failures = await with_locks(product, product.base.commit, product.head)
    paths = [*(await product.objects.diff(product.head, locked)).paths, *(each.subject for each in failures)]
    return [f"{path} is as it was, though its manifest has changed. Bring it up to date." for path in paths]


async def _behind(product: Product, old: str, new: str) -> list[Lock]:
    objects, recipe = product.objects, product.base.recipe
    if not any(map(recipe.is_manifest, (patch := await objects.diff(old, new)).written)):
        return []
    return await locks_behind(await objects.files(old), await objects.files(new), patch, recipe)
