"""Runs a project's one task, which reads the inbox and runs the next phase until there is neither."""

import asyncio

import structlog

from devloop.concurrency import current_project, stop_all
from devloop.engine.admission import Admission, wait_in_queue
from devloop.engine.disk_space import Reserve, ensure_disk_space
from devloop.engine.inbox.reader import actions_in, handle_message, interrupts_work
from devloop.engine.inbox.resume import DIRTY_TREE_CHOICES
from devloop.engine.listeners import Listeners
from devloop.engine.phase_table import runner_of
from devloop.engine.recovery import pause_agents, recover
from devloop.engine.rules import stops
from devloop.engine.rules.schedule import Phase, next_phase
from devloop.engine.rules.transitions import block, unblock
from devloop.engine.services import ProjectContext
from devloop.records import events
from devloop.records.errors import AgentTimeout
from devloop.records.state.snapshot import Snapshot
from devloop.store.step import Step

log = structlog.get_logger()

_ROUNDS: set[Phase] = {"design", "build", "follow_up", "integrate"}  # people's commits are looked for before each
_CLOSING: set[Phase] = {"tag_final", "settle", "ship"}  # neither a nearly full disk nor an edited folder holds these up


class Runner:
    def __init__(self, ctx: ProjectContext, listeners: Listeners, admission: Admission, *, interrupted: bool) -> None:
        self.ctx = ctx
        self.task: asyncio.Task[None] | None = None
        self._listeners = listeners
        self._admission = admission
        self._interrupted = interrupted
        self._unstored: Exception | None = None  # what stopped the project, while the disk takes no record of it
        self._reserve = Reserve(ctx.store.folder.root)
        self._woken = asyncio.Event()
        self._phase: asyncio.Task[None] | None = None

    @property
    def state(self) -> Snapshot:
        return self._as_if_stored(self._unstored).state if self._unstored else self.ctx.state

    @property
    def phase(self) -> str | None:
        """Names the phase that is running, or between two the one that is due."""
        running = self._phase
        return running.get_name() if running and not running.done() else next_phase(self.state)

    def wake(self) -> None:
        self._woken.set()
        if not self._admission.is_closed and (self.task is None or self.task.done()):
            self.task = asyncio.create_task(self._run(), name=self.ctx.state.project.id)

    async def _run(self) -> None:
        structlog.contextvars.clear_contextvars()  # it may have been woken from another project's call
        structlog.contextvars.bind_contextvars(project=self.ctx.state.project.id)
        current_project.set(self.ctx.state.project.id)
        self._woken.clear()
        try:
            await self._catch_up()
            await self._read_inbox()
            while await self._turn():
                pass
        except Exception as error:  # noqa: BLE001 - whatever it is, it stops this project and no other
            await self._stop_phase()
            self._reserve.release()
            await self._stop_for(error)
            if self._woken.is_set():
                asyncio.get_running_loop().call_soon(self.wake)
        finally:
            self._reserve.release()
            await self._stop_phase()
            if self.ctx.state.project.blocked_reason != "queued":
                self._admission.leave(self.ctx.state.project.id)

    async def _catch_up(self) -> None:
        """Store the stop that the project is really in, so that the messages are answers to it."""
        if self._interrupted:
            await recover(self.ctx)
        elif self._unstored:
            async with self.ctx.store.step() as step:
                _note_error(step, self._unstored)
        self._interrupted, self._unstored = False, None

    async def _turn(self) -> bool:
        """Reads new messages, or starts, awaits or ends a phase. Returns False once there is nothing to do."""
        if self._woken.is_set():
            self._woken.clear()
            await self._read_inbox()
        elif self._phase and self._phase.done():
            ended, self._phase = self._phase, None
            ended.result()
        elif self._phase:
            woken = asyncio.create_task(self._woken.wait())
            try:
                await asyncio.wait([self._phase, woken], return_when=asyncio.FIRST_COMPLETED)
            finally:
                woken.cancel()
        elif not await self._admitted():
            return self._woken.is_set()
        elif phase := next_phase(self.ctx.state):
            self._phase = asyncio.create_task(self._enter(phase), name=phase)
        else:
            return False
        return True

    async def _admitted(self) -> bool:
        project, progress = self.ctx.state.project, self.ctx.state.progress
        queued = project.blocked_reason == "queued"
        if not (queued or project.at_work):
            return True
        since = progress.queued_at if queued and progress.queued_at else self.ctx.store.clock()
        place = self._admission.enter(project.id, since, self.wake)
        if place or queued:
            async with self.ctx.store.step() as step:
                if place:
                    wait_in_queue(step, place, since)
                else:
                    unblock(step)
        return not place

    async def _read_inbox(self) -> None:
        messages = await self.ctx.messages()
        for message in messages[self.ctx.state.progress.messages_read :]:
            actions = await actions_in(self.ctx, message)
            if interrupts_work(self.ctx.state, message, actions, self.phase):
                await self._stop_phase()
            await handle_message(self.ctx, message, actions)

    async def _enter(self, phase: Phase) -> None:
        if phase not in _CLOSING:
            ensure_disk_space(self.ctx.store.folder.root)
            self._reserve.hold()
        if phase in _ROUNDS:
            read = self.ctx.state.progress.messages_read
            await self._listeners.before_round(self.ctx.state.project.id)
            if len(await self.ctx.messages()) > read:
                self._woken.set()  # what came may change which phase is due
                return
        if phase not in _CLOSING and (edited := await self._edited_files()):
            async with self.ctx.store.step() as step:
                step.emit(events.DirtyTree(files=edited[:100], options=list(DIRTY_TREE_CHOICES)))
                block(step, stops.dirty_tree(edited))
        elif next_phase(self.ctx.state) == phase:
            run = runner_of(phase, self.ctx.state.project)
            try:
                await run(self.ctx)
            except AgentTimeout:  # a role that has no unit to count it against gets one more try
                if next_phase(self.ctx.state) == phase:
                    await run(self.ctx)

    async def _edited_files(self) -> list[str]:
        """Lists the uncommitted changes that we did not queue. No agent can write there, so a person made them."""
        ours = [path for commit in self.ctx.state.progress.commits for path in commit.paths]
        dirty = await self.ctx.git.dirty_files()
        return [file for file in dirty if not any(f"{file}/".startswith(f"{path}/") for path in ours)]

    async def _stop_phase(self) -> None:
        phase, self._phase = self._phase, None
        if phase:
            await stop_all([phase])

    async def _stop_for(self, error: Exception) -> None:
        if (reason := stops.for_error(error, self.ctx.state.project).reason) in ("fatal", "storage"):
            log.error("the project stopped", cause=str(error), exc_info=reason == "fatal" and error)
        try:
            async with self.ctx.store.step() as step:
                _note_error(step, error)
            self._interrupted, self._unstored = False, None
        except OSError as failure:
            log.error("the stop could not be stored", cause=str(failure))
            self._unstored = failure
            for event in self._as_if_stored(failure).events:
                self._listeners.publish(event.but(id=0))  # it is in no log, so it takes no id from one that will be

    def _as_if_stored(self, error: Exception) -> Step:
        step = Step(self.ctx.state, self.ctx.store.clock())
        _note_error(step, error)
        step.set_progress(last_event_id=self.ctx.state.progress.last_event_id)  # its events are in no log
        return step


def _note_error(step: Step, error: Exception) -> None:
    stop = stops.for_error(error, step.state.project)
    pause_agents(step, "agent_paused")
    if stop.reason == "fatal":
        step.emit(events.Fatal(code=type(error).__name__, message=str(error)))
    if step.state.project.at_work:
        block(step, stop)
    else:
        step.notify(stop.notice.but(kind="info"))
