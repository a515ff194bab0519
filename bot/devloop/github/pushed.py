"""What has arrived in the linked repository. Kept in the project's `mirror/` folder."""

import shlex

from pydantic import Field

from devloop.publish.errors import Cause
from devloop.publish.stored import Stored
from devloop.records.base import Maybe, Record


class Refusal(Record):
    cause: Cause
    detail: str  # in GitHub's, git's or DevLoop's words
    tags: list[str]  # that it keeps from arriving


class PullRequest(Record):
    number: int
    url: str
    merged: bool = False
    closed: bool = False  # merged or not
    branch: str = ""
    tag: str = ""  # the version that it describes
    text: str = ""  # the digest of that description; empty if it is a person's own


class Pushed(Stored):
    """Tags go by their local names, and `remote_tag` gives the name in the repository."""

    file = "pushed.json"

    head: Maybe[str] = None  # the local commit
    tags: list[str] = Field(default_factory=list)
    commits: dict[str, str] = Field(default_factory=dict)  # in the repository, by tag
    top_files: list[str] = Field(default_factory=list)  # of the head, so that no link leads nowhere
    branch: str = ""  # where the project is to be seen: the base, once a pull request is merged
    folder: str = ""  # empty if the project has the repository's root
    tag_prefix: str = ""
    pull_request: Maybe[PullRequest] = None  # the latest
    page_url: str = ""  # of the repository
    clone_url: str = ""
    delay: Maybe[str] = None  # why the last try failed, if waiting may help
    refusal: Maybe[Refusal] = None
    refusals: int = 0  # so far; each gets one comment

    def remote_tag(self, tag: str) -> str:
        return self.tag_prefix + tag

    def checkout_commands(self, tag: str) -> str:
        """They end in the project's folder."""
        folder = f"./{self.clone_url.rpartition('/')[2].removesuffix('.git')}/{self.folder}".rstrip("/")
        clone = ["git", "clone", "--branch", self.remote_tag(tag), self.clone_url]
        return f"{shlex.join(clone)}\ncd {shlex.quote(folder)}"
