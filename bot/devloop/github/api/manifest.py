"""Holds what the App asks of GitHub (`app.yml`), and the calls that register it and show what it was given."""

import asyncio
import time
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from importlib.resources import files
from typing import Any, Self, TypeVar

import aiohttp
import yaml
from pydantic import BaseModel, ConfigDict, Field, JsonValue, TypeAdapter

from devloop.github.api.client import app_jwt
from devloop.github.api.transport import Transport, translated_errors
from devloop.github.settings import AppSettings

T = TypeVar("T")

_LEVELS = {"read": 1, "write": 2, "admin": 3}
_MAX_NAME = 34
_TIMEOUT_S = 30


class Access(BaseModel):
    """Lists what an App asks for, or what an installation has accepted."""

    permissions: dict[str, str]
    events: list[str]

    def beyond(self, other: "Access") -> list[str]:
        more = {n: level for n, level in self.permissions.items() if _rank(level) > _rank(other.permissions.get(n))}
        events = [f"the event {event}" for event in self.events if event not in other.events]
        return [*(f"{name}: {level}" for name, level in more.items()), *events]


def _rank(level: str | None) -> int:
    return _LEVELS.get(level or "", 0)


class Manifest(BaseModel):
    model_config = ConfigDict(extra="forbid")

    name: str
    description: str
    public: bool
    default_events: list[str]
    default_permissions: dict[str, str]

    @classmethod
    def load(cls) -> Self:
        # In the source tree this is a link to the app.yml at the top; in a wheel, a copy of it.
        return cls.model_validate(yaml.safe_load(files("devloop.github").joinpath("app.yml").read_bytes()))

    @property
    def access(self) -> Access:
        return Access(permissions=self.default_permissions, events=self.default_events)

    def filled_in(self, suffix: str, home: str, redirect_url: str) -> dict[str, JsonValue]:
        """Give the manifest to register. Its name gets a suffix, as no two Apps on a GitHub may share one."""
        return self.model_dump() | {
            "name": f"{self.name} {suffix}"[:_MAX_NAME],
            "url": home,
            "hook_attributes": {"url": f"{home}/webhook", "active": True},
            "redirect_url": redirect_url,
        }


class Account(BaseModel):
    login: str = ""  # an enterprise has none
    slug: str = ""
    type: str = "Enterprise"

    @property
    def path(self) -> str:
        """Give what comes before `/settings` in the address of its settings."""
        return {"User": "", "Organization": f"/organizations/{self.login}"}.get(self.type, f"/enterprises/{self.slug}")


class Registration(Access):
    id: int
    slug: str = Field(pattern=r"^[\w.-]+$")
    html_url: str
    owner: Account

    @property
    def install_url(self) -> str:
        return f"{self.html_url}/installations/new"

    @property
    def settings_url(self) -> str:
        site = "/".join(self.html_url.split("/")[:3])
        return f"{site}{self.owner.path}/settings/apps/{self.slug}"


class NewApp(Registration):
    """Holds a newly registered App, whose secrets GitHub gives only this once."""

    model_config = ConfigDict(hide_input_in_errors=True)

    pem: str = Field(repr=False)
    webhook_secret: str | None = Field(default=None, repr=False)


class Installed(Access):
    account: Account | None
    html_url: str
    suspended_at: str | None = None


class Hook(BaseModel):
    url: str | None = None
    content_type: str = "json"
    secret: str | None = Field(default=None, repr=False)  # GitHub shows only that there is one
    insecure_ssl: str | int = "0"


class Attempt(BaseModel):
    """Records how one attempt at a delivery went."""

    status: str
    status_code: int
    delivered_at: str


@asynccontextmanager
async def _calling(api_url: str) -> AsyncIterator[Transport]:
    async with aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=_TIMEOUT_S)) as session:
        with translated_errors():
            yield Transport(session, api_url)


async def exchange(api_url: str, code: str) -> NewApp:
    """Exchange a code for the new App, as the last step of registering. Raises Refused or Unavailable."""
    async with _calling(api_url) as api:
        return NewApp.model_validate(await api.post("/app-manifests/{code}/conversions", {"code": code}, data=b""))


@dataclass(frozen=True)
class Registry:
    """Reads what GitHub holds about the App. Each call raises Refused or Unavailable."""

    settings: AppSettings

    async def app(self) -> Registration:
        return await self._get("/app", Registration)

    async def hook(self) -> Hook:
        return await self._get("/app/hook/config", Hook)

    async def newest_attempt(self) -> Attempt | None:
        return next(iter(await self._get("/app/hook/deliveries?per_page=1", list[Attempt])), None)

    async def installations(self) -> list[Installed]:
        async with _calling(self.settings.api_url) as api:
            listed = api.getiter("/app/installations?per_page=100", jwt=await self._jwt())
            return [Installed.model_validate(each) async for each in listed]

    async def change_hook(self, changes: Mapping[str, Any]) -> None:
        async with _calling(self.settings.api_url) as api:
            await api.patch("/app/hook/config", data=changes, jwt=await self._jwt())

    async def _jwt(self) -> str:
        return await asyncio.to_thread(app_jwt, self.settings, time.time())

    async def _get(self, path: str, shape: type[T]) -> T:
        async with _calling(self.settings.api_url) as api:
            return TypeAdapter(shape).validate_python(await api.getitem(path, jwt=await self._jwt()))
