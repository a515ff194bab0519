"""Defines the public plugin API: hooks and protocols, over records alone.

Hooks are synchronous and only register objects; the engine awaits their methods. A plugin imports nothing else
of DevLoop's, so the records that it needs are named here too.
"""

import asyncio
import socket
from collections.abc import Awaitable, Callable, Mapping, Sequence
from contextlib import AbstractAsyncContextManager, AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Generic, Protocol, TypeVar, runtime_checkable

import pluggy

from devloop.records.actions import (
    Abandon,
    Action,
    Approve,
    CloseBug,
    GiveFeedback,
    Pause,
    Reply,
    ReportBug,
    Resume,
    ResumeChoice,
    SetBudget,
    SignOff,
    Start,
    WithdrawFeedback,
)
from devloop.records.agent_state import CallKey, RoleName
from devloop.records.amounts import (
    AMOUNT_UNITS,
    COUNT_FORMS,
    DOLLAR_FORMS,
    DURATION_FORMS,
    format_dollars,
    format_duration,
    parse_count,
    parse_dollars,
    parse_duration,
)
from devloop.records.base import Record, Tree, digest, subtree, under
from devloop.records.bugs import Bug
from devloop.records.change.model import Coverage
from devloop.records.change.plan import Plan, PlanRevision, Split
from devloop.records.change.pull import CiDiagnosis
from devloop.records.change.tasks import (
    CannotRepair,
    ChangeTask,
    CiTask,
    NoRecipe,
    NotReproduced,
    PlanTask,
    RecipeProposal,
    RecipeTask,
    RepairTask,
    Reproduced,
    SplitTask,
    ThreadAnswers,
)
from devloop.records.design.model import (
    Conventions,
    Design,
    DesignPatch,
    Exports,
    HttpEndpoint,
    Runtime,
    Setting,
    UnitDesign,
)
from devloop.records.errors import (
    AgentTimeout,
    BudgetSpent,
    EnvironmentFault,
    InvalidAnswer,
    ProviderError,
    Rejected,
    UsageError,
)
from devloop.records.images import Image
from devloop.records.integration.cases import Case, Observed, Playback, PlayedCase
from devloop.records.integration.job import PlayJob
from devloop.records.jobs import CommandResult
from devloop.records.logs import Event
from devloop.records.messages import Message, Notice, Suggestion
from devloop.records.prd.model import Answer, Decline, NoChange, Prd, PrdDraft, PrdRevision, Question
from devloop.records.project import BudgetName, Usage
from devloop.records.proof.recipe import Environment, Omitted
from devloop.records.references import Reference
from devloop.records.review import Challenge, Objection, Review
from devloop.records.snapshot import Snapshot
from devloop.records.tasks import (
    Blame,
    Build,
    CodeTask,
    DesignTask,
    Dispute,
    Done,
    IntegrationTask,
    PrdTask,
    ReviewTask,
    Ruling,
    SuiteTask,
    TriageTask,
)
from devloop.records.text import fenced, one_line, text_page, trimmed
from devloop.records.transcript import Part
from devloop.records.triage import Diagnosis, Remedy, Triage

