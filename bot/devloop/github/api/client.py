"""Calls GitHub as the App: credentials, their renewal, and the pace of writes."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Any, Literal, TypeVar
from urllib.parse import quote

from devloop.github.api.errors import LockedOut, NotInstalled, Refused, Unavailable
from devloop.github.api.pacer import Pacer
from devloop.github.api.payloads import App, Token
from devloop.github.api.transport import RateLimited, Transport, translated_errors
from devloop.github.settings import AppSettings, Pace

T = TypeVar("T")
Clock = Callable[[], float]
Method = Literal["POST", "PATCH", "DELETE"]

_LONGEST_LIMIT_S = 3600
_RENEW_BEFORE_S = 600  # a token must outlast the push that it is handed to
_JWT_BACKDATED_S = 60
_JWT_LIFETIME_S = 540  # GitHub allows 600, and its clock is not ours


def app_jwt(settings: AppSettings, now: float) -> str:
    claims = {"iss": settings.app_id, "iat": int(now) - _JWT_BACKDATED_S, "exp": int(now) + _JWT_LIFETIME_S}
    return settings.sign(claims)


class Client:
    """Makes calls, which raise Unavailable or Refused. Recent writes are counted in `ledger`, to outlast a restart."""

    def __init__(
        self, api: Transport, settings: AppSettings, pace: Pace, clock: Clock, ledger: Path | None = None
    ) -> None:
        self.api = api
        self.clock = clock
        self._settings = settings
        self._pace = pace
        self._pacer = Pacer(pace, clock, ledger)
        self._app: App | None = None
        self._account_id: int | None = None
        self._tokens: dict[int, Token] = {}
        self._renewals: dict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._locked_out: dict[int, tuple[float, LockedOut]] = {}  # until when it is not asked again, and why
        self._limited_until: dict[int | None, float] = {}  # by installation; None is the App itself
        self._limits_in_a_row: dict[int | None, int] = defaultdict(int)

    async def app(self) -> App:
        if self._app is None:
            self._app = App.model_validate(await self.as_app(lambda signed: self.api.getitem("/app", jwt=signed)))
        return self._app

    async def author(self, installation_id: int, host: str) -> str:
        """Returns the name and the address by which GitHub attributes a commit to the App."""
        login = (await self.app()).login
        if self._account_id is None:
            self._account_id = (await self.get(installation_id, f"/users/{quote(login)}"))["id"]
        return f"{login} <{self._account_id}+{login}@users.noreply.{host}>"

    async def token(self, installation_id: int) -> str:
        return (await self._held_token(installation_id)).token

    async def may_write(self, installation_id: int, permission: str) -> bool:
        return (await self._held_token(installation_id)).permissions.get(permission) == "write"

    async def token_for(self, installation_id: int, repo_id: int) -> str:
        """Return a new token that reaches one repository alone."""
        return (await self._new_token(installation_id, {"repository_ids": [repo_id]})).token

    def forget_token(self, installation_id: int) -> None:
        """Have the next call ask for a new token, even if the last request for one was refused."""
        self._tokens.pop(installation_id, None)
        self._locked_out.pop(installation_id, None)

    async def get(self, installation_id: int, url: str) -> Any:
        return await self.read(installation_id, lambda token: self.api.getitem(url, oauth_token=token))

    async def pages(self, installation_id: int, url: str, key: str = "items") -> list[Any]:
        """Fetch all the items of a list. `key` names them if each page is an object."""

        async def read_all(token: str) -> list[Any]:
            return [item async for item in self.api.getiter(url, oauth_token=token, iterable_key=key)]

        return await self.read(installation_id, read_all)

    async def send(
        self,
        installation_id: int,
        method: Method,
        url: str,
        data: object = b"",
        *,
        can_wait: bool = False,
        media_type: str = "",
    ) -> Any:
        """Make a content write once it has its turn. One that `can_wait` raises Postponed instead of waiting."""
        request = {"POST": self.api.post, "PATCH": self.api.patch, "DELETE": self.api.delete}[method]
        if media_type:  # the data are a file's bytes
            request = partial(self.api.post, content_type=media_type)

        async def attempt() -> Any:
            self._check_limit(installation_id)
            await self.token(installation_id)  # no turn is spent on a write that can't be sent
            async with self._pacer.turn(can_wait=can_wait):
                return await self._as_installation(installation_id, lambda t: request(url, data=data, oauth_token=t))

        return await self._with_second_chance(installation_id, attempt)

    async def mutate(self, installation_id: int, mutation: str, variables: Mapping[str, str]) -> None:
        """Make a write through GraphQL, which tells of a refusal in a reply that looks like success."""
        url = self._settings.api_url.rstrip("/").removesuffix("/v3") + "/graphql"
        reply = await self.send(installation_id, "POST", url, {"query": mutation, "variables": variables})
        if errors := reply.get("errors"):
            cause = "; ".join(error["message"] for error in errors)
            raise Unavailable(cause) if errors[0].get("type") == "RATE_LIMITED" else Refused(422, cause)

    async def read(self, installation_id: int, call: Callable[[str], Awaitable[T]]) -> T:
        """Make a call with a token."""
        return await self._with_second_chance(installation_id, lambda: self._as_installation(installation_id, call))

    async def as_app(self, call: Callable[[str], Awaitable[T]]) -> T:
        """Make a call with the App's own JWT."""
        try:
            return await self._attempt(None, call, await asyncio.to_thread(app_jwt, self._settings, self.clock()))
        except Refused as refusal:
            if refusal.status in (403, 404):
                raise NotInstalled(f"The App is not installed there, or is suspended ({refusal}).") from refusal
            advice = "Check the App's id, its private key, and this machine's clock."
            raise LockedOut(f"GitHub does not let the App in ({refusal}). {advice}") from refusal

    async def _with_second_chance(self, installation_id: int, attempt: Callable[[], Awaitable[T]]) -> T:
        """Try again with a new token, as the one held may be revoked, or lack a permission granted since."""
        was_held = installation_id in self._tokens
        try:
            return await attempt()
        except _BadToken:
            pass
        except Refused as refusal:
            if not (was_held and refusal.status == 403):
                raise
        return await attempt()

    async def _held_token(self, installation_id: int) -> Token:
        async with self._renewals[installation_id]:
            held = self._tokens.get(installation_id)
            if held is None or held.expires_at.timestamp() - self.clock() < _RENEW_BEFORE_S:
                held = self._tokens[installation_id] = await self._new_token(installation_id)
            return held

    async def _new_token(self, installation_id: int, limits: object = b"") -> Token:
        until, why = self._locked_out.get(installation_id, (0, None))
        if why and self.clock() < until:
            raise type(why)(*why.args)
        url = f"/app/installations/{installation_id}/access_tokens"
        try:
            return Token.model_validate(await self.as_app(lambda signed: self.api.post(url, data=limits, jwt=signed)))
        except LockedOut as error:  # a running build would ask again at each of its steps
            self._locked_out[installation_id] = self.clock() + self._pace.rate_limit_s, error
            raise

    async def _as_installation(self, installation_id: int, call: Callable[[str], Awaitable[T]]) -> T:
        self._check_limit(installation_id)
        try:
            return await self._attempt(installation_id, call, await self.token(installation_id))
        except Refused as refusal:
            if refusal.status in (401, 403):
                self.forget_token(installation_id)
            if refusal.status == 401:
                raise _BadToken("GitHub does not accept the App's token") from refusal
            raise

    async def _attempt(self, who: int | None, call: Callable[[str], Awaitable[T]], credential: str) -> T:
        self._check_limit(who)
        try:
            with translated_errors():
                return await call(credential)
        except RateLimited as limit:
            self._note_limit(who, limit)
            raise

    def _note_limit(self, who: int | None, limit: RateLimited) -> None:
        """Note when a rate limit lifts. One that doesn't say is waited out twice as long each time it comes back."""
        now, last = self.clock(), self._limited_until.get(who, 0)
        if now >= last:  # otherwise this call was already on its way
            is_back = now - last < self._pace.longest_retry_s
            self._limits_in_a_row[who] = self._limits_in_a_row[who] + 1 if is_back else 0
        unstated_s = min(self._pace.rate_limit_s * 2 ** min(self._limits_in_a_row[who], 16), _LONGEST_LIMIT_S)
        self._limited_until[who] = max(last, limit.lifts_at(now, unstated_s))

    def _check_limit(self, who: int | None) -> None:
        if self.clock() < self._limited_until.get(who, 0):
            raise Unavailable("Waiting for GitHub's rate limit to lift")


class _BadToken(LockedOut):
    pass
