"""Records a project's place in the other repository, and what has arrived there."""

from pydantic import Field

from devloop.publish.stored import Stored
from devloop.records.base import Maybe


class Branch(Stored):
    """Records where a project's branch and tags stand.

    Every commit is one of the product. Versions go by the tags that they have in the project's own folder.
    """

    file = "branch.json"

    slug: str = ""  # names its branches. This and the next two are settled by the first push that arrives
    tag_prefix: str = ""
    owns_base: bool = False  # it began the repository, so its versions go straight to the base branch
    claim: Maybe[str] = None  # a tag object sent to an empty repository, until it is known whether that push won

    name: str = ""  # of its own branch. Empty before the first version, and between the merge of one and the next
    earlier: list[str] = Field(default_factory=list)  # the names of those that were merged
    tip: Maybe[str] = None  # when the project last had all that the branch held
    merged: Maybe[str] = None  # the tip of the last one that was merged
    arrived: Maybe[str] = None  # the newest shipped commit that needs no more pushing
    versions: list[str] = Field(default_factory=list)  # of which no more is to be pushed
    commits: dict[str, str] = Field(default_factory=dict)  # of those that are in the repository
    tagged: list[str] = Field(default_factory=list)  # those that have a tag there
    proposed: Maybe[str] = None  # the latest version, if the branch has it and the base doesn't

    @property
    def has_pushed(self) -> bool:
        return bool(self.owns_base or self.commits or self.tip or self.merged)

    def remote_tag(self, tag: str) -> str:
        return self.tag_prefix + tag

    def ref(self, tag: str) -> str | None:
        """Returns a version's tag in the repository, or else its commit, if it has one there."""
        return self.remote_tag(tag) if tag in self.tagged else self.commits.get(tag)

    def short_ref(self, tag: str) -> str:
        return self.remote_tag(tag) if tag in self.tagged else self.commits.get(tag, "")[:7] or tag