# fmt: off
__all__ = [
    "AMOUNT_UNITS",
    "COUNT_FORMS",
    "DOLLAR_FORMS",
    "DURATION_FORMS",
    "Abandon",
    "Action",
    "AgentTimeout",
    "Answer",
    "Approve",
    "Ask",
    "Backend",
    "Blame",
    "BudgetName",
    "BudgetSpent",
    "Bug",
    "Build",
    "CallKey",
    "CannotRepair",
    "Case",
    "Challenge",
    "ChangeRole",
    "ChangeTask",
    "Child",
    "CiDiagnosis",
    "CiTask",
    "Cleanup",
    "CloseBug",
    "CodeTask",
    "Command",
    "CommandResult",
    "Context",
    "Conventions",
    "Coverage",
    "Decline",
    "Design",
    "DesignPatch",
    "DesignTask",
    "Diagnosis",
    "Dispute",
    "Done",
    "Environment",
    "EnvironmentFault",
    "Event",
    "Exports",
    "Files",
    "GiveFeedback",
    "Hooks",
    "HttpEndpoint",
    "Image",
    "IntegrationTask",
    "InvalidAnswer",
    "Invocation",
    "Journal",
    "Listener",
    "Machine",
    "Message",
    "Meter",
    "NoChange",
    "NoRecipe",
    "NotReproduced",
    "Notice",
    "Objection",
    "Observed",
    "Omitted",
    "Part",
    "Pause",
    "Plan",
    "PlanRevision",
    "PlanTask",
    "PlayJob",
    "Playback",
    "PlayedCase",
    "Prd",
    "PrdDraft",
    "PrdRevision",
    "PrdTask",
    "ProviderError",
    "Question",
    "RecipeProposal",
    "RecipeRule",
    "RecipeTask",
    "Record",
    "Reference",
    "Rejected",
    "Remedy",
    "RepairTask",
    "Reply",
    "ReportBug",
    "Reproduced",
    "Resume",
    "ResumeChoice",
    "Reusable",
    "Review",
    "ReviewTask",
    "Reviewer",
    "Role",
    "RoleName",
    "Ruling",
    "Runtime",
    "Scaffold",
    "Session",
    "SessionSpec",
    "SetBudget",
    "Setting",
    "Shell",
    "SignOff",
    "Snapshot",
    "Split",
    "SplitTask",
    "Stack",
    "Start",
    "Suggestion",
    "SuiteTask",
    "ThreadAnswers",
    "Tool",
    "Toolchain",
    "Transcript",
    "Tree",
    "Triage",
    "TriagePolicy",
    "TriageTask",
    "UnitDesign",
    "Usage",
    "UsageError",
    "WithdrawFeedback",
    "Workspace",
    "digest",
    "fenced",
    "format_dollars",
    "format_duration",
    "hookimpl",
    "one_line",
    "parse_count",
    "parse_dollars",
    "parse_duration",
    "subtree",
    "text_page",
    "trimmed",
    "under",
]
# fmt: on

hookimpl = pluggy.HookimplMarker("devloop")
_hookspec = pluggy.HookspecMarker("devloop")

AnswerT = TypeVar("AnswerT", bound=Record)
TaskT_contra = TypeVar("TaskT_contra", bound=Record, contravariant=True)


# Sandboxes and stacks


class Files(Protocol):
    """Gives a commit's files, with those of its submodules. Contents are read only when asked for."""

    @property
    def paths(self) -> Sequence[str]:
        """Lists every file and link, from the repository's top."""

    async def read(self, path: str) -> bytes | None:
        """Give a file's content, or None if there is no such file. Links are followed inside the repository.

        Reads that are awaited together are far quicker than one after another.
        Raises Rejected for a file of more than 32 MiB.
        """


class Shell(Protocol):
    async def run(self, command: str, *, stdin: bytes = b"", timeout_s: float = 120) -> CommandResult:
        """Run a shell command in `/work`. No process outlives it."""


@dataclass(frozen=True)
class Child:
    """Stands for a program that is running in a workspace."""

    stdin: asyncio.StreamWriter
    stdout: asyncio.StreamReader
    stderr: Callable[[], str]  # what it has written so far
    listener: socket.socket  # bound on its private loopback: whoever accepts there is all that it can reach
    cwd: str  # empty and read-only, so that nothing in a draft passes for the program's configuration
    paths: Mapping[str, str]  # where it finds `/work`; elsewhere only with no sandbox


