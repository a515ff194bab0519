"""Answers what the App asks as itself: its installations, their tokens, and its webhook's deliveries."""

from aiohttp import web
from pydantic import BaseModel

from devloop.testing.github.credentials import TOKEN_LIFETIME_S
from devloop.testing.github.errors import only
from devloop.testing.github.rest.base import REPO, Endpoints, count, credential, given, number
from devloop.testing.github.shapes import Json
from devloop.testing.github.webhooks import Attempt
from devloop.testing.github.world import Installation

_DELIVERIES_KEPT_S = 3 * 24 * 3600


class _Narrowing(BaseModel):
    permissions: dict[str, str] | None = None
    repository_ids: list[int] | None = None
    repositories: list[str] | None = None


def _summary(attempt: Attempt) -> Json:
    payload, code = attempt.delivery.payload, attempt.status or 0
    answer = "OK" if 200 <= code < 300 else f"Invalid HTTP Response: {code}"
    return {
        "id": attempt.id,
        "guid": attempt.delivery.id,
        "delivered_at": attempt.at,
        "redelivery": attempt.redelivery,
        "duration": 0.01,
        "status": answer if code else "failed to connect to host",
        "status_code": code,
        "event": attempt.delivery.event,
        "action": payload.get("action"),
        "installation_id": payload.get("installation", {}).get("id"),
        "repository_id": payload.get("repository", {}).get("id"),
    }


def _has_status(attempt: Attempt, wanted: str | None) -> bool:
    """Says whether a delivery ended as wanted.

    As on GitHub, one that got no answer is neither a success nor a failure.
    """
    return wanted is None or (attempt.status or 0) in (range(400, 600) if wanted == "failure" else range(200, 400))


class Apps(Endpoints):
    def routes(self) -> list[web.RouteDef]:
        installation, delivery = r"/app/installations/{id:\d+}", r"/app/hook/deliveries/{id:\d+}"
        return [
            web.get("/app", self._get_app),
            web.get("/app/installations", self._list_installations),
            web.get(installation, self._get_installation),
            web.post(installation + "/access_tokens", self._create_token),
            web.get(REPO + "/installation", self._get_repo_installation),
            web.get("/app/hook/config", self._get_hook),
            web.patch("/app/hook/config", self._edit_hook),
            web.get("/app/hook/deliveries", self._list_deliveries),
            web.get(delivery, self._get_delivery),
            web.post(delivery + "/attempts", self._redeliver),
        ]

    def _admit(self, request: web.Request) -> None:
        self.forge.credentials.check_app(credential(request))

    def _installation(self, request: web.Request) -> Installation:
        self._admit(request)
        return only(found for found in self.world.installations.values() if found.id == number(request, "id"))

    def _attempts(self, request: web.Request) -> list[Attempt]:
        self._admit(request)
        oldest = self.forge.clock.stamp(-_DELIVERIES_KEPT_S)
        return [attempt for attempt in reversed(self.forge.webhooks.attempts) if attempt.at >= oldest]

    def _attempt(self, request: web.Request) -> Attempt:
        return only(attempt for attempt in self._attempts(request) if attempt.id == number(request, "id"))

    async def _get_app(self, request: web.Request) -> web.Response:
        self._admit(request)
        return web.json_response(self.shapes.app() | {"installations_count": len(self.world.installations)})

    async def _list_installations(self, request: web.Request) -> web.Response:
        self._admit(request)
        return self.page(request, [self.shapes.installation(each) for each in self.world.installations.values()])

    async def _get_installation(self, request: web.Request) -> web.Response:
        return web.json_response(self.shapes.installation(self._installation(request)))

    async def _get_repo_installation(self, request: web.Request) -> web.Response:
        self._admit(request)
        repo = self.world.find(request.match_info["owner"], request.match_info["repo"])
        repo = only([repo] if repo and repo.owner in self.world.installations else [])
        installation = self.world.installations[self.by_its_name(request, repo).owner]
        return web.json_response(self.shapes.installation(installation))

    async def _create_token(self, request: web.Request) -> web.Response:
        installation, asked = self._installation(request), _Narrowing.model_validate(await given(request))
        named = [repo.id for repo in self.world.repos.values() if repo.name in (asked.repositories or [])]
        repo_ids = [*named, *(asked.repository_ids or [])] if asked.repositories or asked.repository_ids else None
        token = self.forge.credentials.issue(installation, asked.permissions, repo_ids)
        reply = {
            "token": token,
            "expires_at": self.forge.clock.stamp(TOKEN_LIFETIME_S),
            "permissions": self.forge.credentials.check_grant(token).permissions,
            "repository_selection": "all" if repo_ids is None else "selected",
        }
        return web.json_response(reply, status=201)

    async def _get_hook(self, request: web.Request) -> web.Response:
        self._admit(request)
        implied = {"url": self.forge.webhooks.url, "secret": "********" if self.world.app.has_secret else None}
        return web.json_response({name: value for name, value in (implied | self.world.app.hook).items() if value})

    async def _edit_hook(self, request: web.Request) -> web.Response:
        self._admit(request)
        changes = {name: str(value) for name, value in (await given(request)).items()}
        if secret := changes.pop("secret", None):
            self.forge.webhooks.secret, self.world.app.has_secret = secret, True
        self.world.app.hook |= changes
        self.forge.save()
        return await self._get_hook(request)

    async def _list_deliveries(self, request: web.Request) -> web.Response:
        size, cursor, status = self.page_size(request), count(request, "cursor", 2**63), request.query.get("status")
        rest = [each for each in self._attempts(request) if each.id <= cursor and _has_status(each, status)]
        more = {"Link": f'<{request.url.update_query(cursor=rest[size].id)}>; rel="next"'} if rest[size:] else {}
        return web.json_response([_summary(attempt) for attempt in rest[:size]], headers=more)

    async def _get_delivery(self, request: web.Request) -> web.Response:
        attempt = self._attempt(request)
        delivery, webhooks = attempt.delivery, self.forge.webhooks
        sent = {"headers": webhooks.headers(delivery, delivery.body()), "payload": delivery.payload}
        return web.json_response(_summary(attempt) | {"request": sent, "response": {"headers": {}, "payload": ""}})

    async def _redeliver(self, request: web.Request) -> web.Response:
        self.forge.webhooks.send_soon(self._attempt(request).delivery, redelivery=True)
        return web.json_response({}, status=202)
