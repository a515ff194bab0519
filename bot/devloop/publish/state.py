"""What the publisher knows of the other repository. Stored as `mirror/published.json`."""

from pydantic import Field

from devloop.publish.place import Place
from devloop.publish.stored import Stored
from devloop.records.base import Maybe


class Published(Stored):
    file = "published.json"

    place: Place = Place()
    branch: str = ""  # empty between the merge of one and the next version
    merged_branches: list[str] = Field(default_factory=list)
    first: Maybe[str] = None  # the first local commit carried to the branch: once the base has it, that was merged
    tip: Maybe[str] = None  # of the branch, when the project last had all that it held
    head: Maybe[str] = None  # the newest local commit that has arrived
    tags: dict[str, str] = Field(default_factory=dict)  # local tags whose files have arrived, with their commits there
    untagged: list[str] = Field(default_factory=list)  # local tags that are never pushed; some have no commit there
    proposed: Maybe[str] = None  # the shipped tag, if the branch has it and the base doesn't
    twins: dict[str, str] = Field(default_factory=dict)  # by remote commit, the local one with the same project files

    def is_done_with(self, tag: str) -> bool:
        return tag in self.tags or tag in self.untagged
