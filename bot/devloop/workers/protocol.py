"""Defines what a coordinator and its workers agree on."""

import json
from dataclasses import dataclass
from functools import cache
from importlib.metadata import version

from devloop.records.base import digest
from devloop.records.jobs import Job, JobResult

# Activities. A roll call is answered with `NAME (DevLoop VERSION)`, which every version must keep to.
RUN_JOB = "devloop.job"
ROLL_CALL = "devloop.roll-call"
PARCEL = "devloop.parcel"


class Setback(Exception):
    """Trying again can help."""


@cache
def own_version() -> str:
    """Returns DevLoop's version with a mark of what a job is, since two checkouts of one release can differ in it."""
    shape = digest(*(json.dumps(record.model_json_schema(), sort_keys=True) for record in (Job, JobResult)))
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
