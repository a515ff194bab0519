"""Begins a unit's verdict while its Tester's files are still being tried on the old code."""

import asyncio

from devloop.concurrency import stop_all
from devloop.engine.build.combine import judge_work
from devloop.engine.build.tester import update_suite
from devloop.engine.product.product import Product
from devloop.engine.rules.schedule import ready_units
from devloop.records.change.model import Work
from devloop.records.change.plan import ChangeUnit


class TesterAtWork:
    """Stands for a Tester who works beside the Coder. It starts at once, and `task` must be stopped."""

    def __init__(self, product: Product, design: ChangeUnit) -> None:
        self._product, self._unit_id = product, design.id
        self._offer: Work | None = None  # what it last handed in, unless that was refused
        self._offered = asyncio.Event()
        self.task = asyncio.create_task(update_suite(product, design, self._note))
        self.task.add_done_callback(lambda _: self._offered.set())

    async def wait(self, code: str | None) -> None:
        """Waits for the tests, and meanwhile judges this code with them. The next verdict on the two is then known."""
        ahead: list[asyncio.Task[object]] = []
        judged = None
        try:
            while not self.task.done():
                self._offered.clear()
                await stop_all(ahead)
                judged = None
                # Beside other units the head may move first, and the cores have other work.
                if code and self._offer and ready_units(self._product.ctx.state) == [self._unit_id]:
                    judged = self._offer.but(code=code)
                    ahead = [asyncio.create_task(judge_work(self._product.ahead(), self._unit_id, judged))]
                await self._offered.wait()
            self.task.result()
            work = self._product.change.work[self._unit_id]
            if judged and (judged.tests, judged.coverage) == (work.tests, work.coverage):
                await asyncio.gather(*ahead)
        finally:
            await stop_all(ahead)

    def _note(self, work: Work | None) -> None:
        self._offer = work
        self._offered.set()
