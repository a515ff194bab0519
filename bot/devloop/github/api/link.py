"""Records which issue a project came from, as the `details` of its origin."""

from pathlib import Path
from typing import Literal, Self

from pydantic import AwareDatetime

from devloop.github.api.payloads import Issue, IssueEvent, Repo, RepoEvent
from devloop.records.base import Maybe, Record
from devloop.records.state.project import Origin, Project
from devloop.store import files

ORIGIN = "github"
_CURRENT = "mirror/link.json"

BugIssues = Literal["none", "notable", "all"]


def origin_key(issue_id: int) -> str:
    return f"github-issue-{issue_id}"


def repository_key(api_url: str, repo_id: int) -> str:
    """Names a repository in a way that outlasts a rename."""
    return f"{api_url}/repositories/{repo_id}"


class Target(Record):
    """Names a repository, and the installation that reaches it."""

    installation_id: int
    repo_id: int
    repo_owner: str
    repo_name: str

    @classmethod
    def at(cls, installation_id: int, repo: Repo) -> Self:
        return cls(installation_id=installation_id, repo_id=repo.id, repo_owner=repo.owner.login, repo_name=repo.name)

    @classmethod
    def of(cls, event: IssueEvent | RepoEvent) -> Self:
        return cls.at(event.installation.id, event.repository)


class Link(Record):
    """Ties a project to its issue. The ids identify; the names only address, and may be from before a rename."""

    installation_id: int
    repo_id: int
    repo_owner: str
    repo_name: str
    issue_id: int
    issue_number: int
    slug: str = ""  # names its branch, folder and tags; it never changes, and no other project of the target has it
    start_comment_id: Maybe[int] = None  # if it took a `/start` or a mention in a comment
    asked_at: Maybe[AwareDatetime] = None  # if that was after the issue was opened
    named_target: Maybe[Target] = None  # if the issue names another repository than its own
    partly_public: bool = False  # a writer has accepted that only one of the two repositories is private
    bug_issues: BugIssues = "notable"
    issue_gone: bool = False  # deleted, so there is no thread to write to
    closings_known: bool = False  # not so in format 1, whose projects did not record that their issue was closed

    @property
    def home(self) -> Target:
        """Give the issue's repository."""
        return Target(**{name: getattr(self, name) for name in Target.model_fields})

    @property
    def target(self) -> Target:
        return self.named_target or self.home

    @classmethod
    def to(cls, event: IssueEvent) -> Self:
        return cls.at(Target.of(event), event.issue)

    @classmethod
    def at(cls, home: Target, issue: Issue) -> Self:
        return cls(**dict(home), issue_id=issue.id, issue_number=issue.number, slug=f"issue-{issue.number}")

    @classmethod
    def begun_by(cls, event: IssueEvent) -> Self:
        if event.comment:
            return cls.to(event).but(start_comment_id=event.comment.id, asked_at=event.comment.created_at)
        return cls.to(event).but(asked_at=event.issue.updated_at if event.action in ("labeled", "edited") else None)

    def readdressed(self, repo: Target) -> Self:
        """Give the link with that repository's new name and installation, if it is one of its own."""
        link = self.but(**dict(repo)) if repo.repo_id == self.repo_id else self
        return link.but(named_target=repo) if self.named_target and self.target.repo_id == repo.repo_id else link

    def moved_to(self, home: Target, issue: Issue) -> Self:
        """Give the link after the issue's transfer. The code stays where it is."""
        named = None if self.target.repo_id == home.repo_id else self.target
        return self.but(**dict(home), issue_id=issue.id, issue_number=issue.number, named_target=named)

    @classmethod
    def of(cls, project: Project) -> Self | None:
        return cls.model_validate(project.origin.details) if project.origin.kind == ORIGIN else None

    @classmethod
    def current(cls, project: Project) -> Self | None:
        """Read the link as it is after any rename, transfer or new installation that `save` has recorded. It blocks."""
        path = Path(project.root_path, _CURRENT)
        return cls.model_validate_json(path.read_bytes()) if path.exists() else cls.of(project)

    def save(self, project: Project) -> None:
        files.replace(Path(project.root_path, _CURRENT), self.to_file())

    def origin(self, *, private: bool) -> Origin:
        return Origin(kind=ORIGIN, key=origin_key(self.issue_id), private=private, details=self.model_dump(mode="json"))
