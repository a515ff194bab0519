"""Records what has arrived in the linked repository, in the project's `mirror/` folder."""

import shlex
from datetime import datetime

from pydantic import Field

from devloop.publish.errors import Cause
from devloop.publish.stored import Stored
from devloop.records.base import Maybe, Record
from devloop.records.messages import Message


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
    commit: str = ""  # the branch's tip, as the pull request last had it
    tag: str = ""  # the version that it describes
    title: str = ""  # that DevLoop last gave it
    unproven: bool = False  # that version is, so DevLoop asked for a draft
    red: bool = False  # the repository's CI is, so DevLoop did likewise
    peoples_draft: bool = False  # they made it one, so CI that passes leaves it one
    text: str = ""  # the digest of that description; empty if it is a person's own


class Pushed(Stored):
    """Lists what has arrived. Versions go by their local tags, and `ref` gives their names in the repository."""

    file = "pushed.json"

    head: Maybe[str] = None  # the local commit
    tags: list[str] = Field(default_factory=list)  # of which no more is to be pushed
    untagged: list[str] = Field(default_factory=list)  # those of them that get no tag and no release there
    commits: dict[str, str] = Field(default_factory=dict)  # in the repository, by tag; an untagged one may have none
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

    def news_of_merge(self, number: int, now: datetime) -> Message | None:
        """Give the message that tells a project of this pull request's merge, if that is its latest."""
        if (pull := self.pull_request) is None or pull.number != number:
            return None
        text, commit = "The pull request was merged.", self.commits.get(pull.tag)
        return Message(id=f"merged-{number}", kind="merged", author="GitHub", text=text, at=now, commit=commit)

    def remote_tag(self, tag: str) -> str:
        return self.tag_prefix + tag

    def ref(self, tag: str) -> str | None:
        """Give the version's tag in the repository, or else its commit, if it has one there."""
        return self.commits.get(tag) if tag in self.untagged else self.remote_tag(tag)

    def short_ref(self, tag: str) -> str:
        ref = self.ref(tag)
        return (ref[:7] if tag in self.untagged else ref) if ref else tag

    def checkout_commands(self, tag: str) -> str:
        """Give the commands that fetch a version and end in the project's folder."""
        clone = f"./{self.clone_url.rpartition('/')[2].removesuffix('.git')}"
        if tag in self.untagged:
            # A clone lacks the commit once its branch is squashed and deleted, but the pull request keeps it.
            git, commit = ["git", "-C", clone], self.commits[tag]
            steps = [["git", "clone", self.clone_url], [*git, "fetch", "origin", commit]]
            steps += [[*git, "switch", "--detach", commit]]
        else:
            steps = [["git", "clone", "--branch", self.remote_tag(tag), self.clone_url]]
        return "\n".join(map(shlex.join, [*steps, ["cd", f"{clone}/{self.folder}".rstrip("/")]]))
