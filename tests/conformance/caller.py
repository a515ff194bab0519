"""Calls a local GitHub's REST API with nothing of the bot in between."""

from dataclasses import dataclass

import aiohttp

SHOP = "/repos/example/shop"


@dataclass
class Reply:
    status: int
    body: object
    headers: dict
    next_page: str | None


class Caller:
    def __init__(self, github):
        self.github = github
        self.token = None

    def jwt(self, age=0):
        app, now = self.github.app_settings(), int(self.github.clock()) - age
        return app.sign({"iss": app.app_id, "iat": now - 60, "exp": now + 540})

    async def new_token(self, **narrowing):
        reply = await self.as_app(
            "POST", f"/app/installations/{self.github.installation().id}/access_tokens", **narrowing
        )
        self.token = reply.body.get("token")
        return reply

    async def as_app(self, method, path, /, **body):
        return await self.send(self.jwt(), method, path, body)

    async def __call__(self, method, path, /, **body):
        return await self.send(self.token, method, path, body)

    async def send(self, credential, method, path, body=None):
        url = path if "://" in path else self.github.app_settings().api_url + path
        headers = {"Authorization": f"Bearer {credential}"} if credential else {}
        async with aiohttp.request(method, url, headers=headers, json=body or None, allow_redirects=False) as got:
            following = str(got.links["next"]["url"]) if "next" in got.links else None
            return Reply(got.status, await got.json(content_type=None), got.headers, following)


async def page(url):
    async with aiohttp.request("GET", url, raise_for_status=True) as response:
        return await response.text()
