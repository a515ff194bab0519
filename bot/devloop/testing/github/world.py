"""What the local GitHub remembers."""

import time
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, Field

APP_ID = 4242
APP_SLUG = "devloop"
BOT = f"{APP_SLUG}[bot]"
OWNER = "example"  # of the App, and by default of repositories

Access = Literal["admin", "write", "read"]


class Clock:
    """The real time in seconds, plus what has been skipped."""

    def __init__(self) -> None:
        self._skipped = 0.0

    def __call__(self) -> float:
        return time.time() + self._skipped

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
    is_pull_request: bool = False
    labels: list[str] = Field(default_factory=list)
    comments: list[Comment] = Field(default_factory=list)

    @property
    def app_comments(self) -> list[Comment]:
        return [comment for comment in self.comments if comment.by_app]


class Repo(BaseModel):
    id: int
    owner: str
    name: str
    private: bool
    default_branch: str
    created_at: str
    collaborators: dict[str, Access] = Field(default_factory=dict)
    labels: dict[str, Label] = Field(default_factory=dict)
    issues: list[Issue] = Field(default_factory=list)
    former_names: list[str] = Field(default_factory=list)

    @property
    def full_name(self) -> str:
        return f"{self.owner}/{self.name}"

    def permission(self, login: str) -> str:
        if login == self.owner:
            return "admin"
        return self.collaborators.get(login, "none" if self.private else "read")


class World(BaseModel):
    last_id: int = 1000
    accounts: dict[str, int] = Field(default_factory=dict)  # ids by login
    repos: dict[int, Repo] = Field(default_factory=dict)
    permissions: dict[str, str] = {"contents": "write", "issues": "write", "metadata": "read"}  # the App's

    def new_id(self) -> int:
        self.last_id += 1
        return self.last_id

    def account_id(self, login: str) -> int:
        if login not in self.accounts:
            self.accounts[login] = self.new_id()
        return self.accounts[login]

    def installation_id(self, login: str) -> int:
        """The App is installed on every account."""
        return 5_000_000 + self.account_id(login)

    def find(self, owner: str, name: str) -> Repo | None:
        owned = [repo for repo in self.repos.values() if repo.owner == owner]
        named = [repo for repo in owned if repo.name == name] + [repo for repo in owned if name in repo.former_names]
        return named[0] if named else None
