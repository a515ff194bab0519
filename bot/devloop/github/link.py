"""Which issue a project came from. Stored as the `details` of its origin."""

from typing import Self

from devloop.github.payloads import IssueEvent
from devloop.records.base import Maybe, Record
from devloop.records.project import Origin, Project

_KIND = "github"


def origin_key(issue_id: int) -> str:
    return f"github-issue-{issue_id}"


class Link(Record):
    """The ids identify. The names only address, and GitHub redirects them after a rename."""

    installation_id: int
    repo_id: int
    repo_owner: str
    repo_name: str
    issue_id: int
    issue_number: int
    start_comment_id: Maybe[int] = None  # if it took a `/start`

    @classmethod
    def to(cls, event: IssueEvent) -> Self:
        return cls(
            installation_id=event.installation.id,
            repo_id=event.repository.id,
            repo_owner=event.repository.owner.login,
            repo_name=event.repository.name,
            issue_id=event.issue.id,
            issue_number=event.issue.number,
        )

    @classmethod
    def of(cls, project: Project) -> Self | None:
        return cls.model_validate(project.origin.details) if project.origin.kind == _KIND else None

    def origin(self, *, private: bool) -> Origin:
        return Origin(kind=_KIND, key=origin_key(self.issue_id), private=private, details=self.model_dump())
