"""Describes a job that starts a release and plays cases on it. It names commits, so it can run on another machine."""

from pydantic import Field

from devloop.records.base import Maybe, Record
from devloop.records.integration.cases import Case
from devloop.records.proof.recipe import Recipe


class Release(Record):
    """Names a commit of a product, and says how it is started."""

    commit: str
    recipe: Recipe
    root: str = "."  # the folder that commands are run in
    health: Maybe[str] = None  # of a service, a path whose GET answers once it is up. Nothing else is started


class PlayJob(Record):
    """Asks for each case to be played on a new start of a release, and is answered by Playback.

    With `previous`, that version first stores data by playing `previous_cases`, and the release is tried on it too.
    """

    base: str  # a commit that the releases are close to
    release: Release
    cases: list[Case]
    previous: Maybe[Release] = None
    previous_cases: list[Case] = Field(default_factory=list)
    timeout_s: float  # for all the playing; installing, building and queueing don't count

    @property
    def releases(self) -> list[Release]:
        return [self.release, self.previous] if self.previous else [self.release]
