"""Records what is known of a change's branch in the other repository. It is stored as `mirror/branch.json`."""

from pydantic import Field

from devloop.publish.stored import Stored
from devloop.records.base import Maybe


class Branch(Stored):
    """Records where a change's branch stands.

    Every commit is one of the product. Versions go by the tags that they have in the project's own folder.
    """

    file = "branch.json"

    name: str = ""  # empty before the first version, and between the merge of one and the next
    earlier: list[str] = Field(default_factory=list)  # the names of those that were merged
    tip: Maybe[str] = None  # when the project last had all that the branch held
    merged: Maybe[str] = None  # the tip of the last one that was merged
    arrived: Maybe[str] = None  # the newest shipped commit that needs no more pushing
    versions: list[str] = Field(default_factory=list)  # of which no more is to be pushed
    commits: dict[str, str] = Field(default_factory=dict)  # of those that are in the repository
    tagged: list[str] = Field(default_factory=list)  # those that have a tag there
    proposed: Maybe[str] = None  # the latest version, if the branch has it and the base doesn't
