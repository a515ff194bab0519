"""Serves the bare repositories by git's smart HTTP protocol."""

import base64
from functools import partial

from aiohttp import web

from devloop.testing.github.bare import git
from devloop.testing.github.errors import Denied
from devloop.testing.github.forge import Forge
from devloop.testing.github.pushes import pushing
from devloop.testing.github.world import BOT, Repo


class GitServer:
    def __init__(self, forge: Forge) -> None:
        self._forge = forge
        self._capabilities = b""

    def routes(self) -> list[web.RouteDef]:
        return [web.route("*", "/{owner}/{repo}.git/{rest:info/refs|git-upload-pack|git-receive-pack}", self._serve)]

    async def _serve(self, request: web.Request) -> web.Response:
        try:
            repo = self._admit(request)
        except Denied as denied:
            challenge = {"WWW-Authenticate": 'Basic realm="GitHub"'} if denied.status == 401 else {}
            return web.Response(status=denied.status, text=str(denied), headers=challenge)
        if request.match_info["rest"] != "git-receive-pack":
            return await self._backend(request, repo)
        await request.read()  # a slow sender must not hold up other pushes
        async with pushing(self._forge, repo, BOT):
            return await self._backend(request, repo)

    async def _backend(self, request: web.Request, repo: Repo) -> web.Response:
        """Do what `git http-backend` does, with half its processes."""
        is_listing, protocol = request.match_info["rest"] == "info/refs", request.headers.get("Git-Protocol", "")
        service = request.query.get("service", "") if is_listing else request.match_info["rest"]
        if service not in ("git-upload-pack", "git-receive-pack"):
            return web.Response(status=403, text="Only the smart protocol is served.")
        command = ("-c", "receive.autogc=false", service.removeprefix("git-"), "--stateless-rpc")
        run = partial(git, git_dir := self._forge.git_dir(repo), *command, str(git_dir), GIT_PROTOCOL=protocol)
        if not is_listing:
            body = await run(stdin=await request.read())
        elif service == "git-upload-pack" and protocol == "version=2":  # it names no refs, so it never changes
            body = self._capabilities = self._capabilities or await run("--advertise-refs")
        else:
            heading = f"# service={service}\n".encode()
            body = b"%04x%b0000" % (len(heading) + 4, heading) + await run("--advertise-refs")
        kind = "advertisement" if is_listing else "result"
        return web.Response(body=body, content_type=f"application/x-{service}-{kind}")

    def _admit(self, request: web.Request) -> Repo:
        repo = self._forge.world.find(request.match_info["owner"], request.match_info["repo"])
        writing = "git-receive-pack" in request.path_qs
        if repo and not repo.private and not writing:
            return repo
        pair = base64.b64decode(request.headers.get("Authorization", "").partition(" ")[2]).decode()
        token = pair.removeprefix("x-access-token:")
        return self._forge.credentials.check_token(token, repo, "contents=write" if writing else "contents=read")
