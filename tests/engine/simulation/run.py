"""One run: a wild spell with a restless person, then a calm one in which they do as they are told."""

import asyncio
from contextlib import AsyncExitStack
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from devloop.api import Message
from devloop.cli.wiring import assemble
from devloop.engine.engine import Engine
from devloop.engine.prompts import Prompts
from devloop.engine.services import Options
from devloop.records.state.project import Budgets, NewProject
from devloop.store.data_dir import DataDir
from devloop.testing.in_process import with_in_process_runs
from devloop.testing.stand_ins import Plugin
from tests.engine.simulation import oracle, remarks
from tests.engine.simulation.dice import Dice
from tests.engine.simulation.environments import SimulatedEnvironments, SimulatedStack
from tests.engine.simulation.loop import run_seeded
from tests.engine.simulation.roles import ROLES, WALL_CLOCK_MS, Reviewer, SimulatedBackend
from tests.engine.simulation.witness import Witness

_PATIENCE_S = 600  # of simulated time, in which a role's call takes about half a second
_MAX_STOPS_WHEN_CALM = 12
_PROMPTS = Prompts()  # compiled once
_MOMENTS = ["agent.started", "agent.done", "unit.result", "unit.state", "integration.result", "triage.result"]
_MOMENTS += ["git.committed", "sdd.updated", "bug.opened", "project.state", "project.usage"]


class Run:
    """Builds new software that has no repository."""

    repository = None

    @classmethod
    def simulate(cls, seed, folder):
        """Raises AssertionError if the engine broke a promise. Gives the witness."""
        run = cls(seed, folder)
        run_seeded(seed, run.play())
        oracle.check_history(run.root, run.repository, run.witness)
        return run.witness

    def __init__(self, seed, folder):
        self.dice, self.witness = Dice(seed), Witness()
        self._data = DataDir(folder / "data")
        self._midnight = datetime(2026, 5, 13, tzinfo=UTC)
        self._owner = AsyncExitStack()
        options = Options(_budgets(self.dice), self.dice.choice([3000, *[10**9] * 7]), self.dice.chance(0.2))
        roles = [role(self.dice, self.witness) for role in ROLES]
        plugin = Plugin([SimulatedStack()], roles, reviewers=[Reviewer(self.dice, self.witness)])
        parts = assemble(SimulatedBackend(self.dice, self.witness), folder / "cache", options, plugins=[plugin])
        parts = with_in_process_runs(parts, folder / "cache")
        environments = SimulatedEnvironments(parts.environments, self.dice, self.witness)
        self._parts = replace(parts, clock=self._now, environments=environments, prompts=_PROMPTS)

    async def play(self):
        async with self._owner:
            await self._enter()
            self._id = (await self._engine.create(self._request())).id
            self.root = self._data.folder(self._id).root
            self.witness.objects = self._data.objects(self._state.project)
            for _ in range(self.dice.randint(6, 24)):
                await self._some_moment()
                await self._meddle()
            await self._rest()
            self.dice.calm = True
            await self._see_it_through()

    @property
    def _state(self):
        return self._engine.snapshot(self._id)

    def _request(self):
        return NewProject(text="Build something.", owner="ann")

    def _new_engine(self):
        return Engine(self._data, self._parts)

    async def _enter(self):
        self._engine = self._new_engine()
        self._engine.subscribe(self.witness.on_event)
        await self._owner.enter_async_context(self._engine.running())
        await self._engine.pick_up()

    async def _some_moment(self):
        if self.dice.chance(0.5):
            await self._rest()
            return
        rest = asyncio.create_task(self._engine.at_rest())
        event = self.witness.next_event(self.dice.choice(_MOMENTS))
        await asyncio.wait([rest, event], timeout=_PATIENCE_S, return_when=asyncio.FIRST_COMPLETED)
        rest.cancel()
        await asyncio.sleep(self.dice.choice([0, 0.01, 0.05, 0.3]))

    async def _meddle(self):
        state = self._state
        if self.witness.at_work:
            self.witness.reached.add("meddling while a role is in flight")
        if state.stop and self.dice.chance(0.6):
            await self._follow(self.dice.choice(state.stop.suggestions))
        elif self.dice.chance(0.12):
            await self._restart()
        elif self.witness.sent and self.dice.chance(0.08):
            self.witness.reached.add("a repeated message")
            repeat = self._message(self.dice.choice(self.witness.sent), "/abandon")
            assert not await self._engine.send(self._id, repeat), "a repeated id was taken for a new message"
        elif self.dice.chance(0.04):
            self.witness.edited_by_hand = True
            (self.root / "NOTES.md").write_text(f"Note {self.dice.serial()}")
        else:
            await self._say(remarks.any_remark(self.dice, state))

    async def _restart(self):
        await self._owner.aclose()
        assert not self.witness.at_work, "roles outlived the engine"
        if self.dice.chance(0.4):
            self._data.folder(self._id).deliver(self._noted(remarks.comment(self.dice)))
        await self._enter()

    async def _see_it_through(self):
        await self._say(remarks.Remark(kind="reopened"))
        await self._rest()
        if self._engine.project(self._id).withdrawn:
            await self._say(remarks.Remark(commands="/start"))
            await self._rest()
        for count in range(_MAX_STOPS_WHEN_CALM):
            stop = self._state.stop
            if stop is None:
                return
            budgets = [each for each in stop.suggestions if each.type.startswith("/budget")]
            others = [each for each in stop.suggestions if each not in budgets]
            for suggestion in [*budgets, others[0] if count else self.dice.choice(others)]:
                await self._follow(suggestion)
            await self._rest()
        raise AssertionError(f"no way out: {stop}")

    async def _follow(self, suggestion):
        if "midnight" in suggestion.effect:
            self._midnight += timedelta(days=1)
        await self._say(remarks.Remark(commands=suggestion.type) if suggestion.type else remarks.comment(self.dice))

    async def _rest(self):
        try:
            await asyncio.wait_for(self._engine.at_rest(), _PATIENCE_S)
        except TimeoutError:
            raise AssertionError("it did not come to rest") from None
        oracle.check_rest(self.root, self.witness)

    async def _say(self, remark):
        assert await self._engine.send(self._id, self._noted(remark))

    def _noted(self, remark):
        message = self._message(f"message-{self.dice.serial()}", remark.text, remark.kind)
        message = message.but(addressed=remark.addressed)
        self.witness.sent.append(message.id)
        if remark.words:
            self.witness.comments[message.id] = remark.words
        return message

    def _message(self, message_id, text, kind="comment"):
        return Message(id=message_id, kind=kind, author="ann", text=text, at=self._now())

    def _now(self):
        return self._midnight + timedelta(seconds=asyncio.get_running_loop().time())


class MisdesignedRun(Run):
    """Has code that fails its cases, and a Bug-triager who blames the design. Few seeds bring the two together."""

    def __init__(self, seed, folder):
        super().__init__(seed, folder)
        self.dice.insist("coder", "subtle")
        self.dice.insist("triager", "contract_mismatch")


def _budgets(dice):
    return Budgets(
        retry_budget=dice.randint(1, 4),
        l2_budget=dice.randint(1, 3),
        token_budget=dice.choice([400, 1500, *[10**6] * 4]),
        agent_wallclock_ms=WALL_CLOCK_MS,
        integrator_wallclock_ms=WALL_CLOCK_MS,
    )
