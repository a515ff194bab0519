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
    merged_at: AwareDatetime | None = None

    @property
    def is_merged(self) -> bool:
        return bool(self.merged_at or (self.pull_request or {}).get("merged_at"))


class Comment(BaseModel):
    id: int
    body: str = ""
    user: User | None = None
    created_at: AwareDatetime
    path: str = ""  # only a line comment has one
    pull_request_review_id: int | None = None


class ReviewComment(Comment):
    """Holds a line comment. Its `original_` lines count in its `original_commit_id`."""

    original_commit_id: str
    original_start_line: int | None = None
    original_line: int | None = None
    start_side: str | None = None
    side: str | None = None
    subject_type: str | None = None
    diff_hunk: str = ""  # which ends at its last line
    in_reply_to_id: int | None = None

    @property
    def thread_id(self) -> int:
        return self.in_reply_to_id or self.id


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


class CheckSuite(BaseModel):
    head_branch: str | None = None


class CheckRun(BaseModel):
    name: str
    head_sha: str
    check_suite: CheckSuite


class Branch(BaseModel):
    name: str


class RepoEvent(BaseModel):
    """Holds a `repository`, `push`, `pull_request`, `check_run` or `status` webhook."""

    action: str | None = None
    repository: Repo
    sender: User
    installation: Installation
    check_run: CheckRun | None = None
    sha: str | None = None  # of a status
    branches: list[Branch] = Field(default_factory=list)  # that hold it, up to ten

    @property
    def checked_commit(self) -> str | None:
        return self.check_run.head_sha if self.check_run else self.sha


class IssueEvent(BaseModel):
    """Holds an `issues`, `issue_comment`, `pull_request_review` or `pull_request_review_comment` webhook."""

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
        return self.is_review or self.issue.pull_request is not None

    @property
    def is_review(self) -> bool:
        """Say whether it tells of a review or of a line comment."""
        return self.review is not None or bool(self.comment and self.comment.path)

    @property
    def transfer(self) -> tuple[tuple[Repo, Issue], tuple[Repo, Issue]] | None:
        """Give where a transferred issue was, and where it is."""
        changes, here = self.changes, (self.repository, self.issue)
        if changes.old_repository and changes.old_issue:
            return (changes.old_repository, changes.old_issue), here
        if changes.new_repository and changes.new_issue:
            return here, (changes.new_repository, changes.new_issue)
        return None
