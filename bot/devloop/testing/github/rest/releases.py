"""Serves releases."""

import hashlib

from aiohttp import web

from devloop.testing.github import bare, code_shapes
from devloop.testing.github.errors import invalid, only
from devloop.testing.github.pushes import pushing
from devloop.testing.github.rest.base import REPO, Endpoints, given, number
from devloop.testing.github.world import BOT, Asset, Release, Repo


class Releases(Endpoints):
    def routes(self) -> list[web.RouteDef]:
        return [
            web.get(REPO + "/releases", self._list),
            web.post(REPO + "/releases", self._create),
            web.get(REPO + "/releases/tags/{tag:.+}", self._get_by_tag),
            web.get(REPO + r"/releases/{id:\d+}", self._get),
            web.patch(REPO + r"/releases/{id:\d+}", self._edit),
            web.post(REPO + r"/releases/{id:\d+}/assets", self._upload),
            web.delete(REPO + r"/releases/assets/{id:\d+}", self._delete_asset),
        ]

    def _reply(self, repo: Repo, release: Release, status: int = 200) -> web.Response:
        return web.json_response(code_shapes.release(self.shapes, repo, release), status=status)

    async def _list(self, request: web.Request) -> web.Response:
        repo = self.repo(request, "contents=read")
        return self.page(request, [code_shapes.release(self.shapes, repo, each) for each in reversed(repo.releases)])

    async def _get(self, request: web.Request) -> web.Response:
        repo = self.repo(request, "contents=read")
        return self._reply(repo, only(each for each in repo.releases if each.id == number(request, "id")))

    async def _get_by_tag(self, request: web.Request) -> web.Response:
        repo, tag = self.repo(request, "contents=read"), request.match_info["tag"]
        return self._reply(repo, only(each for each in repo.releases if each.tag_name == tag and not each.draft))

    async def _create(self, request: web.Request) -> web.Response:
        repo = self.repo(request, "contents=write")
        ours = {"id": self.world.new_id(), "created_at": self.forge.clock.stamp()}
        release = Release.model_validate({"target_commitish": repo.default_branch} | await given(request) | ours)
        async with pushing(self.forge, repo, BOT):
            await self._publish(repo, release)
            repo.releases.append(release)
        self.forge.save()
        return self._reply(repo, release, 201)

    async def _edit(self, request: web.Request) -> web.Response:
        repo = self.repo(request, "contents=write")
        release = only(each for each in repo.releases if each.id == number(request, "id"))
        edited = Release.model_validate(release.model_dump() | await given(request))
        async with pushing(self.forge, repo, BOT):
            await self._publish(repo, edited)
            vars(release).update(edited)
        self.forge.save()
        return self._reply(repo, release)

    async def _upload(self, request: web.Request) -> web.Response:
        """Takes an asset, of which it keeps the size and the digest."""
        repo, name = self.repo(request, "contents=write"), request.query.get("name", "")
        release = only(each for each in repo.releases if each.id == number(request, "id"))
        if any(each.name == name for each in release.assets):
            raise invalid("ReleaseAsset", "already_exists", field="name")
        content = await request.read()
        asset = Asset(
            id=self.world.new_id(),
            created_at=self.forge.clock.stamp(),
            name=name,
            content_type=request.content_type,
            size=len(content),
            digest=f"sha256:{hashlib.sha256(content).hexdigest()}",
        )
        release.assets.append(asset)
        self.forge.save()
        return web.json_response(code_shapes.asset(self.shapes, repo, release, asset), status=201)

    async def _delete_asset(self, request: web.Request) -> web.Response:
        repo, wanted = self.repo(request, "contents=write"), number(request, "id")
        release = only(each for each in repo.releases if any(asset.id == wanted for asset in each.assets))
        release.assets = [asset for asset in release.assets if asset.id != wanted]
        self.forge.save()
        return web.Response(status=204)

    async def _publish(self, repo: Repo, release: Release) -> None:
        """Publishes a release, and makes its tag from the target if it is missing."""
        git_dir, tag = self.forge.git_dir(repo), release.tag_name
        if release.draft:
            return
        if any(each.tag_name == tag and each.id != release.id and not each.draft for each in repo.releases):
            raise invalid("Release", "already_exists", field="tag_name")
        if tag in bare.refs(git_dir, "tags"):
            return
        if not (target := await bare.resolve(git_dir, release.target_commitish)):
            raise invalid("Release", "invalid", field="target_commitish")
        if await bare.ask(git_dir, "update-ref", f"refs/tags/{tag}", target) is None:
            raise invalid("Release", field="tag_name", message="tag_name is not a valid tag")
