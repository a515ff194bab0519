"""Acts on one reply of the model: runs its tools in order, then judges its answer."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Generic

from pydantic import TypeAdapter, ValidationError
from pydantic_ai.messages import ModelRequestPart, ModelResponse, ToolCallPart, ToolReturnPart, UserPromptPart

from devloop.agents.builtin.replay import JournalKey
from devloop.agents.schemas import SUBMIT, read_arguments, reasons, submit_name
from devloop.api import AnswerT, Ask, Meter, Rejected, Tool, one_line

_CUT_OFF = "The reply was cut off at the output limit, so none of it was used. Send less at a time."
_HELD = "Not submitted, because {tool} failed. Read its result and put that right, then submit again."
_UNREAD = "Not submitted, because you have not read these results. Do so, then submit again."
_EDITS = ("write_file", "edit_file")
RUN_TESTS = "run_tests"
_OUTCOME = TypeAdapter(tuple[bool, str])
_PROBLEMS = TypeAdapter(list[str])


@dataclass(frozen=True)
class ToolResult:
    """Holds a call that the model made, and what came of it."""

    call: ToolCallPart
    worked: bool
    result: str

    @property
    def changed_a_file(self) -> bool:
        return self.worked and self.call.tool_name in _EDITS


@dataclass
class Turn(Generic[AnswerT]):
    ask: Ask[AnswerT]
    tools: Callable[[JournalKey], Sequence[Tool]]
    meter: Meter
    place: JournalKey
    tool_results: list[ToolResult] = field(default_factory=list)
    answer: AnswerT | None = None
    problems: Sequence[str] = ()  # if there are any, the reply was an invalid answer

    @property
    def results(self) -> list[ModelRequestPart]:
        """Returns what goes back to the model."""
        returns: list[ModelRequestPart] = [
            ToolReturnPart(tool_result.call.tool_name, tool_result.result or "Done.", tool_result.call.tool_call_id)
            for tool_result in self.tool_results
        ]
        return returns or [UserPromptPart(problem) for problem in self.problems]

    async def take(self, reply: ModelResponse) -> None:
        if reply.finish_reason == "length":
            self._refuse_whole(reply, _CUT_OFF)
        elif not reply.tool_calls:
            self._refuse_whole(reply, f"The reply had no answer. Answer by calling {self._ways_to_answer}.")
        else:
            await self._take_calls(reply.tool_calls)
        if self.problems:
            await self.meter.stream(f"Answer refused: {one_line('; '.join(self.problems), 300)}\n")

    @property
    def _ways_to_answer(self) -> str:
        return " or ".join(map(submit_name, self.ask.answers))

    def _refuse_whole(self, reply: ModelResponse, problem: str) -> None:
        self.problems = [problem]
        self.tool_results = [ToolResult(call, False, problem) for call in reply.tool_calls]

    async def _take_calls(self, calls: Sequence[ToolCallPart]) -> None:
        submits = [call for call in calls if call.tool_name.startswith(SUBMIT)]
        for number, call in enumerate(calls):
            if not call.tool_name.startswith(SUBMIT):
                place = self.place / number
                worked, text = await place.once(_OUTCOME, partial(self._use_tool, call, place))
                self.tool_results.append(ToolResult(call, worked, text))
        if submits:
            await self.meter.stream(f"→ {subject(submits[0])}\n")
            if failed := self._failed_premise():
                verdict = _HELD.format(tool=failed)
            else:
                verdict = _UNREAD if self._has_news() else await self._judge(submits)
            self.tool_results += [ToolResult(call, self.answer is not None, verdict) for call in submits]

    def _failed_premise(self) -> str | None:
        """Names the failed call that an answer relies on, if there is one.

        An answer takes it for granted that the edits sent with it were made, and that the tests ended green.
        """
        known = {tool.name for tool in self.tools(self.place)}
        # A call that could not be made out may have been an edit.
        edits = [
            tool_result
            for tool_result in self.tool_results
            if tool_result.call.tool_name in _EDITS or tool_result.call.tool_name not in known
        ]
        last_run = [tool_result for tool_result in self.tool_results if tool_result.call.tool_name == RUN_TESTS][-1:]
        return next((tool_result.call.tool_name for tool_result in edits + last_run if not tool_result.worked), None)

    def _has_news(self) -> bool:
        """Tells whether a tool gave a result that the model must read before it answers."""
        tools = {tool.name: tool for tool in self.tools(self.place)}
        return not all(tools[each.call.tool_name].lets_submit(each.result) for each in self.tool_results)

    async def _use_tool(self, call: ToolCallPart, place: JournalKey) -> tuple[bool, str]:
        await self.meter.stream(f"→ {subject(call)}\n")
        try:
            return True, await self._run(call, place)
        except Rejected as refusal:
            return False, f"Error: {refusal}"

    async def _run(self, call: ToolCallPart, place: JournalKey) -> str:
        tools = {tool.name: tool for tool in self.tools(place)}
        if (tool := tools.get(call.tool_name)) is None:
            raise Rejected(f"There is no such tool. There are: {', '.join([*tools, self._ways_to_answer])}.")
        try:
            arguments = read_arguments(tool.arguments, as_written(call))
        except ValidationError as error:
            raise Rejected("; ".join(reasons(error))) from error
        return await tool.run(arguments)

    async def _judge(self, submits: Sequence[ToolCallPart]) -> str:
        # Only a refusal is replayed. An answer that was accepted is checked again, against the files as they are.
        place = self.place / "refused"
        self.problems = place.recall(_PROBLEMS) or []
        if not self.problems and (problems := list(await self._problems(submits))):
            await place.keep(_PROBLEMS, problems)
            self.problems = problems
        listed = "".join(f"\n- {problem}" for problem in self.problems)
        return f"Not accepted. Put this right, then submit the whole answer again:{listed}" if listed else "Accepted."

    async def _problems(self, submits: Sequence[ToolCallPart]) -> Sequence[str]:
        kind = {submit_name(kind): kind for kind in self.ask.answers}.get(submits[0].tool_name)
        if kind is None or len(submits) > 1:
            return [f"Answer with one call of {self._ways_to_answer}."]
        try:
            answer = read_arguments(kind, as_written(submits[0]))
        except ValidationError as error:
            return reasons(error)
        problems = await self.ask.problems(answer)
        self.answer = None if problems else answer
        return problems


def as_written(call: ToolCallPart) -> str:
    """Returns a call's arguments as the model wrote them.

    pydantic-ai would wrap broken JSON in valid JSON, which hides where it breaks.
    """
    return call.args if call.args and isinstance(call.args, str) else call.args_as_json_str()


def subject(call: ToolCallPart) -> str:
    """Describes a call in a few words."""
    arguments = call.args_as_dict()
    about = " ".join(str(arguments[name]) for name in ("command", "pattern", "path") if name in arguments)
    return one_line(f"{call.tool_name} {about}", 160)
