"""Describes the roles and the triage policy, and what a role can do during a call."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Protocol, TypeVar, runtime_checkable

from devloop.api.agents import AnswerT, Tool
from devloop.api.stacks import Stack
from devloop.api.workspaces import Workspace
from devloop.records.base import Record
from devloop.records.integration.cases import Playback
from devloop.records.integration.job import PlayJob
from devloop.records.roles.agent_state import RoleName
from devloop.records.roles.images import Image
from devloop.records.roles.tasks import (
    ReviewTask,
)
from devloop.records.roles.triage import Remedy, Triage
from devloop.records.state.snapshot import Snapshot

TaskT_contra = TypeVar("TaskT_contra", bound=Record, contravariant=True)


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
