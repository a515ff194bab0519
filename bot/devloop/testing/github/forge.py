"""The changes that people and the App can make. Each is saved, and announced as GitHub would."""

from pathlib import Path

from devloop.testing.github.credentials import Credentials, Denied
from devloop.testing.github.shapes import Json, Shapes
from devloop.testing.github.webhooks import Webhooks
from devloop.testing.github.world import Clock, Comment, Issue, Label, Repo, World

MAX_BODY_CHARACTERS = 65_536
MAX_LABEL_CHARACTERS = 50


def _checked(text: str, limit: int = MAX_BODY_CHARACTERS) -> str:
    if not text.strip() or len(text) > limit:
        raise Denied(422, f"Validation Failed: blank, or longer than {limit} characters")
    return text


class Forge:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._file = folder / "world.json"
        self.world = World.model_validate_json(self._file.read_bytes()) if self._file.exists() else World()
        self.clock = Clock()
        self.shapes = Shapes(self.world)
        self.credentials = Credentials(self.world, self.clock)
        self.webhooks = Webhooks()

    def save(self) -> None:
        draft = self._file.with_suffix(".new")
        draft.write_bytes(self.world.model_dump_json().encode())
        draft.replace(self._file)

    def git_dir(self, repo: Repo) -> Path:
        return self.folder / f"{repo.id}.git"

    def _announce(self, event: str, action: str, issue: Issue, sender: str, **more: Json) -> None:
        self.webhooks.announce(event, self.shapes.webhook(action, issue, sender, **more))
        self.save()

    def open_issue(self, repo: Repo, title: str, body: str | None, by: str, is_pull_request: bool) -> Issue:
        now = self.clock.stamp()
        issue = Issue(
            id=self.world.new_id(),
            repo_id=repo.id,
            number=len(repo.issues) + 1,
            title=title,
            body=body,
            author=by,
            is_pull_request=is_pull_request,
            created_at=now,
            updated_at=now,
        )
        repo.issues.append(issue)
        if not is_pull_request:
            self._announce("issues", "opened", issue, by)
        return issue

    def edit_issue(self, issue: Issue, fields: dict[str, str], by: str) -> None:
        changes = {name: {"from": getattr(issue, name) or ""} for name in fields}
        for name, value in fields.items():
            setattr(issue, name, value)
        issue.updated_at = self.clock.stamp()
        self._announce("issues", "edited", issue, by, changes=changes)

    def add_comment(self, issue: Issue, body: str, by: str) -> Comment:
        now = issue.updated_at = self.clock.stamp()
        comment = Comment(id=self.world.new_id(), author=by, body=_checked(body), created_at=now, updated_at=now)
        issue.comments.append(comment)
        self._announce("issue_comment", "created", issue, by, comment=self.shapes.comment(issue, comment))
        return comment

    def edit_comment(self, issue: Issue, comment: Comment, body: str, by: str) -> None:
        before, comment.body, comment.updated_at = comment.body, _checked(body), self.clock.stamp()
        comment.earlier.append(before)
        shape = self.shapes.comment(issue, comment)
        self._announce("issue_comment", "edited", issue, by, comment=shape, changes={"body": {"from": before}})

    def delete_comment(self, issue: Issue, comment: Comment, by: str) -> None:
        issue.comments.remove(comment)
        self._announce("issue_comment", "deleted", issue, by, comment=self.shapes.comment(issue, comment))

    def add_label(self, issue: Issue, name: str, by: str) -> None:
        repo = self.world.repos[issue.repo_id]
        label = repo.labels.setdefault(_checked(name, MAX_LABEL_CHARACTERS), Label(id=self.world.new_id(), name=name))
        if name not in issue.labels:
            issue.labels.append(name)
            self._announce("issues", "labeled", issue, by, label=self.shapes.label(repo, label))

    def remove_label(self, issue: Issue, name: str, by: str) -> None:
        if name not in issue.labels:
            raise Denied(404, "Label does not exist")
        repo = self.world.repos[issue.repo_id]
        issue.labels.remove(name)
        self._announce("issues", "unlabeled", issue, by, label=self.shapes.label(repo, repo.labels[name]))
