"""Serves pull requests and their reviews."""

from aiohttp import web
from pydantic import BaseModel, Field

from devloop.testing.github import code_shapes, issues, pulls
from devloop.testing.github.errors import invalid, only
from devloop.testing.github.rest.base import REPO, Endpoints, given, in_state, newest_first, number
from devloop.testing.github.rest.issues import IssueFields
from devloop.testing.github.shapes import Json
from devloop.testing.github.world import BOT, PullRequest, Repo, Review


class _Reply(BaseModel):
    body: str = Field(min_length=1, max_length=65_536)


class _NewPull(BaseModel):
    title: str
    head: str
    base: str
    body: str | None = None
    draft: bool = False


def _is_wanted(request: web.Request, repo: Repo, pull: PullRequest) -> bool:
    """Says whether a pull request passes the query's filters.

    As on GitHub, a `head` without its owner filters nothing.
    """
    owner, colon, branch = request.query.get("head", "").partition(":")
    from_there = not colon or (owner.lower(), branch) == (repo.owner.lower(), pull.head)
    return from_there and request.query.get("base", pull.base) == pull.base and in_state(request, pull)


class Pulls(Endpoints):
    def routes(self) -> list[web.RouteDef]:
        pull = REPO + r"/pulls/{number:\d+}"
        return [
            web.get(REPO + "/pulls", self._list),
            web.post(REPO + "/pulls", self._create),
            web.get(pull, self._get),
            web.patch(pull, self._edit),
            web.get(pull + "/reviews", self._list_reviews),
            web.get(pull + r"/reviews/{id:\d+}/comments", self._list_comments_of_review),
            web.get(pull + "/comments", self._list_comments),
            web.post(pull + r"/comments/{id:\d+}/replies", self._reply),
        ]

    def _pull(self, request: web.Request, needs: str = "pull_requests=read") -> PullRequest:
        return only(pull for pull in self.repo(request, needs).pulls if pull.number == number(request, "number"))

    async def _list(self, request: web.Request) -> web.Response:
        repo = self.repo(request, "pull_requests=read")
        found = [code_shapes.listed_pull(self.shapes, pull) for pull in repo.pulls if _is_wanted(request, repo, pull)]
        return self.page(request, newest_first(request, found))

    async def _create(self, request: web.Request) -> web.Response:
        repo, asked = self.repo(request, "pull_requests=write"), _NewPull.model_validate(await given(request))
        if asked.draft and not repo.takes_drafts:
            raise invalid("PullRequest", message="Draft pull requests are not supported in this repository.")
        head = asked.head.removeprefix(f"{repo.owner}:")
        pull = await pulls.create(self.forge, repo, head, asked.base, asked.title, asked.body, BOT)
        pull.draft = asked.draft
        issues.announce(self.forge, "opened", pull, BOT)
        return web.json_response(code_shapes.pull(self.shapes, pull), status=201)

    async def _get(self, request: web.Request) -> web.Response:
        pull = self._pull(request)
        shape, clean = code_shapes.pull(self.shapes, pull), bool(await pulls.merged_tree(self.forge, pull))
        if pull.state == "open":
            shape |= {"mergeable": clean, "mergeable_state": "clean" if clean else "dirty"}
        return web.json_response(shape)

    async def _edit(self, request: web.Request) -> web.Response:
        pull, asked = self._pull(request, "pull_requests=write"), IssueFields.model_validate(await given(request))
        issues.edit(self.forge, pull, asked.model_dump(include={"title", "body"}, exclude_unset=True), BOT)
        issues.set_state(self.forge, pull, asked.state or pull.state, None, BOT)
        return web.json_response(code_shapes.pull(self.shapes, pull))

    async def _list_reviews(self, request: web.Request) -> web.Response:
        pull = self._pull(request)
        return self.page(request, [code_shapes.review(self.shapes, pull, review) for review in pull.reviews])

    async def _list_comments(self, request: web.Request) -> web.Response:
        pull = self._pull(request)
        return self.page(request, self._comments(pull, pull.reviews))

    async def _list_comments_of_review(self, request: web.Request) -> web.Response:
        pull = self._pull(request)
        found = self._comments(pull, [only(r for r in pull.reviews if r.id == number(request, "id"))])
        # As on GitHub, this list gives only positions in the diff.
        return self.page(request, [{k: v for k, v in c.items() if not k.endswith(("line", "side"))} for c in found])

    async def _reply(self, request: web.Request) -> web.Response:
        pull, asked = self._pull(request, "pull_requests=write"), _Reply.model_validate(await given(request))
        first = only(each for each in pull.line_comments if each.id == number(request, "id") and not each.in_reply_to)
        [shape] = self._comments(pull, [pulls.reply(self.forge, pull, first, asked.body, BOT)])
        return web.json_response(shape, status=201)

    def _comments(self, pull: PullRequest, reviews: list[Review]) -> list[Json]:
        return [code_shapes.review_comment(self.shapes, pull, r, comment) for r in reviews for comment in r.comments]
