"""Describes a back end, which holds sessions with a model, and what it reports to."""

from collections.abc import Awaitable, Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, Generic, Protocol, TypeVar, runtime_checkable

from devloop.api.workspaces import Workspace
from devloop.records.base import Record
from devloop.records.roles.agent_state import CallKey
from devloop.records.roles.images import Image
from devloop.records.roles.transcript import Part
from devloop.records.state.project import Usage

AnswerT = TypeVar("AnswerT", bound=Record)


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    arguments: type[Record]
    run: Callable[[Any], Awaitable[str]]  # given an instance of `arguments`; may raise Rejected
    # The built-in agent holds back an answer that came in the same reply, unless this accepts the tool's result.
    lets_submit: Callable[[str], bool] = lambda _: True
    is_for_long_calls: bool = False  # if so, only outside agents are told of it, since their calls are always long


@dataclass(frozen=True)
class Ask(Generic[AnswerT]):
    """Holds a prompt, and the typed answers that end it."""

    prompt: str
    answers: Sequence[type[AnswerT]]
    problems: Callable[[AnswerT], Awaitable[Sequence[str]]]  # what is wrong with a well-formed answer
    tries: int = 3
    images: Sequence[Image] = ()  # that go with the prompt
    note_seen: Callable[[Sequence[Image]], None] = lambda _: None  # a back end names those that its model was shown


class Meter(Protocol):
    """Counts a call's model requests. A back end reports to it around each one."""

    async def admit(self) -> None:
        """Lets one request go ahead, or raises BudgetSpent. Call it before each."""

    async def record(self, usage: Usage) -> None: ...

    async def stream(self, chunk: str) -> None:
        """Show what the agent says and does."""

    def waiting(self) -> AbstractContextManager[None]:
        """Keeps the time spent inside (queueing, backing off, a model's reply) off the call's wall clock."""


class Journal(Protocol):
    """Keeps text across a crash or a pause. A back end may keep there what it should not do, or pay for, twice."""

    def recall(self, key: str) -> str | None:
        """Returns what was kept before this call was interrupted."""

    async def keep(self, key: str, text: str, usage: Usage | None = None) -> None:
        """Stores text under a key.

        With `usage`, this takes the place of `Meter.record`, so that a reply and its cost are stored as one.
        """


class Transcript(Protocol):
    """Keeps a call's requests and replies for people to read."""

    async def sent(self, model: str, parts: Sequence[Part], estimate: Usage) -> int:
        """Notes a whole request before it goes out, and returns its number.

        `estimate` is counted if DevLoop is killed before the reply.
        """

    async def received(self, number: int, parts: Sequence[Part], usage: Usage | None, failure: str | None) -> None:
        """Notes a request's outcome. With `usage`, pass that same object to the meter or the journal next."""


async def _tell_nobody(cause: str | None) -> None:
    pass


@dataclass(frozen=True)
class SessionSpec:
    call: CallKey
    system: str
    meter: Meter
    tools: Sequence[Tool] = field(default_factory=tuple)
    workspace: Workspace | None = None  # with one, the agent also gets a shell and file tools
    model: str | None = None  # `provider:name`, if the project chose another than the operator's for this role
    journal: Journal | None = None
    silence_limit_s: float = 300  # a request is sent again once the provider has sent nothing for this long
    # Shows people why the model is being waited for, until it is called with None.
    report_outage: Callable[[str | None], Awaitable[None]] = _tell_nobody
    transcript: Transcript | None = None


class Session(Protocol):
    async def ask(self, ask: Ask[AnswerT]) -> AnswerT:
        """Asks the model until it gives an acceptable answer.

        Raises InvalidAnswer when the tries are used up, and ProviderError, AgentTimeout or BudgetSpent.
        """

    async def close(self) -> None: ...


@runtime_checkable
class Reusable(Protocol):
    """Marks a session that is kept after a good answer, for the same agent's next call."""

    async def reuse(self, spec: SessionSpec) -> bool:
        """Serve `spec` from now on, with an empty conversation. If False, the session is closed and another opened."""


class Backend(Protocol):
    @property
    def name(self) -> str: ...

    async def open(self, spec: SessionSpec) -> Session: ...
