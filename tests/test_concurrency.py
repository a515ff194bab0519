"""Limits that projects share."""

import asyncio

from hypothesis import given
from hypothesis import strategies as st

from devloop.concurrency import FairShare, current_project


class Crowd:
    def __init__(self, limit):
        self.share, self.inside, self.order, self.tasks = FairShare(limit), [], [], []

    def join(self, project):
        async def work(done):
            current_project.set(project)
            async with self.share:
                self.inside.append(done)
                self.order.append(project)
                try:
                    await done.wait()
                finally:
                    self.inside.remove(done)

        self.tasks.append(asyncio.create_task(work(asyncio.Event())))

    async def settle(self):
        for _ in range(4):
            await asyncio.sleep(0)

    async def drain(self):
        await self.settle()
        while self.inside:
            self.inside[0].set()
            await self.settle()


async def test_a_small_project_gets_the_next_place_however_many_a_large_one_has_asked_for():
    crowd = Crowd(2)
    for project in "LLLLLLLLabab":
        crowd.join(project)

    await crowd.drain()

    assert "".join(crowd.order) == "LLaLbaLbLLLL"


@given(st.lists(st.one_of(st.sampled_from(["a", "b", "c", "finish", "tick"]), st.integers(0, 20)), max_size=40))
def test_cancellations_at_any_moment_neither_lose_nor_add_a_place(moves):
    async def play():
        crowd = Crowd(2)
        for move in moves:
            if move == "tick":
                await asyncio.sleep(0)
            elif move == "finish":
                for done in crowd.inside[:1]:
                    done.set()
            elif isinstance(move, int):
                for task in crowd.tasks[move : move + 1]:
                    task.cancel()
            else:
                crowd.join(move)
            assert len(crowd.inside) <= 2
        await crowd.drain()
        assert all(task.done() for task in crowd.tasks)
        for project in "abc":
            crowd.join(project)
        await crowd.settle()
        assert len(crowd.inside) == 2

    asyncio.run(play())
