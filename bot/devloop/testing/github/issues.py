"""Carries out the changes that people and the App make to issues, and to pull requests as issues."""

import re
from collections.abc import Mapping, Sequence
from typing import Any

from devloop.testing.github import code_shapes
from devloop.testing.github.errors import Denied, invalid
from devloop.testing.github.forge import Forge
from devloop.testing.github.world import Comment, Issue, Label, PullRequest, Repo, State

_LIMITS = {"body": 65_536, "title": 256, "name": 50}
_MAX_SUB_ISSUES = 100
_CLOSING = re.compile(r"\b(?:close[sd]?|fix(?:e[sd])?|resolve[sd]?):?\s+([\w.-]+/[\w.-]+)?#(\d+)", re.IGNORECASE)


def checked(field: str, text: str) -> str:
    if not text.strip():
        raise invalid("Issue", "missing_field", field=field)
    if len(text) > _LIMITS[field]:
        raise invalid("Issue", field=field, message=f"{field} is too long (maximum is {_LIMITS[field]} characters)")
    return text


def _check_text(fields: Mapping[str, str | None]) -> None:
    for name, text in fields.items():
        if name == "title" or (text and text.strip()):
            checked(name, text or "")


def new_post(forge: Forge, by: str) -> dict[str, Any]:
    now = forge.clock.stamp()
    return {"id": forge.world.new_id(), "author": by, "created_at": now, "updated_at": now}


def new_thread(forge: Forge, repo: Repo, title: str, body: str | None, by: str) -> dict[str, Any]:
    _check_text({"title": title, "body": body})
    return {**new_post(forge, by), "repo_id": repo.id, "number": repo.new_number(), "title": title, "body": body}


def announce(forge: Forge, action: str, issue: Issue, by: str, **more: object) -> None:
    repo, issue.updated_at = forge.world.repos[issue.repo_id], forge.clock.stamp()
    if isinstance(issue, PullRequest):
        shape = code_shapes.pull(forge.shapes, issue)
        forge.announce("pull_request", repo, by, action=action, number=issue.number, pull_request=shape, **more)
    else:
        forge.announce("issues", repo, by, action=action, issue=forge.shapes.issue(issue), **more)


def create(forge: Forge, repo: Repo, title: str, body: str | None, labels: Sequence[str], by: str) -> Issue:
    found = [label_named(forge, repo, name) for name in labels]
    issue = Issue(**new_thread(forge, repo, title, body, by), labels=[label.name for label in found])
    repo.issues.append(issue)
    announce(forge, "opened", issue, by)
    for label in found:
        announce(forge, "labeled", issue, by, label=forge.shapes.label(repo, label))
    return issue


def edit(forge: Forge, issue: Issue, fields: Mapping[str, str | None], by: str) -> None:
    _check_text(fields)
    changes = {name: {"from": getattr(issue, name) or ""} for name in fields}
    for name, value in fields.items():
        setattr(issue, name, value)
    if changes:
        announce(forge, "edited", issue, by, changes=changes)


def set_state(forge: Forge, issue: Issue, state: State, reason: str | None, by: str) -> None:
    """Opens or closes an issue. The reason is ignored unless the state changes."""
    if state == issue.state:
        return
    if isinstance(issue, PullRequest) and issue.merged and state == "open":
        raise invalid("PullRequest", field="state", message="state cannot be changed. The pull request was merged.")
    closing = state == "closed"
    issue.state, issue.closed_at = state, forge.clock.stamp() if closing else None
    issue.state_reason = (reason or "completed") if closing else "reopened"
    announce(forge, "closed" if closing else "reopened", issue, by)


def close_those_named(forge: Forge, repo: Repo, text: str, by: str) -> None:
    """Does what "Fixes #1" does on reaching the default branch."""
    for full_name, number in _CLOSING.findall(text):
        home = forge.world.find(*full_name.split("/")) if full_name else repo
        for issue in home.issues if home else []:
            if issue.number == int(number):
                set_state(forge, issue, "closed", "completed", by)


def delete(forge: Forge, issue: Issue, by: str) -> None:
    _depart(forge, issue, None)
    announce(forge, "deleted", issue, by)


