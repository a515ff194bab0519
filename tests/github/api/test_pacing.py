"""The pacer and the workers, on an event loop whose time is simulated."""

import asyncio
from contextlib import suppress

import pytest

from devloop.github.api.errors import LockedOut, Refused, Unavailable
from devloop.github.api.pacer import Pacer, Postponed
from devloop.github.api.retry_loop import RetryLoop
from devloop.github.mirror.reconciler import ProgressSlots
from devloop.github.settings import Pace
from tests.engine.simulation.loop import SeededLoop
from tests.github.mirror.reading import busiest


def simulated(story):
    with asyncio.Runner(loop_factory=lambda: SeededLoop(0)) as runner:
        return runner.run(story)


def now():
    return asyncio.get_running_loop().time()


async def write(pacer, *, can_wait=False, arrives_after_s=0):
    async with pacer.turn(can_wait=can_wait):
        await asyncio.sleep(arrives_after_s)
        return now()


def test_the_limits_hold_however_late_writes_arrive_and_are_used_in_full():
    async def story():
        pacer = Pacer(Pace(write_gap_s=0), now, None)
        return await asyncio.gather(*(write(pacer, arrives_after_s=number * 7 % 30) for number in range(1200)))

    times = simulated(story())

    assert (busiest(times, 60), busiest(times, 3600)) == (80, 500)


def test_a_restart_forgets_no_write(tmp_path):
    async def story():
        pacers = [Pacer(Pace(writes_per_hour=25), now, tmp_path / "writes.json") for _ in range(6)]
        return [await write(pacer) for pacer in pacers for _ in range(10)]

    assert busiest(simulated(story()), 3600) == 25


def test_progress_takes_half_at_most_and_leaves_results_their_turn_at_once():
    async def story():
        pacer, edits = Pacer(Pace(), now, None), []
        while now() < 1800:
            with suppress(Postponed):
                edits.append(await write(pacer, can_wait=True))
            await asyncio.sleep(0.5)
        return edits, await asyncio.gather(*(write(pacer) for _ in range(250)))

    edits, results = simulated(story())

    assert (busiest(edits, 60), len(edits)) == (40, 250)
    assert max(results) < 1800 + 251


def test_progress_is_not_sent_while_a_result_waits():
    async def story():
        pacer = Pacer(Pace(), now, None)
        results = asyncio.gather(*(write(pacer) for _ in range(30)))
        while True:
            await asyncio.sleep(0.3)
            with suppress(Postponed):
                return await write(pacer, can_wait=True), await results

    edit, results = simulated(story())

    assert edit > max(results)


def test_projects_take_turns_to_show_progress():
    slots = ProgressSlots(15)
    assert [slots.book(project, 100) for project in "abcb"] == [0, 15, 30, 15]

    slots.release("a")

    assert slots.book("a", 101) == 44


@pytest.mark.parametrize(
    ("error", "is_awaited"),
    [(Unavailable(), True), (LockedOut(), False), (Refused(403, "No"), False), (KeyError(), False)],
)
def test_failed_work_is_tried_less_and_less_often_and_awaited_only_if_waiting_helps(error, is_awaited):
    tries = []

    async def work(_):
        tries.append(now())
        raise error

    async def story():
        workers = RetryLoop("test", work, Pace())
        workers.wake("key")
        await asyncio.sleep(1000)
        busy = workers.busy()
        await workers.close()
        return busy

    assert bool(simulated(story())) == is_awaited
    assert tries == pytest.approx([0, 2, 6, 14, 30, 62, 126, 254, 510, 810])


@pytest.mark.parametrize("error", [Unavailable("connection reset"), OSError("disk full")])
def test_a_worker_ends_at_once_on_closing_even_if_its_work_fails_while_cleaning_up(error):
    async def work(_):
        try:
            await asyncio.Event().wait()
        finally:
            raise error

    async def story():
        workers = RetryLoop("test", work, Pace())
        workers.wake("key")
        await asyncio.sleep(1)
        await asyncio.wait([asyncio.create_task(workers.close())], timeout=1)
        return asyncio.all_tasks() - {asyncio.current_task()}

    assert not simulated(story())
