"""Calls GitHub as the App: credentials, their renewal, and the pace of writes."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import TypeVar

import jwt

from devloop.github.errors import Refused, Unavailable
from devloop.github.payloads import App, Token
from devloop.github.settings import AppSettings, Pace
from devloop.github.transport import RateLimited, Transport, sorted_errors

T = TypeVar("T")
Clock = Callable[[], float]

_RENEW_BEFORE_S = 600  # a token must outlast the push that it is handed to
_JWT_BACKDATED_S = 60
_JWT_LIFETIME_S = 540  # GitHub allows 600, and its clock is not ours


def app_jwt(settings: AppSettings, now: float) -> str:
    claims = {"iss": settings.app_id, "iat": int(now) - _JWT_BACKDATED_S, "exp": int(now) + _JWT_LIFETIME_S}
    return jwt.encode(claims, settings.private_key, algorithm="RS256")


class Client:
    def __init__(self, api: Transport, settings: AppSettings, pace: Pace, clock: Clock) -> None:
        self.api = api
        self._settings = settings
        self._pace = pace
        self._clock = clock
        self._app: App | None = None
        self._tokens: dict[int, Token] = {}
        self._renewals: dict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._limited_until: dict[int | None, float] = {}  # by installation; None is the App itself
        self._write_turn = asyncio.Lock()

    async def app(self) -> App:
        if self._app is None:
            self._app = App.model_validate(await self._as_app(lambda signed: self.api.getitem("/app", jwt=signed)))
        return self._app

    async def token(self, installation_id: int) -> str:
        async with self._renewals[installation_id]:
            held = self._tokens.get(installation_id)
            if held is None or held.expires_at.timestamp() - self._clock() < _RENEW_BEFORE_S:
                url = f"/app/installations/{installation_id}/access_tokens"
                reply = await self._as_app(lambda signed: self.api.post(url, data=b"", jwt=signed))
                held = self._tokens[installation_id] = Token.model_validate(reply)
            return held.token

    def forget_token(self, installation_id: int) -> None:
        self._tokens.pop(installation_id, None)

    async def read(self, installation_id: int, call: Callable[[str], Awaitable[T]]) -> T:
        """Make a call with a token. If that has been revoked, once more with a new one."""
        with suppress(_BadToken):
            return await self._as_installation(installation_id, call)
        return await self._as_installation(installation_id, call)

    async def write(self, installation_id: int, call: Callable[[str], Awaitable[T]]) -> T:
        """Writes start a gap apart, but one that hangs holds up no other."""
        self._check_limit(installation_id)
        await self._write_turn.acquire()
        asyncio.get_running_loop().call_later(self._pace.write_gap_s, self._write_turn.release)
        return await self.read(installation_id, call)

    async def _as_installation(self, installation_id: int, call: Callable[[str], Awaitable[T]]) -> T:
        try:
            return await self._attempt(installation_id, call, await self.token(installation_id))
        except Refused as refusal:
            if refusal.status in (401, 403):  # a permission granted since shows only in a new token
                self.forget_token(installation_id)
            if refusal.status == 401:
                raise _BadToken("GitHub does not accept the App's token") from refusal
            raise

    async def _as_app(self, call: Callable[[str], Awaitable[T]]) -> T:
        try:
            return await self._attempt(None, call, await asyncio.to_thread(app_jwt, self._settings, self._clock()))
        except Refused as refusal:
            # The operator can put this right, so whatever needed the call waits.
            advice = "Check the App's id, its private key, that it is installed, and this machine's clock."
            raise Unavailable(f"GitHub does not let the App in ({refusal}). {advice}") from refusal

    async def _attempt(self, who: int | None, call: Callable[[str], Awaitable[T]], credential: str) -> T:
        self._check_limit(who)
        try:
            with sorted_errors():
                return await call(credential)
        except RateLimited as limit:
            self._limited_until[who] = limit.lifts_at(self._clock(), self._pace.rate_limit_s)
            raise

    def _check_limit(self, who: int | None) -> None:
        if self._clock() < self._limited_until.get(who, 0):
            raise Unavailable("Waiting for GitHub's rate limit to lift")


class _BadToken(Unavailable):
    pass
