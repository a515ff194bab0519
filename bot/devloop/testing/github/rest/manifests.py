"""Registers the App from a manifest."""

import secrets
from dataclasses import dataclass

from aiohttp import web
from pydantic import BaseModel, Field, HttpUrl
from yarl import URL

from devloop.testing.github.credentials import private_key_pem
from devloop.testing.github.errors import Denied
from devloop.testing.github.forge import Forge
from devloop.testing.github.rest.base import Endpoints
from devloop.testing.github.world import OWNER

_CODE_LIFETIME_S = 3600


class _Hook(BaseModel):
    url: HttpUrl


class Manifest(BaseModel):
    url: HttpUrl
    redirect_url: HttpUrl
    name: str = Field(default="DevLoop", max_length=34)
    hook_attributes: _Hook | None = None
    default_events: list[str] = []
    default_permissions: dict[str, str] = {}


@dataclass(frozen=True)
class Registration:
    manifest: Manifest
    organization: str | None
    expires: float


class Manifests(Endpoints):
    def __init__(self, forge: Forge) -> None:
        super().__init__(forge)
        self._waiting: dict[str, Registration] = {}

    def routes(self) -> list[web.RouteDef]:
        return [web.post("/app-manifests/{code}/conversions", self._convert)]

    def redirect_for(self, text: str, organization: str | None, state: str | None) -> URL:
        """Says where the browser goes once the person has agreed."""
        manifest, code = Manifest.model_validate_json(text), secrets.token_hex(20)
        self._waiting[code] = Registration(manifest, organization, self.forge.clock() + _CODE_LIFETIME_S)
        return URL(str(manifest.redirect_url)).update_query({"code": code} | ({"state": state} if state else {}))

    async def _convert(self, request: web.Request) -> web.Response:
        registration = self._waiting.pop(request.match_info["code"], None)
        if registration is None or registration.expires <= self.forge.clock():
            raise Denied(404, "Not Found")
        self._register(registration.manifest, registration.organization)
        secret = self.forge.webhooks.secret if self.world.app.has_secret else None
        hidden = {"pem": private_key_pem(), "webhook_secret": secret}
        return web.json_response(self.shapes.app() | hidden | {"client_secret": secrets.token_hex(20)}, status=201)

    def _register(self, manifest: Manifest, organization: str | None) -> None:
        app = self.world.app
        app.name, app.owner = manifest.name, organization or OWNER
        app.hook |= {"url": str(manifest.hook_attributes.url)} if manifest.hook_attributes else {}
        app.events[:] = manifest.default_events
        app.permissions.clear()
        app.permissions.update({"metadata": "read", **manifest.default_permissions})
        self.world.organizations += [organization] if organization else []
        self.forge.save()
