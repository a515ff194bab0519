"""A scripted model that builds the greeter unless a test says otherwise."""

import inspect

from devloop.records.prd import NoChange
from devloop.records.tasks import Done
from devloop.testing.scripted import ModelReply, reply, submit, write
from tests.support import greeter

DONE = submit(Done(summary="Done."))


def codes(source=None):
    return reply(write("greet_be.py", source or greeter.service()), DONE)


def writes_tests(source=None):
    return reply(write("test_greet.py", source or greeter.greeting_test()), DONE)


class Script:
    """`script["coder"] = …` or `script["coder/retry"] = …` sets a role's replies.

    A reply is a ModelReply, a record to submit, or a function of the request that gives one (it may be async).
    A list gives one to each request in turn, and repeats its last.
    """

    def __init__(self):
        self._replies = {
            "pm/init": [greeter.PRD],
            "pm/incremental": [NoChange()],
            "architect/generate": [greeter.DESIGN],
            "coder": [codes()],
            "tester": [writes_tests()],
        }

    def __setitem__(self, key, replies):
        self._replies[key] = list(replies) if isinstance(replies, list) else [replies]

    async def __call__(self, request):
        call = request.call
        replies = self._replies.get(f"{call.role}/{call.mode}") or self._replies[call.role]
        answer = replies.pop(0) if len(replies) > 1 else replies[0]
        if callable(answer):
            answer = answer(request)
        if inspect.isawaitable(answer):
            answer = await answer
        return answer if isinstance(answer, ModelReply) else reply(submit(answer))
