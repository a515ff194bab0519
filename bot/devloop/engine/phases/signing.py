"""Puts signed commits in the place of DevLoop's own, just before they ship. Later rounds build on those."""

from collections.abc import Mapping
from functools import partial

from devloop.engine.phases.prepare import patiently
from devloop.engine.product.product import Product
from devloop.engine.rules import stops
from devloop.engine.rules.pull_request import set_pull
from devloop.engine.rules.transitions import block
from devloop.product.origins import Signer
from devloop.records.errors import UsageError
from devloop.store.step import Step


async def sign_if_demanded(product: Product) -> bool:
    """Says whether the head may ship. If not, the project has been stopped."""
    ctx, project = product.ctx, product.ctx.state.project
    if not product.change.wants_signatures:
        return True
    try:
        if not isinstance(source := ctx.sources.get(project.origin.kind), Signer):
            raise UsageError("This process can't have commits signed. Use `devloop serve`.")
        sign = partial(source.sign, project, product.objects, product.head)
        signed = await patiently(product, sign, "The commits can't be signed")
    except UsageError as error:
        async with ctx.store.step() as step:
            step.set_change(outage=None)
            block(step, stops.unsigned(error))
        return False
    await product.objects.keep(f"{project.id}/tested/{product.head}", product.head)  # the record names it
    await product.objects.keep(f"{project.id}/head", signed.get(product.head, product.head))
    async with ctx.store.step() as step:
        _replace(step, signed)
    return True


def _replace(step: Step, signed: Mapping[str, str]) -> None:
    change, owed = step.state.change, step.state.progress.pull.owed
    assert change.base
    assert change.head
    step.set_change(
        outage=None,
        head=signed.get(change.head, change.head),
        base=change.base.but(commit=signed.get(change.base.commit, change.base.commit)),
        commits=[each.but(commit=signed.get(each.commit, each.commit)) for each in change.commits],
    )
    for old, new in signed.items():
        owed = [reply.but(text=reply.text.replace(old[:7], new[:7])) for reply in owed]
        step.log("system", "commit_signed", f"It takes the place of {old[:7]}", new[:7])
    set_pull(step, owed=owed)
