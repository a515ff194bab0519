"""Serves comments and reactions."""

from aiohttp import web
from pydantic import BaseModel

from devloop.testing.github import issues
from devloop.testing.github.errors import invalid, only
from devloop.testing.github.rest.base import REPO, Endpoints, given, number
from devloop.testing.github.rest.issues import ISSUE, changed_since
from devloop.testing.github.shapes import REACTIONS
from devloop.testing.github.uploads import with_html
from devloop.testing.github.world import BOT, Comment, Issue, Post


class _Text(BaseModel):
    body: str


class Comments(Endpoints):
    def routes(self) -> list[web.RouteDef]:
        comment = REPO + r"/issues/comments/{id:\d+}"
        return [
            web.get(ISSUE + "/comments", self._list),
            web.post(ISSUE + "/comments", self._create),
            web.post(ISSUE + "/reactions", self._react_to_issue),
            web.get(comment, self._get),
            web.patch(comment, self._edit),
            web.delete(comment, self._delete),
            web.post(comment + "/reactions", self._react_to_comment),
        ]

    def _comment(self, request: web.Request, needs: str = "issues=write") -> tuple[Issue, Comment]:
        threads, wanted = self.repo(request, needs).threads, number(request, "id")
        return only((issue, comment) for issue in threads for comment in issue.comments if comment.id == wanted)

    async def _list(self, request: web.Request) -> web.Response:
        issue = self.issue(request, "issues=read")
        return self.page(request, [self.shapes.comment(issue, c) for c in issue.comments if changed_since(request, c)])

    async def _create(self, request: web.Request) -> web.Response:
        issue = self.issue(request)
        comment = issues.add_comment(self.forge, issue, _Text.model_validate(await given(request)).body, BOT)
        return web.json_response(self.shapes.comment(issue, comment), status=201)

    async def _get(self, request: web.Request) -> web.Response:
        comment = self.shapes.comment(*self._comment(request, "issues=read"))
        return web.json_response(with_html(self.forge, request, comment))

    async def _edit(self, request: web.Request) -> web.Response:
        issue, comment = self._comment(request)
        issues.edit_comment(self.forge, issue, comment, _Text.model_validate(await given(request)).body, BOT)
        return web.json_response(self.shapes.comment(issue, comment))

    async def _delete(self, request: web.Request) -> web.Response:
        issues.delete_comment(self.forge, *self._comment(request), BOT)
        return web.Response(status=204)

    async def _react_to_issue(self, request: web.Request) -> web.Response:
        return await self._react(request, self.issue(request))

    async def _react_to_comment(self, request: web.Request) -> web.Response:
        return await self._react(request, self._comment(request)[1])

    async def _react(self, request: web.Request, post: Post) -> web.Response:
        content = (await given(request)).get("content", "")
        if content not in REACTIONS:
            raise invalid("Reaction", "invalid", field="content")
        if is_new := content not in post.reactions:
            post.reactions.append(content)
            self.forge.save()
        return web.json_response(self.shapes.reaction(post, content, BOT), status=201 if is_new else 200)
