"""Causes failures on request."""

import asyncio
import math
import random
import re
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import dataclass, field

from aiohttp import web
from aiohttp.typedefs import Handler

from devloop.testing.github.errors import Denied

MESSAGE = "Failed as the test asked"


@dataclass
class Fault:
    """Fails the requests whose "METHOD /path" matches the pattern."""

    pattern: str
    status: int = 503  # 0 cuts the connection
    times: float = math.inf
    after_effect: bool = False  # the request is carried out, and only its reply is spoiled
    headers: Mapping[str, str] = field(default_factory=dict)
    hangs: bool = False
    hits: int = 0
    _ended: asyncio.Event = field(default_factory=asyncio.Event)

    def end(self) -> None:
        self.times = 0
        self._ended.set()

    def strikes(self, line: str) -> bool:
        return self.hits < self.times and re.search(self.pattern, line) is not None

    async def spoil(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        self.hits += 1
        reply = Denied(self.status or 502, MESSAGE, headers=self.headers).reply()
        if self.after_effect:
            with suppress(web.HTTPException):
                await handler(request)
        if self.hangs:
            await self._ended.wait()
        if not self.status and request.transport:
            request.transport.abort()
        return reply


@dataclass
class Flake(Fault):
    """Fails a share of the requests, each in a way of its own."""

    share: float = 0
    dice: random.Random = field(default_factory=random.Random)

    def strikes(self, line: str) -> bool:
        if not super().strikes(line) or self.dice.random() >= self.share:
            return False
        self.status, self.after_effect = self.dice.choice((500, 502, 503)), self.dice.random() < 0.5
        return True


@dataclass
class Faults:
    added: list[Fault] = field(default_factory=list)

    def add(self, fault: Fault) -> Fault:
        self.added.append(fault)
        return fault

    @web.middleware
    async def middleware(self, request: web.Request, handler: Handler) -> web.StreamResponse:
        fault = next((fault for fault in self.added if fault.strikes(f"{request.method} {request.path_qs}")), None)
        return await (fault.spoil(request, handler) if fault else handler(request))
