"""Keeps each installation's two kinds of rate limit, and the log of writes."""

import math
from dataclasses import dataclass
from typing import Literal

from aiohttp import web
from aiohttp.typedefs import Handler

from devloop.testing.github.errors import Denied
from devloop.testing.github.forge import Forge
from devloop.testing.github.rest.base import credential

Kind = Literal["primary", "secondary"]
_HOUR_S = 3600


@dataclass(frozen=True)
class Write:
    at: float
    installation_id: int
    line: str  # "METHOD /path"
    body: str


@dataclass
class _Quota:
    reset: int
    used: int = 0


class Limits:
    def __init__(self, forge: Forge) -> None:
        self.requests_per_hour = 5000
        self.writes_per_minute: int | None = None
        self.writes_per_hour: int | None = None
        self.refused = 0
        self.writes: list[Write] = []
        self._forge = forge
        self._quotas: dict[int, _Quota] = {}
        self._imposed_until: dict[Kind, float] = {"primary": 0, "secondary": 0}
        self._status = 403

    def impose(self, kind: Kind, seconds: float, status: int) -> None:
        self._imposed_until[kind], self._status = self._forge.clock() + seconds, status

    @web.middleware
    async def middleware(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        if not (grant := self._forge.credentials.grant(credential(request))):
            return await handler(request)
        who, now, writing = grant.installation.id, self._forge.clock(), request.method != "GET"
        quota = self._quota(who, now)
        if refusal := self._refusal(quota, self._secondary_wait(who, now, writing)):
            self.refused += 1
            response: web.StreamResponse = refusal.reply()
        else:
            quota.used += 1
            response = await handler(request)
        if writing and response.status < 300:
            body = (await request.read()).decode(errors="replace")
            self.writes.append(Write(now, who, f"{request.method} {request.path}", body))
        response.headers.update(self._headers(quota))
        return response

    def _quota(self, who: int, now: float) -> _Quota:
        if now < self._imposed_until["primary"]:
            self._quotas[who] = _Quota(math.ceil(self._imposed_until["primary"]), self.requests_per_hour)
        elif who not in self._quotas or self._quotas[who].reset <= now:
            self._quotas[who] = _Quota(math.ceil(now) + _HOUR_S)
        return self._quotas[who]

    def _secondary_wait(self, who: int, now: float, writing: bool) -> float:
        lifts = [self._imposed_until["secondary"]]
        for span, most in ((60, self.writes_per_minute), (_HOUR_S, self.writes_per_hour)):
            if writing and most:
                times = sorted(write.at for write in self.writes if write.installation_id == who)
                lifts += [times[-most] + span] if len(times) >= most else []
        return max(lifts) - now

    def _refusal(self, quota: _Quota, wait: float) -> Denied | None:
        if quota.used >= self.requests_per_hour:
            return Denied(self._status, "API rate limit exceeded for installation.")
        if wait > 0:
            advice = {"Retry-After": str(math.ceil(wait))}
            return Denied(self._status, "You have exceeded a secondary rate limit.", headers=advice)
        return None

    def _headers(self, quota: _Quota) -> dict[str, str]:
        most = self.requests_per_hour
        figures = {"limit": most, "remaining": max(most - quota.used, 0), "used": quota.used, "reset": quota.reset}
        return {f"x-ratelimit-{name}": str(value) for name, value in {**figures, "resource": "core"}.items()}
