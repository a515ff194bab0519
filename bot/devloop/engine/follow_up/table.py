"""Lists the phases that follow up on a pull request, and picks the next step for its CI and its base."""

from collections.abc import Awaitable, Callable

from devloop.engine.follow_up.ci import CiFix, triage_ci
from devloop.engine.follow_up.conflicts import Resolution, weigh_base
from devloop.engine.follow_up.threads import answer_threads
from devloop.engine.product.product import Product
from devloop.engine.rules.pull_request import set_pull
from devloop.engine.rules.schedule import Phase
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


FOLLOW_UP_PHASES: dict[Phase, Callable[[ProjectContext], Awaitable[None]]] = {
    "answer_threads": answer_threads,
    "follow_up": follow_up,
}
