"""Writes a call's transcript. A request is in it before it goes out, so one that a kill cuts off is still counted."""

import asyncio
from collections.abc import Sequence
from contextlib import suppress
from typing import Literal

from devloop.engine.calls.meter import CallMeter, booking
from devloop.engine.services import ProjectContext
from devloop.records.roles.agent_state import CallKey
from devloop.records.roles.transcript import Ended, Part, PartNumbers, Received, Sent, Span, unanswered
from devloop.records.state.project import Usage
from devloop.store import layout
from devloop.store.damage import Damaged
from devloop.store.project_store import ProjectStore
from devloop.store.redaction import redact_text
from devloop.store.step import Step
from devloop.store.transcripts import lines_of

_CUT_OFF = "DevLoop was stopped before the reply came. The request is counted by an estimate."


class TranscriptWriter:
    def __init__(self, store: ProjectStore, meter: CallMeter, call: CallKey, call_id: str) -> None:
        self._store = store
        self._meter = meter
        self._call = call
        self._path = layout.transcript(call_id)
        self._numbers = PartNumbers()
        self._requests = 0

    async def sent(self, model: str, parts: Sequence[Part], estimate: Usage) -> int:
        async with self._store.step() as step:
            number = self._requests = self._requests + 1
            spans, new = self._placed(parts)
            line = Sent(
                number=number,
                at=step.now,
                after_event=step.state.progress.last_event_id,
                call=self._call,
                model=model,
                parts=spans,
                new_parts=new,
                estimate=estimate,
            )
            step.append(self._path, line)
        return number

    async def received(self, number: int, parts: Sequence[Part], usage: Usage | None, failure: str | None) -> None:
        def write(step: Step) -> None:
            spans, new = self._placed(parts)
            cause = failure and redact_text(failure)
            line = Received(number=number, at=step.now, parts=spans, new_parts=new, usage=usage, failure=cause)
            step.append(self._path, line)

        if usage:
            self._meter.when_recorded(usage, write)
        else:
            async with self._store.step() as step:
                write(step)

    def end(self, step: Step, status: Literal["done", "error", "paused"], error: str | None = None) -> None:
        """Notes how the call ended. The reasons for rejecting a last answer are in no request."""
        if self._requests:
            step.append(self._path, Ended(status=status, error=error))

    def _placed(self, parts: Sequence[Part]) -> tuple[list[Span], list[Part]]:
        spans, new = self._numbers.spans(parts)
        # Text that is itself JSON would be escaped twice in the file, where a secret might no longer be recognised.
        return spans, [part.but(text=redact_text(part.text)) for part in new]


async def count_cut_off_requests(ctx: ProjectContext) -> None:
    """Counts the requests that were in flight when the last owner was killed. Nothing may be running in the project."""
    for agent in ctx.state.running_agents:
        with suppress(Damaged):  # the work goes on without a transcript
            for sent in unanswered(await asyncio.to_thread(lines_of, ctx.store.folder, agent.call_id)):
                async with booking(ctx.store, ctx.account.ledger, agent.key, sent.estimate) as step:
                    line = Received(number=sent.number, at=step.now, usage=sent.estimate, failure=_CUT_OFF)
                    step.append(layout.transcript(agent.call_id), line)