def transfer(forge: Forge, issue: Issue, target: Repo, by: str) -> Issue:
    source, shapes = forge.world.repos[issue.repo_id], forge.shapes
    if target.owner != source.owner or target is source:
        raise Denied(422, "An issue can move only to another repository of the same owner")
    moved = _copy_into(forge, issue, target)
    _depart(forge, issue, moved.id)
    new = {"new_issue": shapes.issue(moved), "new_repository": shapes.repo(target)}
    old = {"old_issue": shapes.issue(issue), "old_repository": shapes.repo(source)}
    announce(forge, "transferred", issue, by, changes=new)
    announce(forge, "opened", moved, by, changes=old)
    return moved


def _copy_into(forge: Forge, issue: Issue, target: Repo) -> Issue:
    moved = issue.model_copy(deep=True, update={"repo_id": target.id, "number": target.new_number()})
    moved.labels = [name for name in issue.labels if name in target.labels]
    for post in (moved, *moved.comments):
        post.id = forge.world.new_id()
    target.issues.append(moved)
    return moved


def _depart(forge: Forge, issue: Issue, new_id: int | None) -> None:
    repo = forge.world.repos[issue.repo_id]
    repo.issues.remove(issue)
    repo.departed[issue.number] = new_id
    for other in forge.world.repos.values():  # where it came from earlier
        other.departed = {number: new_id if to == issue.id else to for number, to in other.departed.items()}


def add_sub_issue(forge: Forge, parent: Issue, child: Issue) -> None:
    repos = forge.world.repos
    if any(child.id in issue.sub_issues for repo in repos.values() for issue in repo.issues):
        raise invalid("Issue", message="Issue may not contain duplicate sub-issues and may only have one parent")
    if child is parent or repos[child.repo_id].owner != repos[parent.repo_id].owner:
        raise invalid("Issue", message="A sub-issue must be another issue of the same owner")
    if len(parent.sub_issues) >= _MAX_SUB_ISSUES:
        raise invalid("Issue", message=f"Parent cannot have more than {_MAX_SUB_ISSUES} sub-issues")
    parent.sub_issues.append(child.id)
    forge.save()


def add_comment(forge: Forge, issue: Issue, body: str, by: str) -> Comment:
    comment = Comment(**new_post(forge, by), body=checked("body", body))
    issue.comments.append(comment)
    issue.updated_at = comment.created_at
    _announce_comment(forge, "created", issue, comment, by)
    return comment


def edit_comment(forge: Forge, issue: Issue, comment: Comment, body: str, by: str) -> None:
    before, comment.body, comment.updated_at = comment.body, checked("body", body), forge.clock.stamp()
    comment.earlier.append(before)
    _announce_comment(forge, "edited", issue, comment, by, changes={"body": {"from": before}})


def delete_comment(forge: Forge, issue: Issue, comment: Comment, by: str) -> None:
    issue.comments.remove(comment)
    _announce_comment(forge, "deleted", issue, comment, by)


def _announce_comment(forge: Forge, action: str, issue: Issue, comment: Comment, by: str, **more: object) -> None:
    subject = {"issue": forge.shapes.issue(issue), "comment": forge.shapes.comment(issue, comment)}
    forge.announce("issue_comment", forge.world.repos[issue.repo_id], by, action=action, **subject, **more)


def label_named(forge: Forge, repo: Repo, name: str) -> Label:
    """Returns a label, which is made if need be."""
    if name not in repo.labels:
        repo.labels[name] = Label(id=forge.world.new_id(), name=checked("name", name))
    return repo.labels[name]


def add_label(forge: Forge, issue: Issue, name: str, by: str) -> None:
    repo = forge.world.repos[issue.repo_id]
    label = label_named(forge, repo, name)
    if name not in issue.labels:
        issue.labels.append(name)
        announce(forge, "labeled", issue, by, label=forge.shapes.label(repo, label))


def remove_label(forge: Forge, issue: Issue, name: str, by: str) -> None:
    if name not in issue.labels:
        raise Denied(404, "Label does not exist")
    repo = forge.world.repos[issue.repo_id]
    issue.labels.remove(name)
    announce(forge, "unlabeled", issue, by, label=forge.shapes.label(repo, repo.labels[name]))
