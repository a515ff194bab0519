"""Bare repositories, served by `git http-backend`."""

import asyncio
import base64
import os
import subprocess
from email.parser import BytesHeaderParser
from pathlib import Path

from aiohttp import web

from devloop.testing.github.credentials import Denied
from devloop.testing.github.forge import Forge
from devloop.testing.github.world import Repo

# Refuses the refs that match a pattern in the file `rule`, whose other lines are the reason.
_UPDATE_HOOK = """#!/bin/sh
[ -f rule ] || exit 0
case "$1" in $(head -n 1 rule)) tail -n +2 rule >&2; exit 1 ;; esac
"""


async def git(git_dir: Path, *args: str, stdin: bytes = b"", **variables: str) -> bytes:
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1", "GIT_DIR": str(git_dir), **variables}
    done = await asyncio.to_thread(subprocess.run, ["git", *args], input=stdin, env=env, capture_output=True)
    done.check_returncode()
    return done.stdout


async def create(git_dir: Path, default_branch: str) -> None:
    await git(git_dir, "init", "--bare", "--template=", f"--initial-branch={default_branch}")
    hook = git_dir / "hooks" / "update"
    hook.parent.mkdir()
    hook.write_text(_UPDATE_HOOK)
    hook.chmod(0o755)


async def refs(git_dir: Path, kind: str) -> dict[str, str]:
    """Object ids by short name. `kind` is `heads` or `tags`."""
    listing = await git(git_dir, "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)", f"refs/{kind}")
    return dict(line.split() for line in listing.decode().splitlines())


async def commit(git_dir: Path, branch: str, files: dict[str, str], by: str) -> None:
    def data(text: str) -> str:
        return f"data {len(text.encode())}\n{text}\n"

    parent = (await refs(git_dir, "heads")).get(branch)
    script = f"commit refs/heads/{branch}\ncommitter {by} <{by}@example.invalid> now\n{data('Change files')}"
    script += f"from {parent}\n" if parent else ""
    script += "".join(f"M 100644 inline {path}\n{data(text)}" for path, text in files.items())
    await git(git_dir, "fast-import", "--quiet", "--date-format=now", stdin=script.encode())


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
        pushing = "git-receive-pack" in request.path_qs
        if repo and not repo.private and not pushing:
            return repo
        pair = base64.b64decode(request.headers.get("Authorization", "").partition(" ")[2]).decode()
        token = pair.removeprefix("x-access-token:")
        return self._forge.credentials.check_token(token, repo, "contents=write" if pushing else "contents=read")
