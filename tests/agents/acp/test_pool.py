"""The pool's rules, on sessions that only note what is done to them."""

import asyncio
import random
from dataclasses import replace
from datetime import UTC, datetime, timedelta

import pytest

from devloop.agents.pool import SessionPool
from tests.agents.acp.support import spec_for, until

NOON = datetime(2026, 1, 1, 12, tzinfo=UTC)
PM, CODER = spec_for(role="pm"), spec_for(unit_id="a")


class Plain:
    def __init__(self, backend, spec):
        self.backend, self.spec = backend, spec

    async def close(self):
        await self.backend.may_close.wait()
        self.backend.live.remove(self)


class Kept(Plain):
    async def reuse(self, spec):
        suits, self.spec = spec.system == self.spec.system, spec
        return suits


class Backend:
    def __init__(self, name="outside", kind=Kept):
        self.name, self._kind = name, kind
        self.live, self.most = [], 0
        self.may_close = asyncio.Event()
        self.may_close.set()

    async def open(self, spec):
        self.live.append(self._kind(self, spec))
        self.most = max(self.most, len(self.live))
        return self.live[-1]


@pytest.fixture
def pool():
    return SessionPool(max_processes=2)


@pytest.fixture
def backend():
    return Backend()


@pytest.fixture
def call(pool, backend):
    async def call(spec=PM, project="p", *, on=backend, at=NOON, work=None):
        async with pool.session(project, on, spec, lambda: at) as (_, session):
            assert session.spec is spec
            if work:
                await work()
            return session

    return call


async def test_an_agents_next_call_gets_its_session_and_no_other_does(call):
    builtin = Backend("builtin")
    first = await call(CODER, on=builtin)
    assert await call(spec_for(unit_id="a", mode="repair"), on=builtin) is first
    others = [(spec_for(unit_id="b"), "p"), (spec_for(role="tester", unit_id="a"), "p"), (CODER, "q")]
    assert len({first, *[await call(*other, on=builtin) for other in others]}) == 4 == len(builtin.live)


@pytest.mark.parametrize(
    "second",
    [spec_for(unit_id="a", mode="retry"), replace(CODER, model="openai:other"), replace(CODER, system="Another.")],
    ids=["retry", "model", "refused"],
)
async def test_a_session_that_does_not_suit_is_replaced(call, backend, second):
    first, new = await call(CODER), await call(second)
    assert new is not first
    await until(lambda: backend.live == [new])


async def test_a_session_is_closed_after_a_failure_or_if_it_cannot_be_reused(call, backend):
    async def fail():
        raise LookupError

    with pytest.raises(LookupError):
        await call(work=fail)
    await call(on=(plain := Backend(kind=Plain)))
    assert backend.live == plain.live == []


async def test_a_process_in_a_draft_ends_with_its_call(call, backend, tmp_path):
    await call(spec_for(tmp_path))
    await call(spec_for(tmp_path), on=(builtin := Backend("builtin")))
    assert (len(backend.live), len(builtin.live)) == (0, 1)


async def test_sessions_end_with_their_project_with_idleness_and_with_the_pool(pool, call):
    builtin = Backend("builtin")
    await call(project="ends", on=builtin)
    old, recent = await call(on=builtin), await call(CODER, on=builtin, at=NOON + timedelta(minutes=1))
    pool.close_project("ends")
    await until(lambda: builtin.live == [old, recent])
    await pool.sweep(NOON)
    assert builtin.live == [recent]
    await pool.close()
    assert builtin.live == pool.live == []


async def test_at_the_cap_the_longest_idle_process_makes_way_and_is_waited_for(call, backend):
    newer, _ = await call(project="a", at=NOON + timedelta(minutes=1)), await call(project="b")
    backend.may_close.clear()
    third = asyncio.create_task(call(project="c"))
    await call(on=Backend("builtin"))  # it holds no process, so it doesn't wait
    await asyncio.sleep(0.01)
    assert not third.done()
    backend.may_close.set()
    assert [newer, await third] == backend.live
    assert backend.most == 2


async def test_coders_that_wait_for_their_testers_cannot_take_every_place(call, tmp_path):
    suites = {unit: asyncio.Event() for unit in "abc"}

    async def write_suite(unit):
        await call(spec_for(role="tester", unit_id=unit))
        suites[unit].set()

    coders = [call(spec_for(tmp_path, unit_id=unit), work=suite.wait) for unit, suite in suites.items()]
    await asyncio.wait_for(asyncio.gather(*coders, *map(write_suite, suites)), 30)
    assert all(suite.is_set() for suite in suites.values())


async def test_a_session_that_fails_to_open_or_to_close_gives_its_place_back(pool, call):
    def unopenable(*_):
        raise LookupError

    class Unclosable(Plain):
        async def close(self):
            raise OSError

    with pytest.raises(LookupError):
        await call(on=Backend(kind=unopenable))
    await call(on=Backend(kind=Unclosable))
    assert pool.live == []


@pytest.mark.parametrize("seed", range(30))
async def test_whatever_is_cancelled_the_cap_holds_and_nothing_is_left(pool, call, backend, seed, tmp_path):
    dice = random.Random(seed)

    async def dawdle():
        for _ in range(dice.randrange(6)):
            await asyncio.sleep(0)

    calls = []
    for _ in range(40):
        spec = spec_for(
            dice.choice([None, tmp_path]), role=dice.choice(["pm", "coder"]), mode=dice.choice(["implement", "retry"])
        )
        calls.append(asyncio.create_task(call(spec, dice.choice("abc"), work=dawdle)))
        await dawdle()
        if dice.random() < 0.4:
            dice.choice(calls[-4:]).cancel()
        if dice.random() < 0.1:
            pool.close_project(dice.choice("abc"))
    await asyncio.wait_for(asyncio.wait(calls), 30)
    await pool.close()
    assert all(each.cancelled() or each.result() for each in calls)
    assert (backend.most, backend.live, pool.live) == (2, [], [])
