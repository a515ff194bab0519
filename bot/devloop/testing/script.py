"""Scripts a model that builds the greeter unless a test says otherwise."""

import inspect
from collections.abc import Awaitable, Callable

from devloop.records.base import Record
from devloop.records.design.model import DesignPatch
from devloop.records.integration.cases import Case
from devloop.records.prd.model import NoChange
from devloop.records.roles.review import Review
from devloop.records.roles.tasks import Done
from devloop.testing import greeter
from devloop.testing.scripted import ModelReply, ModelRequest, reply, submit, write

DONE = submit(Done(summary="Done."))

Line = ModelReply | Record | Callable[[ModelRequest], ModelReply | Record | Awaitable[ModelReply | Record]]


def codes(source: str | None = None) -> ModelReply:
    return reply(write(greeter.CODE, _unlinted(source or greeter.service())), DONE)


def writes_tests(source: str | None = None) -> ModelReply:
    return reply(write(greeter.TESTS, _unlinted(source or greeter.greeting_test())), DONE)


def _unlinted(source: str) -> str:
    """Keeps the scaffold's linter from failing a test's throwaway code."""
    return f"{source}\n# ruff: noqa\n"


def _twins(request: ModelRequest) -> DesignPatch:
    """Gives the greeter's case another name to greet. It can't know what a test's own cases should answer."""
    [case], shown = greeter.DESIGN.cases, request.prompt.rpartition("# Cases that a Coder has seen")[2]
    twin = Case.model_validate_json(case.model_dump_json().replace("Bob", f"Cleo{'o' * request.call.ordinal}"))
    is_greeters = all(words in shown for words in (f'"{case.id}"', "GET /greet/Bob", '"Hello, Bob"'))
    return DesignPatch(summary="Other inputs.", cases=[twin] if is_greeters else [])


class Script:
    """`script["coder"] = …` or `script["coder/retry"] = …` sets a role's replies.

    A reply is a ModelReply, a record to submit, or a function of the request that gives one (it may be async).
    A list gives one to each request in turn, and repeats its last. A reviewer with no replies finds nothing.
    """

    def __init__(self) -> None:
        self._replies: dict[str, list[Line]] = {
            "pm/init": [greeter.PRD],
            "pm/incremental": [NoChange()],
            "architect/generate": [greeter.DESIGN],
            "architect/vary": [_twins],
            "coder": [codes()],
            "tester": [writes_tests()],
        }

    def __setitem__(self, key: str, replies: Line | list[Line]) -> None:
        self._replies[key] = list(replies) if isinstance(replies, list) else [replies]

    async def __call__(self, request: ModelRequest) -> ModelReply:
        call = request.call
        replies = self._replies.get(f"{call.role}/{call.mode}") or self._replies.get(call.role)
        if not replies and call.mode == "examine":
            replies = [Review()]
        if not replies:
            raise LookupError(f'Set script["{call.role}/{call.mode}"].')
        line = replies.pop(0) if len(replies) > 1 else replies[0]
        given = line(request) if callable(line) else line
        answer = await given if inspect.isawaitable(given) else given
        return answer if isinstance(answer, ModelReply) else reply(submit(answer))
