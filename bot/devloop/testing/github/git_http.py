"""Serves the bare repositories with `git http-backend`."""

import base64
from email.parser import BytesHeaderParser

from aiohttp import web

from devloop.testing.github.bare import git
from devloop.testing.github.errors import Denied
from devloop.testing.github.forge import Forge
from devloop.testing.github.pushes import pushing
from devloop.testing.github.world import BOT, Repo


class GitServer:
    def __init__(self, forge: Forge) -> None:
        self._forge = forge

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
        output = await git(
            self._forge.git_dir(repo),
            "http-backend",
            stdin=await request.read(),
            GIT_PROJECT_ROOT=str(self._forge.folder),
            GIT_HTTP_EXPORT_ALL="1",
            GIT_PROTOCOL=request.headers.get("Git-Protocol", ""),
            PATH_INFO=f"/{self._forge.git_dir(repo).name}/{request.match_info['rest']}",
            QUERY_STRING=request.query_string,
            REQUEST_METHOD=request.method,
            CONTENT_TYPE=request.content_type,
            REMOTE_USER="x-access-token",
        )
        head, _, body = output.partition(b"\r\n\r\n")
        headers = dict(BytesHeaderParser().parsebytes(head))
        return web.Response(status=int(headers.pop("Status", "200")[:3]), headers=headers, body=body)

    def _admit(self, request: web.Request) -> Repo:
        repo = self._forge.world.find(request.match_info["owner"], request.match_info["repo"])
        writing = "git-receive-pack" in request.path_qs
        if repo and not repo.private and not writing:
            return repo
        pair = base64.b64decode(request.headers.get("Authorization", "").partition(" ")[2]).decode()
        token = pair.removeprefix("x-access-token:")
        return self._forge.credentials.check_token(token, repo, "contents=write" if writing else "contents=read")
