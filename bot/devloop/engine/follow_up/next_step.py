"""Picks the next step for a pull request's CI and its base."""

from devloop.engine.follow_up.ci import CiFix, triage_ci
from devloop.engine.follow_up.conflicts import Resolution, weigh_base
from devloop.engine.product.product import Product
from devloop.engine.rules.pull_request import set_pull
from devloop.engine.services import ProjectContext


async def follow_up(ctx: ProjectContext) -> None:
    """Takes one step. The base comes before CI, since a merge is a new commit that CI runs on again."""
    product, pull = Product(ctx), ctx.state.progress.pull
    if pull.repair and pull.repair.head == product.head:
        await (Resolution if pull.repair.tip else CiFix)(product, pull.repair).advance()
    elif pull.base_moved:
        await weigh_base(product, pull.base_moved)
    elif pull.failing and pull.failing.commit == product.head:
        await triage_ci(product, pull.failing)
    else:  # the head has moved on from what they were about
        async with ctx.store.step() as step:
            if step.state.progress.pull == pull:
                set_pull(step, failing=None, repair=None)
