"""Serves issues, sub-issues and labels."""

from typing import Literal

from aiohttp import web
from pydantic import AwareDatetime, BaseModel, Field, TypeAdapter

from devloop.testing.github import issues
from devloop.testing.github.errors import invalid, only
from devloop.testing.github.rest.base import REPO, Endpoints, given, in_state, newest_first
from devloop.testing.github.uploads import with_html
from devloop.testing.github.world import BOT, Issue, Post, State

ISSUE = REPO + r"/issues/{number:\d+}"

_TIME = TypeAdapter(AwareDatetime)


class IssueFields(BaseModel):
    title: str = ""
    body: str | None = None
    labels: list[str] = []
    state: State | None = None
    state_reason: Literal["completed", "not_planned", "duplicate", "reopened"] | None = None


class _LabelFields(BaseModel):
    name: str = ""
    color: str = Field(default="ededed", pattern="^[0-9a-fA-F]{6}$")
    description: str | None = Field(default=None, max_length=100)


class _SubIssue(BaseModel):
    sub_issue_id: int


def changed_since(request: web.Request, post: Post) -> bool:
    since = request.query.get("since")
    return since is None or _TIME.validate_python(post.updated_at) >= _TIME.validate_python(since)


def _is_wanted(request: web.Request, issue: Issue) -> bool:
    labelled = set(filter(None, request.query.get("labels", "").split(","))) <= set(issue.labels)
    by_them = request.query.get("creator", issue.author) == issue.author
    return labelled and by_them and in_state(request, issue) and changed_since(request, issue)


class Issues(Endpoints):
    def routes(self) -> list[web.RouteDef]:
        return [
            web.get(REPO + "/issues", self._list),
            web.post(REPO + "/issues", self._create),
            web.get(ISSUE, self._get),
            web.patch(ISSUE, self._edit),
            web.get(ISSUE + "/sub_issues", self._list_sub_issues),
            web.post(ISSUE + "/sub_issues", self._add_sub_issue),
            web.get(ISSUE + "/labels", self._list_own_labels),
            web.post(ISSUE + "/labels", self._add_labels),
            web.delete(ISSUE + "/labels/{name}", self._remove_label),
            web.get(REPO + "/labels", self._list_labels),
            web.post(REPO + "/labels", self._create_label),
            web.patch(REPO + "/labels/{name}", self._edit_label),
        ]

    async def _list(self, request: web.Request) -> web.Response:
        found = [issue for issue in self.repo(request, "issues=read").threads if _is_wanted(request, issue)]
        if request.query.get("sort") == "updated":
            found.sort(key=lambda issue: issue.updated_at)
        return self.page(request, newest_first(request, [self.shapes.issue(issue) for issue in found]))

    async def _create(self, request: web.Request) -> web.Response:
        repo, asked = self.repo(request, "issues=write"), IssueFields.model_validate(await given(request))
        issue = issues.create(self.forge, repo, asked.title, asked.body, asked.labels, BOT)
        return web.json_response(self.shapes.issue(issue), status=201)

    async def _get(self, request: web.Request) -> web.Response:
        return web.json_response(with_html(self.forge, request, self.shapes.issue(self.issue(request, "issues=read"))))

    async def _edit(self, request: web.Request) -> web.Response:
        issue, asked = self.issue(request), IssueFields.model_validate(await given(request))
        issues.edit(self.forge, issue, asked.model_dump(include={"title", "body"}, exclude_unset=True), BOT)
        if "labels" in asked.model_fields_set:
            for name in [name for name in issue.labels if name not in asked.labels]:
                issues.remove_label(self.forge, issue, name, BOT)
            for name in asked.labels:
                issues.add_label(self.forge, issue, name, BOT)
        issues.set_state(self.forge, issue, asked.state or issue.state, asked.state_reason, BOT)
        return web.json_response(self.shapes.issue(issue))

    async def _list_sub_issues(self, request: web.Request) -> web.Response:
        children = self.world.issues_with(self.issue(request, "issues=read").sub_issues)
        return self.page(request, [self.shapes.issue(child) for child in children])

    async def _add_sub_issue(self, request: web.Request) -> web.Response:
        parent, asked = self.issue(request), _SubIssue.model_validate(await given(request))
        issues.add_sub_issue(self.forge, parent, only(self.world.issues_with([asked.sub_issue_id])))
        return web.json_response(self.shapes.issue(parent), status=201)

    async def _list_own_labels(self, request: web.Request) -> web.Response:
        return self.page(request, self.shapes.labels(self.issue(request, "issues=read")))

    async def _add_labels(self, request: web.Request) -> web.Response:
        issue = self.issue(request)
        for name in IssueFields.model_validate(await given(request)).labels:
            issues.add_label(self.forge, issue, name, BOT)
        return web.json_response(self.shapes.labels(issue))

    async def _remove_label(self, request: web.Request) -> web.Response:
        issue = self.issue(request)
        issues.remove_label(self.forge, issue, request.match_info["name"], BOT)
        return web.json_response(self.shapes.labels(issue))

    async def _list_labels(self, request: web.Request) -> web.Response:
        repo = self.repo(request, "issues=read")
        return self.page(request, [self.shapes.label(repo, label) for label in repo.labels.values()])

    async def _create_label(self, request: web.Request) -> web.Response:
        repo, asked = self.repo(request, "issues=write"), _LabelFields.model_validate(await given(request))
        if asked.name in repo.labels:
            raise invalid("Label", "already_exists", field="name")
        label = issues.label_named(self.forge, repo, asked.name)
        label.color, label.description = asked.color, asked.description
        self.forge.save()
        return web.json_response(self.shapes.label(repo, label), status=201)

    async def _edit_label(self, request: web.Request) -> web.Response:
        repo, changes = self.repo(request, "issues=write"), await given(request)
        label = only(label for label in repo.labels.values() if label.name == request.match_info["name"])
        asked = _LabelFields.model_validate(label.model_dump() | changes)
        label.color, label.description = asked.color, asked.description
        self.forge.save()
        return web.json_response(self.shapes.label(repo, label))
