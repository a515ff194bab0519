"""Runs `emulate`, a GitHub stand-in that others wrote, on loopback."""

import asyncio
import json
from contextlib import asynccontextmanager

import aiohttp
from aiohttp import web
from aiohttp.test_utils import unused_port

from tests.github.site import PATIENCE_S
from tests.support.tools import conda_program, npm_package

APP_ID = 77


def command():
    return [conda_program("nodejs=24", "node"), npm_package("emulate", "0.12.2") / "dist" / "index.js"]


def seed(private_key, webhook_url, webhook_secret, manifest):
    """Each person's token is their login."""
    people = ("ada", "stranger")
    app = {
        "app_id": APP_ID,
        "slug": "devloop",
        "name": "DevLoop",
        "private_key": private_key,
        "permissions": manifest["default_permissions"],
        "events": manifest["default_events"],
        "webhook_url": webhook_url,
        "webhook_secret": webhook_secret,
        "installations": [{"installation_id": 100, "account": "ada", "repository_selection": "all"}],
    }
    users, repos = [{"login": login} for login in people], [{"owner": "ada", "name": "shop", "auto_init": False}]
    tokens = {login: {"login": login, "scopes": ["repo", "user"]} for login in people}
    return {"tokens": tokens, "github": {"users": users, "repos": repos, "apps": [app]}}


class Emulator:
    def __init__(self):
        self._port = unused_port()
        self.url = f"http://127.0.0.1:{self._port}"

    def front(self):
        """What the bot talks to. It passes all on, but gives the App an owner: emulate's is null, GitHub's never."""

        async def relay(request):
            url, body = self.url + request.raw_path, await request.read()
            async with aiohttp.request(request.method, url, headers=request.headers, data=body or None) as got:
                if request.path == "/app" and got.ok:
                    return web.json_response(await got.json() | {"owner": await self.call("ada", "GET", "/users/ada")})
                return web.Response(status=got.status, body=await got.read(), content_type=got.content_type)

        app = web.Application()
        app.router.add_route("*", "/{path:.*}", relay)
        return app

    @asynccontextmanager
    async def running(self, folder, seed):
        (folder / "seed.json").write_text(json.dumps(seed))
        options = ["--service=github", "--seed=seed.json", "--host=127.0.0.1", f"--port={self._port}"]
        words = [*await asyncio.to_thread(command), "start", *options, f"--base-url={self.url}"]
        process = await asyncio.create_subprocess_exec(*words, cwd=folder, env={"HOME": str(folder)})
        try:
            await asyncio.wait_for(self._listening(process), PATIENCE_S)
            yield self
        finally:
            if process.returncode is None:
                process.kill()
            await process.wait()

    async def _listening(self, process):
        while process.returncode is None:
            try:
                return await self.call("ada", "GET", "/user")
            except aiohttp.ClientConnectionError:
                await asyncio.sleep(0.05)
        raise AssertionError(f"emulate ended with {process.returncode}")

    async def call(self, person, method, path, /, **body):
        headers = {"Authorization": f"Bearer {person}"}
        async with aiohttp.request(method, self.url + path, headers=headers, json=body or None) as response:
            assert response.ok, await response.text()
            return await response.json()
