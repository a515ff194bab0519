"""Defines what a coordinator and its workers agree on."""

import json
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version
from typing import Annotated

from pydantic import Field

from devloop.records.base import Record, digest
from devloop.records.integration.cases import Playback
from devloop.records.integration.job import PlayJob
from devloop.records.proof.checks import CheckJob, CheckResult

# Activities. A roll call is answered with `NAME (DevLoop VERSION)`, which every version must keep to.
RUN_JOB = "devloop.job"
ROLL_CALL = "devloop.roll-call"
PARCEL = "devloop.parcel"

# These two become the names of files on a worker.
RepositoryId = Annotated[str, Field(pattern=r"^[0-9a-f]{16}$")]
# A commit, and its tree with submodules, which changes when one that was missing can be fetched.
BaseId = Annotated[str, Field(pattern=r"^[0-9a-f]{40}-[0-9a-f]{40}$")]

Job = CheckJob | PlayJob
Result = CheckResult | Playback


class RunJob(Record):
    """Asks for a job. It comes with a bundle of what the job's commits add to the base."""

    repository: RepositoryId
    base: BaseId
    job: Job


class TakeBase(Record):
    """Hands one worker a bundle of a base. With no bundle, it asks whether the worker needs one."""

    repository: RepositoryId
    base: BaseId
    on_top_of: BaseId | None = None  # the bundle leaves out what this has


class BaseMissing(Record):
    """Says that nothing was run, because the worker lacks the base."""

    latest: BaseId | None  # that it was last sent of this repository


class FailedInstall(Record):
    """Stands for InstallFailed, which is the commit's fault, and so no reason to try another worker."""

    message: str


class Request(Record):
    wanted: RunJob | TakeBase


class Reply(Record):
    worker: str  # names its own task queue
    result: Result | FailedInstall | BaseMissing | None


class Setback(Exception):
    """Trying again can help."""


@cache
def own_version() -> str:
    """Returns DevLoop's version with a mark of what a job is, since two checkouts of one release can differ in it."""
    shape = digest(*(json.dumps(record.model_json_schema(), sort_keys=True) for record in (Request, Reply)))
    return f"{version('devloop-bot')}+{shape[-8:]}"


@dataclass(frozen=True)
class Queues:
    """Names the task queues.

    Jobs go only to workers of the same version: another's sandbox might give another verdict.
    """

    name: str
    version: str

    @property
    def jobs(self) -> str:
        return f"{self.name}/{self.version}/jobs"

    def of_worker(self, worker: str) -> str:
        return f"{self.name}/{self.version}/workers/{worker}"

    @property
    def roll_call(self) -> str:
        """Names a queue apart from the jobs, so that a worker with no free slot still answers."""
        return f"{self.name}/{self.version}/roll-call"

    @property
    def any_version(self) -> str:
        return f"{self.name}/roll-call"

    @property
    def parcels(self) -> str:
        """Names the queue of parcels, from which nobody takes."""
        return f"{self.name}/parcels"
