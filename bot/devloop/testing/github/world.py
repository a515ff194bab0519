"""Defines what the local GitHub remembers."""

from collections.abc import Callable
from datetime import UTC, datetime
from typing import Any, Literal

from pydantic import BaseModel, Field

APP_ID = 4242
CLIENT_ID = "Iv23local4242"
APP_SLUG = "devloop"
BOT = f"{APP_SLUG}[bot]"
ACTIONS = "github-actions"
OWNER = "example"  # of the App, and by default of repositories
NO_COMMIT = "0" * 40

Access = Literal["admin", "write", "read"]
State = Literal["open", "closed"]
ReviewState = Literal["commented", "approved", "changes_requested"]
Conclusion = Literal["success", "failure", "neutral", "cancelled", "skipped", "timed_out", "action_required"]
StatusState = Literal["pending", "success", "failure", "error"]


class Clock:
    """Tells the time in seconds, plus what has been skipped."""

    def __init__(self, now: Callable[[], float]) -> None:
        self._now = now
        self._skipped = 0.0

    def __call__(self) -> float:
        return self._now() + self._skipped

    def advance(self, seconds: float) -> None:
        self._skipped += seconds

    def stamp(self, ahead: float = 0) -> str:
        return datetime.fromtimestamp(self() + ahead, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


class Label(BaseModel):
    id: int
    name: str
    color: str = "ededed"
    description: str | None = None


class Post(BaseModel):
    id: int
    author: str
    created_at: str
    updated_at: str
    reactions: list[str] = Field(default_factory=list)  # the App's


class Comment(Post):
    body: str
    earlier: list[str] = Field(default_factory=list)  # its bodies before each edit

    @property
    def by_app(self) -> bool:
        return self.author == BOT


class Issue(Post):
    repo_id: int
    number: int
    title: str
    body: str | None
    state: State = "open"
    state_reason: str | None = None
    closed_at: str | None = None
    labels: list[str] = Field(default_factory=list)
    comments: list[Comment] = Field(default_factory=list)
    sub_issues: list[int] = Field(default_factory=list)  # ids

    @property
    def app_comments(self) -> list[Comment]:
        return [comment for comment in self.comments if comment.by_app]

    @property
    def is_pull_request(self) -> bool:
        return isinstance(self, PullRequest)


class ReviewComment(Comment):
    path: str
    line: int
    start_line: int | None = None
    commit_id: str = NO_COMMIT
    diff_hunk: str = ""
    in_reply_to: int | None = None


class Review(Post):
    body: str
    state: ReviewState
    commit_id: str
    comments: list[ReviewComment] = Field(default_factory=list)


class PullRequest(Issue):
    head: str = "patch-1"
    base: str = "main"
    head_sha: str = NO_COMMIT
    base_sha: str = NO_COMMIT
    draft: bool = False
    merge_sha: str | None = None
    merged_by: str | None = None
    reviews: list[Review] = Field(default_factory=list)

    @property
    def merged(self) -> bool:
        return self.merge_sha is not None

    @property
    def line_comments(self) -> list[ReviewComment]:
        return [comment for review in self.reviews for comment in review.comments]

    def replies_to(self, first: ReviewComment) -> list[ReviewComment]:
        return [comment for comment in self.line_comments if comment.in_reply_to == first.id]


class Asset(BaseModel):
    id: int
    created_at: str
    name: str
    content_type: str
    size: int
    digest: str
    state: str = "uploaded"


class Release(BaseModel):
    id: int
    created_at: str
    tag_name: str
    target_commitish: str
    name: str | None = None
    body: str | None = Field(default=None, max_length=125_000)
    draft: bool = False
    prerelease: bool = False
    assets: list[Asset] = []


class CheckOutput(BaseModel):
    title: str
    summary: str = Field(max_length=65_535)
    text: str | None = Field(default=None, max_length=65_535)


class CheckRun(BaseModel):
    id: int
    name: str
    head_sha: str
    status: Literal["queued", "in_progress", "completed"] = "queued"
    conclusion: Conclusion | None = None
    external_id: str = ""
    details_url: str | None = None
    started_at: str
    completed_at: str | None = None
    output: CheckOutput | None = None
    app: str = APP_SLUG
    job_id: int | None = None
    annotations: list[tuple[str, int, str]] = Field(default_factory=list)  # each a path, a line and a message


class Status(BaseModel):
    id: int
    sha: str
    context: str
    state: StatusState
    description: str
    at: str


class Repo(BaseModel):
    id: int
    owner: str
    name: str
    private: bool
    default_branch: str
    created_at: str
    takes_drafts: bool = True  # which a private repository may not, by its plan
    signed_branches: str | None = None  # a shell pattern for those on which a ruleset demands signatures
    collaborators: dict[str, Access] = Field(default_factory=dict)
    labels: dict[str, Label] = Field(default_factory=dict)
    last_number: int = 0
    issues: list[Issue] = Field(default_factory=list)
    pulls: list[PullRequest] = Field(default_factory=list)
    departed: dict[int, int | None] = Field(default_factory=dict)  # by number: the id after a transfer; None if deleted
    releases: list[Release] = Field(default_factory=list)
    check_runs: list[CheckRun] = Field(default_factory=list)  # the App's
    jobs: list[CheckRun] = Field(default_factory=list)  # of GitHub Actions
    statuses: list[Status] = Field(default_factory=list)
    former_names: list[str] = Field(default_factory=list)

    @property
    def full_name(self) -> str:
        return f"{self.owner}/{self.name}"

    @property
    def threads(self) -> list[Issue]:
        """Lists issues and pull requests, since to most of the API a pull request is an issue too."""
        return sorted([*self.issues, *self.pulls], key=lambda issue: issue.number)

    def new_number(self) -> int:
        self.last_number += 1
        return self.last_number

    def permission(self, login: str) -> str:
        if login == self.owner:
            return "admin"
        return self.collaborators.get(login, "none" if self.private else "read")


class App(BaseModel):
    name: str = "DevLoop"
    owner: str = OWNER
    hook: dict[str, str] = {"content_type": "json", "insecure_ssl": "0"}  # as registered; nothing is sent to its url
    has_secret: bool = True
    permissions: dict[str, str] = {
        "actions": "read",
        "checks": "write",
        "contents": "write",
        "issues": "write",
        "metadata": "read",
        "pull_requests": "write",
        "statuses": "read",
    }
    events: list[str] = [
        "check_run",
        "issues",
        "issue_comment",
        "pull_request",
        "pull_request_review",
        "pull_request_review_comment",
        "push",
        "repository",
        "status",
    ]


class Installation(BaseModel):
    id: int
    account: str
    permissions: dict[str, str] | None = None  # if they are not the App's
    suspended_at: str | None = None


class World(BaseModel):
    last_id: int = 1000
    app: App = Field(default_factory=App)
    accounts: dict[str, int] = Field(default_factory=dict)  # ids by login
    organizations: list[str] = Field(default_factory=list)
    installations: dict[str, Installation] = Field(default_factory=dict)  # by login
    repos: dict[int, Repo] = Field(default_factory=dict)
    unsent: dict[str, tuple[str, dict[str, Any]]] = Field(default_factory=dict)  # event and payload, by delivery

    def new_id(self) -> int:
        self.last_id += 1
        return self.last_id

    def account_id(self, login: str) -> int:
        if login not in self.accounts:
            self.accounts[login] = self.new_id()
        return self.accounts[login]

    def install(self, login: str) -> Installation:
        self.installations[login] = Installation(id=5_000_000 + self.new_id(), account=login)
        return self.installations[login]

    def granted(self, installation: Installation) -> dict[str, str]:
        return dict(self.app.permissions if installation.permissions is None else installation.permissions)

    def find(self, owner: str, name: str) -> Repo | None:
        owned = [repo for repo in self.repos.values() if repo.owner.lower() == owner.lower()]
        named = [repo for repo in owned if repo.name.lower() == name.lower()]
        named += [repo for repo in owned if name.lower() in map(str.lower, repo.former_names)]
        return named[0] if named else None

    def issues_with(self, ids: list[int]) -> list[Issue]:
        by_id = {issue.id: issue for repo in self.repos.values() for issue in repo.issues}
        return [by_id[issue_id] for issue_id in ids if issue_id in by_id]