class Workspace(Shell, Protocol):
    """Is an agent's sandbox. `/work` is the only folder that is kept."""

    def spawn(
        self, argv: Sequence[str], *, folders: Sequence[Path], env: Callable[[int], Mapping[str, str]]
    ) -> AbstractAsyncContextManager[Child]:
        """Start a program of this machine, which lies in the read-only `folders`. `env` is given the listener's port.

        Each bash that it starts begins in `/work`, with the stacks' variables; the program itself has none of them.
        Leaving the block closes its input. SIGTERM follows after 5 s and SIGKILL after 10, for all that it started.
        In a value of `env`, `${BASH_ENV}` stands for the script that sets those variables.
        While it lives, `run` may find the checkout of a change read-only.
        """


@dataclass(frozen=True)
class Toolchain:
    """Says what a sandbox needs in order to run a stack's programs."""

    folders: Sequence[Path]  # of this machine, mounted read-only at the same paths
    env: Mapping[str, str]
    hidden: Sequence[Path] = ()  # folders inside those, to be shown empty


@dataclass(frozen=True)
class Machine:
    """Names the toolchains that a recipe's commands find on their PATH. `uv` is always there."""

    pythons: Sequence[str]  # such as "3.12", which runs as `python3.12`; the first is also `python`
    node: str | None = None  # such as "20.19.0"
    go: str | None = None  # such as "1.24.1"


@dataclass(frozen=True)
class Scaffold:
    """Holds the repository that new software starts as, before any unit is built."""

    files: Tree  # one that begins with `#!` is executable; they hold one passing test
    environments: Sequence[Environment]  # the recipe
    locks: Sequence[str] = ()  # the lock files that DevLoop makes, by path
    needs: str = ""  # for the README: what must be on the machine
    # By unit, where its code goes. A unit that is not named owns the `paths` of its design.
    paths: Mapping[str, Sequence[str]] = field(default_factory=dict)


class Stack(Protocol):
    """Knows how new software in one language is laid out. The entry's stack is asked, for all of a design's units."""

    @property
    def name(self) -> str: ...

    def guide(self, role: RoleName, design: Design | None) -> str:
        """Says what the Architect, a Coder or a Tester must know. There is no design before the Architect's first."""

    def design_problems(self, design: Design) -> list[str]:
        """Says why this stack could not lay out the design."""

    def scaffold(self, design: Design, machine: Machine) -> Scaffold:
        """Returns the same scaffold for the same design, and runs nothing.

        Raises EnvironmentFault, with the command that installs it, if the machine lacks a toolchain.
        """


# Recipes


class RecipeRule(Protocol):
    """Knows from a repository's files how one ecosystem's projects are installed and tested."""

    @property
    def name(self) -> str: ...

    @property
    def sources(self) -> Sequence[str]:
        """Gives patterns for the ecosystem's files in a root, which tell them from those of other rules."""

    @property
    def programs(self) -> Tree:
        """Gives scripts by name, such as a converter of reports.

        Every recipe finds them on its PATH, in `$TOOLS/bin`.
        """

    async def propose(self, files: Files, machine: Machine) -> Sequence[Environment | Omitted]:
        """Returns environments for each root that it recognises, and the tests that it knows of and can't run.

        Those with one root and name are alternatives, and the best comes first.

        It runs nothing. Raises EnvironmentFault, with the command that installs it, if the machine lacks the toolchain.
        """


# Agents


@dataclass(frozen=True)
class Tool:
    name: str
    description: str
    arguments: type[Record]
    run: Callable[[Any], Awaitable[str]]  # given an instance of `arguments`; may raise Rejected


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


# Roles


class Context(Protocol):
    """Offers what a role can do during one call."""

    @property
    def stacks(self) -> Mapping[str, Stack]: ...

    @property
    def workspace(self) -> Workspace | None:
        """Is the draft, for a Coder or a Tester."""

    @property
    def answers(self) -> Sequence[type[Record]]:
        """Lists the answers that the engine takes in this call."""

    def prompt(self, name: str, /, **values: object) -> str:
        """Render a prompt file, such as `coder/retry`."""

    async def ask(
        self,
        system: str,
        prompt: str,
        answers: Sequence[type[AnswerT]],
        tools: Sequence[Tool] = (),
        images: Sequence[Image] = (),
    ) -> AnswerT:
        """Ask the model. An answer that the engine would refuse goes back to it with the reasons.

        A model that can't see is told which images it lacks.
        """

    async def run_job(self, job: PlayJob) -> Playback:
        """Starts a commit of the project's product in the sandbox, perhaps on a worker, and plays cases on it."""

    async def plan(self, *steps: str) -> None:
        """Set the call's to-do list, and begin its first step."""

    async def next_step(self) -> None: ...


