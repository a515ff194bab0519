"""Records how a project's pushes to GitHub went, and its pull request there."""

from datetime import datetime

from devloop.publish.branch import Branch
from devloop.publish.errors import Cause
from devloop.publish.stored import Stored
from devloop.records.base import Maybe, Record
from devloop.records.messages import Message
from devloop.records.state.project import Project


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

    def news_of_merge(self, branch: Branch, now: datetime) -> Message:
        """Returns the message that tells a project that this was merged."""
        text, commit = "The pull request was merged.", branch.commits.get(self.tag)
        return Message(id=f"merged-{self.number}", kind="merged", author="GitHub", text=text, at=now, commit=commit)


class Pushed(Stored):
    """Holds what only GitHub has. What has arrived is recorded by `Branch`."""

    file = "pushed.json"

    pull_request: Maybe[PullRequest] = None  # the latest
    page_url: str = ""  # of the repository
    clone_url: str = ""
    base: str = ""  # its default branch
    delay: Maybe[str] = None  # why the last try failed, if waiting may help
    refusal: Maybe[Refusal] = None
    refusals: int = 0  # so far; each gets one comment

    def arrived(self, project: Project, branch: Branch) -> list[str]:
        """Lists the versions that people can be told of, which leaves out one whose pull request is still to come."""
        is_refused = self.refusal and self.refusal.cause == "pull_request"
        pull = self.pull_request
        is_open = pull and (pull.branch, pull.tag) == (branch.name, branch.proposed)
        awaited = None if is_open or is_refused or project.status == "abandoned" else branch.proposed
        return [tag for tag in branch.versions if tag != awaited]
