"""The REST endpoints, under `/api/v3` as on Enterprise Server."""

from collections.abc import Iterable
from typing import TypeVar

from aiohttp import web
from aiohttp.typedefs import Handler

from devloop.testing.github import git_http, shapes
from devloop.testing.github.credentials import TOKEN_LIFETIME_S, Denied
from devloop.testing.github.forge import Forge
from devloop.testing.github.shapes import Json
from devloop.testing.github.world import BOT, Comment, Issue, Post, Repo

T = TypeVar("T")


@web.middleware
async def error_replies(request: web.Request, handler: Handler) -> web.StreamResponse:
    try:
        return await handler(request)
    except Denied as denied:
        return web.json_response(shapes.error(denied.status, str(denied)), status=denied.status)


def only(found: Iterable[T]) -> T:
    for item in found:
        return item
    raise Denied(404, "Not Found")


def _credential(request: web.Request) -> str:
    return request.headers.get("Authorization", "").partition(" ")[2]


def _page(request: web.Request, items: list[Json]) -> web.Response:
    size, page = min(int(request.query.get("per_page", 30)), 100), int(request.query.get("page", 1))
    more = {"Link": f'<{request.url.update_query(page=page + 1)}>; rel="next"'} if len(items) > page * size else {}
    return web.json_response(items[(page - 1) * size : page * size], headers=more)


class Rest:
    def __init__(self, forge: Forge) -> None:
        self._forge = forge
        self._shapes = forge.shapes

    def routes(self) -> list[web.RouteDef]:
        repo = "/api/v3/repos/{owner}/{repo}"
        issue, comment = repo + r"/issues/{number:\d+}", repo + r"/issues/comments/{comment:\d+}"
        return [
            web.get("/api/v3/app", self._get_app),
            web.post(r"/api/v3/app/installations/{id:\d+}/access_tokens", self._create_token),
            web.get(repo, self._get_repo),
            web.get(repo + "/branches", self._list_branches),
            web.get(repo + "/collaborators/{login}/permission", self._get_permission),
            web.patch(repo + "/labels/{name}", self._edit_label),
            web.get(issue + "/comments", self._list_comments),
            web.post(issue + "/comments", self._create_comment),
            web.post(issue + "/labels", self._add_labels),
            web.delete(issue + "/labels/{name}", self._remove_label),
            web.post(issue + "/reactions", self._react_to_issue),
            web.patch(comment, self._edit_comment),
            web.post(comment + "/reactions", self._react_to_comment),
        ]

    def _repo(self, request: web.Request, needs: str) -> Repo:
        owner, name = request.match_info["owner"], request.match_info["repo"]
        repo = self._forge.credentials.check_token(_credential(request), self._forge.world.find(owner, name), needs)
        if repo.name != name:
            moved = web.HTTPMovedPermanently if request.method == "GET" else web.HTTPTemporaryRedirect
            raise moved(self._shapes.site + request.raw_path.replace(f"/{owner}/{name}", f"/{repo.full_name}", 1))
        return repo

    def _issue(self, request: web.Request, needs: str = "issues=write") -> Issue:
        return only(i for i in self._repo(request, needs).issues if i.number == int(request.match_info["number"]))

    def _comment(self, request: web.Request) -> tuple[Issue, Comment]:
        issues, wanted = self._repo(request, "issues=write").issues, int(request.match_info["comment"])
        return only((issue, comment) for issue in issues for comment in issue.comments if comment.id == wanted)

    async def _get_app(self, request: web.Request) -> web.Response:
        self._forge.credentials.check_app(_credential(request))
        return web.json_response(self._shapes.app())

    async def _create_token(self, request: web.Request) -> web.Response:
        self._forge.credentials.check_app(_credential(request))
        token = self._forge.credentials.issue(int(request.match_info["id"]))
        return web.json_response(self._shapes.token(token, self._forge.clock.stamp(TOKEN_LIFETIME_S)), status=201)

    async def _get_repo(self, request: web.Request) -> web.Response:
        return web.json_response(self._shapes.repo(self._repo(request, "metadata=read")))

    async def _list_branches(self, request: web.Request) -> web.Response:
        repo = self._repo(request, "contents=read")
        heads = await git_http.refs(self._forge.git_dir(repo), "heads")
        return _page(request, [self._shapes.branch(repo, name, sha) for name, sha in heads.items()])

    async def _get_permission(self, request: web.Request) -> web.Response:
        repo = self._repo(request, "metadata=read")
        login = only(login for login in self._forge.world.accounts if login == request.match_info["login"])
        return web.json_response(self._shapes.permission(repo, login))

    async def _edit_label(self, request: web.Request) -> web.Response:
        repo, given = self._repo(request, "issues=write"), await request.json()
        label = only(label for label in repo.labels.values() if label.name == request.match_info["name"])
        label.color, label.description = given.get("color", label.color), given.get("description", label.description)
        self._forge.save()
        return web.json_response(self._shapes.label(repo, label))

    async def _list_comments(self, request: web.Request) -> web.Response:
        issue = self._issue(request, "issues=read")
        return _page(request, [self._shapes.comment(issue, comment) for comment in issue.comments])

    async def _create_comment(self, request: web.Request) -> web.Response:
        issue = self._issue(request)
        comment = self._forge.add_comment(issue, (await request.json())["body"], BOT)
        return web.json_response(self._shapes.comment(issue, comment), status=201)

    async def _edit_comment(self, request: web.Request) -> web.Response:
        issue, comment = self._comment(request)
        self._forge.edit_comment(issue, comment, (await request.json())["body"], BOT)
        return web.json_response(self._shapes.comment(issue, comment))

    async def _add_labels(self, request: web.Request) -> web.Response:
        issue = self._issue(request)
        for name in (await request.json())["labels"]:
            self._forge.add_label(issue, name, BOT)
        return web.json_response(self._shapes.labels(issue))

    async def _remove_label(self, request: web.Request) -> web.Response:
        issue = self._issue(request)
        self._forge.remove_label(issue, request.match_info["name"], BOT)
        return web.json_response(self._shapes.labels(issue))

    async def _react_to_issue(self, request: web.Request) -> web.Response:
        return self._react(self._issue(request), (await request.json())["content"])

    async def _react_to_comment(self, request: web.Request) -> web.Response:
        return self._react(self._comment(request)[1], (await request.json())["content"])

    def _react(self, post: Post, content: str) -> web.Response:
        if content not in shapes.REACTIONS:
            raise Denied(422, "Validation Failed")
        if is_new := content not in post.reactions:
            post.reactions.append(content)
            self._forge.save()
        return web.json_response(self._shapes.reaction(post, content, BOT), status=201 if is_new else 200)
