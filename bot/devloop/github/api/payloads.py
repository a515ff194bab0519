"""Models the parts of GitHub's JSON that DevLoop reads. Other fields are ignored."""

from pydantic import AliasChoices, AwareDatetime, BaseModel, Field, JsonValue


class User(BaseModel):
    id: int
    login: str
    type: str = "User"

    @property
    def is_bot(self) -> bool:
        return self.type == "Bot"


class App(BaseModel):
    slug: str
    owner: dict[str, JsonValue]  # a user, an organization, or an enterprise, which has no login

    @property
    def login(self) -> str:
        return f"{self.slug}[bot]"


class Token(BaseModel):
    token: str = Field(repr=False)
    expires_at: AwareDatetime
    permissions: dict[str, str] = {}


class Repo(BaseModel):
    id: int
    name: str
    owner: User
    private: bool
    html_url: str
    clone_url: str
    default_branch: str
    size: int = 0  # in kilobytes, and late to follow a push


class Label(BaseModel):
    name: str
    description: str | None = None


class Issue(BaseModel):
    """Holds an issue, or the part of a pull request that is one."""

    id: int
    number: int
    title: str
    body: str | None = None
    user: User | None = None
    state: str = "open"
    labels: list[Label] = Field(default_factory=list)
    updated_at: AwareDatetime
    pull_request: dict[str, JsonValue] | None = None


class Comment(BaseModel):
    id: int
    body: str = ""
    user: User | None = None
    created_at: AwareDatetime


class LineComment(Comment):
    path: str
    line: int | None = None
    original_line: int | None = None


class Review(BaseModel):
    id: int
    body: str | None = None
    submitted_at: AwareDatetime | None = None


class ClosedPull(BaseModel):
    number: int
    merged_at: AwareDatetime | None = None


class Installation(BaseModel):
    id: int
    account: dict[str, JsonValue] | None = None  # an enterprise has no login
    suspended_at: str | None = None


class Change(BaseModel):
    was: str | None = Field(default=None, validation_alias=AliasChoices("from", "was"))


class Changes(BaseModel):
    title: Change | None = None
    body: Change | None = None
    old_repository: Repo | None = None
    old_issue: Issue | None = None
    new_repository: Repo | None = None
    new_issue: Issue | None = None

    def earlier(self, issue: Issue) -> tuple[str, str | None]:
        """Give the title and the body as they were before an edit."""
        return (self.title.was or "") if self.title else issue.title, self.body.was if self.body else issue.body


class InstallationEvent(BaseModel):
    action: str | None = None
    installation: Installation


class RepoEvent(BaseModel):
    """Holds a `repository`, `push` or `pull_request` webhook."""

    action: str | None = None
    repository: Repo
    sender: User
    installation: Installation


class IssueEvent(BaseModel):
    """Holds an `issues`, `issue_comment` or `pull_request_review` webhook."""

    action: str
    issue: Issue = Field(validation_alias=AliasChoices("issue", "pull_request"))
    repository: Repo
    sender: User
    installation: Installation
    comment: Comment | None = None
    review: Review | None = None
    label: Label | None = None
    changes: Changes = Field(default_factory=Changes)

    @property
    def place(self) -> tuple[int, int]:
        return self.repository.id, self.issue.number

    @property
    def is_pull_request(self) -> bool:
        return self.review is not None or self.issue.pull_request is not None

    @property
    def transfer(self) -> tuple[tuple[Repo, Issue], tuple[Repo, Issue]] | None:
        """Give where a transferred issue was, and where it is."""
        changes, here = self.changes, (self.repository, self.issue)
        if changes.old_repository and changes.old_issue:
            return (changes.old_repository, changes.old_issue), here
        if changes.new_repository and changes.new_issue:
            return here, (changes.new_repository, changes.new_issue)
        return None
