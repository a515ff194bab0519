"""Which issue a project came from. Stored as the `details` of its origin."""

from pathlib import Path
from typing import Literal, Self

from pydantic import AwareDatetime

from devloop.github.payloads import IssueEvent
from devloop.records.base import Maybe, Record
from devloop.records.project import Origin, Project
from devloop.store import files

_KIND = "github"
_CURRENT = "mirror/link.json"


def origin_key(issue_id: int) -> str:
    return f"github-issue-{issue_id}"


class Target(Record):
    """A repository that is pushed to."""

    installation_id: int
    repo_id: int
    repo_owner: str
    repo_name: str


class Link(Record):
    """The ids identify. The names only address, and GitHub redirects them after a rename."""

    installation_id: int
    repo_id: int
    repo_owner: str
    repo_name: str
    issue_id: int
    issue_number: int
    slug: str = ""  # names its branch, folder and tags; it never changes, and no other project of the target has it
    start_comment_id: Maybe[int] = None  # if it took a `/start`
    asked_at: Maybe[AwareDatetime] = None  # if it took a `/start` or a label
    named_target: Maybe[Target] = None  # if the issue names another repository than its own
    partly_public: bool = False  # a writer has accepted that only one of the two repositories is private
    bug_issues: Literal["none", "notable", "all"] = "notable"
    issue_gone: bool = False  # deleted, so there is no thread to write to

    @property
    def target(self) -> Target:
        return self.named_target or Target(**{name: getattr(self, name) for name in Target.model_fields})

    @classmethod
    def to(cls, event: IssueEvent) -> Self:
        return cls(
            installation_id=event.installation.id,
            repo_id=event.repository.id,
            repo_owner=event.repository.owner.login,
            repo_name=event.repository.name,
            issue_id=event.issue.id,
            issue_number=event.issue.number,
            slug=f"issue-{event.issue.number}",
        )

    @classmethod
    def of(cls, project: Project) -> Self | None:
        return cls.model_validate(project.origin.details) if project.origin.kind == _KIND else None

    @classmethod
    def current(cls, project: Project) -> Self | None:
        """As `of`, but after any rename, transfer or new installation that `save` has recorded. It blocks."""
        path = Path(project.root_path, _CURRENT)
        return cls.model_validate_json(path.read_bytes()) if path.exists() else cls.of(project)

    def save(self, project: Project) -> None:
        files.replace(Path(project.root_path, _CURRENT), self.to_file())

    def origin(self, *, private: bool) -> Origin:
        return Origin(kind=_KIND, key=origin_key(self.issue_id), private=private, details=self.model_dump(mode="json"))
