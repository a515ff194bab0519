"""Gets one reply for any back end: queued, admitted, watched, metered and, where waiting can help, asked for again."""

import asyncio
import json
from collections.abc import Awaitable, Callable, Coroutine, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pydantic_ai.exceptions import ModelAPIError

from devloop.agents.models import failures
from devloop.agents.models.choice import ModelChoice
from devloop.agents.models.failures import Failure
from devloop.agents.models.pacing import Pacing
from devloop.agents.models.replies import CHAT, Api, Reply
from devloop.api import AgentTimeout, Part, ProviderError, SessionSpec, Usage

T = TypeVar("T")

LOOK_EVERY_S = 1.0
QUIET_S = 40.0  # people are told of a silence this long
LONGEST_REPLY_S = 3600.0  # keep-alive messages could hold a dead stream open for ever
MOST_TOKENS_WRITTEN = 256_000  # twice any model's limit; a local server may have none
_SILENT_THINKING = 3  # times the limit on silence: some APIs send nothing while the model thinks


class BadRequest(ProviderError):
    """The provider refused the request for what was in it, so another request may do."""

    def __init__(self, trouble: str, body: str, *, is_about_tools: bool = False) -> None:
        super().__init__(trouble)
        self.body = body
        self.is_about_tools = is_about_tools


class TooLong(BadRequest):
    """The model can't read this much. A shorter conversation may do."""


@dataclass(frozen=True)
class Request(Generic[T]):
    """Holds what differs between back ends."""

    api: Api | None  # None if only the provider's SDK can read its replies
    tokens: int  # as estimated
    parts: Sequence[Part]  # for the transcript
    send: Callable[[Reply], Coroutine[Any, Any, T]]  # passes the body through the Reply; raises ModelAPIError
    book: Callable[[T, Usage], Awaitable[None]]  # for a good reply
    is_streamed: bool = True


class Sender:
    def __init__(self, choice: ModelChoice, pacing: Pacing) -> None:
        self._choice = choice
        self._pacing = pacing
        # OpenAI keeps requests unless `store` is false, also behind a proxy. Some other servers refuse the field.
        self.takes_store = choice.vendor == "openai" or choice.uses_responses

    async def reply(self, request: Request[T], spec: SessionSpec) -> T:
        """Returns a good reply to the request. Raises BudgetSpent, AgentTimeout or ProviderError."""
        waited_s, count = 0.0, 0
        while True:
            try:
                async with self._pacing.turn(spec.meter):
                    result = await self._metered(request, spec)
            except Failure as raised:
                failure = raised
            else:
                await spec.report_outage(None)
                return result
            if failure.kind == "no_store" and request.api is CHAT and self.takes_store:
                self.takes_store = False
                continue
            count += 1
            if (delay_s := failures.back_off_s(failure, count, self._pacing.patience_s - waited_s)) is None:
                await spec.report_outage(None)
                raise self._given_up(failure, waited_s)
            cause = failures.explain_wait(failure, self._choice)
            await spec.report_outage(cause)
            await self._pacing.back_off(spec.meter, delay_s, cause)
            waited_s += delay_s + failure.lost_s

    async def _metered(self, request: Request[T], spec: SessionSpec) -> T:
        reply, number = Reply(request.api, request.tokens), 0
        if spec.transcript:
            number = await spec.transcript.sent(str(self._choice), request.parts, reply.usage(self._choice))

        async def noted(usage: Usage | None, failure: str | None) -> None:
            if spec.transcript:
                await spec.transcript.received(number, reply.parts(), usage, failure)

        try:
            # However long a model thinks, cutting it off would only have it begin again.
            with spec.meter.waiting():
                result = await self._checked(request, reply, spec)
        except BaseException as error:
            spent = None if isinstance(error, Failure) and error.was_free else reply.usage(self._choice)
            await noted(spent, self._cause(error))
            if spent:
                await spec.meter.record(spent)
            raise
        await noted(usage := reply.usage(self._choice), None)
        await request.book(result, usage)
        return result

    def _cause(self, error: BaseException) -> str:
        if not isinstance(error, Failure):
            return self._choice.without_secrets(str(error)) or "The call was stopped before the reply's end."
        if error.may_pass:
            return failures.explain_wait(error, self._choice)
        return failures.explain_stop(error, self._choice, 0)

    async def _checked(self, request: Request[T], reply: Reply, spec: SessionSpec) -> T:
        sending = asyncio.create_task(request.send(reply))
        try:
            while not (await asyncio.wait([sending], timeout=LOOK_EVERY_S))[0]:
                await self._look_at(request, reply, spec)
            result = sending.result()
        except ModelAPIError as error:
            raise reply.failure(self._choice) or failures.of_client_error(error) from None
        finally:
            sending.cancel()
            await asyncio.gather(sending, return_exceptions=True)
        if failure := reply.failure(self._choice):
            raise failure
        if not reply.is_whole:
            raise Failure("unavailable", "The reply broke off.")
        return result

    async def _look_at(self, request: Request[T], reply: Reply, spec: SessionSpec) -> None:
        """Gives up a reply that has stalled or will never end, and keeps people told meanwhile."""
        may_be_silent = reply.is_thinking or not (request.is_streamed and request.api)
        limit_s = spec.silence_limit_s * (_SILENT_THINKING if may_be_silent else 1)
        if reply.written_tokens > MOST_TOKENS_WRITTEN:
            raise AgentTimeout(f"The model wrote more than {MOST_TOKENS_WRITTEN:,} tokens without ending its reply.")
        if reply.silent_s > limit_s:
            raise Failure("unavailable", f"It sent nothing for {limit_s:g} s.", lost_s=limit_s)
        if reply.age_s > (longest_s := max(LONGEST_REPLY_S, 2 * limit_s)):
            raise Failure("unavailable", f"Its reply had not ended after {longest_s:g} s.", lost_s=longest_s)
        if reply.silent_s > QUIET_S and not reply.is_thinking:
            where = f"{self._choice} at {self._choice.address}"
            await spec.report_outage(f"The model {where} has sent nothing for over {QUIET_S:g} s.")
        elif reply.has_begun:
            await spec.report_outage(None)

    def _given_up(self, failure: Failure, waited_s: float) -> ProviderError:
        trouble = failures.explain_stop(failure, self._choice, waited_s)
        if failure.kind == "too_long":
            return TooLong(trouble, self._choice.without_secrets(_too_long_body(failure.said)))
        if failure.kind in ("bad_request", "no_tools", "no_store"):
            body = self._choice.without_secrets(json.dumps(failure.body))
            return BadRequest(trouble, body, is_about_tools=failure.kind == "no_tools")
        return ProviderError(trouble, is_resumable=failure.kind != "refusal")


def _too_long_body(said: str) -> str:
    """Words an overflow as Anthropic and OpenAI do, since those are the errors that outside agents know."""
    message = said if said.startswith("prompt is too long") else f"prompt is too long: {said}"
    error = {"type": "invalid_request_error", "code": "context_length_exceeded", "message": message}
    return json.dumps({"type": "error", "error": error})
