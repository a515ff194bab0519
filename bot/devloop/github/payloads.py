"""The parts of GitHub's JSON that DevLoop reads. Other fields are ignored."""

from pydantic import AwareDatetime, BaseModel, Field, JsonValue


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


class Repo(BaseModel):
    id: int
    name: str
    owner: User
    private: bool
    html_url: str
    clone_url: str
    default_branch: str


class Issue(BaseModel):
    id: int
    number: int
    title: str
    body: str | None = None
    user: User | None = None
    updated_at: AwareDatetime
    pull_request: dict[str, JsonValue] | None = None


class Comment(BaseModel):
    id: int
    body: str = ""
    user: User | None = None
    created_at: AwareDatetime


class Label(BaseModel):
    name: str
    description: str | None = None


class Installation(BaseModel):
    id: int


class IssueEvent(BaseModel):
    """An `issues` or `issue_comment` webhook."""

    action: str
    issue: Issue
    repository: Repo
    sender: User
    installation: Installation
    comment: Comment | None = None
    changes: dict[str, JsonValue] = Field(default_factory=dict)