class Role(Protocol[TaskT_contra]):
    """Does one role's work on a task, and returns data. Only the engine writes state and judges green."""

    @property
    def name(self) -> RoleName: ...

    async def run(self, task: TaskT_contra, context: Context) -> Record: ...


@runtime_checkable
class ChangeRole(Protocol[TaskT_contra]):
    """Is a PM, an Architect or an Integrator that also works on changes. For any other, the built-in one does."""

    async def run_change(self, task: TaskT_contra, context: Context) -> Record: ...


class Reviewer(Role[ReviewTask], Protocol):
    """Is a role that tries to break each green version, and answers with a Review.

    Its name is its own to choose, in lower-case letters, digits and hyphens. Its model gets the tool `run`.
    """

    @property
    def prompts(self) -> Path | None:
        """Names a folder of prompt files. Its `system.md` is the prompt `NAME/system`."""


class TriagePolicy(Protocol):
    """Turns a diagnosis into a remedy. The engine keeps the budgets and caps whatever it chooses."""

    @property
    def name(self) -> str: ...

    async def decide(self, triage: Triage, snapshot: Snapshot) -> Remedy: ...


# Commands and listeners


@dataclass(frozen=True)
class Invocation:
    arguments: str  # the rest of the line or, for a command that takes a note, of the comment
    message: Message
    snapshot: Snapshot
    commands: Sequence["Command"]


@dataclass(frozen=True)
class Command:
    name: str  # without the slash
    usage: str
    help: str
    run: Callable[[Invocation], Awaitable[Action]]  # may raise UsageError, whose message is the reply
    max_words: int | None = 0  # a line with more is prose about a route; None takes the rest as a note
    aliases: Sequence[str] = ()
    # The words, in lower case, that its arguments are made of besides numbers. A command that has them takes a line
    # of any length, so that a mistake in it gets an answer and never becomes feedback.
    vocabulary: frozenset[str] = frozenset()


class Listener(Protocol):
    """Is told each event once it is on disk. If it fails, that is logged and harms nothing else."""

    @property
    def name(self) -> str: ...

    async def on_event(self, event: Event) -> None: ...


class Cleanup(Protocol):
    """Is called for each project in the nightly clean-up. If it fails, that is logged and harms nothing else."""

    @property
    def name(self) -> str: ...

    async def clean_up(self, snapshot: Snapshot) -> None: ...


class Hooks(Protocol):
    """Lists the hooks, any of which a plugin may implement with `@hookimpl`.

    An object replaces a built-in of the same name.
    """

    @_hookspec
    def devloop_roles(self) -> Sequence[Role[Any]]: ...

    @_hookspec
    def devloop_reviewers(self) -> Sequence[Reviewer]: ...

    @_hookspec
    def devloop_backends(self) -> Sequence[Backend]: ...

    @_hookspec
    def devloop_stacks(self) -> Sequence[Stack]: ...

    @_hookspec
    def devloop_recipe_rules(self) -> Sequence[RecipeRule]: ...

    @_hookspec
    def devloop_triage_policies(self) -> Sequence[TriagePolicy]: ...

    @_hookspec
    def devloop_commands(self) -> Sequence[Command]: ...

    @_hookspec
    def devloop_listeners(self) -> Sequence[Listener]: ...

    @_hookspec
    def devloop_cleanups(self) -> Sequence[Cleanup]: ...
