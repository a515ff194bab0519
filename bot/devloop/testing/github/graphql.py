"""Serves the two GraphQL mutations that make a pull request a draft, and ready for review."""

from aiohttp import web

from devloop.testing.github import code_shapes, issues
from devloop.testing.github.errors import Denied, only
from devloop.testing.github.forge import Forge
from devloop.testing.github.rest.base import credential, given
from devloop.testing.github.world import BOT

_MUTATIONS = {"convertPullRequestToDraft": True, "markPullRequestReadyForReview": False}  # whether it is then a draft


class GraphQl:
    def __init__(self, forge: Forge) -> None:
        self._forge = forge

    def routes(self) -> list[web.RouteDef]:
        return [web.post(self._forge.shapes.api_prefix.removesuffix("/v3") + "/graphql", self._answer)]

    async def _answer(self, request: web.Request) -> web.Response:
        """Answers a GraphQL request. A refusal comes with the status 200, unless it is of the token."""
        self._forge.credentials.check_grant(credential(request))
        asked = await given(request)
        try:
            name = only(name for name in _MUTATIONS if name in asked["query"])
            self._set_draft(request, asked["variables"]["id"], draft=_MUTATIONS[name])
        except Denied as denied:
            return web.json_response({"data": None, "errors": [{"message": str(denied)}]})
        return web.json_response({"data": {name: {"clientMutationId": None}}})

    def _set_draft(self, request: web.Request, node_id: str, *, draft: bool) -> None:
        forge = self._forge
        pulls = (pull for repo in forge.world.repos.values() for pull in repo.pulls)
        pull = only(pull for pull in pulls if code_shapes.listed_pull(forge.shapes, pull)["node_id"] == node_id)
        repo = forge.credentials.check_token(
            credential(request), forge.world.repos[pull.repo_id], "pull_requests=write"
        )
        if draft and not repo.takes_drafts:
            raise Denied(422, "Draft pull requests are not supported in this repository.")
        if draft != pull.draft:
            pull.draft = draft
            issues.announce(forge, "converted_to_draft" if draft else "ready_for_review", pull, BOT)
