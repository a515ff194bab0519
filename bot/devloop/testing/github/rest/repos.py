"""Serves repositories, their people, their refs and their files."""

import base64

from aiohttp import web

from devloop.testing.github import bare, code_shapes
from devloop.testing.github.errors import Denied, only
from devloop.testing.github.rest.base import REPO, Endpoints, credential

_MAX_INLINE_BYTES = 2**20


class Repos(Endpoints):
    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/installation/repositories", self._list_repos),
            web.get(REPO, self._get_repo),
            web.get(REPO + "/branches", self._list_branches),
            web.get(REPO + "/git/ref/{ref:.+}", self._get_ref),
            web.get(REPO + "/collaborators/{login}/permission", self._get_permission),
            web.get(REPO + "/contents/{path:.*}", self._get_content),
        ]

    async def _list_repos(self, request: web.Request) -> web.Response:
        reached = filter(self.forge.credentials.check_grant(credential(request)).reaches, self.world.repos.values())
        return self.page(request, [self.shapes.repo(repo) for repo in reached], "repositories")

    async def _get_repo(self, request: web.Request) -> web.Response:
        return web.json_response(self.shapes.repo(self.repo(request, "metadata=read")))

    async def _list_branches(self, request: web.Request) -> web.Response:
        repo = self.repo(request, "contents=read")
        heads = bare.refs(self.forge.git_dir(repo), "heads")
        return self.page(request, [self.shapes.branch(repo, name, sha) for name, sha in heads.items()])

    async def _get_ref(self, request: web.Request) -> web.Response:
        repo, ref = self.repo(request, "contents=read"), f"refs/{request.match_info['ref']}"
        if not (refs := bare.all_refs(self.forge.git_dir(repo))):
            raise Denied(409, "Git Repository is empty.")
        sha, url = only(refs[name] for name in refs if name == ref), f"{self.shapes.repo_url(repo.id)}/git"
        kind = await bare.ask(self.forge.git_dir(repo), "cat-file", "-t", sha)
        target = {"type": kind, "sha": sha, "url": f"{url}/{kind}s/{sha}"}
        return web.json_response({"ref": ref, "node_id": f"REF_{sha}", "url": f"{url}/{ref}", "object": target})

    async def _get_permission(self, request: web.Request) -> web.Response:
        repo = self.repo(request, "metadata=read")
        known = [*self.world.accounts, repo.owner, *repo.collaborators]
        login = only(login for login in known if login.lower() == request.match_info["login"].lower())
        return web.json_response(self.shapes.permission(repo, login))

    async def _get_content(self, request: web.Request) -> web.Response:
        repo, path = self.repo(request, "contents=read"), request.match_info["path"].strip("/")
        ref, git_dir = request.query.get("ref", repo.default_branch), self.forge.git_dir(repo)
        entries = await bare.entries(git_dir, ref)
        if inside := [entry for entry in entries if entry.path.rpartition("/")[0] == path]:
            return web.json_response([code_shapes.content(self.shapes, repo, ref, entry) for entry in inside])
        entry = only(entry for entry in entries if entry.path == path and entry.is_file)
        data = await bare.read(git_dir, entry)
        if ".raw" in request.headers.get("Accept", ""):
            return web.Response(body=data, content_type="application/vnd.github.raw")
        encoding, text = (
            ("base64", base64.encodebytes(data).decode()) if len(data) <= _MAX_INLINE_BYTES else ("none", "")
        )
        shape = code_shapes.content(self.shapes, repo, ref, entry)
        return web.json_response(shape | {"encoding": encoding, "content": text})
